//! Reading one folder's names and stamps. This runs for every file of a project, so it asks the system for no more.

use std::ffi::{CStr, OsStr, OsString};
use std::io;
use std::os::unix::ffi::OsStrExt;
use std::path::Path;

use rustix::fs::{AtFlags, Dir, DirEntry, FileType, Mode, OFlags};

use super::ignoring::{IgnoreRules, Ignoring, Treatment};
use crate::entry::{hash_of, is_absence, stamp_of_stat};

/// How many entries are put in order at a time, which bounds the memory for a huge folder.
const SORTED_AT_ONCE: usize = 4096;

/// One entry of a folder.
pub(super) struct Listed {
    pub(super) name: OsString,
    /// `None` if it is ignored.
    pub(super) stamp: Option<i64>,
    pub(super) is_watched_folder: bool,
    pub(super) treatment: Treatment,
}

/// A folder's digest is the sum of these, so the order of its entries does not matter.
pub(super) fn digest_of(name: &OsStr, stamp: Option<i64>) -> i64 {
    hash_of((name, stamp))
}

/// Gives each entry of `folder` to `take`. A folder that is gone has none.
pub(super) fn list(
    root: &Path,
    folder: &Path,
    (ignoring, rules): (&Ignoring, &IgnoreRules),
    mut take: impl FnMut(Listed),
) -> io::Result<()> {
    let flags = OFlags::RDONLY | OFlags::DIRECTORY | OFlags::CLOEXEC;
    let Some(opened) = if_present(rustix::fs::open(root.join(folder), flags, Mode::empty()))? else { return Ok(()) };
    let mut dir = Dir::new(opened)?;
    loop {
        let mut entries = dir.by_ref().take(SORTED_AT_ONCE).collect::<Result<Vec<_>, _>>()?;
        if entries.is_empty() {
            return Ok(());
        }
        // A folder lists its names by their hashes, but inodes lie side by side on the disk and in the kernel's memory.
        entries.sort_unstable_by_key(DirEntry::ino);
        let stat = |name: &CStr| if_present(rustix::fs::statat(dir.fd()?, name, AtFlags::SYMLINK_NOFOLLOW));
        for entry in entries.iter().filter(|entry| ![c".", c".."].contains(&entry.file_name())) {
            let kind = match entry.file_type() {
                FileType::Unknown => stat(entry.file_name())?.map(|stat| FileType::from_raw_mode(stat.st_mode)),
                kind => Some(kind),
            };
            let name = OsStr::from_bytes(entry.file_name().to_bytes()).to_owned();
            let treatment = ignoring.treatment(rules, folder, &name, kind == Some(FileType::Directory));
            let mut listed = Listed { name, stamp: None, is_watched_folder: false, treatment };
            if !matches!(listed.treatment, Treatment::Ignored) {
                let Some(stat) = stat(entry.file_name())? else { continue };
                let kind = FileType::from_raw_mode(stat.st_mode);
                let is_ordinary = matches!(kind, FileType::RegularFile | FileType::Directory | FileType::Symlink);
                listed.stamp = is_ordinary.then(|| stamp_of_stat(&stat));
                listed.is_watched_folder = kind == FileType::Directory;
            }
            take(listed);
        }
    }
}

fn if_present<T>(outcome: rustix::io::Result<T>) -> io::Result<Option<T>> {
    match outcome.map_err(io::Error::from) {
        Err(cause) if is_absence(&cause) => Ok(None),
        outcome => outcome.map(Some),
    }
}
