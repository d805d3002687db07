//! Cutting text into words, and scripts without spaces into single characters.

use unicode_normalization::char::is_combining_mark;

/// A word or a character. Its number among a note's pieces is its position in the index.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Piece {
    pub(crate) start: usize,
    pub(crate) end: usize,
    pub(crate) is_character: bool,
}

impl Piece {
    pub(crate) fn of(self, text: &str) -> &str {
        &text[self.start..self.end]
    }

    /// This character and the next as one piece, if they touch. Such pairs stand in for words.
    pub(crate) fn paired_with(self, next: Self) -> Option<Self> {
        (self.is_character && next.is_character && self.end == next.start).then_some(Self { end: next.end, ..self })
    }
}

#[derive(Clone, Copy, PartialEq)]
enum Class {
    Gap,
    Letter,
    Character,
    /// Belongs to whatever it follows.
    Mark,
}

#[inline]
fn class(c: char) -> Class {
    match c {
        'a'..='z' | 'A'..='Z' | '0'..='9' => Class::Letter,
        '\0'..='\x7f' => Class::Gap,
        // Greek, Cyrillic and Arabic letters, which Unicode's tables are slower to confirm.
        'ά'..='ώ' | 'Ѐ'..='ҁ' | '\u{620}'..='\u{64a}' => Class::Letter,
        '\u{3041}'..='\u{3096}' | '\u{3400}'..='\u{9fff}' | '\u{ac00}'..='\u{d7a3}' => Class::Character,
        // With the vowels and finals of decomposed Hangul, and half-width voicing marks.
        '\u{ad}' | '\u{200c}' | '\u{200d}' | '\u{1160}'..='\u{11ff}' | '\u{ff9e}' | '\u{ff9f}' => Class::Mark,
        _ if is_combining_mark(c) => Class::Mark,
        '\u{2600}'..='\u{27bf}' | '\u{1f300}'..='\u{1faff}' => Class::Character,
        _ if !c.is_alphanumeric() => Class::Gap,
        // Thai, Lao, Burmese, Hangul, Khmer, kana and the rarer Han.
        '\u{e00}'..='\u{eff}'
        | '\u{1000}'..='\u{109f}'
        | '\u{1100}'..='\u{115f}'
        | '\u{1780}'..='\u{17ff}'
        | '\u{3005}'..='\u{31ff}'
        | '\u{f900}'..='\u{faff}'
        | '\u{ff66}'..='\u{ffdc}'
        | '\u{20000}'..='\u{3ffff}' => Class::Character,
        _ => Class::Letter,
    }
}

pub(crate) fn pieces(text: &str) -> impl Iterator<Item = Piece> {
    let mut from = 0;
    std::iter::from_fn(move || {
        let mut classes = text[from..].char_indices().map(|(offset, c)| (from + offset, class(c)));
        let (start, first) = classes.find(|(_, class)| matches!(class, Class::Letter | Class::Character))?;
        let goes_on = |class| class == Class::Mark || (class == Class::Letter && first == Class::Letter);
        let end = classes.find(|(_, class)| !goes_on(*class)).map_or(text.len(), |(end, _)| end);
        from = end + negation_bytes(&text[end..]) + sign_bytes(&text[start..end], &text[end..]);
        Some(Piece { start, end: from, is_character: first == Class::Character })
    })
}

/// The length of a leading `'t`, which stays with its word so that "won't" is not "won".
fn negation_bytes(rest: &str) -> usize {
    let after = rest.strip_prefix(['\'', '’']).and_then(|rest| rest.strip_prefix(['t', 'T']));
    after.filter(|after| !after.starts_with(char::is_alphanumeric)).map_or(0, |after| rest.len() - after.len())
}

/// The length of a leading `++` or `#` that stays with a `word` of one letter, so that C, C++ and C# are three words.
fn sign_bytes(word: &str, rest: &str) -> usize {
    let is_one_letter = matches!(word.as_bytes(), [letter] if letter.is_ascii_alphabetic());
    if !is_one_letter {
        return 0;
    }
    let Some(after) = rest.strip_prefix("++").or_else(|| rest.strip_prefix('#')) else { return 0 };
    // As in the link `a#heading`. A number may follow, as in `C++17`.
    let joins_two_words = after.starts_with(|c: char| class(c) == Class::Letter && !c.is_ascii_digit());
    if joins_two_words { 0 } else { rest.len() - after.len() }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn words_are_cut_at_punctuation_and_characters_from_each_other() {
        let text = "won't l'e\u{301}te\u{301} INV-42 用Redis缓存 น้ำ snake_case";
        let cut: Vec<_> = pieces(text).map(|piece| piece.of(text)).collect();
        assert_eq!(cut.join(" "), "won't l e\u{301}te\u{301} INV 42 用 Redis 缓 存 น้ ำ snake case");
    }

    #[test]
    fn only_a_single_letter_keeps_its_signs() {
        let text = "C, C++17 (c#) F#的 count++ a#top 1# C+";
        let cut: Vec<_> = pieces(text).map(|piece| piece.of(text)).collect();
        assert_eq!(cut.join(" "), "C C++ 17 c# F# 的 count a top 1 C");
    }
}
