//! Locks across processes, with a bounded wait.

use std::fs::File;
use std::time::Duration;

use soulfs_vault::storage::Wait;
use soulfs_vfs::{FileLock, Result};

use super::NameFailure;
use crate::errors::busy;

/// A held `flock`, freed on drop.
#[derive(Debug)]
pub struct Lock(FileLock);

impl Lock {
    /// Locks `file` against everyone else. `what` names it in an error.
    pub fn exclusive(file: File, wait: Wait, what: &str) -> Result<Self> {
        Self::take(file, true, wait, what)
    }

    /// Locks `file` against those who want it exclusively.
    pub(crate) fn shared(file: File, wait: Wait, what: &str) -> Result<Self> {
        Self::take(file, false, wait, what)
    }

    pub(crate) fn file(&self) -> &File {
        self.0.file()
    }

    fn take(file: File, exclusive: bool, wait: Wait, what: &str) -> Result<Self> {
        let patience = Duration::from_secs(match wait {
            Wait::No => 0,
            Wait::Briefly => 1,
            Wait::Fully => 20,
        });
        let taken = FileLock::take(file, exclusive, patience).doing(&format!("lock {what}"))?;
        taken.map(Self).ok_or_else(|| busy(format!("another process is holding the lock on {what}")))
    }
}
