//! What a backup needs, to copy a store that is in use. All but the database can be copied as files.

use std::path::{Path, PathBuf};

use soulfs_vfs::Result;

use super::DeltaStore;
use crate::disk::Lock;

impl DeltaStore {
    /// The files of the store in `dir` that only SQLite may open.
    pub fn database_files(dir: &Path) -> [PathBuf; 3] {
        ["state.db", "state.db-wal", "state.db-shm"].map(|name| dir.join(name))
    }

    /// Keeps every seal out, until the result is dropped. Any vault's lock must be taken before this.
    pub fn hold_history_still(&self) -> Result<Lock> {
        self.0.lock_history()
    }

    /// Writes what is committed as the database of a store in `dir`.
    pub fn copy_database_to(&self, dir: &Path) -> Result<()> {
        self.0.db.copy_to(dir)
    }
}
