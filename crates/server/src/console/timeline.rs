//! A vault's batches: a page of those that match, who has written any, and which notes they have deleted.

use std::cmp::Reverse;
use std::collections::{BTreeSet, HashMap};

use serde_json::{Value, json};
use soulfs_door::json::Time;
use soulfs_door::operations::{ReadEvents, ReadTimeline};
use soulfs_door::{NoteChange, Outline, Result, VaultName};

use super::activity::{changes_of, page};
use super::ask::Ask;

const PAGE: usize = 30;
/// How many batches are read at a time when looking through them.
const STRIDE: usize = 500;

/// An actor without its conversation: `codex` of `codex:0198`.
fn agent_of(actor: &str) -> &str {
    actor.split_once(':').map_or(actor, |(agent, _)| agent)
}

/// Gives `visit` the batches below `before`, newest first, until it answers false.
fn look_back(
    ask: &Ask<'_>,
    vault: &VaultName,
    mut before: Option<u64>,
    mut visit: impl FnMut(Outline) -> Result<bool>,
) -> Result<()> {
    // Most looks end within a page.
    let mut count = PAGE + 1;
    loop {
        let batches = ask.run(ReadTimeline { vault: vault.clone(), before, count: Some(count) })?.batches;
        let is_last = batches.len() < count;
        for outline in batches {
            before = Some(outline.event.seq);
            if !visit(outline)? {
                return Ok(());
            }
        }
        if is_last {
            return Ok(());
        }
        count = STRIDE;
    }
}

/// A page of the batches between `after` and `before` that are `by` an agent, and change a note whose path holds `note`.
pub(super) fn timeline(ask: &Ask<'_>) -> Result<Value> {
    let vault: VaultName = ask.parsed("vault")?;
    let (agent, words) = (ask.optional("by"), ask.optional("note").map(str::to_lowercase));
    let after = ask.number("after").unwrap_or(0);
    let is_wanted = |outline: &Outline| {
        if agent.is_some_and(|agent| agent_of(&outline.event.actor) != agent) {
            return Ok(false);
        }
        words.as_ref().map_or(Ok(true), |words| changes_note(ask, &vault, outline, words))
    };
    let mut batches = Vec::new();
    look_back(ask, &vault, ask.number("before").ok(), |outline| {
        let is_in_range = outline.event.seq > after;
        if is_in_range && is_wanted(&outline)? {
            batches.push(outline);
        }
        Ok(is_in_range && batches.len() <= PAGE)
    })?;
    let more = batches.len() > PAGE;
    batches.truncate(PAGE);
    Ok(json!({ "more": more, "batches": batches }))
}

fn changes_note(ask: &Ask<'_>, vault: &VaultName, Outline { event, total, .. }: &Outline, words: &str) -> Result<bool> {
    let has_note = |changes: &[NoteChange]| changes.iter().any(|it| it.id.path().to_lowercase().contains(words));
    let is_whole = event.changes.len() as u64 == *total;
    Ok(has_note(&event.changes) || (!is_whole && has_note(&changes_of(ask, vault, event.seq)?)))
}

/// Who has written a batch `after` this one.
pub(super) fn agents(ask: &Ask<'_>) -> Result<Value> {
    let after = ask.number("after").unwrap_or(0);
    let (mut agents, mut newest) = (BTreeSet::new(), after);
    look_back(ask, &ask.parsed("vault")?, None, |Outline { event, .. }| {
        if event.seq <= after {
            return Ok(false);
        }
        newest = newest.max(event.seq);
        agents.insert(agent_of(&event.actor).to_owned());
        Ok(true)
    })?;
    Ok(json!({ "agents": agents, "newest": newest }))
}

/// A page of the notes that were deleted and have not come back, newest first.
pub(super) fn deleted(ask: &Ask<'_>) -> Result<Value> {
    let mut deletions = HashMap::new();
    for event in ask.layer.follow(&ReadEvents { vault: ask.parsed("vault")?, since: 0 })? {
        let event = event?;
        for change in &event.changes {
            if change.revision.is_some() {
                deletions.remove(&change.id);
                continue;
            }
            let row = json!({
                "id": change.id, "revision": null, "seq": event.seq, "actor": event.actor, "token": event.token,
                "time": Time(event.time), "message": event.message, "request_id": event.request_id,
            });
            deletions.insert(change.id.clone(), (event.seq, row));
        }
        for moved in event.changes.iter().filter_map(|change| change.moved_from.as_ref()) {
            deletions.remove(moved);
        }
    }
    let mut deletions = Vec::from_iter(deletions);
    deletions
        .sort_by(|(id, (seq, _)), (other_id, (other_seq, _))| (Reverse(seq), id).cmp(&(Reverse(other_seq), other_id)));
    Ok(page(deletions.into_iter().map(|(_, (_, row))| row).skip(ask.skip())))
}
