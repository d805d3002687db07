//! The copies of notes that a home can make again: bundles, a server's cached answers, and search indexes.

use std::path::{Path, PathBuf};
use std::time::{SystemTime, UNIX_EPOCH};

use soulfs_vfs::Result;

use crate::record::Record;
use crate::store::Opened;
use crate::{Home, erasures};

/// The folders that hold nothing but copies.
pub fn folders(home: &Path) -> Result<Vec<PathBuf>> {
    let record = Record::read(home)?;
    Ok(record.iter().flat_map(Record::stores).flat_map(|store| store.copy_folders(home)).collect())
}

/// Removes every copy.
pub fn drop_all(home: &Path) -> Result<()> {
    erasures::empty(&folders(home)?)
}

#[doc(hidden)]
impl Home {
    /// When the store last erased anything, in milliseconds since 1970; 0 if it never has. A server tells its clients.
    pub fn last_erasure(&self) -> Result<u64> {
        let Opened::Postgres(store) = &self.generation()?.store else { return Ok(erasures::read_mark(self.dir())) };
        let erased = store.last_erasure()?;
        erasures::watch(self.dir(), self.generation()?.record.store.copy_folders(self.dir()))(erased);
        Ok(erased)
    }

    /// Drops the copies after an erasure, and has a server's clients do the same.
    pub fn note_erasure(&self) -> Result<()> {
        let now = SystemTime::now().duration_since(UNIX_EPOCH).unwrap_or_default().as_millis() as u64;
        let erased = match &self.generation()?.store {
            Opened::Delta(_) | Opened::Folder(_) => now.max(erasures::read_mark(self.dir()) + 1),
            Opened::Postgres(_) | Opened::Remote(_) => self.last_erasure()?,
        };
        drop_all(self.dir())?;
        erasures::write_mark(self.dir(), erased)
    }
}
