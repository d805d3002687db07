//! The built-in functions.

use jiff::Timestamp;
use jiff::tz::TimeZone;

use super::array::SharedArray;
use super::builtin::{Builtin, Plain};
use super::errors::refuse;
use super::lexer;
use super::machine::Machine;
use super::tree::{Expression, Place};
use super::value::{AwkValue, characters};
use crate::regex::{to_lower, to_upper};
use crate::stop::Result;
use crate::tools::compute::dates;

impl Machine<'_> {
    pub(super) fn call_builtin(&mut self, builtin: Builtin, arguments: &[Expression]) -> Result<AwkValue> {
        match builtin {
            Builtin::Length => self.length(arguments.first().unwrap_or(&Expression::record())).map(AwkValue::count),
            Builtin::Sub => self.substitute(arguments, 1),
            Builtin::Gsub => self.substitute(arguments, usize::MAX),
            Builtin::Gensub => self.gensub(arguments),
            Builtin::Match => self.find_match(arguments),
            Builtin::Split => self.split(arguments),
            Builtin::Asort => self.sort(arguments, false),
            Builtin::Asorti => self.sort(arguments, true),
            Builtin::Index => index(self, arguments),
            Builtin::Plain(function) => {
                let values = self.evaluate_all(arguments)?;
                self.call_plain(function, &values)
            }
            Builtin::Mathematical(function) => {
                let result = function(self.evaluate(&arguments[0])?.number());
                if result.is_finite() {
                    Ok(AwkValue::Number(result))
                } else {
                    Err(refuse("a function out of its range"))
                }
            }
        }
    }

    fn call_plain(&mut self, function: Plain, values: &[AwkValue]) -> Result<AwkValue> {
        match function {
            Plain::Substr => substr(self, values),
            Plain::Tolower => change_case(self, &values[0], to_lower),
            Plain::Toupper => change_case(self, &values[0], to_upper),
            Plain::Sprintf => self.format(&self.text(&values[0])?, &values[1..]).map(AwkValue::text),
            Plain::Strtonum => strtonum(self, values),
            Plain::Close => self.close(&self.text(&values[0])?),
            Plain::Fflush => self.flush_all().map(|()| AwkValue::count(0)),
            Plain::System => self.system(&self.text(&values[0])?).map(|status| AwkValue::count(status.into())),
            Plain::Systime => Ok(AwkValue::Number(Timestamp::now().as_second() as f64)),
            Plain::Strftime => strftime(self, values),
            Plain::Mktime => mktime(self, values),
            Plain::Atan2 => Ok(AwkValue::Number(values[0].number().atan2(values[1].number()))),
        }
    }

    fn length(&mut self, argument: &Expression) -> Result<usize> {
        if let Expression::Place(Place::Variable(variable)) = argument
            && let Some(array) = self.used_array(*variable)
        {
            return Ok(array.borrow().len());
        }
        Ok(characters(&self.evaluate_text(argument)?)?.chars().count())
    }

    pub(super) fn array_argument(&mut self, argument: &Expression) -> Result<SharedArray> {
        match argument {
            Expression::Place(Place::Variable(variable)) => self.array(*variable),
            _ => Err(refuse("an array of arrays")),
        }
    }
}

fn index(machine: &mut Machine, arguments: &[Expression]) -> Result<AwkValue> {
    if matches!(arguments[1], Expression::Regex(_)) {
        return Err(refuse("a regular expression as an argument of `index`"));
    }
    let (text, wanted) = (machine.evaluate_text(&arguments[0])?, machine.evaluate_text(&arguments[1])?);
    let (text, wanted) = (machine.folded(text)?, machine.folded(wanted)?);
    let text = characters(&text)?;
    Ok(AwkValue::count(text.find(characters(&wanted)?).map_or(0, |start| text[..start].chars().count() + 1)))
}

fn substr(machine: &mut Machine, values: &[AwkValue]) -> Result<AwkValue> {
    let text = machine.text(&values[0])?;
    let skipped = (values[1].number() as usize).saturating_sub(1);
    let length = values.get(2).map_or(usize::MAX, |length| length.number() as usize);
    // Only the part up to the end of the result is looked at, so that a loop over a long line's start is quick.
    let end = skipped.saturating_add(length).min(text.len());
    if text[..end].is_ascii() {
        return Ok(AwkValue::text(&text[skipped.min(end)..end]));
    }
    Ok(AwkValue::text(characters(&text)?.chars().skip(skipped).take(length).collect::<String>()))
}

fn change_case(machine: &mut Machine, value: &AwkValue, change: fn(char) -> char) -> Result<AwkValue> {
    Ok(AwkValue::text(characters(&machine.text(value)?)?.chars().map(change).collect::<String>()))
}

fn strtonum(machine: &mut Machine, values: &[AwkValue]) -> Result<AwkValue> {
    if let AwkValue::Number(_) = values[0] {
        return Ok(values[0].clone());
    }
    let text = machine.text(&values[0])?;
    match *text {
        [b'0', ..] if values[0].as_numeric().is_some() && text.len() > 1 => {
            Err(refuse("`strtonum` of input that starts with 0"))
        }
        [b'0', ..] => match lexer::number(&text)? {
            (number, length) if length == text.len() => Ok(AwkValue::Number(number)),
            _ => Err(refuse("`strtonum` of more than a number")),
        },
        _ => Ok(AwkValue::Number(values[0].number())),
    }
}

fn strftime(machine: &mut Machine, values: &[AwkValue]) -> Result<AwkValue> {
    let time = match values.get(1).map(|seconds| seconds.number() as i64) {
        Some(seconds) => Timestamp::from_second(seconds).map_err(|_| refuse("a time so far away"))?,
        None => Timestamp::now(),
    };
    let format = machine.text(&values[0])?;
    let zone = match values.get(2).map_or(Ok(false), AwkValue::is_true)? {
        true if format.iter().any(|letter| b"sZ".contains(letter)) => return Err(refuse("this format for UTC")),
        true => TimeZone::UTC,
        false => machine.shell.time_zone()?,
    };
    dates::format_as_c(&format, &time.to_zoned_datetime(zone)).map(AwkValue::text)
}

fn mktime(machine: &mut Machine, values: &[AwkValue]) -> Result<AwkValue> {
    let text = machine.text(&values[0])?;
    let text = characters(&text)?;
    let zone = machine.shell.time_zone()?;
    let moment = || {
        let numbers: Vec<i16> = text.split_ascii_whitespace().map(|it| it.parse().ok()).collect::<Option<_>>()?;
        let (year, rest) = numbers.split_first()?;
        let rest: Vec<i8> = rest.iter().map(|number| i8::try_from(*number).ok()).collect::<Option<_>>()?;
        let [month, day, hour, minute, second] = rest[..] else { return None };
        let time = jiff::civil::DateTime::new(*year, month, day, hour, minute, second, 0).ok()?;
        zone.to_ambiguous_timestamp(time).unambiguous().ok()
    };
    let moment = moment().ok_or_else(|| refuse(format!("`mktime` of `{text:.40}`")))?;
    Ok(AwkValue::Number(moment.as_second() as f64))
}
