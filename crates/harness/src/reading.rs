//! Reading a payload in a harness's dialect.

use serde_json::Value;
use soulfs_vfs::{Result, decode_text};

use crate::description::Harness;
use crate::foreign;
use crate::payload::{HookEvent, Payload, garbled};

impl Harness {
    /// What it has sent to its hook. A tool call under an unknown event is an error, since silence would let it through.
    pub fn read_payload(&self, bytes: &[u8]) -> Result<(HookEvent, Payload)> {
        let text = decode_text(bytes).map_err(|error| garbled(error.message()))?;
        let mut fields = serde_json::from_str(&text).map_err(garbled)?;
        (self.dialect.translate)(&mut fields);
        let is_cursors = foreign::translate_cursor(&mut fields)?;
        let name = fields.get("hook_event_name").and_then(Value::as_str).unwrap_or_default();
        let event = self.dialect.events.meaning(name);
        if event == HookEvent::Other && foreign::announces_a_call(name, &fields) {
            return Err(garbled(format!("{name:.100} announces a tool call, and is not an event of {self}")));
        }
        let mut payload: Payload = serde_json::from_value(Value::Object(fields)).map_err(garbled)?;
        payload.is_cursors = is_cursors;
        Ok((event, payload))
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
