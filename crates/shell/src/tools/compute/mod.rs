//! The commands that run a program of their own, or format numbers.

mod awk;
mod bc;
mod c_format;
pub(crate) mod dates;
mod hexdump;
mod jq;
pub(crate) mod printf;
mod seq;
mod stack;

use crate::command::Command;

pub(super) static ALL: &[&[Command]] =
    &[awk::COMMANDS, bc::COMMANDS, dates::COMMANDS, hexdump::COMMANDS, jq::COMMANDS, printf::PROGRAM, seq::COMMANDS];
