//! Reading an operation from a request: its fields from the query, and the one named `body` from the body.

use axum::extract::Query;
use axum::http::Uri;
use serde::de::value::{self, SeqDeserializer};
use serde::de::{DeserializeOwned, DeserializeSeed, Deserializer, IntoDeserializer, MapAccess, Visitor};
use soulfs_door::json::{from_bytes_with, naming_errors, refuse};
use soulfs_door::{Error, ErrorCode, Result};

const BODY: &str = "body";

/// What a client has sent to a route.
pub(crate) struct Sent<'a> {
    pub(crate) parameters: Vec<(String, String)>,
    body: Option<&'a [u8]>,
}

impl<'a> Sent<'a> {
    pub(crate) fn new(uri: &Uri, body: &'a [u8]) -> Result<Self> {
        let Query(parameters) = Query::try_from_uri(uri).map_err(unreadable)?;
        Ok(Self { parameters, body: Some(if body.is_empty() { b"{}" } else { body }) })
    }

    pub(crate) fn into_operation<O: DeserializeOwned>(self) -> Result<O> {
        naming_errors(|| O::deserialize(self)).map_err(|(cause, refusal)| refusal.unwrap_or_else(|| unreadable(cause)))
    }
}

fn unreadable(cause: impl std::fmt::Display) -> Error {
    let hint = "GET /v1/openapi.json lists each route's parameters";
    Error::new(ErrorCode::InvalidConfig, format!("the query cannot be read: {cause}"), hint)
}

impl<'de> Deserializer<'de> for Sent<'de> {
    type Error = value::Error;

    fn deserialize_struct<V: Visitor<'de>>(
        mut self,
        _name: &'static str,
        fields: &'static [&'static str],
        visitor: V,
    ) -> Result<V::Value, value::Error> {
        let known: Vec<_> = fields.iter().copied().filter(|field| *field != BODY).collect();
        if let Some((name, _)) = self.parameters.iter().find(|(name, _)| !known.contains(&name.as_str())) {
            let (message, hint) = (format!("the parameter {name:.80?} is unknown"), known.join(", "));
            return Err(refuse(Error::new(ErrorCode::InvalidConfig, message, format!("this route takes: {hint}"))));
        }
        self.body = self.body.filter(|_| fields.contains(&BODY));
        self.deserialize_any(visitor)
    }

    fn deserialize_any<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, value::Error> {
        visitor.visit_map(self)
    }

    serde::forward_to_deserialize_any! {
        bool i8 i16 i32 i64 u8 u16 u32 u64 f32 f64 char str string bytes byte_buf option unit unit_struct
        newtype_struct seq tuple tuple_struct map enum identifier ignored_any
    }
}

/// Gives the parameters, and then the body.
impl<'de> MapAccess<'de> for Sent<'de> {
    type Error = value::Error;

    fn next_key_seed<K: DeserializeSeed<'de>>(&mut self, seed: K) -> Result<Option<K::Value>, value::Error> {
        let name = self.parameters.last().map(|(name, _)| name.as_str()).or(self.body.map(|_| BODY));
        name.map(|name| seed.deserialize(name.into_deserializer())).transpose()
    }

    fn next_value_seed<S: DeserializeSeed<'de>>(&mut self, seed: S) -> Result<S::Value, value::Error> {
        match self.parameters.pop() {
            Some((name, text)) => seed.deserialize(QueryParameter { name: &name, text: &text }),
            None => from_bytes_with(seed, self.body.take().unwrap_or_default()).map_err(refuse),
        }
    }
}

/// One parameter, which is read as whatever its field is: a text, a number, or a list with commas between its items.
struct QueryParameter<'a> {
    name: &'a str,
    text: &'a str,
}

impl<'de> Deserializer<'de> for QueryParameter<'_> {
    type Error = value::Error;

    fn deserialize_any<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, value::Error> {
        visitor.visit_str(self.text)
    }

    fn deserialize_option<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, value::Error> {
        visitor.visit_some(self)
    }

    fn deserialize_u64<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, value::Error> {
        let invalid =
            || Error::new(ErrorCode::InvalidRange, format!("`{}` is not a whole number", self.name), "give one");
        visitor.visit_u64(self.text.parse().map_err(|_| refuse::<value::Error>(invalid()))?)
    }

    fn deserialize_seq<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, value::Error> {
        visitor.visit_seq(SeqDeserializer::new(self.text.split(',')))
    }

    serde::forward_to_deserialize_any! {
        bool i8 i16 i32 i64 u8 u16 u32 f32 f64 char str string bytes byte_buf unit unit_struct newtype_struct tuple
        tuple_struct map struct enum identifier ignored_any
    }
}

#[cfg(test)]
mod tests {
    use soulfs_door::operations::{Restore, Search, WriteBatch};

    use super::*;

    fn read<O: DeserializeOwned>(query: &str, body: &str) -> Result<O> {
        Sent::new(&format!("/?{query}").parse().unwrap(), body.as_bytes())?.into_operation()
    }

    #[test]
    fn a_parameter_is_read_as_what_its_field_is() {
        let search: Search = read("query=12,+b&vaults=ada,guest-souls%2Fkit&limit=3", "ignored").unwrap();
        assert_eq!((search.query.as_str(), search.vaults.len(), search.limit), ("12, b", 2, Some(3)));
    }

    #[test]
    fn a_mistake_keeps_its_name() {
        let restore = "id=soul://ada/a.md&rev=0123456789ab";
        assert!(read::<Restore>(restore, "").is_ok());
        let bad_id = r#"{"changes": [{"op": "delete", "id": "a.md"}]}"#;
        for (error, code) in [
            (read::<Search>("", "").err(), ErrorCode::InvalidConfig),
            (read::<Search>("query=a&query=b", "").err(), ErrorCode::InvalidConfig),
            (read::<Search>("query=a&qeury=b", "").err(), ErrorCode::InvalidConfig),
            (read::<Search>("query=a&limit=-1", "").err(), ErrorCode::InvalidRange),
            (read::<Search>("query=a&vaults=ada,Bob", "").err(), ErrorCode::InvalidNoteId),
            (read::<Restore>(&format!("{restore}&body=a"), "").err(), ErrorCode::InvalidConfig),
            (read::<Restore>(restore, r#"{"rev": "0123456789ab"}"#).err(), ErrorCode::InvalidBatch),
            (read::<Restore>(restore, "[null, null, null]").err(), ErrorCode::InvalidBatch),
            (read::<WriteBatch>("", bad_id).err(), ErrorCode::InvalidNoteId),
        ] {
            assert_eq!(error.as_ref().map(Error::code), Some(code), "{error:?}");
        }
    }
}
