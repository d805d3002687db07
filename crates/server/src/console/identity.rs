//! What an agent starts with.

use serde_json::{Value, json};
use soulfs_door::memory::crowded_identities;
use soulfs_door::{Document, IdentityRequest, Result};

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
        || Ok((ask.door.harnesses_of(soul)?, ask.vault.projects_of(soul)?, crowded_identities(ask.door, soul)?));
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
