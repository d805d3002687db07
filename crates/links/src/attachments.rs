//! Keeping a moved note's links to what is no note: attachments, folders, and places where nothing is yet.

use std::cell::OnceCell;
use std::fs;
use std::path::{Path, PathBuf};

use soulfs_vault::{NoteId, VaultName};

use crate::find::WrittenLink;
use crate::paths::{folder_of, join, relative, starts_with_dots, without_ending};
use crate::resolve::{NameIndex, Way, dangles, is_meant_for_a_note, is_weakened};
use crate::{ID_SCHEME, LinkKind};

/// The files beside a vault's notes. They stay where they are when a note moves.
pub(crate) struct Attachments {
    vault: VaultName,
    /// The vault's folder, if the store keeps files.
    dir: Option<PathBuf>,
    /// Listed when a link first needs them.
    names: OnceCell<NameIndex>,
}

/// How a link must be written after its note has moved.
pub(crate) struct NewWay {
    /// Not yet escaped.
    pub(crate) spelling: String,
    /// Whether the link worked before, and does not if it is left as it is.
    pub(crate) dangles: bool,
}

impl Attachments {
    pub(crate) fn of(vault: &VaultName, notes_dir: Option<&Path>) -> Self {
        Self { vault: vault.clone(), dir: notes_dir.map(|dir| dir.join(vault.as_str())), names: OnceCell::new() }
    }

    /// The new target for a link that leads to no note, once its own note has moved. `None` if it needs none.
    pub(crate) fn new_way(&self, link: &WrittenLink, from: &NoteId, to: &NoteId) -> Option<NewWay> {
        let old = &link.readings[0].target;
        let (old_folder, new_folder) = (folder_of(from.path()), folder_of(to.path()));
        let is_absolute = old.starts_with('/') || old.starts_with(ID_SCHEME);
        if old_folder == new_folder || old.is_empty() || old.starts_with('?') || is_absolute {
            return None;
        }
        let beside = join(old_folder, old);
        let files = self.names.get_or_init(|| NameIndex::new(&self.vault, self.list()));
        let (place, dangles) = match files.resolve(from, link) {
            Some(was) => {
                let now = files.resolve(to, link).filter(|now| now.path == was.path);
                let dangles = dangles(link, &was, now.as_ref());
                if !dangles && now.is_some_and(|now| !is_weakened(link, &was, &now)) {
                    return None;
                }
                // The link's own spelling is kept where it can be.
                (if was.way == Way::Relative { beside } else { was.path.to_owned() }, dangles)
            }
            // With no file to go by, a path is relative if it says so, or if Markdown does and no note was meant.
            None if starts_with_dots(old) || (link.kind == LinkKind::Markdown && !is_meant_for_a_note(link)) => {
                if beside == join(new_folder, old) {
                    return None;
                }
                (beside, !is_meant_for_a_note(link))
            }
            None => return None,
        };
        Some(NewWay { spelling: spelling(link, new_folder, &place), dangles })
    }

    /// The paths of the files that are no notes, outside hidden folders. What cannot be read is left out.
    fn list(&self) -> Vec<String> {
        let Some(dir) = &self.dir else { return Vec::new() };
        let (mut files, mut folders) = (Vec::new(), vec![String::new()]);
        while let Some(folder) = folders.pop() {
            for entry in fs::read_dir(dir.join(&folder)).into_iter().flatten().flatten() {
                let Ok(name) = entry.file_name().into_string() else { continue };
                let is_folder = entry.file_type().is_ok_and(|kind| kind.is_dir());
                if is_folder && !name.starts_with('.') {
                    folders.push(format!("{folder}{name}/"));
                } else if !is_folder && without_ending(&name) == name {
                    files.push(format!("{folder}{name}"));
                }
            }
        }
        files
    }
}

/// How a note in `folder` names `place`, in the style that `link` has.
fn spelling(link: &WrittenLink, folder: &str, place: &str) -> String {
    let old = &link.readings[0].target;
    let has_dots = starts_with_dots(old);
    if link.kind == LinkKind::Wiki && !has_dots {
        // A wikilink is tried from the top first.
        return place.to_owned();
    }
    let mut way = relative(folder, place);
    if way.is_empty() || (has_dots && !starts_with_dots(&way)) {
        way.insert_str(0, "./");
    }
    if old.ends_with('/') && !way.ends_with('/') {
        way.push('/');
    }
    way
}
