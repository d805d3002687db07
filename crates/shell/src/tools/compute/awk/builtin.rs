//! The names of the built-in functions, and how many arguments each takes. `functions` runs them.

use std::ops::RangeInclusive;

#[derive(Clone, Copy)]
pub(super) enum Builtin {
    Length,
    Sub,
    Gsub,
    Gensub,
    Match,
    Split,
    Asort,
    Asorti,
    Index,
    /// One that needs only the values of its arguments, and so takes no regular expression and no array.
    Plain(Plain),
    Mathematical(fn(f64) -> f64),
}

#[derive(Clone, Copy)]
pub(super) enum Plain {
    Substr,
    Tolower,
    Toupper,
    Sprintf,
    Strtonum,
    Close,
    Fflush,
    System,
    Systime,
    Strftime,
    Mktime,
    Atan2,
}

impl Builtin {
    /// The function of this name, and how many arguments it may have.
    pub(super) fn named(name: &str) -> Option<(Self, RangeInclusive<usize>)> {
        Some(match name {
            "length" => (Self::Length, 0..=1),
            "sub" => (Self::Sub, 2..=3),
            "gsub" => (Self::Gsub, 2..=3),
            "gensub" => (Self::Gensub, 3..=4),
            "match" => (Self::Match, 2..=3),
            "split" => (Self::Split, 2..=3),
            "asort" => (Self::Asort, 1..=3),
            "asorti" => (Self::Asorti, 1..=3),
            "index" => (Self::Index, 2..=2),
            "substr" => (Self::Plain(Plain::Substr), 2..=3),
            "tolower" => (Self::Plain(Plain::Tolower), 1..=1),
            "toupper" => (Self::Plain(Plain::Toupper), 1..=1),
            "sprintf" => (Self::Plain(Plain::Sprintf), 1..=usize::MAX),
            "strtonum" => (Self::Plain(Plain::Strtonum), 1..=1),
            "close" => (Self::Plain(Plain::Close), 1..=1),
            "fflush" => (Self::Plain(Plain::Fflush), 0..=0),
            "system" => (Self::Plain(Plain::System), 1..=1),
            "systime" => (Self::Plain(Plain::Systime), 0..=0),
            "strftime" => (Self::Plain(Plain::Strftime), 1..=3),
            "mktime" => (Self::Plain(Plain::Mktime), 1..=1),
            "atan2" => (Self::Plain(Plain::Atan2), 2..=2),
            "int" => (Self::Mathematical(f64::trunc), 1..=1),
            "sqrt" => (Self::Mathematical(f64::sqrt), 1..=1),
            "exp" => (Self::Mathematical(|power| if power < -708.0 { f64::NAN } else { power.exp() }), 1..=1),
            "log" => (Self::Mathematical(f64::ln), 1..=1),
            "sin" => (Self::Mathematical(f64::sin), 1..=1),
            "cos" => (Self::Mathematical(f64::cos), 1..=1),
            _ => return None,
        })
    }
}
