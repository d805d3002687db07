//! The one seam to a store that lives behind another machine's `Vault`, which then makes every decision.

use std::cell::Cell;
use std::time::Duration;

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use soulfs_vfs::{Error, ErrorCode, Result};

/// An operation as it travels. Its fields are the route's query parameters, but for one named `body`.
pub trait Message: Serialize {
    /// What the server gives back.
    type Answer: Serialize + DeserializeOwned;

    /// Its route's name, below `/v1/`.
    const ROUTE: &'static str;

    /// How it is sent.
    const DELIVERY: Delivery;

    /// Whether `answer` can be the answer to this message, where there is a way to tell.
    fn is_answered_by(&self, _answer: &Self::Answer) -> bool {
        true
    }

    /// The answer in `json`, unless it was damaged on the way.
    fn read_answer(&self, json: &Value) -> Option<Self::Answer> {
        Self::Answer::deserialize(json).ok().filter(|answer| self.is_answered_by(answer))
    }
}

/// How a message is sent, and what happens when the server does not answer.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Delivery {
    /// A GET. The last answer is kept, and stands in for a server that is out of reach.
    Cached,
    /// A GET that only the server can answer.
    Fresh,
    /// A POST that does no harm when it is repeated.
    Repeatable,
    /// A POST that the request id in its body makes apply once.
    Once,
}

impl Delivery {
    /// Whether its method is POST, and not GET.
    pub fn is_post(self) -> bool {
        matches!(self, Self::Repeatable | Self::Once)
    }
}

/// The way to a server.
pub trait Remote: Send + Sync {
    /// Sends a message's `fields`, and shows `accept` each answer until it takes one. If that was a kept copy, gives
    /// its age.
    fn exchange(
        &self,
        route: &str,
        delivery: Delivery,
        fields: Value,
        accept: &dyn Fn(&Value) -> Option<()>,
    ) -> Result<Option<Duration>>;
}

impl dyn Remote {
    /// The server's answer to `message`.
    pub fn send<M: Message>(&self, message: &M) -> Result<M::Answer> {
        self.send_noting_age(message).map(|(answer, _)| answer)
    }

    /// [`send`](Self::send), with the answer's age if it is a kept copy.
    pub(crate) fn send_noting_age<M: Message>(&self, message: &M) -> Result<(M::Answer, Option<Duration>)> {
        let accepted = Cell::new(None);
        let accept = |json: &Value| message.read_answer(json).map(|answer| accepted.set(Some(answer)));
        let age = self.exchange(M::ROUTE, M::DELIVERY, json!(message), &accept)?;
        Ok((accepted.into_inner().expect("an exchange succeeds only with an accepted answer"), age))
    }
}

/// The refusal of what only the serving side can do.
pub fn only_on_the_server() -> Error {
    let message = "the store is another machine's, and this can be done only there";
    Error::new(ErrorCode::Unsupported, message, "run the command on the machine that runs `soulfs serve`")
}
