//! From text to the terms that are indexed and looked up. A change to any of them needs a new index format.

pub(crate) mod dates;
pub(crate) mod english;
mod split;

use soulfs_vault::storage::fold;
use unicode_normalization::UnicodeNormalization;

pub(crate) use self::split::{Piece, pieces};

/// Longer words are told apart by their start.
const TERM_BYTES: usize = 64;

/// A word without its case, accents, width or apostrophe.
pub(crate) fn plain(word: &str) -> String {
    if word.is_ascii() {
        return word.chars().filter(|c| *c != '\'').map(|c| c.to_ascii_lowercase()).collect();
    }
    let mut plain = String::with_capacity(word.len());
    for c in fold(&word.nfkd().filter(|c| !is_optional(*c)).collect::<String>()).chars() {
        match c {
            'æ' => plain.push_str("ae"),
            'œ' => plain.push_str("oe"),
            'ø' => plain.push('o'),
            'ł' => plain.push('l'),
            'đ' => plain.push('d'),
            'ı' => plain.push('i'),
            _ => plain.push(c),
        }
    }
    plain
}

/// What writers leave out at will: accents, Hebrew and Arabic vowel signs, joiners and variation selectors.
fn is_optional(c: char) -> bool {
    matches!(c, '\'' | '’' | '\u{ad}' | '\u{300}'..='\u{36f}' | '\u{591}'..='\u{5c7}' | '\u{640}'
        | '\u{64b}'..='\u{65f}' | '\u{200c}' | '\u{200d}' | '\u{fe00}'..='\u{fe0f}')
}

/// The term under which a word is indexed.
pub(crate) fn term(word: &str) -> String {
    let plain = plain(&word[..word.floor_char_boundary(4 * TERM_BYTES)]);
    let mut term = if plain.is_ascii() { english::stem(&plain) } else { plain };
    term.truncate(term.floor_char_boundary(TERM_BYTES));
    term
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn spellings_of_one_word_share_a_term() {
        for same in [
            ["Café", "CAFE\u{301}", "ｃａｆｅｓ"],
            ["Straße", "STRASSE", "strasse"],
            ["Łódź", "lodz", "LODZ"],
            ["İstanbul", "ıstanbul", "istanbul"],
            ["bought", "buying", "buys"],
            ["children", "child", "Child"],
            ["can't", "can’t", "cant"],
            ["도", "\u{1103}\u{1169}", "도"],
            ["ガ", "カ\u{3099}", "ｶﾞ"],
        ] {
            assert!(same.iter().all(|word| term(word) == term(same[0])), "{same:?}");
        }
        for [one, other] in [["won't", "won"], ["ガ", "カ"], ["ก็", "ก"]] {
            assert_ne!(term(one), term(other));
        }
    }
}
