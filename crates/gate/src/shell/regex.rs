//! What a text surely has in it if a regular expression matches it, whichever dialect that is in.

use super::arg::UNKNOWN;

/// The runs of letters and digits that no operator bears on, each with what follows it.
fn sure_words(pattern: &str) -> impl Iterator<Item = (&str, &str)> {
    let is_plain = !pattern.contains(['|', '[', '{', '?', '\n', UNKNOWN]) && !pattern.contains(")*");
    let is_letter = |c: char| c.is_ascii_alphanumeric() || c == '_';
    let starts = pattern.char_indices().filter(move |(at, c)| {
        is_plain && is_letter(*c) && !pattern[..*at].ends_with(|before| is_letter(before) || before == '\\')
    });
    let words = starts.map(move |(at, _)| {
        let rest = &pattern[at..];
        rest.split_at(rest.find(|c| !is_letter(c)).unwrap_or(rest.len()))
    });
    words.filter(|(_, after)| !after.starts_with('*'))
}

pub(super) fn sure_word(pattern: &str) -> Option<&str> {
    sure_words(pattern).map(|(word, _)| word).max_by_key(|word| word.len())
}

pub(super) fn sure_ending(pattern: &str) -> Option<&str> {
    sure_words(pattern).find(|(_, after)| *after == "$").map(|(word, _)| word)
}
