//! Checking the rows, the journal, git and the shelf against each other.

use std::collections::{BTreeMap, HashSet};
use std::sync::Arc;

use soulfs_vault::VaultName;
use soulfs_vault::storage::{AsideState, FileState, Snapshot, everything};
use soulfs_vfs::{Error, ErrorCode, Result};

use super::failure::damaged;
use super::query;
use super::rows::{self, BatchRow, ChangeRow};
use super::snapshot::DeltaSnapshot;
use super::store::StoreParts;
use crate::disk::NameFailure;
use crate::git::{self, SealedBatch};

/// Each query finds a row that contradicts another.
const CONTRADICTIONS: [(&str, &str); 4] = [
    ("SELECT 1 FROM batches GROUP BY vault HAVING max(seq) != count(*)", "a vault's batches have a gap"),
    (
        "SELECT 1 FROM notes n LEFT JOIN changes c ON c.id = n.change
         WHERE (c.vault, c.path, c.revision) IS NOT (n.vault, n.path, n.revision)
            OR EXISTS (SELECT 1 FROM changes l WHERE l.vault = n.vault AND l.path = n.path AND l.seq > c.seq)",
        "a note does not match its last change",
    ),
    (
        "SELECT 1 FROM (SELECT vault, path, revision, max(seq) FROM changes GROUP BY vault, path) c
         WHERE revision IS NOT NULL AND NOT EXISTS (SELECT 1 FROM notes n WHERE n.vault = c.vault AND n.path = c.path)",
        "a note has lost its row",
    ),
    (
        "SELECT 1 FROM batches b WHERE id > (SELECT batch FROM sealed) AND change_count !=
            (SELECT count(*) FROM journal WHERE change >= b.first_change AND change < b.first_change + b.change_count)",
        "an unsealed batch is missing from the journal",
    ),
];

impl StoreParts {
    /// What is damaged. A failure that says nothing about the store, such as a busy lock, is an error instead.
    pub(super) fn verify(self: &Arc<Self>) -> Result<Vec<Error>> {
        if self.db.check_writable().is_ok() {
            damage_in(self.finish_rewrite())?;
        }
        // Nothing can be compared with a state that cannot be trusted.
        if let Some(problem) = damage_in(self.verify_state())? {
            return Ok(vec![problem]);
        }
        let rotted = self.rotted_files()?.into_iter().map(|(vault, path, _)| {
            let message = format!("the file of soul://{vault}/{path} has changed although nothing wrote to it");
            Error::new(ErrorCode::BackendUnavailable, message, "run `soulfs doctor --repair`, and check the disk")
        });
        Ok(damage_in(self.verify_history())?.into_iter().chain(damage_in(self.verify_shelf())?).chain(rotted).collect())
    }

    /// The files that a scan would pass by their stamps, but whose bytes differ. Other differences are outside changes.
    pub(super) fn rotted_files(self: &Arc<Self>) -> Result<Vec<(VaultName, String, FileState)>> {
        let (view, mut rotted) = (self.view()?, Vec::new());
        for vault in rows::vaults(&view.db)? {
            let tree = self.tree(&vault);
            for note in view.notes(&vault, &everything())?.into_iter().filter(|note| note.stamp.is_some()) {
                let seen = tree.observe(&note.entry.path, true).reading("a note's file")?;
                if note.has_rotted(&seen) {
                    rotted.push((vault.clone(), note.entry.path, seen.found));
                }
            }
        }
        Ok(rotted)
    }

