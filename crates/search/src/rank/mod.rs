//! Ranking: BM25 over whole notes, plus the best passage and the phrases of the likeliest ones.

mod passage;
mod question;

use std::ops::RangeInclusive;

use soulfs_vfs::Result;

use self::passage::{Occurrence, Wanted};
use crate::index::{Kind, Postings, Segment};

/// BM25's `k1` and `b`.
const SATURATION: f32 = 1.2;
const LENGTH_PENALTY: f32 = 0.75;
/// What a term in a note's title, aliases or file name earns besides.
const NAME: f32 = 0.5;
/// The widths and weights of passages: about a sentence or two, and about an exchange or a section.
const PASSAGES: [(u32, f32); 2] = [(25, 0.4), (90, 0.4)];
const PHRASE: f32 = 0.25;
/// The width by which a term's rarity among passages is judged, and that of the stretch that a snippet shows.
const TYPICAL_PASSAGE: u32 = 40;
/// How much of its best possible passage a note is guessed to have, before its positions are read.
const GUESS: f32 = 0.6;
/// How many notes have their positions read, unless more are asked for.
const DEPTH: usize = 100;

/// A note, by its segment's place among those ranked and its number there.
#[derive(Clone, Copy)]
pub(crate) struct Scored {
    pub(crate) segment: usize,
    pub(crate) note: u32,
    pub(crate) score: f32,
    /// The part of the score that is about the whole note.
    whole: f32,
}

/// The notes that match a query.
pub(crate) struct Ranking {
    /// By term, then by segment.
    postings: Vec<Vec<Postings>>,
    wanted: Vec<Wanted>,
    /// Those not given out yet, with guessed scores.
    rest: Vec<Scored>,
}

/// BM25's inverse frequency, in the form that is never negative.
fn rarity(having: u64, all: u64) -> f32 {
    (1.0 + (all.saturating_sub(having) as f32 + 0.5) / (having as f32 + 0.5)).ln()
}

fn passages_in(length: u32) -> u64 {
    (length / TYPICAL_PASSAGE + 1).into()
}

/// Each note of `postings` once: its number, its count, and whether a name has the term.
fn by_note(postings: &Postings) -> impl Iterator<Item = (usize, u32, bool)> {
    postings.list.chunk_by(|a, b| a.note == b.note).map(|same| {
        (same[0].note as usize, same.iter().map(|it| u32::from(it.count)).sum(), same.iter().any(|it| it.is_name))
    })
}

impl Ranking {
    /// Frequencies count only live notes, so a score does not depend on how the index came to be.
    pub(crate) fn new(query: &str, segments: &[&Segment], is_wanted: impl Fn(usize, usize) -> bool) -> Result<Self> {
        let (mut notes, mut words, mut passages) = (0, 0, 0);
        for (length, _) in segments.iter().flat_map(|it| it.lengths.iter().zip(&it.is_live)).filter(|it| *it.1) {
            (notes, words, passages) = (notes + 1, words + u64::from(*length), passages + passages_in(*length));
        }
        let average = (words as f32 / notes as f32).max(1.0);
        // For each note: its whole score, the most that one passage could be worth, and whether it is a hit.
        let mut sums: Vec<_> = segments.iter().map(|it| vec![(0f32, 0f32, false); it.lengths.len()]).collect();
        let (mut ranking, mut follows) = (Self { postings: Vec::new(), wanted: Vec::new(), rest: Vec::new() }, None);
        for term in question::terms(query, segments)? {
            let postings = segments.iter().map(|it| it.postings(Kind::Word, &term.keys)).collect::<Result<Vec<_>>>()?;
            let (mut in_notes, mut in_passages) = (0, 0);
            for (segment, postings) in segments.iter().zip(&postings) {
                for (note, count, is_name) in by_note(postings) {
                    let all = passages_in(segment.lengths[note]);
                    (in_notes, in_passages) =
                        (in_notes + 1, in_passages + if is_name { all } else { all.min(count.into()) });
                }
            }
            let (whole, value) = (term.weight * rarity(in_notes, notes), term.weight * rarity(in_passages, passages));
            for ((segment, postings), sums) in segments.iter().zip(&postings).zip(&mut sums) {
                for (note, count, is_name) in by_note(postings) {
                    let length = 1.0 - LENGTH_PENALTY + LENGTH_PENALTY * segment.lengths[note] as f32 / average;
                    let share = count as f32 * (SATURATION + 1.0) / (count as f32 + SATURATION * length);
                    let (score, most, is_hit) = sums[note];
                    let score = score + whole * (share + if is_name { NAME } else { 0.0 });
                    sums[note] = (score, most + value, is_hit || term.admits);
                }
            }
            ranking.wanted.push(Wanted { value, position: term.position, follows: term.position.and(follows) });
            follows = term.position.map(|_| ranking.postings.len() as u32).or(follows);
            ranking.postings.push(postings);
        }
        for (segment, sums) in sums.into_iter().enumerate() {
            let hits = sums.into_iter().enumerate().filter(|&(note, (.., is_hit))| is_hit && is_wanted(segment, note));
            let scored =
                |(note, (whole, most, _))| Scored { segment, note: note as u32, score: whole + GUESS * most, whole };
            ranking.rest.extend(hits.map(scored));
        }
        Ok(ranking)
    }

    /// The likeliest of the remaining notes, well over `count` of them, best first. Empty once none remain.
    pub(crate) fn next(&mut self, count: usize) -> Vec<Scored> {
        let order =
            |a: &Scored, b: &Scored| b.score.total_cmp(&a.score).then((a.segment, a.note).cmp(&(b.segment, b.note)));
        let left = self.rest.len().saturating_sub(DEPTH.max(count.saturating_mul(2)));
        if left > 0 {
            self.rest.select_nth_unstable_by(left, |a, b| order(b, a));
        }
        let mut taken = self.rest.split_off(left);
        for scored in &mut taken {
            let (occurrences, named) = self.occurrences(scored);
            let best = |(width, weight)| weight * passage::best(&occurrences, &self.wanted, named.clone(), width).0;
            let (passages, phrases) = (PASSAGES.map(best), passage::phrases(&occurrences, &self.wanted));
            scored.score = scored.whole + passages.iter().sum::<f32>() + PHRASE * phrases;
        }
        taken.sort_unstable_by(order);
        taken
    }

    /// The positions to show of a note, unless it matches by its names alone.
    pub(crate) fn best_passage(&self, scored: &Scored) -> Option<RangeInclusive<u32>> {
        // What the title says need not be shown again.
        let (occurrences, named) = self.occurrences(scored);
        passage::best(&occurrences, &self.wanted, named, TYPICAL_PASSAGE).1
    }

    /// With 1 for each term that is in a name of the note, and 0 for the others.
    fn occurrences(&self, scored: &Scored) -> (Vec<Occurrence>, Vec<u32>) {
        let (mut occurrences, mut named) = (Vec::new(), vec![0; self.wanted.len()]);
        for (term, postings) in self.postings.iter().map(|postings| &postings[scored.segment]).enumerate() {
            for posting in postings.of_note(scored.note) {
                named[term] |= u32::from(posting.is_name);
                occurrences.extend(postings.positions(posting).map(|position| (position, term as u32)));
            }
        }
        occurrences.sort_unstable();
        (occurrences, named)
    }
}
