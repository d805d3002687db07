//! `paste`, `tac` and `rev`.

use bstr::ByteSlice;

use super::input::{complain_of, convert_each, line_end, lines, read_or_fail, read_streamed, whole_lines};
use crate::FileError;
use crate::command::Command;
use crate::interpreter::Shell;
use crate::options::{Args, Syntax};
use crate::stop::{Result, unsupported};
use crate::tools::files::quoting::quoted;

pub(super) static COMMANDS: &[Command] = &[
    Command {
        name: "paste",
        syntax: Syntax::Anywhere,
        options: "-d,--delimiters= -s,--serial -z,--zero-terminated",
        run: paste,
    },
    Command { name: "tac", syntax: Syntax::Anywhere, options: "-s,--separator=", run: tac },
    Command { name: "rev", syntax: Syntax::Anywhere, options: "", run: rev },
];

fn paste(shell: &mut Shell, args: &Args) -> Result<u8> {
    let list = args.value("-d").map_or(&b"\t"[..], |list| list);
    let delimiters = delimiters(list).ok_or_else(|| args.refuse(format!("-d {}", list.as_bstr())))?;
    let end = line_end(args);
    let operands = args.inputs();
    if let Some(folder) = operands.iter().find(|operand| shell.stat(operand).is_ok_and(|stat| stat.is_folder())) {
        return Err(args.refuse(format!("on the folder {folder}")));
    }
    if args.has("-s") {
        return convert_each(shell, args, |bytes, output| {
            push_row(output, lines(bytes, end), &delimiters, end);
            Ok(())
        });
    }
    let texts = operands.iter().map(|operand| read_or_fail(shell, operand, 1)).collect::<Result<Vec<_>>>()?;
    let mut readers: Vec<_> = texts.iter().map(|text| lines(text, end)).collect();
    // Each `-` takes its turn at the one standard input.
    let input = operands.iter().position(|operand| operand == "-");
    let source = |index: usize| match input {
        Some(input) if operands[index] == "-" => input,
        _ => index,
    };
    let mut output = Vec::new();
    loop {
        let cells: Vec<Option<&[u8]>> = (0..operands.len()).map(|index| readers[source(index)].next()).collect();
        if cells.iter().all(Option::is_none) {
            break;
        }
        push_row(&mut output, cells.into_iter().map(Option::unwrap_or_default), &delimiters, end);
    }
    shell.print(output);
    Ok(0)
}

/// The delimiters in their turns, where `None` joins with nothing. There are none if the list ends in a backslash.
fn delimiters(list: &[u8]) -> Option<Vec<Option<u8>>> {
    let mut delimiters = Vec::new();
    let mut bytes = list.iter().copied();
    while let Some(byte) = bytes.next() {
        delimiters.push(match byte {
            b'\\' => match bytes.next()? {
                b'0' => None,
                letter => Some(b"btnvfr".find_byte(letter).map_or(letter, |index| index as u8 + 8)),
            },
            _ => Some(byte),
        });
    }
    Some(if delimiters.is_empty() { vec![None] } else { delimiters })
}

fn push_row<'a>(output: &mut Vec<u8>, cells: impl Iterator<Item = &'a [u8]>, delimiters: &[Option<u8>], end: u8) {
    for (index, cell) in cells.enumerate() {
        if index > 0 {
            output.extend(delimiters[(index - 1) % delimiters.len()]);
        }
        output.extend_from_slice(cell);
    }
    output.push(end);
}

fn tac(shell: &mut Shell, args: &Args) -> Result<u8> {
    let separator = args.value("-s").map_or(&b"\n"[..], |text| text);
    if separator.is_empty() || args.operands.iter().filter(|operand| *operand == "-").count() > 1 {
        return Err(args.refuse("with an empty separator, or with `-` twice"));
    }
    let mut status = 0;
    for operand in args.inputs() {
        match read_streamed(shell, &operand)? {
            Ok(bytes) => {
                let mut output = Vec::with_capacity(bytes.len());
                let mut end = bytes.len();
                for start in bytes.rfind_iter(separator).map(|index| index + separator.len()).chain([0]) {
                    output.extend_from_slice(&bytes[start..end]);
                    end = start;
                }
                shell.print(output);
            }
            Err(error @ FileError::IsAFolder) => status = complain_of(shell, &operand, format!("read error: {error}")),
            Err(error) => {
                shell.complain(format!("failed to open {} for reading: {error}", quoted(&operand)));
                status = 1;
            }
        }
    }
    Ok(status)
}

fn rev(shell: &mut Shell, args: &Args) -> Result<u8> {
    if args.operands.iter().any(|operand| operand == "-") {
        return Err(args.refuse("-"));
    }
    let mut status = 0;
    for operand in args.inputs() {
        match read_streamed(shell, &operand)? {
            Ok(bytes) if !bytes.is_utf8() || bytes.contains(&0) => return Err(unsupported("`rev` on binary data")),
            Ok(bytes) => {
                let mut output = String::with_capacity(bytes.len());
                for line in whole_lines(&bytes, b'\n') {
                    output.extend(line.strip_suffix(b"\n").unwrap_or(line).chars().rev());
                    if line.ends_with(b"\n") {
                        output.push('\n');
                    }
                }
                shell.print(output);
            }
            Err(FileError::IsAFolder) => return Err(args.refuse(format!("on the folder {operand}"))),
            Err(error) => {
                shell.complain(format!("cannot open {operand}: {error}"));
                status = 1;
            }
        }
    }
    Ok(status)
}
