//! What a command is, and finding one by its name.

use bstr::{BString, ByteSlice};

use crate::interpreter::Shell;
use crate::options::{Args, Syntax};
use crate::stop::{Result, Stop, unsupported};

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
    /// Parses `words`, which follow the command's name.
    pub(crate) fn parse(&self, words: &[BString]) -> Result<Args> {
        Args::parse(self.name, self.options, self.syntax, words)
    }
}

/// The commands that a shell has. What it does not list does not run.
pub(crate) struct CommandTable {
    pub(crate) builtins: &'static [&'static [Command]],
    pub(crate) tools: &'static [&'static [&'static [Command]]],
}

impl CommandTable {
    /// One of the shell's own commands, which may change the shell.
    pub(crate) fn builtin(&self, name: &[u8]) -> Option<&'static Command> {
        self.builtins().find(|command| command.name.as_bytes() == name)
    }

    /// A command that stands in for a program, and so can also be started by `xargs` or `find -exec`.
    pub(crate) fn tool(&self, name: &[u8]) -> Option<&'static Command> {
        self.tools().find(|command| command.name.as_bytes() == name)
    }

    /// Refuses a command that is not in the table, and says which programs are.
    pub(crate) fn unknown(&self, name: &[u8]) -> Stop {
        let mut known: Vec<_> = self.tools().map(|tool| tool.name).collect();
        known.sort_unstable();
        unsupported(format!("the command `{:.80}` (it has {})", name.to_str_lossy(), known.join(" ")))
    }

    pub(crate) fn builtins(&self) -> impl Iterator<Item = &'static Command> {
        self.builtins.iter().copied().flatten()
    }

    pub(crate) fn tools(&self) -> impl Iterator<Item = &'static Command> {
        self.tools.iter().copied().flatten().copied().flatten()
    }
}
