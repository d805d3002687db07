//! An error as JSON.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};
use soulfs_vfs::{Detail, Error, ErrorCode};

use super::values::error_code;

/// The answer of a call that failed.
#[derive(Serialize, Deserialize, JsonSchema)]
pub struct Failure {
    /// Why it failed.
    pub error: FailureFields,
}

/// A named error. Its details, such as `cause`, stand beside its code.
#[derive(Serialize, Deserialize, JsonSchema)]
pub struct FailureFields {
    #[serde(with = "error_code")]
    #[schemars(with = "String")]
    code: ErrorCode,
    message: String,
    hint: String,
    #[serde(flatten)]
    details: Map<String, Value>,
}

impl From<&Error> for Failure {
    fn from(error: &Error) -> Self {
        Self { error: error.into() }
    }
}

impl From<&Error> for FailureFields {
    fn from(error: &Error) -> Self {
        Self {
            code: error.code(),
            message: error.message().to_owned(),
            hint: error.hint().to_owned(),
            details: error.details().map(|(name, detail)| (name.to_owned(), value_of(detail))).collect(),
        }
    }
}

impl Failure {
    /// The error that it describes.
    pub fn into_error(self) -> Error {
        let FailureFields { code, message, hint, details } = self.error;
        let bare = Error::new(code, message, hint);
        details.into_iter().fold(bare, |error, (name, value)| error.with(name, detail_of(value)))
    }
}

fn value_of(detail: &Detail) -> Value {
    match detail {
        Detail::Number(number) => Value::from(*number),
        Detail::Text(text) => Value::from(text.as_str()),
        Detail::List(details) => details.iter().map(value_of).collect(),
        _ => Value::Null,
    }
}

fn detail_of(value: Value) -> Detail {
    match value {
        Value::Array(values) => Detail::List(values.into_iter().map(detail_of).collect()),
        Value::String(text) => Detail::Text(text),
        _ => value.as_u64().into(),
    }
}
