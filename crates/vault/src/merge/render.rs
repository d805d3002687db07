//! Writes the merged lines out, with their endings.

use super::combine::MergeStep;
use super::lines::{Line, LineEnding, MergeVersions, Side};

/// A line of the merged text.
enum Merged {
    /// One that both sides kept, as each version has it.
    Kept { base: Line, current: Line, incoming: Line },
    /// One that a side wrote. `is_extra` says that it took no other line's place.
    Written { side: Side, line: Line, is_extra: bool },
}

/// Applies `steps` to the base.
///
/// A line has the ending that a side changed it to, or else its own. If a side converted the whole note, the other
/// side's new lines are converted too.
pub(super) fn bytes(versions: &MergeVersions<'_>, steps: &[MergeStep]) -> Vec<u8> {
    let lines = merged_lines(versions, steps);
    let [current_style, incoming_style] = [Side::Current, Side::Incoming].map(|it| converted_to(versions, it, &lines));
    let mut all_lines = versions.current.iter().chain(&versions.incoming).chain(&versions.base);
    let mut last_ending = all_lines.find_map(|line| line.ending).unwrap_or(LineEnding::Lf);

    let mut bytes = Vec::new();
    for (index, merged) in lines.iter().enumerate() {
        let (line, ending) = match *merged {
            Merged::Kept { base, current, incoming } => {
                let changed =
                    [current.ending, incoming.ending].into_iter().flatten().find(|it| Some(*it) != base.ending);
                (base, current_style.or(incoming_style).or(changed).or(base.ending))
            }
            Merged::Written { side: Side::Current, line, .. } => (line, incoming_style.or(line.ending)),
            Merged::Written { side: Side::Incoming, line, .. } => (line, current_style.or(line.ending)),
        };
        let words = versions.words(line.text);
        bytes.extend_from_slice(words);
        // An empty line is nothing without its ending.
        if index + 1 == lines.len() && !words.is_empty() && lacks_final_newline(versions, merged) {
            break;
        }
        last_ending = ending.unwrap_or(last_ending);
        bytes.extend_from_slice(if last_ending == LineEnding::CrLf { b"\r\n" } else { b"\n" });
    }
    bytes
}

fn merged_lines(versions: &MergeVersions<'_>, steps: &[MergeStep]) -> Vec<Merged> {
    let mut lines = Vec::new();
    // For each side, where its last hunk ended in the base and in that side.
    let (mut current_end, mut incoming_end) = ((0, 0), (0, 0));
    let mut steps = steps.iter();
    loop {
        let step = steps.next();
        let next_change = step.map_or(versions.base.len(), |step| step.hunk.base.start);
        for index in current_end.0.max(incoming_end.0)..next_change {
            lines.push(Merged::Kept {
                base: versions.base[index],
                current: versions.current[current_end.1 + index - current_end.0],
                incoming: versions.incoming[incoming_end.1 + index - incoming_end.0],
            });
        }
        let Some(MergeStep { side, hunk, is_repeat }) = step else { return lines };
        match side {
            Side::Current => current_end = (hunk.base.end, hunk.side.end),
            Side::Incoming => incoming_end = (hunk.base.end, hunk.side.end),
        }
        if !is_repeat {
            for (offset, &line) in versions.side(*side)[hunk.side.clone()].iter().enumerate() {
                lines.push(Merged::Written { side: *side, line, is_extra: offset >= hunk.base.len() });
            }
        }
    }
}

/// The one ending that all of a side's lines have, if that side converted the note to it.
fn converted_to(versions: &MergeVersions<'_>, side: Side, lines: &[Merged]) -> Option<LineEnding> {
    let mut endings = versions.side(side).iter().filter_map(|line| line.ending);
    let style = endings.next()?;
    let was_converted = |merged: &Merged| match merged {
        Merged::Kept { base, current, incoming } => {
            let now = if side == Side::Current { current.ending } else { incoming.ending };
            now.is_some() && base.ending.is_some() && now != base.ending
        }
        Merged::Written { .. } => false,
    };
    let mut base_endings = versions.base.iter().filter_map(|line| line.ending).peekable();
    let is_new_style = base_endings.peek().is_some() && base_endings.all(|ending| ending != style);
    let has_one_style = endings.all(|ending| ending == style);
    (has_one_style && (is_new_style || lines.iter().any(was_converted))).then_some(style)
}

/// Whether the merged text ends without a newline after its `last` line.
fn lacks_final_newline(versions: &MergeVersions<'_>, last: &Merged) -> bool {
    if let Merged::Written { line, is_extra: true, .. } = last {
        return line.ending.is_none();
    }
    let lacks = |lines: &[Line]| lines.last().map(|line| line.ending.is_none());
    let in_base = lacks(&versions.base).unwrap_or(false);
    let was_changed = [&versions.current, &versions.incoming].iter().any(|side| lacks(side) == Some(!in_base));
    in_base != was_changed
}
