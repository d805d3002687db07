//! Connecting a harness, by editing its user's config files.

use std::path::{Path, PathBuf};

use soulfs_vfs::{Error, Result};

use crate::config::connection::Connection;
use crate::config::entry::{ConfigEntry, ConfigLayout, UserFiles};
use crate::config::file::{self, ConfigChange};
use crate::config::portable::user_home;
use crate::config::survey::{Obstacles, SettingsSurvey, ShellSurvey};
use crate::confining::{SandboxProfile, SandboxWriting};
use crate::description::{Confining, Harness};
use crate::process::Ancestor;

/// The changes that connect or disconnect a harness, not yet made.
#[derive(Debug, Default)]
pub struct ConfigPlan {
    /// The config files that differ afterwards.
    pub changes: Vec<ConfigChange>,
    /// Copies of those files as they were before soulfs first changed them: made by connecting, and removed after.
    pub backups: Vec<ConfigChange>,
    /// What is left for the user to do.
    pub warnings: Vec<String>,
}

impl ConfigPlan {
    /// Adds our entries, or brings them up to date. `folders` are as for [`Harness::obstacles`].
    pub fn connect(harness: &Harness, to: &Connection, profile: &SandboxProfile, folders: &[PathBuf]) -> Result<Self> {
        let to = to.portable(&user_home()?);
        to.validate(harness.name, harness.config.expands_variables)?;
        let mut plan = Self::editing(harness, true, |entry, text, original| {
            entry.install(&to, text, original)?;
            entry.set_profile(profile, text)
        })?;
        let obstacles = harness.obstacles(&plan.changes, folders)?.problems;
        plan.warnings = obstacles.iter().map(|it| format!("{}; {}", it.message(), it.hint())).collect();
        Ok(plan)
    }

    /// Takes our entries out.
    pub fn disconnect(harness: &Harness) -> Result<Self> {
        let mut plan = Self::new(harness, None)?;
        plan.warnings = plan.changes.iter().filter_map(harness.config.after_disconnecting).map(str::to_owned).collect();
        Ok(plan)
    }

    /// Makes the changes, each file atomically.
    pub fn apply(&self) -> Result<()> {
        let backups = |made| self.backups.iter().filter(move |backup| backup.after.is_some() == made);
        file::apply(backups(true).chain(&self.changes).chain(backups(false)))
    }

    /// What would make the harness's entries exactly those for `to`, or with `None` remove them.
    pub fn new(harness: &Harness, to: Option<&Connection>) -> Result<Self> {
        Self::editing(harness, to.is_some(), |entry, text, original| match to {
            Some(to) => entry.install(to, text, original),
            None => entry.remove(text, original),
        })
    }

    /// What would give a connected harness's own sandbox this profile, and change nothing else.
    pub fn for_profile(harness: &Harness, profile: &SandboxProfile) -> Result<Self> {
        Self::editing(harness, true, |entry, text, _| entry.set_profile(profile, text))
    }

    /// `edit` gets each entry, its file's text, and that file as it was before soulfs first changed it.
    fn editing(
        harness: &Harness,
        keeps_backups: bool,
        edit: impl Fn(&dyn ConfigEntry, &mut String, &str) -> Result<()>,
    ) -> Result<Self> {
        let mut plan = Self::default();
        for (path, entries) in harness.layout(&user_home()?) {
            let (before, backup_path) = (file::read(&path)?, file::backup_of(&path));
            let (backup, mut text) = (file::read(&backup_path)?, before.clone().unwrap_or_default());
            let about_file = |error: Error| error.about(path.display());

            let found = entries.iter().map(|entry| entry.is_there(&text)).collect::<Result<Vec<_>>>();
            let was_connected = found.map_err(about_file)?.contains(&true);
            let original = if was_connected { backup.clone() } else { before.clone() };
            for entry in entries {
                edit(*entry, &mut text, original.as_deref().unwrap_or_default()).map_err(about_file)?;
            }
            let after = Some(text).filter(|text| !text.is_empty() || original.is_some());
            if after == before {
                continue;
            }
            let kept = original.filter(|_| keeps_backups);
            if kept != backup {
                plan.backups.push(ConfigChange { path: backup_path, before: backup, after: kept });
            }
            plan.changes.push(ConfigChange { path, before, after });
        }
        Ok(plan)
    }
}

