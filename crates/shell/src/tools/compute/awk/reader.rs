//! The inputs that a program has open, and cutting them into records.

use std::collections::HashMap;
use std::ops::Range;
use std::rc::Rc;

use bstr::ByteSlice;

use super::value::AwkText;
use crate::regex::Regex;
use crate::stop::Result;

/// What ends a record.
pub(super) enum Terminator {
    Byte(u8),
    BlankLines,
    Regex(Rc<Regex>),
    /// The whole file is one record, as under `RS = "^$"`.
    Nothing,
}

impl Default for Terminator {
    fn default() -> Self {
        Self::Byte(b'\n')
    }
}

#[derive(Default)]
pub(super) struct Inputs {
    pub(super) terminator: Terminator,
    /// The file of the main input that is being read.
    pub(super) main: Option<Reader>,
    /// The last element of `ARGV` that has been looked at.
    pub(super) argument: i32,
    /// Whether `ARGV` has named any file, so that standard input is not read in their place.
    pub(super) has_had_file: bool,
    /// What `getline` has open, by name.
    pub(super) open: HashMap<AwkText, Reader>,
}

pub(super) struct Reader {
    /// The file's name. `None` for the output of a command.
    pub(super) file: Option<AwkText>,
    pub(super) bytes: Vec<u8>,
    pub(super) position: usize,
    /// What `close` gives.
    pub(super) status: u8,
}

impl Reader {
    pub(super) fn of_file(name: AwkText, bytes: Vec<u8>) -> Self {
        Self { file: Some(name), bytes, position: 0, status: 0 }
    }

    /// Takes a record and what ends it.
    pub(super) fn take(&mut self, terminator: &Terminator) -> Result<Option<(AwkText, AwkText)>> {
        let newlines = |text: &[u8]| text.iter().take_while(|byte| **byte == b'\n').count();
        if let Terminator::BlankLines = terminator {
            self.position += newlines(&self.bytes[self.position..]);
        }
        let rest = &self.bytes[self.position..];
        if rest.is_empty() {
            return Ok(None);
        }
        let found = match terminator {
            Terminator::Byte(byte) => rest.find_byte(*byte).map(|start| start..start + 1),
            Terminator::BlankLines => {
                let start = rest.find("\n\n").or(rest.strip_suffix(b"\n").map(<[u8]>::len));
                start.map(|start| start..start + newlines(&rest[start..]))
            }
            Terminator::Regex(regex) => regex.find_at(rest, 0)?,
            Terminator::Nothing => None,
        };
        let Range { start, end } = found.unwrap_or(rest.len()..rest.len());
        self.position += end;
        Ok(Some((rest[..start].into(), rest[start..end].into())))
    }
}
