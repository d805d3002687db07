//! [`History`]: the verbs for a project's steps and a file's versions.

use std::path::{Path, PathBuf};
use std::time::SystemTime;

use soulfs_vault::{Revision, RevisionPrefix, diff};
use soulfs_vfs::{Error, ErrorCode, Result};

use crate::credit::Sitting;
use crate::entry::Entry;
use crate::fault::Fallible;
use crate::histories::{Histories, PATIENCE};
use crate::journal::Journal;
use crate::project::{ProjectHistory, real};
use crate::steps::{FileChange, Step};
use crate::viewer::Viewer;

/// The history of one folder or file in a project.
pub struct History<'a> {
    pub(crate) histories: Histories,
    pub(crate) project: ProjectHistory,
    /// The folder or the file, from the project's root.
    pub(crate) inside: PathBuf,
    pub(crate) viewer: Viewer<'a>,
}

/// Which steps to list.
#[derive(Clone, Debug, Default)]
pub struct StepFilter {
    /// Only those that are, or may be, by this actor or by any conversation of this harness.
    pub by: Option<String>,
    /// Only those from this time on.
    pub since: Option<SystemTime>,
    /// Only those with a lower number.
    pub before: Option<i64>,
    /// At most this many.
    pub limit: Option<usize>,
}

impl StepFilter {
    pub(crate) fn takes(&self, step: &Step) -> bool {
        self.by.as_ref().is_none_or(|name| step.is_by(name)) && self.since.is_none_or(|since| step.time() >= since)
    }
}

/// One version of a file.
pub struct FileVersion {
    /// The step that made it, without its changes. There is none for what was there before the history saw it change.
    pub step: Option<Step>,
    /// `None` if the file was not there.
    pub entry: Option<Entry>,
}

/// A change, and the text that shows it.
pub struct FileDiff {
    /// The change.
    pub change: FileChange,
    /// A unified diff, or a line that says what else has changed.
    pub diff: String,
}

impl<'a> History<'a> {
    /// That of the absolute `path`. A link at its end is followed, unless the link itself has been changed.
    pub fn of(home: &Path, path: &Path, viewer: Viewer<'a>) -> Result<Self> {
        let histories = Histories::of(home)?;
        let located = |path: PathBuf| {
            let path = soulfs_host::stored_path(&path);
            let project = ProjectHistory::holding(home, &path).unwrap_or_else(|| ProjectHistory::around(home, &path));
            (path.strip_prefix(&project.root).map(Path::to_owned).unwrap_or_default(), project)
        };
        let (inside, project) = located(real(path));
        let mut history = Self { histories, project, inside, viewer };
        if let Some((folder, name)) =
            path.parent().zip(path.file_name()).filter(|_| path.is_symlink() && !path.is_dir())
        {
            let (inside, project) = located(real(folder).join(name));
            let has_changes = |journal: &Journal| Ok(!journal.changes_at(&inside)?.is_empty());
            if project.exists() && history.histories.in_journal(&project, PATIENCE, has_changes)? {
                (history.inside, history.project) = (inside, project);
            }
        }
        Ok(history)
    }

    /// Its project.
    pub fn project(&self) -> &ProjectHistory {
        &self.project
    }

    /// Whether calls in its project are being recorded.
    pub fn is_on(&self) -> bool {
        self.histories.settings.is_on_in(&self.project.root)
    }

    pub(crate) fn absolute(&self) -> PathBuf {
        self.project.root.iter().chain(&self.inside).collect()
    }

