//! What `${...}` can do to a value: cut, trim, replace, and change case.

use bstr::{BString, ByteSlice};

use super::Piece;
use super::parameter::ParameterValue;
use crate::interpreter::Shell;
use crate::pattern::Pattern;
use crate::stop::{Result, unsupported};
use crate::syntax::{End, MatchPlace, Operator, Word};

/// What an operator does to one text.
type TextEdit<'a> = Box<dyn Fn(&[u8]) -> Vec<u8> + 'a>;

impl Shell {
    /// Applies an operator that edits text to each text that is held. Any other leaves them as they are.
    pub(super) fn edit(&mut self, mut held: ParameterValue, operator: &Operator) -> Result<ParameterValue> {
        let texts = match &mut held {
            ParameterValue::One(text) => text.as_mut_slice(),
            ParameterValue::Many { items, .. } => items,
        };
        let edit: TextEdit<'_> = match operator {
            Operator::Trim { end, is_longest, pattern } => {
                let pattern = self.expand_pattern(pattern)?;
                Box::new(move |text| trim(text, &pattern, *end, *is_longest).to_vec())
            }
            Operator::Replace { place, pattern, replacement } => {
                let pattern = self.expand_pattern(pattern)?;
                let around_matches = self.replacement(replacement)?;
                Box::new(move |text| replace(text, &pattern, *place, &around_matches))
            }
            Operator::ChangeCase { to_upper, is_all } => Box::new(|text| change_case(text, *to_upper, *is_all)),
            _ => return Ok(held),
        };
        for text in texts {
            self.expect_characters(text)?;
            *text = edit(text).into();
        }
        Ok(held)
    }

    /// The stretches of a replacement between its unquoted `&`, each of which stands for the match.
    fn replacement(&mut self, word: &Word) -> Result<Vec<Vec<u8>>> {
        let mut stretches = Vec::new();
        let mut stretch = Vec::new();
        for piece in self.pieces(word)? {
            let is_active = !matches!(piece, Piece::Quoted(_));
            let mut bytes = piece.bytes().iter().copied().peekable();
            while let Some(byte) = bytes.next() {
                match byte {
                    b'&' if is_active => stretches.push(std::mem::take(&mut stretch)),
                    b'\\' if is_active => stretch.push(bytes.next_if(|next| b"&\\".contains(next)).unwrap_or(byte)),
                    _ => stretch.push(byte),
                }
            }
        }
        stretches.push(stretch);
        Ok(stretches)
    }

    /// The characters of `text`. A byte that is not UTF-8 counts as one.
    pub(super) fn characters<'a>(&self, text: &'a [u8]) -> Result<Vec<&'a [u8]>> {
        self.expect_characters(text)?;
        if !text.is_ascii() {
            self.state.grammar.only_in_bash("the length of text that is not ASCII")?;
        }
        let mut characters = Vec::new();
        for chunk in text.utf8_chunks() {
            let valid = chunk.valid();
            characters.extend(valid.char_indices().map(|(at, it)| &valid.as_bytes()[at..at + it.len_utf8()]));
            characters.extend(chunk.invalid().chunks(1));
        }
        Ok(characters)
    }

    /// Where a slice of `count` things starts. `None` if that is outside them.
    fn slice_start(&mut self, count: usize, offset: &Word) -> Result<Option<usize>> {
        let offset = self.evaluate_word(offset)?;
        let start = if offset < 0 { offset.saturating_add(count as i64) } else { offset };
        Ok(usize::try_from(start).ok().filter(|start| *start <= count))
    }

    pub(super) fn slice_text(&mut self, text: &[u8], offset: &Word, length: Option<&Word>) -> Result<BString> {
        let characters = self.characters(text)?;
        let count = characters.len() as i64;
        let Some(start) = self.slice_start(characters.len(), offset)? else { return Ok(BString::default()) };
        let end = match length.map(|length| self.evaluate_word(length)).transpose()? {
            Some(length) if length < 0 => count.saturating_add(length),
            Some(length) => length.saturating_add(start as i64).min(count),
            None => count,
        };
        if end < start as i64 {
            return Err(self.mistake("substring expression < 0"));
        }
        Ok(characters[start..end as usize].concat().into())
    }

    pub(super) fn slice_items(
        &mut self,
        items: Vec<BString>,
        offset: &Word,
        length: Option<&Word>,
    ) -> Result<Vec<BString>> {
        let Some(start) = self.slice_start(items.len(), offset)? else { return Ok(Vec::new()) };
        let length = length.map(|length| self.evaluate_word(length)).transpose()?.unwrap_or(i64::MAX);
        let length = usize::try_from(length).map_err(|_| unsupported("a slice of an array with a negative length"))?;
        Ok(items.into_iter().skip(start).take(length).collect())
    }
}

fn trim<'a>(text: &'a [u8], pattern: &Pattern, end: End, is_longest: bool) -> &'a [u8] {
    let lengths = if end == End::Front { pattern.prefixes(text) } else { pattern.suffixes(text) };
    let length = if is_longest { lengths.last() } else { lengths.first() };
    let length = length.copied().unwrap_or(0);
    if end == End::Front { &text[length..] } else { &text[..text.len() - length] }
}

fn replace(text: &[u8], pattern: &Pattern, place: MatchPlace, around_matches: &[Vec<u8>]) -> Vec<u8> {
    let replaced = |matched: &[u8]| around_matches.join(matched);
    if let MatchPlace::At(end) = place {
        let lengths = if end == End::Front { pattern.prefixes(text) } else { pattern.suffixes(text) };
        return match (lengths.last().copied(), end) {
            (None, _) => text.to_vec(),
            (Some(length), End::Front) => [&replaced(&text[..length]), &text[length..]].concat(),
            (Some(length), End::Back) => {
                let (kept, matched) = text.split_at(text.len() - length);
                [kept, &replaced(matched)].concat()
            }
        };
    }
    if text.is_empty() && !pattern.is_plain() && pattern.matches(text) {
        return replaced(text);
    }
    let mut result = Vec::new();
    let mut rest = text;
    while let Some((_, first_width, _)) = rest.char_indices().next() {
        let length = pattern.prefixes(rest).last().copied().unwrap_or(0);
        let (taken, after) = rest.split_at(if length > 0 { length } else { first_width });
        rest = after;
        if length == 0 {
            result.extend_from_slice(taken);
            continue;
        }
        result.extend(replaced(taken));
        if place == MatchPlace::First {
            break;
        }
    }
    result.extend_from_slice(rest);
    result
}

fn change_case(text: &[u8], to_upper: bool, is_all: bool) -> Vec<u8> {
    let mut result = Vec::with_capacity(text.len());
    for (start, end, character) in text.char_indices() {
        let changed: String =
            if to_upper { character.to_uppercase().collect() } else { character.to_lowercase().collect() };
        // The C library maps one character to one, so `ß` stays.
        let is_changed = (is_all || start == 0) && changed.chars().count() == 1 && !changed.starts_with(character);
        result.extend_from_slice(if is_changed { changed.as_bytes() } else { &text[start..end] });
    }
    result
}
