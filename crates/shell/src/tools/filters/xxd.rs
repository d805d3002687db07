//! `xxd`. Each of its options is a word of its own: to the real one, `-rp` is only `-r`.

use bstr::{BString, ByteSlice};

use super::input::read_streamed;
use super::od::printable_or_dot;
use crate::bytes::decimal;
use crate::command::Command;
use crate::interpreter::Shell;
use crate::options::{Args, Syntax};
use crate::stop::{Result, failed};

pub(super) static COMMANDS: &[Command] =
    &[Command { name: "xxd", syntax: Syntax::Own, options: "-p,-ps -r -u -c= -g= -l= -s=", run: xxd }];

const MAX_COLUMNS: usize = 256;

#[derive(Default)]
struct XxdSettings {
    is_plain: bool,
    reverts: bool,
    is_upper: bool,
    columns: Option<usize>,
    group: Option<usize>,
    length: Option<usize>,
    start: Option<usize>,
}

impl XxdSettings {
    /// Gives the input's name too.
    fn parse(args: &Args) -> Result<(Self, BString)> {
        let mut settings = Self::default();
        let mut words = args.operands.iter();
        while let Some(word) = words.next() {
            match word.as_bytes() {
                b"-p" | b"-ps" => settings.is_plain = true,
                b"-r" => settings.reverts = true,
                b"-u" => settings.is_upper = true,
                [b'-', letter @ (b'c' | b'g' | b'l' | b's'), joined @ ..] => {
                    let text = if joined.is_empty() { words.next().map(|next| next.as_bytes()) } else { Some(joined) };
                    let setting = match letter {
                        b'c' => &mut settings.columns,
                        b'g' => &mut settings.group,
                        b'l' => &mut settings.length,
                        _ => &mut settings.start,
                    };
                    *setting = Some(text.and_then(number).ok_or_else(|| args.refuse(word))?);
                }
                [b'-', _, ..] => return Err(args.refuse(word)),
                _ if words.len() > 0 => return Err(args.refuse("with a file for its output")),
                _ => return Ok((settings, word.clone())),
            }
        }
        Ok((settings, "-".into()))
    }
}

fn number(text: &[u8]) -> Option<usize> {
    let number = match text {
        [b'0', b'x', digits @ ..] => usize::from_str_radix(digits.to_str().ok()?, 16).ok()?,
        [b'0', _, ..] => return None,
        _ => decimal(text)?,
    };
    i32::try_from(number).is_ok().then_some(number)
}

fn xxd(shell: &mut Shell, args: &Args) -> Result<u8> {
    let (settings, name) = XxdSettings::parse(args)?;
    let start = settings.start.unwrap_or(0);
    let bytes = match settings.length {
        Some(length) if name == "-" => shell.take_input_bytes(start + length),
        _ => read_streamed(shell, &name)?.map_err(|error| failed(2, format!("{name}: {error}")))?,
    };
    if settings.reverts {
        let has_numbers = settings.columns.or(settings.length).or(settings.start).is_some();
        let reverted = if settings.is_plain { from_digits(&bytes) } else { from_dump(&bytes) };
        match reverted {
            Some(bytes) if !has_numbers => shell.print(bytes),
            _ => return Err(args.refuse("-r on other than a regular dump")),
        }
        return Ok(0);
    }
    let bytes = bytes.get(start..).ok_or_else(|| args.refuse("-s past the end"))?;
    let bytes = &bytes[..bytes.len().min(settings.length.unwrap_or(usize::MAX))];
    let digits = |bytes: &[u8]| if settings.is_upper { hex::encode_upper(bytes) } else { hex::encode(bytes) };
    if settings.is_plain {
        match settings.columns.unwrap_or(30) {
            0 => shell.print_line(digits(bytes)),
            columns => {
                for row in bytes.chunks(columns) {
                    shell.print_line(digits(row));
                }
            }
        }
        return Ok(0);
    }
    let columns = settings.columns.unwrap_or(16);
    if !(1..=MAX_COLUMNS).contains(&columns) {
        return Err(args.refuse(format!("-c {columns}")));
    }
    let group = Some(settings.group.unwrap_or(2)).filter(|group| *group > 0).unwrap_or(columns);
    let width = 2 * columns + columns.div_ceil(group);
    for (index, row) in bytes.chunks(columns).enumerate() {
        let groups = row.chunks(group).map(digits).collect::<Vec<_>>().join(" ");
        let text: String = row.iter().map(|byte| char::from(printable_or_dot(*byte))).collect();
        shell.print(format!("{:08x}: {groups:width$} {text}\n", start + index * columns));
    }
    Ok(0)
}

/// The bytes that pairs of hexadecimal digits stand for. White space may stand between two pairs.
fn from_digits(text: &[u8]) -> Option<Vec<u8>> {
    let words = text.split(|byte| b" \t\r\n".contains(byte));
    let decoded: Vec<_> = words.map(|word| hex::decode(word).ok()).collect::<Option<_>>()?;
    Some(decoded.concat())
}

/// The bytes of a dump with at most 16 of them in a row, and without gaps.
fn from_dump(dump: &[u8]) -> Option<Vec<u8>> {
    let mut bytes = Vec::new();
    for line in dump.lines() {
        let rest = line.strip_prefix(format!("{:08x}: ", bytes.len()).as_bytes())?;
        let (digits, text) = rest.split_once_str("  ").unwrap_or((rest, b""));
        let row = from_digits(digits)?;
        // In a narrower dump, the real one would take the text for more digits.
        let is_padded = row.len() == 16 || text.is_empty() || text.starts_with(b"  ");
        if row.len() > 16 || !is_padded {
            return None;
        }
        bytes.extend(row);
    }
    Some(bytes)
}
