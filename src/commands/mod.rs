//! Each command's work, grouped by what it is about.

mod care;
mod check;
mod completions;
mod console;
mod files;
mod gate;
mod grep;
mod harness;
mod held;
mod history;
mod identity;
mod links;
mod notes;
mod scripts;
mod search;
mod serve;
mod sight;
mod store;
mod transfer;

use soulfs_door::{Change, Expect, Result};

use crate::args::Command;
use crate::context::Context;

pub(crate) fn run(context: &Context, command: Command) -> Result<()> {
    match command {
        Command::Init(args) => transfer::init(context, args),
        Command::Import(args) => transfer::import(context, args),
        Command::Export { vault, dir, force } => transfer::export(context, &vault, &dir, force),
        Command::Vaults => notes::vaults(context),
        Command::Ls { url } => notes::list(context, &url),
        Command::Read(args) => notes::read(context, args),
        Command::Stat { id } => notes::stat(context, &id),
        Command::Write { change, force } => notes::change(context, change, |id| {
            let expect = if force { Expect::Any } else { Expect::Absent };
            Ok(Change::put(id, notes::read_note_input()?).expecting(expect))
        }),
        Command::Append { change, raw } => notes::change(context, change, |id| {
            let bytes = notes::read_note_input()?;
            Ok(if raw { Change::append(id, bytes) } else { Change::append_on_new_line(id, bytes) })
        }),
        Command::Edit { change, old, new } => notes::change(context, change, |id| Ok(Change::edit(id, old, new))),
        Command::Mv { change, to, update_links, all } => links::mv(context, change, &to, update_links, all),
        Command::Links { url, all } => links::links(context, &url, all),
        Command::Rm(change) => notes::change(context, change, |id| Ok(Change::delete(id))),
        Command::Batch(write) => notes::batch(context, write),
        Command::History { id } => history::history(context, &id),
        Command::Diff { id, from, to } => history::diff(context, &id, from.as_deref(), to.as_deref()),
        Command::Restore(args) => history::restore(context, args),
        Command::Undo(args) => history::undo(context, args),
        Command::Events { vault, since, follow } => history::events(context, &vault, since, follow),
        Command::Seal { label } => history::seal(context, label.as_deref()),
        Command::Bundle { identity, digest } => identity::bundle(context, identity, digest),
        Command::Card(args) => identity::card(context, args),
        Command::Grep(args) => grep::run(context, args),
        Command::Search(args) => search::search(context, args),
        Command::Mcp(args) => files::mcp(context, args),
        Command::Script(command) => scripts::run(context, command),
        Command::Gate(command) => gate::run(context, command),
        Command::Harness(command) => harness::run(context, command),
        Command::Status => care::status(context),
        Command::Held { command } => held::run(context, command),
        Command::Probe => care::probe(context),
        Command::Doctor { repair } => care::doctor(context, repair),
        Command::Fence { path } => care::fence(context, &path),
        Command::Store(command) => store::run(context, command),
        Command::Serve(command) => serve::run(context, command),
        Command::Completions { shell } => completions::run(context, shell),
    }
}
