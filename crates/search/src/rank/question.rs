//! From the words of a query to weighted terms.

use std::collections::BTreeSet;

use soulfs_vfs::Result;

use crate::index::Segment;
use crate::text::dates::{self, Date};
use crate::text::english::{self, Worth};
use crate::text::{Piece, are_related, code, pieces, plain, term, worth};

const FILLER: f32 = 0.1;
const FRAMING: f32 = 0.35;
/// Beside so many words of full worth, fillers no longer change the order, and their postings are the longest.
const ENOUGH_WORDS: usize = 2;
/// The part of a word's weight that its relatives and synonyms can earn too.
const FAMILY_SHARE: f32 = 0.4;
/// Their weight if no note has the word itself.
const STAND_IN: f32 = 0.8;
/// Of words such as "yesterday", in a question that asks when.
const TIME: f32 = 0.5;
const MAX_RELATIVES: usize = 24;
/// What the words within a name such as `PaymentService` earn together, besides the name itself.
const WORDS_WITHIN: f32 = 0.6;
/// Pairs overlap, so a word has several.
const PAIR: f32 = 0.7;
const CHARACTER: f32 = 0.2;
/// What follows a Korean word of one syllable.
const PARTICLES: &str = "은는이가을를에의도와과로만";

/// One thing to look for.
pub(super) struct Term {
    /// Any of these counts.
    pub(super) keys: Vec<String>,
    pub(super) weight: f32,
    /// Whether a note that has only this is a hit. Otherwise it only helps to order the hits.
    pub(super) admits: bool,
    /// Its word's position in the query, if being near its neighbours counts.
    pub(super) position: Option<u32>,
}

struct Terms {
    list: Vec<Term>,
    /// A sentence is seldom worded as its answer is, so a near miss is a hit. Keywords are taken at their word.
    is_sentence: bool,
}

impl Terms {
    fn add(&mut self, keys: Vec<String>, weight: f32, admits: bool, position: Option<u32>) {
        match self.list.iter_mut().find(|term| term.keys == keys) {
            Some(term) => {
                term.weight = term.weight.max(weight);
                term.admits |= admits;
            }
            None => self.list.push(Term { keys, weight, admits, position }),
        }
    }

    /// A day is often written about in the days after it, and its note may leave out the year.
    fn add_date(&mut self, date: Date) {
        let mut month = date;
        month.day = None;
        self.add(vec![date.term()], 1.0, true, None);
        if date.day.is_some() {
            self.add(date.days_after(-1..8).map(Date::term).collect(), 0.6, self.is_sentence, None);
            self.add(vec![month.term()], 0.4, self.is_sentence, None);
        } else {
            self.add(date.days_after(1..11).chain([month]).map(Date::term).collect(), 0.4, self.is_sentence, None);
        }
        let mut yearless = date;
        if yearless.year.take().is_some() {
            self.add(vec![yearless.term()], 0.3, self.is_sentence, None);
        }
    }

    fn add_characters(&mut self, query: &str, run: &[Piece], first: u32) {
        let is_han = |piece: &Piece| piece.of(query).starts_with(|c| ('\u{3400}'..='\u{9fff}').contains(&c));
        let has_particle = run.len() == 2 && PARTICLES.contains(&plain(run[1].of(query)));
        for (nth, piece) in run.iter().enumerate() {
            if let Some(pair) = run.get(nth + 1).and_then(|next| piece.paired_with(*next)) {
                self.add(vec![term(pair.of(query))], PAIR, true, Some(first + nth as u32));
            }
            if run.len() == 1 {
                self.add(vec![term(piece.of(query))], 1.0, true, Some(first));
            } else if is_han(piece) || (nth == 0 && has_particle) {
                // In a whole sentence, a single character may well be a word.
                self.add(vec![term(piece.of(query))], CHARACTER, run.len() > 4 || has_particle, None);
            }
        }
    }

