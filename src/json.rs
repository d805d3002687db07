//! The JSON shapes that only commands have. Programs rely on them: add fields, never rename or remove one.

use serde_json::{Value, json};
use soulfs_door::{Card, NoteId, Revision};

pub(crate) fn revision(revision: Option<Revision>) -> Value {
    json!(revision.map(|revision| revision.to_string()))
}

pub(crate) fn stat(id: &NoteId, revision: Revision, size: u64) -> Value {
    json!({ "id": id.to_string(), "revision": revision.to_string(), "size": size })
}

pub(crate) fn card(card: &Card) -> Value {
    let Card { text, digest, documents, bytes, path, command, offline, .. } = card;
    json!({
        "text": text, "digest": digest, "documents": documents, "bytes": bytes,
        "path": path, "command": command, "offline": offline,
    })
}
