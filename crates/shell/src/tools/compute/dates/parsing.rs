//! Reading a date as `date -d` does, in its common forms: `2026-01-31 12:00`, `Jan 31 2026`, `@0`, `2 days ago`.

use std::time::SystemTime;

use bstr::ByteSlice;
use jiff::civil::{Date, Time};
use jiff::tz::{Offset, TimeZone};
use jiff::{SignedDuration, Span, Timestamp, ZonedDateTime};

use crate::stop::{Result, failed, unsupported};

pub(super) const WEEKDAYS: [&str; 7] = ["Sunday", "Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday"];
pub(super) const MONTHS: [&str; 12] = [
    "January",
    "February",
    "March",
    "April",
    "May",
    "June",
    "July",
    "August",
    "September",
    "October",
    "November",
    "December",
];

/// The time that `text` names in `zone`. A day or an hour that does not exist fails; an unknown form is refused.
pub(crate) fn parse(text: &[u8], zone: &TimeZone) -> Result<SystemTime> {
    let refusal = || unsupported(format!("the date `{:.80}`", text.to_str_lossy()));
    let lowercase = text.to_str().map_err(|_| refusal())?.trim_ascii().to_ascii_lowercase();
    if let Some(seconds) = lowercase.strip_prefix('@') {
        return since_epoch(seconds).and_then(|time| time.try_into().ok()).ok_or_else(refusal);
    }
    let items = Items::read(&tokens(&lowercase)).ok_or_else(refusal)?;
    let now = Timestamp::now().to_zoned_datetime(zone.clone());
    let (date, time) = items.start(&now).ok_or_else(|| failed(1, format!("invalid date ‘{}’", text.as_bstr())))?;
    items.resolve(date, time, &now).and_then(|time| time.try_into().ok()).ok_or_else(refusal)
}

fn since_epoch(text: &str) -> Option<Timestamp> {
    let (whole, fraction) = text.split_once('.').unwrap_or((text, "0"));
    let nanoseconds = nanoseconds(fraction)?;
    Timestamp::new(whole.parse().ok()?, if whole.starts_with('-') { -nanoseconds } else { nanoseconds }).ok()
}

/// What the digits after a second's point stand for.
fn nanoseconds(digits: &str) -> Option<i32> {
    if is_number(digits) && digits.len() <= 9 { format!("{digits:0<9}").parse().ok() } else { None }
}

fn is_number(token: &str) -> bool {
    !token.is_empty() && token.bytes().all(|byte| byte.is_ascii_digit())
}

/// Splits text into numbers, words and single marks.
fn tokens(mut text: &str) -> Vec<&str> {
    let mut tokens = Vec::new();
    while let Some(first) = text.chars().next() {
        let length = match first {
            '0'..='9' => text.bytes().take_while(u8::is_ascii_digit).count(),
            'a'..='z' => text.bytes().take_while(u8::is_ascii_lowercase).count(),
            _ => first.len_utf8(),
        };
        let (token, rest) = text.split_at(length);
        tokens.push(token);
        text = rest.trim_ascii_start();
    }
    tokens
}

/// The place of a name, or of its first three letters, among `names`.
fn position(names: &[&str], token: &str) -> Option<i32> {
    let index =
        names.iter().position(|name| token.eq_ignore_ascii_case(name) || token.eq_ignore_ascii_case(&name[..3]));
    index.map(|index| index as i32)
}

fn month(token: &str) -> Option<i32> {
    position(&MONTHS, token).map(|index| index + 1)
}

/// How many months, days and seconds a unit is.
fn unit(token: &str) -> Option<[i64; 3]> {
    Some(match token.strip_suffix('s').unwrap_or(token) {
        "year" => [12, 0, 0],
        "month" => [1, 0, 0],
        "fortnight" => [0, 14, 0],
        "week" => [0, 7, 0],
        "day" => [0, 1, 0],
        "hour" => [0, 0, 3600],
        "minute" | "min" => [0, 0, 60],
        "second" | "sec" => [0, 0, 1],
        _ => return None,
    })
}

/// Fills `slot`, unless an earlier item has.
fn set_once<T>(slot: &mut Option<T>, value: T) -> Option<()> {
    slot.replace(value).is_none().then_some(())
}

/// What a text says, item by item. Each method that reads gives the tokens that are left, or `None` for an unknown form.
#[derive(Default)]
struct Items {
    year: Option<i32>,
    month_and_day: Option<(i32, i32)>,
    /// The hour, the minute, the second and the nanosecond.
    time: Option<[i32; 4]>,
    offset: Option<Offset>,
    /// The day of the week, with -1 for `last` and 1 for `next`.
    weekday: Option<(i32, i32)>,
    /// The months, days and seconds to add.
    shift: Option<[i64; 3]>,
}

