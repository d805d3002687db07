//! What git tracks, read from its index.

use std::collections::HashSet;
use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use sha1::Sha1;
use sha2::{Digest, Sha256};

use crate::config::read_if_present;
use crate::place::repository_around;

/// An entry's times, owner, mode and size, which come before its hash.
const STAT_BYTES: usize = 40;
const SHA1_BYTES: usize = 20;
const HAS_MORE_FLAGS: u16 = 0x4000;
const NAME_LENGTH: u16 = 0x0fff;
/// The first extension of an index that keeps most of its entries in another file.
const SPLIT: &[u8] = b"link";

pub(super) enum GitIndex<T = TrackedFile> {
    Files(Vec<T>),
    Missing,
    Unreadable,
}

/// A tracked file, or a submodule.
pub(super) struct TrackedFile {
    pub(super) path: PathBuf,
    stat: [u8; STAT_BYTES],
}

impl TrackedFile {
    /// Whether it may differ from what is staged. It is not opened: one that was only touched counts too.
    pub(super) fn is_changed(&self) -> bool {
        let Ok(meta) = self.path.symlink_metadata() else { return true };
        let [seconds, nanoseconds, size] = self.staged_stat();
        // The index keeps the low 32 bits of each, and some builds of git keep no nanoseconds.
        let is_same_time = seconds == meta.mtime() as u32 && [0, meta.mtime_nsec() as u32].contains(&nanoseconds);
        !is_same_time || size != meta.size() as u32
    }

    /// The seconds and nanoseconds of its last change, and its size, as the index has them.
    pub(super) fn staged_stat(&self) -> [u32; 3] {
        let (fields, _) = self.stat.as_chunks();
        let [_, _, seconds, nanoseconds, .., size] = fields else { return [0; 3] };
        [seconds, nanoseconds, size].map(|field| u32::from_be_bytes(*field))
    }
}

/// What the repository around `folder` surely tracks.
pub(super) fn tracked_around(folder: &Path) -> HashSet<PathBuf> {
    match repository_around(folder).map(read) {
        Some(GitIndex::Files(files)) => files.into_iter().map(|file| file.path).collect(),
        _ => HashSet::new(),
    }
}

/// The index of the work tree at `root`.
pub(super) fn read(root: &Path) -> GitIndex {
    read_as(root, |name, stat, _| TrackedFile { path: root.join(OsStr::from_bytes(name)), stat: *stat })
}

/// The paths that the work tree at `root` surely tracks, from that root and in the order of their bytes.
pub fn tracked_names(root: &Path) -> Vec<Vec<u8>> {
    match read_as(root, |name, _, _| name.to_vec()) {
        GitIndex::Files(names) => names,
        GitIndex::Missing | GitIndex::Unreadable => Vec::new(),
    }
}

/// Which version of each file a repository has staged.
pub struct StagedVersions {
    /// Each path from the root with git's hash of its bytes, in the order of the paths' bytes.
    hashes: Vec<(Vec<u8>, Vec<u8>)>,
}

impl StagedVersions {
    /// Those of the work tree at `root`. There are none if its index cannot be read.
    pub fn of(root: &Path) -> Self {
        match read_as(root, |name, _, hash| (name.to_vec(), hash.to_vec())) {
            GitIndex::Files(hashes) => Self { hashes },
            GitIndex::Missing | GitIndex::Unreadable => Self { hashes: Vec::new() },
        }
    }

    /// Whether just these `bytes` are staged for `path`, which is from the root.
    pub fn has(&self, path: &Path, bytes: &[u8]) -> bool {
        let found = self.hashes.binary_search_by(|(name, _)| name[..].cmp(path.as_os_str().as_bytes()));
        let Some((_, hash)) = found.ok().and_then(|place| self.hashes.get(place)) else { return false };
        let header = format!("blob {}\0", bytes.len());
        match hash.len() {
            SHA1_BYTES => Sha1::new_with_prefix(header).chain_update(bytes).finalize()[..] == hash[..],
            _ => Sha256::new_with_prefix(header).chain_update(bytes).finalize()[..] == hash[..],
        }
    }
}

/// `make` gets each entry's name, its stat and its hash.
fn read_as<T>(root: &Path, make: impl Fn(&[u8], &[u8; STAT_BYTES], &[u8]) -> T) -> GitIndex<T> {
    let Some(git) = git_folder(root) else { return GitIndex::Unreadable };
    match read_if_present(&git.join("index"), 256 << 20) {
        Ok(None) => GitIndex::Missing,
        // SHA-1 or SHA-256.
        Ok(Some(index)) => {
            let files = [SHA1_BYTES, 32].into_iter().find_map(|hash_bytes| files(&index, hash_bytes, &make));
            files.map_or(GitIndex::Unreadable, GitIndex::Files)
        }
        Err(_) => GitIndex::Unreadable,
    }
}

/// Where the repository of the work tree at `root` is.
pub fn git_folder(root: &Path) -> Option<PathBuf> {
    let git = root.join(".git");
    if !git.is_file() {
        return Some(git);
    }
    let pointer = read_if_present(&git, 1 << 16).ok()??;
    Some(root.join(OsStr::from_bytes(pointer.strip_prefix(b"gitdir:")?.trim_ascii())))
}

fn files<T>(index: &[u8], hash_bytes: usize, make: impl Fn(&[u8], &[u8; STAT_BYTES], &[u8]) -> T) -> Option<Vec<T>> {
    let (version, rest) = index.strip_prefix(b"DIRC")?.split_first_chunk()?;
    let (count, mut rest) = rest.split_first_chunk()?;
    let (mut files, mut name) = (Vec::new(), Vec::new());
    for _ in 0..u32::from_be_bytes(*count) {
        let flags = u16::from_be_bytes(*rest.get(STAT_BYTES + hash_bytes..)?.first_chunk()?);
        let mut start = STAT_BYTES + hash_bytes + if flags & HAS_MORE_FLAGS == 0 { 2 } else { 4 };
        // Version 4 has no padding, and says how much to drop from the name before.
        let is_packed = u32::from_be_bytes(*version) == 4;
        let dropped = match rest.get(start..)? {
            _ if !is_packed => name.len(),
            [only @ ..0x80, ..] => {
                start += 1;
                usize::from(*only)
            }
            [high, low @ ..0x80, ..] => {
                start += 2;
                (usize::from(high & 0x7f) + 1) * 0x80 + usize::from(*low)
            }
            _ => return None,
        };
        let end = start + rest.get(start..)?.iter().position(|byte| *byte == 0)?;
        name.truncate(name.len().checked_sub(dropped)?);
        name.extend(&rest[start..end]);
        if name.is_empty() || name.len() != usize::from(flags & NAME_LENGTH) {
            return None;
        }
        files.push(make(&name, rest.first_chunk()?, rest.get(STAT_BYTES..STAT_BYTES + hash_bytes)?));
        rest = rest.get(if is_packed { end + 1 } else { (end + 1).next_multiple_of(8) }..)?;
    }
    (!rest.starts_with(SPLIT)).then_some(files)
}
