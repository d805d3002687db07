//! Command hooks in a JSON file, in the shape that most harnesses share: `hooks.EVENT[group].hooks[handler]`.

use serde_json::{Value, json};
use soulfs_vfs::Result;

use super::connection::Connection;
use super::entry::ConfigEntry;
use super::json;
use crate::payload::EventNames;

/// A harness that blocks on any status above 1 would otherwise stop each prompt while the binary is missing.
const NEVER_BLOCKING: &str = "|| exit 1";

/// Our hook for each of a harness's events.
pub(crate) struct Hooks {
    pub(crate) harness: &'static str,
    pub(crate) events: EventNames,
    pub(crate) blocking: Blocking,
    /// A field that a new handler gets, and that the user may then change.
    pub(crate) first_setting: fn() -> (&'static str, Value),
}

/// How a harness is made to refuse a call when the hook before it fails.
pub(crate) enum Blocking {
    /// By `"onFailure": "block"`.
    Setting,
    /// By these words at the end of the hook's command line.
    Suffix(&'static str),
}

/// One of our hooks in a file.
pub(crate) struct HookHandler<'a> {
    pub(crate) group: &'a Value,
    pub(crate) fields: &'a Value,
    /// The group's place in its event.
    pub(crate) group_at: usize,
    /// The handler's place in its group.
    pub(crate) at: usize,
    connection: Connection,
}

impl HookHandler<'_> {
    /// A matcher would let some calls past the gate, and nobody waits for an `async` hook.
    fn sees_every_call(&self) -> bool {
        let matches_all = self.group["matcher"].as_str().is_none_or(|only| ["", "*", ".*"].contains(&only));
        matches_all && self.fields["async"] != true
    }
}

impl Hooks {
    /// Ours among the handlers of `event`.
    pub(crate) fn handlers<'a>(&self, root: &'a Value, event: &str) -> Vec<HookHandler<'a>> {
        let items = |list: &'a Value| list.as_array().into_iter().flatten().enumerate();
        let in_group = |(group_at, group): (usize, &'a Value)| {
            items(&group["hooks"]).filter_map(move |(at, fields)| {
                let words = shlex::split(fields["command"].as_str()?)?;
                Some(HookHandler {
                    group,
                    fields,
                    group_at,
                    at,
                    connection: Connection::of_hook(self.harness, &words)?,
                })
            })
        };
        items(&root["hooks"][event]).flat_map(in_group).collect()
    }

    fn install_for(&self, event: &str, to: &Connection, text: &mut String, original: &str) -> Result<()> {
        let is_gate = event == self.events.before_tool;
        let command = to.hook_command(self.harness, self.events.starts.contains(&event));
        let mut needed = vec![("type", json!("command"))];
        match self.blocking {
            Blocking::Suffix(_) if !is_gate => needed.push(("command", json!(format!("{command} {NEVER_BLOCKING}")))),
            Blocking::Setting if !is_gate => needed.push(("command", json!(command))),
            Blocking::Setting => needed.extend([("command", json!(command)), ("onFailure", json!("block"))]),
            Blocking::Suffix(suffix) => needed.push(("command", json!(format!("{command} {suffix}")))),
        }
        if let [only] = &self.handlers(&json::value(text)?, event)[..]
            && (self.events.starts.contains(&event) || only.sees_every_call())
        {
            let pointer = format!("/hooks/{event}/{}/hooks/{}", only.group_at, only.at);
            return needed.iter().try_for_each(|(key, value)| json::set(text, &format!("{pointer}/{key}"), value));
        }
        self.remove_for(event, text, original)?;
        needed.push((self.first_setting)());
        json::set(text, &format!("/hooks/{event}/-"), &json!({ "hooks": [Value::from_iter(needed)] }))
    }

    fn remove_for(&self, event: &str, text: &mut String, original: &str) -> Result<()> {
        // The file is read again each time, since a handler that is left alone in its group goes with that group.
        for _ in 0..self.handlers(&json::value(text)?, event).len() {
            let root = json::value(text)?;
            let Some(HookHandler { group, group_at, at, .. }) = self.handlers(&root, event).pop() else { break };
            let handler = if group["hooks"].get(1).is_some() { format!("/hooks/{at}") } else { String::new() };
            json::remove(text, &format!("/hooks/{event}/{group_at}{handler}"), original)?;
        }
        Ok(())
    }
}

impl ConfigEntry for Hooks {
    fn find(&self, text: &str) -> Result<Option<Connection>> {
        let root = json::value(text)?;
        // Those of a start come last, and know the preset.
        Ok(self.events.all().flat_map(|event| self.handlers(&root, event)).last().map(|it| it.connection))
    }

    fn install(&self, to: &Connection, text: &mut String, original: &str) -> Result<()> {
        self.events.all().try_for_each(|event| self.install_for(event, to, text, original))
    }

    fn remove(&self, text: &mut String, original: &str) -> Result<()> {
        self.events.all().try_for_each(|event| self.remove_for(event, text, original))
    }
}
