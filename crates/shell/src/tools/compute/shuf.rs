//! `shuf`.

use std::hash::{BuildHasher, RandomState};

use bstr::ByteSlice;

use crate::command::Command;
use crate::interpreter::Shell;
use crate::options::{Args, Syntax};
use crate::stop::{Result, failed};

pub(super) static COMMANDS: &[Command] =
    &[Command { name: "shuf", syntax: Syntax::Anywhere, options: "-n,--head-count= -e,--echo", run: shuf }];

fn shuf(shell: &mut Shell, args: &Args) -> Result<u8> {
    let count = args.number("-n")?.unwrap_or(usize::MAX);
    if count == 0 || args.count("-n") > 1 {
        return Err(args.refuse("-n with 0, or twice"));
    }
    let bytes;
    let lines: Vec<&[u8]> = match &args.inputs()[..] {
        _ if args.has("-e") => args.operands.iter().map(|word| word.as_bytes()).collect(),
        [file] => {
            bytes = shell.read_input(file).map_err(|error| failed(1, format!("{file}: {error}")))?;
            bytes.lines_with_terminator().map(|line| line.strip_suffix(b"\n").unwrap_or(line)).collect()
        }
        _ => return Err(failed(1, "extra operand")),
    };
    let random = RandomState::new();
    let mut order: Vec<usize> = (0..lines.len()).collect();
    order.sort_by_cached_key(|index| random.hash_one(index));
    for index in order.into_iter().take(count) {
        shell.print_line(lines[index]);
    }
    Ok(0)
}
