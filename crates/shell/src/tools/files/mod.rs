//! The commands that list, copy, move and remove files.

mod batch;
mod chmod;
mod copy;
mod du;
pub(crate) mod facts;
mod find;
mod folders;
mod install;
mod layout;
mod ls;
mod mktemp;
pub(crate) mod modes;
pub(crate) mod names;
pub(crate) mod operands;
mod paths;
pub(crate) mod quoting;
mod remove;
mod rename;
mod stat;
mod targets;
mod touch;
mod tree;
mod truncate;
mod xargs;

use crate::command::Command;

pub(super) static ALL: &[&[Command]] = &[
    chmod::COMMANDS,
    copy::COMMANDS,
    du::COMMANDS,
    find::COMMANDS,
    folders::COMMANDS,
    install::COMMANDS,
    ls::COMMANDS,
    mktemp::COMMANDS,
    paths::COMMANDS,
    remove::COMMANDS,
    rename::COMMANDS,
    stat::COMMANDS,
    touch::COMMANDS,
    tree::COMMANDS,
    truncate::COMMANDS,
    xargs::COMMANDS,
];
