//! The commands that turn input into output, compare it or pack it.

mod base64;
mod cat;
mod characters;
mod cmp;
mod column;
mod comm;
mod cut;
mod diff;
mod ends;
mod gzip;
mod iconv;
mod input;
mod join;
mod layout;
mod od;
mod output;
mod patch;
mod rearrange;
mod sort;
mod split;
mod sums;
mod tar;
mod tr;
mod uniq;
mod wc;
mod xxd;

use crate::command::Command;

pub(super) static ALL: &[&[Command]] = &[
    base64::COMMANDS,
    cat::COMMANDS,
    cmp::COMMANDS,
    column::COMMANDS,
    comm::COMMANDS,
    cut::COMMANDS,
    diff::COMMANDS,
    ends::COMMANDS,
    gzip::COMMANDS,
    iconv::COMMANDS,
    join::COMMANDS,
    layout::COMMANDS,
    od::COMMANDS,
    patch::COMMANDS,
    rearrange::COMMANDS,
    sort::COMMANDS,
    split::COMMANDS,
    sums::COMMANDS,
    tar::COMMANDS,
    tr::COMMANDS,
    uniq::COMMANDS,
    wc::COMMANDS,
    xxd::COMMANDS,
];
