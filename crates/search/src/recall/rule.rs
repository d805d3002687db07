//! Whether a passage bears on a prompt. It rests on the words that they share, so it holds in a vault of any size.
//!
//! A word's *weight* is how much of the prompt it is, and its *strength* is how much a match tells. A small vault
//! cannot show which words are rare, so recall has a list of about 4,000 common ones, written by a model.
//!
//! | Word | Examples | Weight | Strength |
//! |---|---|--:|--:|
//! | Filler | the, did, mention | 0 | 0 |
//! | Routine | fix, file, thanks | ½ | ¼ |
//! | Common, in English or in programming | garden, cache, Python | 1 | 1 |
//! | Rare: any other | heron, mmap, 1.0.21 | 1 | 2 |
//!
//! A note whose whole title or file name is in the prompt has one common word more. A title of one common word does not
//! count where a request puts another word after it, so "plan a garden party" does not name the note "Garden".
//!
//! A passage bears on a prompt in any of these cases. Routine words alone are enough only if they are all of a question
//! of fact.
//!
//! | The prompt | Example | The passage needs |
//! |---|---|---|
//! | Has a rare word | Ship a build to TestFlight | That word, and 30% of the weight unless the prompt weighs at most 4. For a request, it must lack none of the rare words |
//! | Asks about one's own affairs | What colour is my boat? | One word, and 30% of the weight |
//! | Asks for a fact, with "when", "which" or the like | When is the garden open? | 70% of the weight, and at least 1 |
//! | Is any question | Is the garden gate locked? | 30% of the weight, in several words with a strength of 1½ |
//! | Is a request | Paint the garden fence | 30% of the weight, in several words with a strength of 2. They must include a name or the title, be 70% of the prompt, or be unlikely to meet by chance in this vault |
//! | Has several sentences | A request above a pasted log | 70% of one sentence, in three words with a strength of 3 |
//!
//! A question is about one's own affairs if it shares a name with the passage, other than one that everyone knows. It
//! also is if it has "I", "my", "we" or "our", and no programming word that the passage lacks. "How do I" and "should
//! I" do not count.

use super::prompt::{Naming, Prompt, Terms, Word};
use super::rarity::Rarity;
use crate::rank::Ranking;

/// The part of a prompt's weight that a passage must have.
const SHARE: f32 = 0.3;
const NEARLY_ALL: f32 = 0.7;
/// The most weight of a prompt for which one rare word is enough.
const SHORT_PROMPT: f32 = 4.0;
/// The weight, and the strength, of an everyday word.
const ONE_WORD: f32 = 1.0;
/// The strength that is needed where only common words link a passage to a question, a request or one sentence.
const QUESTION_STRENGTH: f32 = 1.5;
const REQUEST_STRENGTH: f32 = 2.0;
const SENTENCE_STRENGTH: f32 = 3.0;

/// A passage as the rule sees it.
pub(super) struct Evidence<'a> {
    pub(super) text: &'a str,
    /// Those of the text, and of what it stands under, such as its note's title.
    pub(super) terms: Terms<'a>,
    /// How the prompt has the note's title or file name.
    pub(super) naming: Naming,
}

/// How a passage stands to a prompt.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Bearing {
    /// It is reason enough to speak up.
    Bears,
    /// It has a word of the prompt's topic, and may come along with one that bears.
    Touches,
    Unrelated,
}

/// What a passage has of some words of a prompt.
#[derive(Default)]
struct Overlap<'a> {
    found: Vec<&'a Word>,
    missing: Vec<&'a Word>,
    /// How much of the prompt is found.
    weight: f32,
    /// The weight of all the words, found or not.
    possible: f32,
    /// How much the found words tell: their weight, with rare ones counting more and routine ones less.
    strength: f32,
    /// Whether a rare word is there itself, and not only by a synonym or another ending.
    has_rare_word: bool,
}

