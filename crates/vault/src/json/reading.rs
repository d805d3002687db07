//! Reading what a writer sends. No tree is built, so memory follows the size of the text, and a mistake keeps its name.

use std::borrow::Cow;
use std::cell::Cell;
use std::fmt;
use std::marker::PhantomData;

use serde::Deserialize;
use serde::de::{
    self, DeserializeOwned, DeserializeSeed, Deserializer, IntoDeserializer, MapAccess, SeqAccess, Visitor,
};
use serde_json::Value;
use soulfs_vfs::{Error, ErrorCode, Result, decode_text};

use crate::limits;

const SHAPE: &str = r#"a batch looks like {"changes": [{"op": "put", "id": "soul://ada/a.md", "text": "..."}]}"#;

thread_local! {
    /// The error behind the failure that serde is now passing up. Serde's own errors carry only a message.
    static REFUSAL: Cell<Option<Error>> = const { Cell::new(None) };
}

pub(crate) fn invalid(message: &str, hint: &str) -> Error {
    Error::new(ErrorCode::InvalidBatch, message, hint)
}

/// Fails a `Deserialize` with an error that [`naming_errors`] gives back whole.
pub fn refuse<E: de::Error>(error: Error) -> E {
    let failure = E::custom(error.message());
    REFUSAL.set(Some(error));
    failure
}

/// Runs `deserialize`. Beside its failure it gives the error that was passed to [`refuse`], if one was.
pub fn naming_errors<T, E>(deserialize: impl FnOnce() -> Result<T, E>) -> Result<T, (E, Option<Error>)> {
    REFUSAL.take();
    deserialize().map_err(|cause| (cause, REFUSAL.take()))
}

/// Reads an object from JSON in any encoding that a note may have. An unknown or repeated key is an error.
pub fn from_bytes<T: DeserializeOwned>(bytes: &[u8]) -> Result<T> {
    from_bytes_with(PhantomData, bytes)
}

/// [`from_bytes`], for a part of something that is being deserialised.
pub fn from_bytes_with<'de, S: DeserializeSeed<'de>>(seed: S, bytes: &'de [u8]) -> Result<S::Value> {
    let text = decode_text(bytes)
        .map_err(|error| invalid(&format!("the batch is {}", error.message()), "save it as UTF-8"))?;
    let parsed = naming_errors(|| match &text {
        Cow::Borrowed(text) => whole(seed, serde_json::Deserializer::from_str(text)),
        // Decoded text does not last as long as `seed` may borrow, so it is read as a stream.
        Cow::Owned(text) => whole(seed, serde_json::Deserializer::from_reader(text.as_bytes())),
    });
    parsed.map_err(|(cause, refusal)| {
        let error = refusal.map_or_else(|| unreadable(&cause), |error| error.about(format!("line {}", cause.line())));
        error.with("line", cause.line())
    })
}

fn whole<'de, S: DeserializeSeed<'de>>(
    seed: S,
    mut parser: serde_json::Deserializer<impl serde_json::de::Read<'de>>,
) -> serde_json::Result<S::Value> {
    let value = seed.deserialize(Strict::new(&mut parser))?;
    parser.end().map(|()| value)
}

/// Reads part of a batch from JSON that is already parsed.
pub fn from_value<T: DeserializeOwned>(value: &Value) -> Result<T> {
    naming_errors(|| T::deserialize(value)).map_err(|(cause, refusal)| refusal.unwrap_or_else(|| unreadable(&cause)))
}

fn unreadable(cause: &serde_json::Error) -> Error {
    invalid(&format!("the batch cannot be read: {:.300}", cause.to_string()), SHAPE)
}

/// The error for a word that is not among the `known` ones. It suggests the nearest.
pub(crate) fn unknown(what: &str, given: &str, known: &[&str]) -> Error {
    let given = &given[..given.floor_char_boundary(80)];
    let nearest = known.iter().min_by_key(|known| strsim::osa_distance(&given.to_lowercase(), known)).unwrap_or(&"");
    let hint = format!("did you mean `{nearest}`? The choices: {}", known.join(", "));
    invalid(&format!("unknown {what} `{given}`"), &hint)
}

/// Reads a struct only from an object, and refuses a key that is unknown or repeated.
///
/// It wraps in turn the deserializer, the struct's visitor, and the object's entries.
pub(crate) struct Strict<T> {
    inner: T,
    known: &'static [&'static str],
    seen: Vec<String>,
}

impl<T> Strict<T> {
    pub(crate) fn new(inner: T) -> Self {
        Self::among(&[], inner)
    }

    fn among(known: &'static [&'static str], inner: T) -> Self {
        Self { inner, known, seen: Vec::new() }
    }
}

impl<'de, D: Deserializer<'de>> Deserializer<'de> for Strict<D> {
    type Error = D::Error;

    fn deserialize_struct<V: Visitor<'de>>(
        self,
        _name: &'static str,
        fields: &'static [&'static str],
        visitor: V,
    ) -> Result<V::Value, D::Error> {
        self.inner.deserialize_map(Strict::among(fields, visitor))
    }

    fn deserialize_any<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, D::Error> {
        self.inner.deserialize_any(visitor)
    }

    serde::forward_to_deserialize_any! {
        bool i8 i16 i32 i64 u8 u16 u32 u64 f32 f64 char str string bytes byte_buf option unit unit_struct
        newtype_struct seq tuple tuple_struct map enum identifier ignored_any
    }
}

impl<'de, V: Visitor<'de>> Visitor<'de> for Strict<V> {
    type Value = V::Value;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("an object")
    }

    fn visit_map<A: MapAccess<'de>>(self, entries: A) -> Result<V::Value, A::Error> {
        self.inner.visit_map(Strict::among(self.known, entries))
    }
}

impl<'de, A: MapAccess<'de>> MapAccess<'de> for Strict<A> {
    type Error = A::Error;

    fn next_key_seed<K: DeserializeSeed<'de>>(&mut self, seed: K) -> Result<Option<K::Value>, A::Error> {
        let Some(key) = self.inner.next_key::<String>()? else { return Ok(None) };
        if !self.known.contains(&key.as_str()) {
            return Err(refuse(unknown("key", &key, self.known)));
        }
        if self.seen.contains(&key) {
            return Err(refuse(invalid(&format!("the key `{key}` is given twice"), "give it once")));
        }
        seed.deserialize(self.seen.push_mut(key).as_str().into_deserializer()).map(Some)
    }

    fn next_value_seed<S: DeserializeSeed<'de>>(&mut self, seed: S) -> Result<S::Value, A::Error> {
        let key = self.seen.last().map_or("", String::as_str);
        self.inner.next_value_seed(seed).map_err(|cause| de::Error::custom(format!("`{key}`: {cause}")))
    }
}

/// Reads a list, and stops as soon as it has more items than a batch has changes.
pub fn at_most_a_batch<'de, D: Deserializer<'de>, T: Deserialize<'de>>(deserializer: D) -> Result<Vec<T>, D::Error> {
    deserializer.deserialize_seq(Bounded(Vec::new()))
}

struct Bounded<T>(Vec<T>);

impl<'de, T: Deserialize<'de>> Visitor<'de> for Bounded<T> {
    type Value = Vec<T>;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a list")
    }

    fn visit_seq<A: SeqAccess<'de>>(mut self, mut list: A) -> Result<Vec<T>, A::Error> {
        while let Some(item) = list.next_element()? {
            if self.0.len() == limits::BATCH_CHANGES {
                return Err(refuse(limits::too_many_changes()));
            }
            self.0.push(item);
        }
        Ok(self.0)
    }
}
