//! Work on a second thread.

use std::sync::{Mutex, PoisonError};
use std::thread::JoinHandle;

/// Work that nobody waits for, and that a later write does instead if it never happens.
///
/// One job runs at a time. The last is waited for on drop, so that a short process finishes it.
#[derive(Default)]
pub(super) struct Chores(Mutex<Option<JoinHandle<()>>>);

impl Chores {
    pub(super) fn run(&self, job: impl FnOnce() + Send + 'static) {
        let mut running = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        let _ = running.take().map(JoinHandle::join);
        *running = std::thread::Builder::new().spawn(job).ok();
    }
}

impl Drop for Chores {
    fn drop(&mut self) {
        let _ = self.0.get_mut().unwrap_or_else(PoisonError::into_inner).take().map(JoinHandle::join);
    }
}

/// Runs two jobs that do not depend on each other, `at_once` or in turn.
pub(super) fn both<A: Send, B>(at_once: bool, first: impl FnOnce() -> A + Send, second: impl FnOnce() -> B) -> (A, B) {
    let first = Mutex::new(Some(first));
    let run_first = || first.lock().ok()?.take().map(|first| first());
    std::thread::scope(|scope| {
        // If no thread can be had, the job is still there to be run here.
        let thread = at_once.then(|| std::thread::Builder::new().spawn_scoped(scope, run_first).ok()).flatten();
        let here = if thread.is_none() { run_first() } else { None };
        let second = second();
        let there = thread.and_then(|thread| thread.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)));
        (here.or(there).expect("the first job ran on one thread or the other"), second)
    })
}
