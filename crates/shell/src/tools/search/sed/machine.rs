//! Running a script on each line.

use std::collections::HashMap;
use std::rc::Rc;

use bstr::{BString, ByteSlice};

use super::address::Progress;
use super::input::{BAD_INPUT, SedInput, Space};
use super::output::{SedOutput, WrittenFile, replace_file};
use super::script::{RegexOrLast, SedAction, SedScript};
use super::substitute::Substitution;
use crate::FileError;
use crate::interpreter::Shell;
use crate::options::Args;
use crate::regex::Regex;
use crate::stop::{Result, unsupported};

const DEFAULT_LIST_WIDTH: usize = 70;
/// Printed lines wait until there are this many bytes, so that the host can stop a script that prints without end.
const BUFFER_BYTES: usize = 64 << 10;

/// What follows a command.
enum Flow {
    Next,
    GoTo(usize),
    EndCycle { prints: bool },
    Quit(u8),
}

/// What is printed at the end of the cycle.
enum Appended<'a> {
    Text(&'a [u8]),
    Line(Vec<u8>),
    File(&'a BString),
}

pub(super) struct Machine<'a> {
    pub(super) shell: &'a mut Shell,
    args: &'a Args,
    script: &'a SedScript,
    pub(super) input: SedInput,
    /// Standard output, or under `-i` the new content of the current file.
    output: SedOutput,
    written_files: Vec<WrittenFile>,
    /// What is left of each file of `R`.
    unread_lines: HashMap<&'a BString, std::vec::IntoIter<Vec<u8>>>,
    pub(super) pattern: Space,
    hold: Space,
    appended: Vec<Appended<'a>>,
    /// For each instruction.
    pub(super) progress: Vec<Progress>,
    last_regex: RegexOrLast,
    has_substituted: bool,
    terminator: u8,
    list_width: usize,
    is_quiet: bool,
    is_in_place: bool,
}

impl<'a> Machine<'a> {
    pub(super) fn new(
        shell: &'a mut Shell,
        args: &'a Args,
        script: &'a SedScript,
        operands: &[BString],
    ) -> Result<Self> {
        let terminator = if args.has("-z") { 0 } else { b'\n' };
        let open = |name: &BString| WrittenFile::open(shell, name, terminator);
        let empty = Space { text: Vec::new(), is_terminated: true };
        Ok(Self {
            written_files: script.written_files.iter().map(open).collect::<Result<_>>()?,
            shell,
            args,
            script,
            input: SedInput::new(args, operands, terminator),
            output: SedOutput::new(terminator),
            unread_lines: HashMap::new(),
            pattern: empty.clone(),
            hold: empty,
            appended: Vec::new(),
            progress: Vec::new(),
            last_regex: None,
            has_substituted: false,
            terminator,
            list_width: args.number("-l")?.unwrap_or(DEFAULT_LIST_WIDTH),
            is_quiet: args.has("-n") || script.is_quiet,
            is_in_place: args.has("-i"),
        })
    }

    /// Gives the exit status.
    pub(super) fn run(&mut self) -> Result<u8> {
        let ran = self.run_on_files();
        self.flush();
        self.input.give_back(self.shell);
        ran.map(|status| if self.input.has_unreadable { BAD_INPUT } else { status })
    }

    fn run_on_files(&mut self) -> Result<u8> {
        while self.input.open_next(self.shell)? {
            self.input.line_number = 0;
            self.hold.text.clear();
            self.unread_lines.clear();
            self.progress = self.script.instructions.iter().map(|it| it.condition.first_progress()).collect();
            let mut quit = None;
            while quit.is_none() && !self.input.is_at_last_line(self.shell)? {
                quit = self.cycle()?;
            }
            if self.is_in_place {
                let edited = std::mem::replace(&mut self.output, SedOutput::new(self.terminator));
                replace_file(self.shell, self.args, &self.input.name, &edited.bytes)?;
            }
            if let Some(status) = quit {
                return Ok(status);
            }
        }
        Ok(0)
    }

    fn flush(&mut self) {
        if !self.is_in_place && !self.output.bytes.is_empty() {
            self.shell.print(&self.output.bytes);
            self.output.bytes.clear();
        }
    }

