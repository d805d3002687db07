//! The words of a prompt that say what it is about, and how far a passage has each of them.

use std::collections::HashSet;
use std::ops::Range;

use super::rarity::Rarity;
use crate::text::english::{self, Worth};
use crate::text::{Piece, are_related, code, dates, is_name, pieces, plain, spellings, term, term_if_starting, worth};

/// The weight of a word that any request may have, where one that tells the topic has 1.
const ROUTINE: f32 = 0.5;
/// The weight of a pair of characters. Pairs overlap, so a word has several.
const PAIR: f32 = 0.7;
/// How far a synonym, or a word with another ending, stands for a word.
const NEAR: f32 = 0.5;
const QUESTION_WORDS: [&str; 8] = ["how", "what", "when", "where", "which", "who", "whose", "why"];
/// The words that a verb is also written together with, as in "rollback" and "login".
const PARTICLES: [&str; 7] = ["back", "down", "in", "off", "out", "over", "up"];
/// The words by which someone speaks of themselves, without their apostrophes.
const FIRST_PERSON: [&str; 6] = ["i", "im", "ive", "my", "our", "we"];

/// One of a prompt's words, a version or a date.
pub(super) struct Word {
    pub(super) term: String,
    pub(super) weight: f32,
    pub(super) rarity: Rarity,
    /// How it is written, if as a name: with a capital in mid-sentence or inside it, or as a version.
    name: Option<String>,
    /// The terms of the words within a name such as `PaymentService`. Together they stand for it.
    within: Vec<String>,
    /// It and the next word as one, such as "rollback" for "roll back".
    compound: Option<String>,
    /// Whether another word that counts follows it directly, as "check" follows "health".
    starts_phrase: bool,
    synonyms: Vec<String>,
}

impl Word {
    fn new(term: String, rarity: Rarity, name: Option<&str>) -> Self {
        let weight = if rarity == Rarity::Routine { ROUTINE } else { 1.0 };
        let synonyms = english::synonyms(&term);
        let name = name.map(str::to_owned);
        Self { term, weight, rarity, name, within: Vec::new(), compound: None, starts_phrase: false, synonyms }
    }

    /// The `nth` of the `pieces` of `prompt`, unless it says nothing of the topic.
    fn at(prompt: &str, pieces: &[Piece], nth: usize) -> Option<Self> {
        let (piece, written) = (pieces[nth], pieces[nth].of(prompt));
        if piece.is_character {
            let pair = piece.paired_with(*pieces.get(nth + 1)?)?;
            // Japanese writes its grammar in hiragana.
            let is_grammar = pair.of(prompt).chars().all(|c| ('\u{3041}'..='\u{3096}').contains(&c));
            return (!is_grammar)
                .then(|| Self { weight: PAIR, ..Self::new(term(pair.of(prompt)), Rarity::Everyday, None) });
        }
        if worth(prompt, pieces, nth) != Worth::Full {
            return None;
        }
        let within: Vec<_> = code::words_within(written).into_iter().map(term).collect();
        let (term, is_name) = (term(written), is_name(prompt, pieces, nth) || !within.is_empty());
        // In a language without a list of its own, the shortest words are the fillers.
        let is_short = written.chars().count() <= 2 && !is_name;
        let is_number = term.bytes().all(|byte| byte.is_ascii_digit());
        // A capital makes "The" in a title, or "FROM" in a query, count as a word, but not as a telling one.
        let is_filler = english::worth(&plain(written)) != Worth::Full;
        let rarity = if is_short || is_number || is_filler { Rarity::Routine } else { Rarity::of(&term) };
        let may_be_own_name = matches!(rarity, Rarity::Everyday | Rarity::Rare);
        let name = (is_name && may_be_own_name).then_some(written);
        let compound = compound_at(prompt, pieces, nth);
        let has_neighbour = pieces.get(nth + 1).is_some_and(|next| &prompt[piece.end..next.start] == " ");
        let starts_phrase = has_neighbour && worth(prompt, pieces, nth + 1) == Worth::Full;
        Some(Self { within, compound, starts_phrase, ..Self::new(term, rarity, name) })
    }

