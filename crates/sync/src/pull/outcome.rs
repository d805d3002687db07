//! Turning merged notes into one valid batch: settling their names, and recording their clashes.

use std::collections::{BTreeMap, BTreeSet};

use soulfs_vault::replica::{BatchLabel, NoteWrite};
use soulfs_vault::storage::{Spellings, Verb, everything, fold};
use soulfs_vault::{CONFLICTS, ClashKind, limits};
use soulfs_vfs::Result;

use super::{Merge, Merged};
use crate::names::settle_names;
use crate::peer_notes::Sides;

/// A note as the batch is to leave it.
pub(super) struct Placed {
    /// The local note that it is, if any.
    pub(super) from: Option<String>,
    pub(super) path: String,
    pub(super) bytes: Vec<u8>,
    pub(super) verb: Option<Verb>,
    pub(super) clashes: Vec<ClashKind>,
}

impl Placed {
    pub(super) fn new(path: String, bytes: Vec<u8>, verb: Option<Verb>) -> Self {
        Self { from: None, path, bytes, verb, clashes: Vec::new() }
    }
}

#[derive(Default)]
pub(super) struct Outcome {
    /// The local notes that are deleted, or are among `placed`.
    lifted: BTreeSet<String>,
    placed: Vec<Placed>,
    /// By note and kind, with any text that is held.
    clashes: BTreeMap<(String, ClashKind), Option<Vec<u8>>>,
    /// Whether the batch differs from the peer's for another reason than a clash or a local change.
    pub(super) is_altered: bool,
}

impl Outcome {
    pub(super) fn has_lifted(&self, path: &str) -> bool {
        self.lifted.contains(path)
    }

    pub(super) fn remove(&mut self, path: String) {
        self.lifted.insert(path);
    }

    pub(super) fn place(&mut self, note: Placed) {
        self.lifted.extend(note.from.clone());
        self.placed.push(note);
    }

    pub(super) fn note_clash(&mut self, path: String, kind: ClashKind, held: Option<Vec<u8>>) {
        self.is_altered = true;
        if !path.starts_with(CONFLICTS) {
            self.clashes.entry((path, kind)).or_insert(held);
        }
    }

    pub(super) fn into_batch(mut self, merge: &Merge<'_>, label: &BatchLabel) -> Result<Merged> {
        let sides = merge.sides;
        if !self.names_fit(sides)? {
            self.settle_names(merge)?;
        }
        let mut writes: BTreeMap<_, _> =
            self.lifted.iter().map(|path| (path.clone(), NoteWrite::new(path, None))).collect();
        for Placed { from, path, bytes, verb, clashes } in std::mem::take(&mut self.placed) {
            clashes.into_iter().for_each(|kind| self.note_clash(path.clone(), kind, None));
            let moved_from = from.filter(|from| *from != path);
            writes.insert(path.clone(), NoteWrite { path, bytes: Some(bytes), moved_from, verb });
        }
        for ((path, kind), held) in &self.clashes {
            let record = kind.record_path(path);
            let earlier = match writes.remove(&record) {
                Some(write) => write.bytes,
                None => sides.local.read(sides.vault, &record)?.map(|content| content.bytes.into_owned()),
            };
            let text = record_text(earlier, *kind, label, held.as_deref());
            writes.insert(record.clone(), NoteWrite::new(record, Some(text)));
        }
        Ok(Merged {
            writes: writes.into_values().collect(),
            is_verbatim: !self.is_altered,
            clashes: self.clashes.len(),
        })
    }

    fn names_fit(&self, sides: Sides<'_>) -> Result<bool> {
        let stays =
            |path: &&String| self.placed.iter().any(|note| note.from.as_ref() == Some(path) && note.path == **path);
        let is_removed = |path: &str| self.lifted.get(path).is_some_and(|path| !stays(&path));
        let mut spellings = Spellings::new(sides.local, sides.vault, &is_removed);
        let mut paths = BTreeSet::new();
        for note in &self.placed {
            let is_new_name = note.from.as_ref() != Some(&note.path);
            let is_taken = || Ok(!self.has_lifted(&note.path) && sides.local.stat(sides.vault, &note.path)?.is_some());
            let is_taken: Result<bool> = if is_new_name { is_taken() } else { Ok(false) };
            if !paths.insert(&note.path) || is_taken? || (is_new_name && spellings.add(&note.path)?.is_some()) {
                return Ok(false);
            }
        }
        Ok(true)
    }

    /// Gives each note of the vault its name by the fixed rule. The identity note has the best claim, then one that the peer
    /// had under its name already, then the batch's, and last one that is only here.
    fn settle_names(&mut self, &Merge { notes, sides, peer_notes, .. }: &Merge<'_>) -> Result<()> {
        self.is_altered = true;
        let contested: BTreeSet<_> = self.placed.iter().map(|note| fold(&note.path)).collect();
        let (mut first, mut last) = (Vec::new(), Vec::new());
        for other in
            sides.local.list(sides.vault, &everything())?.into_iter().filter(|other| !self.has_lifted(&other.path))
        {
            let is_twin =
                contested.contains(&fold(&other.path)) && self.placed.iter().all(|note| note.path != other.path);
            let was_first = is_twin && peer_notes.get(sides, &other.path)?.is_some();
            if was_first || notes.is_identity(sides.vault, &other.path) { &mut first } else { &mut last }.push(other);
        }
        // One that was here under its name has at most been edited, so it comes after one that the peer has named.
        self.placed.sort_by_key(|note| note.from.as_ref() == Some(&note.path));
        let placed_paths = self.placed.iter().map(|note| note.path.as_str());
        let wanted =
            first.iter().map(|it| it.path.as_str()).chain(placed_paths).chain(last.iter().map(|it| it.path.as_str()));
        let mut paths = settle_names(&Vec::from_iter(wanted));
        let placed_paths: Vec<_> = paths.drain(first.len()..first.len() + self.placed.len()).collect();
        let others = first.into_iter().chain(last);
        let has_number = |old: &str, new: &str| old.rsplit('/').next() != new.rsplit('/').next();
        for (note, path) in self.placed.iter_mut().zip(placed_paths) {
            note.clashes.extend(has_number(&note.path, &path).then_some(ClashKind::Name));
            note.path = path;
        }
        for (other, path) in others.zip(paths).filter(|(other, path)| other.path != *path) {
            let Some(content) = sides.local.read(sides.vault, &other.path)? else { continue };
            let clashes = Vec::from_iter(has_number(&other.path, &path).then_some(ClashKind::Name));
            self.place(Placed {
                from: Some(other.path.clone()),
                clashes,
                ..Placed::new(path, content.bytes.into_owned(), None)
            });
        }
        Ok(())
    }
}

/// A record gains a line for each clash, so that settling an earlier one on another machine does not take a later one away.
fn record_text(earlier: Option<Vec<u8>>, kind: ClashKind, label: &BatchLabel, held: Option<&[u8]>) -> Vec<u8> {
    let opening = || {
        format!(
            "A sync met a clash: {}.\n`soulfs conflicts` names the note. Deleting this one settles it.\n\n",
            kind.outcome()
        )
    };
    let mut text = earlier.unwrap_or_else(|| opening().into_bytes());
    text.extend(format!("- It came with batch {}.\n", label.name.batch_id).bytes());
    if let Some(held) = held {
        let held = soulfs_vfs::decode_text(held).unwrap_or_else(|_| String::from_utf8_lossy(held));
        text.extend(b"\nThe text that is held:\n\n");
        held.lines().for_each(|line| text.extend(format!("    {line}\n").bytes()));
    }
    text.truncate(limits::NOTE_BYTES);
    text
}
