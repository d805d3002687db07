//! The shell's own commands, which can change its variables, its settings and what it runs next.

pub(crate) mod declare;
mod directory;
mod flow;
mod getopts;
mod read;
pub(crate) mod settings;

use bstr::ByteSlice;

use crate::command::Command;
use crate::stop::{Result, failed};
use crate::syntax::is_name;
use crate::tools::compute::printf;

pub(crate) static ALL: &[&[Command]] = &[
    declare::COMMANDS,
    directory::COMMANDS,
    flow::COMMANDS,
    getopts::COMMANDS,
    read::COMMANDS,
    settings::COMMANDS,
    printf::BUILTIN,
];

/// `word` as a variable's name.
fn variable_name(word: &[u8]) -> Result<String> {
    if word.contains(&b'[') {
        return Err(crate::stop::unsupported(format!("`{:.80}` in place of a variable's name", word.to_str_lossy())));
    } else if !is_name(word) {
        return Err(failed(1, format!("`{}': not a valid identifier", word.as_bstr())));
    }
    Ok(word.to_str_lossy().into_owned())
}
