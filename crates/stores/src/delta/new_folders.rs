//! Staging a new folder whole, so that its many files take their places by one rename instead of one each.
//!
//! Such a folder only ever holds staged bytes, never a displaced file, so a leftover can simply be removed.

use std::collections::BTreeMap;
use std::fs;
use std::io;
use std::path::{Path, PathBuf};

use soulfs_vault::storage::Write;

use super::place::NotePlacement;
use crate::disk::{self, NoteTree};

/// Fewer files are not worth a folder of their own.
const FEWEST_FILES: usize = 32;

/// The new folders of one batch, parents first, each with where it is staged.
#[derive(Default)]
pub(super) struct NewFolders<'a>(BTreeMap<&'a str, PathBuf>);

impl<'a> NewFolders<'a> {
    /// Makes an empty staged folder for each that `writes` fill and that is not on the disk.
    pub(super) fn stage(tree: &NoteTree, work: &Path, writes: &'a [Write<'a>]) -> io::Result<Self> {
        let mut counts: BTreeMap<&str, usize> = BTreeMap::new();
        // A removal may change what a folder's name means before its turn comes.
        if writes.iter().all(|write| write.content.is_some() && !write.on_disk) {
            writes.iter().for_each(|write| *counts.entry(disk::split_folder(&write.path).0).or_default() += 1);
        }
        let mut folders = Self::default();
        for (folder, _) in counts.into_iter().filter(|(folder, count)| *count >= FEWEST_FILES && !folder.is_empty()) {
            let is_new = disk::if_present(fs::symlink_metadata(tree.place_of(folder)?))?.is_none();
            // A note that is committed in a missing folder has a held deletion, which must be set aside.
            if is_new && !writes.iter().any(|it| it.previous.is_some() && disk::split_folder(&it.path).0 == folder) {
                if folders.0.is_empty() {
                    clear(work)?;
                }
                let staged = work.join(format!("new/{}", folders.0.len()));
                fs::create_dir_all(&staged)?;
                folders.0.insert(folder, staged);
            }
        }
        Ok(folders)
    }

    /// Where the file of `path` is staged, if its folder is one of these.
    pub(super) fn file(&self, path: &str) -> Option<PathBuf> {
        let (folder, name) = disk::split_folder(path);
        self.0.get(folder).map(|staged| staged.join(name))
    }

    /// Puts the folders in place, and says for each of `placements` whether that has carried it out. If someone has
    /// made a folder meanwhile, its files go to their slots, to be placed one by one.
    pub(super) fn place(&self, tree: &NoteTree, placements: &[NotePlacement<'_>]) -> io::Result<Vec<bool>> {
        let mut are_placed = BTreeMap::new();
        for (folder, staged) in &self.0 {
            let (parent, name) = disk::split_folder(folder);
            let is_placed = match disk::rename_new(staged, &tree.make_folder(parent)?.join(name)) {
                Err(error) if error.kind() == io::ErrorKind::AlreadyExists => false,
                renamed => renamed.map(|()| true)?,
            };
            are_placed.insert(*folder, is_placed);
        }
        let is_done = |placement: &NotePlacement<'_>| match self.file(placement.path) {
            Some(_) if are_placed[disk::split_folder(placement.path).0] => Ok(true),
            Some(file) => fs::rename(file, &placement.slot).map(|()| false),
            None => Ok(false),
        };
        placements.iter().map(is_done).collect()
    }
}

/// Removes what a failed or killed batch staged. The caller holds the vault's lock.
pub(super) fn clear(work: &Path) -> io::Result<()> {
    disk::if_present(fs::remove_dir_all(work.join("new"))).map(drop)
}
