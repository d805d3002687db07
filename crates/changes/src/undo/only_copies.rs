//! The files that an undo must not remove: those that its steps have brought in from where the history does not reach.

use std::collections::{HashMap, HashSet};

use soulfs_vault::Revision;

use crate::entry::Entry;
use crate::steps::Recorded;

/// Which files and versions have a place to go back to when some changes are undone.
#[derive(Default)]
pub(super) struct PutBack {
    /// By identity, how many more times a file has come to a path than it has left one.
    extra_arrivals: HashMap<i64, i64>,
    /// What each path held before its first change.
    first_versions: HashSet<Revision>,
}

impl PutBack {
    /// `changes` are oldest first.
    pub(super) fn by_undoing<'a>(changes: impl Iterator<Item = &'a Recorded>) -> Self {
        let (mut put_back, mut met) = (Self::default(), HashSet::new());
        for Recorded { change, identity, .. } in changes {
            if let Some(identity) = identity {
                *put_back.extra_arrivals.entry(*identity).or_default() += if change.after.is_some() { 1 } else { -1 };
            }
            if met.insert(&change.path) {
                put_back.first_versions.extend(change.before.and_then(|before| before.revision()));
            }
        }
        put_back
    }

    /// Whether `recorded` has brought in a file that would be put back nowhere.
    pub(super) fn misses(&self, recorded: &Recorded) -> bool {
        let has_bytes = |after: &Entry| after.is_unsaved() || after.telling_revision().is_some();
        let Some(after) = recorded.change.after.filter(|after| recorded.is_brought_in && has_bytes(after)) else {
            return false;
        };
        let extra_arrivals = recorded.identity.and_then(|identity| self.extra_arrivals.get(&identity));
        let has_left_a_path = extra_arrivals.is_some_and(|extra| *extra <= 0);
        let has_copy = after.revision().is_some_and(|revision| self.first_versions.contains(&revision));
        !has_left_a_path && !has_copy
    }
}
