//! The JSON that `soulfs batch` reads.

use std::cell::Cell;
use std::fmt;

use serde::de::{self, DeserializeSeed, Deserializer, MapAccess, SeqAccess, Visitor};
use soulfs_door::{Change, ChangeFields, Error, ErrorCode, Result, decode_text, limits};

const SHAPE: &str = r#"a batch looks like {"changes": [{"op": "put", "id": "soul://ada/a.md", "text": "..."}]}"#;

/// A failure with its own name, kept beside serde's error, which can carry only a position.
type Named = Cell<Option<Error>>;

pub(crate) fn parse(bytes: &[u8]) -> Result<Vec<Change>> {
    let text =
        decode_text(bytes).map_err(|error| invalid(format!("the batch is {}", error.message()), "save it as UTF-8"))?;
    let named = Named::default();
    let mut parser = serde_json::Deserializer::from_str(&text);
    let parsed = parser.deserialize_map(Batch(&named)).and_then(|changes| parser.end().map(|()| changes));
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

struct Batch<'a>(&'a Named);

impl<'de> Visitor<'de> for Batch<'_> {
    type Value = Vec<Change>;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("an object with `changes`")
    }

    fn visit_map<A: MapAccess<'de>>(self, mut map: A) -> Result<Self::Value, A::Error> {
        let mut changes = None;
        while let Some(key) = map.next_key::<String>()? {
            ChangeFields::check_among(&key, &["changes"], changes.is_some()).map_err(|error| fail(self.0, error))?;
            changes = Some(map.next_value_seed(Changes(self.0))?);
        }
        changes.ok_or_else(|| de::Error::missing_field("changes"))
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
            fields.push(key, map.next_value()?);
        }
        fields.into_change().map_err(|error| fail(self.0, error))
    }
}
