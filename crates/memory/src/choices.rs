//! What the owner has chosen for each project. It is kept in the home, so no repository can choose for them.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};
use soulfs_gate::PROJECT_CHOICES;
use soulfs_home::{files, lock_home};
use soulfs_vault::{IdentityRequest, ProjectName, VaultName};
use soulfs_vfs::{Error, ErrorCode, Result, decode_text};

use crate::project::KnownProject;

/// The owner's choices for one project.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct ProjectChoice {
    /// Takes the place of the soul that a harness is connected to.
    pub soul: Option<VaultName>,
    /// Takes the place of its preset.
    pub preset: Option<String>,
    /// Whether prompts there recall notes, if that differs from elsewhere.
    pub recall: Option<bool>,
}

/// The owner's choices for all projects.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct ProjectChoices {
    recall: bool,
    projects: BTreeMap<ProjectName, ProjectChoice>,
}

impl Default for ProjectChoices {
    fn default() -> Self {
        Self { recall: true, projects: BTreeMap::new() }
    }
}

fn file_in(home: &Path) -> PathBuf {
    home.join(PROJECT_CHOICES)
}

impl ProjectChoices {
    /// Those of `home`.
    pub fn read(home: &Path) -> Result<Self> {
        let file = file_in(home);
        let Some(bytes) = files::read(&file)? else { return Ok(Self::default()) };
        let text = decode_text(&bytes).map_err(|error| error.about(file.display()))?;
        let hint = "remove the file, and choose again with `soulfs project` what it held";
        serde_json::from_str(&text)
            .map_err(|cause| Error::new(ErrorCode::InvalidConfig, cause.to_string(), hint).about(file.display()))
    }

    /// Has `change` alter those of `home`, and gives them as they then are.
    pub fn update(home: &Path, change: impl FnOnce(&mut Self)) -> Result<Self> {
        let _lock = lock_home(home)?;
        let mut choices = Self::read(home)?;
        change(&mut choices);
        files::write(&file_in(home), format!("{:#}\n", serde_json::json!(choices)))?;
        Ok(choices)
    }

    /// Whether any project has a soul of its own. If none has, a tool call need not find out which project it is in.
    pub fn has_souls(&self) -> bool {
        self.projects.values().any(|choice| choice.soul.is_some())
    }

    /// A project for which `soul` is chosen.
    pub fn project_of_soul(&self, soul: &VaultName) -> Option<&ProjectName> {
        self.projects.iter().find(|(_, choice)| choice.soul.as_ref() == Some(soul)).map(|(name, _)| name)
    }

    /// Has each project whose soul is `from` go on with it under the name `to`.
    pub fn rename_soul(&mut self, from: &VaultName, to: &VaultName) {
        for choice in self.projects.values_mut().filter(|choice| choice.soul.as_ref() == Some(from)) {
            choice.soul = Some(to.clone());
        }
    }

    /// What is chosen for `project`, also before it had a remote.
    pub fn of(&self, project: Option<&KnownProject>) -> ProjectChoice {
        let mut names = project.into_iter().flat_map(|it| [&it.name].into_iter().chain(it.own_earlier_name()));
        names.find_map(|name| self.projects.get(name)).cloned().unwrap_or_default()
    }

    /// Makes `choice` that of `project`.
    pub fn set(&mut self, project: &KnownProject, choice: ProjectChoice) {
        self.projects.retain(|name, _| *name != project.name && Some(name) != project.own_earlier_name());
        if choice != ProjectChoice::default() {
            self.projects.insert(project.name.clone(), choice);
        }
    }

    /// Whether prompts in `project` recall notes.
    pub fn recalls_in(&self, project: Option<&KnownProject>) -> bool {
        self.of(project).recall.unwrap_or(self.recall)
    }

    /// Turns recall on or off in every project.
    pub fn set_recall_everywhere(&mut self, is_on: bool) {
        self.recall = is_on;
        self.projects.values_mut().for_each(|choice| choice.recall = None);
        self.projects.retain(|_, choice| *choice != ProjectChoice::default());
    }
}

impl ProjectChoice {
    /// Puts the chosen soul and preset in the place of those in `request`.
    pub fn apply_to(&self, request: &mut IdentityRequest) {
        if self.soul.is_some() && self.soul != request.soul {
            // The preset that was asked for is another soul's.
            (request.soul, request.preset) = (self.soul.clone(), None);
        }
        if self.preset.is_some() {
            request.preset.clone_from(&self.preset);
        }
    }
}
