//! `flock` with a bounded wait. It frees a dead holder's lock by itself.

use std::fs::{File, TryLockError};
use std::io;
use std::sync::mpsc::{self, RecvTimeoutError};
use std::time::{Duration, Instant};

use crate::cancel;

/// A held `flock`, freed on drop.
#[derive(Debug)]
pub struct FileLock(File);

impl FileLock {
    /// Locks `file`, against everyone if `exclusive`. `None` if that takes longer than `patience`, or if the
    /// work is cancelled meanwhile.
    pub fn take(file: File, exclusive: bool, patience: Duration) -> io::Result<Option<Self>> {
        let first_try = if exclusive { file.try_lock() } else { file.try_lock_shared() };
        match first_try {
            Ok(()) => return Ok(Some(Self(file))),
            Err(TryLockError::Error(cause)) => return Err(cause),
            Err(TryLockError::WouldBlock) if patience.is_zero() => return Ok(None),
            Err(TryLockError::WouldBlock) => {}
        }
        // `flock` has no timeout, and polling would starve a waiter among busy writers. If nobody waits for this
        // thread any more, the lock that it gets is dropped at once.
        let (sender, receiver) = mpsc::channel();
        std::thread::Builder::new().spawn(move || {
            let locked = if exclusive { file.lock() } else { file.lock_shared() };
            let _ = sender.send(locked.map(|()| Self(file)));
        })?;
        let started = Instant::now();
        loop {
            let left = patience.saturating_sub(started.elapsed());
            match receiver.recv_timeout(left.min(cancel::TICK)) {
                Ok(locked) => return locked.map(Some),
                Err(RecvTimeoutError::Timeout) if left > cancel::TICK && cancel::check().is_ok() => {}
                Err(_) => return Ok(None),
            }
        }
    }

    /// The locked file.
    pub fn file(&self) -> &File {
        &self.0
    }
}

impl Drop for FileLock {
    fn drop(&mut self) {
        // Closing is not enough while a child process, forked by another thread, still shares the descriptor.
        let _ = self.0.unlock();
    }
}
