//! What keeps a harness from using our entries though they are there. These are the user's to change.

mod claude_code;
mod codex;
mod gemini_cli;
mod pi;

use std::fmt::Display;
use std::path::{Path, PathBuf};

use serde::de::IgnoredAny;
use serde_json::Value;
use soulfs_door::gate::Project;
use soulfs_door::{Error, ErrorCode, Result};

use super::{Plan, json, toml, user_home};
use crate::Harness;
use crate::harness::UserFiles;

const HOOKS: &str = "switches soulfs's hooks off, so there is no identity and no gate";
const TOOLS: &str = "shuts soulfs's MCP server out";
const REMOVE: &str = "remove that setting";

/// What was found for one harness.
#[derive(Default)]
pub(super) struct Obstacles {
    /// These shut soulfs out.
    pub(super) problems: Vec<Error>,
    /// These will, depending on where or how the harness is started.
    pub(super) warnings: Vec<String>,
}

/// A look through one harness's settings, as they will be once `plan` is applied.
struct Survey<'a> {
    harness: Harness,
    plan: &'a Plan,
    user: UserFiles,
    /// The working directory, and the project that it is in.
    folders: Vec<PathBuf>,
    /// Below this lie an administrator's settings. It is `/` but in tests.
    system: &'a Path,
    found: Obstacles,
}

/// One settings file.
struct Settings {
    file: PathBuf,
    root: Value,
}

impl Settings {
    /// The value of a key such as `mcp.allowed`, or null.
    fn get(&self, key: &str) -> &Value {
        key.split('.').fold(&self.root, |value, name| &value[name])
    }

    /// The texts in the list at `key`.
    fn texts(&self, key: &str) -> impl Iterator<Item = &str> {
        self.get(key).as_array().into_iter().flatten().filter_map(Value::as_str)
    }
}

/// Everything that stands in the way in the working directory, as things will be once `plan` is applied.
pub(super) fn find(harness: Harness, plan: &Plan) -> Result<Obstacles> {
    let cwd = std::env::current_dir().ok();
    Ok(survey(harness, plan, harness.user_files(&user_home()?), cwd.as_deref(), Path::new("/")))
}

fn survey(harness: Harness, plan: &Plan, user: UserFiles, cwd: Option<&Path>, system: &Path) -> Obstacles {
    let mut folders: Vec<_> =
        cwd.into_iter().flat_map(|cwd| [cwd.to_owned(), Project::of(cwd).root().into()]).collect();
    folders.dedup();
    let mut survey = Survey { harness, plan, user, folders, system, found: Obstacles::default() };
    survey.check_plain_json();
    match harness {
        Harness::ClaudeCode => claude_code::check(&mut survey),
        Harness::Codex => codex::check(&mut survey),
        Harness::GeminiCli => gemini_cli::check(&mut survey),
        Harness::Pi => pi::check(&mut survey),
    }
    survey.found
}

impl Survey<'_> {
    /// A file that is missing or cannot be parsed sets nothing.
    fn read(&self, file: PathBuf) -> Settings {
        let parse = if file.extension().is_some_and(|it| it == "toml") { toml::value } else { json::value };
        let root = self.plan.text_of(&file).and_then(|text| parse(&text)).unwrap_or_default();
        Settings { file, root }
    }

    /// The user's settings, the project's, and these of an administrator.
    fn all_settings(&self, managed: impl IntoIterator<Item = PathBuf>) -> Vec<Settings> {
        let mut files = vec![self.user.settings.clone(), self.user.servers.clone()];
        for folder in &self.folders {
            files.extend(self.harness.project_files().iter().map(|file| folder.join(file)));
        }
        files.extend(managed);
        files.sort();
        files.dedup();
        files.into_iter().map(|file| self.read(file)).collect()
    }

    fn report(&mut self, message: impl Display, hint: &str) {
        self.found.problems.push(Error::new(ErrorCode::InvalidConfig, message.to_string(), hint));
    }

    fn report_setting(&mut self, settings: &Settings, key: &str, harm: &str, hint: &str) {
        self.report(format_args!("{key} in {} {harm}", settings.file.display()), hint);
    }

    /// Reports `key` if it has this value, or is a list with this item.
    fn check_switch(&mut self, settings: &Settings, key: &str, harmful: impl Into<Value>, harm: &str) {
        let (value, harmful) = (settings.get(key), harmful.into());
        if *value == harmful || value.as_array().is_some_and(|items| items.contains(&harmful)) {
            self.report_setting(settings, key, harm, REMOVE);
        }
    }

    /// Gemini CLI takes comments, and refuses to start on what it cannot read. The others ignore the file.
    fn check_plain_json(&mut self) {
        let harness = self.harness;
        for file in [self.user.hooks.clone(), self.user.servers.clone()] {
            if harness == Harness::GeminiCli || file.extension().is_none_or(|it| it != "json") {
                continue;
            }
            let text = self.plan.text_of(&file).unwrap_or_default();
            let text = text.strip_prefix('\u{feff}').filter(|_| harness != Harness::Codex).unwrap_or(&text);
            if !text.is_empty() && serde_json::from_str::<IgnoredAny>(text).is_err() {
                self.report(
                    format_args!("{harness} ignores {}, since it is not plain JSON", file.display()),
                    "remove its comments, trailing commas or byte order mark",
                );
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use std::fs;

    use super::*;

    #[test]
    fn an_administrators_settings_are_read() {
        let claude = "etc/claude-code/managed-settings.json";
        for (harness, file, text, named) in [
            (Harness::ClaudeCode, claude, r#"{"allowManagedHooksOnly": true}"#, "allowManagedHooksOnly"),
            (Harness::ClaudeCode, claude, r#"{"strictPluginOnlyCustomization": ["hooks"]}"#, "strictPlugin"),
            (
                Harness::ClaudeCode,
                "etc/claude-code/managed-settings.d/a.json",
                r#"{"disableAllHooks": true}"#,
                "a.json",
            ),
            (Harness::ClaudeCode, "Library/Application Support/ClaudeCode/managed-mcp.json", "{}", "managed-mcp"),
            (Harness::Codex, "etc/codex/requirements.toml", "allow_managed_hooks_only = true", "managed_hooks_only"),
            (Harness::Codex, "etc/codex/requirements.toml", "[mcp_servers.docs]", "mcp_servers"),
            (Harness::Codex, "etc/codex/config.toml", "features.hooks = false", "features.hooks"),
            (Harness::GeminiCli, "etc/gemini-cli/settings.json", r#"{"mcp": {"allowed": ["a"]}}"#, "mcp.allowed"),
            (
                Harness::GeminiCli,
                "etc/gemini-cli/system-defaults.json",
                r#"{"hooksConfig": {"enabled": false}}"#,
                "hooks",
            ),
        ] {
            let system = tempfile::tempdir().unwrap();
            let problems = || {
                let [hooks, servers, settings] = ["a.json", "b.json", "c.json"].map(|name| system.path().join(name));
                survey(harness, &Plan::default(), UserFiles { hooks, servers, settings }, None, system.path()).problems
            };
            assert!(problems().is_empty());
            let file = system.path().join(file);
            fs::create_dir_all(file.parent().unwrap()).unwrap();
            fs::write(&file, text).unwrap();
            assert!(matches!(&problems()[..], [only] if only.message().contains(named)), "{text}: {:?}", problems());
        }
    }
}
