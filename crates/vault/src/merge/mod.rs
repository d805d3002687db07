//! Three-way merge by lines: the result is right, or it is `merge_conflict`.
//!
//! A diff guesses which line became which, and a merge that trusts one guess changes the wrong line as soon as lines
//! repeat or move. This merge keeps the doubt instead:
//!
//! 1. [`anchors`]: a line that occurs once in the base and once in a side is the same line. Those that kept their order
//!    cut the two texts into stretches. The others have moved.
//! 2. [`readings`]: a stretch that differs is explained by as few changes as possible. Where lines repeat there are
//!    several such readings. A stretch in which something moved is not explained at all.
//! 3. [`combine`]: a stretch that one side changed is taken from that side, so doubt about it costs nothing. Where the
//!    two sides' stretches meet, each reading must merge, and all to the same text.
//! 4. [`render`]: line endings and the final newline are merged apart from the lines' words, and never collide.
//!
//! Unlike git's, it merges changes that only touch: two writers adding neighbouring lines is the usual life of a
//! memory note. It does not carry a change along with a move, since a line that was removed here and added there
//! looks just the same.
//!
//! It assumes that a side did no more than its text shows. Swapping two equal lines leaves no trace, for example.
//!
//! What comes of it:
//!
//! | The two sides | Result |
//! |---|---|
//! | Changed different lines, even neighbours | Merged |
//! | Made the same change | It is made once |
//! | Added different lines at one place | Both are kept. Lines that start a new section go last |
//! | Differ in line endings, or in the final newline | Merged. If one converted the note to CRLF or LF, the other's new lines follow |
//! | Changed one line in different ways | Conflict |
//! | One moved lines, and the other changed them, added a line beside them, or changed a repeated line near them | Conflict |
//! | One changed a line that repeats, and the result depends on which of them was meant | Conflict |
//! | Added lines at one place, and one's lines are all among the other's | Conflict, since they may be the same lines |
//! | One added a line amid lines that the other rewrote, and its place among the new ones cannot be told | Conflict |

mod anchors;
mod combine;
mod fewest_changes;
mod likeness;
mod lines;
mod parts;
mod readings;
mod render;
#[cfg(test)]
mod tests;

use soulfs_vfs::{Encoding, Error, ErrorCode, Result, decode_text};

use self::combine::{Collision, ConflictCause};
use self::lines::MergeVersions;
pub use self::parts::{MergePart, merge_in_parts};

/// Whose lines come first where both sides added some at the end of the note.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum FirstAtEnd {
    Current,
    /// For lines that are being put back: what was appended since came after them.
    Incoming,
}

/// Applies the change from `base` to `incoming` to `current`. `id` names the note in an error.
pub fn merge(id: &str, base: &[u8], current: &[u8], incoming: &[u8]) -> Result<Vec<u8>> {
    merge_in_order(id, base, current, incoming, FirstAtEnd::Current)
}

/// Merges as [`merge`] does, with a choice of order.
pub(crate) fn merge_in_order(
    id: &str,
    base: &[u8],
    current: &[u8],
    incoming: &[u8],
    first: FirstAtEnd,
) -> Result<Vec<u8>> {
    if current == base || current == incoming {
        return Ok(incoming.to_vec());
    }
    if incoming == base {
        return Ok(current.to_vec());
    }
    let all = [base, current, incoming];
    let merged = match all.map(decode_text) {
        [Ok(base_text), Ok(current_text), Ok(incoming_text)] => {
            let current_kept_encoding = Encoding::of(current) == Encoding::of(base);
            let encoding = Encoding::of(if current_kept_encoding { incoming } else { current });
            let texts = [&base_text, &current_text, &incoming_text].map(|text| text.as_bytes());
            merge_lines(texts, first).map(|text| encoding.encode(&String::from_utf8_lossy(&text)))
        }
        // In UTF-16 or binary data a newline byte ends no line.
        _ if all.iter().any(|bytes| bytes.contains(&0)) => {
            Err(vec![Collision { line: 1, cause: ConflictCause::SameLines }])
        }
        _ => merge_lines(all, first),
    };
    merged.map_err(|collisions| describe(id, &collisions))
}

/// Makes the `merge_conflict` error for the note `id`.
pub(crate) fn conflict(id: &str, why: &str) -> Error {
    let hint = "nothing was changed; compare the two versions and make the edit by hand";
    Error::new(ErrorCode::MergeConflict, format!("{id}: {why}"), hint).with("id", id)
}

fn merge_lines(texts: [&[u8]; 3], first: FirstAtEnd) -> Result<Vec<u8>, Vec<Collision>> {
    let versions = MergeVersions::split(texts);
    let steps = combine::steps(&versions, first)?;
    Ok(render::bytes(&versions, &steps))
}

/// Names the colliding lines by their numbers in the current text, and says what is wrong with the first.
fn describe(id: &str, collisions: &[Collision]) -> Error {
    let mut lines: Vec<usize> = collisions.iter().map(|collision| collision.line).collect();
    lines.dedup();
    let noun = if lines.len() == 1 { "line" } else { "lines" };
    let place = format!("{noun} {}", crate::vault::some_of(&lines));
    let why = match collisions[0].cause {
        ConflictCause::SameLines => format!("both changes touch {place}"),
        ConflictCause::Moved => format!("one change touches text that the other seems to have moved, at {place}"),
        ConflictCause::Unclear => format!("the two changes fit together in more than one way, at {place}"),
    };
    conflict(id, &why).with("lines", lines)
}
