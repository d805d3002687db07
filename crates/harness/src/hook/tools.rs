//! What each harness's built-in tools would do, in the gate's terms.

use std::path::Path;

use serde_json::Value;
use soulfs_door::Result;
use soulfs_door::gate::Action;

use super::payload::garbled;
use super::{mentions, spellings};
use crate::Harness::{self, ClaudeCode, Codex, GeminiCli, Pi};

/// Tools whose arguments are prose, in which a leading `/` is no path.
const ONLY_WORDS: [&str; 15] = [
    "Agent",
    "AskUserQuestion",
    "CronCreate",
    "ExitPlanMode",
    "SendMessage",
    "Skill",
    "SlashCommand",
    "Task",
    "TodoWrite",
    "WebSearch",
    "ask_user",
    "google_web_search",
    "invoke_agent",
    "update_plan",
    "write_todos",
];

/// Where a tool that soulfs does not know may have a command, and the folder in which that runs.
const COMMAND_KEYS: [&str; 2] = ["command", "cmd"];
const FOLDER_KEYS: [&str; 4] = ["cwd", "working_directory", "workdir", "dir_path"];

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
            (ClaudeCode, "Write" | "Delete") | (GeminiCli, "write_file") => {
                each(Action::Write, self.text("file_path")?)
            }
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
                self.shell(self.text("command")?, None)
            }
            (ClaudeCode, "Monitor") if !self.input["command"].is_null() => self.shell(self.text("command")?, None),
            (GeminiCli, "run_shell_command") => self.shell(self.text("command")?, self.optional("dir_path")?),

            (_, tool) if ONLY_WORDS.contains(&tool) => Vec::new(),
            _ => self.of_unknown_tool(),
        })
    }

    /// A built-in tool that takes a command is some program's shell, such as Cursor's `Shell`.
    fn of_unknown_tool(&self) -> Vec<Action> {
        let first_text =
            |keys: &[&str]| keys.iter().filter_map(|key| self.input[key].as_str()).find(|text| !text.is_empty());
        let is_built_in = !["mcp_", "MCP:"].iter().any(|start| self.tool.starts_with(start));
        let mut actions = match first_text(&COMMAND_KEYS) {
            Some(command) if is_built_in => self.shell(command, first_text(&FOLDER_KEYS)),
            _ => Vec::new(),
        };
        actions.extend(mentions::paths_in(self.input).into_iter().map(|path| Action::Mention(self.placed(path))));
        actions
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

    /// Where a search starts. Copilot CLI uses Claude Code's names for its tools, but gives one or more `paths`.
    fn search_roots(&self) -> Result<Vec<String>> {
        let listed = &self.input["paths"];
        let listed = listed.as_array().map_or(std::slice::from_ref(listed), Vec::as_slice);
        let mut typed: Vec<_> = listed.iter().filter_map(Value::as_str).collect();
        typed.push(self.folder()?);
        Ok(typed.into_iter().flat_map(|path| self.paths(path)).collect())
    }

    fn paths(&self, typed: &str) -> Vec<String> {
        spellings::of(self.harness, typed).into_iter().map(|path| self.placed(path)).collect()
    }

    fn placed(&self, path: String) -> String {
        let stays = !self.is_away || path == "~" || path.starts_with("~/") || path.starts_with("soul://");
        if stays { path } else { self.cwd.join(path).to_string_lossy().into_owned() }
    }

    fn shell(&self, command: &str, folder: Option<&str>) -> Vec<Action> {
        let folders = match folder {
            Some(folder) => self.paths(folder).into_iter().map(Some).collect(),
            None => vec![self.is_away.then(|| self.cwd.to_string_lossy().into_owned())],
        };
        folders.into_iter().map(|folder| Action::Shell { command: command.to_owned(), folder }).collect()
    }

    fn glob(&self, pattern: &str) -> Result<Vec<Action>> {
        let folders = self.search_roots()?.into_iter();
        Ok(folders.map(|folder| Action::Glob { folder, pattern: pattern.to_owned() }).collect())
    }

    fn grep(&self, globs: Vec<&str>) -> Result<Vec<Action>> {
        // A glob that leaves files out is ignored, which can only make the gate see more.
        let mut globs: Vec<_> = globs.into_iter().filter(|glob| !glob.starts_with('!')).map(Some).collect();
        globs.extend(globs.is_empty().then_some(None));
        let paths = self.search_roots()?;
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
        let kind = self.input["type"].as_str().filter(|kind| !kind.is_empty()).map(str::to_owned);
        let mut actions = vec![Action::Search { path: path.to_owned(), only: only.map(str::to_owned), kind }];
        if self.input["no_ignore"] == true || self.input["file_filtering_options"]["respect_git_ignore"] == false {
            let glob = only.into_iter().flat_map(|glob| ["--glob", glob]);
            let words = ["rg", "--no-ignore", "--hidden"].into_iter().chain(glob).chain(["-e", ".", "--", path]);
            let command = shlex::Quoter::new().allow_nul(true).join(words).unwrap_or_default();
            actions.push(Action::Shell { command, folder: None });
        }
        actions
    }
}

/// Whether a call of Gemini CLI's reads files in every folder of its workspace, and not in the project alone.
pub(super) fn searches_the_workspace(tool: &str, input: &Value) -> bool {
    match tool {
        "grep_search" | "search_file_content" => input["dir_path"].as_str().is_none_or(str::is_empty),
        "read_many_files" => {
            let mut patterns = input["include"].as_array().into_iter().flatten().filter_map(Value::as_str);
            // The folder of bundles has no subfolders.
            patterns.any(|pattern| !pattern.trim_start_matches("./").trim_start_matches("**/").contains('/'))
        }
        _ => false,
    }
}

/// As Claude Code splits them: at spaces, and at commas unless there are braces.
fn split_globs(globs: &str) -> Vec<&str> {
    let at_commas =
        |part| str::split(part, move |c| c == ',' && !(str::contains(part, '{') && str::contains(part, '}')));
    globs.split_whitespace().flat_map(at_commas).filter(|glob| !glob.is_empty()).collect()
}
