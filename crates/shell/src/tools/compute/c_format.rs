//! The conversions of C's `printf`, which `printf`, `seq` and `awk` share.

use crate::bytes::{eat, take_while};
use crate::stop::{Result, unsupported};

/// The most digits that may be asked of a fraction. No double has nearly as many.
const MAX_FRACTION_DIGITS: usize = 10_000;

/// One conversion, such as `%-8.2f`.
#[derive(Clone, Copy, Default)]
pub(crate) struct Conversion {
    pub(crate) is_left: bool,
    pub(crate) pads_with_zeros: bool,
    /// The flag `#`.
    pub(crate) is_alternate: bool,
    /// What stands before a number that is not negative.
    pub(crate) plus: &'static str,
    pub(crate) width: usize,
    pub(crate) precision: Option<usize>,
    /// Whether it has a size such as `l`, which changes nothing.
    pub(crate) has_size: bool,
    /// Its last byte, or 0 if the format ended first.
    pub(crate) letter: u8,
}

impl Conversion {
    /// Takes the conversion that follows a `%` from the start of `rest`. `star` gives the number for each `*`.
    pub(super) fn take(rest: &mut &[u8], mut star: impl FnMut() -> Result<i64>) -> Result<Self> {
        let mut conversion = Self::default();
        loop {
            match rest.first() {
                Some(b'-') => conversion.is_left = true,
                Some(b'0') => conversion.pads_with_zeros = true,
                Some(b'#') => conversion.is_alternate = true,
                Some(b'+') => conversion.plus = "+",
                Some(b' ') if conversion.plus.is_empty() => conversion.plus = " ",
                // This locale does not group digits.
                Some(b' ' | b'\'') => {}
                _ => break,
            }
            *rest = &rest[1..];
        }
        let width = take_count(rest, &mut star)?;
        conversion.is_left |= width < 0;
        conversion.width = width.unsigned_abs() as usize;
        if eat(rest, ".") {
            conversion.precision = usize::try_from(take_count(rest, &mut star)?).ok();
        }
        conversion.has_size = !take_while(rest, |byte| b"hlL".contains(&byte)).is_empty();
        conversion.letter = rest.split_off_first().copied().unwrap_or_default();
        if conversion.is_float() && conversion.precision > Some(MAX_FRACTION_DIGITS) {
            return Err(unsupported(format!("a format with more than {MAX_FRACTION_DIGITS} digits")));
        }
        Ok(conversion)
    }

    pub(super) fn is_float(&self) -> bool {
        b"eEfFgG".contains(&self.letter)
    }

    /// Adds `text`, which counts as `length` wide, padded with spaces.
    pub(super) fn pad(&self, text: &[u8], length: usize, output: &mut Vec<u8>) {
        let padding = std::iter::repeat_n(b' ', self.width.saturating_sub(length));
        if self.is_left {
            output.extend_from_slice(text);
            output.extend(padding);
        } else {
            output.extend(padding);
            output.extend_from_slice(text);
        }
    }

    /// Adds `text` as `%s` does, counting bytes.
    pub(crate) fn bytes(&self, text: &[u8], output: &mut Vec<u8>) {
        let length = text.len().min(self.precision.unwrap_or(usize::MAX));
        self.pad(&text[..length], length, output);
    }

    /// Adds `value` as `%d`, `%u`, `%o` or `%x` does. All but the first take its low 64 bits.
    pub(super) fn integer(&self, value: i128, output: &mut Vec<u8>) {
        let mut digits = match self.letter {
            _ if value == 0 && self.precision == Some(0) => String::new(),
            b'o' => format!("{:o}", value as u64),
            b'x' => format!("{:x}", value as u64),
            b'X' => format!("{:X}", value as u64),
            b'u' => (value as u64).to_string(),
            _ => value.unsigned_abs().to_string(),
        };
        digits.insert_str(0, &"0".repeat(self.precision.unwrap_or(0).saturating_sub(digits.len())));
        let prefix = match self.letter {
            b'd' | b'i' if value < 0 => "-",
            b'd' | b'i' => self.plus,
            b'o' if self.is_alternate && !digits.starts_with('0') => "0",
            b'x' if self.is_alternate && value != 0 => "0x",
            b'X' if self.is_alternate && value != 0 => "0X",
            _ => "",
        };
        self.number(prefix, &digits, self.pads_with_zeros && self.precision.is_none(), output);
    }