    /// So that `getUserProfile` also finds `get_user_profile`, after the notes that have the very name.
    fn add_words_within(&mut self, name: &str) {
        let words = code::words_within(name);
        for word in &words {
            let admits = english::worth(&plain(word)) == Worth::Full;
            self.add(vec![term(word)], WORDS_WITHIN / words.len() as f32, admits, None);
        }
    }

    fn add_word(&mut self, word: &str, position: u32, segments: &[&Segment]) -> Result<()> {
        self.add_words_within(word);
        let stem = term(word);
        let family = family(&stem, segments)?;
        if family.len() == 1 {
            self.add(family, 1.0, true, Some(position));
        } else {
            // Only English is stemmed, so elsewhere a relative is likely to be the very word.
            let admits = self.is_sentence || !stem.is_ascii();
            let is_used: Vec<bool> = segments.iter().map(|segment| segment.has_word(&stem)).collect::<Result<_>>()?;
            if is_used.contains(&true) {
                self.add(vec![stem], 1.0 - FAMILY_SHARE, true, Some(position));
                self.add(family, FAMILY_SHARE, admits, None);
            } else {
                self.add(family, STAND_IN, admits, Some(position));
            }
        }
        Ok(())
    }
}

/// The terms of `query`. Relatives of its words are looked for among the words of `segments`.
pub(super) fn terms(query: &str, segments: &[&Segment]) -> Result<Vec<Term>> {
    let pieces: Vec<_> = pieces(query).collect();
    let mut worths: Vec<Worth> = (0..pieces.len()).map(|nth| worth(query, &pieces, nth)).collect();
    let mut terms = Terms { list: Vec::new(), is_sentence: worths.iter().any(|worth| *worth != Worth::Full) };
    for (span, date) in dates::find(query, &pieces) {
        terms.add_date(date);
        worths[span].iter_mut().filter(|worth| **worth == Worth::Full).for_each(|worth| *worth = Worth::Framing);
    }
    let full = worths.iter().filter(|worth| **worth == Worth::Full).count();
    let only_fillers = worths.iter().all(|worth| *worth == Worth::Filler);
    let (mut position, mut version) = (0, 0..0);
    for run in pieces.chunk_by(|piece, next| piece.paired_with(*next).is_some()) {
        let (word, at) = (run[0].of(query), Some(position as u32));
        if let Some(span) = code::version_at(query, run[0]) {
            terms.add(vec![term(&query[span.clone()])], 1.0, true, at);
            version = span;
        }
        match worths[position] {
            _ if code::is_number_of(&version, query, run[0]) => {}
            _ if run[0].is_character => terms.add_characters(query, run, position as u32),
            Worth::Filler if full >= ENOUGH_WORDS => {}
            Worth::Filler => terms.add(vec![term(word)], FILLER, only_fillers, at),
            Worth::Framing => terms.add(vec![term(word)], FRAMING, true, at),
            Worth::Full => terms.add_word(word, position as u32, segments)?,
        }
        position += run.len();
    }
    if pieces.first().is_some_and(|first| first.of(query).eq_ignore_ascii_case("when")) {
        terms.add(english::times().collect(), TIME, false, None);
    }
    Ok(terms.list)
}

/// The stem, its synonyms, and the words that differ from it only in their endings.
fn family(stem: &str, segments: &[&Segment]) -> Result<Vec<String>> {
    let mut relatives = BTreeSet::new();
    let length = stem.chars().count();
    if length >= 4 && !stem.contains(char::is_numeric) {
        let start: String = stem.chars().take(4.max(length.saturating_sub(5))).collect();
        for segment in segments {
            segment.words(&start, |word| {
                if are_related(stem, word) {
                    relatives.insert(word.to_owned());
                }
            })?;
        }
    }
    let mut family: BTreeSet<_> = relatives.into_iter().take(MAX_RELATIVES).collect();
    family.extend(english::synonyms(stem).into_iter().chain([stem.to_owned()]));
    Ok(family.into_iter().collect())
}
