//! Replacing, appending to and removing a section: a heading, and all up to the next one that is not deeper.
//!
//! A heading is named by its title, with or without its markup. Case counts only where a heading matches in that case.
//! If several match, add the level (`## June`), headings above it (`Plans > June`), or both. A name that matches none
//! is `anchor_not_found`, and one that matches several is `anchor_ambiguous`; both list the headings with their lines.
//! Two headings with the same path can be told apart only by `--old` and `--new`.
//!
//! Headings are CommonMark's, so underlined ones count. A line in code, an HTML block, a quote, a list or the front
//! matter starts no section.
//!
//! No other byte changes. The note keeps its encoding, its byte order mark and its lack of a final newline, and new
//! lines end as their neighbours do. Blank lines at the end of the text are dropped, and one is added only where
//! Markdown would otherwise join the text to a heading. A text that has a heading which is not deeper than the
//! section's, or that would hide a later heading behind an open code fence, is `invalid_edit`.

use std::ops::Range;

use soulfs_vfs::Result;

use super::headings::{self, Heading, headings_of};
use super::lines::Lines;
use super::refusal::invalid_edit;

/// `note` with `text` in place of what is below the heading. The blank lines around that stay.
pub(super) fn replace(note: &str, name: &str, text: &str) -> Result<String> {
    let section = Section::find(note, name)?;
    let new = lines_of(text)?;
    let body = section.heading().lines.end..section.end();
    match section.without_blank_edges(body) {
        Some(old) => section.rewrite(old, &new),
        None => section.insert(section.heading().lines.end, &new),
    }
}

/// `note` with `text` after the section's own last line, and so before its subsections.
///
/// A text that starts with a heading is a new subsection, and goes after those that are there.
pub(super) fn append(note: &str, name: &str, text: &str) -> Result<String> {
    let section = Section::find(note, name)?;
    let new = lines_of(text)?;
    let end = if starts_with_heading(text) { section.end() } else { section.end_of_own_text() };
    let below_heading = section.heading().lines.end;
    let place = section.without_blank_edges(below_heading..end).map_or(below_heading, |old| old.end);
    section.insert(place, &new)
}

/// `note` without the section: its heading, its text and its subsections.
pub(super) fn remove(note: &str, name: &str) -> Result<String> {
    let section = Section::find(note, name)?;
    section.rewrite(section.heading().lines.start..section.end(), &[])
}

/// The lines of a `text` that is to be written, without the blank ones at its end.
fn lines_of(text: &str) -> Result<Vec<&str>> {
    if text.contains('\0') {
        return Err(invalid_edit("the new text has a NUL character, so the note would not be text", "remove it"));
    }
    // A file that was saved with a byte order mark may be the text.
    let lines = Lines::of(text.strip_prefix('\u{feff}').unwrap_or(text));
    let last = (0..lines.count()).rfind(|&line| !lines.is_blank(line));
    Ok((0..last.map_or(0, |last| last + 1)).map(|line| lines.words(line)).collect())
}

fn starts_with_heading(text: &str) -> bool {
    let lines = Lines::of(text);
    let first_line = (0..lines.count()).find(|&line| !lines.is_blank(line));
    let headings = headings_of(&lines).unwrap_or_default();
    headings.first().is_some_and(|first| Some(first.lines.start) == first_line)
}

/// One section of a note.
struct Section<'a> {
    lines: Lines<'a>,
    headings: Vec<Heading>,
    /// That of its own heading among `headings`.
    position: usize,
}

impl<'a> Section<'a> {
    fn find(note: &'a str, name: &str) -> Result<Self> {
        let lines = Lines::of(note);
        let headings = headings_of(&lines)?;
        let position = headings::find(&headings, name)?;
        Ok(Self { lines, headings, position })
    }

    fn heading(&self) -> &Heading {
        &self.headings[self.position]
    }

