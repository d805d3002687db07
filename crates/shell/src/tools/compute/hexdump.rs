//! `hexdump -C`.

use crate::command::Command;
use crate::interpreter::Shell;
use crate::options::{Args, Syntax};
use crate::stop::{Result, failed};

pub(super) static COMMANDS: &[Command] =
    &[Command { name: "hexdump", syntax: Syntax::Anywhere, options: "-C -v -n=", run: hexdump }];

const ROW_BYTES: usize = 16;

fn hexdump(shell: &mut Shell, args: &Args) -> Result<u8> {
    if args.count("-C") != 1 {
        return Err(args.refuse("without exactly one -C"));
    } else if let Some(octal) = args.value("-n").filter(|length| length.starts_with(b"0")) {
        return Err(args.refuse(format!("-n {octal}")));
    }
    let length = args.number::<usize>("-n")?;
    let mut bytes = match &args.operands[..] {
        [] => shell.take_input_until(|bytes| length.filter(|length| *length <= bytes.len())),
        [file] if shell.stat(file).is_ok_and(|stat| stat.is_folder()) || shell.is_output(file) => {
            return Err(args.refuse(file));
        }
        [file] => shell.read(file).map_err(|error| failed(1, format!("{file}: {error}")))?,
        _ => return Err(args.refuse("with several files")),
    };
    bytes.truncate(length.unwrap_or(usize::MAX));
    let mut previous = None;
    let mut is_skipping = false;
    for (index, row) in bytes.chunks(ROW_BYTES).enumerate() {
        let is_repeat = previous.replace(row) == Some(row) && !args.has("-v");
        if !is_repeat {
            shell.print_line(format_row(index * ROW_BYTES, row));
        } else if !is_skipping {
            shell.print_line("*");
        }
        is_skipping = is_repeat;
    }
    if !bytes.is_empty() {
        shell.print_line(format!("{:08x}", bytes.len()));
    }
    Ok(0)
}

fn format_row(offset: usize, row: &[u8]) -> String {
    let digits = |half: &[u8]| half.iter().map(|byte| format!("{byte:02x}")).collect::<Vec<_>>().join(" ");
    let halves: Vec<_> = row.chunks(ROW_BYTES / 2).map(digits).collect();
    let text: String =
        row.iter().map(|byte| if matches!(byte, b' '..=b'~') { char::from(*byte) } else { '.' }).collect();
    format!("{offset:08x}  {:48}  |{text}|", halves.join("  "))
}
