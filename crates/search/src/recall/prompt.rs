//! The words of a prompt that say what it is about, and how far a passage has each of them.

use std::collections::HashSet;
use std::ops::Range;

use crate::text::english::{self, Worth};
use crate::text::{Piece, are_related, code, dates, is_name, pieces, plain, spellings, term, term_if_starting, worth};

/// The weight of a word that any request may have, where one that tells the topic has 1.
const ROUTINE: f32 = 0.5;
/// The weight of a pair of characters. Pairs overlap, so a word has several.
const PAIR: f32 = 0.7;
/// How far a synonym, or a word with another ending, stands for a word.
const NEAR: f32 = 0.5;
const QUESTION_WORDS: [&str; 8] = ["how", "what", "when", "where", "which", "who", "whose", "why"];

/// One of a prompt's words, a version or a date.
pub(super) struct Word {
    pub(super) term: String,
    pub(super) weight: f32,
    /// How it is written, if as a name: with a capital in mid-sentence or inside it, or as a version.
    name: Option<String>,
    /// The terms of the words within a name such as `PaymentService`. Together they stand for it.
    within: Vec<String>,
    synonyms: Vec<String>,
}

impl Word {
    fn new(term: String, weight: f32, name: Option<&str>) -> Self {
        let synonyms = english::synonyms(&term);
        Self { term, weight, name: name.map(str::to_owned), within: Vec::new(), synonyms }
    }

    /// The `nth` of the `pieces` of `prompt`, unless it says nothing of the topic.
    fn at(prompt: &str, pieces: &[Piece], nth: usize) -> Option<Self> {
        let (piece, written) = (pieces[nth], pieces[nth].of(prompt));
        if piece.is_character {
            let pair = piece.paired_with(*pieces.get(nth + 1)?)?;
            // Japanese writes its grammar in hiragana.
            let is_grammar = pair.of(prompt).chars().all(|c| ('\u{3041}'..='\u{3096}').contains(&c));
            return (!is_grammar).then(|| Self::new(term(pair.of(prompt)), PAIR, None));
        }
        if worth(prompt, pieces, nth) != Worth::Full {
            return None;
        }
        let within: Vec<_> = code::words_within(written).into_iter().map(term).collect();
        let (term, is_name) = (term(written), is_name(prompt, pieces, nth) || !within.is_empty());
        // In a language without a list of its own, the shortest words are the fillers.
        let is_short = written.chars().count() <= 2 && !is_name;
        let is_routine = is_short || english::is_routine(&term) || term.bytes().all(|byte| byte.is_ascii_digit());
        let weight = if is_routine { ROUTINE } else { 1.0 };
        let name = (is_name && !is_routine).then_some(written);
        Some(Self { within, ..Self::new(term, weight, name) })
    }

    pub(super) fn is_routine(&self) -> bool {
        self.weight <= ROUTINE
    }

    /// Whether it is a name in a `passage` that has it. "ARM" is none in "my arm", but one in camel case is in any
    /// form.
    pub(super) fn is_name_in(&self, passage: &str) -> bool {
        self.name.as_ref().is_some_and(|name| passage.contains(name) || self.within.len() > 1)
    }

    /// How far `terms` have this word, from 0 to 1.
    pub(super) fn presence_in(&self, terms: &Terms<'_>) -> f32 {
        let has = |term: &String| terms.found.contains(term);
        let has_words_within = !self.within.is_empty() && self.within.iter().all(has);
        if has(&self.term) || has_words_within {
            return 1.0;
        }
        let has_synonym = self.synonyms.iter().any(has);
        let has_relative = || terms.found.iter().any(|other| are_related(&self.term, other));
        if !self.is_routine() && (has_synonym || has_relative()) { NEAR } else { 0.0 }
    }
}

/// Those terms of some text from a note that may match a prompt's.
pub(super) struct Terms<'a> {
    /// How the prompt's terms start.
    starts: Vec<&'a [u8]>,
    found: HashSet<String>,
}

impl<'a> Terms<'a> {
    /// None so far.
    pub(super) fn for_prompt(prompt: &'a Prompt) -> Self {
        let terms = prompt.words.iter().flat_map(|word| word.within.iter().chain(&word.synonyms).chain([&word.term]));
        Self { starts: terms.map(|term| english::start_of(term)).collect(), found: HashSet::new() }
    }

