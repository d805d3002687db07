//! `strings`.

use crate::command::Command;
use crate::interpreter::Shell;
use crate::options::{Args, Syntax};
use crate::stop::Result;

pub(super) static COMMANDS: &[Command] =
    &[Command { name: "strings", syntax: Syntax::Anywhere, options: "-n=", run: strings }];

const USUAL_LENGTH: u16 = 4;

fn strings(shell: &mut Shell, args: &Args) -> Result<u8> {
    if let Some(octal) = args.value("-n").filter(|length| length.starts_with(b"0")) {
        return Err(args.refuse(format!("-n {octal}")));
    }
    // To the real one, `-` is an option and `@file` names a file of options.
    if let Some(word) = args.operands.iter().find(|word| *word == "-" || word.starts_with(b"@")) {
        return Err(args.refuse(word));
    }
    let least = usize::from(args.number("-n")?.unwrap_or(USUAL_LENGTH));
    let mut status = 0;
    for file in args.inputs() {
        if shell.is_output(&file) {
            return Err(args.refuse(format!("{file} into itself")));
        }
        match shell.read_input(&file) {
            Ok(bytes) => {
                let runs = bytes.split(|byte| !matches!(byte, b'\t' | b' '..=b'~'));
                for run in runs.filter(|run| run.len() >= least) {
                    shell.print_line(run);
                }
            }
            Err(error) => {
                shell.complain(format!("{file}: {error}"));
                status = 1;
            }
        }
    }
    Ok(status)
}
