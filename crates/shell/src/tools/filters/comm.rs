//! `comm`.

use std::cmp::Ordering;

use super::input::{line_end, lines, read_or_fail, sole_value};
use crate::command::Command;
use crate::interpreter::Shell;
use crate::options::{Args, Syntax};
use crate::stop::{Result, failed};

pub(super) static COMMANDS: &[Command] = &[Command {
    name: "comm",
    syntax: Syntax::Anywhere,
    options: "-1 -2 -3 --output-delimiter= --nocheck-order -z,--zero-terminated",
    run: comm,
}];

/// Reads the two files that `comm` or `join` walks through side by side.
pub(super) fn read_pair(shell: &mut Shell, args: &Args) -> Result<[Vec<u8>; 2]> {
    match &args.operands[..] {
        [one, other] if one != "-" || other != "-" => {
            Ok([read_or_fail(shell, one, 1)?, read_or_fail(shell, other, 1)?])
        }
        _ => Err(args.refuse("without exactly two files")),
    }
}

fn comm(shell: &mut Shell, args: &Args) -> Result<u8> {
    let texts = read_pair(shell, args)?;
    let end = line_end(args);
    let files = texts.each_ref().map(|text| lines(text, end).collect::<Vec<_>>());
    let delimiter = sole_value(args, "--output-delimiter")?.map_or(&b"\t"[..], |text| text);
    if delimiter.is_empty() {
        return Err(args.refuse("--output-delimiter="));
    }
    let is_shown = ["-1", "-2", "-3"].map(|name| !args.has(name));
    let may_check_order = !args.has("--nocheck-order");
    let mut taken = [0, 0];
    let mut is_unsorted = [false, false];
    // Files that have been the same so far may be in any order.
    let mut have_differed = false;
    loop {
        let ordering = match (files[0].get(taken[0]), files[1].get(taken[1])) {
            (None, None) => break,
            (Some(one), Some(other)) => one.cmp(other),
            (Some(_), None) => Ordering::Less,
            (None, Some(_)) => Ordering::Greater,
        };
        let (column, sides) = match ordering {
            Ordering::Less => (0, 0..1),
            Ordering::Greater => (1, 1..2),
            Ordering::Equal => (2, 0..2),
        };
        have_differed |= ordering.is_ne();
        if is_shown[column] {
            let indent = delimiter.repeat(is_shown[..column].iter().filter(|it| **it).count());
            shell.print([&indent, files[sides.start][taken[sides.start]], &[end]].concat());
        }
        for side in sides {
            taken[side] += 1;
            let read = &files[side][..files[side].len().min(taken[side] + 1)];
            let ends_out_of_order = matches!(read, [.., previous, last] if previous > last);
            if ends_out_of_order && have_differed && may_check_order && !is_unsorted[side] {
                shell.complain(format!("file {} is not in sorted order", side + 1));
                is_unsorted[side] = true;
            }
        }
    }
    if is_unsorted.contains(&true) { Err(failed(1, "input is not in sorted order")) } else { Ok(0) }
}