    /// Adds the words and the dates of `text`.
    pub(super) fn add(&mut self, text: &str) {
        let pieces: Vec<_> = pieces(text).collect();
        let words = (0..pieces.len()).flat_map(|position| spellings(text, &pieces, position));
        self.found.extend(words.filter_map(|word| term_if_starting(word, &self.starts)));
        self.add_dates(text);
    }

    pub(super) fn add_dates(&mut self, text: &str) {
        let found = dates::find(text, &pieces(text).collect::<Vec<_>>());
        self.found.extend(found.into_iter().flat_map(|(_, date)| date.terms()));
    }
}

/// What a prompt is about.
#[derive(Default)]
pub(super) struct Prompt {
    /// Each once.
    pub(super) words: Vec<Word>,
    /// For each sentence or line, the numbers of its words.
    pub(super) sentences: Vec<Vec<usize>>,
    /// Whether a sentence asks for a fact, as one that starts with "how" or "which" does.
    pub(super) asks_for_a_fact: bool,
    /// Whether it ends with a question mark.
    pub(super) is_question: bool,
}

impl Prompt {
    pub(super) fn of(text: &str) -> Self {
        let pieces: Vec<_> = pieces(text).collect();
        let dates = dates::find(text, &pieces);
        let (mut prompt, mut version) = (Self::default(), Range::default());
        prompt.is_question = text.ends_with(['?', '？']);
        for (nth, piece) in pieces.iter().enumerate() {
            let starts_sentence = nth == 0 || ends_sentence(&text[pieces[nth - 1].end..piece.start]);
            if starts_sentence {
                prompt.sentences.push(Vec::new());
                prompt.asks_for_a_fact |= asks_for_a_fact(text, &pieces[nth..]);
            }
            if let Some((_, date)) = dates.iter().find(|(span, _)| span.contains(&nth)) {
                prompt.add(Word::new(date.term(), 1.0, None));
                continue;
            }
            if let Some(span) = code::version_at(text, *piece) {
                let written = &text[span.clone()];
                prompt.add(Word::new(term(written), 1.0, Some(written)));
                version = span;
            }
            if !code::is_number_of(&version, text, *piece)
                && let Some(word) = Word::at(text, &pieces, nth)
            {
                prompt.add(word);
            }
        }
        prompt
    }

    /// Whether it has every word of a note's `title`, and that title tells a topic.
    pub(super) fn names(&self, title: &str) -> bool {
        let title = Self::of(title);
        let is_here = |word: &Word| self.words.iter().any(|own| own.term == word.term);
        title.words.iter().all(is_here) && title.words.iter().any(|word| !word.is_routine())
    }

    /// Adds `word` to the last sentence.
    fn add(&mut self, word: Word) {
        let known = self.words.iter().position(|other| other.term == word.term);
        let number = known.unwrap_or(self.words.len());
        if known.is_none() {
            self.words.push(word);
        }
        if let Some(sentence) = self.sentences.last_mut().filter(|sentence| !sentence.contains(&number)) {
            sentence.push(number);
        }
    }
}

/// Whether the sentence that starts with these `pieces` is a question, other than one such as "how do I sort a list?".
fn asks_for_a_fact(text: &str, pieces: &[Piece]) -> bool {
    let word = |nth: usize| pieces.get(nth).map(|piece| plain(piece.of(text))).unwrap_or_default();
    let asks_for_a_way =
        word(0) == "how" && (word(1) == "to" || (["do", "can"].contains(&&*word(1)) && word(2) == "i"));
    let starts_with_preposition = ["at", "for", "from", "in", "of", "on", "to", "with"].contains(&&*word(0));
    QUESTION_WORDS.contains(&&*word(usize::from(starts_with_preposition))) && !asks_for_a_way
}

/// Whether the `gap` between two words ends a sentence or a line.
fn ends_sentence(gap: &str) -> bool {
    gap.contains(['\n', '。', '？', '！']) || (gap.contains(['.', '?', '!']) && gap.contains(' '))
}
