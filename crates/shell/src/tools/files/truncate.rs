//! `truncate`.

use bstr::ByteSlice;

use super::operands::{expect_files, for_each_operand};
use super::quoting::quoted;
use crate::bytes::split_digits;
use crate::command::Command;
use crate::interpreter::Shell;
use crate::options::{Args, Syntax};
use crate::stop::{Result, failed};
use crate::{FileError, Kind};

pub(super) static COMMANDS: &[Command] =
    &[Command { name: "truncate", syntax: Syntax::Anywhere, options: "-s,--size= -c,--no-create", run: truncate }];

/// The real one makes a long file without taking room for it, which no host can.
const MAX_GROWTH_BYTES: u64 = 1 << 30;

/// The value of `-s`.
struct Size {
    /// `+`, `-`, `<` or `>`.
    operator: Option<u8>,
    bytes: u64,
}

fn truncate(shell: &mut Shell, args: &Args) -> Result<u8> {
    let [text] = args.values("-s").collect::<Vec<_>>()[..] else { return Err(args.refuse("without exactly one -s")) };
    let size = Size::parse(text).ok_or_else(|| args.refuse(format!("-s {text}")))?;
    expect_files(args)?;
    for_each_operand(shell, &args.operands, |shell, path| resize(shell, args, path, &size))
}

fn resize(shell: &mut Shell, args: &Args, path: &[u8], size: &Size) -> Result<()> {
    let cannot_open = |error| failed(1, format!("cannot open {} for writing: {error}", quoted(path)));
    let old = match shell.stat_to_change(path, true) {
        Ok(stat) if stat.kind == Kind::Special || path.starts_with(b"/dev/") => return Err(args.refuse(path.as_bstr())),
        Ok(stat) => stat.size,
        Err(FileError::NotFound) if args.has("-c") => return Ok(()),
        Err(FileError::NotFound) => 0,
        Err(error) => return Err(cannot_open(error)),
    };
    let new = size.apply(old);
    if new.saturating_sub(old) > MAX_GROWTH_BYTES {
        return Err(args.refuse("that adds more than 1 GiB"));
    }
    let mut bytes = if old.min(new) == 0 { Vec::new() } else { shell.read(path).map_err(cannot_open)? };
    bytes.resize(usize::try_from(new).map_err(|_| args.refuse(format!("-s {new}")))?, 0);
    shell.write(path, &bytes).map_err(cannot_open)
}

impl Size {
    fn parse(text: &[u8]) -> Option<Self> {
        let operator = text.first().copied().filter(|first| b"+-<>".contains(first));
        let text = &text[usize::from(operator.is_some())..];
        let (digits, unit) = split_digits(text);
        let unit: u64 = match unit {
            b"" => 1,
            b"K" | b"k" | b"KiB" => 1 << 10,
            b"M" | b"m" | b"MiB" => 1 << 20,
            b"KB" | b"kB" => 1_000,
            b"MB" => 1_000_000,
            _ => return None,
        };
        let bytes = digits.to_str().ok()?.parse::<u32>().ok()?;
        Some(Self { operator, bytes: u64::from(bytes) * unit })
    }

    fn apply(&self, old: u64) -> u64 {
        match self.operator {
            Some(b'+') => old.saturating_add(self.bytes),
            Some(b'-') => old.saturating_sub(self.bytes),
            Some(b'<') => old.min(self.bytes),
            Some(_) => old.max(self.bytes),
            None => self.bytes,
        }
    }
}
