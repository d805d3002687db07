//! Ranking: BM25 over whole notes, plus the best passage and the phrases of the likeliest ones.
//!
//! A note's score is the sum of:
//!
//! 1. BM25 over the whole note. `#` headings count double. The title, aliases, file name and the note's own date count
//!    more, and as part of every passage.
//! 2. Its best passages of 25 and of 90 words, in which a word is worth more the fewer passages have it.
//! 3. A bonus for words that are neighbours in both the query and the note.
//!
//! The last two are worked out for the 100 likeliest notes, or twice the limit.

mod budget;
mod passage;
mod question;

use std::collections::HashMap;
use std::ops::RangeInclusive;

use soulfs_vfs::Result;

use self::passage::{Occurrence, WeighedTerm};
use crate::index::{Postings, Segment, TermKind};
use crate::pace::Pace;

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
/// A width that no part of a note has.
const WHOLE_PART: u32 = 1 << 30;
/// How much of its best possible passage a note is guessed to have, before its positions are read.
const GUESS: f32 = 0.6;
/// How many notes have their positions read, unless more are asked for.
const DEPTH: usize = 100;
const HURRIED_DEPTH: usize = 30;
/// The most stretches of one note that are offered for showing.
const STRETCHES: usize = 6;
/// The part of the best stretch's worth that another must have.
const WORTH_SHOWING: f32 = 0.4;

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
#[derive(Default)]
pub(crate) struct Ranking {
    /// By term, then by segment.
    postings: Vec<Vec<Postings>>,
    wanted: Vec<WeighedTerm>,
    /// Those not given out yet, with guessed scores.
    rest: Vec<Scored>,
    /// How many notes have their positions read at a time.
    depth: usize,
    /// How many passages there are.
    passages: u64,
    /// For each key that was looked up, how many passages have it or a key that counts as the same.
    passages_with: HashMap<String, u64>,
}

/// How much text there is, or how much of it has a term.
#[derive(Default)]
struct Extent {
    notes: u64,
    passages: u64,
}

/// What a term is worth.
struct TermValue {
    in_note: f32,
    in_passage: f32,
    /// Whether a note that has only this term is a hit.
    admits: bool,
}

/// What the terms so far have earned one note.
#[derive(Clone, Copy, Default)]
struct Earnings {
    /// The score of the whole note.
    whole: f32,
    /// The most that one passage could be worth.
    most: f32,
    is_hit: bool,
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

/// How many notes and passages have a term, given its postings in each of the `segments`.
fn extent_of(postings: &[Postings], segments: &[&Segment]) -> Extent {
    let mut extent = Extent::default();
    for (segment, postings) in segments.iter().zip(postings) {
        for (note, count, is_name) in by_note(postings) {
            let all = passages_in(segment.lengths[note]);
            extent.notes += 1;
            extent.passages += if is_name { all } else { all.min(count.into()) };
        }
    }
    extent
}

impl Ranking {
    /// Scores each note that has a term of `query` and `is_wanted`, which is given its segment's number and its own.
    ///
    /// Frequencies count only live notes, so a score does not depend on how the index came to be.
    pub(crate) fn new(
        query: &str,
        segments: &[&Segment],
        pace: Pace,
        is_wanted: impl Fn(usize, usize) -> bool,
    ) -> Result<Self> {
        let (mut all, mut words) = (Extent::default(), 0);
        segments.iter().flat_map(|segment| segment.live_lengths()).for_each(|length| {
            all.notes += 1;
            all.passages += passages_in(length);
            words += u64::from(length);
        });
        let average = (words as f32 / all.notes as f32).max(1.0);
        let (terms, depth) = match pace {
            Pace::Thorough => (question::terms(query, segments)?, DEPTH),
            Pace::Hurried => (budget::affordable_terms(query, segments)?, HURRIED_DEPTH),
        };
        let mut ranking = Self { depth, passages: all.passages, ..Self::default() };
        let mut values = Vec::new();
        for term in terms {
            let postings =
                segments.iter().map(|it| it.postings(TermKind::Word, &term.keys)).collect::<Result<Vec<_>>>()?;
            let having = extent_of(&postings, segments);
            let in_note = term.weight * rarity(having.notes, all.notes);
            let in_passage = term.weight * rarity(having.passages, all.passages);
            values.push(TermValue { in_note, in_passage, admits: term.admits });
            for key in term.keys {
                ranking.passages_with.entry(key).or_insert(having.passages);
            }
            let word_before = ranking.wanted.iter().rposition(|earlier| earlier.position.is_some());
            let follows = term.position.and(word_before).map(|number| number as u32);
            ranking.wanted.push(WeighedTerm { value: in_passage, position: term.position, follows });
            ranking.postings.push(postings);
        }
        // One segment at a time, so that the memory for this does not grow with the vault.
        let mut earnings = Vec::new();
        for (number, segment) in segments.iter().enumerate() {
            earnings.clear();
            earnings.resize(segment.lengths.len(), Earnings::default());
            for (value, postings) in values.iter().zip(&ranking.postings) {
                for (note, count, is_name) in by_note(&postings[number]) {
                    let length = 1.0 - LENGTH_PENALTY + LENGTH_PENALTY * segment.lengths[note] as f32 / average;
                    let share = count as f32 * (SATURATION + 1.0) / (count as f32 + SATURATION * length);
                    earnings[note].whole += value.in_note * (share + if is_name { NAME } else { 0.0 });
                    earnings[note].most += value.in_passage;
                    earnings[note].is_hit |= value.admits;
                }
            }
            for (note, &Earnings { whole, most, is_hit }) in earnings.iter().enumerate() {
                if is_hit && is_wanted(number, note) {
                    let score = whole + GUESS * most;
                    ranking.rest.push(Scored { segment: number, note: note as u32, score, whole });
                }
            }
        }
        Ok(ranking)
    }

