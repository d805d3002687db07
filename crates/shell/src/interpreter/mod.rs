//! Running a parsed script.

mod arithmetic;
mod condition;
mod lists;
mod pipeline;
mod redirect;
mod simple;
mod state;
mod values;
mod variables;

use std::time::SystemTime;

use bstr::{BString, ByteSlice};
use jiff::tz::TimeZone;

pub(crate) use self::condition::{compare_files, test_one};
pub(crate) use self::state::{Settings, State};
pub(crate) use self::values::{Key, NewValue, VariableScope, VariableValue};
use crate::command::CommandTable;
use crate::files::{Disk, Pipe, Stream, StreamReader};
use crate::stop::{Refusal, Result, Stop, past_limit, unsupported};
use crate::syntax::{Grammar, parse};
use crate::{Channel, Host};

/// How deep functions, sourced files and shells may nest.
const MAX_DEPTH: usize = 100;

/// A script, with all that it starts from.
pub struct Script {
    /// Its text.
    pub source: String,
    /// The folder that it starts in.
    pub directory: String,
    /// Its environment, besides `PWD` and `LANG`.
    pub variables: Vec<(String, String)>,
    /// Its standard input.
    pub input: Vec<u8>,
    /// A URL scheme, such as `soul://`, and the folder that it stands for. There, a file brings its folders with it.
    pub scheme: Option<(String, String)>,
    /// The permission bits that a new entry does not get.
    pub umask: u32,
    /// What `TZ` would be, unless the script sets it. Without either, times are in the system's zone.
    pub time_zone: Option<String>,
}

/// The shell, as a command gets it.
pub(crate) struct Shell {
    /// What a subshell gets a copy of.
    pub(crate) state: State,
    pub(crate) disk: Disk,
    pub(crate) commands: &'static CommandTable,
    pub(crate) scheme: Option<(String, String)>,
    pub(crate) umask: u32,
    time_zone: Option<String>,
    speaker: Speaker,
    /// The line of the statement that is running.
    pub(crate) line: usize,
    depth: usize,
    /// The status of the last `$(...)` in the statement that is running.
    pub(crate) substitution_status: Option<u8>,
}

