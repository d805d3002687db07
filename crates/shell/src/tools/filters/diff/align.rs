//! Which lines of two files belong together. Equal lines have equal numbers here.
//!
//! There are often several ways that are equally short, and people compare `diff`'s output, so this takes the one that
//! GNU's takes. It sets aside the lines that are unlikely to match, aligns the rest by the linear-space method in
//! Myers's "An O(ND) Difference Algorithm and Its Variations", and then slides the changes together.

use std::ops::Range;

/// At this many edits from either end, GNU's `diff` settles for a guess.
const MAX_EDITS: isize = 4096;

/// For each line of both files, whether it has no partner. `None` if the files are too different to tell.
pub(super) fn changed_lines(old: &[usize], new: &[usize], is_minimal: bool) -> Option<[Vec<bool>; 2]> {
    let candidates_of = |lines: &[usize], other: &[usize]| -> Vec<usize> {
        let chances = if is_minimal { vec![Chance::Fair; lines.len()] } else { chances(lines, other) };
        (0..lines.len()).filter(|index| chances[*index] == Chance::Fair).collect()
    };
    let (old_candidates, new_candidates) = (candidates_of(old, new), candidates_of(new, old));
    let old_rest: Vec<usize> = old_candidates.iter().map(|index| old[*index]).collect();
    let new_rest: Vec<usize> = new_candidates.iter().map(|index| new[*index]).collect();
    let mut old_changed = vec![true; old.len()];
    let mut new_changed = vec![true; new.len()];
    for (in_old, in_new) in partners(&old_rest, &new_rest)? {
        old_changed[old_candidates[in_old]] = false;
        new_changed[new_candidates[in_new]] = false;
    }
    slide_changes(old, &mut old_changed, &new_changed);
    slide_changes(new, &mut new_changed, &old_changed);
    Some([old_changed, new_changed])
}

/// How likely a line is to have a true partner.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Chance {
    Fair,
    /// The other file has many such lines, as it has blank ones, and this one stands amid new text.
    Slight,
    /// The other file has no such line.
    Absent,
}

fn chances(lines: &[usize], other: &[usize]) -> Vec<Chance> {
    let mut counts = vec![0_usize; lines.iter().chain(other).max().map_or(0, |largest| largest + 1)];
    for line in other {
        counts[*line] += 1;
    }
    let many = 5 * rough_root(lines.len() / 64);
    let chance = |line: &usize| match counts[*line] {
        0 => Chance::Absent,
        count if count > many => Chance::Slight,
        _ => Chance::Fair,
    };
    let mut chances: Vec<Chance> = lines.iter().map(chance).collect();
    for stretch in chances.split_mut(|chance| *chance == Chance::Fair) {
        let start = stretch.iter().position(|chance| *chance == Chance::Absent).unwrap_or(stretch.len());
        let end = stretch.iter().rposition(|chance| *chance == Chance::Absent).map_or(start, |last| last + 1);
        stretch[..start].fill(Chance::Fair);
        stretch[end..].fill(Chance::Fair);
        reconsider(&mut stretch[start..end]);
    }
    chances
}

/// The largest power of two whose square is at most `number`, and at least 1.
fn rough_root(number: usize) -> usize {
    1 << (number.max(1).ilog2() / 2)
}

/// Gives common lines amid new text a fair chance if they are many, stand together, or are near its edges.
fn reconsider(stretch: &mut [Chance]) {
    let are_many = stretch.iter().filter(|chance| **chance == Chance::Slight).count() * 4 > stretch.len();
    let longest_group = if are_many { 0 } else { rough_root(stretch.len() / 4) };
    for group in stretch.split_mut(|chance| *chance == Chance::Absent) {
        if group.len() > longest_group {
            group.fill(Chance::Fair);
        }
    }
    reconsider_edge(stretch.iter_mut());
    reconsider_edge(stretch.iter_mut().rev());
}

/// The edge ends after three new lines in a row, or at the first new line after eight lines.
fn reconsider_edge<'a>(inwards: impl Iterator<Item = &'a mut Chance>) {
    let mut new_in_a_row = 0;
    for (depth, chance) in inwards.enumerate() {
        if *chance != Chance::Absent {
            *chance = Chance::Fair;
            new_in_a_row = 0;
        } else if depth >= 8 || new_in_a_row == 2 {
            return;
        } else {
            new_in_a_row += 1;
        }
    }
}

/// The pairs of indices of a longest common subsequence, in no order.
fn partners(old: &[usize], new: &[usize]) -> Option<Vec<(usize, usize)>> {
    let mut pairs = Vec::new();
    let mut parts = vec![(0..old.len(), 0..new.len())];
    while let Some((mut left, mut right)) = parts.pop() {
        while !left.is_empty() && !right.is_empty() && old[left.start] == new[right.start] {
            pairs.extend(left.next().zip(right.next()));
        }
        while !left.is_empty() && !right.is_empty() && old[left.end - 1] == new[right.end - 1] {
            pairs.extend(left.next_back().zip(right.next_back()));
        }
        if !left.is_empty() && !right.is_empty() {
            let (x, y) = middle(&old[left.clone()], &new[right.clone()])?;
            parts.push((left.start..left.start + x, right.start..right.start + y));
            parts.push((left.start + x..left.end, right.start + y..right.end));
        }
    }
    Some(pairs)
}

