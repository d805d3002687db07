//! Each route's work: read the parameters, call the vault, and give its answer its shape.

use std::time::SystemTime;

use serde_json::{Value, json};
use soulfs_door::wire::{self, Wire};
use soulfs_door::{
    Confirmation, Error, ErrorCode, Event, Events, IdentityRequest, NoteId, Result, Reversal, SearchQuery, UndoTarget,
    VaultName,
};

use crate::call::Call;

/// A page of events ends at this many batches, or once it has this many changes.
const PAGE: (usize, usize) = (256, 10_000);

fn vault(call: &Call<'_>) -> Result<VaultName> {
    call.parameters.parsed("vault")
}

fn id(call: &Call<'_>) -> Result<NoteId> {
    call.parameters.parsed("id")
}

pub(crate) fn store(call: &Call<'_>) -> Result<Value> {
    let (doctrine, capabilities) = (call.visible().doctrine(), call.visible().capabilities());
    Ok(json!({ "doctrine": doctrine.to_wire(), "capabilities": capabilities.to_wire(), "token": call.token.name }))
}

pub(crate) fn vaults(call: &Call<'_>) -> Result<Value> {
    Ok(json!({ "vaults": call.visible().vaults()?.to_wire() }))
}

pub(crate) fn find_vault(call: &Call<'_>) -> Result<Value> {
    let vault = vault(call)?;
    call.reading(&vault)?.check_vault(&vault).map(|()| json!({ "vault": vault.to_wire() }))
}

pub(crate) fn create_vault(call: &Call<'_>) -> Result<Value> {
    let vault = vault(call)?;
    call.writing(&vault)?.create_vault(&vault).map(|()| json!({ "vault": vault.to_wire() }))
}

pub(crate) fn notes(call: &Call<'_>) -> Result<Value> {
    let (vault, filter) = (vault(call)?, call.parameters.text("filter").unwrap_or_default());
    Ok(json!({ "notes": call.reading(&vault)?.list(&vault, filter)?.to_wire() }))
}

pub(crate) fn folder(call: &Call<'_>) -> Result<Value> {
    let [folder, after] = ["path", "after"].map(|name| call.parameters.text(name).unwrap_or_default());
    let (vault, limit) = (vault(call)?, number(call, "count", Some(100))?);
    Ok(json!({ "names": call.reading(&vault)?.folder(&vault, folder, after, limit)? }))
}

pub(crate) fn timeline(call: &Call<'_>) -> Result<Value> {
    let (vault, before, limit) =
        (vault(call)?, number(call, "before", Some(u64::MAX))?, number(call, "count", Some(100))?);
    Ok(json!({ "batches": call.reading(&vault)?.timeline(&vault, before, limit)?.to_wire() }))
}

pub(crate) fn change(call: &Call<'_>) -> Result<Value> {
    let (id, seq) = (id(call)?, number(call, "seq", None)?);
    Ok(call.reading(id.vault())?.sides(&id, seq)?.to_wire())
}

fn number<T: std::str::FromStr>(call: &Call<'_>, name: &str, default: Option<T>) -> Result<T> {
    if let (None, Some(default)) = (call.parameters.text(name), default) {
        return Ok(default);
    }
    let invalid = |_| Error::new(ErrorCode::InvalidRange, format!("`{name}` is not a whole number"), "give one");
    call.parameters.required(name)?.parse().map_err(invalid)
}

pub(crate) fn note(call: &Call<'_>) -> Result<Value> {
    let id = id(call)?;
    let vault = call.reading(id.vault())?;
    let note = call.parameters.text("rev").map_or_else(|| vault.read(&id), |it| vault.read_revision(&id, &it.parse()?));
    Ok(note?.to_wire())
}

pub(crate) fn stat(call: &Call<'_>) -> Result<Value> {
    let id = id(call)?;
    Ok(call.reading(id.vault())?.stat(&id)?.to_wire())
}

pub(crate) fn spelling(call: &Call<'_>) -> Result<Value> {
    let vault = vault(call)?;
    Ok(json!({ "path": call.reading(&vault)?.stored_spelling(&vault, call.parameters.required("name")?)? }))
}

pub(crate) fn search(call: &Call<'_>) -> Result<Value> {
    let (mut query, text) = (SearchQuery::new(call.parameters.required("query")?), |name| call.parameters.text(name));
    query.vaults = text("vaults").iter().flat_map(|names| names.split(',')).map(str::parse).collect::<Result<_>>()?;
    query.vaults.iter().try_for_each(|vault| call.reading(vault).map(drop))?;
    (query.folder, query.tags) = (text("folder").map(Into::into), text("tags").into_iter().map(Into::into).collect());
    if let Some(limit) = text("limit") {
        let invalid = |_| Error::new(ErrorCode::InvalidRange, format!("{limit:.40?} is not a limit"), "give a count");
        query.limit = limit.parse().map_err(invalid)?;
    }
    Ok(json!({ "hits": call.door.search_seen_in(call.visible(), &query)?.to_wire() }))
}

pub(crate) fn history(call: &Call<'_>) -> Result<Value> {
    let id = id(call)?;
    Ok(json!({ "entries": call.reading(id.vault())?.history(&id)?.to_wire() }))
}

