//! The lines that `sed` reads, from one file after another.

use bstr::{BString, ByteSlice};

use crate::interpreter::Shell;
use crate::options::Args;
use crate::stop::{Result, failed, unsupported};
use crate::tools::search::source::InputBytes;
use crate::{FileError, Kind};

/// The status when an input could not be opened.
pub(super) const BAD_INPUT: u8 = 2;
/// The status when `sed` cannot go on.
pub(super) const FATAL: u8 = 4;

/// The pattern space or the hold space.
#[derive(Clone)]
pub(super) struct Space {
    pub(super) text: Vec<u8>,
    /// False for a last line that had no terminator, which is then printed without one.
    pub(super) is_terminated: bool,
}

pub(super) struct SedInput {
    /// The files that are not open yet, the next one last.
    waiting: Vec<BString>,
    /// The file that the current line is from.
    pub(super) name: BString,
    source: InputBytes,
    position: usize,
    pub(super) line_number: usize,
    pub(super) has_unreadable: bool,
    terminator: u8,
    /// Whether each file has a last line and line numbers of its own.
    is_separate: bool,
    is_in_place: bool,
}

impl SedInput {
    pub(super) fn new(args: &Args, operands: &[BString], terminator: u8) -> Self {
        Self {
            waiting: if operands.is_empty() { vec!["-".into()] } else { operands.iter().rev().cloned().collect() },
            name: BString::default(),
            source: InputBytes::default(),
            position: 0,
            line_number: 0,
            has_unreadable: false,
            terminator,
            is_separate: args.has("-s") || args.has("-i"),
            is_in_place: args.has("-i"),
        }
    }

    /// Opens the next file that can be read. Gives `false` if there is none.
    pub(super) fn open_next(&mut self, shell: &mut Shell) -> Result<bool> {
        while let Some(name) = self.waiting.pop() {
            let operand = if name == "-" && self.is_in_place { b"./-" } else { name.as_bytes() };
            if self.is_in_place && shell.stat(operand).is_ok_and(|stat| stat.kind != Kind::File) {
                return Err(failed(FATAL, format!("couldn't edit {name}: not a regular file")));
            }
            match InputBytes::read(shell, operand) {
                Ok(source) if !source.bytes.is_empty() && shell.is_output(operand) => {
                    return Err(unsupported("`sed` reading the file that it prints to"));
                }
                Ok(source) => {
                    (self.name, self.source, self.position) = (name, source, 0);
                    return Ok(true);
                }
                Err(error @ FileError::IsAFolder) => {
                    return Err(failed(FATAL, format!("read error on {name}: {error}")));
                }
                Err(error) => {
                    shell.complain(format!("can't read {name}: {error}"));
                    self.has_unreadable = true;
                }
            }
        }
        Ok(false)
    }

    /// Whether no line follows. Unless files are separate, this opens those that follow until one has a line.
    pub(super) fn is_at_last_line(&mut self, shell: &mut Shell) -> Result<bool> {
        while self.position == self.source.bytes.len() {
            self.source.expect_end()?;
            if self.is_separate {
                return Ok(true);
            }
            if self.waiting.last().is_some_and(|next| next != "-" && shell.stat(next).is_ok_and(|it| it.is_folder())) {
                return Err(unsupported("`sed` on a folder that follows a file"));
            }
            if !self.open_next(shell)? {
                return Ok(true);
            }
        }
        Ok(false)
    }

    /// Adds the next line to `space`. There must be one.
    pub(super) fn add_line_to(&mut self, space: &mut Space) {
        let rest = &self.source.bytes[self.position..];
        let line = first_line(rest, self.terminator);
        space.is_terminated = line.is_some();
        space.text.extend_from_slice(line.unwrap_or(rest));
        self.position += line.map_or(rest.len(), |line| line.len() + 1);
        self.line_number += 1;
    }

    /// Leaves what was not read of standard input to the next command.
    pub(super) fn give_back(&self, shell: &mut Shell) {
        if self.name == "-" && !self.is_in_place {
            shell.give_back_input(self.source.bytes.len() - self.position);
        }
    }
}

/// The part of `text` before its first `terminator`, if it has one.
pub(super) fn first_line(text: &[u8], terminator: u8) -> Option<&[u8]> {
    text.find_byte(terminator).map(|end| &text[..end])
}
