//! The JSON shapes that the command line, the server and its client share.
//!
//! Programs rely on them: add fields, never rename or remove one. The module itself is internal to soulfs.

mod batch;
mod shapes;

use std::time::SystemTime;

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use jiff::Timestamp;
pub use serde_json::Value;
use serde_json::json;

pub use self::batch::{batch_body, parse_batch, parse_request, request_body, vault_of};
use crate::{BatchId, NoteId, Revision, VaultName};

/// A value with one JSON shape.
pub trait Wire: Sized {
    /// The value as JSON.
    fn to_wire(&self) -> Value;

    /// `None` unless `value` has the shape, and any bytes in it have their revision.
    fn from_wire(value: &Value) -> Option<Self>;
}

/// Adds `text`, or `base64` for bytes that are not UTF-8, so that a `put` of either stores the same bytes.
pub fn with_bytes(mut fields: Value, bytes: &[u8]) -> Value {
    match str::from_utf8(bytes) {
        Ok(text) => fields["text"] = json!(text),
        Err(_) => fields["base64"] = json!(STANDARD.encode(bytes)),
    }
    fields
}

impl Wire for Vec<u8> {
    fn to_wire(&self) -> Value {
        with_bytes(json!({}), self)
    }

    fn from_wire(value: &Value) -> Option<Self> {
        value["text"].as_str().map(Into::into).or_else(|| STANDARD.decode(value["base64"].as_str()?).ok())
    }
}

macro_rules! as_text {
    ($($kind:ty => $parse:expr,)*) => {$(
        impl Wire for $kind {
            fn to_wire(&self) -> Value {
                Value::String(self.to_string())
            }

            fn from_wire(value: &Value) -> Option<Self> {
                value.as_str().and_then($parse)
            }
        }
    )*};
}

as_text! {
    String => |text| Some(text.to_owned()),
    BatchId => |text| text.parse().ok(),
    NoteId => |text| text.parse().ok(),
    VaultName => |text| text.parse().ok(),
    Revision => |text| Some(Revision::from_digest(hex::decode(text).ok()?.try_into().ok()?)),
    soulfs_vfs::ErrorCode => soulfs_vfs::ErrorCode::named,
}

impl Wire for u64 {
    fn to_wire(&self) -> Value {
        json!(self)
    }

    fn from_wire(value: &Value) -> Option<Self> {
        value.as_u64()
    }
}

impl Wire for bool {
    fn to_wire(&self) -> Value {
        json!(self)
    }

    fn from_wire(value: &Value) -> Option<Self> {
        value.as_bool()
    }
}

/// RFC 3339 in UTC. Stores keep milliseconds, but a time that selects batches may be finer.
impl Wire for SystemTime {
    fn to_wire(&self) -> Value {
        let time = Timestamp::try_from(*self).unwrap_or(Timestamp::MAX);
        json!(if time.subsec_nanosecond() % 1_000_000 == 0 { format!("{time:.3}") } else { time.to_string() })
    }

    fn from_wire(value: &Value) -> Option<Self> {
        value.as_str()?.parse::<Timestamp>().ok()?.try_into().ok()
    }
}

impl<T: Wire> Wire for Option<T> {
    fn to_wire(&self) -> Value {
        self.as_ref().map_or(Value::Null, T::to_wire)
    }

    fn from_wire(value: &Value) -> Option<Self> {
        if value.is_null() { Some(None) } else { T::from_wire(value).map(Some) }
    }
}

impl<T: Wire> Wire for Vec<T> {
    fn to_wire(&self) -> Value {
        self.iter().map(T::to_wire).collect()
    }

    fn from_wire(value: &Value) -> Option<Self> {
        value.as_array()?.iter().map(T::from_wire).collect()
    }
}
