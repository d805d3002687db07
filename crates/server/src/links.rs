//! The routes for links. Notes in vaults that the token may not read neither link nor can be linked to.

use serde_json::{Value, json};
use soulfs_door::wire::{Wire, vault_of};
use soulfs_door::{NoteId, Result, VaultName, parse_moves};

use crate::call::Call;

pub(crate) fn links(call: &Call<'_>) -> Result<Value> {
    let id: NoteId = call.parameters.parsed("id")?;
    Ok(call.door.links_seen_in(call.reading(id.vault())?).of(&id)?.to_wire())
}

pub(crate) fn broken(call: &Call<'_>) -> Result<Value> {
    let vault: VaultName = call.parameters.parsed("vault")?;
    let links = call.door.links_seen_in(call.reading(&vault)?);
    Ok(json!({ "broken": links.broken(&vault, call.parameters.text("filter").unwrap_or_default())?.to_wire() }))
}

pub(crate) fn move_notes(call: &Call<'_>) -> Result<Value> {
    let (request, moves, only) = parse_moves(&call.body, &call.token.name)?;
    let links = call.door.links_seen_in(call.writing(vault_of(&moves)?)?);
    Ok(links.move_notes(&request.through(&call.token.name), &moves, only.as_deref())?.to_wire())
}

pub(crate) fn preview_moves(call: &Call<'_>) -> Result<Value> {
    let (_, moves, only) = parse_moves(&call.body, &call.token.name)?;
    let links = call.door.links_seen_in(call.writing(vault_of(&moves)?)?);
    Ok(links.preview_moves(&moves, only.as_deref())?.to_wire())
}
