//! The JSON of small values: those that are written as text, times, and bytes.

use std::fmt;
use std::str::FromStr;
use std::time::SystemTime;

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use jiff::Timestamp;
use schemars::JsonSchema;
use serde::{Deserialize, Deserializer, Serialize, Serializer, de};
use soulfs_vfs::{Error, ErrorCode, Result};

/// Makes a type a JSON string, through its `Display` and its `FromStr`. The second argument is its schema.
macro_rules! as_text {
    ($kind:ident, $schema:tt) => {
        impl serde::Serialize for $kind {
            fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
                serializer.collect_str(self)
            }
        }

        impl<'de> serde::Deserialize<'de> for $kind {
            fn deserialize<D: serde::Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
                <String as serde::Deserialize>::deserialize(deserializer)?.parse().map_err($crate::json::refuse)
            }
        }

        impl schemars::JsonSchema for $kind {
            fn schema_name() -> std::borrow::Cow<'static, str> {
                stringify!($kind).into()
            }

            fn json_schema(_: &mut schemars::SchemaGenerator) -> schemars::Schema {
                schemars::json_schema!($schema)
            }
        }
    };
}
pub(crate) use as_text;

/// A time in RFC 3339 and UTC. Stores keep milliseconds, but a time that selects batches may be finer.
#[derive(Clone, Copy)]
pub struct Time(pub SystemTime);

as_text!(Time, { "type": "string", "format": "date-time" });

impl fmt::Display for Time {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let time = Timestamp::try_from(self.0).unwrap_or(Timestamp::MAX);
        let is_in_milliseconds = time.subsec_nanosecond() % 1_000_000 == 0;
        if is_in_milliseconds { write!(f, "{time:.3}") } else { write!(f, "{time}") }
    }
}

impl FromStr for Time {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let time = text.parse::<Timestamp>().ok().and_then(|time| time.try_into().ok());
        time.map(Self)
            .ok_or_else(|| Error::new(ErrorCode::InvalidRange, format!("{text:.80?} is not a time"), "use RFC 3339"))
    }
}

/// A note's bytes. Either form is exact, so a `put` of it stores the same revision.
#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Bytes {
    /// Bytes that are UTF-8.
    Text(String),
    /// Any others.
    Base64(String),
}

impl From<Vec<u8>> for Bytes {
    fn from(bytes: Vec<u8>) -> Self {
        String::from_utf8(bytes).map_or_else(|not_text| Self::Base64(STANDARD.encode(not_text.as_bytes())), Self::Text)
    }
}

impl Bytes {
    pub(crate) fn decode(self) -> Result<Vec<u8>> {
        match self {
            Self::Text(text) => Ok(text.into_bytes()),
            Self::Base64(encoded) => STANDARD.decode(encoded.replace(['\r', '\n'], "")).map_err(|cause| {
                let message = format!("`base64` cannot be decoded: {cause}");
                Error::new(ErrorCode::InvalidBatch, message, "use the standard alphabet, with padding")
            }),
        }
    }
}

/// Has a `SystemTime` field travel as a [`Time`].
pub(crate) mod time {
    use super::*;

    pub(crate) fn serialize<S: Serializer>(time: &SystemTime, serializer: S) -> Result<S::Ok, S::Error> {
        Time(*time).serialize(serializer)
    }

    pub(crate) fn deserialize<'de, D: Deserializer<'de>>(deserializer: D) -> Result<SystemTime, D::Error> {
        Time::deserialize(deserializer).map(|time| time.0)
    }
}

/// Has an `Option<Vec<u8>>` field travel as [`Bytes`] or null.
pub(crate) mod optional_bytes {
    use super::*;

    pub(crate) fn serialize<S: Serializer>(bytes: &Option<Vec<u8>>, serializer: S) -> Result<S::Ok, S::Error> {
        bytes.clone().map(Bytes::from).serialize(serializer)
    }

    pub(crate) fn deserialize<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Option<Vec<u8>>, D::Error> {
        Option::deserialize(deserializer)?.map(Bytes::decode).transpose().map_err(de::Error::custom)
    }
}

/// Has an `ErrorCode` field travel as its name.
pub(crate) mod error_code {
    use super::*;

    pub(crate) fn serialize<S: Serializer>(code: &ErrorCode, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_str(code.as_str())
    }

    pub(crate) fn deserialize<'de, D: Deserializer<'de>>(deserializer: D) -> Result<ErrorCode, D::Error> {
        ErrorCode::named(&String::deserialize(deserializer)?).ok_or_else(|| de::Error::custom("unknown error code"))
    }
}
