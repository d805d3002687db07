//! Saving one fact.

use std::fmt;

use jiff::ZonedDateTime;
use serde::Serialize;
use soulfs_vault::{NoteId, ProjectName, Receipt, Request};
use soulfs_vfs::{Error, ErrorCode, Result};

use crate::crowding::Crowding;
use crate::entry::{fact_and_date, gist};
use crate::memory::{Memory, MemoryLine, MemoryScope, close_matches, listed};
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

/// The fact in `text`, on one line and without a bullet or a date.
pub(crate) fn checked_fact(text: &str) -> Result<String> {
    let (fact, _) = fact_and_date(text);
    if gist(&fact).trim_matches(['-', '*']).is_empty() {
        return Err(Error::new(ErrorCode::InvalidAnchor, "the memory's text is empty", "give the fact as a sentence"));
    }
    Ok(fact)
}

impl Memory<'_> {
    /// Adds `text` as one dated line, unless a memory that holds wherever this one would already says it.
    pub fn remember(&self, request: &Request, text: &str, scope: Option<MemoryScope>) -> Result<Remembered> {
        let (fact, scope) = (checked_fact(text)?, self.scope(scope)?);
        if fact.len() > FACT_BYTES {
            let message = format!("a memory is at most {FACT_BYTES} bytes, and this one has {}", fact.len());
            let hint = "write it to a note of its own, where recall finds it, or save it as several facts";
            return Err(Error::new(ErrorCode::TooLarge, message, hint));
        }
        let date = fact_and_date(text).1.unwrap_or_else(|| ZonedDateTime::now().date());
        let line = format!("- {date}: {fact}");
        let mut remembered = until_unraced(|| self.add_unless_known(request, &line, scope))?;
        // The fact is stored, and a failure to measure the identity must not say otherwise.
        remembered.crowding = self.crowding_now().ok().flatten();
        Ok(remembered)
    }

    fn add_unless_known(&self, request: &Request, line: &str, scope: MemoryScope) -> Result<Remembered> {
        let (target, sheets, wanted) = (self.note(scope)?, self.sheets(scope)?, gist(line));
        let holds_wherever_this_would =
            |sheet: &&Sheet| scope == MemoryScope::Project || project_of(&sheet.id).is_none();
        let saying_it = |sheet: &Sheet| {
            sheet.entries().iter().find(|entry| gist(entry.text) == wanted).map(|entry| MemoryLine::of(sheet, entry))
        };
        let known = sheets.iter().filter(holds_wherever_this_would).find_map(saying_it);
        let mut close_matches = close_matches(&sheets, &fact_and_date(line).0);
        close_matches.retain(|close| Some(close) != known.as_ref());
        let (MemoryLine { id, line }, receipt) = match known {
            Some(known) => (known, None),
            None => {
                let sheet = match sheets.into_iter().find(|sheet| sheet.id == target) {
                    Some(sheet) => sheet,
                    // The caller may not read it, and this is what refuses or asks.
                    None => Sheet::read(self.notes, target.clone())?,
                };
                let receipt = self.write(request, vec![sheet.adding(&format!("{line}\n"))])?;
                (MemoryLine { id: target, line: line.to_owned() }, Some(receipt))
            }
        };
        let project = project_of(&id);
        let loads = match project {
            Some(_) => id == self.note(MemoryScope::Project)?,
            None => self.identity.memory_note() == Some(id.to_string()),
        };
        Ok(Remembered { id, line, project, loads, receipt, close_matches, crowding: None })
    }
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
            write!(f, "\nThat note does not load at a start, but recall and search find it.")?;
        }
        if !self.close_matches.is_empty() {
            write!(f, "\nClose matches. If one is now wrong, forget it:{}", listed(&self.close_matches))?;
        }
        self.crowding.iter().try_for_each(|crowding| write!(f, "\n{crowding}"))
    }
}
