//! What the gate is asked, and what it answers.

use soulfs_rules::Verdict;

/// One call of a tool, in terms that are the same for every harness.
#[derive(Clone, Debug, Default)]
pub struct Call {
    /// The tool's name as its harness gives it, or empty for a query about no tool in particular.
    pub tool: String,
    /// What it would do. A tool that touches no file has none.
    pub actions: Vec<Action>,
    /// `claude-code`, `codex`, `gemini-cli`, `pi`, or the name of another MCP client.
    pub harness: Option<String>,
    /// The conversation that an approval would belong to.
    pub conversation: Option<String>,
    /// The harness's id for this call, if it has one.
    pub id: Option<String>,
    /// A script that the tool runs inside soulfs, to show to whoever is asked.
    pub script: Option<String>,
    /// Whatever else makes it this very call, such as the text to be written. Only its hash is kept.
    pub input: String,
}

/// Something that a call would do. A path is as the model typed it: absolute, relative, from `~`, or a note's id.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Action {
    /// Reads a file, or lists one folder.
    Read(String),
    /// Creates or replaces a file.
    Write(String),
    /// Reads a file and changes it.
    Edit(String),
    /// Lists the names that match a glob, which may be absolute, below a folder.
    Glob {
        /// Where it starts.
        folder: String,
        /// The glob.
        pattern: String,
    },
    /// Searches a file, or the files below a folder that git does not ignore, hidden ones too.
    Search {
        /// Where it starts.
        path: String,
        /// Only the files that match this glob, as in `rg -g`.
        only: Option<String>,
    },
    /// Runs a shell script.
    Shell {
        /// The script.
        command: String,
        /// Where it starts, if not in the working directory.
        folder: Option<String>,
    },
    /// Applies a patch in Codex's format.
    Patch(String),
    /// Gives a tool that the gate does not know a text that may be a path.
    Mention(String),
    /// Calls soulfs's own MCP server, which applies the policy itself.
    OwnServer {
        /// Whether the call touches nothing but notes.
        only_notes: bool,
    },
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
    /// Why, in words for the model and the person. For a queued question it gives the id and what to do.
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
