//! Names as programmers write them: the words within `getUserProfile`, and versions such as `1.0.21`.

use std::ops::Range;

use unicode_normalization::char::is_combining_mark;

use super::split::Piece;

/// Anything with more characters is encoded data, and neither a name nor a version.
const LONGEST: usize = 64;

/// The words of two letters or more within a name in camel case: "HTTP" and "Server" for `HTTPServer`.
///
/// There are none in any other word.
pub(crate) fn words_within(name: &str) -> Vec<&str> {
    let has_inner_capital = name.chars().skip(1).any(char::is_uppercase);
    if !has_inner_capital {
        return Vec::new();
    }
    let letters: Vec<_> = name.char_indices().filter(|(_, c)| !is_combining_mark(*c)).take(LONGEST + 1).collect();
    if letters.len() > LONGEST {
        return Vec::new();
    }
    let is_lower = |nth: usize| letters.get(nth).is_some_and(|(_, c)| c.is_lowercase());
    // Two small letters must follow a run of capitals, since `URLs` is one word.
    let starts_word =
        |nth: usize| letters[nth].1.is_uppercase() && (is_lower(nth - 1) || (is_lower(nth + 1) && is_lower(nth + 2)));
    let mut bounds = vec![0];
    bounds.extend((1..letters.len()).filter(|nth| starts_word(*nth)));
    if bounds.len() == 1 {
        return Vec::new();
    }
    bounds.push(letters.len());
    let offset = |nth: usize| letters.get(nth).map_or(name.len(), |(offset, _)| *offset);
    let words = bounds.windows(2).filter(|word| word[1] - word[0] > 1);
    words.map(|word| &name[offset(word[0])..offset(word[1])]).collect()
}

/// Where the numbers with dots between them are that start in `piece`: at `1.0.21` for the first piece of `v1.0.21`.
pub(crate) fn version_at(text: &str, piece: Piece) -> Option<Range<usize>> {
    let is_digit = |c: char| c.is_ascii_digit();
    let mut end = piece.end;
    if !text[end..].starts_with('.') {
        return None;
    }
    let start = piece.start + piece.of(text).trim_end_matches(is_digit).len();
    let is_inside_another = text[..start].strip_suffix('.').is_some_and(|before| before.ends_with(is_digit));
    if start == end || is_inside_another {
        return None;
    }
    while let Some(number) = text[end..].strip_prefix('.').filter(|rest| rest.starts_with(is_digit)) {
        end = text.len() - number.trim_start_matches(is_digit).len();
    }
    Some(start..end).filter(|span| end > piece.end && span.len() <= LONGEST)
}

/// Whether `piece` is only a number of the `version`, with or without a `v` before it.
pub(crate) fn is_number_of(version: &Range<usize>, text: &str, piece: Piece) -> bool {
    let digits = piece.of(text).trim_start_matches(['v', 'V']);
    version.start <= piece.end - digits.len() && piece.end <= version.end
}

/// A version and the series that it belongs to: `1.0` and `1.0.21` for `1.0.21`.
pub(super) fn series_of(version: &str) -> impl Iterator<Item = &str> {
    version.match_indices('.').skip(1).map(|(dot, _)| &version[..dot]).chain([version])
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::text::split::pieces;

    #[test]
    fn a_name_is_cut_before_each_word() {
        for (name, words) in [
            ("getUserProfile", "get User Profile"),
            ("HTTPServer", "HTTP Server"),
            ("parseURL", "parse URL"),
            ("utf8Decoder", "utf8 Decoder"),
            ("iPhone", "Phone"),
            ("cafe\u{301}Noir", "cafe\u{301} Noir"),
            ("Payment", ""),
            ("URLs", ""),
            ("09T12", ""),
            (&"aB".repeat(40), ""),
        ] {
            assert_eq!(words_within(name).join(" "), words, "{name}");
        }
    }

    #[test]
    fn a_version_is_found_once_and_whole() {
        let text = "v1.0.21, python3.12. Step 1. 2 of a.5 in 2.5kg";
        let versions = pieces(text).filter_map(|piece| version_at(text, piece));
        let indexed: Vec<_> = versions.flat_map(|span| series_of(&text[span])).collect();
        assert_eq!(indexed, ["1.0", "1.0.21", "3.12", "2.5"]);
    }
}
