//! Tells an edited line from a new one, by the words that it shares with an old one.

use std::collections::BTreeSet;

/// Past this many pairs of lines, none are compared.
pub(super) const MOST_PAIRS: usize = 1 << 20;

/// The words of a line in lower case, without punctuation.
pub(super) struct LineWords(BTreeSet<String>);

impl LineWords {
    pub(super) fn of(line: &[u8]) -> Self {
        let line = String::from_utf8_lossy(line).to_lowercase();
        Self(line.split(|it: char| !it.is_alphanumeric()).filter(|word| !word.is_empty()).map(Into::into).collect())
    }

    /// How alike two lines are, from 1 to 1,000, or 0 unless most words of the shorter are in the longer.
    pub(super) fn likeness(&self, other: &Self) -> usize {
        let shared = self.0.intersection(&other.0).count();
        if 2 * shared <= self.0.len().min(other.0.len()) {
            return 0;
        }
        (2000 * shared).div_ceil(self.0.len() + other.0.len())
    }
}

/// Pairs each `old` line with the `new` line that it became, where each is more like the other than like any third.
///
/// Gives `None` if the lines changed their order, or are too many.
pub(super) fn edited_lines(old: &[LineWords], new: &[LineWords]) -> Option<Vec<(usize, usize)>> {
    if old.len().saturating_mul(new.len()) > MOST_PAIRS {
        return None;
    }
    let mut pairs = Vec::new();
    for (from, line) in old.iter().enumerate() {
        if let Some(to) = most_like(line, new)
            && most_like(&new[to], old) == Some(from)
        {
            pairs.push((from, to));
        }
    }
    pairs.is_sorted_by_key(|&(_, to)| to).then_some(pairs)
}

/// The index of the one candidate that is most like `line`.
fn most_like(line: &LineWords, candidates: &[LineWords]) -> Option<usize> {
    let (mut best, mut best_likeness) = (None, 0);
    for (index, candidate) in candidates.iter().enumerate() {
        let likeness = line.likeness(candidate);
        if likeness > best_likeness {
            (best, best_likeness) = (Some(index), likeness);
        } else if likeness == best_likeness {
            best = None;
        }
    }
    best
}
