//! What the gate is asked, and what it answers.

use soulfs_harness::{Action, Proposal, Sought, actor_name};
use soulfs_rules::Verdict;

use crate::Staged;
use crate::place::{fold_dots, join, text};

/// One call of a tool, in terms that are the same for every harness.
#[derive(Clone, Debug, Default)]
pub struct Call {
    /// The tool's name as its harness gives it, or empty for a query about no tool in particular.
    pub tool: String,
    /// What it would do. A tool that touches no file has none.
    pub actions: Vec<Action>,
    /// The harness's name, or that of another MCP client.
    pub harness: Option<String>,
    /// The conversation that an approval would belong to.
    pub conversation: Option<String>,
    /// The harness's id for this call, if it has one.
    pub id: Option<String>,
    /// A script that the tool runs inside soulfs, to show to whoever is asked.
    pub script: Option<String>,
    /// Whatever else makes it this very call. If that is a JSON object, it is shown as the tool's arguments.
    pub input: String,
    /// What it would put into the file that it writes or edits.
    pub proposal: Option<Proposal>,
    /// Which lines it would show of the files that it searches.
    pub sought: Sought,
    /// The files that its effect rests on, once they are known.
    pub staged: Staged,
    /// Whether a `soulfs` command that it runs would have no way to tell this agent from the owner.
    pub passes_for_owner: bool,
}

impl Call {
    /// The script that it runs in the host's shell.
    pub fn host_script(&self) -> Option<&str> {
        match self.actions.first()? {
            Action::Shell { command, .. } => Some(command),
            _ => None,
        }
    }

    /// The script that it runs, there or inside soulfs.
    pub(crate) fn any_script(&self) -> Option<&str> {
        self.host_script().or(self.script.as_deref())
    }

    /// Whether `actor` is this agent's own name, with or without its conversation.
    pub(crate) fn is_by(&self, actor: &str) -> bool {
        self.harness
            .as_ref()
            .is_some_and(|name| actor == name || actor == actor_name(name, self.conversation.as_deref()))
    }

    /// Where it starts, if it is made in `cwd`.
    pub(crate) fn folder(&self, cwd: &str) -> String {
        match self.actions.first() {
            Some(Action::Shell { folder: Some(folder), .. }) => absolute(cwd, folder),
            _ => cwd.to_owned(),
        }
    }
}

/// A path of an [`Action`], from the root and with its dots still in it.
pub(crate) fn located(cwd: &str, typed: &str) -> String {
    let below_home = typed.strip_prefix('~').filter(|rest| rest.is_empty() || rest.starts_with('/'));
    match below_home.zip(std::env::home_dir().filter(|home| home.is_absolute())) {
        Some((rest, home)) => fold_dots(&text(&home)) + rest,
        None => join(cwd, typed),
    }
}

/// The same without its dots, as a person is shown it.
pub(crate) fn absolute(cwd: &str, typed: &str) -> String {
    fold_dots(&located(cwd, typed))
}

/// How a question reaches a person.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Asking {
    /// The harness shows its own prompt.
    Prompt,
    /// The call is refused with an id, for the owner to approve.
    Queue,
}

/// The gate's answer.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Decision {
    /// The verdict.
    pub verdict: Verdict,
    /// Why: the cause and the rule first, since a harness may cut it short. For a queued question it also gives the id.
    pub reason: String,
    /// The rule that decided, if one did.
    pub rule: Option<String>,
    /// Whether an `allow` comes from soulfs and not from the user: reading one's own bundle, or a call to soulfs's
    /// server about notes.
    pub is_built_in: bool,
    /// The id of the question, if one was queued.
    pub approval: Option<String>,
}

impl Decision {
    /// What the owner is shown of it. Programs rely on these fields.
    pub fn to_json(&self) -> serde_json::Value {
        serde_json::json!({ "verdict": self.verdict.as_str(), "reason": self.reason, "rule": self.rule })
    }
}
