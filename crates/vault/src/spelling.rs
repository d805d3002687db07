//! One spelling: no two names in a vault differ only by case, and none is both a note and a folder.

use std::collections::HashMap;

use soulfs_vfs::{Error, ErrorCode, Result};
use unicode_normalization::UnicodeNormalization;

use crate::VaultName;
use crate::storage::Snapshot;

/// The form in which two paths are equal when a volume that ignores case and normalisation would confuse them.
pub fn fold(path: &str) -> String {
    if path.is_ascii() {
        path.to_ascii_lowercase()
    } else {
        caseless::Caseless::default_case_fold(path.nfd()).nfc().collect()
    }
}

/// A note's path, or a folder's.
#[derive(Clone, PartialEq, Eq)]
struct Name {
    spelling: String,
    is_folder: bool,
}

/// Why a new path cannot join a vault.
#[derive(Debug)]
pub struct Clash {
    /// A note that has, or lies below, the name in the way.
    pub with: String,
    /// The refusal.
    pub error: Error,
}

/// The names that a vault will have, as new paths are added one by one.
pub struct Spellings<'a> {
    snapshot: &'a dyn Snapshot,
    vault: &'a VaultName,
    is_removed: &'a dyn Fn(&str) -> bool,
    /// By folded name: its spelling, and a note that uses it.
    taken: HashMap<String, (Name, String)>,
}

impl<'a> Spellings<'a> {
    /// Starts from the stored notes, without those that are about to be removed.
    pub fn new(snapshot: &'a dyn Snapshot, vault: &'a VaultName, is_removed: &'a dyn Fn(&str) -> bool) -> Self {
        Self { snapshot, vault, is_removed, taken: HashMap::new() }
    }

    /// Adds the note `path`, unless it clashes with a name that is there.
    pub fn add(&mut self, path: &str) -> Result<Option<Clash>> {
        let mut fresh = Vec::new();
        for (depth, name) in names_of(path).enumerate() {
            let folded = fold(&name.spelling);
            // Nothing can be stored below a folder that is itself new.
            if fresh.is_empty()
                && !self.taken.contains_key(&folded)
                && let Some(note) = self.snapshot.find_folded(self.vault, &name.spelling, self.is_removed)?
                && let Some(stored) = { names_of(&note).nth(depth) }
            {
                self.taken.insert(folded.clone(), (stored, note));
            }
            match self.taken.get(&folded) {
                Some((stored, _)) if *stored == name => {}
                Some((stored, note)) => {
                    return Ok(Some(Clash { with: note.clone(), error: self.refusal(path, &name, stored) }));
                }
                None => fresh.push((folded, (name, path.to_owned()))),
            }
        }
        self.taken.extend(fresh);
        Ok(None)
    }

    fn refusal(&self, path: &str, wanted: &Name, stored: &Name) -> Error {
        let (id, other) = (self.vault.url(path), self.vault.url(&stored.spelling));
        let error = if wanted.is_folder == stored.is_folder {
            let right = format!("{other}{}", &path[wanted.spelling.len()..]);
            let message = format!("{id} differs only by case from {other}");
            Error::new(ErrorCode::InvalidNoteId, message, format!("write it as {right}, or choose another name"))
                .with("cause", "case_collision")
                .with("suggestion", right)
        } else {
            let message = format!("{id} would make {other} both a note and a folder");
            Error::new(ErrorCode::InvalidNoteId, message, format!("choose another name, or move {other} first"))
                .with("cause", "note_and_folder")
        };
        error.with("stored", other)
    }
}

/// Each folder above the note, outermost first, and then the note.
fn names_of(path: &str) -> impl Iterator<Item = Name> {
    let ends = path.match_indices('/').map(|(slash, _)| slash).chain([path.len()]);
    ends.map(|end| Name { spelling: path[..end].to_owned(), is_folder: end < path.len() })
}
