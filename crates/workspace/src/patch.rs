//! Diffs in the form that the MCP filesystem server prints them.

use std::fmt::Write;
use std::ops::Range;
use std::time::{Duration, Instant};

use similar::{Algorithm, ChangeTag, capture_diff_slices_deadline, group_diff_ops};

const CONTEXT_LINES: usize = 4;
/// Past this a diff is still right, only longer than it need be.
const DIFF_TIME: Duration = Duration::from_secs(2);

/// A whole patch, in a code fence that nothing in it can close.
pub fn fenced(path: &str, before: &str, after: &str) -> String {
    let rule = "=".repeat(67);
    let patch = format!("Index: {path}\n{rule}\n--- {path}\toriginal\n+++ {path}\tmodified\n{}", hunks(before, after));
    let fence = "`".repeat(patch.split(|c| c != '`').map(str::len).max().unwrap_or(0).max(2) + 1);
    format!("{fence}diff\n{patch}{fence}\n\n")
}

/// The hunks of a unified diff, whatever the line endings.
pub fn hunks(before: &str, after: &str) -> String {
    let [before, after] = [before, after].map(|text| text.replace("\r\n", "\n"));
    let [old, new] = [&before, &after].map(|text| text.split_inclusive('\n').collect::<Vec<_>>());
    let ops = capture_diff_slices_deadline(Algorithm::Myers, &old, &new, Some(Instant::now() + DIFF_TIME));
    let mut text = String::new();
    for hunk in group_diff_ops(ops, CONTEXT_LINES) {
        let Some(first) = hunk.first() else { continue };
        let span = |start: usize, side: fn(&similar::DiffOp) -> Range<usize>| {
            let length: usize = hunk.iter().map(|op| side(op).len()).sum();
            format!("{},{length}", start + usize::from(length > 0))
        };
        let (old_span, new_span) =
            (span(first.old_range().start, |op| op.old_range()), span(first.new_range().start, |op| op.new_range()));
        let _ = writeln!(text, "@@ -{old_span} +{new_span} @@");
        for change in hunk.iter().flat_map(|op| op.iter_changes(&old, &new)) {
            let sign = match change.tag() {
                ChangeTag::Equal => " ",
                ChangeTag::Delete => "-",
                ChangeTag::Insert => "+",
            };
            let ending = if change.value().ends_with('\n') { "" } else { "\n\\ No newline at end of file\n" };
            text.extend([sign, change.value(), ending]);
        }
    }
    text
}
