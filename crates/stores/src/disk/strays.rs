//! What people put among the vaults' folders in places where no note is looked for.

use std::path::Path;

use soulfs_vault::VaultName;
use soulfs_vfs::Result;

use super::tree::{looks_like_note, named_entries, visible_entries};
use super::{NameFailure, looks_like_lock_file, split_folder, vault_dirs};

const VAULTS_FOLDER: &str = "the folder of the vaults";

/// The paths, below `notes`, of the files and folders that are neither a vault nor in one, sorted.
pub fn outside_every_vault(notes: &Path) -> Result<Vec<String>> {
    let mut paths = Vec::new();
    for prefix in ["", "guest-souls/"] {
        for (name, kind, _) in named_entries(&notes.join(prefix)).reading(VAULTS_FOLDER)? {
            let path = format!("{prefix}{name}");
            let is_vault = kind.is_dir() && VaultName::new(&path).is_ok();
            let holds_vaults = kind.is_dir() && path == "guest-souls";
            if !is_vault && !holds_vaults && !name.starts_with(".soulfs") {
                paths.push(path);
            }
        }
    }
    paths.sort();
    Ok(paths)
}

/// Says, a line each, which Markdown files and folders below `notes` lie where no walk of a vault finds them.
pub(crate) fn out_of_place(notes: &Path) -> Result<Vec<String>> {
    let mut lines = Vec::new();
    for path in outside_every_vault(notes)?.iter().filter(|path| !split_folder(path).1.starts_with('.')) {
        let place = notes.join(path);
        if place.is_dir() {
            let next = match place.is_symlink() {
                true => "it is a link; put a real folder there",
                false => "its name is not a vault's; rename it with only a-z, 0-9, `.`, `_` and `-`",
            };
            lines.push(format!("the folder {path:?} is not a vault: {next}"));
        } else if looks_like_note(path) && !looks_like_lock_file(path) {
            lines.push(format!("the file {path:?} is not a note: it is in no vault; move it into a vault's folder"));
        }
    }
    let mut folders: Vec<_> =
        vault_dirs(notes).reading(VAULTS_FOLDER)?.iter().rev().map(VaultName::to_string).collect();
    while let Some(folder) = folders.pop() {
        for (name, kind, _) in visible_entries(&notes.join(&folder)).reading(VAULTS_FOLDER)? {
            let path = format!("{folder}/{name}");
            if kind.is_dir() {
                folders.push(path);
            } else if kind.is_symlink() && !looks_like_note(&name) && notes.join(&path).is_dir() {
                lines.push(format!("the folder {path:?} is a link, so it has no notes; put a real folder there"));
            }
        }
    }
    Ok(lines)
}
