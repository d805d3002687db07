//! What a harness sends to its hook. The aliases are pi's names.

use std::fmt::Display;
use std::path::PathBuf;

use serde::Deserialize;
use serde_json::Value;
use soulfs_door::{Error, ErrorCode, Result, decode_text};

use crate::Harness;

pub(super) enum Event {
    /// With the harness's name for it.
    Start(&'static str),
    PreTool,
    Other,
}

#[derive(Deserialize)]
pub(super) struct Payload {
    #[serde(rename = "hook_event_name", alias = "type")]
    event: String,
    cwd: Option<PathBuf>,
    pub(super) session_id: Option<String>,
    pub(super) transcript_path: Option<PathBuf>,
    /// Why a conversation starts.
    #[serde(default)]
    pub(super) source: Value,
    #[serde(rename = "tool_name", alias = "toolName")]
    tool: Option<String>,
    #[serde(default, rename = "tool_input", alias = "input")]
    pub(super) input: Value,
    #[serde(rename = "tool_use_id", alias = "toolCallId")]
    pub(super) call_id: Option<String>,
    /// Claude Code's word on which server a tool belongs to.
    #[serde(default)]
    pub(super) mcp_server: Value,
    /// Gemini CLI's.
    #[serde(default)]
    pub(super) mcp_context: Value,
    /// Whether pi has anyone to ask.
    pub(super) has_ui: Option<bool>,
}

pub(super) fn garbled(why: impl Display) -> Error {
    let hint = "`soulfs hook` takes the harness's own JSON on standard input; `soulfs connect` sets that up";
    Error::new(ErrorCode::InvalidConfig, format!("the hook's payload cannot be understood: {why}"), hint)
}

impl Payload {
    pub(super) fn parse(bytes: &[u8]) -> Result<Self> {
        let text = decode_text(bytes).map_err(|error| garbled(error.message()))?;
        serde_json::from_str(&text).map_err(garbled)
    }

    pub(super) fn event(&self, harness: Harness) -> Result<Event> {
        let is_before_tool = |harness: &Harness| harness.events()[0] == self.event;
        if is_before_tool(&harness) {
            return Ok(Event::PreTool);
        }
        // Silence would let every call through.
        if Harness::ALL.iter().any(is_before_tool) {
            return Err(garbled(format!("{} is another harness's event, not one of {harness}", self.event)));
        }
        Ok(harness
            .events()
            .iter()
            .find(|event| **event == self.event)
            .map_or(Event::Other, |event| Event::Start(event)))
    }

    pub(super) fn tool(&self) -> Result<&str> {
        self.tool.as_deref().filter(|name| !name.is_empty()).ok_or_else(|| garbled("it names no tool"))
    }

    /// It need not exist any more.
    pub(super) fn cwd(&self) -> Result<PathBuf> {
        let given = self.cwd.clone().filter(|cwd| !cwd.as_os_str().is_empty());
        std::path::absolute(given.unwrap_or_else(|| ".".into()))
            .map_err(|cause| Error::io("find the working directory", &cause))
    }
}
