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
use crate::parts::{KeyValue, PartEdit};

impl Change {
    /// Each `op` that a change can have in JSON.
    #[doc(hidden)]
    pub const OPS: [&'static str; 10] = [
        "put",
        "append",
        "edit",
        "delete",
        "move",
        "replace_section",
        "append_section",
        "remove_section",
        "set_key",
        "remove_key",
    ];
}
const SHAPE: &str = r#"a change looks like {"op": "put", "id": "soul://ada/a.md", "text": "..."}"#;

/// One change to one note. A field that its `op` does not use is an error, and a null counts as left out.
#[derive(Serialize, Deserialize, JsonSchema)]
#[schemars(deny_unknown_fields)]
struct ChangeFields {
    #[schemars(extend("enum" = Change::OPS))]
    op: String,
    id: NoteId,
    /// A revision, `absent` (the default for put) or `any`.
    expect: Option<String>,
    /// For put, append, replace_section and append_section. For set_key, the value as a person would type it.
    text: Option<String>,
    /// For put and append, in place of `text`.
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
    /// For the ops on a section: its heading, or a path such as `Plans > June`.
    #[serde(skip_serializing_if = "Option::is_none")]
    section: Option<String>,
    /// For set_key and remove_key: a top-level key of the front matter.
    #[serde(skip_serializing_if = "Option::is_none")]
    key: Option<String>,
    /// For set_key, in place of `text`: a text, a number, a truth value, or a list of those.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[schemars(with = "Option<serde_json::Value>")]
    value: Option<KeyValue>,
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
            section: None,
            key: None,
            value: None,
        };
        match &change.op {
            // Base64 has a known size, where JSON's escapes can make a text six times as long.
            ChangeOp::Put(bytes) | ChangeOp::Append(bytes) | ChangeOp::AppendOnNewLine(bytes) => {
                Self { base64: Some(STANDARD.encode(bytes)), ..bare }
            }
            ChangeOp::Edit { old, new } => Self { old: Some(old.clone()), new: Some(new.clone()), ..bare },
            ChangeOp::Move { to } => Self { to: Some(to.to_string()), ..bare },
            ChangeOp::EditPart(edit) => bare.with_part(edit.clone()),
            ChangeOp::Delete => bare,
        }
    }

    fn with_part(self, edit: PartEdit) -> Self {
        match edit {
            PartEdit::ReplaceSection { section, text } | PartEdit::AppendSection { section, text } => {
                Self { section: Some(section), text: Some(text), ..self }
            }
            PartEdit::RemoveSection { section } => Self { section: Some(section), ..self },
            PartEdit::SetKey { key, value: KeyValue::Typed(text) } => Self { key: Some(key), text: Some(text), ..self },
            PartEdit::SetKey { key, value } => Self { key: Some(key), value: Some(value), ..self },
            PartEdit::RemoveKey { key } => Self { key: Some(key), ..self },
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
            "replace_section" => {
                Change::replace_section(id, take(&mut self.section, "section")?, take(&mut self.text, "text")?)
            }
            "append_section" => {
                Change::append_section(id, take(&mut self.section, "section")?, take(&mut self.text, "text")?)
            }
            "remove_section" => Change::remove_section(id, take(&mut self.section, "section")?),
            "set_key" => {
                let key = take(&mut self.key, "key")?;
                Change::edit_part(id, PartEdit::SetKey { key, value: self.take_value()? })
            }
            "remove_key" => Change::remove_key(id, take(&mut self.key, "key")?),
            op => return Err(json::unknown("op", op, &Change::OPS)),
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

    fn take_value(&mut self) -> Result<KeyValue> {
        match (self.text.take(), self.value.take()) {
            (Some(text), None) => Ok(KeyValue::Typed(text)),
            (None, Some(value)) => Ok(value),
            _ => Err(invalid("`set_key` needs exactly one of `text` and `value`", "`remove_key` removes a key")),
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
            ("section", self.section.is_some()),
            ("key", self.key.is_some()),
            ("value", self.value.is_some()),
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
