//! Reading a payload in a harness's dialect.

use std::path::Path;

use serde_json::Value;
use soulfs_vfs::{Result, decode_text};

use crate::description::Harness;
use crate::foreign;
use crate::payload::{HookEvent, Payload, PayloadFields, garbled};

/// A payload, and what is known from it.
pub struct Received {
    /// The harness that has sent it. It is not the hook's own if it has borrowed that hook.
    pub sender: &'static Harness,
    /// What it is about.
    pub event: HookEvent,
    /// The payload.
    pub payload: Payload,
}

impl Harness {
    /// What has been sent to its hook. A tool call under an unknown event is an error, since silence would let it through.
    pub fn read_payload(&'static self, bytes: &[u8]) -> Result<Received> {
        let text = decode_text(bytes).map_err(|error| garbled(error.message()))?;
        let mut fields: PayloadFields = serde_json::from_str(&text).map_err(garbled)?;
        let has_sent = |other: &&Self| other.dialect.borrowing.as_ref().is_some_and(|it| (it.has_sent)(&fields));
        let sender = Self::ALL.into_iter().find(has_sent).unwrap_or(self);
        (sender.dialect.translate)(&mut fields);
        let name = fields.get("hook_event_name").and_then(Value::as_str).unwrap_or_default();
        let event = sender.dialect.events.meaning(name);
        if event == HookEvent::Other && foreign::announces_a_call(name, &fields) {
            return Err(garbled(format!("{name:.100} announces a tool call, and is not an event of {sender}")));
        }
        let payload = serde_json::from_value(Value::Object(fields)).map_err(garbled)?;
        Ok(Received { sender, event, payload })
    }

    /// For a harness that borrows another's hooks: whether it also runs hooks of its own on `home`.
    pub fn runs_own_hooks(&self, home: &Path) -> bool {
        self.dialect.borrowing.as_ref().is_some_and(|borrowing| (borrowing.runs_own_hooks)(home))
    }

    /// Whether it takes the identity out of a conversation that it compacts, and does not start again.
    pub fn drops_identity(&self) -> bool {
        self.dialect.events.compacting.is_some()
    }

    /// Whether a payload is that of a prompt, even if its other fields cannot be read.
    pub fn is_prompt(&self, bytes: &[u8]) -> bool {
        #[derive(serde::Deserialize)]
        struct Named {
            #[serde(alias = "type")]
            hook_event_name: String,
        }
        serde_json::from_slice(bytes).is_ok_and(|it: Named| it.hook_event_name == self.dialect.events.prompt)
    }
}
