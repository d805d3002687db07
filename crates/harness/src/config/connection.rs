//! The command lines that a harness is given. An entry is known as ours by its command line, as it has no other mark.

use std::fs;
use std::path::Path;

use serde_json::Value;
use soulfs_door::{Error, ErrorCode, Result};

use crate::Harness;

/// Gemini CLI runs the tool when its hook is killed, and has no setting to stop that.
const OR_BLOCK: &str = "|| { echo 'The soulfs hook failed, so the call is blocked.' >&2; exit 2; }";

/// What a harness is connected to.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Connection {
    /// The binary's absolute path.
    pub program: String,
    /// The home's absolute path.
    pub home: String,
    /// The soul's vault.
    pub soul: String,
    /// The preset that loads.
    pub preset: Option<String>,
    /// Whether the MCP server has the project as well as the vault.
    pub files: bool,
}

impl Connection {
    /// Refuses what the harness would not pass on as it is written.
    pub(super) fn validate(&self, harness: Harness) -> Result<()> {
        let is_altered = |c: char| c.is_control() || c == '$' && harness != Harness::Codex;
        match [&self.program, &self.home].into_iter().chain(&self.preset).find(|text| text.contains(is_altered)) {
            None => Ok(()),
            Some(text) => {
                let message =
                    format!("{text:?} has a $ or a control character, which {harness} would not keep as text");
                Err(Error::new(ErrorCode::InvalidPath, message, "rename it, or move it elsewhere"))
            }
        }
    }

    /// Only a start needs the preset. Leaving it out elsewhere keeps Codex's trust in the gate when it changes.
    pub(super) fn hook_words(&self, harness: Harness, is_start: bool) -> Vec<&str> {
        let preset = self.preset.iter().filter(|_| is_start).flat_map(|preset| ["--preset", preset]);
        [&self.program, "hook", harness.name(), "--soul", &self.soul, "--home", &self.home]
            .into_iter()
            .chain(preset)
            .collect()
    }

    pub(super) fn hook_command(&self, harness: Harness, is_start: bool) -> String {
        let mut words: Vec<_> = self.hook_words(harness, is_start).into_iter().map(shell_word).collect();
        words.extend((harness == Harness::GeminiCli && !is_start).then(|| OR_BLOCK.to_owned()));
        words.join(" ")
    }

    pub(super) fn of_hook_words(harness: Harness, words: &[String]) -> Option<Self> {
        let words: Vec<_> = words.iter().map(String::as_str).collect();
        let [program, "hook", name, "--soul", soul, "--home", home, ref rest @ ..] = words[..] else { return None };
        let preset = if let ["--preset", preset, ..] = rest { Some((*preset).to_owned()) } else { None };
        let (program, home, soul) = (program.into(), home.into(), soul.into());
        (name == harness.name()).then_some(Self { program, home, soul, preset, files: false })
    }

    pub(super) fn of_handler(harness: Harness, handler: &Value) -> Option<Self> {
        Self::of_hook_words(harness, &shlex::split(handler["command"].as_str()?)?)
    }

    /// Every harness starts the server in the project, and Codex has no roots to name it by.
    pub(super) fn server_args(&self, harness: Harness) -> Vec<&str> {
        let mut args = vec!["mcp", "--soul", &self.soul, if self.files { "." } else { "--no-roots" }];
        args.extend(["--home", &self.home]);
        args.extend(harness.can_ask().then_some("--hooked"));
        args
    }

    /// Reads anything with a `command` and `args`.
    pub(crate) fn of_server(harness: Harness, entry: &Value) -> Option<Self> {
        let args: Vec<_> = entry["args"].as_array()?.iter().map(Value::as_str).collect::<Option<_>>()?;
        let [_, _, soul, reach, _, home, ..] = args[..] else { return None };
        let program = entry["command"].as_str()?.into();
        let found = Self { program, home: home.into(), soul: soul.into(), preset: None, files: reach == "." };
        (found.server_args(harness) == args).then_some(found)
    }

    /// Whether it runs this very binary on this home, and so obeys the same policy.
    pub(crate) fn is_this_process(&self, home: &Path) -> bool {
        let is_same = |ours: &Path, theirs: &str| {
            Path::new(theirs).is_absolute()
                && (ours == theirs || fs::canonicalize(ours).is_ok_and(|it| fs::canonicalize(theirs).ok() == Some(it)))
        };
        is_same(home, &self.home) && std::env::current_exe().is_ok_and(|program| is_same(&program, &self.program))
    }
}

/// Means the same to sh, bash, zsh and fish: Codex runs a hook in the user's own shell.
fn shell_word(text: &str) -> String {
    if !text.is_empty() && text.chars().all(|c| c.is_ascii_alphanumeric() || "/._-+".contains(c)) {
        return text.to_owned();
    }
    let escaped = |c: char| if c == '\'' || c == '\\' { format!("'\\{c}'") } else { c.to_string() };
    format!("'{}'", text.chars().map(escaped).collect::<String>())
}
