//! Finds a cheapest way to turn one run of lines into another.

use std::ops::Range;

use super::lines::Line;

/// What it costs to add or remove a line. The smaller costs only break ties.
const CHANGE: u64 = 1 << 38;
/// What it costs to keep a line that is under another heading afterwards.
const OTHER_SECTION: u64 = 1 << 19;
const UNREACHABLE: u64 = u64::MAX / 2;

/// Up to this many pairs of lines, no short cut is taken.
const FEW_CELLS: usize = 1 << 16;
/// Past this many pairs of lines the search gives up, which can only make a merge collide.
const MOST_CELLS: usize = 1 << 23;

/// How changes are counted.
#[derive(Clone, Copy, Debug)]
pub(super) enum Measure {
    /// As many lines as possible are kept.
    MostKept,
    /// Replacing a line is one change, like adding or removing one.
    FewestEdits,
}

/// Where a change goes that could be in several places, such as the removal of one of three equal lines.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Lean {
    Late,
    Early,
}

#[derive(Clone, Copy)]
enum DiffMove {
    Keep,
    Replace,
    Remove,
    Add,
}

/// Gives the lines that are kept, by their index in `old` and in `new`, or `None` if that takes too long.
pub(super) fn kept_lines(old: &[Line], new: &[Line], measure: Measure, lean: Lean) -> Option<Vec<(usize, usize)>> {
    if lean == Lean::Late {
        return keeping_early_lines(old, new, measure);
    }
    let [old_reversed, new_reversed] = [old, new].map(|lines| lines.iter().rev().copied().collect::<Vec<_>>());
    let kept = keeping_early_lines(&old_reversed, &new_reversed, measure)?;
    Some(kept.into_iter().rev().map(|(from, to)| (old.len() - 1 - from, new.len() - 1 - to)).collect())
}

fn keeping_early_lines(old: &[Line], new: &[Line], measure: Measure) -> Option<Vec<(usize, usize)>> {
    // Keeping a common start never costs a change, though it may overlook a tie-break.
    let is_large = old.len().saturating_mul(new.len()) > FEW_CELLS;
    let start = if is_large { old.iter().zip(new).take_while(|(a, b)| a.text == b.text).count() } else { 0 };
    let mut kept: Vec<_> = (0..start).map(|index| (index, index)).collect();
    let (old, new) = (&old[start..], &new[start..]);

    let mut slack = 4;
    loop {
        let table = MoveTable::fill(old, new, measure, slack)?;
        // A way that leaves the band has at least so many changes.
        let changes_outside = old.len().abs_diff(new.len()) + 2 * (slack + 1);
        let is_whole = slack >= old.len().min(new.len());
        if is_whole || table.cost / CHANGE + 1 < changes_outside as u64 {
            kept.extend(table.kept().into_iter().map(|(from, to)| (start + from, start + to)));
            return Some(kept);
        }
        slack *= 4;
    }
}

/// The best next move from each pair of places in a band around the diagonal.
struct MoveTable {
    old_len: usize,
    new_len: usize,
    /// How far the band reaches beyond what the difference in length needs.
    slack: usize,
    /// Row after row, each for one place in the old lines.
    moves: Vec<DiffMove>,
    row_starts: Vec<usize>,
    /// Of the whole way.
    cost: u64,
}

impl MoveTable {
    /// The places in the new lines that the band has for a place in the old.
    fn band(&self, row: usize) -> Range<usize> {
        let first = row.saturating_sub(self.old_len.saturating_sub(self.new_len) + self.slack);
        let last = row + self.new_len.saturating_sub(self.old_len) + self.slack;
        first..last.min(self.new_len) + 1
    }

    fn fill(old: &[Line], new: &[Line], measure: Measure, slack: usize) -> Option<Self> {
        let (old_len, new_len) = (old.len(), new.len());
        let mut table = Self { old_len, new_len, slack, moves: Vec::new(), row_starts: Vec::new(), cost: 0 };
        let mut cells = 0;
        for row in 0..=old_len {
            table.row_starts.push(cells);
            cells += table.band(row).len();
            if cells > MOST_CELLS {
                return None;
            }
        }
        table.moves = vec![DiffMove::Keep; cells];
        let replacing = match measure {
            Measure::MostKept => 2 * CHANGE - 1,
            Measure::FewestEdits => CHANGE - 1,
        };

        // The cost from each place in this row, and in the one below, to the end. Bands only move left, so what lies
        // left of one is still unreachable.
        let (mut here, mut below) = (vec![UNREACHABLE; new_len + 2], vec![UNREACHABLE; new_len + 2]);
        for row in (0..=old_len).rev() {
            let band = table.band(row);
            here[band.end] = UNREACHABLE;
            for column in band.clone().rev() {
                let mut best = match (old.get(row), new.get(column)) {
                    (None, None) => (0, DiffMove::Keep),
                    (Some(from), Some(to)) if from.text == to.text => {
                        let penalty = if from.section == to.section { 0 } else { OTHER_SECTION };
                        (below[column + 1] + penalty, DiffMove::Keep)
                    }
                    (Some(_), Some(_)) => (below[column + 1] + replacing, DiffMove::Replace),
                    _ => (UNREACHABLE, DiffMove::Keep),
                };
                for other in [(below[column] + CHANGE, DiffMove::Remove), (here[column + 1] + CHANGE, DiffMove::Add)] {
                    if other.0 < best.0 {
                        best = other;
                    }
                }
                here[column] = best.0;
                table.moves[table.row_starts[row] + column - band.start] = best.1;
            }
            std::mem::swap(&mut here, &mut below);
        }
        table.cost = below[0];
        Some(table)
    }

    fn kept(&self) -> Vec<(usize, usize)> {
        let (mut kept, mut row, mut column) = (Vec::new(), 0, 0);
        while row < self.old_len && column < self.new_len {
            match self.moves[self.row_starts[row] + column - self.band(row).start] {
                DiffMove::Keep => {
                    kept.push((row, column));
                    (row, column) = (row + 1, column + 1);
                }
                DiffMove::Replace => (row, column) = (row + 1, column + 1),
                DiffMove::Remove => row += 1,
                DiffMove::Add => column += 1,
            }
        }
        kept
    }
}
