//! `touch`.

use std::time::SystemTime;

use bstr::ByteSlice;
use jiff::Timestamp;
use jiff::civil::DateTime;

use super::operands::{cannot, expect_files, for_each_operand};
use super::quoting::quoted;
use crate::command::Command;
use crate::interpreter::Shell;
use crate::options::{Args, Syntax};
use crate::stop::{Result, failed};
use crate::tools::compute::dates;
use crate::{FileError, Kind, Stat};

pub(super) static COMMANDS: &[Command] = &[Command {
    name: "touch",
    syntax: Syntax::Anywhere,
    options: "-c,--no-create -a -m -d,--date= -r,--reference= -t=",
    run: touch,
}];

fn touch(shell: &mut Shell, args: &Args) -> Result<u8> {
    if args.has("-a") && !args.has("-m") {
        return Err(args.refuse("-a"));
    }
    let time = given_time(shell, args)?;
    expect_files(args)?;
    for_each_operand(shell, &args.operands, |shell, path| touch_one(shell, args, path, time))
}

fn touch_one(shell: &mut Shell, args: &Args, path: &[u8], time: Option<SystemTime>) -> Result<()> {
    if path == b"-" {
        return Err(args.refuse("-"));
    }
    let cannot_set = |error| failed(1, format!("setting times of {}: {error}", quoted(path)));
    match shell.stat_to_change(path, true) {
        Ok(stat) if stat.kind == Kind::Special && path == b"/dev/null" && time.is_none() => return Ok(()),
        Ok(stat) if stat.kind == Kind::Special => return Err(args.refuse("of a special file")),
        Ok(_) => {}
        Err(FileError::NotFound) if args.has("-c") => return Ok(()),
        Err(error) if args.has("-c") || path.ends_with(b"/") => return Err(cannot_set(error)),
        Err(FileError::NotFound) => {
            shell.append(path, b"").map_err(|error| cannot("touch", path, error))?;
            if time.is_none() {
                return Ok(());
            }
        }
        Err(error) => return Err(cannot("touch", path, error)),
    }
    match shell.set_modified(path, time.unwrap_or_else(SystemTime::now)) {
        // A plain `touch` of a note only makes sure that it is there. Whatever asks for its time is refused.
        Err(FileError::NotKept) if time.is_none() => Ok(()),
        set => set.map_err(cannot_set),
    }
}

/// The time that the options name, if any.
fn given_time(shell: &mut Shell, args: &Args) -> Result<Option<SystemTime>> {
    match (args.value("-d"), args.value("-r"), args.value("-t")) {
        (None, None, None) => Ok(None),
        (Some(text), None, None) => Ok(Some(dates::parse(text, &shell.time_zone()?)?)),
        (None, Some(model), None) => {
            let stat = reference(shell, model)?;
            Ok(Some(shell.modified(&stat, model)?))
        }
        (None, None, Some(text)) => {
            let zone = shell.time_zone()?;
            let this_year = Timestamp::now().to_zoned_datetime(zone.clone()).year();
            let time =
                parse_stamp(text, this_year).and_then(|time| zone.to_ambiguous_timestamp(time).unambiguous().ok());
            time.and_then(|time| SystemTime::try_from(time).ok())
                .map(Some)
                .ok_or_else(|| args.refuse(format!("-t {text}")))
        }
        _ => Err(args.refuse("with more than one of -d, -r and -t")),
    }
}

/// Describes the file that `--reference` names.
pub(super) fn reference(shell: &mut Shell, path: &[u8]) -> Result<Stat> {
    shell.stat(path).map_err(|error| failed(1, format!("failed to get attributes of {}: {error}", quoted(path))))
}

/// Reads `[[CC]YY]MMDDhhmm[.ss]`.
fn parse_stamp(text: &[u8], this_year: i16) -> Option<DateTime> {
    let (digits, seconds) = text.split_once_str(".").unwrap_or((text, b"00"));
    let pair = |digits: &[u8]| match digits {
        [tens @ b'0'..=b'9', ones @ b'0'..=b'9'] => i8::try_from((tens - b'0') * 10 + (ones - b'0')).ok(),
        _ => None,
    };
    let pairs: Vec<i8> = digits.chunks(2).map(pair).collect::<Option<_>>()?;
    let (year, &[month, day, hour, minute]) = pairs.split_last_chunk()?;
    let year = match *year {
        [] => this_year,
        [year @ ..69] => 2000 + i16::from(year),
        [year] => 1900 + i16::from(year),
        [century, year] => i16::from(century) * 100 + i16::from(year),
        _ => return None,
    };
    DateTime::new(year, month, day, hour, minute, pair(seconds)?, 0).ok()
}
