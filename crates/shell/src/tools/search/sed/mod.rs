//! `sed`. A script is parsed (`parse`, `text`) and run (`machine`, `substitute`) between `input` and `output`.

mod address;
mod input;
mod machine;
mod output;
mod parse;
mod substitute;
mod text;

use std::rc::Rc;

use bstr::{BString, ByteSlice};

use self::address::Condition;
use self::machine::Machine;
use self::substitute::Substitution;
use crate::command::Command;
use crate::interpreter::Shell;
use crate::options::{Args, Syntax};
use crate::regex::{Dialect, Regex};
use crate::stop::{Result, failed};

pub(super) static COMMANDS: &[Command] = &[Command {
    name: "sed",
    syntax: Syntax::Anywhere,
    options: "-n,--quiet,--silent -e,--expression= -f,--file= -E,-r,--regexp-extended -i,--in-place? -s,--separate \
        -z,--null-data -l,--line-length= --follow-symlinks",
    run: sed,
}];

/// The status when an input could not be opened.
const BAD_INPUT: u8 = 2;
/// The status when `sed` cannot go on.
const FATAL: u8 = 4;

/// One command of a script, with the lines that it applies to.
struct Instruction {
    condition: Condition,
    action: Action,
}

/// A regex, or `None` for `//`, which stands for the one that was last used.
type Search = Option<Rc<Regex>>;

enum Action {
    /// `{`, with the index of what follows its `}`.
    Block(usize),
    /// `b`, `t` or `T`, with the index to go on at, and whether a substitution must have been made, if that matters.
    Jump(usize, Option<bool>),
    Append(Vec<u8>),
    Insert(Vec<u8>),
    Change(Vec<u8>),
    /// `r`.
    AppendFile(BString),
    /// `R`.
    AppendLineOf(BString),
    /// `w`, with the index of its file.
    Write(usize),
    /// `W`.
    WriteFirstLine(usize),
    Substitute(Substitution),
    /// `y`, with each character and what it becomes.
    Translate(Vec<(char, char)>),
    /// `l`, with its width.
    List(Option<usize>),
    /// `q` or `Q`.
    Quit {
        status: u8,
        prints: bool,
    },
    /// A command that is only a letter, such as `d` or `=`.
    Plain(u8),
}

struct Script {
    instructions: Vec<Instruction>,
    /// The files of `w`.
    written_files: Vec<BString>,
    /// Whether it starts with the line `#n`, which stands for `-n`.
    is_quiet: bool,
}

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

/// The part of `text` before its first `terminator`, if it has one.
fn first_line(text: &[u8], terminator: u8) -> Option<&[u8]> {
    text.find_byte(terminator).map(|end| &text[..end])
}
