//! Browsing, reading and editing notes.

use serde_json::{Value, json};
use soulfs_door::operations::{BatchBody, FindSpelling, ListFolder, ListVaults, Names, WriteBatch};
use soulfs_door::{Capability, Change, Expect, Note, NoteId, Result, VaultName, decode_text, diff, limits};

use super::ask::{Ask, if_found, shown_diff};
use super::markdown;
use super::retype::{as_typed, retyped};

const FOLDER_PAGE: usize = 100;

pub(super) fn overview(ask: &Ask<'_>) -> Result<Value> {
    let vault = |name: &VaultName| {
        let is_doctrine = name == ask.vault.doctrine();
        let wanted = format!("{}.md", if is_doctrine { "instructions" } else { name.slug() });
        // Only a place to start, so the lack of an offline copy is no failure.
        let spelling = ask.run(FindSpelling { vault: name.clone(), name: wanted }).ok();
        let path = spelling.and_then(|spelling| spelling.path).filter(|path| !path.contains('/'));
        let front = path.and_then(|path| name.note(&path).ok());
        json!({ "name": name, "front": front, "is_doctrine": is_doctrine })
    };
    Ok(json!({
        "vaults": ask.run(ListVaults {})?.vaults.iter().map(vault).collect::<Vec<_>>(),
        "has_history": ask.vault.capabilities().has(Capability::DurableHistory),
        "store": ask.door.store()?.kind.as_str(),
        "owner": ask.owner.name,
    }))
}

pub(super) fn folder(ask: &Ask<'_>) -> Result<Value> {
    let [path, after] = ["folder", "after"].map(|name| ask.optional(name).unwrap_or_default().to_owned());
    let Names { mut names } =
        ask.run(ListFolder { vault: ask.parsed("vault")?, path, after, count: Some(FOLDER_PAGE + 1) })?;
    let more = names.len() > FOLDER_PAGE;
    names.truncate(FOLDER_PAGE);
    Ok(json!({ "names": names, "more": more }))
}

/// Only the revision, if it is the one that the page `has`.
pub(super) fn note(ask: &Ask<'_>) -> Result<Value> {
    let note = ask.read(&ask.parsed("id")?)?;
    let revision = note.revision.to_string();
    if ask.optional("has") == Some(&revision) {
        return Ok(json!({ "revision": revision }));
    }
    let text = as_typed(&note.text()?);
    let page = markdown::render_alone(&note.id, &text);
    Ok(json!({ "revision": revision, "size": note.bytes.len(), "page": page, "text": text }))
}

pub(super) fn preview(ask: &Ask<'_>) -> Result<Value> {
    Ok(json!({ "page": markdown::render_alone(&ask.parsed("id")?, ask.text("text")?) }))
}

/// The text that the owner typed, unless no note could hold it.
fn typed<'a>(ask: &'a Ask<'_>, id: &NoteId) -> Result<&'a str> {
    let text = ask.text("text")?;
    if text.len() > limits::NOTE_BYTES {
        return Err(limits::note_too_large(id));
    }
    decode_text(text.as_bytes()).map(|_| text)
}

/// Makes a change, unless the note is no longer at the revision that the page has as its `base`.
fn write(ask: &Ask<'_>, change: Change) -> Result<Value> {
    let expect = ask.optional("base").map_or(Ok(Expect::Absent), |revision| revision.parse().map(Expect::Revision))?;
    Ok(json!(ask.run(WriteBatch {
        body: BatchBody::new(ask.request(), vec![change.expecting(expect)]).allowing_secrets(true)
    })?))
}

/// If the note has moved on from `base`, the write fails, so it does not matter that its bytes were used here.
pub(super) fn save(ask: &Ask<'_>) -> Result<Value> {
    let id: NoteId = ask.parsed("id")?;
    let stored = if_found(ask.read(&id))?.map(|note| note.bytes).unwrap_or_default();
    let bytes = retyped(&stored, typed(ask, &id)?);
    write(ask, Change::put(id, bytes))
}

pub(super) fn delete(ask: &Ask<'_>) -> Result<Value> {
    write(ask, Change::delete(ask.parsed("id")?))
}

/// How the note and the owner's text have each moved from the text that the editor `began` with. That text comes from
/// the page, since a store need not keep old revisions.
pub(super) fn conflict(ask: &Ask<'_>) -> Result<Value> {
    let id: NoteId = ask.parsed("id")?;
    let (name, began, mine) = (id.to_string(), ask.text("began")?.as_bytes(), typed(ask, &id)?.as_bytes());
    let note = if_found(ask.read(&id))?;
    let theirs = note.as_ref().map(Note::text).transpose()?.map(|text| as_typed(&text));
    let merged = theirs.as_ref().and_then(|theirs| diff::merge(&name, began, theirs.as_bytes(), mine).ok());
    Ok(json!({
        "revision": note.map(|note| note.revision),
        "their_change": shown_diff(&name, Some(began), theirs.as_ref().map(String::as_bytes)),
        "my_change": shown_diff(&name, Some(began), Some(mine)),
        "merged": merged.and_then(|bytes| String::from_utf8(bytes).ok()),
        "theirs": theirs,
    }))
}
