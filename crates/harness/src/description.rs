//! [`Harness`]: everything in which one harness differs from another.
//!
//! No field has a default, so a description that leaves one out does not compile.

use std::ffi::OsString;
use std::fmt;
use std::path::{Path, PathBuf};

use serde_json::{Value, json};
use soulfs_rules::Verdict;
use soulfs_vfs::Result;

use crate::action::Action;
use crate::config::connection::Connection;
use crate::config::entry::{ConfigLayout, UserFiles};
use crate::config::file::ConfigChange;
use crate::config::survey::{SettingsSurvey, ShellSurvey};
use crate::confining::SandboxWriting;
use crate::confining::Wrapped;
use crate::own_context::OwnContext;
use crate::payload::{EventNames, Payload, PayloadFields};
use crate::sought::Sought;
use crate::tools::ToolCall;

/// A coding agent that soulfs can hook into.
pub struct Harness {
    /// Its name on the command line, in policies, in actors and in `harness/NAME.md`.
    pub name: &'static str,
    /// Its tools.
    pub tools: BuiltInTools,
    /// The commands that it runs.
    pub shell: AgentShell,
    /// Its hooks.
    pub dialect: HookDialect,
    /// How it takes in the identity.
    pub start: StartDialect,
    /// Its MCP client.
    pub client: McpClient,
    pub(crate) config: Config,
    pub(crate) confining: Confining,
    pub(crate) context: OwnContext,
}

/// A harness's built-in tools.
pub struct BuiltInTools {
    /// The one that runs a command.
    pub shell: &'static str,
    /// Those that read a file, the usual one first.
    pub reading: &'static [&'static str],
    /// Those that write one, the usual one first.
    pub writing: &'static [&'static str],
    /// What a call would do, in the gate's terms.
    pub actions: fn(&ToolCall<'_>) -> Result<Vec<Action>>,
    /// Which lines a search with these arguments would show.
    pub sought: fn(&Value) -> Sought,
    /// The paths that a tool may open, given one as the model typed it.
    pub spellings: fn(&str) -> Vec<String>,
}

/// The commands that a harness's agent runs.
pub struct AgentShell {
    pub(crate) mark: ShellMark,
    /// Whether the command of this call will lack the mark, as when another program has borrowed the harness's hooks.
    pub lacks_mark: fn(&Payload) -> bool,
    /// Variables that name a folder, which a command is likely to have as the hook does.
    pub folder_variables: &'static [&'static str],
    /// The command that starts the harness.
    pub program: &'static str,
    /// That command's subcommands which edit the harness's config, such as `["mcp", "add"]`.
    pub config_commands: &'static [[&'static str; 2]],
}

/// What a harness puts into the environment of each command that its agent runs.
pub(crate) enum ShellMark {
    /// The first of these variables that is set holds the conversation's id, as the hooks see it.
    Conversation(&'static [&'static str]),
    /// These variables have the same value in every conversation.
    Constant(&'static [&'static str]),
    /// The first of these that is set may hold that id. If no hook has seen it, the harness's process tells.
    Hint(&'static [&'static str]),
}

/// What a harness sends to its hook, and what it takes back before a tool.
pub struct HookDialect {
    pub(crate) events: EventNames,
    /// Gives a payload's fields the names that [`Payload`] reads.
    pub(crate) translate: fn(&mut PayloadFields),
    /// If it also runs the hooks of another harness.
    pub(crate) borrowing: Option<Borrowing>,
    /// Whether its hook can put a question to the person.
    pub can_ask: bool,
    /// Whether it runs the tool when its hook takes too long, and cannot be told not to.
    pub passes_on_timeout: bool,
    /// The conversation's project, where that can differ from the call's working directory.
    pub project: fn(&Payload) -> Option<PathBuf>,
    /// For a call to the server that `connect` registered, the tool's own name and what that server runs.
    pub own_server: for<'a> fn(&'a Payload, &Path) -> Option<(&'a str, Connection)>,
    /// Whether the command of a call that has returned is still running.
    pub goes_on: fn(&Payload) -> bool,
    /// Whether a command may run and end with no event after it.
    pub may_run_unreported: bool,
    /// Whether an event follows all the calls of each reply.
    pub ends_batches: bool,
    /// The hook's reply, if there is one.
    pub reply: fn(Ruling<'_>) -> Option<Value>,
    /// Whether the model learns why a hook has failed from its stderr. If not, it must be given a reply as well.
    pub shows_stderr: bool,
    /// What the hook prints for a reply at any event. That may have a `systemMessage` for the person.
    pub print: fn(Value) -> String,
}

/// How to deal with a harness that runs another's hooks, in its own dialect.
pub(crate) struct Borrowing {
    /// Whether a payload is from it.
    pub(crate) has_sent: fn(&PayloadFields) -> bool,
    /// Whether it runs hooks of its own on this home too, so that the borrowed ones must do nothing.
    pub(crate) runs_own_hooks: fn(&Path) -> bool,
}

/// The gate's answer, for a harness to put in its own words.
#[derive(Clone, Copy)]
pub struct Ruling<'a> {
    /// It is `ask` only if the harness is to put the question itself.
    pub verdict: Verdict,
    /// Never blank.
    pub reason: &'a str,
    /// Whether an `allow` comes from soulfs and not from the user.
    pub is_built_in: bool,
}

