//! `column -t`, as util-linux has it.

use bstr::ByteSlice;

use super::characters::{is_printable, width};
use super::input::read_streamed;
use crate::command::Command;
use crate::interpreter::Shell;
use crate::options::{Args, Syntax};
use crate::stop::{Result, unsupported};

pub(super) static COMMANDS: &[Command] = &[Command {
    name: "column",
    syntax: Syntax::Anywhere,
    options: "-t,--table -s,--separator= -o,--output-separator=",
    run: column,
}];

fn column(shell: &mut Shell, args: &Args) -> Result<u8> {
    if !args.has("-t") || args.operands.iter().any(|operand| operand == "-") {
        return Err(args.refuse("without -t, or with `-`"));
    }
    let mut text = String::new();
    for operand in args.inputs() {
        let bytes = read_streamed(shell, &operand)?
            .map_err(|error| args.refuse(format!("on {operand}, which cannot be read: {error}")))?;
        text.push_str(bytes.to_str().map_err(|_| args.refuse("on text that is not UTF-8"))?);
        text.push('\n');
    }
    let separators: Option<Vec<char>> = args.value("-s").map(|text| text.chars().collect());
    let mut rows: Vec<Vec<(&str, usize)>> = Vec::new();
    let mut widths: Vec<usize> = Vec::new();
    for line in text.split('\n').filter(|line| !line.trim_matches([' ', '\t']).is_empty()) {
        let cells: Vec<&str> = match &separators {
            Some(separators) => line.split(&separators[..]).collect(),
            None => line.split([' ', '\t']).filter(|cell| !cell.is_empty()).collect(),
        };
        let row = cells.into_iter().map(|cell| Ok((cell, cell_width(cell)?))).collect::<Result<Vec<_>>>()?;
        widths.resize(widths.len().max(row.len()), 0);
        for (widest, (_, width)) in widths.iter_mut().zip(&row) {
            *widest = *width.max(widest);
        }
        rows.push(row);
    }
    let gap = args.value("-o").map_or(&b"  "[..], |text| text);
    let mut output = Vec::new();
    for row in rows {
        for (index, widest) in widths.iter().enumerate() {
            let (cell, width) = row.get(index).copied().unwrap_or_default();
            output.extend_from_slice(cell.as_bytes());
            if index + 1 < widths.len() {
                output.resize(output.len() + widest - width, b' ');
                output.extend_from_slice(gap);
            }
        }
        output.push(b'\n');
    }
    shell.print(output);
    Ok(0)
}

fn cell_width(cell: &str) -> Result<usize> {
    let unprintable = |character: char| unsupported(format!("`column` on the character {character:?}"));
    cell.chars()
        .map(|character| if is_printable(character) { width(character) } else { Err(unprintable(character)) })
        .sum()
}
