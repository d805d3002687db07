//! What has changed, and taking it back.

use std::collections::HashSet;

use serde::Serialize;
use serde_json::{Value, json};
use soulfs_door::gate::{Approvals, Question};
use soulfs_door::json::{FailureFields, Time};
use soulfs_door::operations::{
    ListVaults, PreviewRestore, PreviewUndo, ReadEvents, ReadHistory, ReadSides, ReadTimeline, Restore, Reversals,
};
use soulfs_door::{Capability, Confirmation, NoteChange, NoteId, Result, Reversal, UndoTarget, VaultName};

use super::ask::{Ask, if_found, invalid, shown_diff};
use super::steps::listed_projects;

/// Of a batch's changes, and of a note's history.
const LIST_PAGE: usize = 50;
const PREVIEWED: usize = 20;

/// What an open page polls for. Each part fails alone, so that approvals still arrive while the store is out of reach.
pub(super) fn pulse(ask: &Ask<'_>) -> Result<Value> {
    let newest = || match ask.optional("vault") {
        Some(vault) if ask.vault.capabilities().has(Capability::ReplayableEvents) => {
            let last = ask.run(ReadTimeline { vault: vault.parse()?, before: None, count: Some(1) })?;
            Ok(last.batches.first().map(|it| it.event.seq))
        }
        _ => Ok(None),
    };
    let (waiting, vaults, newest): (_, _, Result<_>) =
        (Approvals::of(ask.door.home()).waiting(), ask.run(ListVaults {}), newest());
    let trouble = waiting.as_ref().err().or(vaults.as_ref().err()).or(newest.as_ref().err());
    Ok(json!({
        "trouble": trouble.map(FailureFields::from),
        "approvals": waiting.as_ref().ok().map(|all| all.iter().map(Question::to_json).collect::<Vec<_>>()),
        "vaults": vaults.as_ref().ok().map(|listed| &listed.vaults),
        "newest": newest.as_ref().ok(),
        "projects": listed_projects(ask),
    }))
}

pub(super) fn changes_of(ask: &Ask<'_>, vault: &VaultName, seq: u64) -> Result<Vec<NoteChange>> {
    let event =
        ask.layer.follow(&ReadEvents { vault: vault.clone(), since: seq.saturating_sub(1) })?.next().transpose()?;
    Ok(event.ok_or_else(|| invalid(format!("{vault} has no batch {seq}")))?.changes)
}

/// A page of one batch's changes. A move is one of them.
pub(super) fn batch(ask: &Ask<'_>) -> Result<Value> {
    let changes = changes_of(ask, &ask.parsed("vault")?, ask.number("seq")?)?;
    let sources: HashSet<_> = changes.iter().filter_map(|it| it.moved_from.as_ref()).collect();
    Ok(page(changes.iter().filter(|it| it.revision.is_some() || !sources.contains(&it.id)).skip(ask.skip())))
}

/// A page of a note's history, from `before` a batch. So a write meanwhile shifts no page.
pub(super) fn history(ask: &Ask<'_>) -> Result<Value> {
    let before = ask.number("before").unwrap_or(u64::MAX);
    let entries = ask.run(ReadHistory { id: ask.parsed("id")?, limit: None })?.entries;
    Ok(page(entries.iter().filter(|entry| entry.seq < before)))
}

/// Where a note that has gone from `id` is now, if moves alone took it there.
pub(super) fn moved(ask: &Ask<'_>) -> Result<Value> {
    let (mut id, mut since): (NoteId, _) = (ask.parsed("id")?, None);
    while ask.vault.capabilities().has(Capability::ReplayableEvents) {
        let history = if_found(ask.run(ReadHistory { id: id.clone(), limit: Some(1) }))?;
        let Some(last) = history.as_ref().and_then(|history| history.entries.first()) else { break };
        if last.revision.is_some() {
            return Ok(json!({ "to": since.map(|_| id) }));
        }
        let changes = changes_of(ask, id.vault(), last.seq)?;
        let arrival = changes.into_iter().find(|it| it.moved_from.as_ref() == Some(&id));
        let Some(arrival) = arrival.filter(|_| since < Some(last.seq)) else { break };
        (id, since) = (arrival.id, Some(last.seq));
    }
    Ok(json!({ "to": null }))
}

pub(super) fn page(mut rest: impl Iterator<Item: Serialize>) -> Value {
    let items: Vec<_> = rest.by_ref().take(LIST_PAGE).collect();
    json!({ "items": items, "more": rest.next().is_some() })
}

pub(super) fn change(ask: &Ask<'_>) -> Result<Value> {
    let id: NoteId = ask.parsed("id")?;
    let sides = ask.run(ReadSides { id: id.clone(), seq: ask.number("seq")? })?;
    let [before, after] = [&sides.before, &sides.after].map(Option::as_deref);
    let [from, to] = [before, after].map(|bytes| bytes.map(soulfs_door::Revision::of));
    Ok(json!({ "diff": shown_diff(&id.to_string(), before, after), "before": from, "after": to }))
}

/// The first few notes that would change, and what confirms them all.
fn preview(Reversals { reversals, confirm }: Reversals) -> Value {
    let shown = |Reversal { id, before, after, .. }: &Reversal| {
        let diff = shown_diff(&id.to_string(), before.as_deref(), after.as_deref());
        json!({ "id": id, "diff": diff, "removes": after.is_none() })
    };
    json!({
        "notes": reversals.iter().take(PREVIEWED).map(shown).collect::<Vec<_>>(),
        "total": reversals.len(),
        "confirm": confirm,
    })
}

pub(super) fn preview_restore(ask: &Ask<'_>) -> Result<Value> {
    Ok(preview(ask.run(PreviewRestore { id: ask.parsed("id")?, rev: ask.parsed("revision")? })?))
}

pub(super) fn restore(ask: &Ask<'_>) -> Result<Value> {
    let restore =
        Restore { id: ask.parsed("id")?, rev: ask.parsed("revision")?, confirm: shown(ask)?, body: ask.request() };
    Ok(json!(ask.run(restore)?))
}

/// The preview that the owner confirms.
fn shown(ask: &Ask<'_>) -> Result<Option<Confirmation>> {
    ask.optional("confirm").map(str::parse).transpose()
}

fn batches_to_undo(ask: &Ask<'_>) -> Result<PreviewUndo> {
    let target = match ask.optional("actor") {
        Some(name) => UndoTarget::Actor { name: name.to_owned(), since: Some(ask.parsed::<Time>("since")?.0) },
        None => UndoTarget::Request(ask.text("request")?.to_owned()),
    };
    Ok(PreviewUndo::new(&ask.parsed("vault")?, &target))
}

pub(super) fn preview_undo(ask: &Ask<'_>) -> Result<Value> {
    ask.run(batches_to_undo(ask)?).map(preview)
}

pub(super) fn undo(ask: &Ask<'_>) -> Result<Value> {
    let receipt = ask.run(batches_to_undo(ask)?.carried_out(ask.request(), shown(ask)?))?;
    Ok(json!({ "changed": receipt.changes.len() }))
}
