//! Moving old memories to an archive, which does not load and which recall still finds.
//!
//! The oldest go first, until the identity is at 60% of the harnesses' lowest limit. Each note keeps its ten newest,
//! its prose, and any item that depends on another line. Items without a date go last. It refuses if the archive would
//! load, or would escape a rule of the policy, and on a folder store, which has no batches.

use jiff::civil::Date;
use serde::Serialize;
use soulfs_vault::diff::unified;
use soulfs_vault::{Capability, Change, Confirmation, NoteId, Receipt, Request, Revision};
use soulfs_vfs::{Error, ErrorCode, Result};

use crate::crowding::{Crowding, lowest_limit};
use crate::entry::Entry;
use crate::guarding::would_lose_a_rule;
use crate::memory::{Memory, MemoryScope, archive_of};
use crate::sheet::{Sheet, until_unraced};

/// An identity is brought down to this share of the lowest limit, which leaves room for new memories.
const AIM_PERCENT: usize = 60;
/// So many of a note's newest memories stay, however large the other notes are.
const NEWEST_KEPT: usize = 10;

/// What to tidy, and whether to do it.
#[derive(Default)]
pub struct TidyOptions {
    /// Only this memory. Otherwise it is the soul's and the project's.
    pub scope: Option<MemoryScope>,
    /// Move what is dated before this day. Otherwise the oldest go, until the identity is well under its limit.
    pub before: Option<Date>,
    /// Change nothing.
    pub dry_run: bool,
    /// Go ahead only if that does just what the preview with this code showed.
    pub confirm: Option<Confirmation>,
}

/// What a tidying did, or would do.
#[derive(Debug, Serialize)]
pub struct Tidied {
    /// The memories that go, by note.
    pub moves: Vec<Archived>,
    /// The bundle's size before.
    pub bytes_before: usize,
    /// Its size afterwards.
    pub bytes_after: usize,
    /// Stands for just these moves.
    pub confirm: Confirmation,
    /// The batch, unless nothing was written.
    pub receipt: Option<Receipt>,
    /// Set if the identity is still near a harness's limit after the batch.
    pub crowding: Option<Crowding>,
}

/// The memories that leave one note.
#[derive(Debug, Serialize)]
pub struct Archived {
    /// That note.
    pub from: NoteId,
    /// Its archive.
    pub to: NoteId,
    /// How many they are.
    pub count: usize,
    /// What becomes of the note, as a unified diff.
    pub diff: String,
}

/// A list item that may be moved.
struct Candidate<'a> {
    /// Which of the notes has it.
    sheet: usize,
    entry: Entry<'a>,
    is_among_newest: bool,
}

