//! Writing to standard output, to files and to commands, and starting commands.
//!
//! Output is held back as gawk's is, since that decides what a command finds in a file, and what is printed first. A
//! command that is written to runs when it is closed.

use std::collections::HashMap;

use bstr::ByteSlice;

use super::errors::{fatal, refuse};
use super::machine::Machine;
use super::tree::{ENVIRON, Redirection, Variable};
use super::value::{AwkText, AwkValue};
use crate::files::Descriptor;
use crate::interpreter::Shell;
use crate::stop::Result;
use crate::syntax::{Grammar, Opening};
use crate::tools::launch::start_shell;

/// How much the C library holds back.
const BUFFER_BYTES: usize = 4096;

#[derive(Default)]
pub(super) struct Outputs {
    /// What standard output has not been given yet.
    held: Vec<u8>,
    /// Under `-i inplace`, what is to take the place of the file that is being read.
    pub(super) edited: Option<Vec<u8>>,
    open: HashMap<AwkText, AwkOutput>,
    /// The commands among them, oldest first.
    commands: Vec<AwkText>,
    /// Whether standard output has been written to by name, which `close` then knows.
    has_named_standard: bool,
}

struct AwkOutput {
    /// `None` for a command.
    file: Option<Descriptor>,
    held: Vec<u8>,
}

