//! Saving one fact.

use std::fmt;

use jiff::ZonedDateTime;
use jiff::civil::Date;
use serde::Serialize;
use soulfs_vault::{NoteId, ProjectName, Receipt, Request};
use soulfs_vfs::{Error, ErrorCode, Result};

use crate::crowding::Crowding;
use crate::entry::{Entry, fact_and_date, gist, on_one_line, without_marker};
use crate::memory::{Memory, MemoryLine, MemoryScope, archive_of, close_matches, listed};
use crate::sheet::{Sheet, until_unraced};

/// A memory loads at every start, so a longer text belongs in a note of its own.
const FACT_BYTES: usize = 2000;

/// What became of a fact.
#[derive(Debug, Serialize)]
pub struct Remembered {
    /// The note that has it.
    pub id: NoteId,
    /// Its line there.
    pub line: String,
    /// The project whose memory that note is, if it is one's.
    pub project: Option<ProjectName>,
    /// Whether that note loads at a start.
    pub loads: bool,
    /// The batch that added it. `None` if it was there already.
    pub receipt: Option<Receipt>,
    /// Other memories about the same thing.
    pub close_matches: Vec<MemoryLine>,
    /// Set if the identity is now near a harness's limit, or past it.
    pub crowding: Option<Crowding>,
}

/// `text` on one line, unless it says nothing.
pub(crate) fn checked_line(text: &str) -> Result<String> {
    if gist(text).trim_matches(['-', '*']).is_empty() {
        return Err(Error::new(ErrorCode::InvalidAnchor, "the memory's text is empty", "give the fact as a sentence"));
    }
    Ok(on_one_line(text))
}

/// The fact in `line`, and the day that it is saved under. A date that starts it is part of the fact, unless it is today's
/// or the line is written as a note has it.
fn fact_and_day(line: &str) -> (String, Date) {
    let (today, has_bullet) =
        (ZonedDateTime::now().date(), line.starts_with(['-', '*']) && without_marker(line) != line);
    match fact_and_date(line) {
        (fact, Some(date)) if has_bullet || date == today => (fact, date),
        (fact, _) if has_bullet => (fact, today),
        _ => (line.to_owned(), today),
    }
}

impl Memory<'_> {
    /// Adds `text` as one dated line, unless a memory that holds wherever this one would already says it.
    pub fn remember(&self, request: &Request, text: &str, scope: Option<MemoryScope>) -> Result<Remembered> {
        let ((fact, date), scope) = (fact_and_day(&checked_line(text)?), self.scope(scope)?);
        if fact.len() > FACT_BYTES {
            let message = format!("a memory is at most {FACT_BYTES} bytes, and this one has {}", fact.len());
            let hint = "write it to a note of its own, where recall finds it, or save it as several facts";
            return Err(Error::new(ErrorCode::TooLarge, message, hint));
        }
        let line = format!("- {date}: {fact}");
        let mut remembered = until_unraced(|| self.add_unless_known(request, &line, scope))?;
        // The fact is stored, and a failure to measure the identity must not say otherwise.
        remembered.crowding = self.crowding_now().ok().flatten();
        Ok(remembered)
    }

    fn add_unless_known(&self, request: &Request, line: &str, scope: MemoryScope) -> Result<Remembered> {
        let (target, mut sheets, wanted) = (self.note(scope)?, self.sheets(scope)?, gist(line));
        if sheets.first().is_none_or(|first| first.id != target) {
            // The caller may not read it, and this is what refuses or asks.
            sheets.insert(0, Sheet::read(self.notes, target.clone())?);
        }
        let mut close_matches = close_matches(&sheets, &fact_and_date(line).0);
        let own_memory = self.note(MemoryScope::Global)?;
        let mut holding_here = sheets.iter().filter(|sheet| sheet.id == target || sheet.id == own_memory);
        let known = holding_here.find_map(|sheet| Some(MemoryLine::of(sheet, &saying(sheet, &wanted)?)));
        let (MemoryLine { id, line }, receipt) = match known {
            Some(known) => (known, None),
            None => {
                let mut changes = vec![sheets[0].adding(&format!("{line}\n"))];
                // What is wanted again comes back from the archive.
                let archive_id = archive_of(&target)?;
                let archive = sheets.iter().find(|sheet| sheet.id == archive_id);
                if let Some((archive, copy)) = archive.and_then(|archive| Some((archive, saying(archive, &wanted)?))) {
                    close_matches.retain(|close| *close != MemoryLine::of(archive, &copy));
                    changes.push(archive.removing([copy.range]));
                }
                (MemoryLine { id: target, line: line.to_owned() }, Some(self.write(request, changes)?))
            }
        };
        close_matches.retain(|close| close.id != id || close.line != line);
        let (project, loads) = (project_of(&id), self.pattern_that_loads(&id).is_some());
        Ok(Remembered { id, line, project, loads, receipt, close_matches, crowding: None })
    }
}

/// The memory that has the `wanted` gist all by itself.
fn saying<'a>(sheet: &'a Sheet, wanted: &str) -> Option<Entry<'a>> {
    sheet.entries().into_iter().find(|entry| entry.stands_alone && !entry.is_subordinate && gist(entry.text) == wanted)
}

fn project_of(id: &NoteId) -> Option<ProjectName> {
    ProjectName::of_note(id.path())
}

/// The reply to whoever saved it.
impl fmt::Display for Remembered {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let done = if self.receipt.is_some() { "Saved" } else { "Already saved" };
        let reach = self.project.as_ref().map_or_else(|| "every project".to_owned(), ProjectName::readable);
        write!(f, "{done} for {reach}, in {}:\n  {}", self.id, self.line)?;
        if !self.loads {
            write!(f, "\nThat note does not load at a start here, but recall and search find it.")?;
        }
        if !self.close_matches.is_empty() {
            write!(f, "\nClose matches. If one is now wrong, forget it:{}", listed(&self.close_matches))?;
        }
        self.crowding.iter().try_for_each(|crowding| write!(f, "\n{crowding}"))
    }
}
