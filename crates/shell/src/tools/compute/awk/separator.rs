//! Splitting text into fields.

use std::ops::Range;
use std::rc::Rc;

use super::value::{AwkValue, characters};
use crate::regex::Regex;
use crate::stop::Result;

/// What stands between fields.
#[derive(Clone, Default)]
pub(super) enum Separator {
    #[default]
    Blanks,
    /// Each character is a field.
    Nothing,
    /// Either of two bytes, which may be the same.
    Byte(u8, u8),
    Regex(Rc<Regex>),
}

impl Separator {
    pub(super) fn split(&self, text: &[u8]) -> Result<Vec<AwkValue>> {
        Ok(match self {
            _ if text.is_empty() => Vec::new(),
            Self::Blanks => {
                let words = text.split(|byte| matches!(byte, b' ' | b'\t' | b'\n'));
                words.filter(|word| !word.is_empty()).map(AwkValue::input).collect()
            }
            Self::Nothing => {
                characters(text)?.chars().map(|character| AwkValue::input(character.to_string())).collect()
            }
            Self::Byte(one, other) => text.split(|byte| byte == one || byte == other).map(AwkValue::input).collect(),
            Self::Regex(regex) => {
                let mut fields = Vec::new();
                let mut position = 0;
                while let Some(Range { start, end }) = nonempty_match(regex, text, position)? {
                    fields.push(AwkValue::input(&text[position..start]));
                    position = end;
                }
                fields.push(AwkValue::input(&text[position..]));
                fields
            }
        })
    }
}

/// The first match at or after `start` that takes anything.
pub(super) fn nonempty_match(regex: &Regex, text: &[u8], mut start: usize) -> Result<Option<Range<usize>>> {
    while start < text.len()
        && let Some(found) = regex.find_at(text, start)?
    {
        if !found.is_empty() {
            return Ok(Some(found));
        }
        start = after_character(text, found.end);
    }
    Ok(None)
}

fn after_character(text: &[u8], position: usize) -> usize {
    position + bstr::decode_utf8(&text[position..]).1.max(1)
}
