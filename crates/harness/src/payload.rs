//! What a harness sends to its hook.

use std::fmt::Display;
use std::path::PathBuf;
use std::time::Duration;

use serde::Deserialize;
use serde_json::{Map, Value, json};
use sha2::{Digest, Sha256};
use soulfs_vfs::{Error, ErrorCode, Result};

/// A payload before it is understood.
pub(crate) type PayloadFields = Map<String, Value>;

/// Gives each field that has the first name of a pair the second.
pub(crate) fn rename_fields(fields: &mut PayloadFields, names: &[(&str, &str)]) {
    for (own, usual) in names {
        if let Some(value) = fields.remove(*own) {
            fields.insert((*usual).to_owned(), value);
        }
    }
}

/// The events that soulfs hooks into, in a harness's own words.
#[derive(Clone, Copy)]
pub(crate) struct EventNames {
    pub(crate) before_tool: &'static str,
    /// A tool has run, well or badly.
    pub(crate) after_tool: &'static [&'static str],
    /// Some calls are over, even if they never ran.
    pub(crate) after_batch: &'static [&'static str],
    /// One turn is over, or the next begins.
    pub(crate) between_turns: &'static [&'static str],
    /// The person has sent a prompt. It may be among `between_turns` too.
    pub(crate) prompt: &'static str,
    /// The conversation is about to be compacted. Only for a harness that then drops the identity, and has no new start.
    pub(crate) compacting: Option<&'static str>,
    /// The start of a conversation, and if there is such an event, of a subagent.
    pub(crate) starts: &'static [&'static str],
}

impl EventNames {
    pub(crate) fn all(self) -> impl Iterator<Item = &'static str> {
        let later = [self.after_tool, self.after_batch, self.between_turns].into_iter().flatten().copied();
        let prompt = Some(self.prompt).filter(|prompt| !self.between_turns.contains(prompt));
        [self.before_tool]
            .into_iter()
            .chain(later)
            .chain(prompt)
            .chain(self.compacting)
            .chain(self.starts.iter().copied())
    }

    /// What the event of this name is about.
    pub(crate) fn meaning(self, name: &str) -> HookEvent {
        match name {
            _ if name == self.before_tool => HookEvent::BeforeTool,
            _ if self.after_tool.contains(&name) => HookEvent::AfterTool,
            _ if self.after_batch.contains(&name) => HookEvent::AfterBatch,
            _ if name == self.prompt => HookEvent::Prompt { ends_turn: self.between_turns.contains(&name) },
            _ if self.between_turns.contains(&name) => HookEvent::BetweenTurns,
            _ if self.compacting == Some(name) => HookEvent::Compacting,
            _ if self.starts.contains(&name) => HookEvent::Start,
            _ => HookEvent::Other,
        }
    }
}

/// What a payload is about.
#[derive(PartialEq, Eq)]
pub enum HookEvent {
    /// A conversation or a subagent starts.
    Start,
    /// A tool is about to run.
    BeforeTool,
    /// A tool has run.
    AfterTool,
    /// Some calls are over, even if they never ran.
    AfterBatch,
    /// One turn is over, or the next begins.
    BetweenTurns,
    /// A prompt is about to reach the model.
    Prompt {
        /// Whether it also tells that the last turn is over.
        ends_turn: bool,
    },
    /// The conversation is about to be compacted, and to lose its identity.
    Compacting,
    /// Nothing that concerns soulfs.
    Other,
}

/// A payload, under the names that most harnesses share.
#[derive(Clone, Deserialize)]
pub struct Payload {
    /// The harness's name for the event.
    #[serde(rename = "hook_event_name")]
    pub event: String,
    cwd: Option<PathBuf>,
    /// The conversation's id.
    #[serde(rename = "session_id")]
    pub conversation: Option<String>,
    #[serde(rename = "tool_name")]
    tool: Option<String>,
    /// The tool's arguments.
    #[serde(default, rename = "tool_input")]
    pub input: Value,
    /// The harness's id for the call.
    #[serde(rename = "tool_use_id")]
    pub call_id: Option<String>,
    /// Whether anyone is there to be asked, if the harness says.
    pub has_ui: Option<bool>,
    /// The fields that only some harness has.
    #[serde(flatten)]
    pub(crate) rest: Value,
}

