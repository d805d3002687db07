//! Choosing the lines that match, and those around them, as `grep` and `rg` both do.

use std::ops::Range;

use bstr::ByteSlice;

use crate::regex::Regex;
use crate::stop::Result;

/// What tells whether a line matches.
pub(super) trait LineMatcher {
    /// Skips through many lines quickly. No line that ends before the position given matches, and none at all if `None`.
    fn first_candidate(&self, lines: &[u8]) -> Option<usize>;
    fn is_match(&self, line: &[u8]) -> Result<bool>;
}

impl LineMatcher for Regex {
    fn first_candidate(&self, lines: &[u8]) -> Option<usize> {
        self.first_candidate(lines)
    }

    fn is_match(&self, line: &[u8]) -> Result<bool> {
        self.is_match(line)
    }
}

/// Which lines are wanted.
#[derive(Clone, Copy)]
pub(super) struct Selection {
    pub(super) is_inverted: bool,
    /// How many to select at most.
    pub(super) most: usize,
    /// How many lines of context come before and after each.
    pub(super) before: usize,
    pub(super) after: usize,
    pub(super) terminator: u8,
}

/// A line to be shown.
pub(super) struct ShownLine {
    /// Where it lies, without its terminator.
    pub(super) range: Range<usize>,
    pub(super) number: usize,
    /// Otherwise it is context.
    pub(super) is_selected: bool,
    /// Whether it is the first to be shown, or the line before it is not shown.
    pub(super) starts_group: bool,
}

impl Selection {
    /// Where the selected lines of `text` lie.
    pub(super) fn select(&self, text: &[u8], matcher: &impl LineMatcher) -> Result<Vec<Range<usize>>> {
        let mut selected = Vec::new();
        let mut start = 0;
        while start < text.len() && selected.len() < self.most {
            if !self.is_inverted {
                let Some(offset) = matcher.first_candidate(&text[start..]) else { break };
                start += self.last_line_start(&text[start..start + offset]);
            }
            let line = self.line_at(text, start);
            start = line.end + 1;
            if line.start < text.len() && matcher.is_match(&text[line.clone()])? != self.is_inverted {
                selected.push(line);
            }
        }
        Ok(selected)
    }

    /// The `selected` lines with their context, in order.
    pub(super) fn with_context(&self, text: &[u8], selected: &[Range<usize>]) -> Vec<ShownLine> {
        let mut lines = Vec::new();
        // The first line that has not been passed yet.
        let (mut start, mut number) = (0, 1);
        for (index, range) in selected.iter().enumerate() {
            let mut first = range.start;
            for _ in 0..self.before {
                if first == start {
                    break;
                }
                first = start + self.last_line_start(&text[start..first - 1]);
            }
            let mut starts_group = index == 0 || first > start;
            number += text[start..first].iter().filter(|byte| **byte == self.terminator).count();
            start = first;
            let next_selected = selected.get(index + 1).map_or(text.len(), |next| next.start);
            let mut shown_after = 0;
            while start <= range.start || (start < next_selected && shown_after < self.after) {
                let line = self.line_at(text, start);
                shown_after += usize::from(start > range.start);
                start = line.end + 1;
                lines.push(ShownLine { is_selected: line == *range, range: line, number, starts_group });
                number += 1;
                starts_group = false;
            }
        }
        lines
    }

    fn line_at(&self, text: &[u8], start: usize) -> Range<usize> {
        start..text[start..].find_byte(self.terminator).map_or(text.len(), |length| start + length)
    }

    fn last_line_start(&self, text: &[u8]) -> usize {
        text.rfind_byte(self.terminator).map_or(0, |index| index + 1)
    }
}