    /// Checks the rows against each other, the marks and the journal.
    pub(super) fn verify_state(self: &Arc<Self>) -> Result<()> {
        let vaults = self.view()?.vaults()?;
        let marks = vaults.iter().map(|vault| self.mark(vault)).collect::<Result<Vec<_>>>()?;
        let view = self.view()?;
        let integrity: Option<String> = query::one(&view.db, "PRAGMA integrity_check(1)", [], query::only)?;
        if integrity.as_deref() != Some("ok") {
            return Err(damaged("state.db fails SQLite's integrity check"));
        }
        for (sql, contradiction) in CONTRADICTIONS {
            if query::number(&view.db, sql, [])? > 0 {
                return Err(damaged(contradiction));
            }
        }
        for (vault, mark) in vaults.iter().zip(marks) {
            mark.written_through(&view.db, vault)?;
            for change in ChangeRow::journalled(&view.db, vault)?.iter().filter(|change| change.blob.is_some()) {
                view.committed(vault, change)?;
            }
        }
        Ok(())
    }

    /// Replays git and compares each commit with its batch. Where both can be read and differ, git is believed.
    pub(super) fn verify_history(self: &Arc<Self>) -> Result<()> {
        // In this order, so that a seal in between can only make each later one newer.
        let (_, sealed_tip) = rows::sealed(&*self.db.read()?)?;
        self.repo().check_present()?;
        // Soulfs never reads it, but git knows a repository by it.
        if !std::fs::read(self.history_dir().join("HEAD")).reading("the git history")?.starts_with(b"ref: refs/") {
            return Err(git::damaged("its HEAD names no branch"));
        }
        let tip = self.repo().tip()?;
        let view = self.view()?;
        let (mut last_batch, mut reached, mut verified) = (0, sealed_tip.is_none(), HashSet::new());
        for sealed in view.repo.history(tip)? {
            let sealed = sealed?;
            reached |= Some(sealed.commit) == sealed_tip;
            let batch = BatchRow::after(&view.db, last_batch)?.ok_or_else(|| damaged("git has newer batches"))?;
            let changes = batch.changes(&view.db)?;
            if !agree(&sealed, &batch, &changes) {
                return Err(damaged(format!("batch {} of {} differs from its commit", batch.seq, batch.vault)));
            }
            changes
                .iter()
                .filter(|it| verified.insert((it.blob, it.written.revision)))
                .try_for_each(|it| check_blob(&view, it))?;
            last_batch = batch.id;
        }
        view.repo.tags()?;
        if reached { Ok(()) } else { Err(git::damaged("its branch is not where soulfs left it")) }
    }

    fn verify_shelf(self: &Arc<Self>) -> Result<()> {
        for vault in self.view()?.vaults()? {
            for revision in self.shelf().list(&vault, AsideState::Held)?.iter().filter_map(|aside| aside.revision) {
                self.shelf().bytes(&revision)?;
            }
        }
        Ok(())
    }
}

/// Whether a commit says just what the rows of its batch say.
fn agree(sealed: &SealedBatch, batch: &BatchRow, changes: &[ChangeRow]) -> bool {
    let kept = || changes.iter().filter(|change| !change.is_lost());
    let blobs: BTreeMap<_, _> = kept().map(|change| (change.written.path.clone(), change.blob)).collect();
    let (info, change_at) = (&sealed.info, sealed.info.change_at());
    let is_described =
        |change: &ChangeRow| change_at(change.written.path.clone(), change.written.revision) == change.written;
    (&info.vault, info.seq, &info.origin) == (&batch.vault, batch.seq, &batch.origin)
        && sealed.changes == blobs
        && kept().all(is_described)
}

/// Refuses a change whose blob does not hash to its revision.
fn check_blob(view: &DeltaSnapshot, change: &ChangeRow) -> Result<()> {
    match change.blob.map(|blob| view.repo.blob(&blob)).transpose()? {
        Some(bytes) if Some(soulfs_vault::Revision::of(&bytes)) != change.written.revision => Err(damaged(format!(
            "the revision of {} in batch {} is not that of its bytes",
            change.written.path, change.seq
        ))),
        _ => Ok(()),
    }
}

/// The damage that a check found. Any other failure stays one.
fn damage_in(checked: Result<()>) -> Result<Option<Error>> {
    match checked {
        Err(error) if error.code() == ErrorCode::BackendUnavailable => Ok(Some(error)),
        other => other.map(|()| None),
    }
}
