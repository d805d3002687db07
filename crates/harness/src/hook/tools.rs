//! What each harness's built-in tools would do, in the gate's terms.

use std::path::Path;

use serde_json::Value;
use soulfs_door::Result;
use soulfs_door::gate::Action;

use super::payload::garbled;
use super::{mentions, spellings};
use crate::Harness::{self, ClaudeCode, Codex, GeminiCli, Pi};

/// Tools whose arguments are prose, in which a leading `/` is no path.
const ONLY_WORDS: [&str; 14] = [
    "Agent",
    "AskUserQuestion",
    "CronCreate",
    "ExitPlanMode",
    "SendMessage",
    "Skill",
    "Task",
    "TodoWrite",
    "WebSearch",
    "ask_user",
    "google_web_search",
    "invoke_agent",
    "update_plan",
    "write_todos",
];

/// One call of a tool.
pub(super) struct ToolCall<'a> {
    pub(super) harness: Harness,
    pub(super) tool: &'a str,
    pub(super) input: &'a Value,
    pub(super) cwd: &'a Path,
    /// Whether the gate stands elsewhere than in `cwd`, and so must be given paths from there.
    pub(super) is_away: bool,
}

impl ToolCall<'_> {
    pub(super) fn actions(&self) -> Result<Vec<Action>> {
        let each = |action: fn(String) -> Action, path| self.paths(path).into_iter().map(action).collect();
        Ok(match (self.harness, self.tool) {
            (ClaudeCode, "Read") | (GeminiCli, "read_file") => each(Action::Read, self.text("file_path")?),
            (ClaudeCode, "Write") | (GeminiCli, "write_file") => each(Action::Write, self.text("file_path")?),
            (ClaudeCode, "Edit" | "MultiEdit") => each(Action::Edit, self.text("file_path")?),
            (ClaudeCode, "NotebookEdit") => each(Action::Edit, self.text("notebook_path")?),
            (ClaudeCode, "LSP") => each(Action::Read, self.optional("filePath")?.unwrap_or(".")),
            (Codex, "view_image") | (Pi, "read") => each(Action::Read, self.text("path")?),
            (Pi, "write") => each(Action::Write, self.text("path")?),
            (Pi, "edit") => each(Action::Edit, self.text("path")?),
            (GeminiCli, "replace") => {
                let paths = self.paths(self.text("file_path")?);
                let guessed = paths.iter().filter(|_| self.input["old_string"] != "");
                let guessed: Vec<_> = guessed.flat_map(|path| spellings::ending_in(path, self.cwd)).collect();
                paths.into_iter().chain(guessed).map(Action::Edit).collect()
            }
            (Codex, "apply_patch") => vec![Action::Patch(self.text("command")?.to_owned())],

            (GeminiCli, "list_directory") | (Pi, "ls") => each(Action::Read, self.folder()?),
            (ClaudeCode, "Glob") | (GeminiCli, "glob") => self.glob(self.text("pattern")?)?,
            // It runs `fd`, which matches at any depth.
            (Pi, "find") => self.glob(&format!("**/{}", self.text("pattern")?.trim_start_matches("**/")))?,
            (ClaudeCode, "Grep") => self.grep(split_globs(self.optional("glob")?.unwrap_or_default()))?,
            (GeminiCli, "grep_search" | "search_file_content") => {
                self.grep(Vec::from_iter(self.optional("include_pattern")?))?
            }
            (Pi, "grep") => self.grep(Vec::from_iter(self.optional("glob")?))?,
            (GeminiCli, "read_many_files") => self.read_many()?,

            (ClaudeCode | Codex, "Bash") | (ClaudeCode, "PowerShell") | (Pi, "bash" | "powershell") => {
                self.shell(None)?
            }
            (ClaudeCode, "Monitor") if !self.input["command"].is_null() => self.shell(None)?,
            (GeminiCli, "run_shell_command") => self.shell(self.optional("dir_path")?)?,

            (_, tool) if ONLY_WORDS.contains(&tool) => Vec::new(),
            _ => mentions::paths_in(self.input).into_iter().map(|path| Action::Mention(self.placed(path))).collect(),
        })
    }

    fn optional(&self, key: &str) -> Result<Option<&str>> {
        if self.input[key].is_null() { Ok(None) } else { self.text(key).map(|it| Some(it).filter(|it| !it.is_empty())) }
    }

    fn text(&self, key: &str) -> Result<&str> {
        self.input[key].as_str().ok_or_else(|| garbled(format!("{} has no text as its {key}", self.tool)))
    }

    fn folder(&self) -> Result<&str> {
        Ok(self.optional("dir_path")?.filter(|_| self.harness == GeminiCli).or(self.optional("path")?).unwrap_or("."))
    }

    fn paths(&self, typed: &str) -> Vec<String> {
        spellings::of(self.harness, typed).into_iter().map(|path| self.placed(path)).collect()
    }

    fn placed(&self, path: String) -> String {
        let stays = !self.is_away || path == "~" || path.starts_with("~/") || path.starts_with("soul://");
        if stays { path } else { self.cwd.join(path).to_string_lossy().into_owned() }
    }

    fn shell(&self, folder: Option<&str>) -> Result<Vec<Action>> {
        let command = self.text("command")?;
        let folders = match folder {
            Some(folder) => self.paths(folder).into_iter().map(Some).collect(),
            None => vec![self.is_away.then(|| self.cwd.to_string_lossy().into_owned())],
        };
        Ok(folders.into_iter().map(|folder| Action::Shell { command: command.to_owned(), folder }).collect())
    }

    fn glob(&self, pattern: &str) -> Result<Vec<Action>> {
        let folders = self.paths(self.folder()?).into_iter();
        Ok(folders.map(|folder| Action::Glob { folder, pattern: pattern.to_owned() }).collect())
    }

    fn grep(&self, globs: Vec<&str>) -> Result<Vec<Action>> {
        // A glob that leaves files out is ignored, which can only make the gate see more.
        let mut globs: Vec<_> = globs.into_iter().filter(|glob| !glob.starts_with('!')).map(Some).collect();
        globs.extend(globs.is_empty().then_some(None));
        let paths = self.paths(self.folder()?);
        Ok(paths.iter().flat_map(|path| globs.iter().flat_map(|only| self.search(path, *only))).collect())
    }

    fn read_many(&self) -> Result<Vec<Action>> {
        let patterns = self.input["include"].as_array().and_then(|all| all.iter().map(Value::as_str).collect());
        let patterns: Vec<_> =
            patterns.ok_or_else(|| garbled("read_many_files has no list of texts as its include"))?;
        let mut actions = Vec::new();
        for pattern in patterns.into_iter().map(|pattern| pattern.replace('\\', "/")) {
            match pattern.find(['*', '?', '[', '{', '(']).filter(|_| !self.cwd.join(&pattern).is_file()) {
                None => actions.extend(self.paths(&pattern).into_iter().map(Action::Read)),
                Some(wild) => {
                    let (folder, glob) = pattern.split_at(pattern[..wild].rfind('/').map_or(0, |at| at + 1));
                    // `rg` has no groups such as +(a|b), and takes a glob for everything to include what git ignores.
                    let only = Some(glob).filter(|glob| !glob.contains('(') && !["**", "**/*"].contains(glob));
                    actions.extend(self.paths(folder).iter().flat_map(|path| self.search(path, only)));
                }
            }
        }
        Ok(actions)
    }

    /// A search that also reads what git ignores is judged as the `rg` command that does the same.
    fn search(&self, path: &str, only: Option<&str>) -> Vec<Action> {
        let only = only.map(|glob| glob.trim_start_matches("./"));
        let mut actions = vec![Action::Search { path: path.to_owned(), only: only.map(str::to_owned) }];
        if self.input["no_ignore"] == true || self.input["file_filtering_options"]["respect_git_ignore"] == false {
            let glob = only.into_iter().flat_map(|glob| ["--glob", glob]);
            let words = ["rg", "--no-ignore", "--hidden"].into_iter().chain(glob).chain(["-e", ".", "--", path]);
            let command = shlex::Quoter::new().allow_nul(true).join(words).unwrap_or_default();
            actions.push(Action::Shell { command, folder: None });
        }
        actions
    }
}

/// As Claude Code splits them: at spaces, and at commas unless there are braces.
fn split_globs(globs: &str) -> Vec<&str> {
    let at_commas =
        |part| str::split(part, move |c| c == ',' && !(str::contains(part, '{') && str::contains(part, '}')));
    globs.split_whitespace().flat_map(at_commas).filter(|glob| !glob.is_empty()).collect()
}
