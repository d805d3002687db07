//! The files that an undo must not remove: those that its steps have brought in from where the history does not reach.

use std::collections::HashMap;

use soulfs_vault::Revision;

use crate::entry::Entry;
use crate::steps::Recorded;

/// For each file and each version, how many more times some changes have put it at a path than taken it from one.
#[derive(Default)]
pub(super) struct Surplus {
    of_identities: HashMap<i64, i64>,
    of_revisions: HashMap<Revision, i64>,
}

impl Surplus {
    pub(super) fn of<'a>(changes: impl Iterator<Item = &'a Recorded>) -> Self {
        let mut surplus = Self::default();
        for Recorded { change, identity, .. } in changes {
            if let Some(identity) = identity {
                *surplus.of_identities.entry(*identity).or_default() += if change.after.is_some() { 1 } else { -1 };
            }
            for (side, count) in [(change.before, -1), (change.after, 1)] {
                if let Some(revision) = side.and_then(|entry| entry.revision()) {
                    *surplus.of_revisions.entry(revision).or_default() += count;
                }
            }
        }
        surplus
    }

    /// Whether `recorded` has brought in a file that undoing all of the changes would put back nowhere.
    pub(super) fn is_only_copy(&self, recorded: &Recorded) -> bool {
        let has_bytes = |after: &Entry| after.is_unsaved() || after.telling_revision().is_some();
        let Some(after) = recorded.change.after.filter(|after| recorded.is_brought_in && has_bytes(after)) else {
            return false;
        };
        let by_identity = recorded.identity.and_then(|identity| self.of_identities.get(&identity));
        let by_revision = after.revision().and_then(|revision| self.of_revisions.get(&revision));
        by_identity.into_iter().chain(by_revision).all(|surplus| *surplus > 0)
    }
}
