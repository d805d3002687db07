//! Making a vault's files match what is committed, without ever destroying what is there.

use std::collections::{HashMap, HashSet};
use std::fs;
use std::io;
use std::path::{Path, PathBuf};

use soulfs_vault::storage::{FileState, fold};

use crate::disk::{self, NoteTree, SeenFile};

/// One file to change. Whatever is in its place ends up at `slot`.
#[derive(Clone)]
pub(super) struct NotePlacement<'a> {
    pub(super) path: &'a str,
    /// Holds the new bytes, unless this removes the file.
    pub(super) slot: PathBuf,
    pub(super) removes: bool,
    /// The file that was seen in its place.
    pub(super) existing: Option<PathBuf>,
}

impl<'a> NotePlacement<'a> {
    pub(super) fn new(path: &'a str, slot: PathBuf, removes: bool, seen: &SeenFile) -> Self {
        // A link in the place of one of its folders is not the note's file.
        let name = disk::split_folder(path).1;
        let is_own = |file: &Path| file.extension() == Path::new(name).extension();
        let existing = (seen.found != FileState::Missing && is_own(&seen.file)).then(|| seen.file.clone());
        Self { path, slot, removes, existing }
    }
}

/// Fills a slot that a sweep may be reading, so that it never holds half a note.
pub(super) fn stage_whole(slot: &Path, bytes: &[u8], replaced: &SeenFile) -> io::Result<()> {
    let partial = slot.with_file_name("partial");
    disk::stage(&partial, bytes, replaced.meta.as_ref()).and_then(|_| fs::rename(&partial, slot))
}

/// Carries out `placements`, and gives the indexes of those that displaced something.
///
/// Removals go first: on a volume that ignores case, one may free the name that another needs.
pub(super) fn place(tree: &NoteTree, placements: &[NotePlacement<'_>]) -> io::Result<Vec<usize>> {
    let (mut displaced, mut removed) = (Vec::new(), Vec::new());
    let new_notes: HashSet<String> =
        placements.iter().filter(|it| !it.removes && it.existing.is_none()).map(|it| fold(it.path)).collect();
    for (index, placement) in placements.iter().enumerate().filter(|(_, it)| it.removes) {
        if let Some(file) = &placement.existing {
            displaced.extend(disk::if_present(fs::rename(file, &placement.slot))?.map(|()| index));
            // Unless a note needs its name, an emptied folder stays for now: the batch may fill or respell it.
            if disk::folders_of(placement.path).any(|folder| new_notes.contains(&fold(folder))) {
                tree.prune_above(file);
            } else {
                removed.push(file);
            }
        }
    }
    let mut folders: HashMap<&str, PathBuf> = HashMap::new();
    for (index, placement) in placements.iter().enumerate().filter(|(_, it)| !it.removes) {
        let (folder, name) = disk::split_folder(placement.path);
        let target = match (&placement.existing, folders.get(folder)) {
            (Some(file), _) => file.clone(),
            (None, Some(dir)) => dir.join(name),
            (None, None) => folders.entry(folder).or_insert(tree.make_folder(folder)?).join(name),
        };
        let is_exchanged = disk::put_in_place(&placement.slot, &target, placement.existing.is_some())?;
        // An empty folder that stood in a new note's place is nothing to keep.
        if is_exchanged && (placement.existing.is_some() || fs::remove_dir(&placement.slot).is_err()) {
            displaced.push(index);
        }
    }
    removed.into_iter().for_each(|file| tree.prune_above(file));
    Ok(displaced)
}
