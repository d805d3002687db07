//! Batches and their requests as JSON, read without building a tree, so that memory follows the size of the text.

use std::cell::Cell;
use std::fmt;

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use serde::de::{self, DeserializeSeed, Deserializer, MapAccess, SeqAccess, Visitor};
use serde_json::{Value, json};
use soulfs_vfs::{Error, ErrorCode, Result, decode_text};

use super::Wire;
use crate::batch::Op;
use crate::{Change, ChangeFields, Request, VaultName, limits};

const SHAPE: &str = r#"a batch looks like {"changes": [{"op": "put", "id": "soul://ada/a.md", "text": "..."}]}"#;

/// A failure with its own name, kept beside serde's error, which can carry only a position.
type Named = Cell<Option<Error>>;

/// The keys beside `changes`, with their texts.
type Labels = Vec<(String, Option<String>)>;

/// Reads `{"changes": [...]}`.
pub fn parse_batch(bytes: &[u8]) -> Result<Vec<Change>> {
    parse(bytes, &["changes"]).map(|(changes, _)| changes)
}

/// Reads what [`request_body`] or, `with_changes`, [`batch_body`] makes. Without an actor, it is the `sender`'s.
pub fn parse_request(bytes: &[u8], with_changes: bool, sender: &str) -> Result<(Request, Vec<Change>)> {
    let keys = ["changes", "request_id", "actor", "message"];
    let (changes, labels) = parse(bytes, &keys[usize::from(!with_changes)..])?;
    let label = |key: &str| labels.iter().find(|(name, _)| name == key).and_then(|(_, text)| text.as_deref());
    let mut request = Request::new(label("actor").unwrap_or(sender))?.with_message(label("message").unwrap_or(""));
    if let Some(id) = label("request_id") {
        request = request.with_id(id);
    }
    request.validate().map(|()| (request, changes))
}

/// The one vault that a valid batch is for.
pub fn vault_of(changes: &[Change]) -> Result<&VaultName> {
    crate::batch::validate(changes)
}

/// Who writes, why, and under which id.
pub fn request_body(request: &Request) -> Value {
    json!({ "request_id": request.id, "actor": request.actor, "message": request.message })
}

/// A request with its changes, just as they were sent.
pub fn batch_body(request: &Request, changes: &[Change]) -> Value {
    let mut body = request_body(request);
    body["changes"] = changes.iter().map(change_fields).collect();
    body
}

fn change_fields(change: &Change) -> Value {
    let mut fields = json!({ "op": change.content().0, "id": change.id.to_wire(), "expect": change.expect.spelled() });
    match &change.op {
        // Base64 has a known size, where JSON's escapes can make a text six times as long.
        Op::Put(bytes) | Op::Append(bytes) | Op::AppendOnNewLine(bytes) => {
            fields["base64"] = Value::String(STANDARD.encode(bytes))
        }
        Op::Edit { old, new } => (fields["old"], fields["new"]) = (json!(old), json!(new)),
        Op::Move { to } => fields["to"] = to.to_wire(),
        Op::Delete => {}
    }
    if matches!(change.op, Op::Append(_)) {
        fields["raw"] = json!(true);
    }
    fields
}

fn parse(bytes: &[u8], keys: &[&str]) -> Result<(Vec<Change>, Labels)> {
    let text =
        decode_text(bytes).map_err(|error| invalid(format!("the batch is {}", error.message()), "save it as UTF-8"))?;
    let named = Named::default();
    let mut parser = serde_json::Deserializer::from_str(&text);
    let parsed = parser.deserialize_map(Batch(&named, keys)).and_then(|changes| parser.end().map(|()| changes));
    parsed.map_err(|cause| {
        let error = match named.take() {
            Some(error) => error.about(format!("line {}", cause.line())),
            None => invalid(format!("the batch cannot be read: {:.300}", cause.to_string()), SHAPE),
        };
        error.with("line", cause.line())
    })
}

fn invalid(message: String, hint: &str) -> Error {
    Error::new(ErrorCode::InvalidBatch, message, hint)
}

fn fail<E: de::Error>(named: &Named, error: Error) -> E {
    named.set(Some(error));
    E::custom("")
}

struct Batch<'a>(&'a Named, &'a [&'a str]);

impl<'de> Visitor<'de> for Batch<'_> {
    type Value = (Vec<Change>, Labels);

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("an object with `changes`")
    }

    fn visit_map<A: MapAccess<'de>>(self, mut map: A) -> Result<Self::Value, A::Error> {
        let (mut changes, mut labels) = (None, Labels::new());
        while let Some(key) = map.next_key::<String>()? {
            let repeated = if key == "changes" { changes.is_some() } else { labels.iter().any(|it| it.0 == key) };
            ChangeFields::check_among(&key, self.1, repeated).map_err(|error| fail(self.0, error))?;
            match key.as_str() {
                "changes" => changes = Some(map.next_value_seed(Changes(self.0))?),
                _ => labels.push((key, map.next_value()?)),
            }
        }
        let changes = changes.or_else(|| (!self.1.contains(&"changes")).then(Vec::new));
        Ok((changes.ok_or_else(|| de::Error::missing_field("changes"))?, labels))
    }
}

struct Changes<'a>(&'a Named);

impl<'de> DeserializeSeed<'de> for Changes<'_> {
    type Value = Vec<Change>;

    fn deserialize<D: Deserializer<'de>>(self, parser: D) -> Result<Self::Value, D::Error> {
        parser.deserialize_seq(self)
    }
}

impl<'de> Visitor<'de> for Changes<'_> {
    type Value = Vec<Change>;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a list of changes")
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut list: A) -> Result<Self::Value, A::Error> {
        let mut changes = Vec::new();
        while let Some(change) = list.next_element_seed(OneChange(self.0))? {
            if changes.len() == limits::BATCH_CHANGES {
                return Err(fail(self.0, limits::too_many_changes()));
            }
            changes.push(change);
        }
        Ok(changes)
    }
}

struct OneChange<'a>(&'a Named);

impl<'de> DeserializeSeed<'de> for OneChange<'_> {
    type Value = Change;

    fn deserialize<D: Deserializer<'de>>(self, parser: D) -> Result<Change, D::Error> {
        parser.deserialize_map(self)
    }
}

impl<'de> Visitor<'de> for OneChange<'_> {
    type Value = Change;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a change, as an object with `op` and `id`")
    }

    fn visit_map<A: MapAccess<'de>>(self, mut map: A) -> Result<Change, A::Error> {
        let mut fields = ChangeFields::default();
        while let Some(key) = map.next_key::<String>()? {
            fields.check_key(&key).map_err(|error| fail(self.0, error))?;
            if ChangeFields::is_flag(&key) {
                fields.push_flag(key, map.next_value::<Option<bool>>()? == Some(true));
            } else {
                fields.push(key, map.next_value()?);
            }
        }
        fields.into_change().map_err(|error| fail(self.0, error))
    }
}