impl Machine<'_> {
    /// Opens a file or a command unless it is open, and gives its name, or `None` if it is standard output.
    pub(super) fn open_output(&mut self, redirection: Redirection, name: AwkText) -> Result<Option<AwkText>> {
        let is_command = redirection == Redirection::Pipe;
        let file = match self.outputs.open.get(&name) {
            Some(output) if output.file.is_none() == is_command => return Ok(Some(name)),
            Some(_) => return Err(refuse("one name for both a file and a command")),
            None if name.is_empty() => return Err(fatal("expression for `>' redirection has null string value")),
            None if is_command => {
                self.flush_all()?;
                self.outputs.commands.push(name.clone());
                None
            }
            None if matches!(&*name, b"-" | b"/dev/stdout") => {
                self.outputs.has_named_standard = true;
                return Ok(None);
            }
            None if *name == *b"/dev/stderr" => Some(self.shell.open_descriptor(2)?),
            None => Some(self.open_file(&name, redirection)?),
        };
        self.outputs.open.insert(name.clone(), AwkOutput { file, held: Vec::new() });
        Ok(Some(name))
    }

    fn open_file(&mut self, name: &[u8], redirection: Redirection) -> Result<Descriptor> {
        if self.files_being_read().iter().any(|file| self.shell.is_same_file(file, name)) {
            return Err(refuse(format!("writing to {:.80} while reading it", name.to_str_lossy())));
        }
        let opening = if redirection == Redirection::Append { Opening::Append } else { Opening::Clobber };
        self.shell
            .open_to_write(name, opening)
            .map_err(|error| fatal(format!("cannot redirect to `{}': {error}", name.as_bstr())))
    }

    /// Refuses to read a file that is open for writing, since what is in it depends on the size of a buffer.
    pub(super) fn check_not_written(&mut self, name: &[u8]) -> Result<()> {
        let mut unwritten = self.outputs.open.iter().filter(|(_, it)| it.file.is_some() && !it.held.is_empty());
        if unwritten.any(|(file, _)| self.shell.is_same_file(file, name)) {
            return Err(refuse(format!("reading {:.80} before closing it", name.to_str_lossy())));
        }
        Ok(())
    }

    /// Writes to what [`open_output`](Self::open_output) gave.
    pub(super) fn write(&mut self, name: Option<AwkText>, bytes: &[u8]) -> Result<()> {
        let Outputs { held, edited, open, commands, .. } = &mut self.outputs;
        match (name.as_ref().and_then(|name| open.get_mut(name)), edited) {
            (Some(_), _) if name.as_deref() == Some(b"/dev/stderr") => self.shell.print_error(bytes),
            (Some(output), _) => output.held.extend_from_slice(bytes),
            (None, Some(edited)) => edited.extend_from_slice(bytes),
            (None, None) => {
                held.extend_from_slice(bytes);
                if held.len() > BUFFER_BYTES {
                    if !commands.is_empty() {
                        return Err(refuse("printing this much while a command may be printing too"));
                    }
                    self.shell.print(held.drain(..held.len() / BUFFER_BYTES * BUFFER_BYTES));
                }
            }
        }
        Ok(())
    }

    pub(super) fn flush_standard_output(&mut self) {
        self.shell.print(std::mem::take(&mut self.outputs.held));
    }

    /// Does `fflush()`.
    pub(super) fn flush_all(&mut self) -> Result<()> {
        self.flush_standard_output();
        let mut outputs: Vec<_> = self.outputs.open.iter_mut().filter(|(_, it)| !it.held.is_empty()).collect();
        outputs.sort_by_key(|(name, _)| *name);
        for (name, output) in outputs {
            match &output.file {
                Some(file) => self.shell.write_to(file, &std::mem::take(&mut output.held)),
                // This one prints nothing before its input ends.
                None if name.fields_with(|it| it == ' ').next() == Some(b"sort") => {}
                None => return Err(refuse("flushing output to a command that runs beside another")),
            }
        }
        Ok(())
    }

    /// Does `close(name)`.
    pub(super) fn close(&mut self, name: &AwkText) -> Result<AwkValue> {
        self.flush_standard_output();
        let is_standard = self.outputs.has_named_standard && matches!(&**name, b"-" | b"/dev/stdout");
        let status = match (self.outputs.open.remove(name), self.inputs.open.remove(name)) {
            (Some(output), None) => self.finish(name, output)?,
            (None, Some(reader)) => reader.status,
            (None, None) if !is_standard => return Ok(AwkValue::Number(-1.0)),
            _ => return Err(refuse(format!("closing {:.80}, which is open twice", name.to_str_lossy()))),
        };
        Ok(AwkValue::count(status.into()))
    }

    fn finish(&mut self, name: &AwkText, output: AwkOutput) -> Result<u8> {
        if let Some(file) = output.file {
            self.shell.write_to(&file, &output.held);
            return Ok(0);
        }
        self.outputs.commands.retain(|command| command != name);
        self.check_command()?;
        self.shell.subshell(|shell| {
            shell.set_input(output.held);
            run_command(shell, name)
        })
    }

    /// Closes everything at the program's end. Commands finish, the newest first, before held output is printed.
    pub(super) fn close_all(&mut self) -> Result<()> {
        while let Some(name) = self.outputs.commands.pop() {
            if let Some(output) = self.outputs.open.remove(&name) {
                self.finish(&name, output)?;
            }
        }
        self.flush_all()
    }

    pub(super) fn flush_before_failing(&mut self) -> Result<()> {
        if !self.outputs.commands.is_empty() || self.outputs.edited.is_some() {
            return Err(refuse("a fatal error while writing to a command or editing in place"));
        }
        self.flush_all()
    }

    /// Does `system(command)`.
    pub(super) fn system(&mut self, command: &[u8]) -> Result<u8> {
        self.flush_all()?;
        self.check_command()?;
        run_command(self.shell, command)
    }

    /// Runs a command for `getline`, and gives its status and what it printed.
    pub(super) fn capture_command(&mut self, command: &[u8]) -> Result<(u8, Vec<u8>)> {
        self.check_command()?;
        if self.outputs.open.values().any(|output| output.held.len() >= BUFFER_BYTES) {
            return Err(refuse("starting a command while a large file is not closed"));
        }
        let (status, pipe) = self.shell.capture(|shell| run_command(shell, command))?;
        if pipe.endless.is_some() {
            return Err(refuse("reading from a command that never ends"));
        }
        self.shell.disk.flow.add(&pipe.sources);
        Ok((status, pipe.bytes))
    }

    /// Refuses to start a command where it would not get what gawk would give it.
    fn check_command(&mut self) -> Result<()> {
        if self.outputs.edited.is_some() {
            return Err(refuse("starting a command while editing in place"));
        } else if !self.program.uses_environment {
            return Ok(());
        }
        let environment = self.array(Variable::Global(ENVIRON))?;
        let environment = environment.borrow();
        let mut real = self.shell.environment();
        for key in environment.keys() {
            let value = self.text(environment.get(&key).unwrap_or(&AwkValue::Unset))?;
            if *value != **real.remove(&*key.text().to_str_lossy()).unwrap_or_default() {
                return Err(refuse("starting a command after changing `ENVIRON`"));
            }
        }
        if real.is_empty() { Ok(()) } else { Err(refuse("starting a command after changing `ENVIRON`")) }
    }
}

fn run_command(shell: &mut Shell, command: &[u8]) -> Result<u8> {
    start_shell(shell, Grammar::Sh, &["-c".into(), command.into()])
}
