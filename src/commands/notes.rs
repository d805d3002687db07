//! Listing, reading and writing notes.

use serde_json::json;
use soulfs_door::wire::Wire;
use soulfs_door::{Change, Expect, LineRange, NoteChange, NoteId, Receipt, Result, VaultName, limits, wire};

use crate::args::WriteArgs;
use crate::args::notes::{ChangeArgs, ReadArgs};
use crate::context::Context;
use crate::input;
use crate::output::{lines, one_line};

pub(super) fn vaults(context: &Context) -> Result<()> {
    let door = context.door()?;
    let vaults = door.vault().vaults()?;
    let souls = if context.out.json { door.vault().souls()? } else { Vec::new() };
    let describe = |vault: &VaultName| {
        let is_doctrine = vault == door.vault().doctrine();
        json!({ "name": vault.as_str(), "soul": souls.contains(vault), "doctrine": is_doctrine })
    };
    let as_json = || json!({ "vaults": vaults.iter().map(describe).collect::<Vec<_>>() });
    context.out.result(as_json, || lines(&vaults, ToString::to_string))
}

pub(super) fn list(context: &Context, url: &str) -> Result<()> {
    let (vault, filter) = VaultName::split_url(url)?;
    let notes = context.door()?.vault().list(&vault, filter)?;
    context.out.result(|| json!({ "notes": notes.to_wire() }), || lines(&notes, |note| note.id.to_string()))
}

pub(super) fn stat(context: &Context, id: &str) -> Result<()> {
    let id = id.parse()?;
    let note = context.door()?.vault().stat(&id)?;
    let as_text = || format!("{id}\nrevision {}\nsize {}", note.revision, note.size);
    context.out.result(|| note.to_wire(), as_text)
}

pub(super) fn read(context: &Context, args: ReadArgs) -> Result<()> {
    let id = args.id.parse()?;
    let range = args.lines.map(|lines| lines.parse()).transpose()?.or(args.numbered.then_some(LineRange::ALL));
    let door = context.door()?;
    let note = match args.rev {
        Some(revision) => door.vault().read_revision(&id, &revision.parse()?)?,
        None => door.vault().read(&id)?,
    };

    match range {
        None if !context.out.json => context.out.exact(&note.bytes),
        None => context.out.result(|| note.to_wire(), String::new),
        Some(range) => {
            let whole = note.text()?;
            let text = if args.numbered { range.select_numbered(&whole)? } else { range.select(&whole)? };
            // One blank line and no line at all are the same text, until they are numbered.
            let no_line = text.is_empty() && range.select_numbered(&whole)?.is_empty();
            let as_json = || json!({ "id": id.to_wire(), "revision": note.revision.to_wire(), "size": note.bytes.len(), "text": text });
            context.out.result(as_json, || if no_line { String::new() } else { format!("{text}\n") })
        }
    }
}

pub(super) fn read_note_input() -> Result<Vec<u8>> {
    input::read_stdin(limits::NOTE_BYTES, || limits::note_too_large("the input"))
}

/// Writes a batch of the one change that `make` builds.
pub(super) fn change(context: &Context, args: ChangeArgs, make: impl FnOnce(NoteId) -> Result<Change>) -> Result<()> {
    let (id, expect) = (args.id.parse()?, args.expect.map(|expect| expect.parse::<Expect>()).transpose()?);
    let (request, door) = (context.request(args.write)?, context.door()?);
    let change = match expect {
        Some(expect) => make(id)?.expecting(expect),
        None => make(id)?,
    };
    print_receipt(context, &door.vault().write_batch(&request, &[change])?)
}

pub(super) fn batch(context: &Context, write: WriteArgs) -> Result<()> {
    let (request, door) = (context.request(write)?, context.door()?);
    let changes = wire::parse_batch(&input::read_stdin(limits::BATCH_BYTES, limits::batch_too_large)?)?;
    print_receipt(context, &door.vault().write_batch(&request, &changes)?)
}

pub(super) fn print_receipt(context: &Context, receipt: &Receipt) -> Result<()> {
    context.out.result(|| receipt.to_wire(), || describe_receipt(receipt))
}

/// For a command that chooses its changes when it runs. Without a batch, nothing remembers the request id.
pub(super) fn warn_of_unused_id(given_id: Option<&str>) {
    if let Some(id) = given_id {
        crate::output::warn(&format!(
            "nothing was written, so the request id {id:?} stays unused: a repeat would act on what it finds then"
        ));
    }
}

pub(super) fn describe_receipt(receipt: &Receipt) -> String {
    let batch = receipt.seq.map(|seq| format!("batch {seq}, ")).unwrap_or_default();
    let replayed = if receipt.replayed { " (replayed: it had already been applied)" } else { "" };
    match lines(&receipt.changes, describe_change) {
        changes if changes.is_empty() => "nothing to change".to_owned(),
        changes => format!("{changes}{batch}request {}{replayed}", one_line(&receipt.request_id)),
    }
}

fn describe_change(change: &NoteChange) -> String {
    format!("{:12}  {}", change.revision.map_or("removed".to_owned(), |revision| revision.short()), change.id)
}
