//! The copies of notes that a home can make again: bundles, a server's cached answers, and search indexes.
//!
//! They are dropped whenever the store has erased anything, also if that was done from another machine.

use std::fs;
use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::{SystemTime, UNIX_EPOCH};

use soulfs_stores::disk::if_present;
use soulfs_vault::storage::ErasureWatch;
use soulfs_vfs::{Error, Result};

use crate::record::Record;
use crate::store::Opened;
use crate::{Home, files, secrets};

/// Holds the time of the last erasure for which the home has dropped its copies.
fn mark_file(home: &Path) -> PathBuf {
    home.join(secrets::FOLDER).join("erased")
}

fn read_mark(home: &Path) -> u64 {
    fs::read_to_string(mark_file(home)).ok().and_then(|text| text.trim().parse().ok()).unwrap_or(0)
}

/// The folders that hold nothing but copies.
pub fn folders(home: &Path) -> Result<Vec<PathBuf>> {
    let mut folders = vec![home.join("bundles")];
    for store in Record::read(home)?.iter().flat_map(Record::stores) {
        folders.push(store.index_dir(home));
        if store.url.is_some() {
            folders.push(store.cache_dir(home));
        }
    }
    Ok(folders)
}

/// Removes every copy. The folders stay, since a harness may have been told of one.
pub fn drop_all(home: &Path) -> Result<()> {
    let failed = |cause| Error::io("remove the home's copies of notes", &cause);
    folders(home)?.iter().try_for_each(|folder| remove_files_below(folder).map_err(failed))
}

fn remove_files_below(folder: &Path) -> io::Result<()> {
    for entry in if_present(fs::read_dir(folder))?.into_iter().flatten() {
        let entry = entry?;
        if entry.file_type()?.is_dir() {
            remove_files_below(&entry.path())?;
        } else {
            if_present(fs::remove_file(entry.path()))?;
        }
    }
    Ok(())
}

fn drop_and_mark(home: &Path, erased: u64) -> Result<()> {
    drop_all(home)?;
    files::create_private_dir(&home.join(secrets::FOLDER))?;
    files::write(&mark_file(home), erased.to_string())
}

/// Drops the copies when it hears of an erasure that the home has not dealt with.
pub(crate) fn watch(home: &Path) -> ErasureWatch {
    let home = home.to_owned();
    Arc::new(move |erased| {
        if erased > 0 && erased != read_mark(&home) {
            // In a sandbox this fails, and is left to the next process that hears of it.
            let _ = drop_and_mark(&home, erased);
        }
    })
}

#[doc(hidden)]
impl Home {
    /// When the store last erased anything, in milliseconds since 1970; 0 if it never has. A server tells its clients.
    pub fn last_erasure(&self) -> Result<u64> {
        let Opened::Postgres(store) = &self.generation()?.store else { return Ok(read_mark(self.dir())) };
        store.last_erasure().inspect(|erased| watch(self.dir())(*erased))
    }

    /// Drops the copies after an erasure, and has a server's clients do the same.
    pub fn note_erasure(&self) -> Result<()> {
        let now = SystemTime::now().duration_since(UNIX_EPOCH).unwrap_or_default().as_millis() as u64;
        let erased = match &self.generation()?.store {
            Opened::Delta(_) | Opened::Folder(_) => now.max(read_mark(self.dir()) + 1),
            Opened::Postgres(_) | Opened::Remote(_) => self.last_erasure()?,
        };
        drop_and_mark(self.dir(), erased)
    }
}
