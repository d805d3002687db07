//! Choosing the revision against which the next one is patched.
//!
//! Revisions have rising numbers, which fall into spans of 1, 32, 1,024 and so on. A revision that is the first in a
//! span is patched against the first in the last span of that width.

const SPAN_BITS: u32 = 5;
const SPAN: u64 = 1 << SPAN_BITS;

/// How many patches lead to the revision `number`, where a note's revisions count up from a whole one, numbered 0.
pub(crate) fn patches_up_to(mut number: u64) -> usize {
    let mut patches = 0;
    while number > 0 {
        patches += number % SPAN;
        number /= SPAN;
    }
    patches as usize
}

/// The power of 32 that is the width of the widest spans which part two numbers.
fn level_between(a: u64, b: u64) -> u32 {
    (a ^ b).checked_ilog2().unwrap_or(0) / SPAN_BITS
}

/// The revisions of one note that a later one may be patched against, where the numbers have gaps. They are few: the
/// first in each span that holds the latest.
pub(crate) struct Bases<T>(Vec<(u64, T)>);

impl<T> Bases<T> {
    /// Starts from a revision that is stored whole.
    pub(crate) fn new(number: u64, revision: T) -> Self {
        Self(vec![(number, revision)])
    }

    /// The base for the revision `number`, which is later than all here.
    pub(crate) fn base_for(&self, number: u64) -> &T {
        &self.0[self.index_for(number)].1
    }

    /// Adds a revision that is patched against [`base_for`](Self::base_for) its number.
    pub(crate) fn push(&mut self, number: u64, revision: T) {
        let index = self.index_for(number);
        let level = |index: usize| level_between(self.0[index].0, number);
        let is_first_in_wider_span = index == 0 || level(index - 1) > level(index);
        self.0.truncate(if is_first_in_wider_span { index + 1 } else { index });
        self.0.push((number, revision));
    }

    pub(crate) fn iter(&self) -> impl Iterator<Item = &T> {
        self.0.iter().map(|(_, revision)| revision)
    }

    fn index_for(&self, number: u64) -> usize {
        let (latest, _) = self.0[self.0.len() - 1];
        let bits = SPAN_BITS * level_between(latest, number);
        let span_start = latest >> bits << bits;
        self.0.partition_point(|&(earlier, _)| earlier < span_start)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn both_ways_of_choosing_agree_where_numbers_have_no_gaps() {
        let mut depths = Bases::new(0, 0);
        for number in 1..40_000 {
            let depth = depths.base_for(number) + 1;
            assert_eq!(depth, patches_up_to(number));
            depths.push(number, depth);
        }
    }

    #[test]
    fn chains_stay_short_and_span_each_gap_only_a_few_times() {
        let mut random = fastrand::Rng::with_seed(1);
        for widest_gap in [1, 3, 40, 5_000] {
            let (mut number, mut spanned) = (7, 0);
            let mut bases = Bases::new(number, (number, 0));
            for _ in 0..20_000 {
                number += random.u64(1..=widest_gap);
                let (base, depth) = *bases.base_for(number);
                spanned += number - base;
                bases.push(number, (number, depth + 1));
                let levels = u64::from(level_between(0, number) + 1);
                assert!(depth < 31 * levels && spanned <= levels * number);
                assert!(bases.iter().count() as u64 <= levels + 1);
            }
        }
    }
}
