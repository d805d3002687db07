//! Who made a batch, when and why, in a form that names nothing of one store.

use std::time::{SystemTime, UNIX_EPOCH};

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use soulfs_vfs::{Error, ErrorCode, Result};

use crate::storage::{Origin, Snapshot};
use crate::{BatchId, Request, Revision, VaultName, json, limits};

/// What finds a batch in any store.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct BatchName {
    /// Its id.
    pub batch_id: BatchId,
    /// Its request id, by which stores look batches up.
    pub request_id: String,
}

impl BatchName {
    /// The request id that the batch gets in a vault where another batch has its own.
    fn spare_request_id(&self) -> String {
        format!("sync:{}", self.batch_id)
    }

    /// The batch's number in `vault`, if it is there.
    pub fn find(&self, snapshot: &dyn Snapshot, vault: &VaultName) -> Result<Option<u64>> {
        for request_id in [self.request_id.clone(), self.spare_request_id()] {
            let Some(seq) = snapshot.batches_of_request(vault, &request_id, "".."")?.pop() else { return Ok(None) };
            if snapshot.batch_outline(vault, seq, 1)?.is_some_and(|(batch, _)| batch.origin.batch_id == self.batch_id) {
                return Ok(Some(seq));
            }
        }
        Ok(None)
    }
}

/// Who made a batch, when and why.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct BatchLabel {
    /// The batch.
    #[serde(flatten)]
    pub name: BatchName,
    /// The digest of its request's content.
    pub request_hash: Revision,
    /// The writer.
    pub actor: String,
    /// The name of the token with which it reached a server.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub token: Option<String>,
    /// When, by its own machine's clock. It decides nothing.
    #[serde(with = "json::time")]
    #[schemars(with = "json::Time")]
    pub time: SystemTime,
    /// Why.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub message: String,
    /// The batches that it reverses.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub undoes: Vec<BatchName>,
}

impl BatchLabel {
    /// That of a stored batch.
    pub fn of(origin: &Origin, snapshot: &dyn Snapshot, vault: &VaultName) -> Result<Self> {
        let name_of = |origin: &Origin| BatchName { batch_id: origin.batch_id, request_id: origin.request_id.clone() };
        let mut undoes = Vec::new();
        for &seq in &origin.undoes {
            undoes.extend(snapshot.batch_outline(vault, seq, 1)?.map(|(batch, _)| name_of(&batch.origin)));
        }
        Ok(Self {
            name: name_of(origin),
            request_hash: Revision::from_digest(origin.request_hash),
            actor: origin.actor.clone(),
            token: origin.token.clone(),
            time: origin.time,
            message: origin.message.clone(),
            undoes,
        })
    }

    /// The label of a batch that no request made. Every machine gives it the same id for the same `key`.
    pub fn keyed(key: &str, actor: &str, time: SystemTime, message: &str) -> Self {
        let digest = Revision::of(key.as_bytes()).digest();
        let batch_id = BatchId::from_bytes(std::array::from_fn(|index| digest[index]));
        Self {
            name: BatchName { batch_id, request_id: batch_id.to_string() },
            request_hash: Revision::from_digest([0; 32]),
            actor: actor.to_owned(),
            token: None,
            time,
            message: message.to_owned(),
            undoes: Vec::new(),
        }
    }

    /// The label of a batch that soulfs makes now.
    pub fn new(actor: &str, message: &str) -> Result<Self> {
        Ok(Self::keyed(Request::new(actor)?.id(), actor, SystemTime::now(), message))
    }

    /// The origin under which `vault` stores the batch. A peer's words are cut to what a write here could have said.
    pub(super) fn origin_in(&self, snapshot: &dyn Snapshot, vault: &VaultName) -> Result<Origin> {
        if self.name.find(snapshot, vault)?.is_some() {
            let message = format!("{vault} has the batch {} already", self.name.batch_id);
            return Err(Error::new(ErrorCode::RequestReused, message, "sync again"));
        }
        let is_usable = one_line(&self.name.request_id) == self.name.request_id;
        let is_free = is_usable && snapshot.batches_of_request(vault, &self.name.request_id, "".."")?.is_empty();
        let mut undoes = Vec::new();
        for undone in &self.undoes {
            undoes.extend(undone.find(snapshot, vault)?);
        }
        undoes.sort_unstable();
        undoes.dedup();
        let message = self.message[..self.message.floor_char_boundary(limits::MESSAGE_BYTES)].replace('\0', " ");
        Ok(Origin {
            batch_id: self.name.batch_id,
            request_id: if is_free { self.name.request_id.clone() } else { self.name.spare_request_id() },
            request_hash: self.request_hash.digest(),
            actor: one_line(&self.actor),
            token: self.token.as_deref().map(one_line),
            time: self.time.max(UNIX_EPOCH),
            message: if message.trim().is_empty() { "no message".to_owned() } else { message },
            undoes,
        })
    }
}

fn one_line(text: &str) -> String {
    let line = text[..text.floor_char_boundary(limits::LABEL_BYTES)].replace(char::is_control, " ");
    if line.trim().is_empty() { "unknown".to_owned() } else { line }
}
