//! Work that nobody waits for, and that a later write does instead if it never happens.

use std::sync::{Mutex, PoisonError};
use std::thread::JoinHandle;

/// One job at a time, on a thread of its own. The last is waited for on drop, so that a short process finishes it.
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