/// A search from one corner of the edit graph, in coordinates that count from that corner.
struct Frontier {
    /// For each diagonal `x - y`, shifted by `origin`, the furthest `x` that the edits so far reach.
    furthest: Vec<isize>,
    origin: isize,
    /// The outermost diagonals of the last step, in which every second one was advanced.
    low: isize,
    high: isize,
}

impl Frontier {
    fn new(most_edits: isize) -> Self {
        let mut furthest = vec![-1; 2 * most_edits as usize + 3];
        furthest[most_edits as usize + 1] = 0;
        Self { furthest, origin: most_edits + 1, low: 0, high: 0 }
    }

    fn at(&self, diagonal: isize) -> isize {
        self.furthest[(diagonal + self.origin) as usize]
    }

    /// Allows one more edit in a graph of this size. `is_match` compares two lines.
    fn advance(&mut self, width: isize, height: isize, is_match: impl Fn(usize, usize) -> bool) {
        self.low += if self.low > -height { -1 } else { 1 };
        self.high += if self.high < width { 1 } else { -1 };
        for diagonal in (self.low..=self.high).step_by(2) {
            let mut x = self.at(diagonal + 1).max(self.at(diagonal - 1) + 1);
            while x < width && x - diagonal < height && is_match(x as usize, (x - diagonal) as usize) {
                x += 1;
            }
            self.furthest[(diagonal + self.origin) as usize] = x;
        }
    }
}

/// A point halfway along a shortest path between files whose first lines differ, and whose last lines do.
fn middle(old: &[usize], new: &[usize]) -> Option<(usize, usize)> {
    let (width, height) = (old.len() as isize, new.len() as isize);
    let most_edits = MAX_EDITS.min(width + height);
    let (mut forward, mut backward) = (Frontier::new(most_edits), Frontier::new(most_edits));
    // The forward diagonal `d` is the backward diagonal `skew - d`. Of those on which both meet, the highest is taken.
    let skew = width - height;
    let meeting = |forward: &Frontier, backward: &Frontier| {
        let shared = forward.low.max(skew - backward.high)..=forward.high.min(skew - backward.low);
        shared.rev().step_by(2).find(|diagonal| forward.at(*diagonal) + backward.at(skew - diagonal) >= width)
    };
    let point = |x: isize, diagonal: isize| (x as usize, (x - diagonal) as usize);
    let is_odd = skew % 2 != 0;
    for _ in 0..most_edits {
        forward.advance(width, height, |x, y| old[x] == new[y]);
        if is_odd && let Some(diagonal) = meeting(&forward, &backward) {
            return Some(point(forward.at(diagonal), diagonal));
        }
        backward.advance(width, height, |x, y| old[old.len() - 1 - x] == new[new.len() - 1 - y]);
        if !is_odd && let Some(diagonal) = meeting(&forward, &backward) {
            return Some(point(width - backward.at(skew - diagonal), diagonal));
        }
    }
    None
}

/// A run of changed lines, which can slide where the line that it would take in equals the one that it would let go.
struct Run<'a> {
    lines: &'a [usize],
    changed: &'a mut [bool],
    span: Range<usize>,
    /// How many unchanged lines are before it.
    gap: usize,
}

impl Run<'_> {
    /// Takes in the runs that it touches.
    fn merge(&mut self) {
        while self.span.start > 0 && self.changed[self.span.start - 1] {
            self.span.start -= 1;
        }
        while self.changed.get(self.span.end) == Some(&true) {
            self.span.end += 1;
        }
    }

    fn slide_up(&mut self) -> bool {
        let Range { start, end } = self.span;
        let can_slide = start > 0 && self.lines[start - 1] == self.lines[end - 1];
        if can_slide {
            self.changed.swap(start - 1, end - 1);
            self.span = start - 1..end - 1;
            self.gap -= 1;
            self.merge();
        }
        can_slide
    }

    fn slide_down(&mut self) -> bool {
        let Range { start, end } = self.span;
        let can_slide = self.lines.get(end) == Some(&self.lines[start]);
        if can_slide {
            self.changed.swap(start, end);
            self.span = start + 1..end + 1;
            self.gap += 1;
            self.merge();
        }
        can_slide
    }
}

/// Joins the runs that can be joined. Each ends up at the last place where it faces a change, or else as late as it can.
fn slide_changes(lines: &[usize], changed: &mut [bool], other_changed: &[bool]) {
    let faces_change: Vec<bool> = other_changed.split(|is_changed| !is_changed).map(|run| !run.is_empty()).collect();
    let mut run = Run { lines, changed, span: 0..0, gap: 0 };
    while let Some(distance) = run.changed[run.span.end..].iter().position(|is_changed| *is_changed) {
        let start = run.span.end + distance;
        run.span = start..start;
        run.gap += distance;
        run.merge();
        let highest_gap = loop {
            let length = run.span.len();
            while run.slide_up() {}
            let highest_gap = run.gap;
            while run.slide_down() {}
            if run.span.len() == length {
                break highest_gap;
            }
        };
        if let Some(best) = (highest_gap..=run.gap).rfind(|gap| faces_change[*gap]) {
            while run.gap > best && run.slide_up() {}
        }
    }
}
