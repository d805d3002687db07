//! The value that a key is set to, as a writer sends it.

use std::fmt;

use serde::de::{Deserialize, Deserializer, Error, SeqAccess, Visitor};
use serde_json::Value;

use crate::limits::FRONT_MATTER_BYTES;

/// What a key is set to.
#[derive(Clone, Debug)]
pub(crate) enum KeyValue {
    /// What a person would type after the colon, where `true` is a truth value and `3` a number.
    Typed(String),
    /// JSON for a text, a number, a truth value, or a list of those.
    Json(String),
}

impl KeyValue {
    pub(crate) fn as_sent(&self) -> &str {
        match self {
            Self::Typed(sent) | Self::Json(sent) => sent,
        }
    }

    /// The value with its type. What is typed over a value that `was_quoted` stays a text.
    pub(crate) fn to_json(&self, was_quoted: bool) -> Value {
        let parsed = serde_json::from_str::<Value>(self.as_sent());
        match (self, parsed) {
            (Self::Json(_), Ok(value)) => value,
            // `1.10` would come back as another text, so it is taken for no number.
            (Self::Typed(text), Ok(value @ (Value::Bool(_) | Value::Number(_))))
                if !was_quoted && value.to_string().as_str() == text =>
            {
                value
            }
            _ => Value::from(self.as_sent()),
        }
    }
}

/// The field `value` of a change.
impl serde::Serialize for KeyValue {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        self.to_json(false).serialize(serializer)
    }
}

/// The field `value` of a change. It is read straight into JSON text, so that memory follows the size of the input.
impl<'de> Deserialize<'de> for KeyValue {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_any(AsJson { is_item: false }).map(Self::Json)
    }
}

/// An item of a list, as JSON.
struct ListItem(String);

impl<'de> Deserialize<'de> for ListItem {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_any(AsJson { is_item: true }).map(Self)
    }
}

struct AsJson {
    is_item: bool,
}

impl<'de> Visitor<'de> for AsJson {
    type Value = String;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a text, a number, true or false, or a list of those")
    }

    fn visit_bool<E>(self, value: bool) -> Result<String, E> {
        Ok(value.to_string())
    }

    fn visit_i64<E>(self, value: i64) -> Result<String, E> {
        Ok(value.to_string())
    }

    fn visit_u64<E>(self, value: u64) -> Result<String, E> {
        Ok(value.to_string())
    }

    fn visit_f64<E>(self, value: f64) -> Result<String, E> {
        Ok(Value::from(value).to_string())
    }

    fn visit_str<E>(self, value: &str) -> Result<String, E> {
        Ok(Value::from(value).to_string())
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut list: A) -> Result<String, A::Error> {
        if self.is_item {
            return Err(A::Error::custom("a list cannot hold a list"));
        }
        let (mut items, mut bytes) = (Vec::new(), 0);
        while let Some(ListItem(item)) = list.next_element()? {
            bytes += item.len();
            if bytes > FRONT_MATTER_BYTES {
                return Err(A::Error::custom("the list is larger than 64 KiB, the limit for front matter"));
            }
            items.push(item);
        }
        Ok(format!("[{}]", items.join(",")))
    }
}