/// Whose name a complaint starts with.
#[derive(Clone, Copy)]
enum Speaker {
    Shell,
    Builtin(&'static str),
    Tool(&'static str),
}

/// Runs a script with `commands` to its end, and gives its exit status.
pub(crate) fn run(script: Script, host: Box<dyn Host>, commands: &'static CommandTable) -> Result<u8, Refusal> {
    let input = if script.input.is_empty() {
        Stream::Null
    } else {
        Stream::Reader(StreamReader::of(Pipe { bytes: script.input, ..Pipe::default() }))
    };
    let streams = [input, Stream::Terminal(Channel::Output), Stream::Terminal(Channel::Errors)];
    let descriptors = (0..).zip(streams.map(Stream::into_descriptor)).collect();
    let mut shell = Shell {
        state: State::new(script.directory, descriptors, Grammar::Bash),
        disk: Disk::new(host),
        commands,
        scheme: script.scheme,
        umask: script.umask,
        time_zone: script.time_zone,
        speaker: Speaker::Shell,
        line: 1,
        depth: 0,
        substitution_status: None,
    };
    let ran = shell.run_script(script.variables, &without_carriage_returns(script.source.as_bytes()));
    shell.disk.flush();
    match shell.disk.check().and(ran) {
        Ok(status) => Ok(status),
        Err(Stop::Refused(refusal)) => Err(refusal),
        Err(other) => Err(Refusal::Mistake(format!("line {}: the script stopped at {other:?}", shell.line))),
    }
}

/// A script that was saved on Windows, as it was meant. Where only some lines end in CRLF, they mean it.
fn without_carriage_returns(source: &[u8]) -> Vec<u8> {
    let source = source.strip_prefix("\u{feff}".as_bytes()).unwrap_or(source);
    let is_crlf = source.lines_with_terminator().all(|line| line.ends_with(b"\r\n") || !line.ends_with(b"\n"));
    if !is_crlf {
        return source.to_vec();
    }
    // `$(cat script)` takes the last LF and leaves its CR.
    source.strip_suffix(b"\r").unwrap_or(source).replace("\r\n", "\n")
}

impl Shell {
    fn run_script(&mut self, variables: Vec<(String, String)>, source: &[u8]) -> Result<u8> {
        self.export("LANG", "C.UTF-8".into())?;
        for (name, value) in variables {
            self.export(&name, value.into())?;
        }
        self.run_to_exit(|shell| shell.run_text(source))
    }

    /// Parses and runs `text` in this shell, as `eval` does.
    pub(crate) fn run_text(&mut self, text: &[u8]) -> Result<u8> {
        let list = parse(text, self.state.grammar)?;
        self.nested(|shell| shell.run_list(&list))
    }

    /// Runs the bytes of a file as [`run_text`](Self::run_text) does.
    pub(crate) fn run_saved_text(&mut self, bytes: &[u8]) -> Result<u8> {
        self.run_text(&without_carriage_returns(bytes))
    }

    fn nested(&mut self, work: impl FnOnce(&mut Self) -> Result<u8>) -> Result<u8> {
        if self.depth == MAX_DEPTH {
            return Err(past_limit(format!("functions and scripts call each other more than {MAX_DEPTH} deep")));
        }
        self.depth += 1;
        let ran = work(self);
        self.depth -= 1;
        ran
    }

    /// Runs `work` in a copy of this shell, so that only its changes to files last.
    pub(crate) fn subshell(&mut self, work: impl FnOnce(&mut Self) -> Result<u8>) -> Result<u8> {
        let inner = self.state.for_subshell();
        let outer = std::mem::replace(&mut self.state, inner);
        let ran = self.run_to_exit(work);
        self.state = outer;
        ran
    }

    /// Runs `work` as all that this shell does, and then its `EXIT` trap.
    fn run_to_exit(&mut self, work: impl FnOnce(&mut Self) -> Result<u8>) -> Result<u8> {
        let status = match work(self) {
            Ok(status) | Err(Stop::Exit(status) | Stop::Return(status)) => status,
            Err(stop) => return Err(stop),
        };
        let Some(trap) = self.state.exit_trap.take() else { return Ok(status) };
        self.state.status = status;
        self.state.status_before_trap = Some(status);
        match self.run_text(&trap) {
            Ok(_) => Ok(status),
            Err(Stop::Exit(status)) => Ok(status),
            Err(stop) => Err(stop),
        }
    }

    pub(crate) fn speaker(&self) -> String {
        match self.speaker {
            Speaker::Shell => format!("{}: line {}", self.state.name, self.line),
            Speaker::Builtin(name) => format!("{}: line {}: {name}", self.state.name, self.line),
            Speaker::Tool(name) => name.to_owned(),
        }
    }

    /// Ends the run at a mistake that bash would complain of, and then go on after with part of the line left out.
    pub(crate) fn mistake(&self, message: impl std::fmt::Display) -> Stop {
        Refusal::Mistake(format!("line {}: {message}", self.line)).into()
    }

    /// The zone in which a command shows and reads times.
    pub(crate) fn time_zone(&self) -> Result<TimeZone> {
        let Some(name) = self.environment_variable("TZ").map(|name| name.to_string()).or(self.time_zone.clone()) else {
            // Where the system has no zone, the C library also takes UTC.
            return Ok(TimeZone::try_system().unwrap_or(TimeZone::UTC));
        };
        match name.trim_start_matches(':') {
            "" | "UTC" => Ok(TimeZone::UTC),
            name => TimeZone::get(name)
                .or_else(|_| TimeZone::posix(name))
                .map_err(|_| unsupported(format!("the time zone `{name:.80}`"))),
        }
    }

    /// When an entry was last written. A command that needs this of a note is refused, since a guess would be wrong.
    pub(crate) fn modified(&self, stat: &crate::Stat, operand: &[u8]) -> Result<SystemTime> {
        let unknown = || unsupported(format!("using the time of {:.80}, for which none is kept", operand.as_bstr()));
        stat.modified.ok_or_else(unknown)
    }

    fn export(&mut self, name: &str, value: BString) -> Result<()> {
        self.set_variable(name, value)?;
        self.variable_mut(name)?.is_exported = true;
        Ok(())
    }
}
