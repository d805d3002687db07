//! Looks for a change that is gone from its note in the notes that were written since.
//!
//! A note that was renamed and edited in one step looks, in history, like one note deleted and another made. Its
//! change still stands, and an undo must not say that there is nothing to do.

use std::collections::{HashMap, HashSet};
use std::hash::{BuildHasher, RandomState};

use soulfs_vfs::{Result, decode_text};

use super::trail::Edit;
use crate::draft::Draft;
use crate::merge::merge;

/// The hashes of a note's lines that are not blank.
type LineHashes = HashSet<u64>;

/// The lines of the notes that were written after some batch. It grows as an undo goes back in history.
#[derive(Default)]
pub(super) struct LaterNotes {
    /// The batch after which it knows every note, once it has been asked.
    since: Option<u64>,
    seen: HashSet<String>,
    paths: Vec<String>,
    /// For each line, the indexes in `paths` of the notes that have it.
    holders: HashMap<u64, Vec<usize>>,
    hasher: RandomState,
}

impl LaterNotes {
    /// Finds a note that has come to hold most of the edited one, with the edit still in it.
    pub(super) fn heir(&mut self, draft: &Draft<'_, '_>, edit: &Edit<'_>) -> Result<Option<String>> {
        let lines = self.lines(edit.after);
        let added = &lines - &self.lines(edit.before);
        for (path, now) in self.newly_holding(draft, edit, &lines, lines.len().div_ceil(2))? {
            let stands = match merge("", edit.after, &now, edit.before) {
                Ok(undone) => undone != now,
                Err(_) => added.is_empty() || !self.lines(&now).is_disjoint(&added),
            };
            let was_only_moved = edit.before == edit.after;
            if stands || was_only_moved {
                return Ok(Some(path));
            }
        }
        Ok(None)
    }

    /// Finds a note that has come to hold a line that the edit added, other than the edited one at its `place`.
    pub(super) fn holder(
        &mut self,
        draft: &Draft<'_, '_>,
        edit: &Edit<'_>,
        place: Option<&str>,
    ) -> Result<Option<String>> {
        let added = &self.lines(edit.after) - &self.lines(edit.before);
        let mut paths = self.newly_holding(draft, edit, &added, 1)?.into_iter().map(|(path, _)| path);
        Ok(paths.find(|path| Some(path.as_str()) != place))
    }

    /// The notes, with their bytes, that have `enough` of the `wanted` lines now and did not at the time of the edit.
    fn newly_holding(
        &mut self,
        draft: &Draft<'_, '_>,
        edit: &Edit<'_>,
        wanted: &LineHashes,
        enough: usize,
    ) -> Result<Vec<(String, Vec<u8>)>> {
        if wanted.is_empty() {
            return Ok(Vec::new());
        }
        self.look_back_to(draft, edit.seq)?;
        let mut counts: HashMap<&String, usize> = HashMap::new();
        for &holder in wanted.iter().filter_map(|line| self.holders.get(line)).flatten() {
            *counts.entry(&self.paths[holder]).or_default() += 1;
        }
        let mut found = Vec::new();
        for (path, _) in counts.into_iter().filter(|(_, count)| *count >= enough) {
            let holds = |bytes: &[u8]| self.lines(bytes).intersection(wanted).count() >= enough;
            let Some(now) = draft.content(path)?.filter(|now| holds(&now.bytes)) else { continue };
            if path == edit.path
                || !draft.snapshot.bytes_before(draft.vault, path, edit.seq + 1)?.is_some_and(|then| holds(&then))
            {
                found.push((path.clone(), now.bytes.into_owned()));
            }
        }
        found.sort();
        Ok(found)
    }

    fn look_back_to(&mut self, draft: &Draft<'_, '_>, seq: u64) -> Result<()> {
        let known_since = self.since.map_or_else(|| draft.snapshot.cursors(draft.vault).map(|it| it.last), Ok)?;
        for later in seq + 1..=known_since {
            for change in draft.snapshot.changes_of(draft.vault, later)? {
                if self.seen.insert(change.path.clone())
                    && let Some(note) = draft.content(&change.path)?
                {
                    for line in self.lines(&note.bytes) {
                        self.holders.entry(line).or_default().push(self.paths.len());
                    }
                    self.paths.push(change.path);
                }
            }
        }
        self.since = Some(seq.min(known_since));
        Ok(())
    }

    fn lines(&self, bytes: &[u8]) -> LineHashes {
        let text = decode_text(bytes).unwrap_or_else(|_| String::from_utf8_lossy(bytes));
        text.lines().map(str::trim).filter(|line| !line.is_empty()).map(|line| self.hasher.hash_one(line)).collect()
    }
}
