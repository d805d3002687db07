//! A merge that leaves its clashes for a person to settle.

use super::combine::{self, Passage};
use super::lines::{MergeVersions, TextId};

/// A run of whole lines of a merged text. Each ends in LF.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum MergePart {
    /// Lines on which the two changes agree.
    Settled(String),
    /// Lines that each side wants another way.
    Clash {
        /// As the current text has them.
        current: String,
        /// As the incoming text has them.
        incoming: String,
        /// The number of a line in the current text that clashes, unless that side has only removed lines there.
        line: Option<usize>,
    },
}

/// Merges as [`merge`](super::merge) does, but gives both sides of each place where that would fail.
pub fn merge_in_parts(base: &str, current: &str, incoming: &str) -> Vec<MergePart> {
    let versions = MergeVersions::split([base, current, incoming].map(str::as_bytes));
    let text_of = |lines: &[TextId]| -> String {
        lines.iter().map(|&line| format!("{}\n", String::from_utf8_lossy(versions.words(line)))).collect()
    };
    let mut parts = Vec::new();
    let mut settled = String::new();
    for Passage { current, incoming, written_line } in combine::passages(&versions) {
        let same_at_start = current.iter().zip(&incoming).take_while(|(a, b)| a == b).count();
        settled += &text_of(&current[..same_at_start]);
        let (current, incoming) = (&current[same_at_start..], &incoming[same_at_start..]);
        if current.is_empty() && incoming.is_empty() {
            continue;
        }
        let same_at_end = current.iter().rev().zip(incoming.iter().rev()).take_while(|(a, b)| a == b).count();
        let (current, end) = current.split_at(current.len() - same_at_end);
        let incoming = &incoming[..incoming.len() - same_at_end];
        parts.push(MergePart::Settled(std::mem::replace(&mut settled, text_of(end))));
        parts.push(MergePart::Clash { current: text_of(current), incoming: text_of(incoming), line: written_line });
    }
    parts.push(MergePart::Settled(settled));
    parts
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The parts as one text, with each clash as `<current|incoming@line>`.
    fn marked(base: &str, current: &str, incoming: &str) -> String {
        let part = |part| match part {
            MergePart::Settled(text) => text,
            MergePart::Clash { current, incoming, line } => format!("<{current}|{incoming}@{}>", line.unwrap_or(0)),
        };
        merge_in_parts(base, current, incoming).into_iter().map(part).collect()
    }

    #[test]
    fn only_the_lines_that_clash_are_left_open() {
        let base = "a\nb\nc\nd\ne\n";
        assert_eq!(marked(base, "A\nb\nC\nd\ne\n", "a\nb\nx\nd\ne\nf"), "A\nb\n<C\n|x\n@3>d\ne\nf\n");
        assert_eq!(marked(base, "a\nb\nd\ne\n", "a\nb\nx\nd\ne\n"), "a\nb\n<|x\n@0>d\ne\n");
        assert_eq!(marked(base, "1\nb\nc\nd\n2\n", "3\nb\nc\nd\n4\n"), "<1\n|3\n@1>b\nc\nd\n<2\n|4\n@5>");
        assert_eq!(marked(base, "A\nb\nc\nd\ne\n", "a\nb\nc\nd\nE\n"), "A\nb\nc\nd\nE\n");
    }
}
