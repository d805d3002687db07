//! Each command's work, grouped by what it is about.

mod care;
mod check;
mod console;
mod files;
mod gate;
mod harness;
mod held;
mod history;
mod links;
mod notes;
mod scripts;
mod search;
mod serve;
mod transfer;

use clap::CommandFactory;
use serde_json::json;
use soulfs_door::{Change, Expect, Result};

use crate::args::{Cli, Command, StoreCommand};
use crate::context::{Context, identity_request};
use crate::json;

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
        Command::Append(change) => {
            notes::change(context, change, |id| Ok(Change::append(id, notes::read_note_input()?)))
        }
        Command::Edit { change, old, new } => notes::change(context, change, |id| Ok(Change::edit(id, old, new))),
        Command::Mv { change, to, update_links } => links::mv(context, change, &to, update_links),
        Command::Links { url } => links::links(context, &url),
        Command::Rm(change) => notes::change(context, change, |id| Ok(Change::delete(id))),
        Command::Batch(write) => notes::batch(context, write),
        Command::History { id } => history::history(context, &id),
        Command::Diff { id, from, to } => history::diff(context, &id, from.as_deref(), to.as_deref()),
        Command::Restore { id, rev, write } => history::restore(context, &id, &rev, write),
        Command::Undo(args) => history::undo(context, args),
        Command::Events { vault, since, follow } => history::events(context, &vault, since, follow),
        Command::Seal { label } => history::seal(context, label.as_deref()),
        Command::Bundle { identity, digest } => {
            let (request, door) = (identity_request(identity)?, context.door()?);
            let bundle = digest.map_or_else(|| door.bundle(&request), |it| door.bundle_with_digest(&request, &it))?;
            let (text, digest, documents) = (&bundle.text, &bundle.digest, bundle.documents);
            let as_json = || json!({ "text": text, "digest": digest, "documents": documents, "bytes": text.len() });
            context.out.result(as_json, || text.clone())
        }
        Command::Card(identity) => {
            let request = identity_request(identity)?;
            let card = context.door()?.card(&request)?;
            context.out.result(|| json::card(&card), || card.text.clone())
        }
        Command::Grep(args) => files::grep(context, args),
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
        Command::Store(StoreCommand::Show) => care::show_store(context),
        Command::Store(StoreCommand::Migrate { to, ca, store_dir, drop_history }) => {
            care::migrate(context, &to, ca.as_deref(), store_dir, drop_history)
        }
        Command::Store(StoreCommand::Connect(args)) => serve::connect(context, &args),
        Command::Serve(command) => serve::run(context, command),
        Command::Completions { shell } => {
            let mut script = Vec::new();
            // The generator would offer hidden commands too.
            let all = Cli::command();
            let shown = all.get_subcommands().filter(|command| !command.is_hide_set());
            let mut shown = clap::Command::new("soulfs")
                .version(env!("CARGO_PKG_VERSION"))
                .args(all.get_arguments())
                .subcommands(shown);
            clap_complete::generate(shell, &mut shown, "soulfs", &mut script);
            let script = String::from_utf8_lossy(&script);
            context.out.result(|| json!({ "shell": shell.to_string(), "script": script }), || script.to_string())
        }
    }
}
