//! Looking back, and going back.

use std::time::Duration;

use serde_json::json;
use soulfs_door::gate::is_folder_operand;
use soulfs_door::operations::{
    BlamedLine, NoteHistory, PreviewRestore, PreviewUndo, ReadBlame, ReadEvents, ReadHistory, ReadNote, Restore,
    Reversals, Seal, Sealed,
};
use soulfs_door::{
    Error, ErrorCode, Event, HistoryEntry, NoteId, Result, Reversal, Revision, RevisionPrefix, StoreKind, UndoTarget,
    diff,
};

use super::receipt::{print_receipt, warn_of_unused_id};
use super::{changes, reverting};
use crate::args::notes::{RestoreArgs, UndoArgs};
use crate::context::Context;
use crate::output::{self, counted, lines, one_line};
use crate::time;

const FOLLOW_INTERVAL: Duration = Duration::from_millis(100);

pub(super) fn history(context: &Context, id: &str, limit: Option<usize>) -> Result<()> {
    if changes::is_path(context, id) {
        return changes::history(context, id, limit);
    }
    let history = context.run(ReadHistory { id: id.parse()?, limit })?;
    let entry_text = |entry: &HistoryEntry| {
        let revision = entry.revision.map_or("removed".to_owned(), |revision| revision.short());
        let (actor, message) = (writer(&entry.actor, &entry.token), one_line(&entry.message));
        format!("{:>5}  {revision:12}  {}  {actor}  {message}", entry.seq, time::format(entry.time))
    };
    context.out.result(|| json!(history), || lines(&history.entries, entry_text))
}

pub(super) fn blame(context: &Context, id: &str) -> Result<()> {
    let blame = context.run(ReadBlame { id: id.parse()? })?;
    let as_text = || {
        let writers = blame.lines.iter().map(|line| writer(&line.actor, &line.token).chars().count());
        let (writer_width, number_width) = (writers.max().unwrap_or(0), blame.lines.len().to_string().len());
        lines(&blame.lines, |BlamedLine { line, text, revision, actor, token, time, .. }| {
            let (revision, time, writer) = (revision.short(), time::format(*time), writer(actor, token));
            format!("{revision}  {time}  {writer:writer_width$}  {line:>number_width$}| {text}")
        })
    };
    context.out.result(|| json!(blame), as_text)
}

/// The actor is whatever the client says, and the token is what the server checked.
fn writer(actor: &str, token: &Option<String>) -> String {
    one_line(&token.as_ref().map_or_else(|| actor.to_owned(), |token| format!("{actor} (token {token})"))).into_owned()
}

pub(super) fn diff(context: &Context, id: &str, from: Option<&str>, to: Option<&str>) -> Result<()> {
    if changes::is_path(context, id) {
        return changes::diff(context, id, from, to);
    }
    let id: NoteId = id.parse()?;
    let door = context.door()?;
    let notes = door.open_for(context.caller()?);
    let read = |rev| notes.run(ReadNote { id: id.clone(), rev }).map(|note| note.bytes);
    let at = |revision: RevisionPrefix| read(Some(revision));
    let (old, new) = match (from, to) {
        (Some(from), Some(to)) => (Some(at(from.parse()?)?), Some(at(to.parse()?)?)),
        (Some(from), None) => match (at(from.parse()?)?, read(None)) {
            (old, Err(error)) if error.code() == ErrorCode::NoteNotFound => (Some(old), None),
            (old, current) => (Some(old), Some(current?)),
        },
        (None, _) => {
            let NoteHistory { entries } = notes.run(ReadHistory { id: id.clone(), limit: None })?;
            let mut revisions: Vec<_> = entries.into_iter().map(|entry| entry.revision).collect();
            revisions.dedup();
            let nth = |index: usize| revisions.get(index).copied().flatten().map(|it| at(it.into())).transpose();
            (nth(1)?, nth(0)?)
        }
    };
    let text = diff::unified(&id.to_string(), old.as_deref(), new.as_deref())?;
    let [from, to] = [&old, &new].map(|bytes| bytes.as_deref().map(Revision::of));
    context.out.result(|| json!({ "id": id.to_string(), "from": from, "to": to, "diff": text }), || text.clone())
}