    /// Runs the script on the next line. Gives a status if it quits.
    fn cycle(&mut self) -> Result<Option<u8>> {
        self.pattern.text.clear();
        self.read_line()?;
        let mut index = 0;
        let prints = loop {
            let Some(instruction) = self.script.instructions.get(index) else { break true };
            let flow = match instruction.action {
                _ if self.applies(&instruction.condition, index)? => self.perform(&instruction.action, index)?,
                SedAction::Block(end) => Flow::GoTo(end),
                _ => Flow::Next,
            };
            if self.output.bytes.len() >= BUFFER_BYTES {
                self.flush();
            }
            match flow {
                Flow::Next => index += 1,
                Flow::GoTo(target) => index = target,
                Flow::EndCycle { prints } => break prints,
                Flow::Quit(status) => return Ok(Some(status)),
            }
        };
        if prints {
            self.print_unless_quiet();
        }
        self.print_appended()?;
        Ok(None)
    }

    fn read_line(&mut self) -> Result<()> {
        self.print_appended()?;
        self.has_substituted = false;
        self.input.add_line_to(&mut self.pattern);
        Ok(())
    }

    fn print_unless_quiet(&mut self) {
        if !self.is_quiet {
            self.output.add_line(&self.pattern.text, self.pattern.is_terminated);
        }
    }

    fn print_appended(&mut self) -> Result<()> {
        for appended in std::mem::take(&mut self.appended) {
            match appended {
                Appended::Text(text) => self.output.add(text),
                Appended::Line(line) => self.output.add(&line),
                Appended::File(name) => {
                    let bytes = self.read_file(name)?;
                    self.output.add(&bytes);
                }
            }
        }
        Ok(())
    }

    /// Reads a file of `r` or `R`. One that cannot be read counts as empty.
    fn read_file(&mut self, name: &[u8]) -> Result<Vec<u8>> {
        match self.shell.read(name) {
            Err(FileError::IsAFolder) => Err(unsupported("`sed` with `r` or `R` on a folder")),
            Err(FileError::Refused(why)) => Err(unsupported(format!("`sed` passing over a file of `r` or `R`: {why}"))),
            read => Ok(read.unwrap_or_default()),
        }
    }

    /// The regex that `search` stands for, which is from now on the one that was last used.
    pub(super) fn regex(&mut self, search: &RegexOrLast) -> Result<Rc<Regex>> {
        if search.is_some() {
            self.last_regex.clone_from(search);
        }
        self.last_regex.clone().ok_or_else(|| unsupported("`sed` with `//` before any other regular expression"))
    }

    fn perform(&mut self, action: &'a SedAction, index: usize) -> Result<Flow> {
        match action {
            SedAction::Block(_) => {}
            SedAction::Jump(target, None) => return Ok(Flow::GoTo(*target)),
            SedAction::Jump(target, Some(wanted)) => {
                if std::mem::take(&mut self.has_substituted) == *wanted {
                    return Ok(Flow::GoTo(*target));
                }
            }
            SedAction::Append(text) => self.appended.push(Appended::Text(text)),
            SedAction::Insert(text) => self.output.add_line(&text[..text.len() - 1], true),
            SedAction::Change(text) => {
                if !matches!(self.progress[index], Progress::Within(_)) {
                    self.output.add_line(&text[..text.len() - 1], true);
                }
                return Ok(Flow::EndCycle { prints: false });
            }
            SedAction::AppendFile(name) => self.appended.push(Appended::File(name)),
            SedAction::AppendLineOf(name) => self.append_line_of(name)?,
            SedAction::Write(file) => self.write(*file, false),
            SedAction::WriteFirstLine(file) => self.write(*file, true),
            SedAction::Substitute(substitution) => self.substitute(substitution)?,
            SedAction::Translate(pairs) => self.pattern.text = translate(&self.pattern.text, pairs),
            SedAction::List(width) => self.output.add_listing(&self.pattern.text, width.unwrap_or(self.list_width)),
            SedAction::Quit { status, prints } => {
                if *prints {
                    self.print_unless_quiet();
                    self.output.add(b"");
                    self.print_appended()?;
                }
                return Ok(Flow::Quit(*status));
            }
            SedAction::Plain(letter) => return self.perform_plain(*letter),
        }
        Ok(Flow::Next)
    }

