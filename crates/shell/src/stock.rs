//! The shell with all its commands. Only this file knows both the interpreter and the commands that it is given.

use crate::command::CommandTable;
use crate::options::spellings;
use crate::{Host, Refusal, Script, builtins, interpreter, tools};

static COMMANDS: CommandTable = CommandTable { builtins: builtins::ALL, tools: tools::ALL };

/// Runs a script to its end, and gives its exit status.
pub fn run(script: Script, host: Box<dyn Host>) -> Result<u8, Refusal> {
    interpreter::run(script, host, &COMMANDS)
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
    let commands = COMMANDS.builtins().chain(COMMANDS.tools());
    let mut all: Vec<_> =
        commands.map(|it| Vocabulary { name: it.name, options: spellings(it.options).collect() }).collect();
    all.sort_by_key(|command| command.name);
    // `printf` is both a builtin and a tool, and the builtin has all the options.
    all.dedup_by_key(|command| command.name);
    all
}
