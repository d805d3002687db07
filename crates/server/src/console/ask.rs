//! What an endpoint works with: the owner, the fields that the page sent, and the home.

use std::str::FromStr;

use serde_json::{Value, json};
use soulfs_door::operations::{Layer, Operation, ReadNote, RequestBody};
use soulfs_door::{Door, Error, ErrorCode, Note, NoteId, Result, Vault, diff, offline_notice};

use super::state::{Console, Owner};
use crate::warnings::Collected;

/// A longer diff is cut, and says so.
const DIFF_BYTES: usize = 128 << 10;

pub(super) type Endpoint = fn(&Ask<'_>) -> Result<Value>;

pub(super) struct Ask<'a> {
    pub(super) console: &'a Console,
    pub(super) door: &'a Door,
    pub(super) owner: &'a Owner,
    /// For what is no operation, since only the owner does it and only on this machine.
    pub(super) vault: Vault,
    pub(super) fields: Value,
    pub(super) layer: Layer<'a>,
    warnings: Collected,
}

pub(super) fn invalid(message: String) -> Error {
    Error::new(ErrorCode::InvalidConfig, message, "reload the page")
}

impl<'a> Ask<'a> {
    pub(super) fn new(console: &'a Console, owner: &'a Owner, body: &[u8]) -> Result<Self> {
        let fields = serde_json::from_slice(body).map_err(|cause| invalid(format!("the body is not JSON: {cause}")))?;
        let (door, warnings) = (&console.app.door, Collected::default());
        let layer = door.open_for(owner.caller()).warning_to(warnings.receiver());
        Ok(Self { console, door, owner, vault: layer.as_owner()?.clone(), fields, layer, warnings })
    }

    pub(super) fn run<O: Operation>(&self, operation: O) -> Result<O::Answer> {
        self.layer.run(operation)
    }

    pub(super) fn read(&self, id: &NoteId) -> Result<Note> {
        self.run(ReadNote { id: id.clone(), rev: None })
    }

    /// Runs `endpoint`, and adds what the owner should know about its answer.
    pub(super) fn answer(&self, endpoint: Endpoint) -> Result<Value> {
        let mut answer = endpoint(self)?;
        answer["warnings"] = json!(self.warnings.take());
        answer["offline"] = json!(self.door.take_offline_age().map(offline_notice));
        Ok(answer)
    }

    pub(super) fn optional(&self, name: &str) -> Option<&str> {
        self.fields[name].as_str().filter(|text| !text.is_empty())
    }

    pub(super) fn text(&self, name: &str) -> Result<&str> {
        self.fields[name].as_str().ok_or_else(|| invalid(format!("the text `{name}` is missing")))
    }

    pub(super) fn parsed<T: FromStr<Err = Error>>(&self, name: &str) -> Result<T> {
        self.text(name)?.parse()
    }

    pub(super) fn number(&self, name: &str) -> Result<u64> {
        self.fields[name].as_u64().ok_or_else(|| invalid(format!("the number `{name}` is missing")))
    }

    /// Where a page of a list starts.
    pub(super) fn skip(&self) -> usize {
        self.number("skip").unwrap_or(0) as usize
    }

    /// A write in the owner's name.
    pub(super) fn request(&self) -> RequestBody {
        RequestBody {
            request_id: None,
            actor: Some(self.owner.name.clone()),
            message: self.optional("message").map(str::to_owned),
        }
    }
}

/// The command line's diff, up to a size that a page can show.
pub(super) fn shown_diff(id: &str, old: Option<&[u8]>, new: Option<&[u8]>) -> Value {
    cut_to_size(&diff::unified_or_named(id, old, new))
}

pub(super) fn cut_to_size(text: &str) -> Value {
    json!({ "text": text[..text.floor_char_boundary(DIFF_BYTES)], "cut": text.len() > DIFF_BYTES })
}

/// `None` for a note that is not there.
pub(super) fn if_found<T>(result: Result<T>) -> Result<Option<T>> {
    match result {
        Err(error) if error.code() == ErrorCode::NoteNotFound => Ok(None),
        other => other.map(Some),
    }
}
