//! What git tracks, read from its index: `git clean` removes all but that.

use std::collections::HashSet;
use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use crate::config::read_if_present;

/// An entry's times, owner, mode and size, which come before its hash.
const STAT_BYTES: usize = 40;
const HAS_MORE_FLAGS: u16 = 0x4000;
const NAME_LENGTH: u16 = 0x0fff;

/// The files and submodules of the repository around `folder`. `None` if its index cannot be understood.
pub(super) fn tracked_around(folder: &Path) -> Option<HashSet<PathBuf>> {
    let root = folder.ancestors().find(|it| it.join(".git").exists())?;
    let mut git = root.join(".git");
    if git.is_file() {
        let pointer = read_if_present(&git, 1 << 16).ok()??;
        git = root.join(OsStr::from_bytes(pointer.strip_prefix(b"gitdir:")?.trim_ascii()));
    }
    let index = read_if_present(&git.join("index"), 256 << 20).ok()??;
    // SHA-1 or SHA-256.
    [20, 32].into_iter().find_map(|hash_bytes| paths(&index, hash_bytes, root))
}

fn paths(index: &[u8], hash_bytes: usize, root: &Path) -> Option<HashSet<PathBuf>> {
    let (version, rest) = index.strip_prefix(b"DIRC")?.split_first_chunk()?;
    let (count, mut rest) = rest.split_first_chunk()?;
    let (mut paths, mut name) = (HashSet::new(), Vec::new());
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
        paths.insert(root.join(OsStr::from_bytes(&name)));
        rest = rest.get(if is_packed { end + 1 } else { (end + 1).next_multiple_of(8) }..)?;
    }
    Some(paths)
}
