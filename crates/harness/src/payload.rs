//! What a harness sends to its hook.

use std::fmt::Display;
use std::path::PathBuf;

use serde::Deserialize;
use serde_json::{Map, Value};
use soulfs_vfs::{Error, ErrorCode, Result};

/// A payload before it is understood.
pub(crate) type PayloadFields = Map<String, Value>;

/// The events that soulfs hooks into, in a harness's own words.
#[derive(Clone, Copy)]
pub(crate) struct EventNames {
    pub(crate) before_tool: &'static str,
    /// The start of a conversation, and if there is such an event, of a subagent.
    pub(crate) starts: &'static [&'static str],
}

impl EventNames {
    pub(crate) fn all(self) -> impl Iterator<Item = &'static str> {
        [self.before_tool].into_iter().chain(self.starts.iter().copied())
    }
}

/// What a payload is about.
pub enum HookEvent {
    /// A conversation or a subagent starts.
    Start,
    /// A tool is about to run.
    BeforeTool,
    /// Nothing that concerns soulfs.
    Other,
}

/// A payload, under the names that most harnesses share.
#[derive(Deserialize)]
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
    /// Whether it is a call of Cursor's, which has borrowed the harness's hooks.
    #[serde(skip)]
    pub is_cursors: bool,
    /// The fields that only some harness has.
    #[serde(flatten)]
    pub(crate) rest: Value,
}

pub(crate) fn garbled(why: impl Display) -> Error {
    let hint = "`soulfs hook` takes the harness's own JSON on standard input; `soulfs connect` sets that up";
    Error::new(ErrorCode::InvalidConfig, format!("the hook's payload cannot be understood: {why}"), hint)
}

impl Payload {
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

    /// `TOOL`, if the tool is called `mcp__soulfs__TOOL`. Another server's name may begin with ours.
    pub(crate) fn tool_of_our_server(&self) -> Option<&str> {
        self.tool().ok()?.strip_prefix("mcp__soulfs__").filter(|it| !it.starts_with('_') && !it.contains("__"))
    }
}
