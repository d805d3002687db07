//! The commands that run a program of their own, or format or pick out numbers and text.

mod awk;
mod bc;
pub(crate) mod c_format;
pub(crate) mod dates;
mod hexdump;
mod jq;
pub(crate) mod printf;
mod seq;
mod shuf;
mod stack;
mod strings;

use crate::command::Command;

pub(super) static ALL: &[&[Command]] = &[
    awk::COMMANDS,
    bc::COMMANDS,
    dates::COMMANDS,
    hexdump::COMMANDS,
    jq::COMMANDS,
    printf::PROGRAM,
    seq::COMMANDS,
    shuf::COMMANDS,
    strings::COMMANDS,
];