impl Harness {
    /// What the user's files connect it to, if anything.
    pub fn connection(&self) -> Result<Option<Connection>> {
        let mut found = Vec::new();
        for (path, entries) in user_home().iter().flat_map(|home| self.layout(home)) {
            // A file that has none of our command lines is not ours to complain about.
            let Some(text) = file::read(&path).ok().flatten().filter(|text| text.contains("--soul")) else { continue };
            for entry in entries {
                found.extend(entry.find(&text).map_err(|error| error.about(path.display()))?);
            }
        }
        // Only the hooks know the preset, and only the server whether it has the project's files and other vaults.
        let files = found.iter().any(|connection| connection.files);
        let vaults = found.iter().flat_map(|connection| connection.vaults.clone()).collect();
        Ok(found.into_iter().next().map(|first| Connection { files, vaults, ..first }))
    }

    /// The harnesses that are connected, or all of them while none is.
    pub fn in_use() -> Vec<&'static Self> {
        let is_connected = |harness: &&Self| matches!(harness.connection(), Ok(Some(_)));
        let connected: Vec<_> = Self::ALL.into_iter().filter(is_connected).collect();
        if connected.is_empty() { Self::ALL.into() } else { connected }
    }

    /// All that keeps it from using our entries once `changes` are made. `folders` are the working directory and the
    /// project that it is in.
    pub fn obstacles(&self, changes: &[ConfigChange], folders: &[PathBuf]) -> Result<Obstacles> {
        Ok(self.survey(changes, (self.config.user_files)(&user_home()?), folders, Path::new("/")))
    }

    /// Why the kernel does not hold a rule of `home` for its agent's commands, as far as that lies with the harness.
    /// `folders` are as above. One of its own hooks also sees how it was started.
    pub fn why_unconfined(&self, home: &Path, folders: &[PathBuf], is_its_hook: bool) -> Option<String> {
        let obstacle = match self.confining {
            Confining::Impossible(why) => return Some(why.to_owned()),
            Confining::Wrapper { obstacle, .. } | Confining::OwnSandbox { obstacle, .. } => obstacle,
        };
        let Ok(user_home) = user_home() else { return Some("HOME does not say where its settings are".to_owned()) };
        let settings = &self.unsurveyed(&[], (self.config.user_files)(&user_home), folders, Path::new("/"));
        let harness = is_its_hook.then(Ancestor::harness).flatten();
        let words = &harness.map(|harness| harness.words()).unwrap_or_default();
        obstacle(&ShellSurvey { settings, wrapper: self.wrapper_path(home), words })
    }

    /// What a command can write in the project at `folder`, if the harness has a sandbox of its own.
    pub fn sandbox_writing(&self, folder: &Path) -> Option<SandboxWriting> {
        let Confining::OwnSandbox { writing, .. } = self.confining else { return None };
        let survey = self.unsurveyed(&[], (self.config.user_files)(&user_home().ok()?), &[], Path::new("/"));
        Some(writing(&survey.read(survey.user.settings.clone()).root, folder))
    }

    fn unsurveyed<'a>(
        &self,
        changes: &'a [ConfigChange],
        user: UserFiles,
        folders: &'a [PathBuf],
        system: &'a Path,
    ) -> SettingsSurvey<'a> {
        let (harness, project_files) = (self.name, self.config.project_files);
        SettingsSurvey { harness, changes, user, project_files, folders, system, found: Obstacles::default() }
    }

    pub(crate) fn survey(
        &self,
        changes: &[ConfigChange],
        user: UserFiles,
        folders: &[PathBuf],
        system: &Path,
    ) -> Obstacles {
        let mut survey = self.unsurveyed(changes, user, folders, system);
        (self.config.check)(&mut survey);
        survey.found
    }

    fn layout(&self, user_home: &Path) -> ConfigLayout {
        (self.config.layout)((self.config.user_files)(user_home))
    }
}
