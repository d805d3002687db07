//! The JSON shapes that several commands share. Programs rely on them: add fields, never rename or remove one.

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use serde_json::{Value, json};
use soulfs_door::{Card, Detail, Error, Held, NoteChange, NoteId, Receipt, Revision};

pub(crate) fn error(error: &Error) -> Value {
    let mut fields = json!({ "code": error.code().as_str(), "message": error.message(), "hint": error.hint() });
    error.details().for_each(|(name, value)| fields[name] = detail(value));
    json!({ "error": fields })
}

fn detail(value: &Detail) -> Value {
    match value {
        Detail::Number(number) => json!(number),
        Detail::Text(text) => json!(text),
        Detail::List(values) => values.iter().map(detail).collect(),
        _ => Value::Null,
    }
}

pub(crate) fn revision(revision: Option<Revision>) -> Value {
    json!(revision.map(|revision| revision.to_string()))
}

pub(crate) fn stat(id: &NoteId, revision: Revision, size: u64) -> Value {
    json!({ "id": id.to_string(), "revision": revision.to_string(), "size": size })
}

/// Adds `text`, or `base64` for bytes that are not UTF-8, so that a `put` of either stores the same bytes.
pub(crate) fn with_bytes(mut fields: Value, bytes: &[u8]) -> Value {
    match str::from_utf8(bytes) {
        Ok(text) => fields["text"] = json!(text),
        Err(_) => fields["base64"] = json!(STANDARD.encode(bytes)),
    }
    fields
}

pub(crate) fn changes(changes: &[NoteChange]) -> Value {
    let change = |change: &NoteChange| {
        let mut fields = json!({ "id": change.id.to_string(), "revision": revision(change.revision) });
        if let Some(from) = &change.moved_from {
            fields["moved_from"] = json!(from.to_string());
        }
        fields
    };
    changes.iter().map(change).collect()
}

pub(crate) fn receipt(receipt: &Receipt) -> Value {
    let Receipt { request_id, seq, replayed, .. } = receipt;
    json!({ "request_id": request_id, "seq": seq, "replayed": replayed, "changes": changes(&receipt.changes) })
}

pub(crate) fn card(card: &Card) -> Value {
    let Card { text, digest, documents, bytes, path, command, offline, .. } = card;
    json!({
        "text": text, "digest": digest, "documents": documents, "bytes": bytes,
        "path": path, "command": command, "offline": offline,
    })
}

pub(crate) fn held(held: &Held) -> Value {
    json!({
        "id": held.id, "kind": held.kind.as_str(), "reason": held.reason,
        "base": revision(held.base), "revision": revision(held.revision),
    })
}
