//! `awk`, as gawk 5 runs it.
//!
//! A program is cut into tokens (`lexer`) and parsed (`parser`, `expressions`) to a `tree`. The `machine` holds its
//! variables, and the other modules each add one job to it. An error in a program is refused and not reported, since
//! it might be an extension that is missing here.

mod array;
mod builtin;
mod errors;
mod evaluate;
mod expressions;
mod format;
mod functions;
mod input;
mod lexer;
mod machine;
mod matching;
mod order;
mod output;
mod parser;
mod reader;
mod record;
mod separator;
mod sorting;
mod statements;
mod tree;
mod value;

use bstr::ByteSlice;

use self::machine::Machine;
use super::stack::Stack;
use crate::command::Command;
use crate::interpreter::Shell;
use crate::options::{Args, Syntax};
use crate::stop::Result;

const OPTIONS: &str = "-F,--field-separator= -v,--assign= -f,--file= -i,--include=";

pub(super) static COMMANDS: &[Command] = &[
    Command { name: "awk", syntax: Syntax::Leading, options: OPTIONS, run: awk },
    Command { name: "gawk", syntax: Syntax::Leading, options: OPTIONS, run: awk },
];

fn awk(shell: &mut Shell, args: &Args) -> Result<u8> {
    if let Some(library) = args.values("-i").find(|library| *library != "inplace") {
        return Err(args.refuse(format!("-i {library}")));
    }
    let mut operands = &args.operands[..];
    let mut source = Vec::new();
    for file in args.values("-f") {
        // gawk would go on to look in its own folders.
        source.extend(shell.read_input(file).map_err(|error| args.refuse(format!("-f {file} ({error})")))?);
        source.push(b'\n');
    }
    if !args.has("-f") {
        source = operands.split_off_first().ok_or_else(|| args.refuse("without a program"))?.to_vec();
    }
    let stack = Stack::here();
    let mut escaped = Vec::new();
    let program = parser::parse(&lexer::tokens(&source, &mut escaped)?, stack)?;
    let mut machine = Machine::new(shell, &program, stack);
    machine.edits_in_place = args.has("-i");
    machine.set_arguments(args.name(), operands)?;
    machine.warn_of_escapes(&escaped);
    machine.check_escapes(&source)?;
    for option in &args.options {
        let value = option.value.as_ref().map_or(&b""[..], |value| value.as_bytes());
        match option.name {
            "-F" => machine.assign_argument(&[b"FS=", value].concat())?,
            "-v" => machine.assign_argument(value)?,
            _ => {}
        }
    }
    machine.run_program()
}
