//! What an endpoint works with: the owner, the fields that the page sent, and the home.

use std::str::FromStr;
use std::sync::{Arc, Mutex, PoisonError};

use serde_json::{Value, json};
use soulfs_door::{Door, Error, ErrorCode, Request, Result, Vault, Warnings, diff, offline_notice};

use super::{Console, Endpoint};

/// A longer diff is cut, and says so.
const DIFF_BYTES: usize = 128 << 10;

/// Who is signed in.
pub(super) struct Owner {
    pub(super) name: String,
    pub(super) is_token: bool,
}

pub(super) struct Ask<'a> {
    pub(super) console: &'a Console,
    pub(super) door: &'a Door,
    pub(super) owner: &'a Owner,
    pub(super) vault: Vault,
    pub(super) fields: Value,
    warnings: Arc<Mutex<Vec<String>>>,
}

pub(super) fn invalid(message: String) -> Error {
    Error::new(ErrorCode::InvalidConfig, message, "reload the page")
}

impl<'a> Ask<'a> {
    pub(super) fn new(console: &'a Console, owner: &'a Owner, body: &[u8]) -> Result<Self> {
        let fields = serde_json::from_slice(body).map_err(|cause| invalid(format!("the body is not JSON: {cause}")))?;
        let (door, warnings) = (&console.app.door, Arc::new(Mutex::new(Vec::new())));
        let said = Arc::clone(&warnings);
        let collect = Warnings::new(move |it| said.lock().unwrap_or_else(PoisonError::into_inner).push(it.to_owned()));
        Ok(Self { console, door, owner, vault: door.vault().seen_by(|_| true, collect), fields, warnings })
    }

    /// Runs `endpoint`, and adds what the owner should know about its answer.
    pub(super) fn answer(&self, endpoint: Endpoint) -> Result<Value> {
        let mut answer = endpoint(self)?;
        answer["warnings"] = json!(*self.warnings.lock().unwrap_or_else(PoisonError::into_inner));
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
    pub(super) fn request(&self) -> Result<Request> {
        let request = Request::new(&self.owner.name)?.with_message(self.optional("message").unwrap_or_default());
        Ok(if self.owner.is_token { request.through(&self.owner.name) } else { request })
    }
}

/// The command line's diff, up to a size that a page can show.
pub(super) fn shown_diff(id: &str, old: Option<&[u8]>, new: Option<&[u8]>) -> Value {
    let text = diff::unified_or_named(id, old, new);
    json!({ "text": text[..text.floor_char_boundary(DIFF_BYTES)], "cut": text.len() > DIFF_BYTES })
}

/// `None` for a note that is not there.
pub(super) fn if_found<T>(result: Result<T>) -> Result<Option<T>> {
    match result {
        Err(error) if error.code() == ErrorCode::NoteNotFound => Ok(None),
        other => other.map(Some),
    }
}
