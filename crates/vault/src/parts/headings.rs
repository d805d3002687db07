//! A note's headings as a CommonMark parser sees them, and finding one by its name.

use std::ops::Range;

use pulldown_cmark::{Event, Options, Parser, Tag};
use soulfs_vfs::{Error, ErrorCode, Result};
use unicode_normalization::UnicodeNormalization;

use super::key;
use super::lines::Lines;
use super::refusal::with_choices;
use crate::fold::fold;

/// Stands between the headings of a path, as in `Plans > June`.
const SEPARATOR: &str = " > ";

/// A heading that starts a section. One in a quote or a list does not.
#[derive(Debug)]
pub(super) struct Heading {
    /// From 1 to 6.
    pub(super) level: usize,
    /// Its own lines. An underlined heading has two or more.
    pub(super) lines: Range<usize>,
    /// Its title with any markup, such as `**Plans**`.
    pub(super) written: String,
    /// Its title as a reader sees it, such as `Plans`.
    shown: String,
    /// The position, among the note's headings, of the one whose section holds it.
    parent: Option<usize>,
}

/// The headings below the front matter, in order.
pub(super) fn headings_of(lines: &Lines<'_>) -> Result<Vec<Heading>> {
    let body_start = lines.start(key::first_line_of_body(lines)?);
    let body = without_lone_returns(&lines.text[body_start..]);
    let mut events = Parser::new_ext(&body, Options::ENABLE_TABLES).into_offset_iter();
    let mut headings: Vec<Heading> = Vec::new();
    while let Some((event, block)) = events.next() {
        let Event::Start(tag) = event else { continue };
        let inside = rest_of_block(&mut events);
        let Tag::Heading { level, .. } = tag else {
            inside.for_each(drop);
            continue;
        };
        let (title, shown) = read_title(inside);
        let level = level as usize;
        let mut enclosing = std::iter::successors(headings.len().checked_sub(1), |&it| headings[it].parent);
        let parent = enclosing.find(|&it| headings[it].level < level);
        let first_line = lines.at(body_start + block.start);
        let last_line = lines.at(body_start + block.end.saturating_sub(1));
        let written = tidy(body.get(title).unwrap_or_default());
        headings.push(Heading { level, lines: first_line..last_line + 1, written, shown: tidy(&shown), parent });
    }
    Ok(headings)
}

/// `text` with LF for each CR that ends a line by itself, which the parser would miss. No offset changes.
fn without_lone_returns(text: &str) -> String {
    let pieces: Vec<String> = text.split("\r\n").map(|piece| piece.replace('\r', "\n")).collect();
    pieces.join("\r\n")
}

/// The events inside the block that has just started. Its end is taken too.
fn rest_of_block<'a>(
    events: impl Iterator<Item = (Event<'a>, Range<usize>)>,
) -> impl Iterator<Item = (Event<'a>, Range<usize>)> {
    let mut depth = 1_usize;
    events.take_while(move |(event, _)| {
        match event {
            Event::Start(_) => depth += 1,
            Event::End(_) => depth -= 1,
            _ => {}
        }
        depth > 0
    })
}

/// Where a heading's title is written, and what it shows.
fn read_title<'a>(events: impl Iterator<Item = (Event<'a>, Range<usize>)>) -> (Range<usize>, String) {
    let (mut start, mut end, mut shown) = (None, 0, String::new());
    for (event, range) in events {
        start = start.or(Some(range.start));
        end = end.max(range.end);
        match event {
            Event::Text(words) | Event::Code(words) => shown.push_str(&words),
            Event::SoftBreak | Event::HardBreak => shown.push(' '),
            _ => {}
        }
    }
    (start.unwrap_or(0)..end, shown)
}

/// A title as it is compared: in NFC, with one space between its words.
fn tidy(title: &str) -> String {
    title.split_whitespace().collect::<Vec<_>>().join(" ").nfc().collect()
}

/// The position of the one heading that `name` names. Case counts only if that leaves a match.
pub(super) fn find(headings: &[Heading], name: &str) -> Result<usize> {
    let name = tidy(name);
    if name.is_empty() {
        let hint = "give a heading, such as `Plans` or `Plans > June`";
        return Err(Error::new(ErrorCode::InvalidAnchor, "the section's name is empty", hint));
    }
    let matching = |spell: fn(&str) -> String| -> Vec<usize> {
        let name = spell(&name);
        (0..headings.len()).filter(|&position| is_named(headings, position, &name, spell)).collect()
    };
    let mut found = matching(str::to_owned);
    if found.is_empty() {
        found = matching(fold);
    }
    let choice = |position: usize| (headings[position].lines.start, path_of(headings, position));
    match found[..] {
        [only] => Ok(only),
        [] => {
            let choices = if headings.is_empty() { "it has no headings" } else { "its headings are:" };
            let message = format!("the note has no section {name:.200?}; {choices}");
            let hint = "name a heading that is there; to start a section, append its heading to the note";
            Err(with_choices(ErrorCode::AnchorNotFound, message, hint, (0..headings.len()).map(choice)))
        }
        _ => {
            let message = format!("{} sections are called {name:.200?}:", found.len());
            let hint = "give one of these paths; where two are the same, edit by the old and the new text";
            Err(with_choices(ErrorCode::AnchorAmbiguous, message, hint, found.into_iter().map(choice)))
        }
    }
}

/// Whether `name` ends with this heading's title, and any titles before that are of headings which hold it.
///
/// The name is not split first, since a title may have the separator in it.
fn is_named(headings: &[Heading], position: usize, name: &str, spell: fn(&str) -> String) -> bool {
    let heading = &headings[position];
    let marks = format!("{} ", "#".repeat(heading.level));
    let names_a_holder = |path: &str| {
        let mut holders = std::iter::successors(heading.parent, |&it| headings[it].parent);
        holders.any(|holder| is_named(headings, holder, path, spell))
    };
    [&heading.written, &heading.shown].into_iter().any(|title| {
        let Some(before) = name.strip_suffix(&spell(title)) else { return false };
        let before = before.strip_suffix(&marks).unwrap_or(before);
        before.is_empty() || before.strip_suffix(SEPARATOR).is_some_and(names_a_holder)
    })
}

/// The fullest name of a heading, such as `# Ada > ## Plans`.
fn path_of(headings: &[Heading], position: usize) -> String {
    let upwards = std::iter::successors(Some(position), |&it| headings[it].parent).map(|it| &headings[it]);
    let mut titles: Vec<_> = upwards.map(|it| format!("{} {}", "#".repeat(it.level), it.written)).collect();
    titles.reverse();
    titles.join(SEPARATOR)
}
