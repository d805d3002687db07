//! A request and a batch as the body of a message, and the two messages that carry a batch.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use soulfs_vfs::Result;

use crate::batch::{Change, Receipt};
use crate::json::at_most_a_batch;
use crate::remote::{Delivery, Message};
use crate::request::Request;

/// Who writes, why, and under which id.
#[derive(Default, Serialize, Deserialize, JsonSchema)]
#[schemars(deny_unknown_fields)]
pub struct RequestBody {
    /// A retry with the same id applies once; random if left out.
    pub request_id: Option<String>,
    /// Who writes; the token's name if left out.
    pub actor: Option<String>,
    /// Why, for the history.
    pub message: Option<String>,
}

impl From<&Request> for RequestBody {
    fn from(request: &Request) -> Self {
        Self {
            request_id: Some(request.id.clone()),
            actor: Some(request.actor.clone()),
            message: request.message.clone(),
        }
    }
}

impl RequestBody {
    /// The request that it describes, if a write would accept it. Without an actor, it is the `sender`'s.
    pub fn into_request(self, sender: &str) -> Result<Request> {
        let actor = self.actor.as_deref().unwrap_or(sender);
        let mut request = Request::new(actor)?.with_message(self.message.unwrap_or_default());
        if let Some(id) = self.request_id {
            request = request.with_id(id);
        }
        request.validate().map(|()| request)
    }
}

/// Changes to one vault, with their request.
#[derive(Serialize, Deserialize, JsonSchema)]
#[schemars(deny_unknown_fields)]
#[schemars(example = serde_json::json!({
    "changes": [{ "op": "append", "id": "soul://ada/MEMORY.md", "text": "- Deploys are on Tuesdays.\n" }],
}))]
pub struct BatchBody {
    /// The changes, each to another note.
    #[serde(deserialize_with = "at_most_a_batch")]
    #[schemars(length(min = 1, max = crate::limits::BATCH_CHANGES))]
    pub changes: Vec<Change>,
    /// A retry with the same id applies once; random if left out.
    request_id: Option<String>,
    /// Who writes; the token's name if left out.
    actor: Option<String>,
    /// Why, for the history.
    message: Option<String>,
    /// Whether the owner means to store a credential. Otherwise a batch that adds one is `secret_found`.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub allow_secrets: bool,
}

impl BatchBody {
    /// Puts a request and its changes in one object.
    pub fn new(request: impl Into<RequestBody>, changes: Vec<Change>) -> Self {
        let RequestBody { request_id, actor, message } = request.into();
        Self { changes, request_id, actor, message, allow_secrets: false }
    }

    /// Says whether a server is to store the batch even if it adds a credential.
    #[must_use]
    pub fn allowing_secrets(self, allow_secrets: bool) -> Self {
        Self { allow_secrets, ..self }
    }

    /// Takes them apart again.
    pub fn split(self) -> (RequestBody, Vec<Change>) {
        (RequestBody { request_id: self.request_id, actor: self.actor, message: self.message }, self.changes)
    }
}

/// Apply changes, all or nothing.
#[derive(Serialize, Deserialize, JsonSchema)]
pub struct WriteBatch {
    /// The batch.
    pub body: BatchBody,
}

impl Message for WriteBatch {
    type Answer = Receipt;
    const ROUTE: &'static str = "batches";
    const DELIVERY: Delivery = Delivery::Once;
}

/// Fail as a batch would, changing nothing.
#[derive(Serialize, Deserialize, JsonSchema)]
pub struct RehearseBatch {
    /// The batch.
    pub body: BatchBody,
}

impl Message for RehearseBatch {
    type Answer = Done;
    const ROUTE: &'static str = "rehearsals";
    const DELIVERY: Delivery = Delivery::Repeatable;
}

/// An answer with nothing to tell.
#[derive(Serialize, Deserialize, JsonSchema)]
pub struct Done {
    /// Always true.
    pub ok: bool,
}
