//! Command lines that `xargs` and `find -exec ... +` fill with arguments.

use bstr::BString;

use crate::interpreter::Shell;
use crate::stop::{Result, unsupported};

/// How long GNU's tools let a command line grow, with one byte for the end of each word.
const LINE_BYTES: usize = 128 << 10;

/// A command, and the arguments that wait for it.
pub(super) struct CommandBatch {
    words: Vec<BString>,
    /// How many of the words are the command's own.
    fixed: usize,
    bytes: usize,
}

fn length(words: &[BString]) -> usize {
    words.iter().map(|word| word.len() + 1).sum()
}

impl CommandBatch {
    pub(super) fn new(command: &[BString]) -> Self {
        Self { words: command.to_vec(), fixed: command.len(), bytes: length(command) }
    }

    /// How many arguments wait.
    pub(super) fn waiting(&self) -> usize {
        self.words.len() - self.fixed
    }

    /// Whether the command must run before it can take `argument`.
    pub(super) fn is_too_full_for(&self, argument: &[u8]) -> bool {
        self.waiting() > 0 && self.bytes + argument.len() + 1 > LINE_BYTES
    }

    pub(super) fn push(&mut self, argument: BString) {
        self.bytes += argument.len() + 1;
        self.words.push(argument);
    }

    /// Takes the whole command line, and starts the next.
    pub(super) fn take(&mut self) -> Vec<BString> {
        let next = Self::new(&self.words[..self.fixed]);
        std::mem::replace(self, next).words
    }
}

/// Runs a command line in a subshell, once `prepare` has set that up.
pub(super) fn run(shell: &mut Shell, words: &[BString], prepare: impl FnOnce(&mut Shell)) -> Result<u8> {
    if length(words) > LINE_BYTES {
        return Err(unsupported(format!("`{}` with a command line of more than 128 KiB", shell.speaker())));
    }
    shell.subshell(|shell| {
        prepare(shell);
        shell.run_program(words)
    })
}
