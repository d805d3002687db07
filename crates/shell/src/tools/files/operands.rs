//! Going through a command's operands, and saying what was done with each or why it could not be.

use bstr::BString;

use super::quoting::quoted;
use crate::interpreter::Shell;
use crate::options::Args;
use crate::stop::{Result, Stop, failed, unsupported};

/// How many folders deep a command goes down.
const MAX_DEPTH: usize = 256;

/// Refuses to go further down than [`MAX_DEPTH`].
pub(super) fn check_depth(depth: usize) -> Result<()> {
    if depth > MAX_DEPTH { Err(unsupported(format!("folders that nest more than {MAX_DEPTH} deep"))) } else { Ok(()) }
}

/// Fails as GNU's tools do when they are called in a wrong way.
pub(crate) fn misuse(args: &Args, message: impl std::fmt::Display) -> Stop {
    failed(1, format!("{message}\nTry '{} --help' for more information.", args.name()))
}

/// Fails as GNU's tools do when they need an operand and have none.
pub(super) fn expect_operands(args: &Args) -> Result<()> {
    if args.operands.is_empty() { Err(misuse(args, "missing operand")) } else { Ok(()) }
}

/// Fails likewise, in the words of the tools that write files.
pub(super) fn expect_files(args: &Args) -> Result<()> {
    match args.operands[..] {
        [] => Err(misuse(args, "missing file operand")),
        _ => Ok(()),
    }
}

/// The operands, or the working folder if there are none.
pub(super) fn operands_or_here(args: &Args) -> Vec<BString> {
    if args.operands.is_empty() { vec![".".into()] } else { args.operands.clone() }
}

/// Complains of a failure with one file, so that the command can go on with the next. Gives the status.
pub(super) fn go_on(shell: &mut Shell, outcome: Result<()>) -> Result<u8> {
    match outcome {
        Ok(()) => Ok(0),
        Err(Stop::Failed { status, message }) => {
            shell.complain(message);
            Ok(status)
        }
        Err(stop) => Err(stop),
    }
}

/// Does `work` for each operand, also after one has failed. Gives the worst status.
pub(super) fn for_each_operand(
    shell: &mut Shell,
    operands: &[BString],
    mut work: impl FnMut(&mut Shell, &[u8]) -> Result<()>,
) -> Result<u8> {
    let mut status = 0;
    for operand in operands {
        let outcome = work(shell, operand);
        status = status.max(go_on(shell, outcome)?);
    }
    Ok(status)
}

/// The failure of one step with one file, as in `cannot stat 'a': Not a directory`.
pub(super) fn cannot(step: &str, name: &[u8], error: impl std::fmt::Display) -> Stop {
    failed(1, format!("cannot {step} {}: {error}", quoted(name)))
}

/// Prints a line that has quoted names in it, as `-v` asks for.
pub(super) fn announce(shell: &mut Shell, line: String) -> Result<()> {
    if !line.is_ascii() && shell.is_byte_locale(Shell::environment_variable) {
        return Err(unsupported("quoting a name that is not ASCII in the locale `C`"));
    }
    shell.print_line(line);
    Ok(())
}

/// Whether this process is bound by no permission bits.
pub(super) fn is_superuser() -> bool {
    uzers::get_effective_uid() == 0
}
