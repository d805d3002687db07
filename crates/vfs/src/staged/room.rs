//! How much a staged view holds, over all its layers.

use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use crate::{Error, ErrorCode, Result, VfsPath};

/// What an entry costs besides its bytes and its path, so that empty files count too.
const ENTRY_BYTES: u64 = 128;

pub(super) struct Room {
    used: AtomicU64,
    cap: AtomicU64,
}

impl Default for Room {
    fn default() -> Self {
        Self { used: AtomicU64::new(0), cap: AtomicU64::new(u64::MAX) }
    }
}

impl Room {
    pub(super) fn set_cap(&self, bytes: u64) {
        self.cap.store(bytes, Relaxed);
    }

    /// Accounts for an entry of `new` bytes in place of the `old` one, if it fits.
    pub(super) fn resize(&self, path: &VfsPath, old: Option<u64>, new: u64) -> Result<()> {
        let (cap, old) = (self.cap.load(Relaxed), old.map(|size| size + ENTRY_BYTES + path.as_str().len() as u64));
        let new = new + ENTRY_BYTES + path.as_str().len() as u64;
        let resized = |used: u64| Some(used - old.unwrap_or(0) + new).filter(|used| *used <= cap);
        self.used.fetch_update(Relaxed, Relaxed, resized).map(drop).map_err(|_| {
            let message = format!("the files read and written would take more than {cap} bytes");
            Error::new(ErrorCode::LimitExceeded, message, "work on fewer files at a time").with("limit", cap)
        })
    }
}
