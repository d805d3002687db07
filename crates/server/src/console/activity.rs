//! What has changed, and taking it back.

use std::collections::HashSet;

use serde_json::{Value, json};
use soulfs_door::gate::{Approvals, Question};
use soulfs_door::wire::Wire;
use soulfs_door::{Capability, Confirmation, NoteChange, NoteId, Result, Reversal, UndoTarget, VaultName};

use super::ask::{Ask, if_found, invalid, shown_diff};

const TIMELINE_PAGE: usize = 30;
/// Of a batch's changes, and of a note's history.
const LIST_PAGE: usize = 50;
const PREVIEWED: usize = 20;

/// What an open page polls for. Each part fails alone, so that approvals still arrive while the store is out of reach.
pub(super) fn pulse(ask: &Ask<'_>) -> Result<Value> {
    let newest = || match ask.optional("vault") {
        Some(vault) if ask.vault.capabilities().has(Capability::ReplayableEvents) => {
            Ok(ask.vault.timeline(&vault.parse()?, u64::MAX, 1)?.first().map(|it| it.event.seq))
        }
        _ => Ok(None),
    };
    let (waiting, vaults, newest): (_, _, Result<_>) =
        (Approvals::of(ask.door.home()).waiting(), ask.vault.vaults(), newest());
    let trouble = waiting.as_ref().err().or(vaults.as_ref().err()).or(newest.as_ref().err());
    Ok(json!({
        "trouble": trouble.map(|error| error.to_wire()["error"].take()),
        "approvals": waiting.as_ref().ok().map(|all| all.iter().map(Question::to_json).collect::<Vec<_>>()),
        "vaults": vaults.ok().to_wire(),
        "newest": newest.ok().flatten(),
    }))
}

pub(super) fn timeline(ask: &Ask<'_>) -> Result<Value> {
    let batches = ask.vault.timeline(&ask.parsed("vault")?, ask.number("before").unwrap_or(u64::MAX), TIMELINE_PAGE)?;
    Ok(json!({ "more": batches.last().is_some_and(|it| it.event.seq > 1), "batches": batches.to_wire() }))
}

fn changes_of(ask: &Ask<'_>, vault: &VaultName, seq: u64) -> Result<Vec<NoteChange>> {
    let event = ask.vault.events(vault, seq.saturating_sub(1))?.next().transpose()?;
    Ok(event.ok_or_else(|| invalid(format!("{vault} has no batch {seq}")))?.changes)
}

/// A page of one batch's changes. A move is one of them.
pub(super) fn batch(ask: &Ask<'_>) -> Result<Value> {
    let changes = changes_of(ask, &ask.parsed("vault")?, ask.number("seq")?)?;
    let sources: HashSet<_> = changes.iter().filter_map(|it| it.moved_from.as_ref()).collect();
    Ok(page(changes.iter().filter(|it| it.revision.is_some() || !sources.contains(&it.id)), ask))
}

pub(super) fn history(ask: &Ask<'_>) -> Result<Value> {
    Ok(page(ask.vault.history(&ask.parsed("id")?)?.iter(), ask))
}

/// Where a note that has gone from `id` is now, if moves alone took it there.
pub(super) fn moved(ask: &Ask<'_>) -> Result<Value> {
    let (mut id, mut since): (NoteId, _) = (ask.parsed("id")?, None);
    while ask.vault.capabilities().has(Capability::ReplayableEvents) {
        let history = if_found(ask.vault.history(&id))?.unwrap_or_default();
        let Some(last) = history.first() else { break };
        if last.revision.is_some() {
            return Ok(json!({ "to": since.map(|_| id).to_wire() }));
        }
        let changes = changes_of(ask, id.vault(), last.seq)?;
        let arrival = changes.into_iter().find(|it| it.moved_from.as_ref() == Some(&id));
        let Some(arrival) = arrival.filter(|_| since < Some(last.seq)) else { break };
        (id, since) = (arrival.id, Some(last.seq));
    }
    Ok(json!({ "to": null }))
}

fn page<'a, T: Wire + 'a>(all: impl Iterator<Item = &'a T>, ask: &Ask<'_>) -> Value {
    let mut rest = all.skip(ask.skip());
    let items: Vec<_> = rest.by_ref().take(LIST_PAGE).map(T::to_wire).collect();
    json!({ "items": items, "more": rest.next().is_some() })
}

pub(super) fn change(ask: &Ask<'_>) -> Result<Value> {
    let id: NoteId = ask.parsed("id")?;
    let sides = ask.vault.sides(&id, ask.number("seq")?)?;
    let [before, after] = [&sides.before, &sides.after].map(Option::as_deref);
    let [from, to] = [before, after].map(|bytes| bytes.map(soulfs_door::Revision::of).to_wire());
    Ok(json!({ "diff": shown_diff(&id.to_string(), before, after), "before": from, "after": to }))
}

/// The first few notes that would change, and what confirms them all.
fn preview(reversals: &[Reversal]) -> Value {
    let shown = |Reversal { id, before, after, .. }: &Reversal| {
        let diff = shown_diff(&id.to_string(), before.as_deref(), after.as_deref());
        json!({ "id": id.to_wire(), "diff": diff, "removes": after.is_none() })
    };
    json!({
        "notes": reversals.iter().take(PREVIEWED).map(shown).collect::<Vec<_>>(),
        "total": reversals.len(),
        "confirm": Confirmation::of_reversals(reversals).to_string(),
    })
}

pub(super) fn preview_restore(ask: &Ask<'_>) -> Result<Value> {
    Ok(preview(&ask.vault.preview_restore(&ask.parsed("id")?, &ask.parsed("revision")?)?))
}

pub(super) fn restore(ask: &Ask<'_>) -> Result<Value> {
    let (id, revision) = (ask.parsed("id")?, ask.parsed("revision")?);
    Ok(ask.vault.restore_as_shown(&ask.request()?, &id, &revision, shown(ask)?)?.to_wire())
}

/// The preview that the owner confirms.
fn shown(ask: &Ask<'_>) -> Result<Option<Confirmation>> {
    ask.optional("confirm").map(str::parse).transpose()
}

fn undo_target(ask: &Ask<'_>) -> Result<(VaultName, UndoTarget)> {
    let target = match ask.optional("actor") {
        Some(name) => {
            let since = Wire::from_wire(&ask.fields["since"]).ok_or_else(|| invalid("`since` is no time".into()))?;
            UndoTarget::Actor { name: name.to_owned(), since: Some(since) }
        }
        None => UndoTarget::Request(ask.text("request")?.to_owned()),
    };
    Ok((ask.parsed("vault")?, target))
}

pub(super) fn preview_undo(ask: &Ask<'_>) -> Result<Value> {
    let (vault, target) = undo_target(ask)?;
    Ok(preview(&ask.vault.preview_undo(&vault, &target)?))
}

pub(super) fn undo(ask: &Ask<'_>) -> Result<Value> {
    let (vault, target) = undo_target(ask)?;
    Ok(json!({ "changed": ask.vault.undo_as_shown(&ask.request()?, &vault, &target, shown(ask)?)?.changes.len() }))
}
