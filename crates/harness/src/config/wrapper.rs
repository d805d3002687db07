//! The setting in a JSON file that has a harness start its commands through our wrapper.

use std::path::{Path, PathBuf};

use serde_json::{Value, json};
use soulfs_vfs::Result;

use super::connection::Connection;
use super::entry::ConfigEntry;
use super::json;
use super::portable::expanded;
use super::survey::ShellSurvey;
use crate::confining::{WRAPPER_ENDING, WRAPPERS_FOLDER};

pub(crate) struct WrapperSetting {
    pub(crate) harness: &'static str,
    /// Where it is, as a JSON pointer.
    pub(crate) pointer: &'static str,
    /// Whether the harness expands a `~` in it.
    pub(crate) takes_tilde: bool,
    /// False for the file in which it must not be.
    pub(crate) is_wanted: bool,
}

impl WrapperSetting {
    /// How the wrapper's path ends, in any home.
    pub(crate) fn ending(&self) -> String {
        format!("/{WRAPPERS_FOLDER}/{}{WRAPPER_ENDING}", self.harness)
    }

    fn is_ours(&self, value: &Value) -> bool {
        value.as_str().is_some_and(|path| path.ends_with(&self.ending()))
    }

    /// Why the harness will not use our wrapper. `files` may have the setting, and of those that do the last counts.
    pub(crate) fn obstacle(&self, shell: &ShellSurvey<'_>, files: Vec<PathBuf>) -> Option<String> {
        let mut settings = files.into_iter().rev().map(|file| shell.settings.read(file));
        let Some(deciding) = settings.find(|settings| settings.root.pointer(self.pointer).is_some()) else {
            return Some(format!("its shell is not behind soulfs; run `soulfs connect {}`", self.harness));
        };
        let named = deciding.root.pointer(self.pointer).and_then(Value::as_str).map(expanded);
        let key = self.pointer[1..].replace('/', ".");
        let real_folder = |wrapper: &Path| wrapper.parent()?.canonicalize().ok();
        let is_ours = named.is_some_and(|named| {
            named.file_name() == shell.wrapper.file_name() && real_folder(&named) == real_folder(&shell.wrapper)
        });
        (!is_ours).then(|| format!("{key} in {} starts its commands another way", deciding.file.display()))
    }
}

impl ConfigEntry for WrapperSetting {
    fn find(&self, _: &str) -> Result<Option<Connection>> {
        Ok(None)
    }

    fn is_there(&self, text: &str) -> Result<bool> {
        Ok(json::value(text)?.pointer(self.pointer).is_some_and(|value| self.is_ours(value)))
    }

    /// A wrapper of the user's own stays. `connect` and `doctor` then say that no rule is held.
    fn install(&self, to: &Connection, text: &mut String, original: &str) -> Result<()> {
        let home = if self.takes_tilde { to.home.clone() } else { expanded(&to.home).to_string_lossy().into_owned() };
        let is_users = json::value(text)?.pointer(self.pointer).is_some_and(|value| !self.is_ours(value));
        // Claude Code would take the rest of the path for options.
        if !self.is_wanted || is_users || home.contains(" -") {
            return self.remove(text, original);
        }
        json::set(text, self.pointer, &json!(home + &self.ending()))
    }

    fn remove(&self, text: &mut String, original: &str) -> Result<()> {
        if self.is_there(text)? { json::remove(text, self.pointer, original) } else { Ok(()) }
    }
}
