//! The base's policy as a staged view puts it: a question about a change can wait until the changes are applied.

use std::collections::HashSet;
use std::sync::{Arc, Mutex};

use crate::mounts::Mounts;
use crate::path::below;
use crate::{Caller, Operation, Policy, Verdict, VfsPath, locked};

pub(super) struct Deferring {
    pub(super) base: Arc<dyn Policy>,
    pub(super) mounts: Mounts,
    /// The mounts and aliases that only the view has.
    pub(super) own: Vec<VfsPath>,
    pub(super) deferred: Arc<Mutex<HashSet<(String, Operation)>>>,
}

impl Deferring {
    /// What is mounted nowhere is refused whatever the answer, so nobody need be asked about it.
    fn is_in_base(&self, path: &str) -> bool {
        let aliases = self.mounts.aliases.iter().map(|(alias, _)| alias);
        let mut places = aliases.chain(self.mounts.table.iter().map(|mount| &mount.prefix));
        places.find(|place| below(path, place.as_str()).is_some()).is_some_and(|place| !self.own.contains(place))
    }
}

impl Policy for Deferring {
    fn check(&self, operation: Operation, path: &str, caller: &Caller) -> Verdict {
        if !self.is_in_base(path) {
            return Verdict::Allow;
        }
        match self.base.check(operation, path, caller) {
            Verdict::Ask(_) if operation.is_change() => {
                locked(&self.deferred).insert((path.to_owned(), operation));
                Verdict::Allow
            }
            verdict => verdict,
        }
    }
}
