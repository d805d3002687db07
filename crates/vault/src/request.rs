//! Who writes, why, and the id under which a retry applies once.
//!
//! `import` and `init` write several batches, so a failure can leave some written. They are always safe to repeat, and
//! are never `replayed`: their request id only names the batches for `undo`. `held accept` and `held discard` go vault
//! by vault; if one fails, the others go ahead, and the error lists their ids as `accepted` or `discarded`.
//!
//! An `undo` or `held accept` with nothing to change writes no batch, so its request id stays unused, and a repeat acts
//! on what it finds then. Its receipt has no `seq` and no changes, and the command warns if you gave the id.

use std::ops::Range;

use soulfs_vfs::{Error, ErrorCode, Result};

use crate::json::invalid;
use crate::{Revision, limits};

/// Joins a job's request id to the name of one of its batches.
const PART: &str = "+part:";

/// A job's id is replaced by its hash past this length, to leave room for the name of a part.
const JOB_BYTES: usize = 200;

/// Who writes, why, and the id under which a retry applies once.
#[derive(Clone, Debug)]
pub struct Request {
    pub(crate) actor: String,
    pub(crate) id: String,
    pub(crate) message: Option<String>,
    pub(crate) token: Option<String>,
}

impl Request {
    /// A request by `actor`, with a new random id.
    pub fn new(actor: impl Into<String>) -> Result<Self> {
        Ok(Self { actor: actor.into(), id: random_id()?, message: None, token: None })
    }

    /// Uses the caller's own request id. Ids are per vault and never expire.
    #[must_use]
    pub fn with_id(mut self, id: impl Into<String>) -> Self {
        self.id = id.into();
        self
    }

    /// Says why. Without a message, or with a blank one, history shows a summary of the changes.
    #[must_use]
    pub fn with_message(mut self, message: impl Into<String>) -> Self {
        self.message = Some(message.into()).filter(|message| !message.trim().is_empty());
        self
    }

    /// Records the name of the token with which a server let the request in.
    #[doc(hidden)]
    #[must_use]
    pub fn through(mut self, token: &str) -> Self {
        self.token = Some(token.to_owned());
        self
    }

    /// The request id.
    pub fn id(&self) -> &str {
        &self.id
    }

    /// The request for one more of the batches that a job is split into. It is never taken for a retry.
    #[doc(hidden)]
    pub fn new_part(&self, message: &str) -> Result<Self> {
        Ok(self.part(&random_id()?, message))
    }

    /// The request for the batch named `part` of a larger job. It keeps the job's message, else takes `message`.
    pub(crate) fn part(&self, part: &str, message: &str) -> Self {
        let message = self.message.clone().or_else(|| Some(message.to_owned()));
        Self { actor: self.actor.clone(), id: part_prefix(&self.id) + part, message, token: self.token.clone() }
    }

    /// Whether `id` is the request id `job`, or that of one of its [parts](Self::part).
    pub(crate) fn is_or_is_part_of(id: &str, job: &str) -> bool {
        id == job || id.starts_with(&part_prefix(job))
    }

    /// The ids, in bytewise order, that the parts of the request `job` can have.
    pub(crate) fn part_ids(job: &str) -> Range<String> {
        let prefix = part_prefix(job);
        // The prefix ends in `:`, and `;` is the next character.
        let end = format!("{};", &prefix[..prefix.len() - 1]);
        prefix..end
    }

    /// Refuses an actor, id or message that no write would accept.
    pub fn validate(&self) -> Result<()> {
        for (what, label) in [("actor", &self.actor), ("request id", &self.id)] {
            if label.trim().is_empty() || label.len() > limits::LABEL_BYTES || label.contains(char::is_control) {
                let hint = format!("give one line of 1 to {} bytes", limits::LABEL_BYTES);
                return Err(invalid(&format!("the {what} is empty, too long or has a control character"), &hint));
            }
        }
        match &self.message {
            Some(message) if message.len() > limits::MESSAGE_BYTES => {
                Err(Error::new(ErrorCode::TooLarge, "the message is larger than 64 KiB", "put long text in a note"))
            }
            Some(message) if message.contains('\0') => Err(invalid("the message has a NUL character", "remove it")),
            _ => Ok(()),
        }
    }
}

fn random_id() -> Result<String> {
    let mut random = [0; 12];
    getrandom::fill(&mut random).map_err(|cause| {
        Error::new(ErrorCode::IoError, format!("cannot make a request id: {cause}"), "give a request id")
    })?;
    Ok(hex::encode(random))
}

/// What the ids of all parts of the request `job` start with.
fn part_prefix(job: &str) -> String {
    if job.len() > JOB_BYTES { format!("{}{PART}", Revision::of(job.as_bytes())) } else { format!("{job}{PART}") }
}
