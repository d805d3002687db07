//! What an agent starts with.

use serde_json::{Value, json};
use soulfs_door::memory::crowded_identities;
use soulfs_door::{Document, IdentityRequest, Result, VaultName};

use super::ask::Ask;

pub(super) fn souls(ask: &Ask<'_>) -> Result<Value> {
    Ok(json!({ "souls": ask.vault.souls()? }))
}

pub(super) fn identity(ask: &Ask<'_>) -> Result<Value> {
    let mut request = IdentityRequest::of_soul(ask.parsed("soul")?);
    [request.harness, request.preset] = ["harness", "preset"].map(|name| ask.optional(name).map(str::to_owned));
    request.project = ask.optional("project").map(str::parse).transpose()?;
    let identity = ask.run(request)?;
    let card = ask.door.card_of(&identity)?;
    let soul = identity.note.vault();
    let listings =
        || Ok((ask.door.harnesses_of(soul)?, project_memories(ask, soul)?, crowded_identities(ask.door, soul)?));
    // Offline, a listing may have no copy although the identity has.
    let (harnesses, projects, crowded) = match listings() {
        Result::Err(_) if identity.offline_age.is_some() => Default::default(),
        listed => listed?,
    };
    let document = |it: &Document| json!({ "id": it.id, "bytes": it.text.len() });
    Ok(json!({
        "note": identity.note,
        "harnesses": harnesses,
        "projects": projects,
        "crowding": crowded.iter().map(ToString::to_string).collect::<Vec<_>>(),
        "presets": identity.presets,
        "patterns": identity.patterns,
        "documents": identity.documents.iter().map(document).collect::<Vec<_>>(),
        "omissions": identity.omissions,
        "held": identity.held,
        "card": card.text,
        "digest": card.digest,
        "bytes": card.bytes,
    }))
}

/// Each project in which `soul` has a memory, with the size of the note that loads and of all its notes.
fn project_memories(ask: &Ask<'_>, soul: &VaultName) -> Result<Vec<Value>> {
    let mut memories = Vec::new();
    for project in ask.vault.projects_of(soul)? {
        let (id, notes) = (project.memory_note(soul)?, ask.vault.notes_of_project(soul, &project)?);
        let loaded_bytes = notes.iter().find(|note| note.id == id).map_or(0, |note| note.size);
        memories.push(json!({
            "name": project, "title": project.readable(), "id": id, "bytes": loaded_bytes,
            "notes": notes.len(), "all_bytes": notes.iter().map(|note| note.size).sum::<u64>(),
        }));
    }
    Ok(memories)
}
