//! Locks across processes, with a bounded wait. `flock` frees a dead holder's lock by itself.

use std::fs::{File, TryLockError};
use std::sync::mpsc;
use std::time::Duration;

use soulfs_vault::storage::Wait;
use soulfs_vfs::{Error, ErrorCode, Result};

use super::Doing;

/// A held `flock`, freed on drop.
#[derive(Debug)]
pub struct Lock(File);

impl Lock {
    /// Locks `file` against everyone else. `what` names it in an error.
    pub fn exclusive(file: File, wait: Wait, what: &str) -> Result<Self> {
        Self::take(file, wait, what, File::try_lock, File::lock)
    }

    pub(crate) fn shared(file: File, wait: Wait, what: &str) -> Result<Self> {
        Self::take(file, wait, what, File::try_lock_shared, File::lock_shared)
    }

    pub(crate) fn file(&self) -> &File {
        &self.0
    }

    fn take(
        file: File,
        wait: Wait,
        what: &str,
        attempt: fn(&File) -> Result<(), TryLockError>,
        block: fn(&File) -> std::io::Result<()>,
    ) -> Result<Self> {
        let action = || format!("lock {what}");
        let busy = || {
            let hint = "try again; if it lasts, look for a soulfs process that is stopped or stuck";
            Error::new(ErrorCode::Busy, format!("another process is holding the lock on {what}"), hint)
        };
        let patience = match (attempt(&file), wait) {
            (Ok(()), _) => return Ok(Self(file)),
            (Err(TryLockError::Error(cause)), _) => return Err(cause).doing(&action()),
            (_, Wait::No) => return Err(busy()),
            (_, Wait::Briefly) => Duration::from_secs(1),
            (_, Wait::Fully) => Duration::from_secs(20),
        };
        // `flock` has no timeout, and polling would starve a waiter among busy writers. If nobody waits for this
        // thread any more, the lock that it gets is dropped at once.
        let (sender, receiver) = mpsc::channel();
        let waiter = move || drop(sender.send(block(&file).map(|()| Self(file))));
        std::thread::Builder::new().spawn(waiter).doing(&action())?;
        receiver.recv_timeout(patience).map_err(|_| busy())?.doing(&action())
    }
}

impl Drop for Lock {
    fn drop(&mut self) {
        // Closing is not enough while a child process, forked by another thread, still shares the descriptor.
        let _ = self.0.unlock();
    }
}
