//! `od`.

use bstr::ByteSlice;

use super::input::{amount, complain_of, push_padded, read_streamed, width_option};
use crate::FileError;
use crate::command::Command;
use crate::interpreter::Shell;
use crate::options::{Args, Syntax};
use crate::stop::{Result, failed};

pub(super) static COMMANDS: &[Command] = &[Command {
    name: "od",
    syntax: Syntax::Anywhere,
    options: "-A,--address-radix= -t,--format= -j,--skip-bytes= -N,--read-bytes= -w,--width? \
        -v,--output-duplicates -a -b -c -d -i -o -x",
    run: od,
}];

const CONTROL_NAMES: [&str; 33] = [
    "nul", "soh", "stx", "etx", "eot", "enq", "ack", "bel", "bs", "ht", "nl", "vt", "ff", "cr", "so", "si", "dle",
    "dc1", "dc2", "dc3", "dc4", "nak", "syn", "etb", "can", "em", "sub", "esc", "fs", "gs", "rs", "us", "sp",
];

fn od(shell: &mut Shell, args: &Args) -> Result<u8> {
    let formats = formats(args)?;
    let radix = args.value("-A").map_or(&b"o"[..], |radix| radix);
    if !matches!(radix, b"d" | b"n" | b"o" | b"x") {
        return Err(args.refuse(format!("-A {}", radix.as_bstr())));
    }
    let row_length = width_option(args, "-w")?.unwrap_or(if args.has("-w") { 32 } else { 16 });
    if formats.iter().any(|format| row_length % format.size != 0) {
        return Err(args.refuse(format!("-w{row_length}")));
    }
    let (skipped, limit) = (byte_count(args, "-j")?.unwrap_or(0), byte_count(args, "-N")?);
    // The old syntax has an offset in the place of the last file.
    if let [.., last] = &args.operands[..]
        && (last.starts_with(b"+") || (args.operands.len() == 2 && last.first().is_some_and(u8::is_ascii_digit)))
    {
        return Err(args.refuse(last));
    }
    let (bytes, status) = read_inputs(shell, args, limit.map(|limit| skipped + limit))?;
    let Some(bytes) = bytes else { return Ok(status) };
    let bytes = bytes.get(skipped..).ok_or_else(|| failed(1, "cannot skip past end of combined input"))?;
    let dump = Dump { formats, radix: radix[0], row_length, shows_repeats: args.has("-v") };
    shell.print(dump.render(bytes, skipped));
    Ok(status)
}

/// The inputs as one, up to `limit` bytes, and the exit status. There are no bytes if no input could be opened.
fn read_inputs(shell: &mut Shell, args: &Args, limit: Option<usize>) -> Result<(Option<Vec<u8>>, u8)> {
    let mut all: Option<Vec<u8>> = None;
    let mut status = 0;
    for operand in args.inputs() {
        let wanted = limit.map(|limit| limit - all.as_ref().map_or(0, Vec::len));
        let read = match wanted {
            Some(wanted) if operand == "-" => Ok(shell.take_input_bytes(wanted)),
            _ => read_streamed(shell, &operand)?,
        };
        match read {
            Ok(bytes) => all.get_or_insert_default().extend(bytes.iter().take(wanted.unwrap_or(usize::MAX))),
            // The complaint would stand between two rows, or not come at all.
            Err(error) if all.is_some() || error == FileError::IsAFolder => {
                return Err(args.refuse(format!("on {operand}, which cannot be read")));
            }
            Err(error) => status = complain_of(shell, &operand, error),
        }
    }
    Ok((all, status))
}

/// The value of `-j` or `-N`, which may be hexadecimal.
fn byte_count(args: &Args, name: &str) -> Result<Option<usize>> {
    let Some(text) = args.value(name) else { return Ok(None) };
    let count = match text.as_bytes() {
        [b'0', b'x', digits @ ..] => u32::from_str_radix(&digits.to_str_lossy(), 16).ok().map(|count| count as usize),
        [b'0', _, ..] => None,
        _ => amount(text),
    };
    count.map(Some).ok_or_else(|| args.refuse(format!("{name} {text}")))
}

/// One way to show the bytes, as `x1` or `c`.
struct Format {
    letter: u8,
    /// How many bytes make one field.
    size: usize,
    /// Whether the row ends with its bytes as text.
    shows_text: bool,
}

