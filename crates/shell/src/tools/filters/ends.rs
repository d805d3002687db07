//! `head` and `tail`.

use bstr::{BString, ByteSlice};

use super::input::{amount, line_end, read_streamed};
use crate::bytes::decimal;
use crate::command::Command;
use crate::interpreter::Shell;
use crate::options::{Args, Syntax};
use crate::stop::{Result, failed};
use crate::tools::files::operands::misuse;
use crate::tools::files::quoting::quoted;
use crate::{FileError, FileResult};

const OPTIONS: &str = "-n,--lines= -c,--bytes= -NUM -q,--quiet,--silent -v,--verbose -z,--zero-terminated";

pub(super) static COMMANDS: &[Command] = &[
    Command { name: "head", syntax: Syntax::Anywhere, options: OPTIONS, run: head },
    Command { name: "tail", syntax: Syntax::Anywhere, options: OPTIONS, run: tail },
];

/// The place at which an input is cut in two. `head` prints what is before it, and `tail` what is after it.
#[derive(Clone, Copy)]
struct Cut {
    count: usize,
    /// What ends a line. `None` if bytes are counted.
    line_end: Option<u8>,
    is_from_end: bool,
}

impl Cut {
    /// Where it lies in `bytes`. `None` if that is past their end.
    fn find(self, bytes: &[u8]) -> Option<usize> {
        match (self.line_end, self.is_from_end) {
            (None, false) => (self.count <= bytes.len()).then_some(self.count),
            (None, true) => Some(bytes.len().saturating_sub(self.count)),
            (Some(_), false) if self.count == 0 => Some(0),
            (Some(_), true) if self.count == 0 => Some(bytes.len()),
            (Some(end), false) => bytes.find_iter(&[end]).nth(self.count - 1).map(|index| index + 1),
            (Some(end), true) => {
                let text = bytes.strip_suffix(&[end]).unwrap_or(bytes);
                Some(text.rfind_iter(&[end]).nth(self.count - 1).map_or(0, |index| index + 1))
            }
        }
    }

    /// Reads `-n`, `-c` or `-NUM`. Gives the cut as counted from the start, and whether the number has this `sign`.
    fn of(args: &Args, sign: u8) -> Result<(Self, bool)> {
        let mut cut = Self { count: 10, line_end: Some(line_end(args)), is_from_end: false };
        let mut has_sign = false;
        for given in &args.options {
            let Some(value) = &given.value else { continue };
            let refuse = || args.refuse(format!("{} {value}", given.name));
            // `tail` never forgets a `+`.
            if has_sign {
                return Err(refuse());
            }
            has_sign = value.first() == Some(&sign);
            let digits = value.strip_prefix(b"+").or(value.strip_prefix(b"-")).unwrap_or(value);
            cut.count = amount(digits).ok_or_else(refuse)?;
            cut.line_end = (given.name != "-c").then(|| line_end(args));
        }
        Ok((cut, has_sign))
    }
}

/// The first digit of a `-NUM` that is not the command's first word.
fn misplaced_number(args: &Args) -> Option<char> {
    let mut numbers = args.options.iter().enumerate().filter(|(_, given)| given.name == "-NUM");
    let (_, misplaced) = numbers.find(|(index, given)| *index > 0 || given.operands_before > 0)?;
    misplaced.value.as_ref()?.chars().next()
}

fn head(shell: &mut Shell, args: &Args) -> Result<u8> {
    if let Some(digit) = misplaced_number(args) {
        return Err(misuse(args, format!("invalid trailing option -- {digit}")));
    }
    let (cut, is_from_end) = Cut::of(args, b'-')?;
    let cut = Cut { is_from_end, ..cut };
    let operands = args.inputs();
    let mut printer = Printer::new(args, &operands);
    for operand in &operands {
        let read = match cut.line_end {
            _ if operand != "-" || is_from_end => printer.read(shell, operand)?,
            None => Ok(shell.take_input_bytes(cut.count)),
            Some(_) => Ok(shell.take_input_until(|bytes| cut.find(bytes))),
        };
        let reads_nothing = cut.count == 0 && !is_from_end;
        let read = if reads_nothing && read == Err(FileError::IsAFolder) { Ok(Vec::new()) } else { read };
        let Some(bytes) = printer.introduce(shell, operand, read) else { continue };
        let length = cut.find(&bytes).unwrap_or(bytes.len());
        shell.print(&bytes[..length]);
        if operand == "-" {
            shell.give_back_input(bytes.len() - length);
        }
    }
    Ok(printer.status)
}

