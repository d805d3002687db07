//! Finding each hunk's place in a text. A hunk fits with all its context or not at all.

use super::parse::{PatchHunk, PatchLine};
use crate::tools::filters::input::whole_lines;

pub(super) struct Patched {
    pub(super) text: Vec<u8>,
    /// A message for each hunk that was not where it said.
    pub(super) moves: Vec<String>,
}

/// Applies `hunks` to `text`, or gives the number of the first one that does not fit.
pub(super) fn apply(text: &[u8], hunks: &[PatchHunk]) -> Result<Patched, usize> {
    let old: Vec<PatchLine> = whole_lines(text, b'\n').map(PatchLine::of).collect();
    let mut new: Vec<PatchLine> = Vec::new();
    let mut moves = Vec::new();
    // How many of the old lines are dealt with. The next hunk may share the trailing context of the last.
    let mut done = 0;
    let mut offset = 0;
    for (number, hunk) in (1_usize..).zip(hunks) {
        let guess = hunk.old.start.saturating_add_signed(offset);
        let start = locate(&old, hunk, guess).filter(|start| *start >= done).ok_or(number)?;
        offset = start as isize - hunk.old.start as isize;
        new.extend(&old[done..start]);
        if offset != 0 {
            let unit = if offset == 1 { "line" } else { "lines" };
            moves.push(format!("Hunk #{number} succeeded at {} (offset {offset} {unit}).", new.len() + 1));
        }
        new.extend(&hunk.new.lines[..hunk.new.lines.len() - hunk.trailing]);
        done = start + hunk.old.lines.len() - hunk.trailing;
    }
    new.extend(&old[done..]);
    let mut text = Vec::with_capacity(text.len());
    for (index, line) in new.iter().enumerate() {
        text.extend_from_slice(line.text);
        if line.has_newline {
            text.push(b'\n');
        } else if index + 1 < new.len() {
            return Err(hunks.len());
        }
    }
    Ok(Patched { text, moves })
}

/// The place nearest to `guess` that has the hunk's old lines. Of two that are as near, it is the later one.
fn locate(lines: &[PatchLine], hunk: &PatchHunk, guess: usize) -> Option<usize> {
    let wanted = &hunk.old.lines[..];
    let last = lines.len().checked_sub(wanted.len())?;
    let fits = |start: &usize| *start <= last && lines[*start..].starts_with(wanted);
    if wanted.is_empty() {
        return Some(guess).filter(fits);
    }
    // Less context on one side means that the file ends there.
    if hunk.leading < hunk.trailing && hunk.old.start == 0 {
        return Some(0).filter(fits);
    }
    if hunk.trailing < hunk.leading {
        return Some(last).filter(fits);
    }
    let guess = guess.min(last);
    (0..=last).flat_map(|distance| [Some(guess + distance), guess.checked_sub(distance)]).flatten().find(fits)
}
