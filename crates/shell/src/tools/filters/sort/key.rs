//! The keys of `sort`: which part of a line counts, and as what.

use std::borrow::Cow;

use bstr::ByteSlice;

use super::value::SortValue;
use crate::bytes::{decimal, split_digits};
use crate::options::Args;
use crate::stop::Result;
use crate::tools::filters::input::{after_blanks, after_field, is_blank};

/// The letters that say how to compare. Each is an option, and may follow a position of `-k`.
const MODIFIERS: &[u8] = b"bdfghiMnrV";

#[derive(Clone, Default)]
pub(super) struct Key {
    start: Position,
    /// `None` for the end of the line.
    end: Option<Position>,
    modifiers: Vec<u8>,
}

/// A place in a line.
#[derive(Clone, Copy, Default)]
struct Position {
    fields_before: usize,
    /// How many bytes of the field are before it. At the end of a key, 0 stands for all of them.
    bytes_before: usize,
    skips_blanks: bool,
}

impl Key {
    /// The keys that `args` give. There is none if whole lines are compared by their bytes.
    pub(super) fn all_of(args: &Args) -> Result<Vec<Self>> {
        let letters = args.options.iter().map(|given| given.name.as_bytes()[1]);
        let global: Vec<u8> = letters.filter(|letter| MODIFIERS.contains(letter)).collect();
        let parsed = args.values("-k").map(|text| Self::parse(text).ok_or_else(|| args.refuse(format!("-k {text}"))));
        let mut keys = parsed.collect::<Result<Vec<_>>>()?;
        if keys.is_empty() && global.iter().any(|letter| *letter != b'r') {
            keys.push(Self::default());
        }
        for key in &mut keys {
            if key.modifiers.is_empty() {
                key.modifiers.clone_from(&global);
                for position in std::iter::once(&mut key.start).chain(&mut key.end) {
                    position.skips_blanks = global.contains(&b'b');
                }
            }
            let kinds: [&[u8]; 5] = [b"g", b"h", b"M", b"n", b"Vdi"];
            if kinds.iter().filter(|letters| letters.iter().any(|letter| key.has(*letter))).count() > 1 {
                return Err(args.refuse(format!("-{}", key.modifiers.as_bstr())));
            }
        }
        Ok(keys)
    }

    /// Reads a key such as `2,2n` or `1.3b`.
    fn parse(text: &[u8]) -> Option<Self> {
        let mut key = Self::default();
        let mut halves = text.splitn_str(2, ",");
        key.start = key.parse_position(halves.next()?, 1)?;
        if let Some(end) = halves.next() {
            key.end = Some(key.parse_position(end, 0)?);
        }
        Some(key)
    }

    /// `first_byte` is the number that stands for no bytes before the position.
    fn parse_position(&mut self, text: &[u8], first_byte: usize) -> Option<Position> {
        let (field, rest) = split_digits(text);
        let (bytes_before, letters) = match rest.strip_prefix(b".").map(split_digits) {
            Some((byte, letters)) => (decimal(byte)?.checked_sub(first_byte)?, letters),
            None => (0, rest),
        };
        if !letters.iter().all(|letter| MODIFIERS.contains(letter)) {
            return None;
        }
        self.modifiers.extend(letters);
        Some(Position {
            fields_before: decimal(field)?.checked_sub(1)?,
            bytes_before,
            skips_blanks: letters.contains(&b'b'),
        })
    }

    fn has(&self, modifier: u8) -> bool {
        self.modifiers.contains(&modifier)
    }

    pub(super) fn is_reversed(&self) -> bool {
        self.has(b'r')
    }

    pub(super) fn value<'a>(&self, line: &'a [u8], separator: Option<u8>) -> Result<SortValue<'a>> {
        let start = self.start.find(line, separator);
        let end = match self.end {
            None => line.len(),
            Some(end) if end.bytes_before == 0 => end.find_end_of_field(line, separator),
            Some(end) => end.find(line, separator),
        };
        let text = &line[start..end.max(start)];
        Ok(match self.modifiers.iter().find(|letter| b"ghMnV".contains(letter)) {
            Some(b'g') => SortValue::float(text)?,
            Some(b'h') => SortValue::size(text, self.has(b'f')),
            Some(b'M') => SortValue::month(text),
            Some(b'n') => SortValue::number(text),
            Some(_) => SortValue::Version(self.tidy(text)),
            None => SortValue::Text(self.tidy(text)),
        })
    }

    /// `text` without the bytes that do not count, and in capitals if case does not.
    fn tidy<'a>(&self, text: &'a [u8]) -> Cow<'a, [u8]> {
        let mut text = Cow::Borrowed(text);
        if self.has(b'd') {
            text.to_mut().retain(|byte| byte.is_ascii_alphanumeric() || is_blank(*byte));
        } else if self.has(b'i') {
            text.to_mut().retain(|byte| matches!(byte, b' '..=b'~'));
        }
        if self.has(b'f') {
            text.to_mut().make_ascii_uppercase();
        }
        text
    }
}

impl Position {
    /// The line from the start of this position's field on.
    fn field_onwards(self, line: &[u8], separator: Option<u8>) -> &[u8] {
        let mut rest = line;
        for _ in 0..self.fields_before.min(line.len()) {
            rest = match separator {
                Some(separator) => rest.find_byte(separator).map_or(&[], |index| &rest[index + 1..]),
                None => after_field(rest),
            };
        }
        rest
    }

    fn find(self, line: &[u8], separator: Option<u8>) -> usize {
        let rest = self.field_onwards(line, separator);
        let rest = if self.skips_blanks { after_blanks(rest) } else { rest };
        line.len() - rest.len().saturating_sub(self.bytes_before)
    }

    fn find_end_of_field(self, line: &[u8], separator: Option<u8>) -> usize {
        let rest = self.field_onwards(line, separator);
        let left = match separator {
            Some(separator) => rest.find_byte(separator).map_or(0, |index| rest.len() - index),
            None => after_field(rest).len(),
        };
        line.len() - left
    }
}