    /// Adds `value`, which is finite, as `%f`, `%e` or `%g` does.
    pub(super) fn float(&self, value: f64, output: &mut Vec<u8>) {
        let sign = if value.is_sign_negative() { "-" } else { self.plus };
        self.number(sign, &self.float_digits(value), self.pads_with_zeros, output);
    }

    /// What [`float`](Self::float) adds, without the sign and the padding.
    pub(super) fn float_digits(&self, value: f64) -> String {
        let value = value.abs();
        let precision = self.precision.unwrap_or(6);
        let (mut digits, exponent) = match self.letter {
            b'f' | b'F' => (format!("{value:.precision$}"), None),
            b'e' | b'E' => scientific(value, precision),
            _ => general(value, precision.max(1)),
        };
        let has_point = digits.contains('.');
        if self.is_alternate && !has_point {
            digits.push('.');
        } else if !self.is_alternate && has_point && matches!(self.letter, b'g' | b'G') {
            digits.truncate(digits.trim_end_matches('0').trim_end_matches('.').len());
        }
        match exponent {
            Some(exponent) if self.letter.is_ascii_uppercase() => format!("{digits}E{exponent:+03}"),
            Some(exponent) => format!("{digits}e{exponent:+03}"),
            None => digits,
        }
    }

    fn number(&self, prefix: &str, digits: &str, with_zeros: bool, output: &mut Vec<u8>) {
        let missing = self.width.saturating_sub(prefix.len() + digits.len());
        let zeros = "0".repeat(if with_zeros && !self.is_left { missing } else { 0 });
        let text = [prefix, &zeros, digits].concat();
        self.pad(text.as_bytes(), text.len(), output);
    }
}

/// Takes a width or a precision, which is 0 if it is left out.
fn take_count(rest: &mut &[u8], star: &mut impl FnMut() -> Result<i64>) -> Result<i64> {
    let count = if eat(rest, "*") {
        star()?
    } else {
        let digits = take_while(rest, |byte| byte.is_ascii_digit());
        digits.iter().fold(0_i64, |count, digit| count.saturating_mul(10).saturating_add(i64::from(digit - b'0')))
    };
    if i32::try_from(count).is_err() {
        return Err(unsupported(format!("a format with the width {count}")));
    }
    Ok(count)
}

/// The digits and the exponent of `value`, with one digit before the point.
fn scientific(value: f64, decimals: usize) -> (String, Option<i32>) {
    let text = format!("{value:.decimals$e}");
    let (digits, exponent) = text.split_once('e').unwrap_or((&text, "0"));
    (digits.to_owned(), exponent.parse().ok())
}

/// `value` to so many significant digits, with an exponent only if it is very large or very small.
fn general(value: f64, significant: usize) -> (String, Option<i32>) {
    match scientific(value, significant - 1) {
        (_, Some(exponent)) if (-4..significant as i32).contains(&exponent) => {
            let decimals = (significant as i32 - 1 - exponent) as usize;
            (format!("{value:.decimals$}"), None)
        }
        with_exponent => with_exponent,
    }
}

/// The decimal number at the start of `text`, such as `-1.5e3`, and its length. Both are 0 if there is none.
pub(super) fn leading_float(text: &[u8]) -> (f64, usize) {
    let after_sign = |at: usize| at + usize::from(matches!(text.get(at), Some(b'+' | b'-')));
    let after_digits = |at: usize| at + text[at..].iter().take_while(|byte| byte.is_ascii_digit()).count();
    let mut end = after_digits(after_sign(0));
    if text.get(end) == Some(&b'.') {
        end = after_digits(end + 1);
    }
    if matches!(text.get(end), Some(b'e' | b'E')) {
        let exponent = after_sign(end + 1);
        if after_digits(exponent) > exponent {
            end = after_digits(exponent);
        }
    }
    let value = str::from_utf8(&text[..end]).ok().and_then(|number| number.parse().ok());
    value.map_or((0.0, 0), |value| (value, end))
}
