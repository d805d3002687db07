//! The changes between two texts, and the two formats that show them.

use std::borrow::Cow;
use std::collections::HashMap;
use std::ops::Range;

use super::align::changed_lines;
use crate::bytes::is_space;
use crate::stop::{Result, unsupported};
use crate::tools::filters::input::whole_lines;

/// Which white space makes no difference.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum IgnoredSpace {
    Nothing,
    Trailing,
    /// How much there is of it, and any at the end of a line.
    Amount,
    All,
}

/// What makes two lines alike.
#[derive(Clone, Copy)]
pub(super) struct Likeness {
    pub(super) ignored_space: IgnoredSpace,
    pub(super) ignores_case: bool,
    pub(super) ignores_blank_lines: bool,
}

impl Likeness {
    /// Whether only the same bytes are alike.
    pub(super) fn is_exact(self) -> bool {
        self.ignored_space == IgnoredSpace::Nothing && !self.ignores_case && !self.ignores_blank_lines
    }

    /// What counts of a line. Its newline is white space too.
    fn essence(self, line: &[u8]) -> Cow<'_, [u8]> {
        let trimmed = || &line[..line.iter().rposition(|byte| !is_space(*byte)).map_or(0, |last| last + 1)];
        let mut essence: Cow<[u8]> = match self.ignored_space {
            IgnoredSpace::Nothing => line.into(),
            IgnoredSpace::Trailing => trimmed().into(),
            IgnoredSpace::Amount => {
                let mut text: Vec<u8> = trimmed().iter().map(|it| if is_space(*it) { b' ' } else { *it }).collect();
                text.dedup_by(|one, other| *one == b' ' && *other == b' ');
                text.into()
            }
            IgnoredSpace::All => line.iter().copied().filter(|byte| !is_space(*byte)).collect(),
        };
        if self.ignores_case {
            essence.to_mut().make_ascii_lowercase();
        }
        essence
    }
}

/// Lines of the old text that give way to lines of the new one. Either range may be empty.
struct LineChange {
    old: Range<usize>,
    new: Range<usize>,
    is_ignored: bool,
}

pub(super) struct Comparison<'a> {
    old: Vec<&'a [u8]>,
    new: Vec<&'a [u8]>,
    changes: Vec<LineChange>,
    /// How many unchanged lines are shown around a change.
    context: usize,
}

impl<'a> Comparison<'a> {
    pub(super) fn of(texts: [&'a [u8]; 2], likeness: Likeness, context: usize, is_minimal: bool) -> Result<Self> {
        let [old, new] = texts.map(|text| whole_lines(text, b'\n').collect::<Vec<_>>());
        // The ends that both texts share take no part, but for the context, into which a change may slide.
        let shared_start = old.iter().zip(&new).take_while(|(one, other)| one == other).count();
        let start = shared_start.saturating_sub(context);
        let from_the_end = old[start..].iter().rev().zip(new[start..].iter().rev());
        let end = from_the_end.take_while(|(one, other)| one == other).count().saturating_sub(context);
        let mut numbers = HashMap::new();
        let [old_numbers, new_numbers] = [&old, &new].map(|lines| {
            let number = |line: &&'a [u8]| {
                let next = numbers.len();
                *numbers.entry(likeness.essence(line)).or_insert(next)
            };
            lines[start..lines.len() - end].iter().map(number).collect::<Vec<usize>>()
        });
        let [old_changed, new_changed] = changed_lines(&old_numbers, &new_numbers, is_minimal)
            .ok_or_else(|| unsupported("`diff` on files in which more than 8,000 lines have moved"))?;
        let is_blank = |line: &&[u8]| matches!(&*likeness.essence(line), b"" | b"\n");
        let mut changes = Vec::new();
        let (mut old_line, mut new_line) = (start, start);
        let is_kept = |is_changed: &bool| !is_changed;
        for (removed, added) in old_changed.split(is_kept).zip(new_changed.split(is_kept)) {
            let (removed, added) = (old_line..old_line + removed.len(), new_line..new_line + added.len());
            (old_line, new_line) = (removed.end + 1, added.end + 1);
            if !removed.is_empty() || !added.is_empty() {
                let mut lines = old[removed.clone()].iter().chain(&new[added.clone()]);
                let is_ignored = likeness.ignores_blank_lines && lines.all(is_blank);
                changes.push(LineChange { old: removed, new: added, is_ignored });
            }
        }
        Ok(Self { old, new, changes, context })
    }

    pub(super) fn differs(&self) -> bool {
        self.changes.iter().any(|change| !change.is_ignored)
    }

    /// The changes in the format with `<` and `>`.
    pub(super) fn normal(&self) -> Vec<u8> {
        let shown = |range: &Range<usize>| match range.len() {
            0 | 1 => range.end.to_string(),
            _ => format!("{},{}", range.start + 1, range.end),
        };
        let mut output = Vec::new();
        for LineChange { old, new, .. } in self.changes.iter().filter(|change| !change.is_ignored) {
            let letter = match (old.is_empty(), new.is_empty()) {
                (true, _) => 'a',
                (_, true) => 'd',
                _ => 'c',
            };
            output.extend(format!("{}{letter}{}\n", shown(old), shown(new)).bytes());
            push_lines(&mut output, "< ", &self.old[old.clone()]);
            if letter == 'c' {
                output.extend(b"---\n");
            }
            push_lines(&mut output, "> ", &self.new[new.clone()]);
        }
        output
    }

    /// The changes as hunks that start with `@@`.
    pub(super) fn unified(&self) -> Vec<u8> {
        let shown = |range: Range<usize>| match range.len() {
            0 => format!("{},0", range.start),
            1 => range.end.to_string(),
            length => format!("{},{length}", range.start + 1),
        };
        let are_near = |one: &LineChange, next: &LineChange| {
            let distance = next.old.start - one.old.end;
            if next.is_ignored { distance < self.context } else { distance <= 2 * self.context }
        };
        let mut output = Vec::new();
        for hunk in self.changes.chunk_by(are_near).filter(|hunk| hunk.iter().any(|change| !change.is_ignored)) {
            let (first, last) = (&hunk[0], &hunk[hunk.len() - 1]);
            let old = first.old.start.saturating_sub(self.context)..self.old.len().min(last.old.end + self.context);
            let new = first.new.start.saturating_sub(self.context)..self.new.len().min(last.new.end + self.context);
            output.extend(format!("@@ -{} +{} @@\n", shown(old.clone()), shown(new)).bytes());
            let mut line = old.start;
            for change in hunk {
                push_lines(&mut output, " ", &self.old[line..change.old.start]);
                push_lines(&mut output, "-", &self.old[change.old.clone()]);
                push_lines(&mut output, "+", &self.new[change.new.clone()]);
                line = change.old.end;
            }
            push_lines(&mut output, " ", &self.old[line..old.end]);
        }
        output
    }
}

fn push_lines(output: &mut Vec<u8>, mark: &str, lines: &[&[u8]]) {
    for line in lines {
        output.extend_from_slice(mark.as_bytes());
        output.extend_from_slice(line);
        if !line.ends_with(b"\n") {
            output.extend(b"\n\\ No newline at end of file\n");
        }
    }
}