impl Memory<'_> {
    /// Moves old list items to the end of their note's archive, as one batch.
    pub fn tidy(&self, request: &Request, options: &TidyOptions) -> Result<Tidied> {
        self.home.vault().capabilities().require(Capability::AtomicBatch)?;
        let mut tidied = until_unraced(|| self.tidy_once(request, options))?;
        if !options.dry_run {
            tidied.crowding = self.crowding_now().ok().flatten();
        }
        Ok(tidied)
    }

    fn tidy_once(&self, request: &Request, options: &TidyOptions) -> Result<Tidied> {
        let sheets = self.sheets_to_tidy(options.scope)?;
        let bytes_before = self.bundle_bytes(&self.identity)?;
        let excess = bytes_before.saturating_sub(lowest_limit(&self.harnesses()) / 100 * AIM_PERCENT);
        let chosen = choose(&sheets, options.before, excess);
        let (mut moves, mut changes, mut shown) = (Vec::new(), Vec::<Change>::new(), Vec::new());
        for (number, sheet) in sheets.iter().enumerate() {
            let mut going: Vec<_> = chosen.iter().filter(|it| it.sheet == number).map(|it| &it.entry).collect();
            going.sort_by_key(|entry| entry.range.start);
            if going.is_empty() {
                continue;
            }
            let archive = Sheet::read(self.notes, self.usable_archive_of(&sheet.id)?)?;
            let ranges = || going.iter().map(|entry| entry.range.clone());
            let kept = sheet.text_without(ranges());
            let diff = unified(&sheet.id.to_string(), Some(sheet.text.as_bytes()), Some(kept.as_bytes()))?;
            changes.extend([archive.adding(&under_their_headings(&going, &archive)), sheet.removing(ranges())]);
            shown.push((
                sheet.id.to_string(),
                Some(Revision::of(sheet.text.as_bytes())),
                Some(Revision::of(kept.as_bytes())),
            ));
            moves.push(Archived { from: sheet.id.clone(), to: archive.id, count: going.len(), diff });
        }
        let confirm = Confirmation::of(shown.into_iter());
        confirm.check(options.confirm)?;
        let receipt = if options.dry_run || changes.is_empty() { None } else { Some(self.write(request, changes)?) };
        let freed: usize = chosen.iter().map(|it| it.entry.text.len()).sum();
        Ok(Tidied {
            moves,
            bytes_before,
            bytes_after: bytes_before.saturating_sub(freed),
            confirm,
            receipt,
            crowding: None,
        })
    }

    /// The memory notes of `scope` that load.
    fn sheets_to_tidy(&self, scope: Option<MemoryScope>) -> Result<Vec<Sheet>> {
        let mut ids = vec![self.note(self.scope(scope)?)?];
        if scope.is_none() {
            ids.push(self.note(MemoryScope::Global)?);
        }
        ids.dedup();
        ids.retain(|id| self.identity.documents.iter().any(|document| document.id == *id) && self.notes.may_read(id));
        ids.into_iter().map(|id| Sheet::read(self.notes, id)).collect()
    }

    /// Refuses an archive that would load as well, since nothing would be gained, and one that agents could read more freely.
    fn usable_archive_of(&self, memory: &NoteId) -> Result<NoteId> {
        let archive = archive_of(memory)?;
        if let Some(pattern) = self.pattern_that_loads(&archive) {
            let message = format!("the archive {archive} would load too, by {pattern}");
            let hint = format!("narrow that entry of `load` in {}", self.identity.note);
            return Err(Error::new(ErrorCode::InvalidIdentity, message, hint));
        }
        if would_lose_a_rule(self.home, self.root.as_deref(), memory, &archive)? {
            let message = format!("the policy keeps {memory} from an agent, but not its archive");
            return Err(Error::new(ErrorCode::Denied, message, format!("give {archive} the same rule")));
        }
        Ok(archive)
    }
}

/// The items that are dated `before` a day, or with none, the oldest that together free `excess` bytes.
fn choose(sheets: &[Sheet], before: Option<Date>, excess: usize) -> Vec<Candidate<'_>> {
    let mut candidates: Vec<_> = sheets.iter().enumerate().flat_map(|(number, it)| candidates_in(it, number)).collect();
    if let Some(day) = before {
        candidates.retain(|it| it.entry.date().is_some_and(|date| date < day));
        return candidates;
    }
    candidates.retain(|it| !it.is_among_newest);
    // An item without a date was most likely written by hand, and is meant to last.
    candidates.sort_by_key(|it| (it.entry.date().is_none(), it.entry.date()));
    let mut freed = 0;
    let is_still_needed = |candidate: &Candidate<'_>| {
        let is_needed = freed < excess;
        freed += candidate.entry.text.len();
        is_needed
    };
    candidates.into_iter().take_while(is_still_needed).collect()
}

/// The list items of one note that mean the same anywhere else, oldest first.
fn candidates_in(sheet: &Sheet, number: usize) -> Vec<Candidate<'_>> {
    let items = sheet.entries().into_iter().filter(|it| it.is_list_item && it.stands_alone && !it.is_subordinate);
    let mut candidates: Vec<_> =
        items.map(|entry| Candidate { sheet: number, entry, is_among_newest: false }).collect();
    candidates.sort_by_key(|candidate| candidate.entry.date());
    for newest in candidates.iter_mut().rev().take(NEWEST_KEPT) {
        newest.is_among_newest = true;
    }
    candidates
}

/// The text that adds `entries` to `archive`. Each keeps the heading that gave it its meaning.
fn under_their_headings(entries: &[&Entry<'_>], archive: &Sheet) -> String {
    let mut heading = archive.entries().last().and_then(|last| last.heading);
    let mut text = String::new();
    for entry in entries {
        if entry.heading != heading {
            text += &format!("\n{}\n\n", entry.heading.unwrap_or(Sheet::TITLE.trim_end()));
            heading = entry.heading;
        }
        text += entry.text.trim_end_matches(['\r', '\n']);
        text.push('\n');
    }
    text
}
