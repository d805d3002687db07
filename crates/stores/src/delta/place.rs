//! Making a vault's files match what is committed, without ever destroying what is there.

use std::collections::HashMap;
use std::fs;
use std::io;
use std::path::{Path, PathBuf};

use soulfs_vault::storage::Found;

use crate::disk::{self, NoteTree, Seen};

/// One file to change. Whatever is in its place ends up at `slot`.
pub(super) struct Placement<'a> {
    pub(super) path: &'a str,
    /// Holds the new bytes, unless this removes the file.
    pub(super) slot: PathBuf,
    pub(super) removes: bool,
    /// The file that was seen in its place.
    pub(super) existing: Option<PathBuf>,
}

impl<'a> Placement<'a> {
    pub(super) fn new(path: &'a str, slot: PathBuf, removes: bool, seen: &Seen) -> Self {
        // A link in the place of one of its folders is not the note's file.
        let name = disk::split_folder(path).1;
        let is_own = |file: &Path| file.extension() == Path::new(name).extension();
        let existing = (seen.found != Found::Missing && is_own(&seen.file)).then(|| seen.file.clone());
        Self { path, slot, removes, existing }
    }
}

/// Carries out `placements`, and gives the indexes of those that displaced something.
///
/// Removals go first: on a volume that ignores case, one may free the name that another needs.
pub(super) fn place(tree: &NoteTree, placements: &[Placement<'_>]) -> io::Result<Vec<usize>> {
    let mut displaced = Vec::new();
    for (index, placement) in placements.iter().enumerate().filter(|(_, it)| it.removes) {
        if let Some(file) = &placement.existing {
            displaced.extend(disk::if_present(fs::rename(file, &placement.slot))?.map(|()| index));
            tree.prune_above(file);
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
        if disk::put_in_place(&placement.slot, &target, placement.existing.is_some())?
            && (placement.existing.is_some() || fs::remove_dir(&placement.slot).is_err())
        {
            displaced.push(index);
        }
    }
    Ok(displaced)
}
