//! Which reads a piece of data was made from.

use std::ops::Range;

use serde::{Deserialize, Serialize};

/// A set of a run's reads, by their numbers.
///
/// Each variable, pipe and write has one. From them the host can tell that a run has destroyed a file, and has left what
/// it made from that file only in scratch space.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Sources {
    /// Sorted, and neither overlapping nor touching. A command's reads follow each other, so there are few.
    runs: Vec<Range<u32>>,
}

impl Sources {
    /// The reads with these numbers.
    pub fn of(numbers: Range<u32>) -> Self {
        Self { runs: if numbers.is_empty() { Vec::new() } else { vec![numbers] } }
    }

    /// The numbers, as sorted ranges.
    pub fn runs(&self) -> &[Range<u32>] {
        &self.runs
    }

    /// Adds the reads of `other`.
    pub fn add(&mut self, other: &Self) {
        for run in &other.runs {
            let first = self.runs.partition_point(|own| own.end < run.start);
            let after = self.runs.partition_point(|own| own.start <= run.end);
            let mut joined = run.clone();
            if first < after {
                joined.start = joined.start.min(self.runs[first].start);
                joined.end = joined.end.max(self.runs[after - 1].end);
            }
            self.runs.splice(first..after, [joined]);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::Sources;

    #[test]
    fn runs_that_touch_or_overlap_become_one() {
        let mut sources = Sources::default();
        for run in [8..9, 0..2, 4..5, 12..13, 2..3, 4..8] {
            sources.add(&Sources::of(run));
        }
        assert_eq!(sources.runs(), [0..3, 4..9, 12..13]);
    }
}
