//! What sync needs of a vault: storing a batch that was made elsewhere, and serving the vault's history to a peer.
//!
//! This module is internal to soulfs.

mod label;
mod notice;
mod serving;

use std::collections::HashMap;

use soulfs_vfs::Result;

pub use self::label::{BatchLabel, BatchName};
pub use self::notice::{NoticeSubject, RedactionNotice, RedactionTarget};
pub use self::serving::*;
use crate::storage::{Content, Scope, Snapshot, Verb, Writer};
use crate::{Capability, Revision, Vault, VaultName};

/// What a travelling batch does to one path.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct NoteWrite {
    /// The path.
    pub path: String,
    /// What is to be there; `None` deletes.
    pub bytes: Option<Vec<u8>>,
    /// The path that the note had, if it was moved here.
    pub moved_from: Option<String>,
    /// `None` unless it was an append or an edit.
    pub verb: Option<Verb>,
}

impl NoteWrite {
    /// A write that does no more than give `path` these bytes, or none.
    pub fn new(path: impl Into<String>, bytes: Option<Vec<u8>>) -> Self {
        Self { path: path.into(), bytes, moved_from: None, verb: None }
    }
}

/// A locked vault that takes batches from elsewhere.
pub struct Replica<'a> {
    notes: &'a Vault,
    name: &'a VaultName,
    writer: Box<dyn Writer>,
}

impl Vault {
    /// Locks the vault `name`, and makes it if need be.
    pub fn replica<'a>(&'a self, name: &'a VaultName) -> Result<Replica<'a>> {
        self.capabilities().require(Capability::DurableHistory)?;
        self.create_vault(name)?;
        Ok(Replica { notes: self, name, writer: self.lock(name)? })
    }

    /// Takes in what has changed in the folder that the vault is attached to, if it is.
    pub fn look_at_attached(&self, name: &VaultName) {
        self.storage.look_at_attached(name);
    }
}

impl Replica<'_> {
    /// Adopts the hand edits at `paths`, so that a batch is not stored over them.
    pub fn adopt_edits<'p>(&mut self, paths: impl IntoIterator<Item = &'p str>) -> Result<()> {
        self.notes.settle(&mut *self.writer, self.name, &Scope::paths(paths)).map(drop)
    }

    /// Stores a batch under its own label, once it has passed the rules that hold for every batch. It may be empty.
    pub fn apply(&mut self, label: &BatchLabel, changes: &[NoteWrite]) -> Result<()> {
        let mut origin = label.origin_in(&*self.notes.snapshot_of(self.name)?, self.name)?;
        let mut writes = self.notes.draft(self.name, |draft| {
            for change in changes {
                self.name.note(&change.path)?;
                let verb = true_verb(draft.snapshot, self.name, change)?;
                draft.set(&change.path, change.bytes.as_deref().map(Content::new))?.verb = verb;
            }
            Ok(())
        })?;
        let is_vacated = |path: &String| {
            let place = writes.binary_search_by(|write| write.path.cmp(path));
            place.is_ok_and(|place| writes[place].previous.is_some())
        };
        let moves: HashMap<_, _> = changes
            .iter()
            .filter(|change| change.bytes.is_some())
            .filter_map(|change| Some((&change.path, change.moved_from.as_ref().filter(|from| is_vacated(from))?)))
            .collect();
        writes.retain(|write| write.previous.is_some() || write.content.is_some());
        for write in &mut writes {
            write.moved_from = moves.get(&write.path).map(|from| from.to_string()).filter(|from| *from != write.path);
        }
        if writes.is_empty() {
            // By this a store tells it from a batch that has lost its changes.
            origin.request_hash = Revision::of(b"").digest();
        }
        self.writer.apply(&origin, &writes).map(drop)
    }
}

/// `blame` takes an append at its word, but a merge may have put its lines before the note's end.
fn true_verb(snapshot: &dyn Snapshot, vault: &VaultName, change: &NoteWrite) -> Result<Option<Verb>> {
    let Some(bytes) = &change.bytes else { return Ok(None) };
    if change.verb != Some(Verb::Append) {
        return Ok(change.verb);
    }
    let before = snapshot.read(vault, &change.path)?;
    let is_append = change.moved_from.is_none() && before.is_none_or(|before| bytes.starts_with(&before.bytes));
    Ok(Some(if is_append { Verb::Append } else { Verb::Edit }))
}
