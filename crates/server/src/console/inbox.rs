//! What waits for the owner: held changes, the clashes of a sync, and the gate's questions.

use std::collections::BTreeMap;
use std::path::Path;

use serde_json::{Value, json};
use soulfs_door::gate::{Approvals, Scope};
use soulfs_door::json::FailureFields;
use soulfs_door::operations::{BatchBody, ListConflicts, ListHeld, ListVaults, WriteBatch};
use soulfs_door::sync::{Conflict, PeerStatus};
use soulfs_door::{Change, Confirmation, Error, ErrorCode, Held, HeldKind, NoteId, Result, VaultName, open_gate};

use super::ask::{Ask, if_found, invalid, shown_diff};

/// Notes of each vault. Answering them brings the next ones.
const SHOWN: usize = 25;

/// The id of the card that a change is on. A rename is one card, under its new name.
fn card_of(held: &Held) -> &str {
    held.other_half.as_ref().filter(|_| held.kind == HeldKind::Deleted).unwrap_or(&held.id)
}

/// The changes that are answered together, by the id of their card. Each id's changes are on one card.
fn cards(held: &[Held]) -> BTreeMap<&str, Vec<Held>> {
    let mut cards: BTreeMap<_, Vec<_>> = BTreeMap::new();
    for at_id in held.chunk_by(|a, b| a.id == b.id) {
        cards.entry(card_of(&at_id[0])).or_default().extend_from_slice(at_id);
    }
    cards
}

/// This looks at every file, and so also adopts the hand edits that need no answer.
pub(super) fn held(ask: &Ask<'_>) -> Result<Value> {
    let change = |held: &Held| {
        let mut fields = json!(held);
        if held.other_half.is_none() {
            match ask.vault.held_versions(held) {
                Ok(it) => fields["diff"] = shown_diff(&held.id, it.base.as_deref(), it.held.as_deref()),
                Err(error) => fields["error"] = json!(FailureFields::from(&error)),
            }
        }
        fields
    };
    let stamp = |held: &[Held]| Confirmation::of_held(held).to_string();
    let note = |vault: &VaultName, id: &str, held: &[Held]| {
        let changes: Vec<_> = held.iter().filter(|it| card_of(it) == it.id).map(change).collect();
        // If that cannot be told, as on a remote store, an accept will say it.
        let obstacle = ask.vault.obstacle_to_accepting(vault, held).ok().flatten();
        let is_clash = obstacle.as_ref().is_some_and(|it| it.code() == ErrorCode::MergeConflict);
        let other_change = is_clash.then(|| change_since(ask, &held[0]).ok());
        let obstacle = obstacle.as_ref().map(Error::message);
        json!({ "id": id, "stamp": stamp(held), "changes": changes, "obstacle": obstacle, "other_change": other_change })
    };
    let mut vaults = Vec::new();
    for name in ask.run(ListVaults {})?.vaults {
        let held = ask.run(ListHeld { vault: name.clone() })?.held;
        let cards = cards(&held);
        if cards.is_empty() {
            continue;
        }
        // Answers may have emptied the page that was asked for.
        let last_page = (cards.len() - 1) / SHOWN * SHOWN;
        let skip = last_page.min(ask.fields["skips"][name.as_str()].as_u64().unwrap_or(0) as usize);
        let notes: Vec<_> = cards.iter().skip(skip).take(SHOWN).map(|(id, held)| note(&name, id, held)).collect();
        vaults.push(json!({ "name": name, "total": cards.len(), "skip": skip, "stamp": stamp(&held), "notes": notes }));
    }
    Ok(json!({ "vaults": vaults, "page": SHOWN }))
}

/// What has been written to a note since the text on which a held change was made.
fn change_since(ask: &Ask<'_>, held: &Held) -> Result<Value> {
    let base = ask.vault.held_versions(held)?.base;
    let now = if_found(ask.read(&held.id.parse()?))?.map(|note| note.bytes);
    Ok(shown_diff(&held.id, base.as_deref(), now.as_deref()))
}

/// Answers the card `id`, or without one all of the vault's, and says how many were answered and why the rest were not.
pub(super) fn answer_held(ask: &Ask<'_>) -> Result<Value> {
    let (vault, shown): (VaultName, _) = (ask.parsed("vault")?, Some(ask.parsed("stamp")?));
    let held = ask.run(ListHeld { vault: vault.clone() })?.held;
    let mut cards = cards(&held);
    cards.retain(|card, _| ask.optional("id").is_none_or(|id| *card == id));
    let ids: Vec<_> = cards.values().flatten().map(|it| it.id.as_str()).collect();
    let still_held = match ask.text("answer")? {
        "accept" => {
            ask.vault.accept_held_as_shown(&ask.owner.caller().sign(ask.request())?, &vault, &ids, shown)?.still_held
        }
        "discard" => ask.vault.discard_held_as_shown(&vault, &ids, shown).map(|_| BTreeMap::new())?,
        _ => return Err(invalid("the answer is neither accept nor discard".into())),
    };
    let left: Vec<_> =
        still_held.iter().map(|(id, why)| json!({ "id": id, "error": FailureFields::from(why) })).collect();
    let answered = cards.keys().filter(|card| !still_held.contains_key(**card)).count();
    Ok(json!({ "answered": answered, "left": left }))
}

/// The clashes that a sync has met, and the syncs that keep failing.
pub(super) fn conflicts(ask: &Ask<'_>) -> Result<Value> {
    let mut conflicts = Vec::new();
    for vault in ask.run(ListVaults {})?.vaults {
        conflicts.extend(ask.run(ListConflicts { vault })?.conflicts);
    }
    let card = |it: &Conflict| json!({ "id": it.subject(), "record": it.record, "outcome": it.kind.outcome() });
    let shown: Vec<_> = conflicts.iter().take(SHOWN).map(card).collect();
    Ok(json!({ "conflicts": shown, "total": conflicts.len(), "troubles": ask.door.syncer()?.lasting_troubles() }))
}

/// How the home stands with each peer that it syncs with.
pub(super) fn peers(ask: &Ask<'_>) -> Result<Value> {
    Ok(json!({ "peers": ask.door.sync_status()?.iter().map(PeerStatus::to_json).collect::<Vec<_>>() }))
}

/// Settles the clash that has this `record`.
pub(super) fn settle(ask: &Ask<'_>) -> Result<Value> {
    let record: NoteId = ask.parsed("record")?;
    let conflicts = ask.run(ListConflicts { vault: record.vault().clone() })?.conflicts;
    // Another tab or machine may have settled it.
    if conflicts.iter().any(|conflict| conflict.record == record) {
        ask.run(WriteBatch { body: BatchBody::new(ask.request(), vec![Change::delete(record)]) })?;
    }
    Ok(json!({}))
}

/// Answers a question, and says so if a yes will not let its call through.
pub(super) fn answer(ask: &Ask<'_>) -> Result<Value> {
    let scope = match ask.text("answer")? {
        "once" => Some(Scope::Once),
        "conversation" => Some(Scope::Conversation(Vec::new())),
        "reject" => None,
        _ => return Err(invalid("the answer is not once, conversation or reject".into())),
    };
    let question = Approvals::of(ask.door.home()).answer(ask.text("id")?, scope.as_ref(), &ask.owner.name)?;
    let gate = || open_gate(ask.door.home(), Path::new(&question.folder), &ask.console.options.gate);
    let denied = scope.and_then(|_| question.denial(gate()));
    Ok(json!({ "denied": denied }))
}