impl<'a> Overlap<'a> {
    /// Each word comes with how far the passage has it.
    fn of(words: impl Iterator<Item = (&'a Word, f32)>) -> Self {
        let mut overlap = Self::default();
        for (word, presence) in words {
            overlap.weight += word.weight * presence;
            overlap.possible += word.weight;
            overlap.strength += word.weight * presence * word.rarity.strength();
            overlap.has_rare_word |= word.rarity == Rarity::Rare && presence >= 1.0;
            if presence > 0.0 {
                overlap.found.push(word);
            } else {
                overlap.missing.push(word);
            }
        }
        overlap
    }

    /// Counts a note that the prompt names as one more word.
    fn add_title(&mut self) {
        self.weight += ONE_WORD;
        self.possible += ONE_WORD;
        self.strength += ONE_WORD;
    }

    fn has_share(&self, share: f32) -> bool {
        self.weight >= share * self.possible
    }

    fn has_topic(&self) -> bool {
        self.found.iter().any(|word| !word.is_routine())
    }

    fn lacks(&self, rarity: Rarity) -> bool {
        self.missing.iter().any(|word| word.rarity == rarity)
    }

    /// In a large vault, some passage has any two common words.
    fn is_beyond_chance(&self, ranking: &Ranking) -> bool {
        ranking.passages_by_chance(self.found.iter().map(|word| word.term.as_str())) < 1.0
    }
}

pub(super) fn bearing(prompt: &Prompt, passage: &Evidence<'_>, ranking: &Ranking) -> Bearing {
    let presences: Vec<_> = prompt.words.iter().map(|word| (word, word.presence_in(&passage.terms))).collect();
    let mut whole = Overlap::of(presences.iter().copied());
    let has_title = passage.naming != Naming::None;
    if has_title {
        whole.add_title();
    }
    let has_same_name = whole.found.iter().any(|word| word.is_name_in(passage.text));
    let shares_name = has_same_name || passage.naming == Naming::Distinctive;
    let mut sentences = prompt.sentences.iter().map(|numbers| Overlap::of(numbers.iter().map(|at| presences[*at])));
    let bears = shares_a_rare_word(prompt, &whole)
        || answers_an_own_question(prompt, &whole, shares_name)
        || answers_a_question_of_fact(prompt, &whole)
        || shares_common_words(prompt, &whole, shares_name || has_title, ranking)
        || sentences.any(|sentence| covers_a_sentence(&sentence));
    if bears {
        Bearing::Bears
    } else if whole.has_topic() {
        Bearing::Touches
    } else {
        Bearing::Unrelated
    }
}

/// One rare word is enough in a short prompt, as in "ship a new build to TestFlight".
fn shares_a_rare_word(prompt: &Prompt, overlap: &Overlap<'_>) -> bool {
    // A question is seldom worded as its answer is. A request with a second rare word is likely to be about that one.
    let is_about_something_else = !prompt.asks() && overlap.lacks(Rarity::Rare);
    let is_enough = overlap.possible <= SHORT_PROMPT || overlap.has_share(SHARE);
    overlap.has_rare_word && is_enough && !is_about_something_else
}

/// Only notes can answer a question about one's own affairs, such as "what car do I drive?", so any word will do.
fn answers_an_own_question(prompt: &Prompt, overlap: &Overlap<'_>, shares_name: bool) -> bool {
    // "Why is my regex slow?" is about the code at hand, unless a note speaks of that too.
    let is_personal = prompt.is_personal && !overlap.lacks(Rarity::Programming);
    let is_own_question = prompt.asks() && (is_personal || shares_name);
    is_own_question && overlap.has_topic() && overlap.weight >= ONE_WORD && overlap.has_share(SHARE)
}

/// A passage with nearly all of a question of fact is likely to answer it. With all of it, routine words will do, as in
/// "how do we run the tests?".
fn answers_a_question_of_fact(prompt: &Prompt, overlap: &Overlap<'_>) -> bool {
    let is_telling = overlap.has_topic() || overlap.missing.is_empty();
    prompt.asks_for_a_fact && is_telling && overlap.weight >= ONE_WORD && overlap.has_share(NEARLY_ALL)
}

/// Any other prompt needs more, since "why is the sky blue?" shares a word with most vaults.
fn shares_common_words(prompt: &Prompt, overlap: &Overlap<'_>, is_named: bool, ranking: &Ranking) -> bool {
    if !overlap.has_topic() || !overlap.has_share(SHARE) {
        return false;
    }
    // One rare word has the strength of two others, but a rule of its own.
    if overlap.weight <= ONE_WORD {
        return false;
    }
    if prompt.asks() {
        return overlap.strength >= QUESTION_STRENGTH;
    }
    let is_no_accident = is_named || overlap.has_share(NEARLY_ALL) || overlap.is_beyond_chance(ranking);
    overlap.strength >= REQUEST_STRENGTH && is_no_accident
}

/// One sentence may be all that a person wrote, beside a pasted log. A long prompt has many, so it takes a close match.
fn covers_a_sentence(sentence: &Overlap<'_>) -> bool {
    let has_several_words = sentence.found.len() > 2;
    has_several_words
        && sentence.has_topic()
        && sentence.has_share(NEARLY_ALL)
        && sentence.strength >= SENTENCE_STRENGTH
}
