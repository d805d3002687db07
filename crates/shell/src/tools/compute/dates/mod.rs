//! `date`, and reading and writing dates as it does.

mod formatting;
mod parsing;

use bstr::ByteSlice;
use jiff::Timestamp;
use jiff::tz::TimeZone;

pub(crate) use self::formatting::{format, format_as_c};
pub(crate) use self::parsing::parse;
use crate::command::Command;
use crate::interpreter::Shell;
use crate::options::{Args, Syntax};
use crate::stop::{Result, failed};

pub(super) static COMMANDS: &[Command] = &[Command {
    name: "date",
    syntax: Syntax::Anywhere,
    options: "-u,--utc,--universal -d,--date= -r,--reference= -I,--iso-8601? -R,--rfc-email --rfc-3339=",
    run: date,
}];

fn date(shell: &mut Shell, args: &Args) -> Result<u8> {
    let layout = layout(args)?;
    let zone = if args.has("-u") { TimeZone::UTC } else { shell.time_zone()? };
    let time = match (args.value("-d"), args.value("-r")) {
        (Some(_), Some(_)) => {
            return Err(failed(1, "the options to specify dates for printing are mutually exclusive"));
        }
        (Some(text), None) => parse(text, &zone)?,
        (None, Some(file)) => {
            let stat = shell.stat(file).map_err(|error| failed(1, format!("{file}: {error}")))?;
            shell.modified(&stat, file)?
        }
        (None, None) => std::time::SystemTime::now(),
    };
    let time = Timestamp::try_from(time).map_err(|_| args.refuse("of a time so far away"))?;
    shell.print_line(format(layout, &time.to_zoned_datetime(zone))?);
    Ok(0)
}

/// The format that the options and the operand ask for.
fn layout(args: &Args) -> Result<&[u8]> {
    let mut layouts: Vec<&[u8]> = Vec::new();
    for option in &args.options {
        let value = option.value.as_ref().map(|value| value.to_str_lossy());
        layouts.push(match (option.name, value.as_deref()) {
            ("-R", _) => b"%a, %d %b %Y %H:%M:%S %z",
            ("-I", None) | ("-I" | "--rfc-3339", Some("date" | "d")) => b"%F",
            ("-I", Some("hours" | "hour" | "h")) => b"%FT%H%:z",
            ("-I", Some("minutes" | "minute" | "min" | "m")) => b"%FT%R%:z",
            ("-I", Some("seconds" | "second" | "sec" | "s")) => b"%FT%T%:z",
            ("-I", Some("ns")) => b"%FT%T,%N%:z",
            ("--rfc-3339", Some("seconds" | "second" | "sec" | "s")) => b"%F %T%:z",
            ("--rfc-3339", Some("ns")) => b"%F %T.%N%:z",
            ("-I" | "--rfc-3339", Some(value)) => return Err(args.refuse(format!("{} {value}", option.name))),
            _ => continue,
        });
    }
    for operand in &args.operands {
        // Any other operand would set the clock.
        layouts.push(operand.strip_prefix(b"+").ok_or_else(|| args.refuse(operand))?);
    }
    match layouts[..] {
        [] => Ok(b"%a %b %e %H:%M:%S %Z %Y"),
        [layout] => Ok(layout),
        _ => Err(failed(1, "multiple output formats specified")),
    }
}
