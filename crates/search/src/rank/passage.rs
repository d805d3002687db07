//! Scoring the best stretch of a note, from the positions of the query's terms in it.

use std::ops::RangeInclusive;

/// How little a term's second occurrence in a passage adds: BM25's `k1`.
const SATURATION: f32 = 0.5;
/// How many pieces may come between two words that are neighbours in the query.
const SLACK: u32 = 2;

/// A position, and the number of the term there. A note's are sorted.
pub(super) type Occurrence = (u32, u32);

/// A term as passages see it.
pub(super) struct WeighedTerm {
    pub(super) value: f32,
    /// Its word's position in the query.
    pub(super) position: Option<u32>,
    /// The term of the word before it.
    pub(super) follows: Option<u32>,
}

/// The score and the positions of the best stretch of at most `width` pieces.
///
/// `counts` says how often each term is taken to be in every stretch, as one in the note's title is.
pub(super) fn best(
    occurrences: &[Occurrence],
    wanted: &[WeighedTerm],
    mut counts: Vec<u32>,
    width: u32,
) -> (f32, Option<RangeInclusive<u32>>) {
    let share = |count: u32| count as f32 * (1.0 + SATURATION) / (count as f32 + SATURATION);
    let gain = |term: u32, count: u32| wanted[term as usize].value * (share(count + 1) - share(count));
    let mut score: f32 = wanted.iter().zip(&counts).map(|(term, count)| term.value * share(*count)).sum();
    let (mut best, mut first) = ((score, None), 0);
    for &(position, term) in occurrences {
        score += gain(term, counts[term as usize]);
        counts[term as usize] += 1;
        while occurrences[first].0 + width <= position {
            let left = occurrences[first].1;
            counts[left as usize] -= 1;
            score -= gain(left, counts[left as usize]);
            first += 1;
        }
        // The margin keeps the first of equal stretches, whatever the rounding.
        if score > best.0 * 1.0001 {
            best = (score, Some(occurrences[first].0..=position));
        }
    }
    best
}

/// Rewards words that are as close in the note as in the query: fully if also in its order, and otherwise by half.
pub(super) fn phrases(occurrences: &[Occurrence], wanted: &[WeighedTerm]) -> f32 {
    let mut earned = vec![0f32; wanted.len()];
    for (nth, &(position, term)) in occurrences.iter().enumerate() {
        for &(earlier, other) in occurrences[..nth].iter().rev().take_while(|it| position - it.0 <= 4 * SLACK) {
            for (first, second, share) in [(other, term, 1.0), (term, other, 0.5)] {
                let (before, after) = (&wanted[first as usize], &wanted[second as usize]);
                if after.follows == Some(first)
                    && let (Some(from), Some(to)) = (before.position, after.position)
                    && position - earlier <= to.saturating_sub(from) + SLACK
                {
                    let exactness = if position - earlier == to.saturating_sub(from) { 1.0 } else { 0.7 };
                    let value = share * exactness * before.value.min(after.value);
                    earned[second as usize] = earned[second as usize].max(value);
                }
            }
        }
    }
    earned.iter().sum()
}
