//! Each project's mode, and which project policies the owner trusts.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use serde::{Deserialize, Serialize};
use soulfs_vfs::{Mode, Result};

use super::StateFile;
use crate::place::{Project, is_within};
use crate::policy::PolicyFile;

const SETTINGS_FILE: &str = "projects.json";

#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
enum StoredMode {
    Ask,
    Plan,
    Agent,
}

const MODES: [(Mode, StoredMode, &str); 3] = [
    (Mode::Ask, StoredMode::Ask, "ask"),
    (Mode::Plan, StoredMode::Plan, "plan"),
    (Mode::Agent, StoredMode::Agent, "agent"),
];

/// A mode's name.
pub fn mode_name(mode: Mode) -> &'static str {
    MODES.iter().find(|it| it.0 == mode).map_or("", |it| it.2)
}

/// The mode of this name.
pub fn mode_named(name: &str) -> Option<Mode> {
    MODES.iter().find(|it| it.2 == name).map(|it| it.0)
}

/// What the owner has set, by each project's real folder.
#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Settings {
    modes: BTreeMap<String, StoredMode>,
    /// The digest of the policy file as it was when trusted.
    trusted: BTreeMap<String, String>,
    /// The projects that the owner has taken off the console's list.
    #[serde(default, skip_serializing_if = "BTreeSet::is_empty")]
    unlisted: BTreeSet<String>,
}

impl Settings {
    /// Those of a home, which need not exist.
    pub fn read(home: &Path) -> Result<Self> {
        StateFile::new(home, SETTINGS_FILE).read()
    }

    /// The folders of the projects that have a mode or are trusted.
    pub fn projects(&self) -> impl Iterator<Item = &str> {
        self.modes.keys().chain(self.trusted.keys()).map(String::as_str)
    }

    /// A project without a mode of its own has that of the nearest one around it, as a submodule should.
    pub fn mode(&self, project: &Project) -> Mode {
        self.mode_at(project.root())
    }

    pub(crate) fn mode_at(&self, path: &str) -> Mode {
        let stored = self.modes.iter().rfind(|(root, _)| is_within(path, root)).map(|(_, mode)| *mode);
        MODES.iter().find(|it| Some(it.1) == stored).map_or(Mode::Agent, |it| it.0)
    }

    /// Sets a project's mode, for every process from its next operation.
    pub fn set_mode(home: &Path, project: &Project, mode: Mode) -> Result<()> {
        StateFile::new(home, SETTINGS_FILE).update(|settings: &mut Self| {
            settings.modes.remove(project.root());
            // A mode that the project would have anyway is not stored.
            if settings.mode(project) != mode
                && let Some((_, stored, _)) = MODES.iter().find(|it| it.0 == mode)
            {
                settings.modes.insert(project.root().to_owned(), *stored);
            }
            Ok(())
        })
    }

    /// Whether the owner has taken a project off the console's list. One with a mode of its own is never hidden.
    pub fn is_unlisted(&self, project: &Project) -> bool {
        self.unlisted.contains(project.root()) && !self.modes.contains_key(project.root())
    }

    /// Takes a project off the console's list, and drops its own mode.
    pub fn unlist(home: &Path, project: &Project) -> Result<()> {
        StateFile::new(home, SETTINGS_FILE).update(|settings: &mut Self| {
            settings.modes.remove(project.root());
            settings.unlisted.insert(project.root().to_owned());
            Ok(())
        })
    }

    /// Lets the console list a project again.
    pub fn list(home: &Path, project: &Project) -> Result<()> {
        StateFile::new(home, SETTINGS_FILE).update(|settings: &mut Self| {
            settings.unlisted.remove(project.root());
            Ok(())
        })
    }

    pub(crate) fn trusts(&self, project: &Project, file: &PolicyFile) -> bool {
        self.trusted.get(project.root()).is_some_and(|digest| *digest == file.digest())
    }

    /// Trusts `file` until it changes, or with `None` ends the trust.
    pub fn set_trust(home: &Path, project: &Project, file: Option<&PolicyFile>) -> Result<()> {
        StateFile::new(home, SETTINGS_FILE).update(|settings: &mut Self| {
            match file {
                Some(file) => settings.trusted.insert(project.root().to_owned(), file.digest()),
                None => settings.trusted.remove(project.root()),
            };
            Ok(())
        })
    }
}