pub(crate) fn garbled(why: impl Display) -> Error {
    let hint = "`soulfs hook` takes the harness's own JSON on standard input; `soulfs connect` sets that up";
    Error::new(ErrorCode::InvalidConfig, format!("the hook's payload cannot be understood: {why}"), hint)
}

impl Payload {
    /// Whether it comes from a subagent, where the harness tells that.
    pub fn is_of_subagent(&self) -> bool {
        !self.rest["agent_id"].is_null()
    }

    /// The prompt's text.
    pub(crate) fn prompt(&self) -> Option<&str> {
        self.rest["prompt"].as_str()
    }

    /// Whether it is the start of a conversation that goes on from where it was left.
    pub(crate) fn is_resume(&self) -> bool {
        self.rest["source"] == "resume"
    }

    /// Whether it is a start after which the model no longer has what it was told before.
    pub fn is_fresh_start(&self) -> bool {
        self.rest["source"] == "compact" || self.rest["source"] == "clear"
    }

    /// Itself, as if it were the start that follows a compaction.
    pub fn as_after_compaction(&self) -> Self {
        let mut start = self.clone();
        start.rest["source"] = json!("compact");
        start
    }

    /// The id of the subagent that it comes from, where the harness tells that.
    pub fn subagent(&self) -> Option<&str> {
        self.rest["agent_id"].as_str()
    }

    /// The tool's name.
    pub fn tool(&self) -> Result<&str> {
        self.tool.as_deref().filter(|name| !name.is_empty()).ok_or_else(|| garbled("it names no tool"))
    }

    /// The working directory, from the root. It need not exist any more.
    pub fn cwd(&self) -> Result<PathBuf> {
        let given = self.cwd.clone().filter(|cwd| !cwd.as_os_str().is_empty());
        std::path::absolute(given.unwrap_or_else(|| ".".into()))
            .map_err(|cause| Error::io("find the working directory", &cause))
    }

    /// What joins the events before and after one call. Without an id, that is its tool and its arguments.
    pub fn key(&self) -> String {
        self.call_id.clone().unwrap_or_else(|| {
            let mut call = json!([self.tool, self.input]);
            call.sort_all_objects();
            hex::encode(&Sha256::digest(call.to_string())[..12])
        })
    }

    /// The key of the call that this one was part of.
    pub fn parent_key(&self) -> Option<String> {
        self.rest["parent_tool_use_id"].as_str().map(str::to_owned)
    }

    /// The keys of the calls that are over, in their order.
    pub fn batch_keys(&self) -> Vec<String> {
        let calls = self.rest["tool_calls"].as_array().into_iter().flatten();
        calls.filter_map(|call| call["tool_use_id"].as_str().map(str::to_owned)).collect()
    }

    /// The harness's id for the turn. A subagent's is left out, since it works within its parent's.
    pub fn turn(&self) -> Option<&str> {
        let id = self.rest["prompt_id"].as_str().or(self.rest["turn_id"].as_str());
        id.filter(|_| self.rest["agent_id"].is_null())
    }

    /// How long the tool ran.
    pub fn duration(&self) -> Option<Duration> {
        self.rest["duration_ms"].as_u64().map(Duration::from_millis)
    }

    /// `TOOL`, if the tool is called `mcp__soulfs__TOOL`. Another server's name may begin with ours.
    pub(crate) fn tool_of_our_server(&self) -> Option<&str> {
        self.tool().ok()?.strip_prefix("mcp__soulfs__").filter(|it| !it.starts_with('_') && !it.contains("__"))
    }
}
