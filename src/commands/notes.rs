//! The commands on notes. Each builds an operation, runs it for whoever is calling, and prints its answer.

use serde::Deserialize;
use serde_json::json;
use soulfs_door::operations::{BatchBody, ListNotes, ListVaults, ReadNote, StatNote, Vaults, WriteBatch};
use soulfs_door::{Change, Expect, LineRange, NoteId, Result, VaultName, json, limits};

use super::receipt::print_receipt;
use super::{edit, grep, history, identity, links, search};
use crate::args::WriteArgs;
use crate::args::notes::{ChangeArgs, NoteCommand, ReadArgs};
use crate::context::Context;
use crate::input;
use crate::output::{self, counted, lines};

pub(super) fn run(context: &Context, command: NoteCommand) -> Result<()> {
    match command {
        NoteCommand::Vaults => vaults(context),
        NoteCommand::Ls { url } => list(context, &url),
        NoteCommand::Read(args) => read(context, args),
        NoteCommand::Stat { id } => stat(context, &id),
        NoteCommand::Write { change, force } => write_input(context, change, force),
        NoteCommand::Append { change, raw } => write_one(context, change, |id| {
            let bytes = read_note_input()?;
            Ok(if raw { Change::append(id, bytes) } else { Change::append_on_new_line(id, bytes) })
        }),
        NoteCommand::Edit { change, edit } => write_one(context, change, |id| edit::change_of(id, edit)),
        NoteCommand::Mv { change, to, update_links, all } => links::mv(context, change, &to, update_links, all),
        NoteCommand::Links { url, all } => links::links(context, &url, all),
        NoteCommand::Rm(change) => write_one(context, change, |id| Ok(Change::delete(id))),
        NoteCommand::Batch(args) => write(context, args, read_batch_input),
        NoteCommand::History { id, limit } => history::history(context, &id, limit.map(usize::from)),
        NoteCommand::Blame { id } => history::blame(context, &id),
        NoteCommand::Diff { id, older, newer } => history::diff(context, &id, older.as_deref(), newer.as_deref()),
        NoteCommand::Restore(args) => history::restore(context, args),
        NoteCommand::Undo(args) => history::undo(context, args),
        NoteCommand::Events { vault, since, follow } => history::events(context, &vault, since, follow),
        NoteCommand::Seal { label } => history::seal(context, label),
        NoteCommand::Bundle { identity, digest } => identity::bundle(context, identity, digest),
        NoteCommand::Card(args) => identity::card(context, args),
        NoteCommand::Grep(args) => grep::run(context, args),
        NoteCommand::Search(args) => search::search(context, args),
    }
}

fn vaults(context: &Context) -> Result<()> {
    let door = context.door()?;
    let Vaults { vaults } = door.open_for(context.caller()?).run(ListVaults {})?;
    let souls = if context.out.json { door.vault().souls()? } else { Vec::new() };
    let describe = |vault: &VaultName| json!({ "name": vault, "soul": souls.contains(vault), "doctrine": vault == door.vault().doctrine() });
    let as_json = || json!({ "vaults": vaults.iter().map(describe).collect::<Vec<_>>() });
    context.out.result(as_json, || lines(&vaults, ToString::to_string))
}

fn list(context: &Context, url: &str) -> Result<()> {
    let (vault, filter) = VaultName::split_url(url)?;
    let listed = context.run(ListNotes { vault, filter: filter.to_owned() })?;
    if listed.unlisted > 0 && !context.out.json {
        output::tell(&format!("not listed: {} that the policy denies to this agent", counted(listed.unlisted, "note")));
    }
    context.out.result(|| json!(listed), || lines(&listed.notes, |note| note.id.to_string()))
}

fn stat(context: &Context, id: &str) -> Result<()> {
    let note = context.run(StatNote { id: id.parse()? })?;
    context.out.result(|| json!(note), || format!("{}\nrevision {}\nsize {}", note.id, note.revision, note.size))
}

fn read(context: &Context, args: ReadArgs) -> Result<()> {
    let operation = ReadNote { id: args.id.parse()?, rev: args.rev.map(|revision| revision.parse()).transpose()? };
    let range = args.lines.map(|lines| lines.parse()).transpose()?.or(args.numbered.then_some(LineRange::ALL));
    let note = context.run(operation)?;
    match range {
        None if !context.out.json => context.out.exact(&note.bytes),
        None => context.out.result(|| json!(note), String::new),
        Some(range) => {
            let whole = note.text()?;
            let text = if args.numbered { range.select_numbered(&whole)? } else { range.select(&whole)? };
            // One blank line and no line at all are the same text, until they are numbered.
            let no_line = text.is_empty() && range.select_numbered(&whole)?.is_empty();
            let as_json =
                || json!({ "id": note.id, "revision": note.revision, "size": note.bytes.len(), "text": text });
            context.out.result(as_json, || if no_line { String::new() } else { format!("{text}\n") })
        }
    }
}

fn read_note_input() -> Result<Vec<u8>> {
    input::read_stdin(limits::NOTE_BYTES, || limits::note_too_large("the input"))
}

/// Stores the input. An empty one is often a pipe whose first command failed, so it is not stored in silence.
fn write_input(context: &Context, args: ChangeArgs, force: bool) -> Result<()> {
    let expect = if force { Expect::Any } else { Expect::Absent };
    let mut is_empty = false;
    write_one(context, args, |id| {
        let bytes = read_note_input()?;
        is_empty = bytes.is_empty();
        Ok(Change::put(id, bytes).expecting(expect))
    })?;
    if is_empty {
        output::warn("the input was empty, so an empty note was written; `write` takes its text from standard input");
    }
    Ok(())
}

/// What `soulfs batch` reads. Its request comes from the options.
#[derive(Deserialize)]
struct BatchInput {
    #[serde(deserialize_with = "json::at_most_a_batch")]
    changes: Vec<Change>,
}

fn read_batch_input() -> Result<Vec<Change>> {
    let input: BatchInput = json::from_bytes(&input::read_stdin(limits::BATCH_BYTES, limits::batch_too_large)?)?;
    Ok(input.changes)
}

/// Writes a batch of the one change that `make` builds.
fn write_one(context: &Context, args: ChangeArgs, make: impl FnOnce(NoteId) -> Result<Change>) -> Result<()> {
    let (id, expect) = (args.id.parse()?, args.expect.map(|expect| expect.parse::<Expect>()).transpose()?);
    write(context, args.write, || match expect {
        Some(expect) => Ok(vec![make(id)?.expecting(expect)]),
        None => Ok(vec![make(id)?]),
    })
}

/// `changes` may wait for standard input, so whatever else can fail does so first.
fn write(context: &Context, args: WriteArgs, changes: impl FnOnce() -> Result<Vec<Change>>) -> Result<()> {
    let (request, door) = (context.request(args)?, context.door()?);
    let notes = door.open_for(context.caller()?);
    print_receipt(context, &notes.run(WriteBatch { body: BatchBody::new(&request, changes()?) })?)
}
