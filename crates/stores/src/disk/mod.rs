//! What the local stores need from the file system.

mod descriptors;
mod durable;
mod failure;
mod lock;
mod names;
mod observe;
mod scan;
mod strays;
mod swap;
mod tree;

use std::io;
use std::path::Path;

pub use descriptors::allow_open_files;
pub(crate) use descriptors::lack_of_open_files;
pub use durable::{create_dir_durably, replace_durably, sync, sync_many};
pub(crate) use durable::{move_or_delete_folder, sync_dir};
pub(crate) use failure::{NameFailure, read_only, refused_name};
pub use lock::Lock;
pub(crate) use names::NameTrial;
pub use observe::hash_in_parts;
pub(crate) use observe::{FileStamp, SeenFile, look_at};
pub(crate) use scan::{changed_files, plain_note_files, search_files};
use soulfs_vault::VaultName;
pub(crate) use strays::out_of_place;
pub use strays::outside_every_vault;
pub(crate) use swap::{exchange, put_in_place, rename_new, respell, shove_aside, stage};
pub(crate) use tree::{NoteTree, create_vault_dir, is_real_dir, looks_like_lock_file, vault_dirs};

/// Fails if this process may not write to `path`.
pub(crate) fn check_writable(path: &Path) -> io::Result<()> {
    Ok(rustix::fs::access(path, rustix::fs::Access::WRITE_OK)?)
}

/// Turns "nothing is there" into `None`.
pub fn if_present<T>(result: io::Result<T>) -> io::Result<Option<T>> {
    match result {
        Err(error) if matches!(error.kind(), io::ErrorKind::NotFound | io::ErrorKind::NotADirectory) => Ok(None),
        // Some volumes refuse even to look for a name that they could not hold.
        Err(error) if rustix::io::Errno::from_io_error(&error) == Some(rustix::io::Errno::ILSEQ) => Ok(None),
        other => other.map(Some),
    }
}

/// The entries of a folder, with none if it is missing.
pub(crate) fn entries(dir: &Path) -> io::Result<Vec<std::fs::DirEntry>> {
    if_present(std::fs::read_dir(dir))?.into_iter().flatten().collect()
}

/// A vault's name as one file name.
pub fn vault_key(vault: &VaultName) -> String {
    match vault.as_str() {
        name if name.len() <= 200 => name.replace('/', "+"),
        name => format!("+{}", soulfs_vault::Revision::of(name.as_bytes())),
    }
}

/// Splits a note's path into its folder, empty at the root, and its name.
pub(crate) fn split_folder(path: &str) -> (&str, &str) {
    path.rsplit_once('/').unwrap_or(("", path))
}

/// The folders that a note's path leads through, outermost first: `a` and `a/b` for `a/b/c.md`.
pub(crate) fn folders_of(path: &str) -> impl Iterator<Item = &str> {
    path.match_indices('/').map(|(end, _)| &path[..end])
}
