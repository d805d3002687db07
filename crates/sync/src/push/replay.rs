//! Replaying one local batch on the peer's notes. A change that has no clear place there is left to the last batch.

use std::collections::{BTreeMap, HashMap, HashSet};

use soulfs_vault::replica::{BatchLabel, NoteWrite};
use soulfs_vault::storage::{StoredChange, Verb};
use soulfs_vfs::{Error, ErrorCode, Result};

use super::Push;
use crate::local::{Anchor, Fate};
use crate::names::settle_names;
use crate::peer::Outgoing;
use crate::peer_notes::Source;
use crate::reconcile::reconcile;

/// What a replayed batch does to one of the peer's notes.
struct Step {
    fate: Fate,
    /// Where the peer has the note, if it does.
    from: Option<String>,
    /// Where it is to be, and with what; `None` deletes it.
    to: Option<(String, Source)>,
    verb: Option<Verb>,
}

impl Step {
    fn new_name(&self) -> Option<&String> {
        self.to.as_ref().map(|(path, _)| path).filter(|path| self.from.as_ref() != Some(path))
    }

    fn freed_name(&self) -> Option<&String> {
        self.from.as_ref().filter(|_| self.to.is_none() || self.new_name().is_some())
    }
}

impl Push<'_> {
    pub(super) fn replay(&mut self, seq: u64) -> Result<Outgoing> {
        let missing = || Error::new(ErrorCode::BackendUnavailable, "a batch has gone from history", "sync again");
        let batch = self.history.batch(seq).ok_or_else(missing)?;
        let moved_away: HashSet<_> = batch.changes.iter().filter_map(|change| change.moved_from.as_ref()).collect();
        let mut steps = Vec::new();
        for change in &batch.changes {
            let is_vacated = moved_away.contains(&change.path);
            steps.extend(match change.revision {
                None if is_vacated => None,
                None => self.deletion(&change.path, seq)?,
                Some(_) => self.write(change, seq, is_vacated)?,
            });
        }
        if !self.rename(&steps) {
            self.settle_names(&mut steps);
            self.rename(&steps);
        }
        let mut writes = BTreeMap::new();
        for step in &steps {
            self.peer_paths.remove(&step.fate);
            if let Some(from) = step.freed_name() {
                self.peer_notes.remove(from);
                writes.insert(from.clone(), NoteWrite::new(from, None));
            }
        }
        for Step { fate, from, to, verb } in steps {
            let Some((path, source)) = to else { continue };
            let (bytes, moved_from) = (Some(self.sides.bytes(&source)?), from.filter(|from| *from != path));
            writes.insert(path.clone(), NoteWrite { path: path.clone(), bytes, moved_from, verb });
            self.touched.insert(path.clone());
            self.peer_paths.insert(fate, path.clone());
            self.peer_notes.insert(path, source);
        }
        let label = BatchLabel::of(&batch.origin, self.sides.local, self.sides.vault)?;
        Ok(Outgoing { label, writes: writes.into_values().collect() })
    }

    /// Makes the changes of names that `steps` make, if the peer's notes can then all be in one vault.
    fn rename(&mut self, steps: &[Step]) -> bool {
        steps.iter().filter_map(Step::freed_name).for_each(|path| self.names.remove(path));
        let misfits = steps.iter().filter_map(Step::new_name).filter(|path| !self.names.add(path)).count();
        if misfits > 0 {
            steps.iter().filter_map(Step::new_name).for_each(|path| self.names.remove(path));
            for path in steps.iter().filter_map(Step::freed_name) {
                self.names.add(path);
            }
        }
        misfits == 0
    }

    /// Gives the notes of `steps` names that fit, by the fixed rule, and adds a step for each other note that must yield.
    fn settle_names(&self, steps: &mut Vec<Step>) {
        let stepping: HashSet<_> = steps.iter().filter_map(|step| step.from.clone()).collect();
        let fates: HashMap<_, _> = self.peer_paths.iter().map(|(fate, path)| (path, fate)).collect();
        let others: Vec<_> = self.peer_notes.iter().filter(|(path, _)| !stepping.contains(*path)).collect();
        steps.sort_by_key(|step| step.new_name().is_some());
        let of_steps = steps.iter().filter_map(|step| step.to.as_ref()).map(|(path, _)| path.as_str());
        let mut paths = settle_names(&Vec::from_iter(others.iter().map(|(path, _)| path.as_str()).chain(of_steps)));
        for ((path, _), settled) in
            steps.iter_mut().filter_map(|step| step.to.as_mut()).zip(paths.split_off(others.len()))
        {
            *path = settled;
        }
        for ((path, source), settled) in others.into_iter().zip(paths).filter(|((path, _), settled)| *path != settled) {
            let unknown = || Fate::Deleted { path: path.clone(), seq: 0 };
            let fate = fates.get(path).map_or_else(unknown, |fate| (*fate).clone());
            steps.push(Step { fate, from: Some(path.clone()), to: Some((settled, source.clone())), verb: None });
        }
    }

    fn deletion(&self, path: &str, seq: u64) -> Result<Option<Step>> {
        let fate = Fate::Deleted { path: path.to_owned(), seq };
        let from = self.peer_paths.get(&fate).filter(|from| !self.notes.is_identity(self.sides.vault, from));
        Ok(from.map(|from| Step { fate: fate.clone(), from: Some(from.clone()), to: None, verb: None }))
    }

    fn write(&self, change: &StoredChange, seq: u64, is_new_note: bool) -> Result<Option<Step>> {
        let mut fate = self.history.fate_of(&Anchor { path: change.path.clone(), seq });
        // An edit goes out in its own batch also if its note was deleted and has come back. A copy of this home has that batch
        // too, and would take the lines for new ones if they came in another.
        while let Some(later) = self.revived.get(&fate).filter(|_| change.moved_from.is_none()) {
            fate = later.clone();
        }
        let from = self.peer_paths.get(&fate).cloned();
        // A move is replayed only from where the peer has the note.
        let path =
            from.clone().filter(|from| change.moved_from.as_ref() != Some(from)).unwrap_or_else(|| change.path.clone());
        let there = from.as_ref().and_then(|from| self.peer_notes.get(from));
        let source = match (&fate, there) {
            (Fate::At(now), Some(_)) if self.last_writes.get(&fate) == Some(&seq) => {
                self.sides.local_at(now, self.history.last())?
            }
            (_, Some(there)) => self.merged(change, seq, is_new_note, there)?,
            // Its end is known, and its beginning is not among these batches, so it is not brought back for a moment.
            (Fate::Deleted { .. }, None) if self.before(change, seq, is_new_note)?.is_some() => None,
            (_, None) => self.sides.local_at(&change.path, seq)?,
        };
        let Some(source) = source else { return Ok(None) };
        let is_valid = self.notes.check_identity(&self.sides.vault.note(&path)?, || self.sides.bytes(&source)).is_ok();
        Ok(is_valid.then_some(Step { fate, from, to: Some((path, source)), verb: change.verb }))
    }

    /// What the note had here before `change`, unless that has made it.
    fn before(&self, change: &StoredChange, seq: u64, is_new_note: bool) -> Result<Option<Source>> {
        let earlier_path = change.moved_from.as_ref().or((!is_new_note).then_some(&change.path));
        earlier_path.map_or(Ok(None), |path| self.sides.local_at(path, seq - 1))
    }

    /// What `change` makes of the bytes that the peer has.
    fn merged(&self, change: &StoredChange, seq: u64, is_new_note: bool, there: &Source) -> Result<Option<Source>> {
        let Some(after) = self.sides.local_at(&change.path, seq)? else { return Ok(None) };
        let before = self.before(change, seq, is_new_note)?;
        let base = match &before {
            Some(before) if self.sides.revision(before)? == self.sides.revision(there)? => return Ok(Some(after)),
            Some(before) => self.sides.bytes(before)?,
            None => Vec::new(),
        };
        let (after, there) = (self.sides.bytes(&after)?, self.sides.bytes(there)?);
        // Both machines have begun the note with the same text.
        let base = if before.is_none() && there.starts_with(&after) { &after } else { &base };
        Ok(reconcile(base, &after, &there).map(|merged| Source::Merged(merged.bytes)))
    }
}
