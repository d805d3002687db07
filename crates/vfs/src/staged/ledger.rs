//! Where each file in a view came from. A layer sees only its own mount, and scratch space has no layer at all.

use std::collections::{HashMap, HashSet};

use super::attributes::Attributes;
use crate::{FileType, Stat, VfsPath};

/// What a view has done with each file, by the view's paths with their links resolved.
#[derive(Default)]
pub(crate) struct Ledger {
    /// The mounts, longest first, and whether each is scratch space.
    pub(super) mounts: Vec<(VfsPath, bool)>,
    /// A path without an entry holds what the base has there.
    pub(super) entries: HashMap<VfsPath, Provenance>,
    /// The base's files that have been read, under any name.
    pub(super) read: HashSet<VfsPath>,
    /// The base's files that have been replaced or removed, under any name, before being read.
    pub(super) discarded: HashSet<VfsPath>,
    pub(super) attributes: HashMap<VfsPath, Attributes>,
    /// Whether any mode has been set.
    pub(super) has_modes: bool,
}

/// Where the entry at one path came from.
#[derive(Clone, Default)]
pub(super) struct Provenance {
    /// The base's file that this is, or is an edit or a copy of.
    pub(super) origin: Option<VfsPath>,
    pub(super) is_copy: bool,
    /// A folder that the view has made, or made anew by moving it.
    pub(super) is_folder: bool,
    pub(super) mode: Option<u32>,
    /// The mode of the file that this took the place of.
    pub(super) replaced_mode: Option<u32>,
}

/// `mode`, but closed to the group and to others wherever `private` does not let them read.
fn as_private_as(mode: u32, private: u32) -> u32 {
    let closed = |read: u32, all: u32| if private & read == 0 { all } else { 0 };
    mode & !closed(0o040, 0o070) & !closed(0o004, 0o007)
}

impl Ledger {
    pub(super) fn is_scratch(&self, path: &VfsPath) -> bool {
        self.mounts.iter().find(|(prefix, _)| path.below(prefix).is_some()).is_some_and(|(_, is_scratch)| *is_scratch)
    }

    pub(super) fn entry(&self, path: &VfsPath) -> Provenance {
        let untouched =
            || Provenance { origin: (!self.is_scratch(path)).then(|| path.clone()), ..Provenance::default() };
        self.entries.get(path).cloned().unwrap_or_else(untouched)
    }

    pub(crate) fn note_read(&mut self, path: &VfsPath) {
        self.read.extend(self.entry(path).origin);
    }

    /// Notes that `path` is written whole. That discards its file, unless it has been read and so is being edited.
    pub(crate) fn note_write(&mut self, path: &VfsPath) {
        let entry = self.entry(path);
        if let Some(origin) = entry.origin.as_ref().filter(|origin| !self.read.contains(origin)) {
            if !entry.is_copy {
                self.discarded.insert(origin.clone());
            }
            self.entries.insert(path.clone(), Provenance { origin: None, ..entry });
        }
    }

    pub(crate) fn note_removal(&mut self, path: &VfsPath) {
        self.note_write(path);
        self.vacate(path);
        self.attributes.remove(path);
    }

    fn vacate(&mut self, path: &VfsPath) {
        if self.is_scratch(path) {
            self.entries.remove(path);
        } else {
            self.entries.insert(path.clone(), Provenance::default());
        }
    }

    pub(crate) fn note_folder(&mut self, path: &VfsPath) {
        self.entries.insert(path.clone(), Provenance { is_folder: true, ..Provenance::default() });
        self.note_written_now(path);
    }

    /// Notes a copy. As with `cp`, a file that is copied over keeps its mode.
    pub(crate) fn note_copy(&mut self, from: &VfsPath, source: &Stat, to: &VfsPath, there: Option<&Stat>) {
        let replaced_mode = there.and_then(|there| there.mode);
        let entry = Provenance { is_copy: true, replaced_mode, ..self.entry(from) };
        self.put(to, entry, replaced_mode.or(source.mode), source.mode);
        self.note_written_now(to);
    }

    /// Notes a move. As with `mv`, a file brings its mode along.
    pub(crate) fn note_move(&mut self, from: &VfsPath, source: &Stat, to: &VfsPath, there: Option<&Stat>) {
        let (entry, replaced_mode) = (self.entry(from), there.and_then(|there| there.mode));
        self.vacate(from);
        self.move_attributes(from, source, to);
        if source.kind == FileType::Directory {
            self.entries.insert(to.clone(), Provenance { is_folder: true, mode: source.mode, ..Provenance::default() });
            return;
        } else if there.is_none() {
            self.vacate(to);
        }
        let mode = source.mode.map(|mode| mode & 0o777).or(replaced_mode);
        self.put(to, Provenance { replaced_mode, ..entry }, mode, replaced_mode);
    }

    /// Puts `entry` at `to`. Unlike with `cp` and `mv`, the result is as private as either file was.
    fn put(&mut self, to: &VfsPath, entry: Provenance, mode: Option<u32>, other_mode: Option<u32>) {
        let old = self.entry(to);
        let is_same_file = entry.origin.is_some() && entry.origin == old.origin;
        if !is_same_file {
            self.note_write(to);
        }
        let is_copy = entry.is_copy && (!is_same_file || old.is_copy) && entry.origin.as_ref() != Some(to);
        let mode = mode.map(|mode| as_private_as(mode & 0o777, other_mode.unwrap_or(0o777)));
        let replaced_mode = old.replaced_mode.or(entry.replaced_mode);
        self.entries.insert(to.clone(), Provenance { is_copy, mode, replaced_mode, ..entry });
    }
}
