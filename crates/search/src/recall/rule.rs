//! Whether a passage bears on a prompt. It rests on the words that they share, so it holds in a vault of any size.

use super::prompt::{Prompt, Terms, Word};
use crate::rank::Ranking;

/// The part of a prompt's words that a passage must have, by weight.
const SHARE: f32 = 0.3;
/// The weight that those words must have together.
const WEIGHT: f32 = 2.0;
/// From this share on, a passage has most of the prompt.
const MOST: f32 = 0.5;
/// The weight that is enough from one sentence of a longer prompt, if it is most of that sentence.
const SENTENCE_WEIGHT: f32 = 3.0;

/// What a passage has of some words of a prompt.
struct Overlap<'a> {
    found: Vec<&'a Word>,
    weight: f32,
    share: f32,
}

impl<'a> Overlap<'a> {
    /// Each word comes with how far the passage has it.
    fn of(words: impl Iterator<Item = (&'a Word, f32)>) -> Self {
        let (mut found, mut weight, mut all) = (Vec::new(), 0.0, 0.0);
        for (word, presence) in words {
            weight += word.weight * presence;
            all += word.weight;
            if presence > 0.0 {
                found.push(word);
            }
        }
        Self { found, weight, share: weight / all }
    }

    fn has_topic(&self) -> bool {
        self.found.iter().any(|word| !word.is_routine())
    }

    /// In a large vault, some passage has any two common words.
    fn is_beyond_chance(&self, ranking: &Ranking) -> bool {
        ranking.passages_by_chance(self.found.iter().map(|word| word.term.as_str())) < 1.0
    }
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

/// Judges a passage by its own `terms` and by the `labels` that it stands under, such as its note's title.
pub(super) fn bearing(prompt: &Prompt, terms: &Terms, labels: &Terms, ranking: &Ranking) -> Bearing {
    let presence = |word: &Word| word.presence_in(terms).max(word.presence_in(labels));
    let presences: Vec<_> = prompt.words.iter().map(|word| (word, presence(word))).collect();
    let whole = Overlap::of(presences.iter().copied());

    let has_most = whole.share >= MOST;
    let is_named = |word: &&Word| !word.is_routine() && (word.is_name || word.presence_in(labels) == 1.0);
    // With a question or a name, a few words say more than they otherwise would.
    let is_pointed = prompt.is_question || whole.found.iter().any(is_named);
    let least_weight = if has_most && is_pointed { WEIGHT / 2.0 } else { WEIGHT };
    let is_enough = whole.share >= SHARE && whole.weight >= least_weight;
    let is_telling = whole.has_topic() || (prompt.is_question && whole.share == 1.0);
    let bears_on_whole = is_enough && is_telling && (has_most || whole.is_beyond_chance(ranking));

    let bears_on = |sentence: &Vec<usize>| {
        let overlap = Overlap::of(sentence.iter().map(|number| presences[*number]));
        overlap.share >= MOST && overlap.weight >= SENTENCE_WEIGHT && overlap.has_topic()
    };
    if bears_on_whole || prompt.sentences.iter().any(bears_on) {
        Bearing::Bears
    } else if whole.has_topic() {
        Bearing::Touches
    } else {
        Bearing::Unrelated
    }
}
