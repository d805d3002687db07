//! Writing a time by a format such as `%Y-%m-%d`.

use bstr::ByteSlice;
use jiff::ZonedDateTime;

use super::parsing::{MONTHS, WEEKDAYS};
use crate::stop::{Result, unsupported};

/// What one conversion stands for.
enum DatePart {
    /// A number, with its usual width and the flag of its usual padding.
    Number(i64, usize, u8),
    Text(String),
    /// The same as this format.
    Format(&'static str),
}

/// `time` as `date +LAYOUT` writes it.
pub(crate) fn format(layout: &[u8], time: &ZonedDateTime) -> Result<Vec<u8>> {
    if time.year() < 1000 {
        return Err(unsupported("a date before the year 1000"));
    }
    let mut output = Vec::new();
    let mut rest = layout;
    while let Some((before, after)) = rest.split_once_str("%") {
        output.extend_from_slice(before);
        let modifiers = after.iter().take_while(|it| b"-_^:".contains(it) || it.is_ascii_digit()).count();
        let (conversion, after) = after.split_at(after.len().min(modifiers + 1));
        let refusal = || unsupported(format!("`%{:.20}` in the format of a date", conversion.to_str_lossy()));
        output.extend(convert(conversion, time).ok_or_else(refusal)?);
        rest = after;
    }
    output.extend_from_slice(rest);
    Ok(output)
}

/// `time` as the C library's `strftime` writes it, which lacks some of the conversions of `date`.
pub(crate) fn format_as_c(layout: &[u8], time: &ZonedDateTime) -> Result<Vec<u8>> {
    let is_only_in_date = |conversion: &[u8]| {
        conversion.iter().find(|byte| !b"-_^0123456789".contains(byte)).is_some_and(|byte| b"Nq:".contains(byte))
    };
    if layout.split_str("%").skip(1).any(is_only_in_date) {
        return Err(unsupported(format!("the format `{:.40}` outside `date`", layout.to_str_lossy())));
    }
    format(layout, time)
}

/// What `conversion`, such as `-d`, stands for after a `%`.
fn convert(conversion: &[u8], time: &ZonedDateTime) -> Option<Vec<u8>> {
    let minutes = time.offset().seconds().abs() / 60;
    let sign = if time.offset().is_negative() { '-' } else { '+' };
    let nanoseconds = format!("{:09}", time.subsec_nanosecond());
    let text = match conversion {
        b"z" => format!("{sign}{:02}{:02}", minutes / 60, minutes % 60),
        b":z" => format!("{sign}{:02}:{:02}", minutes / 60, minutes % 60),
        b"N" => nanoseconds,
        [digits @ b'1'..=b'9', b'N'] => nanoseconds[..usize::from(digits - b'0')].to_owned(),
        [letter] => match part(*letter, time)? {
            DatePart::Number(value, width, flag) => padded(value, width, flag)?,
            DatePart::Text(text) => text,
            DatePart::Format(layout) => return format(layout.as_bytes(), time).ok(),
        },
        [flag, letter] => match part(*letter, time)? {
            DatePart::Number(value, width, _) => padded(value, width, *flag)?,
            DatePart::Text(text) if *flag == b'^' && b"aAbBhpZ".contains(letter) => text.to_ascii_uppercase(),
            _ => return None,
        },
        _ => return None,
    };
    Some(text.into_bytes())
}

fn padded(value: i64, width: usize, flag: u8) -> Option<String> {
    match flag {
        b'0' => Some(format!("{value:0width$}")),
        b'_' => Some(format!("{value:width$}")),
        b'-' => Some(value.to_string()),
        _ => None,
    }
}

fn part(letter: u8, time: &ZonedDateTime) -> Option<DatePart> {
    let two_digits = |value: i64| DatePart::Number(value, 2, b'0');
    let text = |text: &str| DatePart::Text(text.to_owned());
    let weekday = i64::from(time.weekday().to_sunday_zero_offset());
    let (weekday_name, month_name) = (WEEKDAYS[weekday as usize], MONTHS[time.month() as usize - 1]);
    let (year, day_of_year, hour) = (i64::from(time.year()), i64::from(time.day_of_year()), i64::from(time.hour()));
    let iso = time.date().iso_week_date();
    Some(match letter {
        b'%' => text("%"),
        b'n' => text("\n"),
        b't' => text("\t"),
        b'a' => text(&weekday_name[..3]),
        b'A' => text(weekday_name),
        b'b' | b'h' => text(&month_name[..3]),
        b'B' => text(month_name),
        b'p' => text(if hour < 12 { "AM" } else { "PM" }),
        b'P' => text(if hour < 12 { "am" } else { "pm" }),
        b'Z' => text(time.time_zone().to_offset_info(time.timestamp()).abbreviation()),
        b'c' => DatePart::Format("%a %b %e %H:%M:%S %Y"),
        b'D' | b'x' => DatePart::Format("%m/%d/%y"),
        b'F' => DatePart::Format("%Y-%m-%d"),
        b'r' => DatePart::Format("%I:%M:%S %p"),
        b'R' => DatePart::Format("%H:%M"),
        b'T' | b'X' => DatePart::Format("%H:%M:%S"),
        b'C' => two_digits(year / 100),
        b'y' => two_digits(year % 100),
        b'Y' => DatePart::Number(year, 4, b'0'),
        b'g' => two_digits(i64::from(iso.year()) % 100),
        b'G' => DatePart::Number(iso.year().into(), 4, b'0'),
        b'q' => DatePart::Number((i64::from(time.month()) + 2) / 3, 1, b'0'),
        b'm' => two_digits(time.month().into()),
        b'U' => two_digits((day_of_year + 6 - weekday) / 7),
        b'W' => two_digits((day_of_year + 6 - (weekday + 6) % 7) / 7),
        b'V' => two_digits(iso.week().into()),
        b'j' => DatePart::Number(day_of_year, 3, b'0'),
        b'd' => two_digits(time.day().into()),
        b'e' => DatePart::Number(time.day().into(), 2, b'_'),
        b'u' => DatePart::Number((weekday + 6) % 7 + 1, 1, b'0'),
        b'w' => DatePart::Number(weekday, 1, b'0'),
        b'H' => two_digits(hour),
        b'k' => DatePart::Number(hour, 2, b'_'),
        b'I' => two_digits((hour + 11) % 12 + 1),
        b'l' => DatePart::Number((hour + 11) % 12 + 1, 2, b'_'),
        b'M' => two_digits(time.minute().into()),
        b'S' => two_digits(time.second().into()),
        b's' => DatePart::Number(time.timestamp().as_nanosecond().div_euclid(1_000_000_000) as i64, 1, b'0'),
        _ => return None,
    })
}
