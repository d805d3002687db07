//! Locks across processes, with a bounded wait.

use std::fs::File;
use std::time::Duration;

use soulfs_vault::storage::Wait;
use soulfs_vfs::{Error, ErrorCode, FileLock, Result};

use super::Doing;

/// A held `flock`, freed on drop.
#[derive(Debug)]
pub struct Lock(FileLock);

impl Lock {
    /// Locks `file` against everyone else. `what` names it in an error.
    pub fn exclusive(file: File, wait: Wait, what: &str) -> Result<Self> {
        Self::take(file, true, wait, what)
    }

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
        FileLock::take(file, exclusive, patience).doing(&format!("lock {what}"))?.map(Self).ok_or_else(|| {
            let hint = "try again; if it lasts, look for a soulfs process that is stopped or stuck";
            Error::new(ErrorCode::Busy, format!("another process is holding the lock on {what}"), hint)
        })
    }
}
