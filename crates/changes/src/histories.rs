//! The histories of one home: how one is opened for a look.

use std::fs::File;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use soulfs_vfs::{Error, ErrorCode, FileLock, Result};

use crate::credit::Sitting;
use crate::fault::Fallible;
use crate::journal::Journal;
use crate::look::Ignoring;
use crate::project::{ProjectHistory, real};
use crate::settings::HistorySettings;

/// How long anything but a hook waits for a history.
pub(crate) const PATIENCE: Duration = Duration::from_secs(20);

/// Where the histories are, and within which bounds.
#[derive(Clone)]
pub(crate) struct Histories {
    pub(crate) home: PathBuf,
    pub(crate) settings: HistorySettings,
}

impl HistorySettings {
    /// Makes them those of `home`, and brings its histories within them.
    pub fn put_in_force(self, home: &Path) -> Result<()> {
        self.write(home)?;
        Histories { home: home.to_owned(), settings: self }.tidy()
    }
}

impl ProjectHistory {
    /// Its folder in the home, and a lock that keeps the files there as they are.
    pub fn hold_still(&self) -> Result<(PathBuf, FileLock)> {
        let what = format!("the history of {}", self.root.display());
        let taken = File::open(&self.folder).and_then(|folder| FileLock::take(folder, true, PATIENCE));
        let lock = taken.map_err(|cause| Error::io(format!("lock {what}"), &cause))?;
        let lock =
            lock.ok_or_else(|| Error::new(ErrorCode::Busy, format!("another process holds {what}"), "try again"))?;
        Ok((self.folder.clone(), lock))
    }
}

impl Histories {
    pub(crate) fn of(home: &Path) -> Result<Self> {
        Ok(Self { settings: HistorySettings::read(home)?, home: home.to_owned() })
    }

    /// The home may lie in a project, and is no part of it.
    pub(crate) fn ignoring(&self, project: &ProjectHistory) -> Ignoring {
        Ignoring::of(&project.root, &[real(&self.home)])
    }

    /// Does `work` on a project's database. One project may take half of the room, so that it cannot crowd out all others.
    pub(crate) fn in_journal<T>(
        &self,
        project: &ProjectHistory,
        patience: Duration,
        work: impl FnOnce(&Journal) -> Fallible<T>,
    ) -> Result<T> {
        Journal::with(project, self.settings.room() / 2, patience, work).map_err(|fault| fault.named(&project.root))
    }

    /// Does `work` in a look that stops saving files at `deadline`.
    pub(crate) fn sit<T>(
        &self,
        project: &ProjectHistory,
        patience: Duration,
        deadline: Option<Instant>,
        work: impl FnOnce(&mut Sitting<'_>) -> Fallible<T>,
    ) -> Result<T> {
        let ignoring = self.ignoring(project);
        self.in_journal(project, patience, |journal| work(&mut Sitting::new(journal, &ignoring, deadline)?))
    }
}
