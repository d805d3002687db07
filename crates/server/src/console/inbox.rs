//! What waits for the owner: held changes, and the gate's questions.

use serde_json::{Value, json};
use soulfs_door::gate::{Approvals, Scope};
use soulfs_door::wire::Wire;
use soulfs_door::{Error, ErrorCode, Held, Result, Revision, VaultName};

use super::ask::{Ask, invalid, shown_diff};

/// Notes of each vault. Answering them brings the next ones.
const SHOWN: usize = 25;

/// Tells whether these are still the changes that the owner was shown.
fn stamp(held: &[Held]) -> String {
    Revision::of(held.iter().map(|it| it.to_wire().to_string()).collect::<String>().as_bytes()).to_string()
}

/// This looks at every file, and so also adopts the hand edits that need no answer.
pub(super) fn held(ask: &Ask<'_>) -> Result<Value> {
    let change = |held: &Held| {
        let mut fields = held.to_wire();
        match ask.vault.held_versions(held) {
            Ok(it) => fields["diff"] = shown_diff(&held.id, it.base.as_deref(), it.held.as_deref()),
            Err(error) => fields["error"] = error.to_wire()["error"].take(),
        }
        fields
    };
    // The changes at one id are answered together.
    let note = |at_id: &[Held]| json!({ "id": at_id[0].id, "stamp": stamp(at_id), "changes": at_id.iter().map(change).collect::<Vec<_>>() });
    let mut vaults = Vec::new();
    for name in ask.vault.vaults()? {
        let held = ask.vault.held(&name)?;
        let by_id = || held.chunk_by(|a, b| a.id == b.id);
        let notes: Vec<_> = by_id().skip(ask.skip()).take(SHOWN).map(note).collect();
        if !held.is_empty() {
            vaults.push(
                json!({ "name": name.to_wire(), "total": by_id().count(), "stamp": stamp(&held), "notes": notes }),
            );
        }
    }
    Ok(json!({ "vaults": vaults, "page": SHOWN }))
}

/// For the changes at `id`, or without one for all of the vault's.
pub(super) fn answer_held(ask: &Ask<'_>) -> Result<Value> {
    let vault: VaultName = ask.parsed("vault")?;
    let mut held = ask.vault.held(&vault)?;
    held.retain(|it| ask.optional("id").is_none_or(|id| it.id == id));
    if stamp(&held) != ask.text("stamp")? {
        let hint = "nothing was done; look at it as it is now, and answer again";
        return Err(Error::new(ErrorCode::RevisionConflict, "what is held has changed since it was shown", hint));
    }
    let ids: Vec<_> = held.iter().map(|it| it.id.as_str()).collect();
    match ask.text("answer")? {
        "accept" => drop(ask.vault.accept_held(&ask.request()?, &vault, &ids)?),
        "discard" => drop(ask.vault.discard_held(&vault, &ids)?),
        _ => return Err(invalid("the answer is neither accept nor discard".into())),
    }
    Ok(json!({}))
}

pub(super) fn answer(ask: &Ask<'_>) -> Result<Value> {
    let scope = match ask.text("answer")? {
        "once" => Some(Scope::Once),
        "conversation" => Some(Scope::Conversation(Vec::new())),
        "reject" => None,
        _ => return Err(invalid("the answer is not once, conversation or reject".into())),
    };
    Approvals::of(ask.door.home()).answer(ask.text("id")?, scope.as_ref(), &ask.owner.name).map(|it| it.to_json())
}
