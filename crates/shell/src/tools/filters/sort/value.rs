//! What a key of `sort` is worth in one line.

use std::borrow::Cow;
use std::cmp::Ordering;

use bstr::ByteSlice;

use super::version;
use crate::bytes::{decimal, is_space, split_digits, split_while};
use crate::stop::{Result, unsupported};
use crate::tools::filters::input::after_blanks;

/// A `long double` tells all numbers apart that have at most this many digits, and exponents of at most this size.
const FLOAT_DIGITS: usize = 18;
const FLOAT_EXPONENT: usize = 4000;

pub(super) enum SortValue<'a> {
    Text(Cow<'a, [u8]>),
    Version(Cow<'a, [u8]>),
    /// A rank that counts first, such as that of a unit or a month, and a number.
    Ranked(i8, Number<'a>),
}

/// A decimal number of any length, as `0.digits` times a power of ten. Zero is the default.
#[derive(Default)]
pub(super) struct Number<'a> {
    sign: i8,
    exponent: i64,
    /// Without zeros at either end.
    digits: Cow<'a, [u8]>,
}

impl<'a> Number<'a> {
    /// Reads digits with at most one point among them, and gives what follows too.
    fn parse(text: &'a [u8], is_negative: bool) -> (Self, &'a [u8]) {
        let (whole, rest) = split_digits(text);
        let (fraction, rest) = rest.strip_prefix(b".").map_or((&[][..], rest), split_digits);
        let without_leading_zeros = |digits| split_while(digits, |digit| digit == b'0').1;
        let without_trailing_zeros = |digits: &'a [u8]| digits.trim_end_with(|digit| digit == '0');
        let (whole, fraction) = (without_leading_zeros(whole), without_trailing_zeros(fraction));
        let (exponent, digits) = match (whole, fraction) {
            ([], []) => return (Self::default(), rest),
            ([], _) => {
                let digits = without_leading_zeros(fraction);
                (digits.len() as i64 - fraction.len() as i64, digits.into())
            }
            (_, []) => (whole.len() as i64, without_trailing_zeros(whole).into()),
            _ => (whole.len() as i64, [whole, fraction].concat().into()),
        };
        (Self { sign: if is_negative { -1 } else { 1 }, exponent, digits }, rest)
    }

    /// Reads a number as `-n` does: it may follow blanks, and may have a minus but no plus.
    fn parse_plain(text: &'a [u8]) -> (Self, &'a [u8]) {
        let text = after_blanks(text);
        Self::parse(text.strip_prefix(b"-").unwrap_or(text), text.starts_with(b"-"))
    }

    fn compare(&self, other: &Self) -> Ordering {
        if self.sign != other.sign || self.sign == 0 {
            return self.sign.cmp(&other.sign);
        }
        let by_size = self.exponent.cmp(&other.exponent).then_with(|| self.digits.cmp(&other.digits));
        if self.sign < 0 { by_size.reverse() } else { by_size }
    }
}

/// Whether `text` starts with a minus, and what follows its sign.
fn split_sign(text: &[u8]) -> (bool, &[u8]) {
    match text {
        [sign @ (b'-' | b'+'), rest @ ..] => (*sign == b'-', rest),
        _ => (false, text),
    }
}

impl<'a> SortValue<'a> {
    /// For `-n`. What is no number is zero.
    pub(super) fn number(text: &'a [u8]) -> Self {
        Self::Ranked(0, Number::parse_plain(text).0)
    }

    /// For `-h`. The unit counts before the number does.
    pub(super) fn size(text: &'a [u8], ignores_case: bool) -> Self {
        let (number, rest) = Number::parse_plain(text);
        let unit =
            rest.first().map(|unit| if ignores_case || *unit == b'k' { unit.to_ascii_uppercase() } else { *unit });
        let rank = unit.and_then(|unit| b"KMGTPEZY".find_byte(unit)).map_or(0, |index| index as i8 + 1);
        Self::Ranked(rank * number.sign, number)
    }

    /// For `-M`. What is no month comes first.
    pub(super) fn month(text: &[u8]) -> Self {
        let name = after_blanks(text).get(..3).unwrap_or_default();
        let mut months = b"janfebmaraprmayjunjulaugsepoctnovdec".chunks(3);
        let rank = months.position(|month| month.eq_ignore_ascii_case(name)).map_or(0, |index| index as i8 + 1);
        Self::Ranked(rank, Number::default())
    }

    /// For `-g`. What is no number comes first, even before minus infinity.
    pub(super) fn float(text: &'a [u8]) -> Result<Self> {
        let refuse = || unsupported(format!("`sort -g` on the number {:.40}", text.as_bstr()));
        let (is_negative, unsigned) = split_sign(split_while(text, is_space).1);
        let starts_with = |word: &[u8]| unsigned.get(..word.len()).is_some_and(|it| it.eq_ignore_ascii_case(word));
        if starts_with(b"nan") || starts_with(b"0x") {
            return Err(refuse());
        }
        if starts_with(b"inf") {
            return Ok(Self::Ranked(if is_negative { -1 } else { 1 }, Number::default()));
        }
        if !matches!(unsigned, [b'0'..=b'9', ..] | [b'.', b'0'..=b'9', ..]) {
            return Ok(Self::Ranked(-2, Number::default()));
        }
        let (mut number, rest) = Number::parse(unsigned, is_negative);
        if let [b'e' | b'E', exponent @ ..] = rest {
            let (is_small, exponent) = split_sign(exponent);
            let digits = split_digits(exponent).0;
            let power = if digits.is_empty() { 0 } else { decimal(digits).ok_or_else(refuse)? as i64 };
            number.exponent += if is_small { -power } else { power };
        }
        if number.digits.len() > FLOAT_DIGITS || number.exponent.unsigned_abs() > FLOAT_EXPONENT as u64 {
            return Err(refuse());
        }
        Ok(Self::Ranked(0, number))
    }

    /// Compares two values of one key.
    pub(super) fn compare(&self, other: &Self) -> Ordering {
        match (self, other) {
            (Self::Text(one), Self::Text(other)) => one.cmp(other),
            (Self::Version(one), Self::Version(other)) => version::compare(one, other),
            (Self::Ranked(rank, one), Self::Ranked(other_rank, other)) => {
                rank.cmp(other_rank).then_with(|| one.compare(other))
            }
            _ => Ordering::Equal,
        }
    }
}
