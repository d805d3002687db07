//! The owner's questions about what the gate would say.

use serde::Deserialize;

use crate::{Action, Call};

/// One thing to try against the policy. As JSON it is, say, `{"shell": "ls"}`.
#[derive(Clone, Debug, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Query {
    /// Reading a path.
    Read(String),
    /// Writing a path.
    Write(String),
    /// Running a script.
    Shell(String),
    /// Calling a tool.
    Tool(String),
}

impl Query {
    /// The call that `harness` would make with the tool `via`.
    pub fn into_call(self, via: Option<String>, harness: Option<String>) -> Call {
        let (tool, action) = match self {
            Self::Read(path) => (via, Some(Action::Read(path))),
            Self::Write(path) => (via, Some(Action::Write(path))),
            Self::Shell(command) => (via, Some(Action::Shell { command, folder: None })),
            Self::Tool(name) => (Some(name), None),
        };
        Call { tool: tool.unwrap_or_default(), actions: action.into_iter().collect(), harness, ..Call::default() }
    }
}
