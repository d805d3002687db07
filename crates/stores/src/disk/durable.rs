//! Getting bytes and names onto the disk.

use std::fs::{self, File};
use std::io::{self};
use std::path::{Path, PathBuf};

use rustix::io::Errno;
pub use soulfs_host::sync;
use soulfs_host::{Privacy, Replacement};

use super::if_present;

pub(crate) fn sync_dir(dir: &Path) -> io::Result<()> {
    sync(&File::open(dir)?)
}

/// Makes a folder and its missing parents, and syncs each new name.
pub fn create_dir_durably(dir: &Path) -> io::Result<()> {
    if dir.is_dir() {
        return Ok(());
    }
    let parent = dir.parent().filter(|parent| !parent.as_os_str().is_empty()).unwrap_or(Path::new("."));
    create_dir_durably(parent)?;
    match fs::create_dir(dir) {
        Err(error) if !(error.kind() == io::ErrorKind::AlreadyExists && dir.is_dir()) => Err(error),
        _ => sync_dir(parent),
    }
}

/// Gives the folder `from` the path `to`, or with none deletes it, durably. One that is not there is passed over.
pub(crate) fn move_or_delete_folder(from: &Path, to: Option<&Path>) -> io::Result<()> {
    let Some(parent) = from.parent().filter(|_| from.is_dir()) else { return Ok(()) };
    match to.and_then(|to| Some((to, to.parent()?))) {
        Some((to, new_parent)) => {
            create_dir_durably(new_parent)?;
            fs::rename(from, to)?;
            sync_dir(new_parent)?;
        }
        None => fs::remove_dir_all(from)?,
    }
    sync_dir(parent)
}

/// Makes `file` hold `bytes`, whole or not at all, even through a power loss. It keeps its mode.
pub fn replace_durably(file: &Path, bytes: &[u8]) -> io::Result<()> {
    create_dir_durably(file.parent().unwrap_or(Path::new(".")))?;
    let new = Replacement::of(file, Privacy::Ordinary)?;
    if let Some(old) = if_present(fs::metadata(file))? {
        new.file().set_permissions(old.permissions())?;
    }
    new.holding(bytes)?.put_in_place_durably()
}

/// Syncs the files and folders that `paths` gives, all on the volume of `root`. Missing ones are passed over.
///
/// `count` is about how many there are: past a few dozen, Linux syncs the whole volume faster.
pub fn sync_many(root: &Path, count: usize, paths: impl FnOnce() -> io::Result<Vec<PathBuf>>) -> io::Result<()> {
    if count == 0 {
        return Ok(());
    }
    if count > 32 && soulfs_platform::sync_volume(root)? {
        return Ok(());
    }
    for path in paths()? {
        // Only a file or folder is opened: a pipe would block.
        if if_present(fs::symlink_metadata(&path))?.is_some_and(|meta| meta.is_file() || meta.is_dir()) {
            match File::open(&path) {
                Err(error) if error.kind() == io::ErrorKind::PermissionDenied => {}
                opened => {
                    let Some(file) = if_present(opened)? else { continue };
                    rustix::fs::fsync(&file).or_else(|errno| match errno {
                        Errno::INVAL | Errno::NOTSUP => sync(&file),
                        fault => Err(fault.into()),
                    })?;
                }
            }
        }
    }
    // On macOS only this last call flushes the drive's cache, and it does so for all of the above.
    sync_dir(root)
}
