//! Forking an access into children that run at the same time, and joining them.

use std::sync::{Arc, Mutex};

use super::Access;
use crate::claims::Arena;

/// A parent that is idle until its children are joined. Dropping it ends them, and the parent too.
#[must_use]
pub struct Fork {
    /// First, so that the children are stopped before the parent's claims are freed.
    children: CloseOnDrop,
    parent: Access,
}

struct CloseOnDrop(Arc<Arena>);

impl Drop for CloseOnDrop {
    fn drop(&mut self) {
        self.0.close();
    }
}

impl Access {
    /// Gives `count` children, each an identity of its own that may use whatever the parent has.
    ///
    /// A child's claims last until the join, even if it is dropped before. So whether children conflict never depends
    /// on their timing.
    pub fn fork(self, count: usize) -> (Fork, Vec<Access>) {
        let arena = Arc::<Arena>::default();
        let child = |position| {
            let caller = self.caller.child(position);
            let seats = self.seats.iter().cloned().chain([(Arc::clone(&arena), caller.id())]).collect();
            Access { namespace: Arc::clone(&self.namespace), caller, seats, state: Mutex::default() }
        };
        let children = (1..=count).map(child).collect();
        (Fork { children: CloseOnDrop(arena), parent: self }, children)
    }
}

impl Fork {
    /// Waits for the children's operations that are under way, ends the children, and gives back the parent, which
    /// now has their claims.
    pub fn join(self) -> Access {
        drop(self.children);
        self.parent
    }
}
