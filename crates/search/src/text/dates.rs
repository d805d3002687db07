//! Dates, however they are spelled, as terms: `@2031-04-09`, `@2031-04`, `@-04-09` and `@-04`.

use std::collections::BTreeSet;
use std::ops::Range;

use jiff::{ToSpan, civil};

use super::Piece;
use super::english::without_ordinal;

const MONTHS: &str = "january february march april may june july august september october november december";
/// After these, "may" and "march" are months.
const BEFORE_A_MONTH: &str = "in of during since last next early late mid until by from";
/// Stands in for a missing year. It has every day.
const LEAP_YEAR: i16 = 2024;

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Date {
    pub(crate) year: Option<i16>,
    month: i8,
    pub(crate) day: Option<i8>,
}

impl Date {
    fn new(year: Option<i16>, month: i8, day: Option<i8>) -> Option<Self> {
        Some(Self { year, month, day }).filter(|date| date.first_day().is_some())
    }

    fn first_day(self) -> Option<civil::Date> {
        civil::Date::new(self.year.unwrap_or(LEAP_YEAR), self.month, self.day.unwrap_or(1)).ok()
    }

    pub(crate) fn term(self) -> String {
        let year = self.year.map(|year| year.to_string()).unwrap_or_default();
        format!("@{year}-{:02}{}", self.month, self.day.map(|day| format!("-{day:02}")).unwrap_or_default())
    }

    /// Its own term, and those of every vaguer way to name it.
    pub(crate) fn terms(self) -> Vec<String> {
        let month = Self { day: None, ..self };
        let terms = [self, month, Self { year: None, ..self }, Self { year: None, ..month }].map(Self::term);
        BTreeSet::from(terms).into_iter().collect()
    }

    /// The days that lie these `offsets` after it.
    pub(crate) fn days_after(self, offsets: Range<i32>) -> impl Iterator<Item = Self> {
        let last = self.first_day().map(|first| if self.day.is_some() { first } else { first.last_of_month() });
        let days = offsets.filter_map(move |offset| last?.checked_add(offset.days()).ok());
        days.map(move |it| Self { year: self.year.map(|_| it.year()), month: it.month(), day: Some(it.day()) })
    }
}

/// Each date in `text`, with the pieces that spell it. 4/9/2031 gives both of its readings.
pub(crate) fn find(text: &str, pieces: &[Piece]) -> Vec<(Range<usize>, Date)> {
    let (mut found, mut at) = (Vec::new(), 0);
    while at < pieces.len() {
        let words = Words { text, pieces: &pieces[at..] };
        let before = || at.checked_sub(1).map_or("", |before| pieces[before].of(text));
        let read = match words.word(0).as_bytes() {
            [b'0'..=b'9', ..] => words.in_numbers().or_else(|| words.day_first()),
            _ => words.month(0).and_then(|month| words.month_first(month, before())),
        };
        let (length, readings) = read.unwrap_or((1, [None; 2]));
        found.extend(readings.into_iter().flatten().map(|date| (at..at + length, date)));
        at += length;
    }
    found
}

/// How many pieces were read, and what they can mean.
type DateReading = Option<(usize, [Option<Date>; 2])>;

fn only(length: usize, year: Option<i16>, month: i8, day: Option<i8>) -> DateReading {
    Some((length, [Some(Date::new(year, month, day)?), None]))
}

struct Words<'a> {
    text: &'a str,
    pieces: &'a [Piece],
}