    fn perform_plain(&mut self, letter: u8) -> Result<Flow> {
        let terminator = self.terminator;
        let join = |to: &mut Space, from: &Space| {
            to.text.push(terminator);
            to.text.extend_from_slice(&from.text);
            to.is_terminated = from.is_terminated;
        };
        match letter {
            b'=' => self.output.add_line(self.input.line_number.to_string().as_bytes(), true),
            b'F' => self.output.add_line(&self.input.name, true),
            b'd' => return Ok(Flow::EndCycle { prints: false }),
            b'D' => {
                let Some(end) = self.pattern.text.find_byte(terminator) else { return self.perform_plain(b'd') };
                self.pattern.text.drain(..=end);
                return Ok(Flow::GoTo(0));
            }
            b'g' => self.pattern.clone_from(&self.hold),
            b'G' => join(&mut self.pattern, &self.hold),
            b'h' => self.hold.clone_from(&self.pattern),
            b'H' => join(&mut self.hold, &self.pattern),
            b'x' => std::mem::swap(&mut self.pattern, &mut self.hold),
            b'n' | b'N' if self.input.is_at_last_line(self.shell)? => return Ok(Flow::EndCycle { prints: true }),
            b'n' => {
                self.print_unless_quiet();
                self.pattern.text.clear();
                self.read_line()?;
            }
            b'N' => {
                self.pattern.text.push(terminator);
                self.read_line()?;
            }
            b'p' => self.output.add_line(&self.pattern.text, self.pattern.is_terminated),
            b'P' => self.output.add_first_line(&self.pattern),
            _ => self.pattern.text.clear(),
        }
        Ok(Flow::Next)
    }

    fn substitute(&mut self, substitution: &Substitution) -> Result<()> {
        let regex = self.regex(&substitution.search)?;
        let Some(changed) = substitution.apply(&regex, &self.pattern.text)? else { return Ok(()) };
        self.pattern.text = changed;
        self.has_substituted = true;
        if substitution.prints {
            self.output.add_line(&self.pattern.text, self.pattern.is_terminated);
        }
        if let Some(file) = substitution.file {
            self.write(file, false);
        }
        Ok(())
    }

    fn write(&mut self, file: usize, only_first_line: bool) {
        let WrittenFile { output, descriptor } = &mut self.written_files[file];
        if only_first_line {
            output.add_first_line(&self.pattern);
        } else {
            output.add_line(&self.pattern.text, self.pattern.is_terminated);
        }
        match descriptor {
            Some(descriptor) => self.shell.write_to(descriptor, &output.bytes),
            None if self.is_in_place => self.shell.print(&output.bytes),
            None => self.output.bytes.extend_from_slice(&output.bytes),
        }
        output.bytes.clear();
    }

    fn append_line_of(&mut self, name: &'a BString) -> Result<()> {
        if !self.unread_lines.contains_key(name) {
            if self.script.written_files.contains(name) {
                return Err(unsupported("`sed` with `R` and `w` on one file"));
            }
            let bytes = self.read_file(name)?;
            let lines: Vec<_> = bytes.split_inclusive(|byte| *byte == self.terminator).map(Vec::from).collect();
            self.unread_lines.insert(name, lines.into_iter());
        }
        if let Some(line) = self.unread_lines.get_mut(name).and_then(Iterator::next) {
            self.appended.push(Appended::Line(line));
        }
        Ok(())
    }
}

fn translate(text: &[u8], pairs: &[(char, char)]) -> Vec<u8> {
    let mut result = Vec::with_capacity(text.len());
    for chunk in ByteSlice::utf8_chunks(text) {
        let convert = |character| pairs.iter().find(|(from, _)| *from == character).map_or(character, |(_, to)| *to);
        result.extend(chunk.valid().chars().map(convert).collect::<String>().bytes());
        result.extend_from_slice(chunk.invalid());
    }
    result
}
