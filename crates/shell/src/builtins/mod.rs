//! The shell's own commands, which can change its variables, its settings and what it runs next.

pub(crate) mod declare;
mod directory;
mod flow;
mod getopts;
mod read;
pub(crate) mod settings;

use crate::command::Command;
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
