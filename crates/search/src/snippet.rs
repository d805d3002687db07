//! The part of a note to show.

use std::ops::{Range, RangeInclusive};

use crate::text::pieces;

/// How far a snippet reaches before its matches to get to the start of their line, in bytes.
const REACH_BEFORE: usize = 120;
/// How far it reaches after them to get to the end of their line.
const REACH_AFTER: usize = 200;
const MAX_BYTES: usize = 700;

/// The lines that hold the pieces at `positions`, or the start of the text from `body` on, and their numbers from 1.
/// A `…` marks where a long line is cut.
pub(crate) fn snippet(text: &str, positions: Option<RangeInclusive<u32>>, body: usize) -> (String, u64, u64) {
    let matched = positions.and_then(|positions| {
        let mut wanted = pieces(text).take(*positions.end() as usize + 1).skip(*positions.start() as usize);
        let first = wanted.next()?;
        let end = wanted.last().unwrap_or(first).end;
        // Front matter is shown only if the passage is all there.
        let start = if end > body { first.start.max(body + pieces(&text[body..]).next()?.start) } else { first.start };
        Some(start..end)
    });
    let opening = || pieces(&text[body..]).next().map_or(0..0, |piece| body + piece.start..body + piece.end);
    let Range { start, end } = widen(text, with_what_it_heads(text, matched.unwrap_or_else(opening)));
    let shown = text[start..end].replace("\r\n", "\n").replace('\r', "\n");
    let breaks = |part: &str| part.bytes().filter(|byte| *byte == b'\n').count() as u64;
    let first_line = 1 + breaks(&text[..start]);
    let before = if start > 0 && !text[..start].ends_with(is_break) { "…" } else { "" };
    let after = if end < text.len() && !text[end..].starts_with(is_break) { "…" } else { "" };
    (format!("{before}{shown}{after}"), first_line, first_line + breaks(&text[start..end]))
}

fn is_break(c: char) -> bool {
    c == '\n' || c == '\r'
}

/// A heading alone says little, so the line under it comes too.
fn with_what_it_heads(text: &str, span: Range<usize>) -> Range<usize> {
    let line = text[..span.end].rfind(is_break).map_or(0, |at| at + 1);
    let next_line = text[span.end..].find(is_break).map(|at| span.end + at).filter(|_| text[line..].starts_with('#'));
    let first_word = next_line.and_then(|from| Some(from + pieces(&text[from..]).next()?.end));
    span.start..first_word.unwrap_or(span.end)
}

/// `span`, widened to whole lines if their ends are near, and otherwise to whole words.
fn widen(text: &str, span: Range<usize>) -> Range<usize> {
    let end = text.floor_char_boundary(span.end.min(span.start + MAX_BYTES - REACH_BEFORE - REACH_AFTER));
    let (from, to) =
        (text.ceil_char_boundary(span.start.saturating_sub(REACH_BEFORE)), text.floor_char_boundary(end + REACH_AFTER));
    let (before, after) = (&text[from..span.start], &text[end..to]);
    let start =
        before.rfind(is_break).or_else(|| before.find(' ').filter(|_| from > 0)).map_or(from, |at| from + at + 1);
    start..after.find(is_break).or_else(|| after.rfind(' ').filter(|_| to < text.len())).map_or(to, |at| end + at)
}
