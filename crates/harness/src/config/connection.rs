//! The command lines that a harness is given. An entry is known as ours by its command line, as it has no other mark.

use std::fs;
use std::path::Path;

use serde_json::{Value, json};
use soulfs_vfs::{Error, ErrorCode, Result};

use super::portable::{abbreviated, expanded, launched, launcher, path_word, shell_word};

/// What a harness is connected to.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Connection {
    /// The binary's path: absolute, or in a settings file perhaps from `~`.
    pub program: String,
    /// The home's path, in the same form. soulfs expands a `~` there itself.
    pub home: String,
    /// The soul's vault.
    pub soul: String,
    /// The preset that loads.
    pub preset: Option<String>,
    /// Whether the MCP server has the project as well as the vault.
    pub files: bool,
    /// The other vaults that the agent has, each as `NAME` or `NAME:ro`.
    pub vaults: Vec<String>,
}

impl Connection {
    /// With its paths from `~`, where they lie in the user's home folder.
    pub(crate) fn portable(&self, user_home: &Path) -> Self {
        Self {
            program: abbreviated(&self.program, user_home),
            home: abbreviated(&self.home, user_home),
            ..self.clone()
        }
    }

    /// Refuses what the harness would not pass on as it is written.
    pub(crate) fn validate(&self, harness: &str, expands_variables: bool) -> Result<()> {
        let is_altered = |c: char| c.is_control() || (c == '$' && expands_variables);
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
    fn hook_args<'a>(&'a self, harness: &'a str, is_start: bool) -> Vec<&'a str> {
        let preset = self.preset.iter().filter(|_| is_start).flat_map(|preset| ["--preset", preset]);
        ["hook", harness, "--soul", &self.soul, "--home", &self.home].into_iter().chain(preset).collect()
    }

    /// The words that run the program with `args`, where no shell reads them.
    fn words(&self, args: Vec<&str>) -> Vec<String> {
        launcher(&self.program).into_iter().chain(args.into_iter().map(str::to_owned)).collect()
    }

    /// The hook for a harness that starts it without a shell.
    pub(crate) fn hook_words(&self, harness: &str) -> Vec<String> {
        self.words(self.hook_args(harness, true))
    }

    /// The hook as a line for a shell.
    pub(crate) fn hook_command(&self, harness: &str, is_start: bool) -> String {
        let as_word = |arg: &str| if arg == self.home { path_word(arg) } else { shell_word(arg) };
        let args: Vec<_> = self.hook_args(harness, is_start).into_iter().map(as_word).collect();
        format!("{} {}", path_word(&self.program), args.join(" "))
    }

    /// What a hook of these words connects to, if it is ours.
    pub(crate) fn of_hook(harness: &str, words: &[String]) -> Option<Self> {
        let words: Vec<_> = words.iter().map(String::as_str).collect();
        let (program, args) = launched(&words)?;
        let ["hook", name, "--soul", soul, "--home", home, ref rest @ ..] = args[..] else { return None };
        let preset = if let ["--preset", preset, ..] = rest { Some((*preset).to_owned()) } else { None };
        (name == harness).then(|| Self { program, home: home.into(), soul: soul.into(), preset, ..Self::default() })
    }

    /// Every harness starts the server in the project, and Codex has no roots to name it by.
    fn server_args(&self, is_hooked: bool) -> Vec<&str> {
        let mut args =
            vec!["mcp", "--soul", &self.soul, if self.files { "." } else { "--no-roots" }, "--home", &self.home];
        args.extend(self.vaults.iter().flat_map(|vault| ["--vault", vault]));
        if is_hooked {
            args.push("--hooked");
        }
        args
    }

    /// The words that start the server.
    pub(crate) fn server_words(&self, is_hooked: bool) -> Vec<String> {
        self.words(self.server_args(is_hooked))
    }

    /// The server's `command` and `args`.
    pub(crate) fn server_entry(&self, is_hooked: bool) -> Value {
        let words = self.server_words(is_hooked);
        json!({ "command": words[0], "args": words[1..] })
    }

    /// Reads anything with a `command` and `args`.
    pub(crate) fn of_server(entry: &Value, is_hooked: bool) -> Option<Self> {
        let words = [&entry["command"]].into_iter().chain(entry["args"].as_array()?);
        let words: Vec<_> = words.map(Value::as_str).collect::<Option<_>>()?;
        let (program, args) = launched(&words)?;
        let [_, _, soul, reach, _, home, ..] = args[..] else { return None };
        let vaults = args.windows(2).filter(|pair| pair[0] == "--vault").map(|pair| pair[1].to_owned()).collect();
        let found = Self { program, home: home.into(), soul: soul.into(), preset: None, files: reach == ".", vaults };
        (found.server_args(is_hooked) == args).then_some(found)
    }

    /// Whether it runs this very binary on this home, and so obeys the same policy.
    pub fn is_this_process(&self, home: &Path) -> bool {
        self.has_home(home) && std::env::current_exe().is_ok_and(|program| is_same(&program, &self.program))
    }

    /// Whether its home is this one.
    pub fn has_home(&self, home: &Path) -> bool {
        is_same(home, &self.home)
    }
}

/// `theirs` is from a settings file.
fn is_same(ours: &Path, theirs: &str) -> bool {
    let theirs = &expanded(theirs);
    theirs.is_absolute()
        && (ours == theirs || fs::canonicalize(ours).is_ok_and(|it| fs::canonicalize(theirs).ok() == Some(it)))
}
