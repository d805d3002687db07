//! Reverses batches in a draft, from the newest back, while keeping track of where each note is now.

use std::collections::{BTreeSet, HashMap, HashSet};

use soulfs_vfs::Result;

use super::elsewhere::LaterNotes;
use super::trail::{self, Edit};
use crate::draft::Draft;
use crate::merge::conflict;
use crate::storage::{Content, StoredChange};
use crate::vault::some_of;
use crate::{Revision, Warnings};

/// What is known at the point reached in history.
#[derive(Default)]
pub(super) struct Reversing {
    /// Where each note is in the draft, by its path then; `None` if it has been deleted since.
    now_at: HashMap<String, Option<String>>,
    /// What the next batch to touch a path left there.
    next_revisions: HashMap<String, Option<Revision>>,
    /// The next batch at a path that has been reversed.
    next_reversed: HashMap<String, u64>,
    later_notes: LaterNotes,
    /// The ids of the notes that had a change to reverse, but have been deleted.
    deleted: BTreeSet<String>,
    /// The ids of the notes to which lines that were to be removed may have been moved.
    holders: BTreeSet<String>,
}

impl Reversing {
    /// Goes back over a batch that stays, noting its moves and deletions.
    pub(super) fn step_back_over(&mut self, draft: &Draft<'_, '_>, seq: u64, changes: &[StoredChange]) -> Result<()> {
        let moves: Vec<_> =
            changes.iter().filter_map(|it| Some((it.moved_from.clone()?, self.place(&it.path)))).collect();
        for StoredChange { path, .. } in changes.iter().filter(|change| change.revision.is_none()) {
            // A note that was deleted and then restored is still the same note.
            let restored = match self.next_revisions.get(path) {
                Some(next) => {
                    draft.snapshot.versions(draft.vault, path, seq, 1)?.iter().any(|it| it.change.revision == *next)
                }
                None => false,
            };
            if !restored {
                self.now_at.insert(path.clone(), None);
            }
        }
        self.now_at.extend(moves);
        Ok(())
    }

    /// Reverses the changes of batch `seq`.
    pub(super) fn reverse(&mut self, draft: &mut Draft<'_, '_>, seq: u64, changes: &[StoredChange]) -> Result<()> {
        let moved_away: HashSet<&str> = changes.iter().filter_map(|change| change.moved_from.as_deref()).collect();
        for change in changes.iter().filter(|it| it.revision.is_some() || !moved_away.contains(&*it.path)) {
            let place = match change.revision {
                None => bring_back(draft, &change.path, seq)?,
                Some(_) => self.take_back(draft, change, seq)?,
            };
            self.now_at.insert(source_of(change).to_owned(), place);
            self.next_reversed.insert(change.path.clone(), seq);
        }
        Ok(())
    }

    /// Leaves a batch behind, whether it was reversed or not.
    pub(super) fn pass(&mut self, changes: Vec<StoredChange>) {
        self.next_revisions.extend(changes.into_iter().map(|change| (change.path, change.revision)));
    }

    /// Tells of the changes that were not there to be reversed.
    pub(super) fn warn(&self, warnings: &Warnings) {
        if !self.deleted.is_empty() {
            let ids = some_of(&Vec::from_iter(&self.deleted));
            warnings.warn(&format!("nothing is undone in what has been deleted since: {ids}"));
        }
        if !self.holders.is_empty() {
            let ids = some_of(&Vec::from_iter(&self.holders));
            warnings.warn(&format!("lines that are gone from their note may have been moved, and stay in {ids}"));
        }
    }

    fn place(&self, path: &str) -> Option<String> {
        self.now_at.get(path).cloned().unwrap_or_else(|| Some(path.to_owned()))
    }

    /// Reverses a change that left bytes, and gives the note's place afterwards.
    fn take_back(&mut self, draft: &mut Draft<'_, '_>, change: &StoredChange, seq: u64) -> Result<Option<String>> {
        let before = draft.snapshot.bytes_before(draft.vault, source_of(change), seq)?;
        let place = self.place(&change.path);
        let current = place.as_deref().map(|place| draft.content(place)).transpose()?.flatten();
        let note = place.zip(current);
        let until = self.next_reversed.get(&change.path).copied().unwrap_or(u64::MAX);
        if let Some((place, current)) = &note
            && Some(current.revision) == change.revision
            && draft.snapshot.versions(draft.vault, &change.path, until, 1)?.iter().all(|latest| latest.seq == seq)
        {
            return put_back(draft, change, place, before);
        }

        let after = draft.snapshot.read_version(draft.vault, &change.path, seq)?;
        let edit = Edit { seq, path: &change.path, before: before.as_deref().unwrap_or_default(), after: &after };
        let Some((place, current)) = note else {
            let id = draft.vault.url(&change.path);
            if let Some(heir) = self.later_notes.heir(draft, &edit)? {
                let heir = draft.vault.url(&heir);
                return Err(conflict(
                    &heir,
                    &format!("it seems to be what became of {id}, with the change still in it"),
                ));
            }
            self.deleted.insert(id);
            self.look_for_moved_lines(draft, &edit, None)?;
            return Ok(None);
        };
        let rest = trail::without(draft, &edit, until, &draft.vault.url(&place), &current.bytes)?;
        if rest == *current.bytes {
            self.look_for_moved_lines(draft, &edit, Some(&place))?;
        }
        // A note that the batch created lives on only for the lines that others have added.
        let lives_on = before.is_some() || !rest.is_empty();
        put_back(draft, change, &place, lives_on.then_some(rest))
    }

    /// Notes where else than at its note's `place` the lines of an edit are, once they are gone from there.
    fn look_for_moved_lines(&mut self, draft: &Draft<'_, '_>, edit: &Edit<'_>, place: Option<&str>) -> Result<()> {
        if let Some(holder) = self.later_notes.holder(draft, edit, place)? {
            self.holders.insert(draft.vault.url(&holder));
        }
        Ok(())
    }
}

/// The path that a note had before `change`.
fn source_of(change: &StoredChange) -> &str {
    change.moved_from.as_ref().unwrap_or(&change.path)
}

/// Reverses a deletion, and gives the note's place.
fn bring_back(draft: &mut Draft<'_, '_>, path: &str, seq: u64) -> Result<Option<String>> {
    let Some(before) = draft.snapshot.bytes_before(draft.vault, path, seq)?.map(Content::new) else { return Ok(None) };
    match draft.revision(path)? {
        None => drop(draft.set(path, Some(before))?),
        Some(current) if current == before.revision => {}
        Some(_) => return Err(conflict(&draft.vault.url(path), "another note has taken the deleted one's place")),
    }
    Ok(Some(path.to_owned()))
}

/// Gives the note at `place` the `restored` bytes, moves it back if `change` moved it, and gives its place afterwards.
fn put_back(
    draft: &mut Draft<'_, '_>,
    change: &StoredChange,
    place: &str,
    restored: Option<Vec<u8>>,
) -> Result<Option<String>> {
    let source = source_of(change);
    match restored.map(Content::new) {
        None => draft.set(place, None).map(|_| None),
        Some(content) if change.moved_from.is_none() || place == source => {
            draft.set(place, Some(content)).map(|_| Some(place.to_owned()))
        }
        Some(_) if place != change.path => Err(conflict(&draft.vault.url(place), "it has been moved again since")),
        Some(_) if draft.revision(source)?.is_some() => {
            Err(conflict(&draft.vault.url(source), "another note has taken the moved one's place"))
        }
        Some(content) => draft.rename(place, source, content).map(|()| Some(source.to_owned())),
    }
}
