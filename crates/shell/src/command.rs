//! The table of commands. What it does not list does not run.

use bstr::{BString, ByteSlice};

use crate::interpreter::Shell;
use crate::options::{Args, Syntax};
use crate::stop::{Result, Stop, unsupported};
use crate::{builtins, tools};

/// One command, with every option that it has.
pub(crate) struct Command {
    pub(crate) name: &'static str,
    pub(crate) syntax: Syntax,
    /// The options, apart by spaces. Each is its spellings, apart by commas, as in `-q,--quiet,--silent`.
    ///
    /// One that ends in `=` takes a value. One that ends in `?` may have a value joined to it, as in `-i.bak` and
    /// `--color=never`. `-NUM` stands for a number given as an option, as in `head -5`. Any option that is not here is
    /// `unsupported`, and a test fails for one that is here and is never compared with the real command.
    pub(crate) options: &'static str,
    /// Gives the exit status.
    pub(crate) run: fn(&mut Shell, &Args) -> Result<u8>,
}

impl Command {
    /// Parses `words`, which follow the command's name, and runs it.
    pub(crate) fn start(&'static self, shell: &mut Shell, words: &[BString]) -> Result<u8> {
        let args = Args::parse(self, words)?;
        (self.run)(shell, &args)
    }

    /// The spellings of each option.
    pub(crate) fn spellings(&self) -> impl Iterator<Item = Vec<&'static str>> {
        self.options.split_whitespace().map(|option| option.trim_end_matches(['=', '?']).split(',').collect())
    }
}

/// One of the shell's own commands, which may change the shell.
pub(crate) fn builtin(name: &[u8]) -> Option<&'static Command> {
    builtins().find(|command| command.name.as_bytes() == name)
}

/// A command that stands in for a program, and so can also be started by `xargs` or `find -exec`.
pub(crate) fn tool(name: &[u8]) -> Option<&'static Command> {
    tools().find(|command| command.name.as_bytes() == name)
}

/// Refuses a command that is not in the table, and says which programs are.
pub(crate) fn unknown(name: &[u8]) -> Stop {
    let mut known: Vec<_> = tools().map(|tool| tool.name).collect();
    known.sort_unstable();
    unsupported(format!("the command `{:.80}` (it has {})", name.to_str_lossy(), known.join(" ")))
}

fn builtins() -> impl Iterator<Item = &'static Command> {
    builtins::ALL.iter().copied().flatten()
}

fn tools() -> impl Iterator<Item = &'static Command> {
    tools::ALL.iter().copied().flatten().copied().flatten()
}

/// One command of the shell, as the manual and the tests see it.
#[derive(Debug)]
pub struct Vocabulary {
    /// Its name.
    pub name: &'static str,
    /// Its options, each with all its spellings.
    pub options: Vec<Vec<&'static str>>,
}

/// Every command that the shell has, sorted by name.
pub fn vocabulary() -> Vec<Vocabulary> {
    let mut all = Vec::new();
    for command in builtins().chain(tools()) {
        all.push(Vocabulary { name: command.name, options: command.spellings().collect() });
    }
    all.sort_by_key(|command| command.name);
    // `printf` is both a builtin and a tool, and the builtin has all the options.
    all.dedup_by_key(|command| command.name);
    all
}
