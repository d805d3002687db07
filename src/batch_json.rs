//! The JSON that `soulfs batch` reads. Nothing in it is ignored: a key that an operation does not use is an error.

use std::cell::Cell;
use std::fmt;

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use serde::de::{self, DeserializeSeed, Deserializer, MapAccess, SeqAccess, Visitor};
use soulfs_door::{Change, Error, ErrorCode, Expect, Result, decode_text, limits};

const SHAPE: &str = r#"a batch looks like {"changes": [{"op": "put", "id": "soul://ada/a.md", "text": "..."}]}"#;
const KEYS: [&str; 8] = ["op", "id", "expect", "text", "base64", "old", "new", "to"];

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

fn unknown(what: &str, given: &str, known: &[&str]) -> Error {
    let given = &given[..given.floor_char_boundary(80)];
    let nearest = known.iter().min_by_key(|known| strsim::osa_distance(&given.to_lowercase(), known)).unwrap_or(&"");
    invalid(
        format!("unknown {what} `{given}`"),
        &format!("did you mean `{nearest}`? The choices: {}", known.join(", ")),
    )
}

fn repeated(key: &str) -> Error {
    invalid(format!("the key `{key}` is given twice"), "give it once")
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
            match key.as_str() {
                "changes" if changes.is_some() => return Err(fail(self.0, repeated(&key))),
                "changes" => changes = Some(map.next_value_seed(Changes(self.0))?),
                _ => return Err(fail(self.0, unknown("key", &key, &["changes"]))),
            }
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
        let mut fields = Fields::default();
        while let Some(key) = map.next_key::<String>()? {
            if !KEYS.contains(&key.as_str()) {
                return Err(fail(self.0, unknown("key", &key, &KEYS)));
            } else if fields.0.iter().any(|(earlier, _)| *earlier == key) {
                return Err(fail(self.0, repeated(&key)));
            }
            fields.0.push((key, map.next_value()?));
        }
        fields.into_change().map_err(|error| fail(self.0, error))
    }
}

/// A change's keys. A null counts as left out.
#[derive(Default)]
struct Fields(Vec<(String, Option<String>)>);

impl Fields {
    fn optional(&mut self, key: &str) -> Option<String> {
        self.0.iter_mut().find(|(name, _)| name == key)?.1.take()
    }

    fn required(&mut self, key: &str) -> Result<String> {
        self.optional(key).ok_or_else(|| invalid(format!("the change has no `{key}`"), SHAPE))
    }

    fn bytes(&mut self) -> Result<Vec<u8>> {
        match (self.optional("text"), self.optional("base64")) {
            (Some(text), None) => Ok(text.into_bytes()),
            (None, Some(encoded)) => STANDARD.decode(encoded.replace(['\r', '\n'], "")).map_err(|cause| {
                invalid(format!("`base64` cannot be decoded: {cause}"), "use the standard alphabet, with padding")
            }),
            _ => Err(invalid("the change needs exactly one of `text` and `base64`".to_owned(), SHAPE)),
        }
    }

    fn into_change(mut self) -> Result<Change> {
        let (op, id) = (self.required("op")?, self.required("id")?.parse()?);
        let change = match op.as_str() {
            "put" => Change::put(id, self.bytes()?),
            "append" => Change::append(id, self.bytes()?),
            "edit" => Change::edit(id, self.required("old")?, self.required("new")?),
            "delete" => Change::delete(id),
            "move" => Change::rename(id, self.required("to")?.parse()?),
            _ => return Err(unknown("op", &op, &["put", "append", "edit", "delete", "move"])),
        };
        let change = match self.optional("expect") {
            Some(expect) => change.expecting(expect.parse::<Expect>()?),
            None => change,
        };
        match self.0.iter().find(|(_, value)| value.is_some()) {
            Some((key, _)) => Err(invalid(format!("`{op}` takes no `{key}`"), "remove it, or use another op")),
            None => Ok(change),
        }
    }
}
