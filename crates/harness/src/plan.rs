//! Connecting a harness, by editing its user's config files.

use std::path::{Path, PathBuf};

use soulfs_vfs::{Error, Result};

use crate::config::connection::Connection;
use crate::config::entry::{ConfigLayout, UserFiles};
use crate::config::file::{self, ConfigChange};
use crate::config::portable::user_home;
use crate::config::survey::{Obstacles, SettingsSurvey};
use crate::description::Harness;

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
    pub fn connect(harness: &Harness, to: &Connection, folders: &[PathBuf]) -> Result<Self> {
        let to = to.portable(&user_home()?);
        to.validate(harness.name, harness.config.expands_variables)?;
        let mut plan = Self::new(harness, Some(&to))?;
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
        let mut plan = Self::default();
        for (path, entries) in harness.layout(&user_home()?) {
            let (before, backup_path) = (file::read(&path)?, file::backup_of(&path));
            let (backup, mut text) = (file::read(&backup_path)?, before.clone().unwrap_or_default());
            let about_file = |error: Error| error.about(path.display());

            let found = entries.iter().map(|entry| entry.find(&text)).collect::<Result<Vec<_>>>();
            let was_connected = found.map_err(about_file)?.iter().any(Option::is_some);
            let original = if was_connected { backup.clone() } else { before.clone() };
            for entry in entries {
                let original = original.as_deref().unwrap_or_default();
                match to {
                    Some(to) => entry.install(to, &mut text, original).map_err(about_file)?,
                    None => entry.remove(&mut text, original).map_err(about_file)?,
                }
            }
            let after = Some(text).filter(|text| !text.is_empty() || original.is_some());
            if after == before {
                continue;
            }
            let kept = original.filter(|_| to.is_some());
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
        // Only the hooks know the preset, and only the server whether it has the project's files.
        let files = found.iter().any(|connection| connection.files);
        Ok(found.into_iter().next().map(|first| Connection { files, ..first }))
    }

    /// All that keeps it from using our entries once `changes` are made. `folders` are the working directory and the
    /// project that it is in.
    pub fn obstacles(&self, changes: &[ConfigChange], folders: &[PathBuf]) -> Result<Obstacles> {
        Ok(self.survey(changes, (self.config.user_files)(&user_home()?), folders, Path::new("/")))
    }

    pub(crate) fn survey(
        &self,
        changes: &[ConfigChange],
        user: UserFiles,
        folders: &[PathBuf],
        system: &Path,
    ) -> Obstacles {
        let (harness, project_files) = (self.name, self.config.project_files);
        let mut survey =
            SettingsSurvey { harness, changes, user, project_files, folders, system, found: Obstacles::default() };
        (self.config.check)(&mut survey);
        survey.found
    }

    fn layout(&self, user_home: &Path) -> ConfigLayout {
        (self.config.layout)((self.config.user_files)(user_home))
    }
}
