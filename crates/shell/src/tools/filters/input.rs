//! What the filters share: reading their operands, cutting bytes into lines, and numbers with units.

use std::time::SystemTime;

use bstr::{BStr, BString, ByteSlice};

use crate::FileResult;
use crate::interpreter::Shell;
use crate::options::Args;
use crate::stop::{Result, failed, unsupported};
use crate::tools::compute::dates;
use crate::tools::files::quoting::quoted_if_needed;

/// Reads an input of a command that prints while it reads.
///
/// If the input is also its output, what the real one reads depends on when it flushes, so that is refused.
pub(super) fn read_streamed(shell: &mut Shell, operand: &[u8]) -> Result<FileResult<Vec<u8>>> {
    let read = shell.read_input(operand);
    if read.as_ref().is_ok_and(|bytes| !bytes.is_empty()) && shell.is_output(operand) {
        return Err(unsupported(format!("writing to {} while the same command reads it", quoted_if_needed(operand))));
    }
    Ok(read)
}

/// Reads an input without which the command ends with `status`.
pub(super) fn read_or_fail(shell: &mut Shell, operand: &[u8], status: u8) -> Result<Vec<u8>> {
    read_streamed(shell, operand)?.map_err(|error| failed(status, format!("{}: {error}", quoted_if_needed(operand))))
}

/// Prints what `convert` makes of each input, and complains of those that cannot be read. Gives the exit status.
pub(super) fn convert_each(
    shell: &mut Shell,
    args: &Args,
    mut convert: impl FnMut(&[u8], &mut Vec<u8>) -> Result<()>,
) -> Result<u8> {
    let mut status = 0;
    for operand in args.inputs() {
        match read_streamed(shell, &operand)? {
            Ok(bytes) => {
                let mut output = Vec::with_capacity(bytes.len());
                convert(&bytes, &mut output)?;
                shell.print(output);
            }
            Err(error) => {
                shell.complain(format!("{}: {error}", quoted_if_needed(&operand)));
                status = 1;
            }
        }
    }
    Ok(status)
}

/// What ends a line: NUL under `-z`, and else a newline.
pub(super) fn line_end(args: &Args) -> u8 {
    if args.has("-z") { 0 } else { b'\n' }
}

/// The lines of `bytes`, each with its `end` if it has one.
pub(super) fn whole_lines(mut bytes: &[u8], end: u8) -> impl Iterator<Item = &[u8]> {
    std::iter::from_fn(move || {
        let (line, rest) = bytes.split_at(bytes.find_byte(end).map_or(bytes.len(), |index| index + 1));
        bytes = rest;
        (!line.is_empty()).then_some(line)
    })
}

/// The lines of `bytes`, without their `end`. A carriage return is part of its line.
pub(super) fn lines(bytes: &[u8], end: u8) -> impl Iterator<Item = &[u8]> {
    whole_lines(bytes, end).map(move |line| line.strip_suffix(&[end]).unwrap_or(line))
}

/// Whether `byte` parts two fields when no separator is named.
pub(super) fn is_blank(byte: u8) -> bool {
    matches!(byte, b' ' | b'\t' | b'\n')
}

/// Splits off the start of `text` whose bytes all pass `test`.
pub(super) fn split_while(text: &[u8], test: impl Fn(u8) -> bool) -> (&[u8], &[u8]) {
    text.split_at(text.iter().position(|byte| !test(*byte)).unwrap_or(text.len()))
}

/// Splits off the digits that `text` starts with.
pub(super) fn split_digits(text: &[u8]) -> (&[u8], &[u8]) {
    split_while(text, |byte| byte.is_ascii_digit())
}

/// What follows the blanks that `text` starts with.
pub(super) fn after_blanks(text: &[u8]) -> &[u8] {
    split_while(text, is_blank).1
}

/// What follows the first field of `text`, which is blanks and then other bytes.
pub(super) fn after_field(text: &[u8]) -> &[u8] {
    split_while(after_blanks(text), |byte| !is_blank(byte)).1
}

/// The value of `text` if it is only decimal digits, and not so large that a sum of two could overflow.
pub(super) fn decimal(text: &[u8]) -> Option<usize> {
    let digits = text.to_str().ok().filter(|_| text.iter().all(u8::is_ascii_digit))?;
    digits.parse().ok().filter(|number| *number <= usize::MAX / 4)
}

/// The value of a number that may have a unit, as in `512`, `2K` and `1MB`.
pub(super) fn amount(text: &[u8]) -> Option<usize> {
    let (digits, unit) = split_digits(text);
    let factor: usize = match unit {
        b"" => 1,
        b"b" => 512,
        b"k" | b"K" | b"KiB" => 1 << 10,
        b"m" | b"M" | b"MiB" => 1 << 20,
        b"G" | b"GiB" => 1 << 30,
        b"kB" | b"KB" => 1_000,
        b"MB" => 1_000_000,
        b"GB" => 1_000_000_000,
        _ => return None,
    };
    decimal(digits)?.checked_mul(factor).filter(|number| *number <= usize::MAX / 4)
}

/// The value of an option that may be repeated only with the same value.
pub(super) fn sole_value<'a>(args: &'a Args, name: &'a str) -> Result<Option<&'a BStr>> {
    let last = args.value(name);
    if args.values(name).any(|value| Some(value) != last) {
        return Err(args.refuse(format!("{name} twice")));
    }
    Ok(last)
}

/// The value of an option that is a width or a length, from 1 up to what is sensible to pad to.
pub(super) fn width_option(args: &Args, name: &str) -> Result<Option<usize>> {
    sole_value(args, name)?;
    match args.number::<u32>(name)? {
        Some(0) => Err(args.refuse(format!("{name} 0"))),
        width => Ok(width.map(|width| width as usize)),
    }
}

/// Adds `text` to `output`, after as many of `filler` as make it `width` long.
pub(super) fn push_padded(output: &mut Vec<u8>, text: &str, width: usize, filler: u8) {
    output.resize(output.len() + width.saturating_sub(text.len()), filler);
    output.extend_from_slice(text.as_bytes());
}

/// Whether `byte` is white space to the C library.
pub(super) fn is_space(byte: u8) -> bool {
    matches!(byte, b' ' | b'\t'..=b'\r')
}

/// Adds `byte` to `output` as an escape of C, such as `\n` or `\303`.
pub(super) fn push_escaped(output: &mut Vec<u8>, byte: u8) {
    match byte {
        7..=13 => output.extend([b'\\', b"abtnvfr"[usize::from(byte) - 7]]),
        _ => output.extend(format!("\\{byte:03o}").bytes()),
    }
}

/// The name of an entry in `folder`.
pub(super) fn child(folder: &[u8], name: &[u8]) -> BString {
    let slash: &[u8] = if folder.ends_with(b"/") { b"" } else { b"/" };
    [folder, slash, name].concat().into()
}

/// `time` in the script's zone, as `date +LAYOUT` writes it.
pub(super) fn local_time(shell: &Shell, time: SystemTime, layout: &str) -> Result<String> {
    let stamp = jiff::Timestamp::try_from(time).map_err(|_| unsupported("a file's time after the year 9999"))?;
    Ok(dates::format(layout.as_bytes(), &stamp.to_zoned_datetime(shell.time_zone()?))?.to_str_lossy().into_owned())
}
