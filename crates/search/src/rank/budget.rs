//! Which terms there is time for in a hurry. In a small index that is all of them.

use soulfs_vfs::Result;

use super::question::{self, Term};
use crate::index::Segment;

/// Up to this many bytes of notes, a word's relatives are looked for.
const SMALL_INDEX_BYTES: u64 = 8 << 20;
/// How many bytes of postings are read, besides those of rare words. They take about a millisecond.
const POSTINGS_BYTES: u64 = 96 << 10;

/// The terms of `query`, in order, without the commonest ones if their postings would take too long to read.
pub(super) fn affordable_terms(query: &str, segments: &[&Segment]) -> Result<Vec<Term>> {
    let is_small = segments.iter().map(|segment| segment.note_bytes).sum::<u64>() <= SMALL_INDEX_BYTES;
    let terms = question::terms(query, if is_small { segments } else { &[] })?;
    let mut costs = Vec::new();
    for (number, term) in terms.iter().enumerate() {
        costs.push((cost_of(term, segments)?, number));
    }
    costs.sort_unstable();
    let (mut is_affordable, mut spent) = (vec![false; terms.len()], 0);
    for (cost, number) in costs {
        spent += cost;
        is_affordable[number] = spent <= POSTINGS_BYTES;
    }
    Ok(terms.into_iter().zip(is_affordable).filter(|(_, is_affordable)| *is_affordable).map(|(term, _)| term).collect())
}

/// The bytes of a term's postings, counted no further than it takes to know that they are too many.
fn cost_of(term: &Term, segments: &[&Segment]) -> Result<u64> {
    let mut cost = 0;
    for segment in segments {
        for key in &term.keys {
            cost += segment.postings_bytes(key)?;
        }
        if cost > POSTINGS_BYTES {
            break;
        }
    }
    Ok(cost)
}