pub(super) fn restore(context: &Context, args: RestoreArgs) -> Result<()> {
    if changes::is_path(context, &args.id) {
        return reverting::restore(context, args);
    }
    let (id, rev, request) = (args.id.parse()?, args.rev.parse()?, context.request(args.write)?);
    if args.preview.dry_run {
        return print_preview(context, context.run(PreviewRestore { id, rev })?);
    }
    let confirm = args.preview.confirm.as_deref().map(str::parse).transpose()?;
    print_receipt(context, &context.run(Restore { id, rev, confirm, body: (&request).into() })?)
}

pub(super) fn undo(context: &Context, args: UndoArgs) -> Result<()> {
    if is_folder_operand(&args.vault) {
        return reverting::undo(context, args);
    }
    let has_projects_option = args.last || args.include_uncertain || args.skip_conflicts;
    if has_projects_option || (args.by.is_none() && args.request.is_none()) {
        let message = "in a vault, `undo` takes --request, or --by with an optional --since";
        return Err(Error::new(ErrorCode::InvalidConfig, message, "for a project, give its folder as . or ./NAME"));
    }
    let vault = args.vault.parse()?;
    let target = match args.by {
        Some(name) => UndoTarget::Actor { name, since: args.since.as_deref().map(time::parse).transpose()? },
        None => UndoTarget::Request(args.request.unwrap_or_default()),
    };
    let given_id = args.write.request_id.clone();
    let (request, preview) = (context.request(args.write)?, PreviewUndo::new(&vault, &target));
    if args.preview.dry_run {
        return print_preview(context, context.run(preview)?);
    }
    let shown = args.preview.confirm.as_deref().map(str::parse).transpose()?;
    let receipt = context.run(preview.carried_out(&request, shown))?;
    if receipt.changes.is_empty() {
        warn_of_unused_id(given_id.as_deref());
    }
    print_receipt(context, &receipt)
}

fn print_preview(context: &Context, Reversals { reversals, confirm }: Reversals) -> Result<()> {
    let diff = |it: &Reversal| diff::unified_or_named(&it.id.to_string(), it.before.as_deref(), it.after.as_deref());
    let change = |it: &Reversal| {
        let revision = it.after.as_deref().map(Revision::of);
        json!({ "id": it.id.to_string(), "revision": revision, "diff": diff(it) })
    };
    let changes_nothing = reversals.iter().all(|it| it.before == it.after);
    context.out.result(
        || json!({ "dry_run": true, "changes": reversals.iter().map(change).collect::<Vec<_>>(), "confirm": confirm }),
        || if changes_nothing { "nothing to change".to_owned() } else { reversals.iter().map(diff).collect() },
    )?;
    if !changes_nothing && !context.out.json {
        output::tell(&format!(
            "To do just this, repeat the command with `--confirm {confirm}` in place of `--dry-run`."
        ));
    }
    Ok(())
}

pub(super) fn events(context: &Context, vault: &str, since: u64, follow: bool) -> Result<()> {
    let after = ReadEvents { vault: vault.parse()?, since };
    let door = context.door()?;
    let notes = door.open_for(context.caller()?);
    let mut events = notes.follow(&after)?;
    loop {
        match events.next().transpose()? {
            Some(event) => notes.authorize_event(&event).and_then(|()| print_event(context, &event))?,
            None if follow => std::thread::sleep(FOLLOW_INTERVAL),
            None => return Ok(()),
        }
    }
}

fn print_event(context: &Context, event: &Event) -> Result<()> {
    let Event { seq, actor, message, request_id, changes, .. } = event;
    let time = time::format(event.time);
    context.out.result(
        || json!(event),
        || {
            let what = if let [only] = &changes[..] { only.id.to_string() } else { counted(changes.len(), "change") };
            format!(
                "{seq:>5}  {time}  {}  {}  {what}  {}",
                writer(actor, &event.token),
                one_line(request_id),
                one_line(message)
            )
        },
    )
}

pub(super) fn seal(context: &Context, label: Option<String>) -> Result<()> {
    let door = context.door()?;
    let Sealed { sealed } = door.open_for(context.caller()?).run(Seal { label: label.clone() })?;
    let history = if door.store()?.kind == StoreKind::Delta { "git history" } else { "history" };
    let labelled = label.as_ref().map(|label| format!(", labelled {label}")).unwrap_or_default();
    let as_text = || format!("sealed {}; the {history} is up to date{labelled}", counted(sealed as usize, "batch"));
    context.out.result(|| json!({ "sealed": sealed, "label": label }), as_text)
}
