//! What is known of English: stems, irregular forms, words that say little, and everyday synonyms.

use std::collections::HashMap;
use std::sync::LazyLock;

use rust_stemmers::{Algorithm, Stemmer};

/// How much a word of a question tells of its answer.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Worth {
    /// "the", "did".
    Filler,
    /// "kind", "mention": more often the question's wording than the note's. Also "I" and "my", which tell what
    /// someone said of themselves from the general advice around it.
    Framing,
    Full,
}

/// The lines of one section of `english.txt`.
fn section(name: &'static str) -> impl Iterator<Item = &'static str> {
    section_of(include_str!("english.txt"), name)
}

/// The lines of a `file` from below the line `name` to the next blank one.
pub(crate) fn section_of(file: &'static str, name: &'static str) -> impl Iterator<Item = &'static str> {
    let lines = file.lines().skip_while(move |line| *line != name);
    lines.skip(1).take_while(|line| !line.is_empty())
}

fn groups(name: &'static str) -> impl Iterator<Item = &'static str> {
    section(name).flat_map(|line| line.split(',')).map(str::trim).filter(|group| !group.is_empty())
}

/// The plain form of an irregular word, as "buy" for "bought". Any other `word` is its own. It is in lower case.
pub(crate) fn regular(word: &str) -> &str {
    static REGULAR: LazyLock<HashMap<&str, &str>> = LazyLock::new(|| {
        let groups = groups("[irregular]").filter_map(|group| group.split_once(' '));
        groups.flat_map(|(base, forms)| forms.split(' ').map(move |form| (form, base))).collect()
    });
    REGULAR.get(word).copied().unwrap_or(word)
}

/// `word` is ASCII in lower case.
pub(crate) fn stem(word: &str) -> String {
    if word.contains(|c: char| c.is_ascii_digit()) {
        return without_ordinal(word).to_owned();
    }
    Stemmer::create(Algorithm::English).stem(regular(word)).into_owned()
}

/// The first two bytes of a stem, with which its regular forms start too. They spare most words the time to stem them.
pub(crate) fn start_of(stem: &str) -> &[u8] {
    &stem.as_bytes()[..stem.len().min(2)]
}

/// Whether a regular `word` has the `wanted` stem.
fn has_stem(word: &str, wanted: &str) -> bool {
    word.as_bytes().starts_with(start_of(wanted)) && stem(word) == wanted
}

/// "8" for "8th".
pub(crate) fn without_ordinal(word: &str) -> &str {
    let (digits, ending) = word.split_at(word.bytes().take_while(u8::is_ascii_digit).count());
    let is_ordinal = !digits.is_empty() && ["st", "nd", "rd", "th"].iter().any(|it| ending.eq_ignore_ascii_case(it));
    if is_ordinal { digits } else { word }
}

/// `word` is in lower case.
pub(crate) fn worth(word: &str) -> Worth {
    static WORTH: LazyLock<HashMap<&str, Worth>> = LazyLock::new(|| {
        let words = |name, worth| section(name).flat_map(|line| line.split(' ')).map(move |word| (word, worth));
        words("[filler]", Worth::Filler).chain(words("[framing]", Worth::Framing)).collect()
    });
    WORTH.get(word).copied().unwrap_or(Worth::Full)
}

/// Whether `wanted` is the stem of a word which any request to a coding agent may have, such as "fix", "file" or
/// "thanks".
pub(crate) fn is_routine(wanted: &str) -> bool {
    static WORDS: LazyLock<Vec<&str>> =
        LazyLock::new(|| section("[routine]").flat_map(|line| line.split(' ')).collect());
    WORDS.iter().any(|word| has_stem(word, wanted))
}

/// The other stems that mean much the same as the `wanted` one.
pub(crate) fn synonyms(wanted: &str) -> Vec<String> {
    static GROUPS: LazyLock<Vec<Vec<&str>>> =
        LazyLock::new(|| groups("[synonyms]").map(|group| group.split(' ').collect()).collect());
    let its_groups = GROUPS.iter().filter(|group| group.iter().any(|word| has_stem(word, wanted)));
    its_groups.flatten().map(|word| stem(word)).filter(|other| other != wanted).collect()
}

/// The stems of words that say when something happened.
pub(crate) fn times() -> impl Iterator<Item = String> {
    section("[times]").flat_map(|line| line.split(' ')).map(stem)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_listed_word_is_found_by_its_stem() {
        for word in section("[routine]").flat_map(|line| line.split(' ')) {
            assert!(is_routine(&stem(word)), "{word}");
        }
        for word in groups("[synonyms]").flat_map(|group| group.split(' ')) {
            assert!(!synonyms(&stem(word)).is_empty(), "{word}");
        }
    }
}
