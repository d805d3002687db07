//! What keeps a harness from using our entries though they are there. These are the user's to change.

use std::fmt::Display;
use std::path::{Path, PathBuf};

use serde::de::IgnoredAny;
use serde_json::Value;
use soulfs_vfs::{Error, ErrorCode, Result};

use super::entry::UserFiles;
use super::file::{self, ConfigChange};
use super::{json, toml};

/// The harm that a setting does, and the usual cure.
pub(crate) const NO_HOOKS: &str = "switches soulfs's hooks off, so there is no identity and no gate";
pub(crate) const NO_SERVER: &str = "shuts soulfs's MCP server out";
pub(crate) const REMOVE: &str = "remove that setting";

/// What was found for one harness.
#[derive(Default)]
pub struct Obstacles {
    /// These shut soulfs out.
    pub problems: Vec<Error>,
    /// These will, depending on where or how the harness is started.
    pub warnings: Vec<String>,
}

/// A look through one harness's settings, as they will be once `changes` are made.
pub(crate) struct SettingsSurvey<'a> {
    pub(crate) harness: &'static str,
    pub(crate) changes: &'a [ConfigChange],
    pub(crate) user: UserFiles,
    pub(crate) project_files: &'static [&'static str],
    /// The working directory, and the project that it is in.
    pub(crate) folders: &'a [PathBuf],
    /// Below this lie an administrator's settings. It is `/` but in tests.
    pub(crate) system: &'a Path,
    pub(crate) found: Obstacles,
}

/// What decides whether a harness's shell is confined.
pub(crate) struct ShellSurvey<'a> {
    pub(crate) settings: &'a SettingsSurvey<'a>,
    /// Where its wrapper should be.
    pub(crate) wrapper: PathBuf,
    /// The harness's own command line, if this is one of its hooks.
    pub(crate) words: &'a [String],
}

/// One settings file.
pub(crate) struct SettingsFile {
    pub(crate) file: PathBuf,
    pub(crate) root: Value,
}

impl SettingsFile {
    /// The value of a key such as `mcp.allowed`, or null.
    pub(crate) fn get(&self, key: &str) -> &Value {
        key.split('.').fold(&self.root, |value, name| &value[name])
    }

    /// The texts in the list at `key`.
    pub(crate) fn texts(&self, key: &str) -> impl Iterator<Item = &str> {
        self.get(key).as_array().into_iter().flatten().filter_map(Value::as_str)
    }
}

impl SettingsSurvey<'_> {
    /// A file that is missing or cannot be parsed sets nothing.
    pub(crate) fn read(&self, file: PathBuf) -> SettingsFile {
        let parse = if file.extension().is_some_and(|it| it == "toml") { toml::value } else { json::value };
        let root = self.text_of(&file).and_then(|text| parse(&text)).unwrap_or_default();
        SettingsFile { file, root }
    }

    /// The user's settings, the project's, and these of an administrator.
    pub(crate) fn all_settings(&self, managed: impl IntoIterator<Item = PathBuf>) -> Vec<SettingsFile> {
        let mut files = vec![self.user.settings.clone(), self.user.servers.clone()];
        for folder in self.folders {
            files.extend(self.project_files.iter().map(|file| folder.join(file)));
        }
        files.extend(managed);
        files.sort();
        files.dedup();
        files.into_iter().map(|file| self.read(file)).collect()
    }

    pub(crate) fn report(&mut self, message: impl Display, hint: &str) {
        self.found.problems.push(Error::new(ErrorCode::InvalidConfig, message.to_string(), hint));
    }

    pub(crate) fn report_setting(&mut self, settings: &SettingsFile, key: &str, harm: &str, hint: &str) {
        self.report(format_args!("{key} in {} {harm}", settings.file.display()), hint);
    }

    /// Reports `key` if it has this value, or is a list with this item.
    pub(crate) fn check_switch(&mut self, settings: &SettingsFile, key: &str, harmful: impl Into<Value>, harm: &str) {
        let (value, harmful) = (settings.get(key), harmful.into());
        if *value == harmful || value.as_array().is_some_and(|items| items.contains(&harmful)) {
            self.report_setting(settings, key, harm, REMOVE);
        }
    }

    /// For a harness that ignores the user's JSON files unless they are plain JSON, but for `tolerated` at their start.
    pub(crate) fn check_plain_json(&mut self, tolerated: &str) {
        for file in [self.user.hooks.clone(), self.user.servers.clone()] {
            let text = self.text_of(&file).unwrap_or_default();
            let text = text.strip_prefix(tolerated).unwrap_or(&text);
            let should_be_json = !text.is_empty() && file.extension().is_some_and(|it| it == "json");
            if should_be_json && serde_json::from_str::<IgnoredAny>(text).is_err() {
                self.report(
                    format!("{} ignores {}, since it is not plain JSON", self.harness, file.display()),
                    "remove its comments, trailing commas or byte order mark",
                );
            }
        }
    }

    /// A file's text once the changes are made.
    fn text_of(&self, path: &Path) -> Result<String> {
        let planned = self.changes.iter().find(|change| change.path == path);
        Ok(planned.map_or_else(|| file::read(path), |change| Ok(change.after.clone()))?.unwrap_or_default())
    }
}
