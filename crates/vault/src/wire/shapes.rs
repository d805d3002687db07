//! The shape of each answer.

use serde_json::{Value, json};
use soulfs_vfs::{Detail, Encoding, Error};

use super::{Wire, with_bytes};
use crate::{
    Capabilities, Capability, Document, Event, Held, HeldKind, HistoryEntry, Identity, Note, NoteChange, NoteStat,
    Omission, Outline, Receipt, Reversal, Revision, Sides,
};

/// An object with a key for each field. Fields after a `;` do not travel, and `if` checks what has arrived.
macro_rules! as_object {
    ($($kind:ident { $($field:ident)* $(; $local:ident)? } $(if $check:expr)?,)*) => {$(
        impl Wire for $kind {
            fn to_wire(&self) -> Value {
                Value::Object([$((stringify!($field).to_owned(), self.$field.to_wire())),*].into_iter().collect())
            }

            fn from_wire(value: &Value) -> Option<Self> {
                Some(Self { $($field: Wire::from_wire(&value[stringify!($field)])?,)* $($local: None)? })
                    $(.filter($check))?
            }
        }
    )*};
}

as_object! {
    NoteStat { id revision size },
    Receipt { request_id seq replayed changes batch_id },
    HistoryEntry { seq revision actor time message request_id id token batch_id },
    Event { seq actor time message request_id changes token batch_id },
    Reversal { id before after },
    Outline { event total },
    Sides { before after },
    Omission { id cause },
    Document { id revision text } if has_its_revision,
    Identity { note harness preset presets patterns documents omissions held vaults old_roots; offline_age },
}

/// A document's text is decoded, and its revision is that of the bytes as stored.
fn has_its_revision(document: &Document) -> bool {
    let encodings = [Encoding::Utf8, Encoding::Utf8Bom, Encoding::Utf16Le, Encoding::Utf16Be];
    encodings.iter().any(|encoding| Revision::of(&encoding.encode(&document.text)) == document.revision)
}

impl Wire for Note {
    fn to_wire(&self) -> Value {
        let stat = NoteStat { id: self.id.clone(), revision: self.revision, size: self.bytes.len() as u64 };
        with_bytes(stat.to_wire(), &self.bytes)
    }

    fn from_wire(value: &Value) -> Option<Self> {
        let (NoteStat { id, revision, .. }, bytes) = (Wire::from_wire(value)?, Vec::<u8>::from_wire(value)?);
        (Revision::of(&bytes) == revision).then_some(Self { id, revision, bytes })
    }
}

impl Wire for NoteChange {
    fn to_wire(&self) -> Value {
        let mut fields = json!({ "id": self.id.to_wire(), "revision": self.revision.to_wire() });
        if let Some(from) = &self.moved_from {
            fields["moved_from"] = from.to_wire();
        }
        fields
    }

    fn from_wire(value: &Value) -> Option<Self> {
        let (id, revision) = (Wire::from_wire(&value["id"])?, Wire::from_wire(&value["revision"])?);
        Some(Self { id, revision, moved_from: Wire::from_wire(&value["moved_from"])? })
    }
}

impl Wire for Held {
    fn to_wire(&self) -> Value {
        json!({
            "id": self.id, "kind": self.kind.as_str(), "reason": self.reason,
            "base": self.base.to_wire(), "revision": self.revision.to_wire(), "other_half": self.other_half,
        })
    }

    fn from_wire(value: &Value) -> Option<Self> {
        let kinds = [HeldKind::Modified, HeldKind::Added, HeldKind::Deleted];
        let kind = kinds.into_iter().find(|kind| value["kind"] == kind.as_str())?;
        let (base, revision) = (Wire::from_wire(&value["base"])?, Wire::from_wire(&value["revision"])?);
        let mut held = Self::elsewhere(value["id"].as_str()?, kind, value["reason"].as_str()?, base, revision)?;
        held.other_half = Wire::from_wire(&value["other_half"])?;
        Some(held)
    }
}

impl Wire for Capabilities {
    fn to_wire(&self) -> Value {
        Capability::ALL.iter().map(|&it| (it.as_str(), self.has(it))).collect()
    }

    fn from_wire(value: &Value) -> Option<Self> {
        let has: Vec<_> = Capability::ALL.iter().copied().filter(|it| value[it.as_str()] == true).collect();
        value.is_object().then(|| Self::of(&has))
    }
}

impl Wire for Error {
    fn to_wire(&self) -> Value {
        let mut fields = json!({ "code": self.code().as_str(), "message": self.message(), "hint": self.hint() });
        self.details().for_each(|(name, value)| fields[name] = value.to_wire());
        json!({ "error": fields })
    }

    fn from_wire(value: &Value) -> Option<Self> {
        let fields = &value["error"];
        let error = Self::new(Wire::from_wire(&fields["code"])?, fields["message"].as_str()?, fields["hint"].as_str()?);
        let mut details = fields.as_object()?.iter().filter(|it| !["code", "message", "hint"].contains(&it.0.as_str()));
        details.try_fold(error, |error, (name, value)| Some(error.with(name.clone(), Detail::from_wire(value)?)))
    }
}

impl Wire for Detail {
    fn to_wire(&self) -> Value {
        match self {
            Self::Number(number) => json!(number),
            Self::Text(text) => json!(text),
            Self::List(values) => values.to_wire(),
            _ => Value::Null,
        }
    }

    fn from_wire(value: &Value) -> Option<Self> {
        match value {
            Value::Array(_) => Wire::from_wire(value).map(Self::List),
            Value::String(text) => Some(text.as_str().into()),
            _ => Some(value.as_u64().into()),
        }
    }
}