type Tokens<'a> = &'a [&'a str];

impl Items {
    fn read(mut tokens: Tokens) -> Option<Self> {
        let mut items = Self::default();
        while !tokens.is_empty() {
            tokens = items.read_one(tokens)?;
        }
        Some(items)
    }

    fn read_one<'a>(&mut self, tokens: Tokens<'a>) -> Option<Tokens<'a>> {
        let is_year = |token: &str| token.len() == 4 && is_number(token);
        let ordinal = |token: &str| Some(["last", "this", "next"].iter().position(|it| *it == token)? as i32 - 1);
        match tokens {
            [count, name, rest @ ..] if unit(name).is_some() && (is_number(count) || ordinal(count).is_some()) => {
                self.add(ordinal(count).or(count.parse().ok())?, name, rest)
            }
            [sign @ ("+" | "-"), count, name, rest @ ..] => self.add([*sign, count].concat().parse().ok()?, name, rest),
            [name, rest @ ..] if unit(name).is_some() => self.add(1, name, rest),
            [_, "ago", ..] => None,
            ["now" | "today", rest @ ..] => self.add(0, "day", rest),
            ["yesterday", rest @ ..] => self.add(-1, "day", rest),
            ["tomorrow", rest @ ..] => self.add(1, "day", rest),
            ["z" | "utc" | "gmt", rest @ ..] if !matches!(rest, ["+" | "-", _, _, "ago", ..]) => {
                set_once(&mut self.offset, Offset::UTC).map(|()| rest)
            }
            [year, "-", month, "-", day, rest @ ..] | [year, "/", month, "/", day, rest @ ..] if is_year(year) => {
                self.set_date(Some(year), month.parse().ok()?, day)?;
                match rest {
                    ["t", time @ ..] if tokens[1] == "-" && !time.contains(&"am") && !time.contains(&"pm") => {
                        self.read_time(time)
                    }
                    _ => Some(rest),
                }
            }
            [month, "/", day, "/", year, rest @ ..] if is_year(year) && month.len() <= 2 => {
                self.set_date(Some(year), month.parse().ok()?, day).map(|()| rest)
            }
            [_, ":" | "am" | "pm", ..] => self.read_time(tokens),
            [name, day, ",", year, rest @ ..]
            | [day, name, year, rest @ ..]
            | [day, "-", name, "-", year, rest @ ..]
                if month(name).is_some() && is_year(year) && is_number(day) =>
            {
                self.set_date(Some(year), month(name)?, day).map(|()| rest)
            }
            [name, day, rest @ ..] if month(name).is_some() && !matches!(rest, ["-" | "+", ..]) => {
                self.set_date(None, month(name)?, day).map(|()| rest)
            }
            [day, name] if month(name).is_some() => self.set_date(None, month(name)?, day).map(|()| &[][..]),
            [year, rest @ ..] if is_year(year) && self.month_and_day.is_some() && self.shift.is_none() => {
                let stands_alone = rest.first().is_none_or(|next| is_number(next) || ["utc", "gmt"].contains(next));
                set_once(&mut self.year, year.parse().ok()?).filter(|()| stands_alone).map(|()| rest)
            }
            [digits, rest @ ..] if digits.len() == 8 && is_number(digits) && !matches!(rest, [_, "-" | "/", ..]) => {
                self.set_date(Some(&digits[..4]), digits[4..6].parse().ok()?, &digits[6..]).map(|()| rest)
            }
            [which, name, rest @ ..] if ordinal(which).is_some() => {
                set_once(&mut self.weekday, (position(&WEEKDAYS, name)?, ordinal(which)?)).map(|()| rest)
            }
            [name, ",", rest @ ..] | [name, rest @ ..] => {
                set_once(&mut self.weekday, (position(&WEEKDAYS, name)?, 0)).map(|()| rest)
            }
            [] => None,
        }
    }

    fn set_date(&mut self, year: Option<&str>, month: i32, day: &str) -> Option<()> {
        if let Some(year) = year {
            self.year = Some(year.parse().ok()?);
        }
        set_once(&mut self.month_and_day, (month, day.parse().ok()?)).filter(|()| day.len() <= 2)
    }

    fn add<'a>(&mut self, count: i32, name: &str, rest: Tokens<'a>) -> Option<Tokens<'a>> {
        let (sign, rest) = rest.strip_prefix(&["ago"]).map_or((1, rest), |rest| (-1, rest));
        for (total, size) in self.shift.get_or_insert_default().iter_mut().zip(unit(name)?) {
            *total = total.checked_add(sign * i64::from(count) * size)?;
        }
        Some(rest)
    }

    fn read_time<'a>(&mut self, tokens: Tokens<'a>) -> Option<Tokens<'a>> {
        let (hour, minute, second, fraction, rest) = match tokens {
            [hour, ":", minute, ":", second, "." | ",", fraction, rest @ ..] => (hour, minute, second, fraction, rest),
            [hour, ":", minute, ":", second, rest @ ..] => (hour, minute, second, &"0", rest),
            [hour, ":", minute, rest @ ..] => (hour, minute, &"0", &"0", rest),
            [hour, "am" | "pm", ..] => (hour, &"0", &"0", &"0", &tokens[1..]),
            _ => return None,
        };
        let mut hour: i32 = hour.parse().ok()?;
        let rest = match rest {
            [half @ ("am" | "pm"), rest @ ..] if (1..=12).contains(&hour) => {
                hour = hour % 12 + if *half == "pm" { 12 } else { 0 };
                rest
            }
            // After a time this is a zone, even in `12:00 +1 day`.
            [sign @ ("+" | "-"), rest @ ..] => self.read_offset(sign, rest)?,
            _ => rest,
        };
        set_once(&mut self.time, [hour, minute.parse().ok()?, second.parse().ok()?, nanoseconds(fraction)?])?;
        Some(rest)
    }

    fn read_offset<'a>(&mut self, sign: &str, tokens: Tokens<'a>) -> Option<Tokens<'a>> {
        let (hours, minutes, rest) = match tokens {
            [hours, ":", minutes, rest @ ..] if hours.len() <= 2 => (*hours, *minutes, rest),
            [both, rest @ ..] if both.len() == 4 && is_number(both) => (&both[..2], &both[2..], rest),
            [hours, rest @ ..] if hours.len() <= 2 => (*hours, "0", rest),
            _ => return None,
        };
        let minutes = i32::from(hours.parse::<u8>().ok()?) * 60 + i32::from(minutes.parse::<u8>().ok()?);
        let offset = Offset::from_seconds(if sign == "-" { -60 * minutes } else { 60 * minutes }).ok()?;
        set_once(&mut self.offset, offset).filter(|()| minutes < 24 * 60).map(|()| rest)
    }

    /// Whether it only shifts the present moment.
    fn is_from_now(&self) -> bool {
        self.shift.is_some() && self.month_and_day.is_none() && self.weekday.is_none() && self.time.is_none()
    }

    /// The day and the time before any shift. `None` if there is no such day or time.
    fn start(&self, now: &ZonedDateTime) -> Option<(Date, Time)> {
        let small = |number: i32| i8::try_from(number).ok();
        let date = match self.month_and_day {
            Some((month, day)) => {
                Date::new(self.year.map_or(now.year(), |year| year as i16), small(month)?, small(day)?).ok()?
            }
            None => now.date(),
        };
        let time = match self.time {
            Some([hour, minute, second, nanos]) => {
                Time::new(small(hour)?, small(minute)?, small(second)?, nanos).ok()?
            }
            None if self.is_from_now() => now.time(),
            None => Time::midnight(),
        };
        Some((date, time))
    }

    /// The moment that is meant. `None` where the clocks change, and out of range.
    fn resolve(&self, mut date: Date, time: Time, now: &ZonedDateTime) -> Option<Timestamp> {
        let zone = match self.offset {
            Some(offset) => TimeZone::fixed(offset),
            // A shift from now keeps the present offset, also across a change of the clocks.
            None if self.is_from_now() => TimeZone::fixed(now.offset()),
            None => now.time_zone().clone(),
        };
        let moment = |date: Date| zone.to_ambiguous_timestamp(date.to_datetime(time)).unambiguous().ok();
        moment(date)?;
        let [months, mut days, seconds] = self.shift.unwrap_or_default();
        if let (Some((weekday, which)), None) = (self.weekday, self.month_and_day) {
            let ahead = (weekday - i32::from(date.weekday().to_sunday_zero_offset())).rem_euclid(7);
            let weeks = if which > 0 && ahead > 0 { 0 } else { which };
            date = date.checked_add(Span::new().days(ahead + 7 * weeks)).ok()?;
        }
        // Days past the end of the new month run on into the next.
        days = days.checked_add(i64::from(date.day()) - 1)?;
        date = date.first_of_month().checked_add(Span::new().try_months(months).ok()?).ok()?;
        date = date.checked_add(Span::new().try_days(days).ok()?).ok()?;
        moment(date)?.checked_add(SignedDuration::from_secs(seconds)).ok()
    }
}
