//! What a harness sends to its hook. The aliases are pi's names.

use std::fmt::Display;
use std::path::PathBuf;

use serde::Deserialize;
use serde_json::Value;
use soulfs_door::{Error, ErrorCode, Result, decode_text};

use super::foreign;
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
    /// Whether it is a call of Cursor's, which has been put into Claude Code's words.
    #[serde(skip)]
    pub(super) is_cursors: bool,
    /// Whether it looks like a tool call, whatever its event is called.
    #[serde(skip)]
    announces_a_call: bool,
}

pub(super) fn garbled(why: impl Display) -> Error {
    let hint = "`soulfs hook` takes the harness's own JSON on standard input; `soulfs connect` sets that up";
    Error::new(ErrorCode::InvalidConfig, format!("the hook's payload cannot be understood: {why}"), hint)
}

impl Payload {
    pub(super) fn parse(bytes: &[u8]) -> Result<Self> {
        let text = decode_text(bytes).map_err(|error| garbled(error.message()))?;
        let mut fields = serde_json::from_str(&text).map_err(garbled)?;
        let is_cursors = foreign::translate_cursor(&mut fields)?;
        let event = fields.get("hook_event_name").or(fields.get("type")).and_then(Value::as_str);
        let announces_a_call = foreign::announces_a_call(event.unwrap_or_default(), &fields);
        let payload: Self = serde_json::from_value(Value::Object(fields)).map_err(garbled)?;
        Ok(Self { is_cursors, announces_a_call, ..payload })
    }

    pub(super) fn event(&self, harness: Harness) -> Result<Event> {
        match harness.events().iter().position(|event| *event == self.event) {
            Some(0) => Ok(Event::PreTool),
            Some(start) => Ok(Event::Start(harness.events()[start])),
            // Silence would let the call through.
            None if self.announces_a_call => {
                Err(garbled(format!("{:.100} announces a tool call, and is not an event of {harness}", self.event)))
            }
            None => Ok(Event::Other),
        }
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
