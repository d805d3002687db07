//! Dropping the copies of notes once the store has erased anything, also if that was done from another machine.

use std::fs;
use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use soulfs_stores::disk::if_present;
use soulfs_vault::storage::ErasureWatch;
use soulfs_vfs::{Error, Result};

use crate::{files, secrets};

/// Holds the time of the last erasure for which the home has dropped its copies.
fn mark_file(home: &Path) -> PathBuf {
    home.join(secrets::FOLDER).join("erased")
}

pub(crate) fn read_mark(home: &Path) -> u64 {
    fs::read_to_string(mark_file(home)).ok().and_then(|text| text.trim().parse().ok()).unwrap_or(0)
}

pub(crate) fn write_mark(home: &Path, erased: u64) -> Result<()> {
    files::create_private_dir(&home.join(secrets::FOLDER))?;
    files::write(&mark_file(home), erased.to_string())
}

/// Removes the files in `folders`. The folders stay, since a harness may have been told of one.
pub(crate) fn empty(folders: &[PathBuf]) -> Result<()> {
    let failed = |cause| Error::io("remove the home's copies of notes", &cause);
    folders.iter().try_for_each(|folder| remove_files_below(folder).map_err(failed))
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

/// Empties `folders` when it hears of an erasure that the home has not dealt with.
pub(crate) fn watch(home: &Path, folders: Vec<PathBuf>) -> ErasureWatch {
    let home = home.to_owned();
    Arc::new(move |erased| {
        if erased > 0 && erased != read_mark(&home) {
            // In a sandbox this fails, and is left to the next process that hears of it.
            let _ = empty(&folders).and_then(|()| write_mark(&home, erased));
        }
    })
}