/// How a harness takes in text at the start of a conversation, and with a prompt.
pub struct StartDialect {
    /// The longest text that is known to arrive whole.
    pub limit: usize,
    /// The same, with a prompt or a tool's result.
    pub later_limit: usize,
    /// A text's length, in the unit of that limit.
    pub length: fn(&str) -> usize,
    /// The text to hand over. `None` if the harness would change it so that the model could not tell what it was.
    pub prepare: fn(String) -> Option<String>,
    /// Whether the conversation still has all that earlier starts have told it. The last whole identity among those texts
    /// has one of the given phrases.
    pub still_has: fn(&Payload, &[&str]) -> bool,
    /// What the person has typed, if that is what the payload of a prompt holds.
    pub prompt: fn(&Payload) -> Option<&str>,
    /// What the hook prints, given the event and the text for the model.
    pub reply: fn(&str, String) -> Value,
}

/// A harness as a client of the MCP server.
pub struct McpClient {
    /// What it calls itself.
    pub name: &'static str,
    /// A little under the size past which it cuts a result or moves it to a file.
    pub reply_bytes: usize,
    /// Whether it shows the model a result as a JSON string, whose escapes count.
    pub escapes_replies: bool,
}

/// A harness's config files.
pub(crate) struct Config {
    /// Where they are, given the user's home folder.
    pub(crate) user_files: fn(&Path) -> UserFiles,
    /// The files of a project that can switch hooks off, or put another server in the place of ours.
    pub(crate) project_files: &'static [&'static str],
    /// Globs from the folder of the user's settings or from `~`, as the next two: the files with its login.
    pub(crate) logins: &'static [&'static str],
    /// Those that it loads into every conversation. One that starts with `**/` is in any project.
    pub(crate) instructions: &'static [&'static str],
    /// Those that it has its agent rewrite, such as plans.
    pub(crate) scratch: &'static [&'static str],
    /// What soulfs keeps in which of the user's files.
    pub(crate) layout: fn(UserFiles) -> ConfigLayout,
    /// Whether it may expand a `$` in a command or its arguments.
    pub(crate) expands_variables: bool,
    /// Reports the settings that shut soulfs out.
    pub(crate) check: fn(&mut SettingsSurvey<'_>),
    /// What is left for the user to do once disconnecting has made this change.
    pub(crate) after_disconnecting: fn(&ConfigChange) -> Option<&'static str>,
}

/// How its agent's commands are put behind the kernel. Each `obstacle` says why they are not, if they are not.
pub(crate) enum Confining {
    /// A setting has it start each through our wrapper.
    Wrapper {
        /// What the wrapper is to run, given its arguments.
        unwrap: fn(Vec<OsString>) -> Wrapped,
        obstacle: fn(&ShellSurvey<'_>) -> Option<String>,
    },
    /// Its own sandbox is given a profile.
    OwnSandbox {
        obstacle: fn(&ShellSurvey<'_>) -> Option<String>,
        /// Gets the user's settings and the project's folder.
        writing: fn(&Value, &Path) -> SandboxWriting,
    },
    /// They cannot be, for this reason.
    Impossible(&'static str),
}

impl fmt::Display for Harness {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.name)
    }
}

impl ShellMark {
    pub(crate) fn variables(&self) -> &'static [&'static str] {
        match self {
            Self::Conversation(variables) | Self::Constant(variables) | Self::Hint(variables) => variables,
        }
    }

    /// Its value in this process.
    pub(crate) fn value(&self) -> Option<String> {
        self.variables().iter().find_map(|name| std::env::var(name).ok().filter(|value| !value.is_empty()))
    }
}

/// A reply before a tool, in the form that Claude Code began and others have taken up.
pub(crate) fn permission_reply(Ruling { verdict, reason, .. }: Ruling<'_>) -> Value {
    json!({ "hookSpecificOutput": {
        "hookEventName": "PreToolUse", "permissionDecision": verdict.as_str(), "permissionDecisionReason": reason,
    } })
}

/// A reply at a start or to a prompt, in the form that Claude Code began and others have taken up.
pub(crate) fn context_reply(event: &str, context: String) -> Value {
    json!({ "hookSpecificOutput": { "hookEventName": event, "additionalContext": context } })
}

/// A reply as one line of JSON.
pub(crate) fn print_reply(reply: Value) -> String {
    format!("{reply}\n")
}

/// Takes a reply's word for the person out of it.
pub(crate) fn take_message(reply: &mut Value) -> Option<String> {
    reply.as_object_mut()?.shift_remove("systemMessage")?.as_str().map(str::to_owned)
}
