//! [`ToolCall`]: the pieces from which each harness says what its built-in tools would do.

mod mentions;
pub(crate) mod spellings;

use std::collections::BTreeSet;
use std::path::Path;

use serde_json::Value;
use soulfs_vfs::Result;

use crate::action::Action;
use crate::payload::garbled;

/// Where a tool that soulfs does not know may have a command, and the folder in which that runs.
const COMMAND_KEYS: [&str; 2] = ["command", "cmd"];
const FOLDER_KEYS: [&str; 4] = ["cwd", "working_directory", "workdir", "dir_path"];

/// One call of a tool.
pub struct ToolCall<'a> {
    /// The tool's name.
    pub tool: &'a str,
    /// Its arguments.
    pub input: &'a Value,
    /// Where it starts.
    pub cwd: &'a Path,
    /// Whether the gate stands elsewhere than in `cwd`, and so must be given paths from there.
    pub is_away: bool,
    /// The folder of the soul's bundles.
    pub bundles: &'a Path,
    /// The harness's spellings of a path.
    pub spellings: fn(&str) -> Vec<String>,
}

impl ToolCall<'_> {
    /// The argument `key`, which must be there.
    pub(crate) fn text(&self, key: &str) -> Result<&str> {
        self.input[key].as_str().ok_or_else(|| garbled(format!("{} has no text as its {key}", self.tool)))
    }

    /// The argument `key`, unless it is missing or empty.
    pub(crate) fn optional(&self, key: &str) -> Result<Option<&str>> {
        if self.input[key].is_null() { Ok(None) } else { self.text(key).map(|it| Some(it).filter(|it| !it.is_empty())) }
    }

    /// The argument `key`, or else the working directory.
    pub(crate) fn folder(&self, key: &str) -> Result<&str> {
        Ok(self.optional(key)?.unwrap_or("."))
    }

    /// The paths that the harness may open for `typed`, as the gate must be given them.
    pub(crate) fn paths(&self, typed: &str) -> BTreeSet<String> {
        (self.spellings)(typed).into_iter().map(|path| self.placed(path)).collect()
    }

    /// `action` on each of those paths.
    pub(crate) fn each(&self, action: fn(String) -> Action, typed: &str) -> Vec<Action> {
        self.paths(typed).into_iter().map(action).collect()
    }

    /// Runs `command`, in `folder` if the call names one.
    pub(crate) fn shell(&self, command: &str, folder: Option<&str>) -> Vec<Action> {
        let folders = match folder {
            Some(folder) => self.paths(folder).into_iter().map(Some).collect(),
            None => vec![self.is_away.then(|| self.cwd.to_string_lossy().into_owned())],
        };
        folders.into_iter().map(|folder| Action::Shell { command: command.to_owned(), folder }).collect()
    }

    /// Lists the names below `folder` that match `pattern`.
    pub(crate) fn glob(&self, folder: &str, pattern: &str) -> Vec<Action> {
        self.search_roots(folder)
            .into_iter()
            .map(|folder| Action::Glob { folder, pattern: pattern.to_owned() })
            .collect()
    }

    /// Searches the files below `folder` that match any of `globs`, or with none, all of them.
    pub(crate) fn grep<'g>(&self, folder: &str, globs: impl IntoIterator<Item = &'g str>) -> Vec<Action> {
        // A glob that leaves files out is ignored, which can only make the gate see more.
        let globs: Vec<_> = globs.into_iter().filter(|glob| !glob.starts_with('!')).map(Some).collect();
        let globs = if globs.is_empty() { &[None] } else { &globs[..] };
        self.search_roots(folder)
            .into_iter()
            .flat_map(|path| globs.iter().map(move |only| search(&path, *only, self.input["type"].as_str())))
            .collect()
    }

    /// What a tool that soulfs does not know may do. A built-in one that takes a command is some program's shell.
    pub(crate) fn unknown(&self) -> Vec<Action> {
        let first_text =
            |keys: &[&str]| keys.iter().filter_map(|key| self.input[key].as_str()).find(|text| !text.is_empty());
        let is_built_in = !["mcp_", "MCP:"].iter().any(|start| self.tool.starts_with(start));
        let mut actions = match first_text(&COMMAND_KEYS) {
            Some(command) if is_built_in => self.shell(command, first_text(&FOLDER_KEYS)),
            _ => Vec::new(),
        };
        let mentioned = mentions::paths_in(self.input, false);
        actions.extend(mentioned.into_iter().map(|path| Action::Mention(self.placed(path))));
        actions
    }

    /// Where a search starts. A program that borrows a harness's hooks and tool names may give `paths` as well.
    fn search_roots(&self, folder: &str) -> Vec<String> {
        let listed = &self.input["paths"];
        let listed = listed.as_array().map_or(std::slice::from_ref(listed), Vec::as_slice);
        listed.iter().filter_map(Value::as_str).chain([folder]).flat_map(|path| self.paths(path)).collect()
    }

    fn placed(&self, path: String) -> String {
        let stays = !self.is_away || path == "~" || path.starts_with("~/") || path.starts_with("soul://");
        if stays { path } else { self.cwd.join(path).to_string_lossy().into_owned() }
    }
}

/// A search of `path`, perhaps only of the files that match a glob or are of one of ripgrep's types.
pub(crate) fn search(path: &str, only: Option<&str>, kind: Option<&str>) -> Action {
    Action::Search {
        path: path.to_owned(),
        only: only.map(|glob| glob.trim_start_matches("./").to_owned()),
        kind: kind.filter(|kind| !kind.is_empty()).map(str::to_owned),
    }
}
