//! Work on a second thread.

use std::sync::Mutex;
use std::thread::{Builder, JoinHandle};

use soulfs_vfs::locked;

/// Work that nobody waits for, and that a later write does instead if it never happens.
///
/// One job runs at a time. The last is waited for on drop, so that a short process finishes it.
#[derive(Default)]
pub(super) struct Chores(Mutex<Option<JoinHandle<()>>>);

impl Chores {
    /// Starts `job`, once the one before has ended.
    pub(super) fn run(&self, job: impl FnOnce() + Send + 'static) {
        let mut running = locked(&self.0);
        let _ = running.take().map(JoinHandle::join);
        *running = Builder::new().spawn(job).ok();
    }
}

impl Drop for Chores {
    fn drop(&mut self) {
        let _ = locked(&self.0).take().map(JoinHandle::join);
    }
}

/// Runs two jobs that do not depend on each other: `at_once` if a thread can be had, and otherwise in turn.
pub(super) fn both<A: Send, B>(at_once: bool, first: impl Fn() -> A + Sync, second: impl FnOnce() -> B) -> (A, B) {
    std::thread::scope(|scope| {
        let Some(Ok(thread)) = at_once.then(|| Builder::new().spawn_scoped(scope, &first)) else {
            return (first(), second());
        };
        let second = second();
        (thread.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)), second)
    })
}
