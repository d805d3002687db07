//! Getting bytes and names onto the disk.

use std::fs::{self, File};
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicU64, Ordering};

use rustix::io::Errno;

use super::if_present;

/// Gets an open file or folder onto the disk, as thoroughly as its volume can.
pub fn sync(file: &File) -> io::Result<()> {
    soulfs_vfs::sync(file, rustix::fs::fsync)
}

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

/// Makes `file` hold `bytes`, whole or not at all, even through a power loss.
pub fn replace_durably(file: &Path, bytes: &[u8]) -> io::Result<()> {
    static COUNTER: AtomicU64 = AtomicU64::new(0);
    let dir = file.parent().unwrap_or(Path::new("."));
    create_dir_durably(dir)?;
    // Hidden and ending in `.lock`, so that neither a walk for notes nor git's walk for refs sees a leftover.
    let temporary = dir.join(format!(".{}-{}.lock", std::process::id(), COUNTER.fetch_add(1, Ordering::Relaxed)));
    let written = File::create(&temporary).and_then(|mut new| {
        if let Some(old) = if_present(fs::metadata(file))? {
            new.set_permissions(old.permissions())?;
        }
        new.write_all(bytes)?;
        sync(&new)?;
        fs::rename(&temporary, file)
    });
    if written.is_err() {
        let _ = fs::remove_file(&temporary);
    }
    written.and_then(|()| sync_dir(dir))
}

/// Syncs the files and folders that `paths` gives, all on the volume of `root`. Missing ones are passed over.
///
/// `count` is about how many there are: past a few dozen, Linux syncs the whole volume faster.
pub fn sync_many(root: &Path, count: usize, paths: impl FnOnce() -> io::Result<Vec<PathBuf>>) -> io::Result<()> {
    if count == 0 {
        return Ok(());
    }
    #[cfg(target_os = "linux")]
    if count > 32 {
        return Ok(rustix::fs::syncfs(File::open(root)?)?);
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