fn tail(shell: &mut Shell, args: &Args) -> Result<u8> {
    let (mut cut, mut is_from_start) = Cut::of(args, b'+')?;
    let mut operands = args.operands.clone();
    if let Some(number) = args.value("-NUM") {
        // `-5f` and the like are one word of the old syntax.
        if args.options.len() > 1 {
            return Err(args.refuse(format!("-{number} with other options")));
        }
        if operands.len() > 1 || misplaced_number(args).is_some() {
            return Err(failed(1, format!("option used in invalid context -- {number:.1}")));
        }
    }
    let may_be_old_syntax = args.options.is_empty() && operands.len() <= 2;
    if may_be_old_syntax && operands.first().is_some_and(|word| word.starts_with(b"+")) {
        let word = operands.remove(0);
        cut.count = decimal(&word[1..]).ok_or_else(|| args.refuse(&word))?;
        is_from_start = true;
    }
    if is_from_start {
        cut.count = cut.count.saturating_sub(1);
    } else if cut.count == 0 {
        return Ok(0);
    }
    cut.is_from_end = !is_from_start;
    if operands.is_empty() {
        operands.push("-".into());
    }
    let mut printer = Printer::new(args, &operands);
    for operand in &operands {
        let read = printer.read(shell, operand)?;
        let is_folder = read == Err(FileError::IsAFolder);
        if is_folder && cut.line_end.is_none() {
            return Err(args.refuse("-c on a folder"));
        }
        match printer.introduce(shell, operand, read) {
            Some(bytes) => shell.print(&bytes[cut.find(&bytes).unwrap_or(bytes.len())..]),
            // Where it has no lines to skip, the real one gives up at a folder.
            None if is_folder && cut.count == 0 => break,
            None => {}
        }
    }
    Ok(printer.status)
}

/// Prints what stands between the inputs: their names, and complaints.
struct Printer {
    shows_names: bool,
    has_several_inputs: bool,
    has_shown_name: bool,
    status: u8,
}

impl Printer {
    fn new(args: &Args, operands: &[BString]) -> Self {
        let has_several_inputs = operands.len() > 1;
        let shows_names = args.last_of(&["-q", "-v"]).map_or(has_several_inputs, |given| given.name == "-v");
        Self { shows_names, has_several_inputs, has_shown_name: false, status: 0 }
    }

    /// Reads an input. A sole input may also be the output, as in `tail -1 log >> log`.
    fn read(&self, shell: &mut Shell, operand: &[u8]) -> Result<FileResult<Vec<u8>>> {
        if self.has_several_inputs { read_streamed(shell, operand) } else { Ok(shell.read_input(operand)) }
    }

    /// Prints an input's name if names are shown, and gives its bytes if it could be read.
    fn introduce(&mut self, shell: &mut Shell, operand: &[u8], read: FileResult<Vec<u8>>) -> Option<Vec<u8>> {
        let is_open = matches!(read, Ok(_) | Err(FileError::IsAFolder));
        if is_open && self.shows_names {
            let gap: &[u8] = if self.has_shown_name { b"\n" } else { b"" };
            let name = if operand == b"-" { b"standard input" } else { operand };
            shell.print([gap, b"==> ", name, b" <==\n"].concat());
            self.has_shown_name = true;
        }
        match read {
            Ok(bytes) => return Some(bytes),
            Err(error) if is_open => shell.complain(format!("error reading {}: {error}", quoted(operand))),
            Err(error) => shell.complain(format!("cannot open {} for reading: {error}", quoted(operand))),
        }
        self.status = 1;
        None
    }
}
