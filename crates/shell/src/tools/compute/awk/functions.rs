//! The built-in functions.

use std::ops::RangeInclusive;

use jiff::Timestamp;
use jiff::tz::TimeZone;

use super::array::SharedArray;
use super::machine::Machine;
use super::tree::{Expression, Place};
use super::value::{Value, characters};
use super::{lexer, refuse};
use crate::regex::{to_lower, to_upper};
use crate::stop::Result;
use crate::tools::compute::dates;

#[derive(Clone, Copy)]
pub(super) enum Builtin {
    Length,
    /// One that takes a regular expression or an array, and so works out its own arguments.
    Special(fn(&mut Machine, &[Expression]) -> Result<Value>),
    Plain(fn(&mut Machine, &[Value]) -> Result<Value>),
    Mathematical(fn(f64) -> f64),
}

impl Builtin {
    /// The function of this name, and how many arguments it may have.
    pub(super) fn named(name: &str) -> Option<(Self, RangeInclusive<usize>)> {
        Some(match name {
            "length" => (Self::Length, 0..=1),
            "sub" => (Self::Special(|machine, arguments| machine.substitute(arguments, 1)), 2..=3),
            "gsub" => (Self::Special(|machine, arguments| machine.substitute(arguments, usize::MAX)), 2..=3),
            "gensub" => (Self::Special(|machine, arguments| machine.gensub(arguments)), 3..=4),
            "match" => (Self::Special(|machine, arguments| machine.find_match(arguments)), 2..=3),
            "split" => (Self::Special(|machine, arguments| machine.split(arguments)), 2..=3),
            "asort" => (Self::Special(|machine, arguments| machine.sort(arguments, false)), 1..=3),
            "asorti" => (Self::Special(|machine, arguments| machine.sort(arguments, true)), 1..=3),
            "index" => (Self::Special(index), 2..=2),
            "substr" => (Self::Plain(substr), 2..=3),
            "tolower" => (Self::Plain(|machine, values| change_case(machine, &values[0], to_lower)), 1..=1),
            "toupper" => (Self::Plain(|machine, values| change_case(machine, &values[0], to_upper)), 1..=1),
            "sprintf" => (Self::Plain(sprintf), 1..=usize::MAX),
            "strtonum" => (Self::Plain(strtonum), 1..=1),
            "close" => (Self::Plain(|machine, values| machine.close(&machine.text(&values[0])?)), 1..=1),
            "fflush" => (Self::Plain(|machine, _| machine.flush_all().map(|()| Value::count(0))), 0..=0),
            "system" => (Self::Plain(system), 1..=1),
            "systime" => (Self::Plain(|_, _| Ok(Value::Number(Timestamp::now().as_second() as f64))), 0..=0),
            "strftime" => (Self::Plain(strftime), 1..=3),
            "mktime" => (Self::Plain(mktime), 1..=1),
            "atan2" => {
                (Self::Plain(|_, values| Ok(Value::Number(values[0].number().atan2(values[1].number())))), 2..=2)
            }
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

impl Machine<'_> {
    pub(super) fn call_builtin(&mut self, builtin: Builtin, arguments: &[Expression]) -> Result<Value> {
        match builtin {
            Builtin::Length => self.length(arguments.first().unwrap_or(&Expression::record())).map(Value::count),
            Builtin::Special(function) => function(self, arguments),
            Builtin::Plain(function) => {
                let values = self.evaluate_all(arguments)?;
                function(self, &values)
            }
            Builtin::Mathematical(function) => {
                let result = function(self.evaluate(&arguments[0])?.number());
                if result.is_finite() { Ok(Value::Number(result)) } else { Err(refuse("a function out of its range")) }
            }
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

fn index(machine: &mut Machine, arguments: &[Expression]) -> Result<Value> {
    if matches!(arguments[1], Expression::Regex(_)) {
        return Err(refuse("a regular expression as an argument of `index`"));
    }
    let (text, wanted) = (machine.evaluate_text(&arguments[0])?, machine.evaluate_text(&arguments[1])?);
    let (text, wanted) = (machine.folded(text)?, machine.folded(wanted)?);
    let text = characters(&text)?;
    Ok(Value::count(text.find(characters(&wanted)?).map_or(0, |start| text[..start].chars().count() + 1)))
}

fn substr(machine: &mut Machine, values: &[Value]) -> Result<Value> {
    let text = machine.text(&values[0])?;
    let skipped = (values[1].number() as usize).saturating_sub(1);
    let length = values.get(2).map_or(usize::MAX, |length| length.number() as usize);
    // Only the part up to the end of the result is looked at, so that a loop over a long line's start is quick.
    let end = skipped.saturating_add(length).min(text.len());
    if text[..end].is_ascii() {
        return Ok(Value::text(&text[skipped.min(end)..end]));
    }
    Ok(Value::text(characters(&text)?.chars().skip(skipped).take(length).collect::<String>()))
}

fn change_case(machine: &mut Machine, value: &Value, change: fn(char) -> char) -> Result<Value> {
    Ok(Value::text(characters(&machine.text(value)?)?.chars().map(change).collect::<String>()))
}

fn sprintf(machine: &mut Machine, values: &[Value]) -> Result<Value> {
    machine.format(&machine.text(&values[0])?, &values[1..]).map(Value::text)
}

fn strtonum(machine: &mut Machine, values: &[Value]) -> Result<Value> {
    if let Value::Number(_) = values[0] {
        return Ok(values[0].clone());
    }
    let text = machine.text(&values[0])?;
    match *text {
        [b'0', ..] if values[0].as_numeric().is_some() && text.len() > 1 => {
            Err(refuse("`strtonum` of input that starts with 0"))
        }
        [b'0', ..] => match lexer::number(&text)? {
            (number, length) if length == text.len() => Ok(Value::Number(number)),
            _ => Err(refuse("`strtonum` of more than a number")),
        },
        _ => Ok(Value::Number(values[0].number())),
    }
}

fn system(machine: &mut Machine, values: &[Value]) -> Result<Value> {
    let status = machine.system(&machine.text(&values[0])?)?;
    Ok(Value::count(status.into()))
}

fn strftime(machine: &mut Machine, values: &[Value]) -> Result<Value> {
    let time = match values.get(1).map(|seconds| seconds.number() as i64) {
        Some(seconds) => Timestamp::from_second(seconds).map_err(|_| refuse("a time so far away"))?,
        None => Timestamp::now(),
    };
    let format = machine.text(&values[0])?;
    let zone = match values.get(2).map_or(Ok(false), Value::is_true)? {
        true if format.iter().any(|letter| b"sZ".contains(letter)) => return Err(refuse("this format for UTC")),
        true => TimeZone::UTC,
        false => machine.shell.time_zone()?,
    };
    dates::format_as_c(&format, &time.to_zoned_datetime(zone)).map(Value::text)
}

fn mktime(machine: &mut Machine, values: &[Value]) -> Result<Value> {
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
    Ok(Value::Number(moment.as_second() as f64))
}
