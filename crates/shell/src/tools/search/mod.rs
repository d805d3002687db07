//! The commands that work with regular expressions.

mod expr;
mod grep;
mod lines;
mod rg;
mod sed;
mod source;

use crate::command::Command;

pub(super) static ALL: &[&[Command]] = &[expr::COMMANDS, grep::COMMANDS, rg::COMMANDS, sed::COMMANDS];