    /// How many passages would have all these `keys` if words fell at random. A key that was not looked up is taken to
    /// be in every passage.
    pub(crate) fn passages_by_chance<'a>(&self, keys: impl Iterator<Item = &'a str>) -> f32 {
        let all = self.passages.max(1) as f32;
        let shares = keys.filter_map(|key| self.passages_with.get(key)).map(|having| *having as f32 / all);
        all * shares.product::<f32>()
    }

    /// The likeliest of the remaining notes, well over `count` of them, best first. Empty once none remain.
    pub(crate) fn next(&mut self, count: usize) -> Vec<Scored> {
        let order =
            |a: &Scored, b: &Scored| b.score.total_cmp(&a.score).then((a.segment, a.note).cmp(&(b.segment, b.note)));
        let left = self.rest.len().saturating_sub(self.depth.max(count.saturating_mul(2)));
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

    /// The positions of the stretches of a note that are worth showing, best first. None if it matches by its names
    /// alone.
    pub(crate) fn best_stretches(&self, scored: &Scored) -> Vec<RangeInclusive<u32>> {
        let (mut occurrences, named) = self.occurrences(scored);
        let best_among = |left: &[Occurrence]| passage::best(left, &self.wanted, named.clone(), TYPICAL_PASSAGE);
        // What the title says need not be shown again.
        let (of_names, _) = best_among(&[]);
        let (mut stretches, mut least) = (Vec::new(), None);
        while stretches.len() < STRETCHES
            && let (score, Some(stretch)) = best_among(&occurrences)
        {
            let worth = score - of_names;
            if worth < *least.get_or_insert(WORTH_SHOWING * worth) {
                break;
            }
            occurrences.retain(|(position, _)| !stretch.contains(position));
            stretches.push(stretch);
        }
        stretches
    }

    /// The score of each part of a note that has a term, with its number. `part_at` is given positions in rising order,
    /// and says which part each is in, if any.
    pub(crate) fn score_parts(
        &self,
        scored: &Scored,
        mut part_at: impl FnMut(u32) -> Option<usize>,
    ) -> Vec<(usize, f32)> {
        let (occurrences, named) = self.occurrences(scored);
        let mut parts: Vec<(usize, Vec<Occurrence>)> = Vec::new();
        for occurrence in occurrences {
            match (part_at(occurrence.0), parts.last_mut()) {
                (Some(part), Some((last, inside))) if part == *last => inside.push(occurrence),
                (Some(part), _) => parts.push((part, vec![occurrence])),
                (None, _) => {}
            }
        }
        let score = |inside: &[Occurrence]| {
            let (of_words, _) = passage::best(inside, &self.wanted, named.clone(), WHOLE_PART);
            of_words + PHRASE * passage::phrases(inside, &self.wanted)
        };
        parts.iter().map(|(part, inside)| (*part, score(inside))).collect()
    }

    /// Where the terms are in a note; and for each term 1 if it is in a name of the note, and 0 if not.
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