impl Words<'_> {
    /// Empty past the end of the date's line.
    fn word(&self, nth: usize) -> &str {
        let is_near = nth == 0 || self.gap(nth).is_some_and(|gap| gap.len() <= 3 && !gap.contains(['\n', '\r', ':']));
        self.pieces.get(nth).filter(|_| is_near).map_or("", |piece| piece.of(self.text))
    }

    fn gap(&self, before: usize) -> Option<&str> {
        Some(&self.text[self.pieces.get(before - 1)?.end..self.pieces.get(before)?.start])
    }

    fn year(&self, nth: usize) -> Option<i16> {
        Some(self.word(nth)).filter(|word| word.len() == 4).and_then(year)
    }

    /// A day or a month, even with a time after it as in `09T12`.
    fn number(&self, nth: usize) -> Option<i8> {
        without_ordinal(self.word(nth)).split('T').next().filter(|digits| digits.len() <= 2)?.parse().ok()
    }

    fn month(&self, nth: usize) -> Option<i8> {
        let word = self.word(nth);
        let start: [u8; 3] = word.as_bytes().first_chunk()?.map(|byte| byte.to_ascii_lowercase());
        let index = b"janfebmaraprmayjunjulaugsepoctnovdec".as_chunks().0.iter().position(|it| *it == start)?;
        let is_month = word.len() == 3
            || word.eq_ignore_ascii_case("sept")
            || word.eq_ignore_ascii_case(MONTHS.split(' ').nth(index)?);
        is_month.then_some(index as i8 + 1)
    }

    fn in_numbers(&self) -> DateReading {
        let first = self.word(0);
        if first.len() == 8 && first.is_ascii() {
            return only(1, Some(year(&first[..4])?), first[4..6].parse().ok()?, Some(first[6..].parse().ok()?));
        }
        let is_in = |nth, words: [&str; 2]| words.contains(&self.word(nth));
        if is_in(1, ["月", "월"]) {
            return only(2, None, self.number(0)?, self.number(2).filter(|_| is_in(3, ["日", "일"])));
        } else if is_in(1, ["年", "년"]) && is_in(3, ["月", "월"]) {
            return only(4, Some(self.year(0)?), self.number(2)?, self.number(4).filter(|_| is_in(5, ["日", "일"])));
        }
        let separator = self.gap(1).filter(|gap| ["-", "/", ".", "_"].contains(gap))?;
        let has_third = self.gap(2).is_some_and(|gap| gap == separator || separator == "/" && gap == "-");
        match (self.year(0), self.year(2)) {
            (Some(year), _) if has_third && let Some(day) = self.number(2) => {
                only(3, Some(year), self.number(1)?, Some(day))
            }
            (Some(year), _) if self.word(1).len() == 2 => only(2, Some(year), self.number(1)?, None),
            (None, Some(year)) if has_third => {
                let (one, other) = (self.number(0)?, self.number(1)?);
                let month_first = Date::new(Some(year), one, Some(other)).filter(|_| separator != "." && one != other);
                Some((3, [Date::new(Some(year), other, Some(one)), month_first]))
            }
            _ => None,
        }
    }

    fn day_first(&self) -> DateReading {
        let month = if self.word(1).eq_ignore_ascii_case("of") { 2 } else { 1 };
        let year = self.year(month + 1);
        // As in "at 10:15 May 8" and "2 may fail".
        if year.is_none()
            && (self.gap(month + 1) == Some(" ") && self.year(month + 2).is_some() || self.word(1) == "may")
        {
            return None;
        }
        only(month + 1 + usize::from(year.is_some()), year, self.month(month)?, Some(self.number(0)?))
    }

    fn month_first(&self, month: i8, before: &str) -> DateReading {
        if let Some(day) = self.number(1) {
            return only(2 + usize::from(self.year(2).is_some()), self.year(2), month, Some(day));
        }
        let year = if self.word(1).eq_ignore_ascii_case("of") { 2 } else { 1 };
        if self.year(year).is_some() {
            return only(year + 1, self.year(year), month, None);
        }
        let is_plain = self.word(0).len() > 3 && month != 3;
        let is_meant = is_plain || BEFORE_A_MONTH.split(' ').any(|word| before.eq_ignore_ascii_case(word));
        only(1, None, month, None).filter(|_| is_meant)
    }
}

fn year(digits: &str) -> Option<i16> {
    digits.parse().ok().filter(|year| (1900..2200).contains(year))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn terms(text: &str) -> String {
        let pieces: Vec<_> = crate::text::pieces(text).collect();
        find(text, &pieces).iter().map(|(_, date)| date.term()).collect::<Vec<_>>().join(" ")
    }

    #[test]
    fn one_day_has_many_spellings() {
        for text in [
            "2031-04-19",
            "2031-04-19T10:00:00Z",
            "log/2031/04/19.md",
            "20310419",
            "1:56 pm on 19 April, 2031",
            "at 10:15 April 19, 2031",
            "Apr. 19th, 2031",
            "the 19th of april 2031",
            "19.4.2031",
            "4/19/2031",
            "2031年4月19日",
        ] {
            assert_eq!(terms(text), "@2031-04-19", "{text}");
        }
    }

    #[test]
    fn vague_dates_stay_vague_and_other_numbers_are_none() {
        assert_eq!(terms("4/9/2031"), "@2031-09-04 @2031-04-09");
        assert_eq!(terms("in May, then June 2031, then 3 July"), "@-05 @2031-06 @-07-03");
        assert_eq!(terms("2 may fail; Jan said march on; 1.2.3; 2031-13-01; 99999999; 192.168.0.1"), "");
    }
}
