//! Decimal numbers of any size, which are cut off and never rounded.

use std::cmp::Ordering;
use std::fmt;

use num_bigint::{BigInt, Sign};

/// The number `digits / 10^scale`.
#[derive(Clone, Default)]
pub(super) struct Decimal {
    digits: BigInt,
    scale: u32,
}

/// About how many digits a number may have.
pub(super) const MAX_DIGITS: u32 = 10_000;

fn power_of_ten(exponent: u32) -> BigInt {
    BigInt::from(10).pow(exponent)
}

impl From<u32> for Decimal {
    fn from(whole: u32) -> Self {
        Self { digits: whole.into(), scale: 0 }
    }
}

impl Decimal {
    /// Reads digits with at most one point among them.
    pub(super) fn parse(text: &str) -> Option<Self> {
        let (whole, fraction) = text.split_once('.').unwrap_or((text, ""));
        Some(Self { digits: format!("{whole}{fraction}").parse().ok()?, scale: fraction.len().try_into().ok()? })
    }

    /// At least the number of its digits.
    pub(super) fn size(&self) -> u64 {
        (self.digits.bits() / 3 + 1).max(self.scale.into())
    }

    /// Its value, if it is small and has no point.
    pub(super) fn whole(&self) -> Option<i32> {
        match self.scale {
            0 => i32::try_from(&self.digits).ok(),
            _ => None,
        }
    }

    fn is_zero(&self) -> bool {
        self.digits.sign() == Sign::NoSign
    }

    /// With exactly `scale` digits after the point.
    fn rescaled(&self, scale: u32) -> Self {
        Self { digits: &self.digits * power_of_ten(scale) / power_of_ten(self.scale), scale }
    }

    pub(super) fn negated(&self) -> Self {
        Self { digits: -&self.digits, scale: self.scale }
    }

    pub(super) fn plus(&self, other: &Self) -> Self {
        let scale = self.scale.max(other.scale);
        Self { digits: self.rescaled(scale).digits + other.rescaled(scale).digits, scale }
    }

    pub(super) fn compare(&self, other: &Self) -> Ordering {
        self.plus(&other.negated()).digits.cmp(&BigInt::ZERO)
    }

    pub(super) fn times(&self, other: &Self, scale: u32) -> Self {
        let exact = Self { digits: &self.digits * &other.digits, scale: self.scale + other.scale };
        exact.rescaled(exact.scale.min(scale.max(self.scale).max(other.scale)))
    }

    /// `None` if `other` is zero.
    pub(super) fn over(&self, other: &Self, scale: u32) -> Option<Self> {
        let dividend = &self.digits * power_of_ten(other.scale + scale);
        Some(Self { digits: dividend.checked_div(&(&other.digits * power_of_ten(self.scale)))?, scale })
    }

    /// What is left after a division to `scale` digits.
    pub(super) fn remainder(&self, other: &Self, scale: u32) -> Option<Self> {
        let taken = self.over(other, scale)?.times(other, self.scale.max(other.scale + scale));
        Some(self.plus(&taken.negated()))
    }

    /// `None` if the exponent is not whole, if the result is too large, or if `bc` would write it as `-0`.
    pub(super) fn power(&self, exponent: &Self, scale: u32) -> Option<Self> {
        let exponent = exponent.whole()?;
        let times = exponent.unsigned_abs();
        if self.size() * u64::from(times) > MAX_DIGITS.into() {
            return None;
        }
        let exact = Self { digits: self.digits.pow(times), scale: self.scale * times };
        if exponent < 0 {
            return Self::from(1).over(&exact, scale);
        }
        let cut = exact.rescaled(exact.scale.min(scale.max(self.scale)));
        let is_negative_zero = cut.is_zero() && exact.digits.sign() == Sign::Minus;
        (!is_negative_zero).then_some(cut)
    }

    /// `None` if it is negative.
    pub(super) fn square_root(&self, scale: u32) -> Option<Self> {
        if self.digits.sign() == Sign::Minus {
            return None;
        } else if self.is_zero() || self.compare(&Self::from(1)).is_eq() {
            return Some(self.rescaled(0));
        }
        let scale = scale.max(self.scale);
        Some(Self { digits: self.rescaled(2 * scale).digits.sqrt(), scale })
    }
}

impl fmt::Display for Decimal {
    /// Writes it as `bc` does, with no zero before the point, as in `-.50`.
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.is_zero() || self.scale == 0 {
            return write!(f, "{}", self.digits);
        }
        let scale = self.scale as usize;
        let digits = format!("{:0>scale$}", self.digits.magnitude().to_string());
        let (whole, fraction) = digits.split_at(digits.len() - scale);
        let sign = if self.digits.sign() == Sign::Minus { "-" } else { "" };
        write!(f, "{sign}{whole}.{fraction}")
    }
}
