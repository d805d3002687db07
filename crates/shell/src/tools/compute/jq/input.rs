//! The values that a program is run on. They are read only when one is needed, so `jq -n` leaves its input alone.

use bstr::BString;

use super::interrupt::{Interrupt, JqResult, refuse};
use super::read::{Reader, utf8, without_byte_order_mark};
use super::value::Value;
use crate::interpreter::Shell;
use crate::stop::failed;

pub(super) struct JqInput {
    files: Vec<BString>,
    is_raw: bool,
    slurps: bool,
    /// The text of all the files. jq too joins them with nothing between.
    text: Option<String>,
    /// Where in `text` each file ends.
    ends: Vec<usize>,
    position: usize,
}

impl JqInput {
    pub(super) fn new(files: Vec<BString>, is_raw: bool, slurps: bool) -> Self {
        Self { files, is_raw, slurps, text: None, ends: Vec::new(), position: 0 }
    }

    pub(super) fn next(&mut self, shell: &mut Shell) -> JqResult<Option<Value>> {
        let is_first = self.text.is_none();
        if is_first {
            self.load(shell)?;
        }
        if !self.slurps {
            self.next_piece()
        } else if !is_first {
            Ok(None)
        } else if self.is_raw {
            Ok(self.text.as_deref().map(Value::from))
        } else {
            std::iter::from_fn(|| self.next_piece().transpose()).collect::<JqResult<Value>>().map(Some)
        }
    }

    /// The name of the file that the last value ended in.
    pub(super) fn file_name(&self) -> JqResult<Value> {
        let Some(text) = &self.text else { return Ok(Value::Null) };
        // To see that a number or a line has ended, jq may have gone on to the next file.
        let closers: &[char] = if self.is_raw { &['\n'] } else { &[']', '}', '"'] };
        let is_certain = !self.slurps && text[..self.position].ends_with(closers);
        let index = self.ends.iter().position(|end| *end >= self.position);
        let is_known = is_certain || self.files.len() == 1;
        match index.map(|index| &self.files[index]) {
            Some(name) if is_known && name == "-" => Ok("<stdin>".into()),
            Some(name) if is_known => Ok(utf8(name)?.into()),
            _ => Err(refuse("`input_filename` between two files")),
        }
    }

    fn load(&mut self, shell: &mut Shell) -> JqResult {
        let mut text = String::new();
        for file in &self.files {
            let bytes = match shell.read_input(file) {
                Ok(bytes) => bytes,
                Err(error) if self.files.len() == 1 && !self.slurps => {
                    return Err(failed(2, format!("error: Could not open {file}: {error}")).into());
                }
                Err(error) => return Err(refuse(format!("going on without the file {file:.80} ({error})"))),
            };
            if !bytes.is_empty() && shell.is_output(file) {
                return Err(refuse(format!("writing to {file:.80} while reading it")));
            } else if self.is_raw && bytes.contains(&0) {
                return Err(refuse("a NUL byte in raw input"));
            }
            let piece = utf8(&bytes)?;
            text.push_str(if text.is_empty() && !self.is_raw { without_byte_order_mark(piece) } else { piece });
            self.ends.push(text.len());
        }
        self.text = Some(text);
        Ok(())
    }

    /// The next line or the next JSON value.
    fn next_piece(&mut self) -> JqResult<Option<Value>> {
        let text = self.text.as_deref().unwrap_or_default();
        let rest = &text[self.position..];
        if self.is_raw {
            let Some(line) = rest.split_inclusive('\n').next() else { return Ok(None) };
            self.position += line.len();
            return Ok(Some(line.strip_suffix('\n').unwrap_or(line).into()));
        }
        let mut reader = Reader { rest };
        let value = reader.next_value();
        self.position = text.len() - reader.rest.len();
        value.map_err(|interrupt| match interrupt {
            Interrupt::Failure(message) => {
                let line = text[..self.position].matches('\n').count() + 1;
                Interrupt::Failure(format!("{message} on line {line}"))
            }
            other => other,
        })
    }
}
