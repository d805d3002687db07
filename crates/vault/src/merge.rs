//! Three-way merge by lines.
//!
//! Unlike git's, it merges changes that only touch: two writers adding neighbouring lines is the usual life of a
//! memory note. Only changes to the same lines collide.

use std::ops::Range;
use std::time::{Duration, Instant};

use similar::{Algorithm, DiffTag, capture_diff_slices_deadline};
use soulfs_vfs::{Encoding, Error, ErrorCode, Result, decode_text};

/// Past this a diff turns coarse, which can only make a merge collide.
const DIFF_TIME: Duration = Duration::from_secs(5);

/// Some lines of the base, and what one side has in their place.
struct Hunk<'a> {
    base: Range<usize>,
    lines: &'a [&'a [u8]],
    first_line: usize,
}

/// `current` with the change from `base` to `incoming` applied to it. `id` names the note in an error.
pub fn merge(id: &str, base: &[u8], current: &[u8], incoming: &[u8]) -> Result<Vec<u8>> {
    if current == base || current == incoming {
        return Ok(incoming.to_vec());
    }
    let merged = match [base, current, incoming].map(decode_text) {
        [Ok(base_text), Ok(current_text), Ok(incoming_text)] => {
            let unchanged = Encoding::of(current) == Encoding::of(base);
            let encoding = Encoding::of(if unchanged { incoming } else { current });
            merge_lines([&base_text, &current_text, &incoming_text].map(|text| text.as_bytes()))
                .map(|text| encoding.encode(&String::from_utf8_lossy(&text)))
        }
        // In UTF-16 or binary data a newline byte ends no line.
        _ if [base, current, incoming].iter().any(|bytes| bytes.contains(&0)) => Err(vec![1]),
        _ => merge_lines([base, current, incoming]),
    };
    merged.map_err(|lines| {
        let at = if lines.len() == 1 { "line" } else { "lines" };
        conflict(id, &format!("both changes touch {at} {}", crate::vault::some_of(&lines))).with("lines", lines)
    })
}

pub(crate) fn conflict(id: &str, why: &str) -> Error {
    let hint = "nothing was changed; compare the two versions and make the edit by hand";
    Error::new(ErrorCode::MergeConflict, format!("{id}: {why}"), hint).with("id", id)
}

/// The merged bytes, or the numbers in `current` of the lines that collide.
fn merge_lines(sides: [&[u8]; 3]) -> Result<Vec<u8>, Vec<usize>> {
    let [base, current, incoming] = sides.map(|bytes| bytes.split_inclusive(|&byte| byte == b'\n').collect::<Vec<_>>());
    let (ours, theirs) = (hunks(&base, &current), hunks(&base, &incoming));
    let (mut ours, mut theirs) = (ours.iter().peekable(), theirs.iter().peekable());
    let (mut merged, mut collisions, mut position) = (Vec::new(), Vec::new(), 0);
    loop {
        let (hunk, is_ours) = match (ours.peek().copied(), theirs.peek().copied()) {
            (None, None) => break,
            (Some(a), Some(b)) if a.base == b.base && (covers(a, b) || covers(b, a)) => {
                let first_covers = covers(a, b);
                if first_covers {
                    theirs.next()
                } else {
                    ours.next()
                };
                continue;
            }
            (Some(a), Some(b)) if a.base.start < b.base.end && b.base.start < a.base.end => {
                collisions.push(a.first_line);
                if a.base.end <= b.base.end {
                    ours.next()
                } else {
                    theirs.next()
                };
                continue;
            }
            (Some(a), Some(b)) if (b.base.start, b.base.end) < (a.base.start, a.base.end) => (b, false),
            (Some(a), _) => (a, true),
            (None, Some(b)) => (b, false),
        };
        if is_ours {
            ours.next()
        } else {
            theirs.next()
        };
        merged.extend(&base[position.min(hunk.base.start)..hunk.base.start]);
        merged.extend(hunk.lines);
        position = hunk.base.end;
    }
    merged.extend(&base[position..]);
    // A last line without a newline must not be glued to a line from the other side.
    if merged.iter().rev().skip(1).any(|line: &&[u8]| !line.ends_with(b"\n")) {
        collisions.push(current.len().max(1));
    }
    collisions.dedup();
    if collisions.is_empty() { Ok(merged.concat()) } else { Err(collisions) }
}

