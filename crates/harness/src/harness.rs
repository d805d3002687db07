//! The harnesses, and where each keeps its settings.

use std::fmt;
use std::path::{Path, PathBuf};

/// A coding agent that soulfs can hook into.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Harness {
    /// Anthropic's Claude Code.
    ClaudeCode,
    /// OpenAI's Codex.
    Codex,
    /// Google's Gemini CLI.
    GeminiCli,
    /// The pi coding agent.
    Pi,
}

/// A harness's files for one user. One file may serve several purposes.
pub(crate) struct UserFiles {
    pub(crate) hooks: PathBuf,
    pub(crate) servers: PathBuf,
    /// Where hooks can be switched off.
    pub(crate) settings: PathBuf,
}

impl Harness {
    /// Every harness.
    pub const ALL: [Self; 4] = [Self::ClaudeCode, Self::Codex, Self::GeminiCli, Self::Pi];

    /// Its name on the command line, in policies and in `harness/NAME.md`.
    pub fn name(self) -> &'static str {
        match self {
            Self::ClaudeCode => "claude-code",
            Self::Codex => "codex",
            Self::GeminiCli => "gemini-cli",
            Self::Pi => "pi",
        }
    }

    /// The harness of this name.
    pub fn named(name: &str) -> Option<Self> {
        Self::ALL.into_iter().find(|harness| harness.name() == name)
    }

    /// The tool by which its agent runs a command.
    pub fn shell_tool(self) -> &'static str {
        match self {
            Self::ClaudeCode | Self::Codex => "Bash",
            Self::GeminiCli => "run_shell_command",
            Self::Pi => "bash",
        }
    }

    /// Whether its hook can put a question to the person. Codex runs the tool instead, and Gemini CLI can hang.
    pub(crate) fn can_ask(self) -> bool {
        matches!(self, Self::ClaudeCode | Self::Pi)
    }

    /// Its events, in its own words: before a tool, at a start, and if it has one, at a subagent's start.
    pub(crate) fn events(self) -> &'static [&'static str] {
        match self {
            Self::ClaudeCode | Self::Codex => &["PreToolUse", "SessionStart", "SubagentStart"],
            Self::GeminiCli => &["BeforeTool", "SessionStart"],
            Self::Pi => &["tool_call", "session_start"],
        }
    }

    pub(crate) fn user_files(self, user_home: &Path) -> UserFiles {
        let moved = |variable| std::env::var_os(variable).filter(|it| !it.is_empty()).map(PathBuf::from);
        let files = |dir: PathBuf, hooks, servers, settings| UserFiles {
            hooks: dir.join(hooks),
            servers: dir.join(servers),
            settings: dir.join(settings),
        };
        match self {
            Self::ClaudeCode => match moved("CLAUDE_CONFIG_DIR") {
                Some(dir) => files(dir, "settings.json", ".claude.json", "settings.json"),
                None => files(user_home.into(), ".claude/settings.json", ".claude.json", ".claude/settings.json"),
            },
            Self::Codex => {
                let dir = moved("CODEX_HOME").unwrap_or_else(|| user_home.join(".codex"));
                files(dir, "hooks.json", "config.toml", "config.toml")
            }
            Self::GeminiCli => {
                let dir = moved("GEMINI_CLI_HOME").unwrap_or_else(|| user_home.into()).join(".gemini");
                files(dir, "settings.json", "settings.json", "settings.json")
            }
            Self::Pi => {
                let dir = moved("PI_CODING_AGENT_DIR").unwrap_or_else(|| user_home.join(".pi/agent"));
                let dir = dir.strip_prefix("~").map_or_else(|_| dir.clone(), |rest| user_home.join(rest));
                files(dir, "extensions/soulfs.ts", "mcp.json", "settings.json")
            }
        }
    }

    /// The files of a project that can switch hooks off, or put another server in the place of ours.
    pub(crate) fn project_files(self) -> &'static [&'static str] {
        match self {
            Self::ClaudeCode => &[".claude/settings.json", ".claude/settings.local.json", ".mcp.json"],
            Self::Codex => &[".codex/config.toml", ".codex/hooks.json"],
            Self::GeminiCli => &[".gemini/settings.json"],
            Self::Pi => &[".pi/settings.json", ".pi/mcp.json"],
        }
    }
}

impl fmt::Display for Harness {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.name())
    }
}

/// Every harness's files by which an agent could get rid of the gate: the user's, absolute, and a project's, relative.
pub fn config_files() -> Vec<PathBuf> {
    let user_home = std::env::home_dir();
    let mut files = Vec::new();
    for harness in Harness::ALL {
        if let Some(UserFiles { hooks, servers, settings }) = user_home.as_ref().map(|it| harness.user_files(it)) {
            files.extend([hooks, servers, settings].iter().filter_map(|file| std::path::absolute(file).ok()));
        }
        files.extend(harness.project_files().iter().map(PathBuf::from));
    }
    files.sort();
    files.dedup();
    files
}
