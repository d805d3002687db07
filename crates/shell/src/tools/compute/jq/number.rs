//! Numbers, which are doubles. jq 1.7 writes a number that it has not changed as it was read, and 1.6 rounds it, so
//! writing a number is refused wherever that would change its text.

use std::cmp::Ordering;
use std::fmt;
use std::rc::Rc;

use super::interrupt::{JqResult, refuse};
use super::value::Value;

/// How many decimal digits a double always keeps.
const EXACT_DIGITS: usize = 15;

#[derive(Clone)]
pub(super) struct Number {
    /// Never NaN.
    pub(super) value: f64,
    /// The text that it was read from, if `value` is written otherwise.
    literal: Option<Rc<str>>,
}

impl From<f64> for Number {
    fn from(value: f64) -> Self {
        Self { value, literal: None }
    }
}

/// The result of a calculation.
pub(super) fn calculated(value: f64) -> JqResult<Value> {
    if value.is_nan() { Err(refuse("a result that is not a number")) } else { Ok(Value::Number(value.into())) }
}

impl Number {
    /// Reads a decimal number, which may have a sign, a fraction and an exponent.
    pub(super) fn parse(text: &str) -> Option<Self> {
        if !text.bytes().all(|byte| byte.is_ascii_digit() || b"+-.eE".contains(&byte)) {
            return None;
        }
        let mut number = Self::from(text.parse::<f64>().ok()?);
        // No version keeps the zeros of `007`, or adds none to `.5`.
        let is_written_alike = number.to_string().trim_start_matches('0') == text.trim_start_matches(['+', '0']);
        if !is_written_alike {
            number.literal = Some(text.into());
        }
        Some(number)
    }

    pub(super) fn negated(&self) -> Self {
        let negate = |text: &Rc<str>| text.strip_prefix('-').map_or_else(|| format!("-{text}").into(), Rc::from);
        Self { value: -self.value, literal: self.literal.as_ref().map(negate) }
    }

    /// Its text, unless that is not the text that it was read from.
    pub(super) fn written(&self) -> JqResult<String> {
        match &self.literal {
            Some(literal) => Err(refuse(format!("rewriting the number {literal:.80} as {self}"))),
            None => Ok(self.to_string()),
        }
    }

    /// The text that it was read from, if a double may have lost some of its digits.
    fn long_literal(&self) -> Option<&str> {
        let count_digits = |text: &str| text.trim_matches(['-', '0', '.']).bytes().filter(u8::is_ascii_digit).count();
        self.literal.as_deref().filter(|text| count_digits(text) > EXACT_DIGITS)
    }

    pub(super) fn compare(&self, other: &Self) -> JqResult<Ordering> {
        let order = self.value.partial_cmp(&other.value).unwrap_or(Ordering::Equal);
        let may_be_equal_by_rounding = order.is_eq() && self.literal != other.literal;
        if may_be_equal_by_rounding && let Some(literal) = self.long_literal().or(other.long_literal()) {
            return Err(refuse(format!("comparing the number {literal:.80} after rounding it")));
        }
        Ok(order)
    }

    /// Its value as an index or a count. The versions of jq round a fraction in different ways.
    pub(super) fn whole(&self) -> JqResult<i64> {
        if self.value.fract() != 0.0 || self.value.abs() > f64::from(i32::MAX) {
            return Err(refuse(format!("{self} as an index or a count")));
        }
        Ok(self.value as i64)
    }
}

impl fmt::Display for Number {
    /// Writes the fewest digits that give the same double, with an exponent only if there would be many zeros.
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let value = self.value.clamp(f64::MIN, f64::MAX);
        let shortest = format!("{value:e}");
        let (mantissa, exponent) = shortest.split_once('e').ok_or(fmt::Error)?;
        let exponent: i32 = exponent.parse().map_err(|_| fmt::Error)?;
        let digits = mantissa.bytes().filter(u8::is_ascii_digit).count();
        // Where two spellings are equally near, this takes the even one as jq does, and the shortest form does not.
        let nearest = format!("{value:.*e}", digits - 1);
        let text = if nearest.parse() == Ok(value) { &nearest } else { &shortest };
        let mantissa = text.split('e').next().unwrap_or(mantissa);
        let decimals = digits as i32 - 1 - exponent;
        if exponent < -4 || decimals < -15 {
            write!(f, "{mantissa}e{exponent:+03}")
        } else if decimals <= 0 {
            write!(f, "{}{}", mantissa.replace('.', ""), "0".repeat(decimals.unsigned_abs() as usize))
        } else if text == &nearest {
            write!(f, "{value:.*}", decimals as usize)
        } else {
            write!(f, "{value}")
        }
    }
}
