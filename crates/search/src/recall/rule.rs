//! Whether a passage bears on a prompt. It rests on the words that they share, so it holds in a vault of any size.

use super::prompt::{Prompt, Terms, Word};
use crate::rank::Ranking;

/// The part of a prompt's words that a passage must have, by weight.
const SHARE: f32 = 0.3;
const HALF: f32 = 0.5;
const NEARLY_ALL: f32 = 0.7;
/// Weights, in words that tell the topic.
const ONE_WORD: f32 = 1.0;
const TWO_WORDS: f32 = 2.0;
const THREE_WORDS: f32 = 3.0;

/// A passage as the rule sees it.
pub(super) struct Evidence<'a> {
    pub(super) text: &'a str,
    /// Those of the text, and of what it stands under, such as its note's title.
    pub(super) terms: Terms<'a>,
    /// Whether the prompt has all of the note's title or file name.
    pub(super) is_note_named: bool,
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
    weight: f32,
    /// The weight of all the words, found or not.
    possible: f32,
}

impl<'a> Overlap<'a> {
    /// Each word comes with how far the passage has it.
    fn of(words: impl Iterator<Item = (&'a Word, f32)>) -> Self {
        let mut overlap = Self::default();
        for (word, presence) in words {
            overlap.weight += word.weight * presence;
            overlap.possible += word.weight;
            if presence > 0.0 {
                overlap.found.push(word);
            }
        }
        overlap
    }

    fn has_share(&self, share: f32) -> bool {
        self.weight >= share * self.possible
    }

    fn has_topic(&self) -> bool {
        self.found.iter().any(|word| !word.is_routine())
    }

    /// In a large vault, some passage has any two common words.
    fn is_beyond_chance(&self, ranking: &Ranking) -> bool {
        ranking.passages_by_chance(self.found.iter().map(|word| word.term.as_str())) < 1.0
    }
}

pub(super) fn bearing(prompt: &Prompt, passage: &Evidence<'_>, ranking: &Ranking) -> Bearing {
    let presences: Vec<_> = prompt.words.iter().map(|word| (word, word.presence_in(&passage.terms))).collect();
    let mut whole = Overlap::of(presences.iter().copied());
    // A note that the prompt names counts as one more word.
    if passage.is_note_named {
        whole.weight += ONE_WORD;
        whole.possible += ONE_WORD;
    }
    let is_same_name = |word: &&Word| word.is_name_in(passage.text);
    let shares_name = passage.is_note_named || whole.found.iter().any(is_same_name);
    let (has_one_word, has_two_words) = (whole.weight >= ONE_WORD, whole.weight >= TWO_WORDS);
    // Asking for a fact and sharing a name each make it likelier that a note is meant, so that fewer words will do.
    let is_enough = match (prompt.asks_for_a_fact, shares_name) {
        (true, true) => has_one_word,
        (true, false) | (false, true) => has_two_words || (has_one_word && whole.has_share(HALF)),
        (false, false) if prompt.is_question => has_two_words,
        (false, false) => has_two_words && (whole.has_share(NEARLY_ALL) || whole.is_beyond_chance(ranking)),
    };
    // "Fix the tests" asks for work, and "how do we run the tests?" for a fact.
    let is_telling = whole.has_topic() || (prompt.asks_for_a_fact && whole.has_share(1.0));
    let bears_on_whole = whole.has_share(SHARE) && is_enough && is_telling;

    let bears_on = |sentence: &Vec<usize>| {
        let overlap = Overlap::of(sentence.iter().map(|number| presences[*number]));
        overlap.has_share(HALF) && overlap.weight >= THREE_WORDS && overlap.has_topic()
    };
    if bears_on_whole || prompt.sentences.iter().any(bears_on) {
        Bearing::Bears
    } else if whole.has_topic() {
        Bearing::Touches
    } else {
        Bearing::Unrelated
    }
}
