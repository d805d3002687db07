//! From text to the terms that are indexed and looked up. A change to any of them needs a new index format.
//!
//! What a query then finds:
//!
//! | What | How it matches |
//! |---|---|
//! | Case, accents, width, punctuation | Ignored: `zurich` finds Zürich, and `INV-42` is two neighbouring words |
//! | Names in camel case | Whole and by their words: `payment service` finds `PaymentService`, and `get_user_profile` and `getUserProfile` find each other |
//! | Versions | Whole: `1.0.21` finds `v1.0.21`, and not `1.0.2` or `21`. `1.0` finds its series |
//! | `C`, `C++`, `C#` | As three words. A single letter keeps a `++` or `#` after it |
//! | English | By stem, with irregular forms and some British spellings: `buying` finds "bought" |
//! | Words that differ only in their endings | Rank a note higher, as "photograph" does for `photo`. In a sentence they are enough for a hit, as they always are for a word with a letter outside a–z once its accents are gone, as in Russian or Greek |
//! | A few everyday synonyms | Rank a note higher, as "dad" does for `father`, and in a sentence are enough for a hit |
//! | Chinese, Japanese, Korean, Thai, Lao, Burmese, Khmer | By characters and their pairs, so inside unspaced or inflected text |
//! | Dates | As dates, in text and in paths: `9 April 2031`, `April 9th`, `2031-04-09`, `2031年4月9日`. `4/9/2031` has both readings. A month finds its days, and the week after a day counts a little, since that is when it is written about |
//! | "the", "did" and the like | Count little, and not at all beside two other words. With a capital in mid-sentence they are names |
//! | "I", "my", "we", "our" | Count a little, so what someone said of themselves comes before general advice |

pub(crate) mod code;
pub(crate) mod dates;
pub(crate) mod english;
mod split;

use soulfs_vault::storage::fold;
use unicode_normalization::UnicodeNormalization;

use self::english::Worth;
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
    term_of_plain(plain_start(word))
}

/// The term of `word`, if that may start with one of the `starts`. It is several times quicker than [`term`] if not.
pub(crate) fn term_if_starting(word: &str, starts: &[&[u8]]) -> Option<String> {
    let plain = plain_start(word);
    let regular = english::regular(&plain).as_bytes();
    starts.iter().any(|start| regular.starts_with(start)).then(|| term_of_plain(plain))
}

/// As much of a word as its term can need, made plain.
fn plain_start(word: &str) -> String {
    plain(&word[..word.floor_char_boundary(4 * TERM_BYTES)])
}

fn term_of_plain(plain: String) -> String {
    let mut term = if plain.is_ascii() { english::stem(&plain) } else { plain };
    term.truncate(term.floor_char_boundary(TERM_BYTES));
    term
}

/// All that is indexed at `position` among the `pieces` of `text`: the piece itself, the pair of characters that starts
/// there, the words within it, and the version that starts in it.
pub(crate) fn spellings<'a>(
    text: &'a str,
    pieces: &[Piece],
    position: usize,
) -> impl Iterator<Item = &'a str> + use<'a> {
    let piece = pieces[position];
    let pair = pieces.get(position + 1).and_then(|next| piece.paired_with(*next));
    let version = code::version_at(text, piece).map(|span| &text[span]);
    let whole = std::iter::once(piece).chain(pair).map(|piece| piece.of(text));
    whole.chain(code::words_within(piece.of(text))).chain(version.into_iter().flat_map(code::series_of))
}

/// Whether two terms differ only in their endings, as "photo" and "photograph", or "книга" and "книгу".
pub(crate) fn are_related(one: &str, other: &str) -> bool {
    let shared = one.chars().zip(other.chars()).take_while(|(a, b)| a == b).count();
    if shared < 4 {
        return false;
    }
    let [one_rest, other_rest] = [one, other].map(|word| word.chars().count() - shared);
    let (shorter, longer) = (one_rest.min(other_rest), one_rest.max(other_rest));
    let is_close = match shared {
        4 if one.is_ascii() => shorter == 0 && longer <= 2,
        4 => shorter <= 1 && longer <= 3,
        _ => (shorter == 0 && longer <= 5) || (shorter <= 2 && longer <= 3),
    };
    is_close && !other.contains(char::is_numeric)
}

/// Whether the `nth` of the `pieces` of `text` has a capital in mid-sentence, which makes a name of "Will" or "IT".
pub(crate) fn is_name(text: &str, pieces: &[Piece], nth: usize) -> bool {
    let word = pieces[nth].of(text);
    let is_inside = nth > 0 && !text[pieces[nth - 1].end..pieces[nth].start].contains(['.', '?', '!', ':', '\n']);
    let is_prose = || pieces.iter().any(|piece| piece.of(text).starts_with(char::is_lowercase));
    is_inside && word.len() > 1 && word.starts_with(char::is_uppercase) && is_prose()
}

/// How much the `nth` of the `pieces` of a question tells of its answer.
pub(crate) fn worth(question: &str, pieces: &[Piece], nth: usize) -> Worth {
    if is_name(question, pieces, nth) { Worth::Full } else { english::worth(&plain(pieces[nth].of(question))) }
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
