//! Making one folder a copy of another that is in use. A second pass copies only what has changed since the first.

use std::collections::{HashMap, HashSet};
use std::fs::{self, File, Metadata, Permissions};
use std::io;
use std::os::unix::fs::{MetadataExt, PermissionsExt, symlink};
use std::path::{Path, PathBuf};
use std::time::{SystemTime, UNIX_EPOCH};

use soulfs_stores::disk::if_present;
use soulfs_vfs::{Error, Result};

/// A file that has changed within so many seconds may change again with no sign in its times.
const UNSETTLED_SECONDS: i64 = 2;

/// A file's inode, its size, and when it last changed.
type Stamp = (u64, u64, i64, i64);

#[derive(Default)]
pub(super) struct Mirror {
    skipped: HashSet<PathBuf>,
    /// The links that stand for what they lead to. Any other is copied as a link.
    followed: HashSet<PathBuf>,
    /// By the path of each copy, the file that it was made of.
    copied: HashMap<PathBuf, Stamp>,
}

impl Mirror {
    pub(super) fn new(skipped: Vec<PathBuf>, followed: Vec<PathBuf>) -> Self {
        Self { skipped: HashSet::from_iter(skipped), followed: HashSet::from_iter(followed), copied: HashMap::new() }
    }

    /// Makes the folder `to` what `from` is.
    pub(super) fn update(&mut self, from: &Path, to: &Path) -> Result<()> {
        self.update_but_for(from, to, None)
    }

    /// The same, but `kept` stays in `to` although `from` lacks it.
    pub(super) fn update_but_for(&mut self, from: &Path, to: &Path, kept: Option<&PathBuf>) -> Result<()> {
        let unreadable = |cause| Error::io(format!("read {}", from.display()), &cause);
        let unwritable = |cause| Error::io(format!("write {}", to.display()), &cause);
        // What goes away meanwhile is no fault: the pass under the locks has the last word.
        let Some(meta) = if_present(fs::metadata(from)).map_err(unreadable)? else { return Ok(()) };
        make_folder(to, &meta).map_err(unwritable)?;
        let mut wanted: HashSet<PathBuf> = kept.cloned().into_iter().collect();
        for entry in if_present(fs::read_dir(from)).map_err(unreadable)?.into_iter().flatten() {
            let name = entry.map_err(unreadable)?.file_name();
            if self.copy_entry(&from.join(&name), &to.join(&name))? {
                wanted.insert(to.join(name));
            }
        }
        for entry in fs::read_dir(to).map_err(unwritable)? {
            let path = entry.map_err(unwritable)?.path();
            if !wanted.contains(&path) {
                remove(&path).map_err(unwritable)?;
            }
        }
        Ok(())
    }

    /// Says whether there is a copy now. A pipe or a socket gets none.
    fn copy_entry(&mut self, from: &Path, to: &Path) -> Result<bool> {
        if self.skipped.contains(from) {
            return Ok(false);
        }
        let failed = |cause| Error::io(format!("copy {} to {}", from.display(), to.display()), &cause);
        let meta = if self.followed.contains(from) { fs::metadata(from) } else { fs::symlink_metadata(from) };
        let Some(meta) = if_present(meta).map_err(failed)? else { return Ok(false) };
        if meta.is_dir() {
            return self.update(from, to).map(|()| true);
        }
        if !meta.is_file() && !meta.is_symlink() {
            return Ok(false);
        }
        let stamp = (meta.ino(), meta.len(), meta.ctime(), meta.ctime_nsec());
        if self.copied.remove(to) != Some(stamp) || to.symlink_metadata().is_err() {
            let is_settled = meta.ctime() + UNSETTLED_SECONDS < seconds_now();
            if if_present(copy_file(from, to, &meta)).map_err(failed)?.is_none() {
                return Ok(false);
            }
            if !is_settled {
                return Ok(true);
            }
        }
        self.copied.insert(to.to_owned(), stamp);
        Ok(true)
    }
}

fn seconds_now() -> i64 {
    SystemTime::now().duration_since(UNIX_EPOCH).unwrap_or_default().as_secs() as i64
}

/// It gets the mode of the `original`, but its owner can always fill it.
fn make_folder(path: &Path, original: &Metadata) -> io::Result<()> {
    if !path.symlink_metadata().is_ok_and(|meta| meta.is_dir()) {
        remove(path)?;
        fs::create_dir_all(path)?;
    }
    fs::set_permissions(path, Permissions::from_mode(original.mode() | 0o700))
}

fn copy_file(from: &Path, to: &Path, original: &Metadata) -> io::Result<()> {
    remove(to)?;
    if original.is_symlink() {
        return symlink(fs::read_link(from)?, to);
    }
    fs::copy(from, to)?;
    File::open(to)?.set_modified(original.modified()?)
}

fn remove(path: &Path) -> io::Result<()> {
    match if_present(fs::symlink_metadata(path))? {
        Some(meta) if meta.is_dir() => fs::remove_dir_all(path),
        Some(_) => fs::remove_file(path),
        None => Ok(()),
    }
}
