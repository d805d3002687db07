//! Removing one memory.

use std::fmt;

use serde::Serialize;
use soulfs_vault::{NoteId, ProjectName, Receipt, Request};
use soulfs_vfs::{Error, ErrorCode, Result};

use crate::entry::{Entry, gist, gist_of_fact};
use crate::memory::{MOST_LISTED, Memory, MemoryLine, MemoryScope, close_matches, listed};
use crate::remembering::checked_line;
use crate::sheet::{Sheet, until_unraced};

/// A memory that has been removed.
#[derive(Debug, Serialize)]
pub struct Forgotten {
    /// The note that had it.
    pub id: NoteId,
    /// Its line there.
    pub line: String,
    /// The batch that removed it.
    pub receipt: Receipt,
    /// Where another note has the same fact.
    pub still_in: Vec<NoteId>,
}

impl Memory<'_> {
    /// Removes the memory that says `text`, or else the only one that has those words in it.
    ///
    /// With no `scope` it looks in the project's memory, then in the soul's, and in the archive of each.
    pub fn forget(&self, request: &Request, text: &str, scope: Option<MemoryScope>) -> Result<Forgotten> {
        let (fact, first) = (checked_line(text)?, self.scope(scope)?);
        until_unraced(|| {
            let mut sheets = self.sheets(first)?;
            let is_of_project = |sheet: &Sheet| ProjectName::of_note(sheet.id.path()).is_some();
            sheets.retain(|sheet| scope.is_none_or(|scope| is_of_project(sheet) == (scope == MemoryScope::Project)));
            self.remove(request, &sheets, &meant_by(&fact, &sheets)?)
        })
    }

    /// Removes what has this `gist` from the first of `sheets` that has it, as often as it is there.
    fn remove(&self, request: &Request, sheets: &[Sheet], meant: &str) -> Result<Forgotten> {
        let mut holders = sheets.iter().filter_map(|sheet| {
            let copies: Vec<Entry<'_>> = sheet.entries().into_iter().filter(|it| gist(it.text) == meant).collect();
            (!copies.is_empty()).then_some((sheet, copies))
        });
        let (sheet, copies) = holders.next().ok_or_else(|| no_such_memory(meant, sheets))?;
        let is_one_fact = copies.iter().all(|copy| copy.heading == copies[0].heading && !copy.is_subordinate);
        if copies.len() > 1 && !is_one_fact {
            let message =
                format!("{} has that line in {} places, where it may mean different things", sheet.id, copies.len());
            return Err(Error::new(
                ErrorCode::AnchorAmbiguous,
                message,
                "read the note, and edit the one that you mean",
            ));
        }
        if copies.iter().any(|copy| !copy.stands_alone) {
            let message =
                format!("in {}, that line is part of a longer text, or has others that depend on it", sheet.id);
            return Err(Error::new(ErrorCode::InvalidEdit, message, "read the note, and edit it"));
        }
        let receipt = self.write(request, vec![sheet.removing(copies.iter().map(|copy| copy.range.clone()))])?;
        let MemoryLine { id, line } = MemoryLine::of(sheet, &copies[0]);
        Ok(Forgotten { id, line, receipt, still_in: holders.map(|(sheet, _)| sheet.id.clone()).collect() })
    }
}

/// The gist of the one memory that `fact` stands for.
fn meant_by(fact: &str, sheets: &[Sheet]) -> Result<String> {
    // A date that starts it may be part of the fact, or the one that it was saved under.
    let (with_date, wanted) = (gist_of_fact(fact), gist(fact));
    let all = sheets
        .iter()
        .flat_map(|sheet| sheet.entries().into_iter().map(move |it| (gist(it.text), MemoryLine::of(sheet, &it))));
    let mut candidates: Vec<(String, MemoryLine)> = all.collect();
    if let Some(exact) = [&with_date, &wanted].into_iter().find(|it| candidates.iter().any(|(stored, _)| stored == *it))
    {
        return Ok(exact.clone());
    }
    candidates.retain(|(stored, _)| has_words(stored, &with_date));
    let Some((first, _)) = candidates.first() else { return Err(no_such_memory(fact, sheets)) };
    if candidates.iter().all(|(other, _)| other == first) {
        return Ok(first.clone());
    }
    let shown: Vec<_> = candidates.iter().take(MOST_LISTED).map(|(_, line)| line.clone()).collect();
    let message = format!("{} memories have those words, so none was removed:{}", candidates.len(), listed(&shown));
    Err(Error::new(ErrorCode::AnchorAmbiguous, message, "give the whole text of one"))
}

/// Whether `words` are in `text`, and not as part of a longer word.
fn has_words(text: &str, words: &str) -> bool {
    // Scripts without spaces have no such edges.
    let is_in_word = |c: char| c.is_ascii_digit() || c.is_lowercase();
    text.match_indices(words).any(|(start, _)| {
        let cuts_before = text[..start].ends_with(is_in_word) && words.starts_with(is_in_word);
        let cuts_after = text[start + words.len()..].starts_with(is_in_word) && words.ends_with(is_in_word);
        !cuts_before && !cuts_after
    })
}

fn no_such_memory(fact: &str, sheets: &[Sheet]) -> Error {
    match &close_matches(sheets, fact)[..] {
        [] => Error::new(
            ErrorCode::AnchorNotFound,
            "no memory says that",
            "search the notes for it, and edit the one that has it",
        ),
        close => {
            let message = format!("no memory says just that. These are close:{}", listed(close));
            Error::new(ErrorCode::AnchorNotFound, message, "give the text of one as it stands")
        }
    }
}

/// The reply to whoever removed it.
impl fmt::Display for Forgotten {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Forgot, from {}:\n  {}", self.id, self.line)?;
        self.still_in.iter().try_for_each(|id| write!(f, "\n{id} says it too; forget it again to remove that."))
    }
}
