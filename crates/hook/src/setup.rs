//! What every hook starts from, and how it ends.

use std::path::{Path, PathBuf};

use serde_json::{Value, json};
use soulfs_door::gate::Project;
use soulfs_door::{DoorOptions, GateOptions, IdentityRequest, Result};
use soulfs_harness::{Harness, Payload};

/// What the command line and the environment say. What a failure here leads to depends on the event.
#[derive(Clone)]
pub struct Setup {
    /// The home.
    pub home: Result<PathBuf>,
    /// How to open it at a start.
    pub door: DoorOptions,
    /// Which identity to load.
    pub identity: Result<IdentityRequest>,
    /// How to open the gate.
    pub gate: Result<GateOptions>,
}

/// What a hook says.
pub(crate) enum HookAnswer {
    /// Nothing.
    Silence,
    /// This, on standard output.
    Reply(Value),
}

impl HookAnswer {
    /// Its word for the person.
    pub(crate) fn into_message(self) -> Option<String> {
        let Self::Reply(reply) = self else { return None };
        reply["systemMessage"].as_str().map(str::to_owned)
    }

    /// This answer, with a word for the person if there is one.
    pub(crate) fn telling(self, message: Option<String>) -> Self {
        let Some(message) = message else { return self };
        let mut reply = match self {
            Self::Silence => json!({}),
            Self::Reply(reply) => reply,
        };
        let earlier = reply["systemMessage"].as_str().map(|text| format!("{text}\n")).unwrap_or_default();
        reply["systemMessage"] = Value::from(earlier + &message);
        Self::Reply(reply)
    }
}

/// The conversation's project, for a call that starts where it would not find that: its rules and its mode must not be
/// left behind. That is outside it, or below a project that is only a folder.
pub(crate) fn project_left(harness: &Harness, payload: &Payload, cwd: &Path) -> Option<PathBuf> {
    let is_left = |project: &PathBuf| !cwd.starts_with(project) || (cwd != project && !Project::of(cwd).has_root());
    (harness.dialect.project)(payload).filter(|project| project.is_absolute() && is_left(project))
}
