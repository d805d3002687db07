//! Command hooks in a JSON file that has a `version`, and no groups: `hooks.EVENT[handler]`.

use serde_json::{Value, json};
use soulfs_vfs::Result;

use super::connection::Connection;
use super::entry::ConfigEntry;
use super::json;
use crate::payload::EventNames;

const VERSION: &str = "/version";
/// Longer than the hook waits for itself before it blocks a call.
const TIMEOUT_SECONDS: u32 = 60;
/// A timeout of the user's own is kept if it is no shorter.
const LEAST_TIMEOUT_SECONDS: u64 = 35;

/// Our hook for each of a harness's events.
pub(crate) struct FlatHooks {
    pub(crate) harness: &'static str,
    pub(crate) events: EventNames,
    /// The handler's field for its timeout.
    pub(crate) timeout_key: &'static str,
    /// The field that has the harness refuse a call when the hook before it fails, if it does not do so anyway.
    pub(crate) blocking_key: Option<&'static str>,
}

/// One of our hooks in a file.
struct Handler {
    pointer: String,
    connection: Connection,
    /// A matcher would let some calls past the gate.
    sees_every_call: bool,
    timeout: Option<u64>,
}

impl FlatHooks {
    /// What the hook before every tool call connects to, if the file has one.
    pub(crate) fn gate_in(&self, root: &Value) -> Option<Connection> {
        let mut handlers = self.handlers(root, self.events.before_tool).into_iter();
        handlers.find(|handler| handler.sees_every_call).map(|handler| handler.connection)
    }

    /// Ours among the handlers of `event`.
    fn handlers(&self, root: &Value, event: &str) -> Vec<Handler> {
        let if_ours = |(at, fields): (usize, &Value)| {
            let words = shlex::split(fields["command"].as_str()?)?;
            Some(Handler {
                pointer: format!("/hooks/{event}/{at}"),
                connection: Connection::of_hook(self.harness, &words)?,
                sees_every_call: fields["matcher"].is_null(),
                timeout: fields[self.timeout_key].as_u64(),
            })
        };
        root["hooks"][event].as_array().into_iter().flatten().enumerate().filter_map(if_ours).collect()
    }

    fn install_for(&self, event: &str, to: &Connection, text: &mut String, original: &str) -> Result<()> {
        let is_gate = event == self.events.before_tool;
        // Any other event may have to give the identity again, and so needs the preset.
        let mut needed = vec![("type", json!("command")), ("command", json!(to.hook_command(self.harness, !is_gate)))];
        needed.extend(self.blocking_key.filter(|_| is_gate).map(|key| (key, json!(true))));
        if let [only] = &self.handlers(&json::value(text)?, event)[..]
            && only.sees_every_call
        {
            let pointer = &only.pointer;
            // A harness that gives up before the hook does would run the call.
            if is_gate
                && self.blocking_key.is_none()
                && only.timeout.is_none_or(|seconds| seconds < LEAST_TIMEOUT_SECONDS)
            {
                needed.push((self.timeout_key, json!(TIMEOUT_SECONDS)));
            }
            return needed.iter().try_for_each(|(key, value)| json::set(text, &format!("{pointer}/{key}"), value));
        }
        self.remove_for(event, text, original)?;
        needed.push((self.timeout_key, json!(TIMEOUT_SECONDS)));
        json::set(text, &format!("/hooks/{event}/-"), &Value::from_iter(needed))
    }

    fn remove_for(&self, event: &str, text: &mut String, original: &str) -> Result<()> {
        // From the end, so that the others keep their places.
        let mut handlers = self.handlers(&json::value(text)?, event).into_iter().rev();
        handlers.try_for_each(|handler| json::remove(text, &handler.pointer, original))
    }
}

impl ConfigEntry for FlatHooks {
    fn find(&self, text: &str) -> Result<Option<Connection>> {
        let root = json::value(text)?;
        // Those of a start come last, and know the preset.
        Ok(self.events.all().flat_map(|event| self.handlers(&root, event)).last().map(|it| it.connection))
    }

    fn install(&self, to: &Connection, text: &mut String, original: &str) -> Result<()> {
        if json::value(text)?.pointer(VERSION).is_none() {
            json::set(text, VERSION, &json!(1))?;
        }
        self.events.all().try_for_each(|event| self.install_for(event, to, text, original))
    }

    fn remove(&self, text: &mut String, original: &str) -> Result<()> {
        if !self.is_there(text)? {
            return Ok(());
        }
        self.events.all().try_for_each(|event| self.remove_for(event, text, original))?;
        let (now, before) = (json::value(text)?, json::value(original)?);
        let is_our_version = now.pointer(VERSION).is_some() && before.pointer(VERSION).is_none();
        // Hooks that the user has added meanwhile need it too.
        let is_needed = now["hooks"] != before["hooks"];
        if is_our_version && !is_needed { json::remove(text, VERSION, original) } else { Ok(()) }
    }
}
