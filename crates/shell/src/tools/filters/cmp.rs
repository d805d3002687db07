//! `cmp`.

use bstr::ByteSlice;

use super::input::sole_value;
use crate::FileError;
use crate::Kind;
use crate::bytes::decimal;
use crate::command::Command;
use crate::interpreter::Shell;
use crate::options::{Args, Syntax};
use crate::stop::{Result, failed};

pub(super) static COMMANDS: &[Command] = &[Command {
    name: "cmp",
    syntax: Syntax::Anywhere,
    options: "-s,--quiet,--silent -l,--verbose -n,--bytes=",
    run: cmp,
}];

const TROUBLE: u8 = 2;

fn cmp(shell: &mut Shell, args: &Args) -> Result<u8> {
    shell.only_describe();
    let (is_silent, lists) = (args.has("-s"), args.has("-l"));
    let names: [&[u8]; 2] = match &args.operands[..] {
        _ if is_silent && lists => return Err(args.refuse("-s -l")),
        [one] => [one, b"-"],
        [one, other] => [one, other],
        _ => return Err(args.refuse("without one or two files")),
    };
    let limit = match sole_value(args, "-n")? {
        None => i64::MAX as usize,
        // A leading zero would make it octal.
        Some(text) if text.starts_with(b"0") => return Err(args.refuse("-n")),
        Some(text) => decimal(text).ok_or_else(|| args.refuse("-n"))?,
    };
    let mut highest_offset = limit;
    let mut texts = Vec::new();
    for name in names {
        let is_file = shell.stat(if name == b"-" { b"/dev/stdin" } else { name }).is_ok_and(|it| it.kind == Kind::File);
        let mut text = match shell.read_input(name) {
            Ok(_) if names[0] == names[1] => return Ok(0),
            Err(FileError::IsAFolder) if shell.is_same_file(names[0], names[1]) => return Ok(0),
            Ok(text) => text,
            Err(error) if is_silent && error != FileError::IsAFolder => return Ok(TROUBLE),
            Err(error) => return Err(failed(TROUBLE, format!("{}: {error}", name.as_bstr()))),
        };
        text.truncate(limit);
        if is_file {
            highest_offset = highest_offset.min(text.len());
        }
        texts.push(text);
    }
    if texts[0] == texts[1] || is_silent {
        return Ok(u8::from(texts[0] != texts[1]));
    }
    let newlines_before = |offset: usize| texts[0][..offset].find_iter("\n").count();
    let mut listing = String::new();
    let width = highest_offset.to_string().len();
    for (offset, (one, other)) in texts[0].iter().zip(&texts[1]).enumerate().filter(|(_, (one, other))| one != other) {
        if !lists {
            let place = format!(" differ: {} {}, line {}", unit(shell), offset + 1, newlines_before(offset) + 1);
            shell.print_line([names[0], b" ", names[1], place.as_bytes()].concat());
            return Ok(1);
        }
        listing.push_str(&format!("{:width$} {one:3o} {other:3o}\n", offset + 1));
    }
    if texts[0].len() != texts[1].len() {
        let shorter = usize::from(texts[1].len() < texts[0].len());
        let length = texts[shorter].len();
        let place = match texts[shorter].last() {
            None => "which is empty".to_owned(),
            Some(_) if lists => format!("after byte {length}"),
            Some(b'\n') => format!("after byte {length}, line {}", newlines_before(length)),
            Some(_) => format!("after byte {length}, in line {}", newlines_before(length) + 1),
        };
        shell.complain(format!("EOF on {} {place}", names[shorter].as_bstr()));
    }
    // The real one still has these in its buffer when it complains.
    shell.print(listing);
    Ok(1)
}

/// POSIX has `cmp` say "char" in its own locale.
fn unit(shell: &Shell) -> &'static str {
    let mut locales = ["LC_ALL", "LC_MESSAGES", "LANG"].into_iter().filter_map(|name| shell.environment_variable(name));
    let is_posix = locales.find(|locale| !locale.is_empty()).is_none_or(|locale| locale == "C" || locale == "POSIX");
    if is_posix { "char" } else { "byte" }
}