    /// Every term that may stand for it.
    fn terms(&self) -> impl Iterator<Item = &String> {
        self.within.iter().chain(&self.synonyms).chain(&self.compound).chain([&self.term])
    }

    pub(super) fn is_routine(&self) -> bool {
        self.rarity == Rarity::Routine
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
        if has(&self.term) || has_words_within || self.compound.as_ref().is_some_and(has) {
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
        let terms = prompt.words.iter().flat_map(Word::terms);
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

/// How a prompt has a note's title or file name, from the least telling way to the most.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Naming {
    None,
    /// The title is one common word, such as "Garden".
    Common,
    /// The title is a rare word, or several words.
    Distinctive,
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
    ends_with_question_mark: bool,
    /// Whether its writer speaks of their own affairs, as with "my" or "did I".
    pub(super) is_personal: bool,
}

impl Prompt {
    pub(super) fn of(text: &str) -> Self {
        let pieces: Vec<_> = pieces(text).collect();
        let dates = dates::find(text, &pieces);
        let (mut prompt, mut version) = (Self::default(), Range::default());
        prompt.ends_with_question_mark = text.ends_with(['?', '？']);
        for (nth, piece) in pieces.iter().enumerate() {
            let starts_sentence = nth == 0 || ends_sentence(&text[pieces[nth - 1].end..piece.start]);
            if starts_sentence {
                prompt.sentences.push(Vec::new());
                prompt.asks_for_a_fact |= asks_for_a_fact(text, &pieces[nth..]);
            }
            prompt.is_personal |= is_personal_at(text, &pieces, nth);
            if let Some((_, date)) = dates.iter().find(|(span, _)| span.contains(&nth)) {
                prompt.add(Word::new(date.term(), Rarity::Everyday, None));
                continue;
            }
            if let Some(span) = code::version_at(text, *piece) {
                let written = &text[span.clone()];
                prompt.add(Word::new(term(written), Rarity::Rare, Some(written)));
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

    /// Whether it is a question of any kind.
    pub(super) fn asks(&self) -> bool {
        self.asks_for_a_fact || self.ends_with_question_mark
    }

    /// How it has a note's `title`.
    pub(super) fn naming(&self, title: &str) -> Naming {
        let title = Self::of(title);
        let own_word = |word: &Word| self.words.iter().find(|own| own.term == word.term);
        let Some(words) = title.words.iter().map(own_word).collect::<Option<Vec<_>>>() else { return Naming::None };
        match words[..] {
            _ if words.iter().all(|word| word.is_routine()) => Naming::None,
            [word] if word.rarity == Rarity::Rare => Naming::Distinctive,
            // "Add a health check" is not about health. In a question, the next word is often the verb.
            [word] if word.starts_phrase && !self.asks() => Naming::None,
            [_] => Naming::Common,
            _ => Naming::Distinctive,
        }
    }

    /// Its `text`, followed by the compounds of its words, so that a note that has only "rollback" is ranked too.
    pub(super) fn with_compounds(&self, text: &str) -> String {
        let mut lines = vec![text];
        lines.extend(self.words.iter().filter_map(|word| word.compound.as_deref()));
        lines.join("\n")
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

/// The term of the `nth` of the `pieces` joined to the next, if that is a particle.
fn compound_at(text: &str, pieces: &[Piece], nth: usize) -> Option<String> {
    let next = pieces.get(nth + 1)?.of(text);
    PARTICLES.contains(&next).then(|| term(&format!("{}{next}", pieces[nth].of(text))))
}

/// Whether the `nth` of the `pieces` is a word such as "my". The "I" of "how do I" or "should I" could be anyone.
fn is_personal_at(text: &str, pieces: &[Piece], nth: usize) -> bool {
    let word = plain(pieces[nth].of(text));
    let before = |steps: usize| nth.checked_sub(steps).map(|at| plain(pieces[at].of(text))).unwrap_or_default();
    if word != "i" {
        return FIRST_PERSON.contains(&&*word);
    }
    let asks_for_advice = ["can", "could", "should", "would"].contains(&&*before(1));
    let asks_for_a_way = before(2) == "how" && before(1) == "do";
    !asks_for_advice && !asks_for_a_way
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
