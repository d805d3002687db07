//! `split`.

use bstr::ByteSlice;

use super::input::{amount, width_option};
use crate::FileError;
use crate::command::Command;
use crate::interpreter::Shell;
use crate::options::{Args, Syntax};
use crate::stop::{Result, failed};
use crate::tools::files::quoting::{quoted, quoted_if_needed};

pub(super) static COMMANDS: &[Command] = &[Command {
    name: "split",
    syntax: Syntax::Anywhere,
    options: "-l,--lines= -b,--bytes= -d --numeric-suffixes? -a,--suffix-length= --additional-suffix=",
    run: split,
}];

const DEFAULT_LINES: usize = 1000;
const MAX_SUFFIX_LENGTH: usize = 255;

fn split(shell: &mut Shell, args: &Args) -> Result<u8> {
    let ending = args.value("--additional-suffix").unwrap_or_default();
    if args.operands.len() > 2 || args.values("-l").chain(args.values("-b")).count() > 1 || ending.contains(&b'/') {
        return Err(args.refuse("with two sizes, more than two operands, or a slash in the suffix"));
    }
    let source = &args.inputs()[0];
    let prefix = args.operands.get(1).map_or(&b"x"[..], |prefix| prefix);
    let line_count = width_option(args, "-l")?.unwrap_or(DEFAULT_LINES);
    let byte_count = args
        .value("-b")
        .map(|text| amount(text).filter(|count| *count > 0).ok_or_else(|| args.refuse("-b")))
        .transpose()?;
    let suffixes = Suffixes::of(args)?;
    let bytes = shell.read_input(source).map_err(|error| match error {
        FileError::IsAFolder => failed(1, format!("{}: {error}", quoted_if_needed(source))),
        _ => failed(1, format!("cannot open {} for reading: {error}", quoted(source))),
    })?;
    let mut rest = &bytes[..];
    let mut index = 0;
    while !rest.is_empty() {
        let length = byte_count.or_else(|| Some(rest.find_iter("\n").nth(line_count - 1)? + 1));
        let (piece, after) = rest.split_at(length.unwrap_or(rest.len()).min(rest.len()));
        let suffix = suffixes.nth(index).ok_or_else(|| failed(1, "output file suffixes exhausted"))?;
        let name = [prefix, &suffix, ending].concat();
        let may_be_input =
            source == "-" && shell.input_is_file() && shell.stat(&name).is_ok_and(|it| it.size == bytes.len() as u64);
        if may_be_input || shell.is_same_file(source, &name) {
            return Err(args.refuse(format!("onto {}, which may be its input", name.as_bstr())));
        }
        shell.write(&name, piece).map_err(|error| failed(1, format!("{}: {error}", quoted_if_needed(&name))))?;
        rest = after;
        index += 1;
    }
    Ok(0)
}

/// What tells the pieces' names apart.
struct Suffixes {
    alphabet: &'static [u8],
    first: usize,
    length: usize,
    /// Whether they grow longer rather than run out.
    can_grow: bool,
}

impl Suffixes {
    fn of(args: &Args) -> Result<Self> {
        let is_numeric = args.has("-d") || args.has("--numeric-suffixes");
        let first = args.number::<u32>("--numeric-suffixes")?;
        let length = width_option(args, "-a")?;
        let suffixes = Self {
            alphabet: if is_numeric { b"0123456789" } else { b"abcdefghijklmnopqrstuvwxyz" },
            first: first.unwrap_or(0) as usize,
            length: length.unwrap_or(2),
            can_grow: first.is_none() && length.is_none(),
        };
        if suffixes.length > MAX_SUFFIX_LENGTH || suffixes.nth(0).is_none() {
            return Err(args.refuse("with suffixes of this length"));
        }
        Ok(suffixes)
    }

    /// After `yz` comes `zaaa`, and after `89` comes `9000`, so that the names stay in order.
    fn nth(&self, index: usize) -> Option<Vec<u8>> {
        let base = self.alphabet.len();
        let (mut number, mut length) = (self.first + index, self.length);
        let mut suffix = Vec::new();
        while self.can_grow
            && let Some(beyond) = number.checked_sub((base - 1) * base.pow(length as u32 - 1))
        {
            suffix.push(self.alphabet[base - 1]);
            number = beyond;
            length += 1;
        }
        let start = suffix.len();
        for _ in 0..length {
            suffix.insert(start, self.alphabet[number % base]);
            number /= base;
        }
        (number == 0).then_some(suffix)
    }
}
