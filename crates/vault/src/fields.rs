//! A change as JSON, which is how `soulfs batch`, the MCP tool and the HTTP API all spell one.

use std::borrow::Cow;

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use schemars::{JsonSchema, Schema, SchemaGenerator};
use serde::{Deserialize, Deserializer, Serialize, Serializer};
use soulfs_vfs::Result;

use crate::batch::{Change, ChangeOp};
use crate::id::NoteId;
use crate::json::invalid;
use crate::json::{self, Bytes, Strict};

const OPS: [&str; 5] = ["put", "append", "edit", "delete", "move"];
const SHAPE: &str = r#"a change looks like {"op": "put", "id": "soul://ada/a.md", "text": "..."}"#;

/// One change to one note. A field that its `op` does not use is an error, and a null counts as left out.
#[derive(Serialize, Deserialize, JsonSchema)]
#[schemars(deny_unknown_fields)]
struct ChangeFields {
    #[schemars(extend("enum" = OPS))]
    op: String,
    id: NoteId,
    /// A revision, `absent` (the default for put) or `any`.
    expect: Option<String>,
    /// For put and append.
    text: Option<String>,
    /// In place of `text`.
    base64: Option<String>,
    /// For edit: text that occurs exactly once.
    old: Option<String>,
    /// For edit.
    new: Option<String>,
    /// For move.
    #[schemars(with = "Option<NoteId>")]
    to: Option<String>,
    /// For append: add just these bytes, and start no new line.
    raw: Option<bool>,
}

impl ChangeFields {
    fn of(change: &Change) -> Self {
        let bare = Self {
            op: change.name().to_owned(),
            id: change.id.clone(),
            expect: Some(change.expect.spelled()),
            text: None,
            base64: None,
            old: None,
            new: None,
            to: None,
            raw: matches!(change.op, ChangeOp::Append(_)).then_some(true),
        };
        match &change.op {
            // Base64 has a known size, where JSON's escapes can make a text six times as long.
            ChangeOp::Put(bytes) | ChangeOp::Append(bytes) | ChangeOp::AppendOnNewLine(bytes) => {
                Self { base64: Some(STANDARD.encode(bytes)), ..bare }
            }
            ChangeOp::Edit { old, new } => Self { old: Some(old.clone()), new: Some(new.clone()), ..bare },
            ChangeOp::Move { to } => Self { to: Some(to.to_string()), ..bare },
            ChangeOp::Delete => bare,
        }
    }

    /// Takes out the fields that the op uses, and refuses any that is left.
    fn into_change(mut self) -> Result<Change> {
        let id = self.id.clone();
        let change = match self.op.as_str() {
            "put" => Change::put(id, self.take_bytes()?),
            "append" if self.raw.take() == Some(true) => Change::append(id, self.take_bytes()?),
            "append" => Change::append_on_new_line(id, self.take_bytes()?),
            "edit" => Change::edit(id, take(&mut self.old, "old")?, take(&mut self.new, "new")?),
            "delete" => Change::delete(id),
            "move" => Change::rename(id, take(&mut self.to, "to")?.parse()?),
            op => return Err(json::unknown("op", op, &OPS)),
        };
        match (self.first_left(), &self.expect) {
            (Some(key), _) => Err(invalid(&format!("`{}` takes no `{key}`", self.op), "remove it, or use another op")),
            (None, Some(expect)) => Ok(Change { expect: expect.parse()?, ..change }),
            (None, None) => Ok(change),
        }
    }

    fn take_bytes(&mut self) -> Result<Vec<u8>> {
        match (self.text.take(), self.base64.take()) {
            (Some(text), None) => Bytes::Text(text).decode(),
            (None, Some(encoded)) => Bytes::Base64(encoded).decode(),
            _ => Err(invalid("the change needs exactly one of `text` and `base64`", SHAPE)),
        }
    }

    fn first_left(&self) -> Option<&'static str> {
        let fields = [
            ("text", self.text.is_some()),
            ("base64", self.base64.is_some()),
            ("old", self.old.is_some()),
            ("new", self.new.is_some()),
            ("to", self.to.is_some()),
            ("raw", self.raw == Some(true)),
        ];
        fields.into_iter().find_map(|(key, is_left)| is_left.then_some(key))
    }
}

fn take(field: &mut Option<String>, key: &str) -> Result<String> {
    field.take().ok_or_else(|| invalid(&format!("the change has no `{key}`"), SHAPE))
}

impl Serialize for Change {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        ChangeFields::of(self).serialize(serializer)
    }
}

impl<'de> Deserialize<'de> for Change {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        ChangeFields::deserialize(Strict::new(deserializer))?.into_change().map_err(json::refuse)
    }
}

impl JsonSchema for Change {
    fn schema_name() -> Cow<'static, str> {
        "Change".into()
    }

    fn json_schema(generator: &mut SchemaGenerator) -> Schema {
        ChangeFields::json_schema(generator)
    }
}