    /// The first line that is not the section's.
    fn end(&self) -> usize {
        let next = self.headings[self.position + 1..].iter().find(|later| later.level <= self.heading().level);
        next.map_or(self.lines.count(), |next| next.lines.start)
    }

    /// The line of the next heading, of any level.
    fn end_of_own_text(&self) -> usize {
        self.headings.get(self.position + 1).map_or(self.lines.count(), |next| next.lines.start)
    }

    /// `range` from its first to its last line that is not blank, if it has one.
    fn without_blank_edges(&self, range: Range<usize>) -> Option<Range<usize>> {
        let first = range.clone().find(|&line| !self.lines.is_blank(line))?;
        let last = range.rev().find(|&line| !self.lines.is_blank(line))?;
        Some(first..last + 1)
    }

    fn insert(&self, before_line: usize, new: &[&str]) -> Result<String> {
        self.rewrite(before_line..before_line, new)
    }

    /// The note with the lines `new` in place of the lines `old`.
    ///
    /// Markdown joins some neighbours: a paragraph becomes part of an underlined heading right below it. A blank line
    /// is added on a side only where that keeps the other headings as they are.
    fn rewrite(&self, old: Range<usize>, new: &[&str]) -> Result<String> {
        let (nothing, blank): (&[&str], &[&str]) = (&[], &[""]);
        for (above, below) in [(nothing, nothing), (nothing, blank), (blank, nothing), (blank, blank)] {
            let padded = [above, new, below].concat();
            let edited = self.with_lines(old.clone(), &padded);
            let after = headings_of(&Lines::of(&edited))?;
            let written = old.start..old.start + padded.len();
            if let Some(added) = self.headings_added(&after, &old, &written) {
                self.require_subsections(added)?;
                return Ok(edited);
            }
        }
        let hint = "close each code fence and HTML block that the text opens, or edit by the old and the new text";
        Err(invalid_edit("the edit would hide or change a heading outside the section", hint))
    }

    fn with_lines(&self, old: Range<usize>, new: &[&str]) -> String {
        let lines = &self.lines;
        if new.is_empty() {
            return lines.replacing(lines.start(old.start)..lines.start(old.end), "");
        }
        // The new lines go before this one's ending, so a note that has no final newline gains none.
        let last = old.end - 1;
        let ending = lines.ending_near(last);
        let joined = new.join(ending);
        if old.is_empty() {
            lines.replacing(lines.end(last)..lines.end(last), &format!("{ending}{joined}"))
        } else {
            lines.replacing(lines.start(old.start)..lines.end(last), &joined)
        }
    }

    /// The headings that the lines `written` brought, if those around the lines `old` are all as they were.
    fn headings_added<'h>(
        &self,
        after: &'h [Heading],
        old: &Range<usize>,
        written: &Range<usize>,
    ) -> Option<&'h [Heading]> {
        let above = self.headings.partition_point(|heading| heading.lines.start < old.start);
        let below = self.headings.iter().filter(|heading| heading.lines.start >= old.end).count();
        let added = after.get(above..after.len().checked_sub(below)?)?;
        let are_same = |(was, is): (&Heading, &Heading)| was.level == is.level && was.written == is.written;
        let keeps_above = self.headings.iter().zip(after).take(above).all(are_same);
        let keeps_below = self.headings.iter().rev().zip(after.iter().rev()).take(below).all(are_same);
        let is_written = |heading: &Heading| written.start <= heading.lines.start && heading.lines.end <= written.end;
        (keeps_above && keeps_below && added.iter().all(is_written)).then_some(added)
    }

    /// Refuses a new heading that would end the section. Most often it is the section's own, given again.
    fn require_subsections(&self, added: &[Heading]) -> Result<()> {
        let Some(heading) = added.iter().find(|heading| heading.level <= self.heading().level) else { return Ok(()) };
        let message = format!("the new text has the heading {:.200?}, which would end the section", heading.written);
        Err(invalid_edit(message, "give only what goes below the section's heading, with deeper headings if any"))
    }
}
