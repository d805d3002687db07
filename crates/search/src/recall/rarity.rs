//! How rare a word is in the language. A small vault cannot tell: it has "blue" as seldom as "aphid".

use std::sync::LazyLock;

use crate::text::english;

/// Where a word is met, from the words of any request to those that few texts have.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Rarity {
    /// In any request to a coding agent: "fix", "file", "thanks".
    Routine,
    /// In any talk of software: "cache", "Python".
    Programming,
    /// A name that everyone knows, and so no sign of one's own affairs: "Google", "Japan".
    Famous,
    /// In everyday English: "blue", "garden".
    Everyday,
    /// In none of the lists: "aphid", "mmap".
    Rare,
}

/// The sorted words of one section of `common.txt`.
struct WordList {
    rarity: Rarity,
    /// A few hundred lines cost less to set up than thousands of words.
    lines: Vec<&'static str>,
}

static LISTS: LazyLock<[WordList; 3]> = LazyLock::new(|| {
    [
        WordList::read("[programming]", Rarity::Programming),
        WordList::read("[famous]", Rarity::Famous),
        WordList::read("[everyday]", Rarity::Everyday),
    ]
});

impl Rarity {
    /// That of the words with this `stem`.
    pub(super) fn of(stem: &str) -> Self {
        if english::is_routine(stem) {
            return Self::Routine;
        }
        // The lists cannot tell of another script, so its words are not taken for rare ones.
        if !stem.is_ascii() {
            return Self::Everyday;
        }
        LISTS.iter().find(|list| list.has(stem)).map_or(Self::Rare, |list| list.rarity)
    }

    /// How much it tells that a prompt and a passage both have such a word, for each unit of the word's weight.
    pub(super) fn strength(self) -> f32 {
        match self {
            Self::Routine => 0.5,
            Self::Programming | Self::Famous | Self::Everyday => 1.0,
            Self::Rare => 2.0,
        }
    }
}

impl WordList {
    fn read(section: &'static str, rarity: Rarity) -> Self {
        Self { rarity, lines: english::section_of(include_str!("common.txt"), section).collect() }
    }

    /// Whether one of its words has this `stem`, which is ASCII. Only the few that start like it are stemmed.
    fn has(&self, stem: &str) -> bool {
        // The last letter of a stem may not be the word's, as in "happi".
        let start = if stem.len() > 2 { &stem[..stem.len() - 1] } else { stem };
        let lines_before = self.lines.partition_point(|line| *line < start);
        // The last of those lines may end in the words that are wanted.
        let lines = &self.lines[lines_before.saturating_sub(1)..];
        let words = lines.iter().flat_map(|line| line.split(' ')).skip_while(|word| *word < start);
        words.take_while(|word| word.starts_with(start)).any(|word| english::stem(word) == stem)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_list_is_sorted_and_its_words_are_found_by_their_stems() {
        for list in LISTS.iter() {
            let words: Vec<_> = list.lines.iter().flat_map(|line| line.split(' ')).collect();
            assert!(words.is_sorted(), "{:?}", list.rarity);
            let lost: Vec<_> = words.iter().filter(|word| Rarity::of(&english::stem(word)) == Rarity::Rare).collect();
            assert!(lost.is_empty(), "{lost:?}");
        }
    }

    #[test]
    fn a_word_is_as_rare_as_its_plain_form() {
        for (word, rarity) in [
            ("fixing", Rarity::Routine),
            ("caches", Rarity::Programming),
            ("google", Rarity::Famous),
            ("happiness", Rarity::Everyday),
            ("bought", Rarity::Everyday),
            ("otters", Rarity::Rare),
            ("zzz", Rarity::Rare),
            ("aardvark", Rarity::Rare),
        ] {
            assert_eq!(Rarity::of(&english::stem(word)), rarity, "{word}");
        }
    }
}
