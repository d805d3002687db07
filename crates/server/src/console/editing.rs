//! Saving and deleting a note, and what to do when it has changed meanwhile.

use serde::Deserialize;
use serde_json::{Value, json};
use soulfs_door::diff::{self, MergePart};
use soulfs_door::operations::{BatchBody, ReadBlame, ReadHistory, RequestBody, WriteBatch};
use soulfs_door::{Capability, Change, Error, ErrorCode, Expect, Note, NoteId, Result, Revision, decode_text, limits};

use super::ask::{Ask, if_found, invalid, shown_diff};
use super::markdown;
use super::retype::{as_typed, retyped};

/// A save whose answer never reached the page.
#[derive(Deserialize)]
struct UnansweredSave {
    request: String,
    text: String,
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
fn write(ask: &Ask<'_>, change: Change) -> Result<()> {
    let expect = ask.optional("base").map_or(Ok(Expect::Absent), |revision| revision.parse().map(Expect::Revision))?;
    let request = RequestBody { request_id: ask.optional("request").map(str::to_owned), ..ask.request() };
    let body = BatchBody::new(request, vec![change.expecting(expect)]).allowing_secrets(true);
    ask.run(WriteBatch { body }).map(drop).map_err(in_the_pages_words)
}

/// The store tells a program to expect another revision, which a person at the page cannot do.
fn in_the_pages_words(error: Error) -> Error {
    if error.code() != ErrorCode::RevisionConflict {
        return error;
    }
    let hint = "nothing was done; look at it as it is now, and try again";
    let reworded = Error::new(error.code(), "the note has changed since it was shown", hint);
    error.details().fold(reworded, |reworded, (name, value)| reworded.with(name.to_owned(), value.clone()))
}

/// If the note has moved on from `base`, the write fails, so it does not matter that its bytes were used here.
pub(super) fn save(ask: &Ask<'_>) -> Result<Value> {
    let id: NoteId = ask.parsed("id")?;
    let stored = if_found(ask.read(&id))?;
    let bytes = retyped(stored.as_ref().map_or(&[], |note| &note.bytes), typed(ask, &id)?);
    let revision = Revision::of(&bytes);
    let is_changed = stored.is_none_or(|note| note.revision != revision);
    if is_changed {
        write(ask, Change::put(id, bytes))?;
    }
    Ok(json!({ "revision": revision, "is_changed": is_changed }))
}

pub(super) fn delete(ask: &Ask<'_>) -> Result<Value> {
    write(ask, Change::delete(ask.parsed("id")?)).map(|()| json!({}))
}

/// How the note and the owner's text have each moved from the text that they have in common: the one that the editor
/// `began` with, or a later save of its own. That text comes from the page, since a store need not keep old revisions.
pub(super) fn conflict(ask: &Ask<'_>) -> Result<Value> {
    let id: NoteId = ask.parsed("id")?;
    let (name, mine) = (id.to_string(), typed(ask, &id)?);
    let note = if_found(ask.read(&id))?;
    let theirs = note.as_ref().map(Note::text).transpose()?.map(|text| as_typed(&text));
    let saved = last_save_that_landed(ask, &id, theirs.as_deref())?;
    let common = saved.as_deref().unwrap_or(ask.text("began")?);
    let merge = |theirs: &String| diff::merge(&name, common.as_bytes(), theirs.as_bytes(), mine.as_bytes()).ok();
    let merged = theirs.as_ref().and_then(merge).and_then(|bytes| String::from_utf8(bytes).ok());
    let parts = match (&theirs, &merged) {
        (Some(theirs), None) => Some(parts_with_actors(ask, &id, [common, theirs, mine])?),
        _ => None,
    };
    Ok(json!({
        "revision": note.map(|note| note.revision),
        "is_own_save": saved.is_some() && saved == theirs,
        "their_change": shown_diff(&name, Some(common.as_bytes()), theirs.as_ref().map(String::as_bytes)),
        "my_change": shown_diff(&name, Some(common.as_bytes()), Some(mine.as_bytes())),
        "merged": merged,
        "parts": parts,
        "theirs": theirs,
    }))
}

/// The text of the newest `unanswered` save that the store did take.
fn last_save_that_landed(ask: &Ask<'_>, id: &NoteId, current: Option<&str>) -> Result<Option<String>> {
    let saves = Option::<Vec<UnansweredSave>>::deserialize(&ask.fields["unanswered"])
        .map_err(|cause| invalid(format!("the earlier saves cannot be read: {cause}")))?
        .unwrap_or_default();
    let mut entries = Vec::new();
    if !saves.is_empty() && has_history(ask) {
        entries = if_found(ask.run(ReadHistory { id: id.clone(), limit: None }))?.map_or(entries, |it| it.entries);
    }
    let has_landed = |save: &UnansweredSave| {
        current == Some(&save.text) || entries.iter().any(|entry| entry.request_id == save.request)
    };
    Ok(saves.into_iter().rfind(has_landed).map(|save| save.text))
}

fn has_history(ask: &Ask<'_>) -> bool {
    ask.vault.capabilities().has(Capability::DurableHistory)
}

/// The merged text in parts. A clash names the actor of their line, where history tells it.
fn parts_with_actors(ask: &Ask<'_>, id: &NoteId, [common, theirs, mine]: [&str; 3]) -> Result<Vec<Value>> {
    let blamed = if has_history(ask) { ask.run(ReadBlame { id: id.clone() })?.lines } else { Vec::new() };
    let their_lines: Vec<_> = theirs.lines().collect();
    // The note may have been written again since it was read.
    let actor_of = |number: usize| {
        let line = blamed.get(number - 1).filter(|line| their_lines.get(number - 1) == Some(&&*line.text))?;
        Some(&line.actor)
    };
    let part = |part| match part {
        MergePart::Settled(text) => json!(text),
        MergePart::Clash { current, incoming, line } => {
            json!({ "theirs": current, "mine": incoming, "actor": line.and_then(actor_of) })
        }
    };
    Ok(diff::merge_in_parts(common, theirs, mine).into_iter().map(part).collect())
}
