//! The commands that stand in for programs. Each module has a table `COMMANDS`.

mod basic;
pub(crate) mod compute;
mod files;
mod filters;
pub(crate) mod launch;
mod search;
mod test;

use crate::command::Command;

pub(crate) static ALL: &[&[&[Command]]] =
    &[&[basic::COMMANDS, launch::COMMANDS, test::COMMANDS], compute::ALL, files::ALL, filters::ALL, search::ALL];