/// Whether `outer` already does what `inner` does to the same lines.
fn covers(outer: &Hunk<'_>, inner: &Hunk<'_>) -> bool {
    outer.lines == inner.lines
        || (outer.base.is_empty() && (outer.lines.starts_with(inner.lines) || outer.lines.ends_with(inner.lines)))
}

fn hunks<'a>(base: &[&'a [u8]], side: &'a [&'a [u8]]) -> Vec<Hunk<'a>> {
    let mut hunks: Vec<Hunk<'a>> = Vec::new();
    let (mut old, mut new) = (0, 0);
    for op in capture_diff_slices_deadline(Algorithm::Myers, base, side, Some(Instant::now() + DIFF_TIME)) {
        let (old_end, new_end) = (old + op.old_range().len(), new + op.new_range().len());
        if op.tag() != DiffTag::Equal {
            let (start, first) = match hunks.pop_if(|last| last.base.end == old) {
                Some(last) => (last.base.start, last.first_line - 1),
                None => (old, new),
            };
            hunks.push(Hunk { base: start..old_end, lines: &side[first..new_end], first_line: first + 1 });
        }
        (old, new) = (old_end, new_end);
    }
    hunks
}

#[cfg(test)]
mod tests {
    use soulfs_vfs::Detail;

    use super::*;

    fn merged(base: &str, current: &str, incoming: &str) -> Result<String> {
        merge("n", base.as_bytes(), current.as_bytes(), incoming.as_bytes()).map(|it| String::from_utf8(it).unwrap())
    }

    #[test]
    fn changes_to_different_lines_merge_even_when_they_touch() {
        for (base, current, incoming, result) in [
            ("a\nb\nc\n", "A\nb\nc\n", "a\nb\nC\n", "A\nb\nC\n"),
            ("a\nb\n", "A\nb\n", "a\nB\n", "A\nB\n"),
            ("a\nmine\n", "a\nmine\nyours\n", "a\n", "a\nyours\n"),
            ("a\n", "a\nx\n", "a\ny\n", "a\nx\ny\n"),
            ("a\n", "a\nx\ny\n", "a\ny\n", "a\nx\ny\n"),
            ("a\nb\nc\n", "a\nB\nc\nd\n", "a\nB\nc\n", "a\nB\nc\nd\n"),
            ("a\r\nb\r\n", "new\r\na\r\nb\r\n", "b\r\n", "new\r\nb\r\n"),
        ] {
            assert_eq!(merged(base, current, incoming).unwrap(), result, "{base:?} {current:?} {incoming:?}");
        }
    }

    #[test]
    fn changes_to_the_same_lines_collide_by_number() {
        for (base, current, incoming, line) in [
            ("a\nb\nc\n", "z\na\nX\nc\n", "a\nY\nc\n", 3_u64),
            ("a\nb\nc\n", "a\nX\nc\n", "a\nc\n", 2),
            ("a\nb\nc\nd\n", "a\nb\nnew\nc\nd\n", "a\nd\n", 3),
            ("a\n", "a\nx", "a\ny\n", 2),
        ] {
            let error = merged(base, current, incoming).unwrap_err();
            assert_eq!(error.detail("lines"), Some(&Detail::from(vec![line])), "{base:?} {current:?} {incoming:?}");
        }
    }

    #[test]
    fn the_encoding_survives() {
        let [base, current, incoming, result] =
            ["a\nb\n", "é\nb\n", "a\nü\n", "é\nü\n"].map(|text| Encoding::Utf16Le.encode(text));
        assert_eq!(merge("n", &base, &current, &incoming).unwrap(), result);
        assert_eq!(merge("n", b"\xfc\nb\n", b"\xfc\nb\nc\n", b"\xfc\n").unwrap(), b"\xfc\nc\n");
    }
}
