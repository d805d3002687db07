//! `sed`. A script is parsed (`parse`, `text`) to a `script`, and run (`machine`, `substitute`) between
//! `input` and `output`.

mod address;
mod input;
mod machine;
mod output;
mod parse;
mod script;
mod substitute;
mod text;

use self::input::FATAL;
use self::machine::Machine;
use crate::command::Command;
use crate::interpreter::Shell;
use crate::options::{Args, Syntax};
use crate::regex::Dialect;
use crate::stop::{Result, failed};

pub(super) static COMMANDS: &[Command] = &[Command {
    name: "sed",
    syntax: Syntax::Anywhere,
    options: "-n,--quiet,--silent -e,--expression= -f,--file= -E,-r,--regexp-extended -i,--in-place? -s,--separate \
        -z,--null-data -l,--line-length= --follow-symlinks",
    run: sed,
}];

fn sed(shell: &mut Shell, args: &Args) -> Result<u8> {
    let mut pieces: Vec<Vec<u8>> = Vec::new();
    for given in &args.options {
        match (given.name, &given.value) {
            ("-e", Some(piece)) => pieces.push(piece.to_vec()),
            ("-f", Some(file)) => {
                let unreadable = |error| failed(FATAL, format!("couldn't open file {file}: {error}"));
                let piece = shell.read_input(file).map_err(unreadable)?;
                pieces.push(piece.strip_suffix(b"\n").unwrap_or(&piece).to_vec());
            }
            _ => {}
        }
    }
    let mut operands = &args.operands[..];
    if pieces.is_empty() {
        pieces.push(operands.split_off_first().ok_or_else(|| args.refuse("without a script"))?.to_vec());
    }
    // `sed` compiles each piece as soon as it meets it.
    let first_piece = args.options.iter().position(|given| matches!(given.name, "-e" | "-f"));
    let first_extended = args.options.iter().position(|given| given.name == "-E");
    if first_piece.is_some() && first_extended > first_piece {
        return Err(args.refuse("-E after -e or -f"));
    }
    let dialect = if args.has("-E") { Dialect::Extended } else { Dialect::Basic };
    let script = parse::parse(&bstr::join("\n", pieces), dialect, args.has("-z"))?;
    if args.has("--follow-symlinks") && !args.has("-i") {
        return Err(args.refuse("--follow-symlinks without -i"));
    }
    let mut machine = Machine::new(shell, args, &script, operands)?;
    if args.has("-i") && operands.is_empty() {
        return Err(failed(FATAL, "no input files"));
    }
    machine.run()
}
