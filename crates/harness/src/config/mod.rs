//! Connecting a harness, by editing its user's config files.

mod codex_trust;
mod connection;
mod doctor;
mod entries;
mod extension;
pub(crate) mod file;
mod json;
mod obstacles;
mod portable;
mod toml;

use std::path::{Path, PathBuf};

pub use connection::Connection;
pub use doctor::{check_connections, check_policy};
pub(crate) use entries::named_server;
pub use file::FileChange;
use soulfs_door::{Error, ErrorCode, Result};

use crate::Harness;

/// The name of our MCP server in every harness.
pub(crate) const SERVER: &str = "soulfs";

/// The changes that connect or disconnect a harness, not yet made.
#[derive(Debug, Default)]
pub struct Plan {
    /// The config files that differ afterwards.
    pub changes: Vec<FileChange>,
    /// Copies of those files as they were before soulfs first changed them: made by connecting, and removed after.
    pub backups: Vec<FileChange>,
    /// What is left for the user to do.
    pub warnings: Vec<String>,
}

impl Plan {
    /// Adds our entries, or brings them up to date.
    pub fn connect(harness: Harness, to: &Connection) -> Result<Self> {
        let to = to.portable(&user_home()?);
        to.validate(harness)?;
        let mut plan = Self::new(harness, Some(&to))?;
        let obstacles = obstacles::find(harness, &plan)?.problems;
        plan.warnings = obstacles.iter().map(|it| format!("{}; {}", it.message(), it.hint())).collect();
        Ok(plan)
    }

    /// Takes our entries out.
    pub fn disconnect(harness: Harness) -> Result<Self> {
        let mut plan = Self::new(harness, None)?;
        if harness == Harness::Codex && plan.changes.iter().any(codex_trust::moves_other_hooks) {
            plan.warnings
                .push("Codex trusts a hook by its place, and some have moved up: trust them again with /hooks".into());
        }
        Ok(plan)
    }

    /// Makes the changes, each file atomically.
    pub fn apply(&self) -> Result<()> {
        let backups = |made| self.backups.iter().filter(move |backup| backup.after.is_some() == made);
        file::apply(backups(true).chain(&self.changes).chain(backups(false)))
    }

    /// A file's text once the changes are made.
    fn text_of(&self, path: &Path) -> Result<String> {
        let planned = self.changes.iter().find(|change| change.path == path);
        Ok(planned.map_or_else(|| file::read(path), |change| Ok(change.after.clone()))?.unwrap_or_default())
    }

    fn new(harness: Harness, to: Option<&Connection>) -> Result<Self> {
        let mut plan = Self::default();
        for (path, entries) in entries::layout(harness, &user_home()?) {
            let (before, backup_path) = (file::read(&path)?, file::backup_of(&path));
            let (backup, mut text) = (file::read(&backup_path)?, before.clone().unwrap_or_default());
            let about_file = |error: Error| error.about(path.display());

            let found = entries.iter().map(|entry| entry.find(harness, &text)).collect::<Result<Vec<_>>>();
            let was_connected = found.map_err(about_file)?.iter().any(Option::is_some);
            let original = if was_connected { backup.clone() } else { before.clone() };
            for entry in entries {
                let original = original.as_deref().unwrap_or_default();
                match to {
                    Some(to) => entry.install(harness, to, &mut text, original).map_err(about_file)?,
                    None => entry.remove(harness, &mut text, original).map_err(about_file)?,
                }
            }
            let after = Some(text).filter(|text| !text.is_empty() || original.is_some());
            let kept = original.filter(|_| to.is_some());
            if after != before {
                plan.backups.extend((kept != backup).then_some(FileChange {
                    path: backup_path,
                    before: backup,
                    after: kept,
                }));
                plan.changes.push(FileChange { path, before, after });
            }
        }
        Ok(plan)
    }
}

/// Only the variable: a process that was started without one is not to guess whose settings it may change.
pub(crate) fn user_home() -> Result<PathBuf> {
    std::env::var_os("HOME").map(PathBuf::from).filter(|home| home.is_absolute()).ok_or_else(|| {
        Error::new(ErrorCode::InvalidConfig, "HOME does not say where the harness's settings are", "set HOME")
    })
}
