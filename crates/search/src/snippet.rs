//! The parts of a note to show.

use std::ops::{Range, RangeInclusive};

use crate::query::SearchPassage;
use crate::text::{Piece, pieces};

/// How far a snippet reaches before its matches to get to the start of their line, in bytes.
const REACH_BEFORE: usize = 120;
/// How far it reaches after them to get to the end of their line.
const REACH_AFTER: usize = 200;
const MAX_BYTES: usize = 700;
const MORE_PASSAGES: usize = 2;

/// The passages for the `stretches` of pieces: that of the first, and those of a few others, none overlapping another.
///
/// With no stretches, the first is the start of the text from `body` on.
pub(crate) fn passages(
    text: &str,
    stretches: Vec<RangeInclusive<u32>>,
    body: usize,
) -> (SearchPassage, Vec<SearchPassage>) {
    let needed = stretches.iter().map(|stretch| *stretch.end() as usize + 1).max().unwrap_or(0);
    let leading: Vec<Piece> = pieces(text).take(needed).collect();
    let opening = pieces(&text[body..]).next().map(|piece| body + piece.start..body + piece.end);
    let matched = stretches.iter().filter_map(|stretch| {
        let (first, last) = (leading.get(*stretch.start() as usize)?, leading.get(*stretch.end() as usize)?);
        // Front matter is shown only if the passage is all there.
        let start = if last.end > body { first.start.max(opening.as_ref()?.start) } else { first.start };
        Some(start..last.end)
    });
    let to_show = |span| widen(text, with_what_it_heads(text, span));
    let mut spans = matched.map(to_show);
    let mut shown = vec![spans.next().unwrap_or_else(|| to_show(opening.clone().unwrap_or(0..0)))];
    for span in spans {
        let overlaps = shown.iter().any(|other| span.start < other.end && other.start < span.end);
        let is_front_matter = span.end <= body;
        if !overlaps && !is_front_matter {
            shown.push(span);
        }
    }
    let more = shown.iter().skip(1).take(MORE_PASSAGES).map(|span| passage(text, span.clone())).collect();
    (passage(text, shown[0].clone()), more)
}

/// The bytes of `text` in `span`, with their lines' numbers from 1. A `…` marks where a line is cut.
pub(crate) fn passage(text: &str, span: Range<usize>) -> SearchPassage {
    let Range { start, end } = span;
    let shown = text[start..end].replace("\r\n", "\n").replace('\r', "\n");
    let breaks = |part: &str| part.bytes().filter(|byte| *byte == b'\n').count() as u64;
    let start_line = 1 + breaks(&text[..start]);
    let end_line = start_line + breaks(&text[start..end]);
    let before = if start > 0 && !text[..start].ends_with(is_break) { "…" } else { "" };
    let after = if end < text.len() && !text[end..].starts_with(is_break) { "…" } else { "" };
    SearchPassage { snippet: format!("{before}{shown}{after}"), start_line, end_line }
}

pub(crate) fn is_break(c: char) -> bool {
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
