//! A batch being worked out under the vault's lock: the writes so far, over the stored state.

use std::collections::BTreeMap;

use soulfs_vfs::Result;

use crate::storage::{Content, Snapshot, Spellings, Write};
use crate::{Revision, VaultName, limits};

/// The writes so far, over a snapshot that lives for `'s`. They may borrow their bytes from changes that live for `'a`.
pub(crate) struct Draft<'s, 'a> {
    pub(crate) vault: &'s VaultName,
    pub(crate) snapshot: &'s dyn Snapshot,
    writes: BTreeMap<String, Write<'a>>,
    bytes: usize,
}

impl<'s, 'a> Draft<'s, 'a> {
    pub(crate) fn new(vault: &'s VaultName, snapshot: &'s dyn Snapshot) -> Self {
        Self { vault, snapshot, writes: BTreeMap::new(), bytes: 0 }
    }

    /// The revision at `path` if the draft were applied.
    pub(crate) fn revision(&self, path: &str) -> Result<Option<Revision>> {
        match self.writes.get(path) {
            Some(write) => Ok(write.revision()),
            None => Ok(self.snapshot.stat(self.vault, path)?.map(|entry| entry.revision)),
        }
    }

    /// The bytes at `path` if the draft were applied.
    pub(crate) fn content(&self, path: &str) -> Result<Option<Content<'a>>> {
        match self.writes.get(path) {
            Some(write) => Ok(write.content.clone()),
            None => self.snapshot.read(self.vault, path),
        }
    }

    /// Makes `path` hold `content`, or nothing.
    pub(crate) fn set(&mut self, path: &str, content: Option<Content<'a>>) -> Result<&mut Write<'a>> {
        let size = |content: &Option<Content<'_>>| content.as_ref().map_or(0, |content| content.bytes.len());
        if size(&content) > limits::NOTE_BYTES {
            return Err(limits::note_too_large(self.vault.url(path)));
        }
        let (previous, moved_from) = match self.writes.remove(path) {
            Some(earlier) => {
                self.bytes -= size(&earlier.content);
                (earlier.previous, content.as_ref().and(earlier.moved_from))
            }
            None => (self.revision(path)?, None),
        };
        self.bytes += size(&content);
        if self.bytes > limits::BATCH_BYTES {
            return Err(limits::batch_too_large());
        }
        let write = Write { moved_from, ..Write::new(path.to_owned(), previous, content) };
        Ok(self.writes.entry(path.to_owned()).or_insert(write))
    }

    /// Moves the note at `from`, which holds `content`, to `to`.
    pub(crate) fn rename(&mut self, from: &str, to: &str, content: Content<'a>) -> Result<()> {
        let origin = match self.writes.get(from) {
            Some(Write { moved_from: Some(earlier), .. }) => Some(earlier.clone()),
            Some(Write { previous: None, .. }) => None,
            _ => Some(from.to_owned()),
        };
        self.set(from, None)?;
        self.set(to, Some(content))?.moved_from = origin.filter(|origin| origin != to);
        Ok(())
    }

    /// Records that the note written at `to` is the one that is removed at `from`, if the draft does both.
    pub(crate) fn mark_as_moved(&mut self, from: &str, to: &str) {
        let is_removed = self.writes.get(from).is_some_and(|write| write.content.is_none());
        if let Some(write) = self.writes.get_mut(to).filter(|write| is_removed && write.content.is_some()) {
            write.moved_from = Some(from.to_owned());
        }
    }

    /// Forgets the writes that leave their path as it is.
    pub(crate) fn drop_unchanged(&mut self) {
        self.writes.retain(|_, write| write.revision() != write.previous);
    }

    pub(crate) fn writes(&self) -> impl Iterator<Item = &Write<'a>> {
        self.writes.values()
    }

    /// Judges the new names against the state after the whole batch, so that a case-only rename passes.
    pub(crate) fn check_spellings(&self) -> Result<()> {
        let is_removed = |path: &str| self.writes.get(path).is_some_and(|write| write.content.is_none());
        let mut spellings = Spellings::new(self.snapshot, self.vault, &is_removed);
        for write in self.writes().filter(|write| write.previous.is_none() && write.content.is_some()) {
            if let Some(clash) = spellings.add(&write.path)? {
                return Err(clash.error);
            }
        }
        Ok(())
    }

    /// The writes, sorted by path.
    pub(crate) fn into_writes(self) -> Vec<Write<'a>> {
        self.writes.into_values().collect()
    }
}
