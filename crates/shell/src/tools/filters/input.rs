//! What the filters share: reading their operands, cutting bytes into lines, and numbers with units.

use std::time::SystemTime;

use bstr::{BStr, ByteSlice};

use crate::FileResult;
use crate::bytes::{decimal, split_digits, split_while};
use crate::interpreter::Shell;
use crate::options::Args;
use crate::stop::{Result, failed, unsupported};
use crate::tools::files::facts::show_time;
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

/// Complains that `operand` cannot be used, as most filters word that. Gives the exit status.
pub(super) fn complain_of(shell: &mut Shell, operand: &[u8], problem: impl std::fmt::Display) -> u8 {
    shell.complain(format!("{}: {problem}", quoted_if_needed(operand)));
    1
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
            Err(error) => status = complain_of(shell, &operand, error),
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

/// What follows the blanks that `text` starts with.
pub(super) fn after_blanks(text: &[u8]) -> &[u8] {
    split_while(text, is_blank).1
}

/// What follows the first field of `text`, which is blanks and then other bytes.
pub(super) fn after_field(text: &[u8]) -> &[u8] {
    split_while(after_blanks(text), |byte| !is_blank(byte)).1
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

/// `time` in the script's zone, as `date +LAYOUT` writes it.
pub(super) fn local_time(shell: &Shell, time: SystemTime, layout: &str) -> Result<String> {
    Ok(show_time(time, layout.as_bytes(), &shell.time_zone()?)?.to_str_lossy().into_owned())
}