pub(crate) fn held(call: &Call<'_>) -> Result<Value> {
    let vault = vault(call)?;
    Ok(json!({ "held": call.reading(&vault)?.held(&vault)?.to_wire() }))
}

pub(crate) fn identity(call: &Call<'_>) -> Result<Value> {
    let (mut request, text) = (IdentityRequest::default(), |name| call.parameters.text(name).map(str::to_owned));
    (request.harness, request.preset) = (text("harness"), text("preset"));
    request.soul = call.parameters.text("soul").map(str::parse).transpose()?;
    if let Some(soul) = &request.soul {
        // A guest may be named by its bare name.
        let guest = VaultName::guest(soul.as_str()).ok().filter(|guest| call.token.rights.may_read(guest));
        call.reading(guest.as_ref().unwrap_or(soul))?;
    }
    Ok(call.door.with_old_roots(call.visible().load_identity(&request)?)?.to_wire())
}

pub(crate) fn events(call: &Call<'_>) -> Result<Value> {
    Ok(json!({ "events": page(&mut follow(call)?)?.to_wire() }))
}

/// The batches after the call's cursor.
pub(crate) fn follow(call: &Call<'_>) -> Result<Events> {
    let vault = vault(call)?;
    let since = call.parameters.last_event_id.as_deref().or(call.parameters.text("since")).unwrap_or("0");
    let since = since.parse().map_err(|_| {
        Error::new(ErrorCode::InvalidRange, format!("{since:.40?} is not a batch's number"), "give 0 for all of them")
    })?;
    call.reading(&vault)?.events(&vault, since)
}

pub(crate) fn page(events: &mut Events) -> Result<Vec<Event>> {
    let (mut page, mut changes) = (Vec::new(), 0);
    while page.len() < PAGE.0
        && changes < PAGE.1
        && let Some(event) = events.next().transpose()?
    {
        changes += event.changes.len();
        page.push(event);
    }
    Ok(page)
}

pub(crate) fn write_batch(call: &Call<'_>) -> Result<Value> {
    let (request, changes) = call.request(true)?;
    Ok(call.writing(wire::vault_of(&changes)?)?.write_batch(&request, &changes)?.to_wire())
}

pub(crate) fn rehearse_batch(call: &Call<'_>) -> Result<Value> {
    let (request, changes) = call.request(true)?;
    call.writing(wire::vault_of(&changes)?)?.rehearse_batch(&request, &changes).map(|()| json!({ "ok": true }))
}

/// The preview that the caller confirms, if any.
fn shown(call: &Call<'_>) -> Result<Option<Confirmation>> {
    call.parameters.text("confirm").map(str::parse).transpose()
}

fn preview(reversals: Vec<Reversal>) -> Value {
    json!({ "reversals": reversals.to_wire(), "confirm": Confirmation::of_reversals(&reversals).to_string() })
}

pub(crate) fn restore(call: &Call<'_>) -> Result<Value> {
    let (id, revision) = (id(call)?, call.parameters.parsed("rev")?);
    Ok(call.writing(id.vault())?.restore_as_shown(&call.request(false)?.0, &id, &revision, shown(call)?)?.to_wire())
}

pub(crate) fn preview_restore(call: &Call<'_>) -> Result<Value> {
    let (id, revision) = (id(call)?, call.parameters.parsed("rev")?);
    call.reading(id.vault())?.preview_restore(&id, &revision).map(preview)
}

pub(crate) fn undo(call: &Call<'_>) -> Result<Value> {
    let name = vault(call)?;
    let (vault, request) = (call.writing(&name)?, call.request(false)?.0);
    Ok(vault.undo_as_shown(&request, &name, &undo_target(call)?, shown(call)?)?.to_wire())
}

pub(crate) fn preview_undo(call: &Call<'_>) -> Result<Value> {
    let vault = vault(call)?;
    call.reading(&vault)?.preview_undo(&vault, &undo_target(call)?).map(preview)
}

fn undo_target(call: &Call<'_>) -> Result<UndoTarget> {
    let time = |text: &str| {
        let invalid = || Error::new(ErrorCode::InvalidRange, format!("{text:.80?} is not a time"), "use RFC 3339");
        SystemTime::from_wire(&json!(text)).ok_or_else(invalid)
    };
    match ["request", "by", "since"].map(|name| call.parameters.text(name)) {
        [Some(id), None, None] => Ok(UndoTarget::Request(id.to_owned())),
        [None, Some(name), since] => {
            Ok(UndoTarget::Actor { name: name.to_owned(), since: since.map(time).transpose()? })
        }
        _ => {
            let hint = "give either `request`, or `by` with an optional `since`";
            Err(Error::new(ErrorCode::InvalidConfig, "the batches to undo are not named in one way", hint))
        }
    }
}

/// Its count is of every vault's batches, so only a token for them all may have it.
pub(crate) fn seal(call: &Call<'_>) -> Result<Value> {
    let vault = call.allowed(call.token.rights.all, format_args!("seal, which is for every vault"))?;
    Ok(json!({ "sealed": vault.seal(call.parameters.text("label"))? }))
}
