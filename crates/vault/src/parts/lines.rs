//! Where each line of a text lies. A line ends with LF, CRLF or CR, in any mix.

use std::ops::Range;

/// A text, with the place of each of its lines. Lines are counted from 0, and those past the last are empty.
pub(super) struct Lines<'a> {
    pub(super) text: &'a str,
    starts: Vec<usize>,
}

impl<'a> Lines<'a> {
    pub(super) fn of(text: &'a str) -> Self {
        let mut starts = vec![0];
        for (at, _) in text.match_indices(['\n', '\r']) {
            if !text[at..].starts_with("\r\n") {
                starts.push(at + 1);
            }
        }
        // A final line ending starts no line.
        starts.pop_if(|last| *last == text.len());
        Self { text, starts }
    }

    pub(super) fn count(&self) -> usize {
        self.starts.len()
    }

    /// The offset of a line's first byte.
    pub(super) fn start(&self, line: usize) -> usize {
        self.starts.get(line).copied().unwrap_or(self.text.len())
    }

    /// The offset just past a line's words, where its ending starts.
    pub(super) fn end(&self, line: usize) -> usize {
        self.start(line) + self.words(line).len()
    }

    /// A line without its ending.
    pub(super) fn words(&self, line: usize) -> &'a str {
        self.text[self.start(line)..self.start(line + 1)].trim_end_matches(['\n', '\r'])
    }

    pub(super) fn is_blank(&self, line: usize) -> bool {
        self.words(line).trim_matches([' ', '\t']).is_empty()
    }

    /// The line that holds the byte at `offset`.
    pub(super) fn at(&self, offset: usize) -> usize {
        self.starts.partition_point(|&start| start <= offset).saturating_sub(1)
    }

    /// The ending for lines that are written beside `line`: its own, else that of the line before, else LF.
    pub(super) fn ending_near(&self, line: usize) -> &'a str {
        let endings = [line, line.saturating_sub(1)].map(|line| &self.text[self.end(line)..self.start(line + 1)]);
        endings.into_iter().find(|ending| !ending.is_empty()).unwrap_or("\n")
    }

    /// The text with `new` in place of the bytes in `range`.
    pub(super) fn replacing(&self, range: Range<usize>, new: &str) -> String {
        [&self.text[..range.start], new, &self.text[range.end..]].concat()
    }
}
