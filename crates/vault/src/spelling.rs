//! One spelling: no two names in a vault differ only by case, and none is both a note and a folder.

use std::collections::{HashMap, HashSet};

use soulfs_vfs::{Error, ErrorCode, Result};

use crate::VaultName;
use crate::fold::fold;
use crate::storage::Snapshot;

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
    snapshot: Option<&'a dyn Snapshot>,
    vault: &'a VaultName,
    is_removed: &'a dyn Fn(&str) -> bool,
    /// By folded name: its spelling, and a note that uses it.
    taken: HashMap<String, (Name, String)>,
    /// The folders that only added notes use. Nothing can be stored below one, so the store is not asked.
    new_folders: HashSet<String>,
}

impl<'a> Spellings<'a> {
    /// Starts from the stored notes, without those that are about to be removed.
    pub fn new(snapshot: &'a dyn Snapshot, vault: &'a VaultName, is_removed: &'a dyn Fn(&str) -> bool) -> Self {
        Self { snapshot: Some(snapshot), vault, is_removed, taken: HashMap::new(), new_folders: HashSet::new() }
    }

    /// Starts from no notes.
    pub fn empty(vault: &'a VaultName) -> Self {
        Self { snapshot: None, vault, is_removed: &|_| false, taken: HashMap::new(), new_folders: HashSet::new() }
    }

    /// Adds the note `path`, unless it clashes with a name that is there.
    pub fn add(&mut self, path: &str) -> Result<Option<Clash>> {
        let mut fresh = Vec::new();
        for (depth, name) in names_of(path).enumerate() {
            let folded = fold(&name.spelling);
            // Nothing can be stored below a folder that is itself new.
            let holder = if fresh.is_empty() { self.holder(&name, &folded, depth)? } else { None };
            match holder {
                Some((stored, _)) if *stored == name => {}
                Some(holder) => {
                    let (stored, with) = holder.clone();
                    return Ok(Some(Clash { with, error: self.refusal(path, &name, &stored)? }));
                }
                None => fresh.push((folded, (name, path.to_owned()))),
            }
        }
        let folders = fresh.iter().map(|(_, (name, _))| name).filter(|name| name.is_folder);
        self.new_folders.extend(folders.map(|name| name.spelling.clone()));
        self.taken.extend(fresh);
        Ok(None)
    }

    /// The name that folds like `name`, and a note that uses it.
    fn holder(&mut self, name: &Name, folded: &str, depth: usize) -> Result<Option<&(Name, String)>> {
        if let Some(snapshot) = self.snapshot
            && !name.spelling.rsplit_once('/').is_some_and(|(folder, _)| self.new_folders.contains(folder))
            && !self.taken.contains_key(folded)
            && let Some(note) = snapshot.find_folded(self.vault, &name.spelling, self.is_removed)?
            && let Some(stored) = { names_of(&note).nth(depth) }
        {
            self.taken.insert(folded.to_owned(), (stored, note));
        }
        Ok(self.taken.get(folded))
    }

    /// `path`, with as much of it as exists in its stored spelling.
    fn respell(&mut self, path: &str) -> Result<String> {
        let mut right = path.to_owned();
        for (depth, name) in names_of(path).enumerate() {
            let Some((stored, _)) = self.holder(&name, &fold(&name.spelling), depth)? else { break };
            right = format!("{}{}", stored.spelling, &path[name.spelling.len()..]);
        }
        Ok(right)
    }

    fn refusal(&mut self, path: &str, wanted: &Name, stored: &Name) -> Result<Error> {
        let (id, other) = (self.vault.url(path), self.vault.url(&stored.spelling));
        let error = if wanted.is_folder == stored.is_folder {
            let right = self.vault.url(&self.respell(path)?);
            let message = format!("{id} differs only by case from {other}");
            Error::new(ErrorCode::InvalidNoteId, message, format!("write it as {right}, or choose another name"))
                .with("cause", "case_collision")
                .with("suggestion", right)
        } else {
            let message = format!("{id} would make {other} both a note and a folder");
            Error::new(ErrorCode::InvalidNoteId, message, format!("choose another name, or move {other} first"))
                .with("cause", "note_and_folder")
        };
        Ok(error.with("stored", other))
    }
}

/// Each folder above the note, outermost first, and then the note.
fn names_of(path: &str) -> impl Iterator<Item = Name> {
    let ends = path.match_indices('/').map(|(slash, _)| slash).chain([path.len()]);
    ends.map(|end| Name { spelling: path[..end].to_owned(), is_folder: end < path.len() })
}