    /// Does `work` once the history has caught up with the disk.
    pub(crate) fn sit<T>(&self, work: impl FnOnce(&mut Sitting<'_>) -> Fallible<T>) -> Result<T> {
        self.check_exists()?;
        self.histories.sit(&self.project, PATIENCE, None, |sitting| {
            sitting.catch_up(None)?;
            work(sitting)
        })
    }

    fn check_exists(&self) -> Result<()> {
        if self.project.exists() {
            return Ok(());
        }
        let message = format!("no history is kept of {}", self.absolute().display());
        Err(Error::new(ErrorCode::NotFound, message, "a project gets one when a connected agent first works in it"))
    }

    /// Reads the history, with the latest outside changes if those can be added.
    fn read<T>(&self, work: impl FnOnce(&Journal) -> Fallible<T>) -> Result<T> {
        self.check_exists()?;
        let ignoring = self.histories.ignoring(&self.project);
        self.histories.in_journal(&self.project, PATIENCE, |journal| {
            if self.is_on() && !journal.is_read_only() {
                Sitting::new(journal, &ignoring, None)?.catch_up(None)?;
            }
            work(journal)
        })
    }

    /// The steps that changed something here, newest first, each with those changes.
    pub fn steps(&self, filter: &StepFilter) -> Result<Vec<Step>> {
        if !self.project.exists() {
            return Ok(Vec::new());
        }
        self.read(|journal| {
            let all = journal.steps(0, filter.before.map_or(i64::MAX, |before| before.saturating_sub(1)))?;
            let mut steps = Vec::new();
            for mut step in all.into_iter().rev().filter(|step| filter.takes(step) && self.viewer.may_see(step)) {
                if filter.limit == Some(steps.len()) {
                    break;
                }
                step.changes = journal.net_changes(step.id)?;
                let is_only_about_unsaved = step.changes.is_empty() && !step.unsaved.is_empty();
                step.changes.retain(|change| change.path.starts_with(&self.inside) && change.before != change.after);
                if is_only_about_unsaved || !step.changes.is_empty() {
                    steps.push(step);
                }
            }
            Ok(steps)
        })
    }

    /// What one step did here, as at most `limit` diffs.
    pub fn diffs_of(&self, step: i64, limit: usize) -> Result<Vec<FileDiff>> {
        self.check_exists()?;
        self.histories.in_journal(&self.project, PATIENCE, |journal| {
            journal.step(step)?.filter(|step| self.viewer.may_see(step)).ok_or_else(|| no_such_step(step))?;
            let changes =
                journal.unbroken_changes(step)?.into_iter().filter(|change| change.path.starts_with(&self.inside));
            changes.take(limit).map(|change| self.diff_of(journal, change)).collect()
        })
    }

    pub(crate) fn diff_of(&self, journal: &Journal, change: FileChange) -> Fallible<FileDiff> {
        self.viewer.check_read(&self.project.root.join(&change.path))?;
        let (name, FileChange { before, after, .. }) = (change.path.to_string_lossy(), &change);
        let mut text = String::new();
        if let (Some(before), Some(after)) = (before, after)
            && before.permissions() != after.permissions()
        {
            text = format!("{name}: the mode goes from {:o} to {:o}\n", before.permissions(), after.permissions());
        }
        let content = |entry: &Option<Entry>| entry.map(|entry| (entry.kind(), entry.content));
        if content(before) != content(after) {
            text += &match (before, after) {
                _ if before.iter().chain(after).any(Entry::is_unsaved) => format!("{name} differs, and is not saved\n"),
                (None, Some(new)) if new.is_folder() => format!("New folder: {name}\n"),
                (Some(old), None) if old.is_folder() => format!("Removed folder: {name}\n"),
                _ => diff::unified_or_named(
                    &name,
                    journal.bytes_of(*before)?.as_deref(),
                    journal.bytes_of(*after)?.as_deref(),
                ),
            };
        }
        Ok(FileDiff { change, diff: text })
    }

    /// The file's versions, newest first. An agent is shown no command but its own.
    pub fn versions(&self) -> Result<Vec<FileVersion>> {
        self.read(|journal| self.versions_in(journal))
    }

    fn versions_in(&self, journal: &Journal) -> Fallible<Vec<FileVersion>> {
        self.viewer.check_read(&self.absolute())?;
        let mut versions: Vec<FileVersion> = Vec::new();
        for recorded in journal.changes_at(&self.inside)? {
            let FileChange { before, after, .. } = recorded.change;
            // An ignored file also changes without a step.
            if versions.last().and_then(|last| last.entry) != before {
                versions.push(FileVersion { step: None, entry: before });
            }
            let mut step = journal.step(recorded.step)?;
            if let Some(step) = step.as_mut().filter(|step| !self.viewer.may_see(step)) {
                step.command.clear();
            }
            versions.push(FileVersion { step, entry: after });
        }
        if versions.is_empty() {
            let message = format!("no change to {} has been recorded", self.absolute().display());
            return Err(Error::new(ErrorCode::NotFound, message, "`soulfs changes` lists what has been").into());
        }
        versions.reverse();
        Ok(versions)
    }

    /// The newest of the file's versions that has such a revision.
    pub(crate) fn version(&self, journal: &Journal, prefix: &RevisionPrefix) -> Fallible<Entry> {
        let has_it = |entry: &Entry| entry.revision().is_some_and(|revision: Revision| prefix.matches(&revision));
        let found = self.versions_in(journal)?.into_iter().filter_map(|version| version.entry).find(has_it);
        found.ok_or_else(|| {
            let message = format!("{} has no such revision", self.absolute().display());
            Error::new(ErrorCode::NotFound, message, "`soulfs history` with its path lists them").into()
        })
    }

    /// From one revision to another, or to what is there now. With neither, the file's last change.
    pub fn diff(&self, from: Option<&RevisionPrefix>, to: Option<&RevisionPrefix>) -> Result<FileDiff> {
        self.read(|journal| {
            let versions = self.versions_in(journal)?;
            let nth = |place: usize| versions.get(place).and_then(|version| version.entry);
            let (before, after) = match (from, to) {
                (Some(from), Some(to)) => (Some(self.version(journal, from)?), Some(self.version(journal, to)?)),
                (Some(from), None) if self.is_on() && !journal.is_read_only() => {
                    let ignoring = self.histories.ignoring(&self.project);
                    let mut sitting = Sitting::new(journal, &ignoring, None)?;
                    let now = sitting.look.current(&self.inside)?;
                    sitting.credit(None)?;
                    (Some(self.version(journal, from)?), now)
                }
                (Some(from), None) => (Some(self.version(journal, from)?), nth(0)),
                (None, _) => (nth(1), nth(0)),
            };
            self.diff_of(journal, FileChange { path: self.inside.clone(), before, after })
        })
    }
}

pub(crate) fn no_such_step(step: impl std::fmt::Display) -> Error {
    Error::new(ErrorCode::NotFound, format!("this project has no step {step}"), "`soulfs changes` lists the steps")
}
