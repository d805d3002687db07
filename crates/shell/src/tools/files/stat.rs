//! `stat`, with a layout. Without one it would show times that no host keeps.

use bstr::ByteSlice;

use super::facts::{self, BLOCK_BYTES, FULL_TIME, show_time};
use super::layout::{self, Directive, LayoutPiece};
use super::modes::{kind_and_letters, unknown_kind};
use super::operands::{cannot, expect_operands, for_each_operand};
use super::quoting::quoted;
use crate::command::Command;
use crate::interpreter::Shell;
use crate::options::{Args, Syntax};
use crate::stop::Result;
use crate::{Kind, Stat};

pub(super) static COMMANDS: &[Command] = &[Command {
    name: "stat",
    syntax: Syntax::Anywhere,
    options: "-c,--format= --printf= -L,--dereference",
    run: stat,
}];

fn stat(shell: &mut Shell, args: &Args) -> Result<u8> {
    expect_operands(args)?;
    let given = args.last_of(&["-c", "--printf"]).ok_or_else(|| args.refuse("without -c FORMAT"))?;
    let text = given.value.clone().unwrap_or_default();
    let mut pieces = layout::parse(&text, given.name == "--printf").ok_or_else(|| args.refuse(format!("-c {text}")))?;
    if given.name == "-c" {
        pieces.push(LayoutPiece::Byte(b'\n'));
    }
    for_each_operand(shell, &args.operands, |shell, path| {
        if path == b"-" || path.starts_with(b"/dev/") {
            return Err(args.refuse(path.as_bstr()));
        }
        let stat = shell.describe(path, args.has("-L")).map_err(|error| cannot("statx", path, error))?;
        let mut output = Vec::new();
        for piece in &pieces {
            match piece {
                LayoutPiece::Byte(byte) => output.push(*byte),
                LayoutPiece::Directive(directive) => {
                    let value = value(shell, directive, path, &stat)?;
                    let refusal = || args.refuse(format!("-c {text}, for its %{}", char::from(directive.letter)));
                    directive.write(&value.ok_or_else(refusal)?, &mut output);
                }
            }
        }
        shell.print(output);
        Ok(())
    })
}

/// What a directive stands for. `None` if that is not known.
fn value(shell: &mut Shell, directive: &Directive, path: &[u8], stat: &Stat) -> Result<Option<Vec<u8>>> {
    let text = match directive.letter {
        b'n' => return Ok(Some(path.to_vec())),
        b'y' => return show_time(shell.modified(stat, path)?, FULL_TIME, &shell.time_zone()?).map(Some),
        b'A' => kind_and_letters(stat, path)?,
        b'F' => kind_in_words(stat, path)?.to_owned(),
        b'U' => stat.user_name.clone().unwrap_or("UNKNOWN".to_owned()),
        b'G' => stat.group_name.clone().unwrap_or("UNKNOWN".to_owned()),
        b'N' if directive.is_bare() => match shell.read_link(path) {
            Ok(target) if stat.kind == Kind::Link => format!("{} -> {}", quoted(path), quoted(&target)),
            _ => quoted(path),
        },
        // For a number, a precision is a least number of digits.
        _ if directive.precision.is_some() => return Ok(None),
        b'Y' => return show_time(shell.modified(stat, path)?, b"%s", &jiff::tz::TimeZone::UTC).map(Some),
        b's' => stat.size.to_string(),
        b'a' => format!("{:o}", stat.mode),
        b'b' => (facts::room(stat) / BLOCK_BYTES).to_string(),
        b'B' => BLOCK_BYTES.to_string(),
        b'h' => facts::links(stat).to_string(),
        b'u' => facts::user(stat).to_string(),
        b'g' => facts::group(stat).to_string(),
        b'i' => return Ok(stat.on_disk.as_ref().map(|on_disk| on_disk.id.1.to_string().into_bytes())),
        _ => return Ok(None),
    };
    Ok(Some(text.into_bytes()))
}

fn kind_in_words(stat: &Stat, path: &[u8]) -> Result<&'static str> {
    match stat.kind {
        Kind::File if stat.size == 0 => Ok("regular empty file"),
        Kind::File => Ok("regular file"),
        Kind::Folder => Ok("directory"),
        Kind::Link => Ok("symbolic link"),
        Kind::Special => Err(unknown_kind(path)),
    }
}