fn formats(args: &Args) -> Result<Vec<Format>> {
    let mut formats = Vec::new();
    for given in &args.options {
        let text: &[u8] = match (given.name, &given.value) {
            ("-t", Some(text)) => text,
            ("-a", _) => b"a",
            ("-b", _) => b"o1",
            ("-c", _) => b"c",
            ("-d", _) => b"u2",
            ("-i", _) => b"d4",
            ("-o", _) => b"o2",
            ("-x", _) => b"x2",
            _ => continue,
        };
        let mut rest = text;
        while !rest.is_empty() {
            let (size, after) = match rest {
                [b'a' | b'c', after @ ..] => (1, after),
                [b'd' | b'o' | b'u' | b'x', after @ ..] => match after {
                    [b'1' | b'C', after @ ..] => (1, after),
                    [b'2' | b'S', after @ ..] => (2, after),
                    [b'8' | b'L', after @ ..] => (8, after),
                    [b'4' | b'I', after @ ..] | after => (4, after),
                },
                _ => return Err(args.refuse(format!("-t {}", text.as_bstr()))),
            };
            formats.push(Format { letter: rest[0], size, shows_text: after.starts_with(b"z") });
            rest = after.strip_prefix(b"z").unwrap_or(after);
        }
    }
    if formats.is_empty() {
        formats.push(Format { letter: b'o', size: 2, shows_text: false });
    }
    Ok(formats)
}

impl Format {
    /// The width of the widest field.
    fn width(&self) -> usize {
        let largest = u64::MAX >> (64 - 8 * self.size);
        match self.letter {
            b'd' => (largest / 2).ilog10() as usize + 2,
            b'u' => largest.ilog10() as usize + 1,
            b'o' => (8 * self.size).div_ceil(3),
            b'x' => 2 * self.size,
            _ => 3,
        }
    }

    /// One field. Bytes that are missing at the end of the input count as zero.
    fn field(&self, bytes: &[u8]) -> String {
        let mut padded = [0; 8];
        padded[..bytes.len()].copy_from_slice(bytes);
        let (value, width) = (u64::from_le_bytes(padded), self.width());
        let unused_bits = 64 - 8 * self.size;
        match (self.letter, padded[0]) {
            (b'd', _) => ((value << unused_bits).cast_signed() >> unused_bits).to_string(),
            (b'u', _) => value.to_string(),
            (b'x', _) => format!("{value:0width$x}"),
            (b'a', byte) => match byte & 0x7f {
                0x7f => "del".to_owned(),
                byte @ ..=b' ' => CONTROL_NAMES[usize::from(byte)].to_owned(),
                byte => char::from(byte).to_string(),
            },
            (b'c', 0) => "\\0".to_owned(),
            (b'c', byte @ 7..=13) => format!("\\{}", char::from(b"abtnvfr"[usize::from(byte) - 7])),
            (b'c', byte @ b' '..=b'~') => char::from(byte).to_string(),
            _ => format!("{value:0width$o}"),
        }
    }
}

struct Dump {
    formats: Vec<Format>,
    radix: u8,
    row_length: usize,
    shows_repeats: bool,
}

impl Dump {
    fn address(&self, offset: usize) -> String {
        match self.radix {
            b'd' => format!("{offset:07}"),
            b'o' => format!("{offset:07o}"),
            b'x' => format!("{offset:06x}"),
            _ => String::new(),
        }
    }

    fn render(&self, bytes: &[u8], start: usize) -> Vec<u8> {
        let mut output = Vec::new();
        let mut previous = None;
        let mut is_skipping = false;
        for (index, row) in bytes.chunks(self.row_length).enumerate() {
            let is_repeat = previous.replace(row) == Some(row) && !self.shows_repeats;
            if is_repeat && !is_skipping {
                output.extend(b"*\n");
            }
            is_skipping = is_repeat;
            if is_repeat {
                continue;
            }
            let mut margin = self.address(start + index * self.row_length);
            for format in &self.formats {
                output.extend(margin.bytes());
                self.push_row(&mut output, format, row);
                margin = " ".repeat(self.address(0).len());
            }
        }
        if self.radix != b'n' {
            output.extend(format!("{}\n", self.address(start + bytes.len())).bytes());
        }
        output
    }

    /// Spreads the fields evenly over the width of the widest format, so that the formats line up.
    fn push_row(&self, output: &mut Vec<u8>, format: &Format, row: &[u8]) {
        let natural_width = |format: &Format| (format.width() + 1) * (self.row_length / format.size);
        let row_width = self.formats.iter().map(natural_width).max().unwrap_or_default();
        let fields = self.row_length / format.size;
        let start = output.len();
        for (index, bytes) in row.chunks(format.size).enumerate() {
            let end = start + (row_width * (index + 1)).div_ceil(fields);
            push_padded(output, &format.field(bytes), end - output.len(), b' ');
        }
        if format.shows_text {
            let blank_fields = fields - row.len().div_ceil(format.size);
            push_padded(output, "", row_width * blank_fields / fields, b' ');
            output.extend(b"  >");
            output.extend(row.iter().copied().map(printable_or_dot));
            output.push(b'<');
        }
        output.push(b'\n');
    }
}

/// A byte as the text column of a dump shows it.
pub(super) fn printable_or_dot(byte: u8) -> u8 {
    if matches!(byte, b' '..=b'~') { byte } else { b'.' }
}
