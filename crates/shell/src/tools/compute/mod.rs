//! The commands that run a program of their own, or format numbers.

mod awk;
mod c_format;
pub(crate) mod dates;
pub(crate) mod printf;
mod seq;
mod stack;

use crate::command::Command;

pub(super) static ALL: &[&[Command]] = &[awk::COMMANDS, dates::COMMANDS, printf::PROGRAM, seq::COMMANDS];
