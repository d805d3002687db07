//! Sealing: git gets one commit for each batch, the files reach the disk, and only then is the journal freed.

use std::collections::{BTreeSet, HashSet};
use std::sync::Arc;

use rusqlite::Connection;
use soulfs_vault::VaultName;
use soulfs_vault::storage::Wait;
use soulfs_vfs::{Error, ErrorCode, Result};

use super::displaced::Sweep;
use super::query;
use super::rows::{self, BatchRow, ChangeRow, GitLag};
use super::store::StoreParts;
use super::threads::both;
use super::writer::LARGE_BATCH;
use crate::disk::{self, NameFailure};
use crate::git::{self, CommitInfo, Effort, NoteBlob, ObjectId, PackWriter, Repo, TreeEditor};

/// Git never lags by more batches than this.
pub(super) const MAX_LAG: u64 = 256;
const MAX_LAG_BYTES: u64 = 32 << 20;
/// From this many compressed bytes up, a pack's own copy of a note is worth a merge before the packs are many.
const LARGE_COPY: u64 = 16 << 10;
/// The most that such a merge may copy for that reason.
const MAX_ALLOWANCE: u64 = 64 << 20;

/// Why a seal runs.
#[derive(Clone, Copy)]
enum SealCause {
    Request,
    /// Git is too many batches behind, and a write is waiting.
    Batches,
    /// Git is too many bytes behind, and a write is waiting.
    Bytes,
}

impl SealCause {
    fn sweep(self) -> Sweep {
        match self {
            Self::Request => Sweep::All,
            Self::Batches => Sweep::Expired,
            Self::Bytes => Sweep::Closed,
        }
    }

    /// How many bytes of packs are worth merging, to turn `copied_bytes` of whole notes into patches.
    fn merge_allowance(self, copied_bytes: u64) -> u64 {
        let times = if matches!(self, Self::Request) { 32 } else { 4 };
        (times * copied_bytes).min(MAX_ALLOWANCE)
    }
}

/// Whether a seal must come before the next batch.
pub(super) fn is_due(lag: &GitLag) -> bool {
    lag.batches >= MAX_LAG || lag.bytes >= MAX_LAG_BYTES
}

/// The commits that one pass made.
pub(super) struct Commits {
    pub(super) last_batch: u64,
    pub(super) tip: Option<ObjectId>,
    pub(super) ids: Vec<ObjectId>,
    /// What the last batch's blobs got.
    effort: Effort,
    /// The room of the large notes that are whole in this pack only because their earlier revisions are in others.
    copied_bytes: u64,
}

impl StoreParts {
    /// Seals, unless another process has just done so.
    pub(super) fn seal_if_due(self: &Arc<Self>) -> Result<()> {
        let _lock = self.lock_history()?;
        let lag = rows::lag(&*self.db.read()?)?;
        if is_due(&lag) {
            self.seal(if lag.bytes >= MAX_LAG_BYTES { SealCause::Bytes } else { SealCause::Batches })?;
        }
        Ok(())
    }

    /// Seals on request, tags the result if given a `label`, and gives the number of new commits.
    pub(super) fn seal_now(self: &Arc<Self>, label: Option<&str>) -> Result<u64> {
        label.map(git::check_label).transpose()?;
        let _lock = self.lock_history()?;
        let commits = self.seal(SealCause::Request)?;
        if let Some(label) = label {
            let empty = || Error::new(ErrorCode::NotFound, "there is no history to label yet", "write a note first");
            self.repo().tag(label, &commits.tip.ok_or_else(empty)?)?;
        }
        Ok(commits.ids.len() as u64)
    }

    /// Seals every batch. It needs the history's lock but no vault's, since it frees the journal only of batches whose
    /// mark says that their files are written.
    fn seal(self: &Arc<Self>, cause: SealCause) -> Result<Commits> {
        self.finish_rewrite()?;
        let vaults = rows::vaults(&*self.db.read()?)?;
        let mut marks = Vec::new();
        for vault in vaults {
            // Finishes a dead writer's batch. A live one keeps its journal until the next seal.
            match self.writer(&vault, Wait::No) {
                Err(error) if error.code() != ErrorCode::Busy => self.warnings.warn(&format!("{vault}: {error}")),
                Err(_) => {}
                Ok(_writer) => drop(super::new_folders::clear(&self.work_dir(&vault))),
            }
            marks.push((self.mark(&vault)?, vault));
        }
        let view = self.view()?;
        // Git must never hold a batch that the database could still lose.
        self.db.sync_wal()?;
        let (sealed_batch, sealed_tip) = rows::sealed(&view.db)?;
        view.repo.check_present()?;
        let tip = view.repo.tip()?;
        let (mut freed, mut written_through, mut unsynced) = (Vec::new(), Vec::new(), Vec::new());
        for (mark, vault) in marks {
            let written = mark.written_through(&view.db, &vault)?;
            let mut changes = ChangeRow::journalled(&view.db, &vault)?;
            changes.retain(|change| change.seq <= written);
            freed.extend(changes.iter().map(|change| change.id));
            unsynced.push((vault.clone(), changes));
            written_through.push((vault, written));
        }
        let sync_files = || {
            unsynced.iter().try_for_each(|(vault, changes)| {
                self.sync_notes(vault, &changes.iter().map(|change| change.written.path.as_str()).collect())
            })
        };
        let (synced, commits) = both(freed.len() >= LARGE_BATCH, sync_files, || {
            write_commits(&view.db, &view.repo, (sealed_batch, sealed_tip), &mut |vault, change| {
                Ok(Some(view.committed(vault, change)?.bytes.into_owned()))
            })
        });
        let commits = synced.and(commits)?;
        // The branch is ahead of the row only after an interrupted seal, whose commits have just been made again.
        if tip != sealed_tip && tip.is_none_or(|tip| !commits.ids.contains(&tip)) {
            return Err(git::damaged("its branch is not where soulfs left it"));
        }
        if let Some(new_tip) = commits.ids.last() {
            view.repo.set_tip(new_tip)?;
        }
        drop(view);
        if commits.last_batch != sealed_batch || !freed.is_empty() {
            self.db.change(|db| {
                rows::set_sealed(db, commits.last_batch, commits.tip)?;
                freed.iter().try_for_each(|id| query::run(db, "DELETE FROM journal WHERE change = ?", [id]))
            })?;
        }
        let swept = written_through.iter().try_for_each(|(vault, written)| self.sweep(vault, *written, cause.sweep()));
        let allowance = cause.merge_allowance(commits.copied_bytes);
        let merged = self.repo().merge_packs(commits.effort, allowance, &|blobs| self.find_blobs(blobs));
        if let Err(error) = swept.and(merged) {
            self.warnings.warn(&format!("the history is sealed, but tidying up failed: {error}"));
        }
        Ok(commits)
    }

    /// Rewrites a history that is mostly whole revisions with patches instead, and gives the bytes that this saved.
    pub(super) fn shrink_history(&self) -> Result<Option<u64>> {
        let _lock = self.lock_history()?;
        self.repo().shrink(&|blobs| self.find_blobs(blobs))
    }

    fn find_blobs(&self, blobs: &HashSet<ObjectId>) -> Result<Vec<NoteBlob>> {
        rows::find_blobs(&*self.db.read()?, blobs)
    }

    /// Syncs the files at `paths` and every folder above them.
    pub(super) fn sync_notes(&self, vault: &VaultName, paths: &BTreeSet<&str>) -> Result<()> {
        let tree = self.tree(vault);
        let with_folders = || {
            let mut all = BTreeSet::new();
            for path in paths {
                let file = tree.place_of(path)?;
                all.extend(file.ancestors().take_while(|it| *it != self.dir).map(ToOwned::to_owned));
            }
            Ok(all.into_iter().collect())
        };
        disk::sync_many(&self.dir, paths.len(), with_folders).doing("sync the notes' files")
    }
}

/// Gives a change's bytes, or `None` if they are lost.
pub(super) type BytesOf<'a> = &'a mut dyn FnMut(&VaultName, &ChangeRow) -> Result<Option<Vec<u8>>>;

/// Writes a durable pack with a commit for each batch after `sealed`. The branch is left to the caller.
pub(super) fn write_commits(
    db: &Connection,
    repo: &Repo,
    (last_batch, tip): (u64, Option<ObjectId>),
    bytes_of: BytesOf<'_>,
) -> Result<Commits> {
    let mut commits = Commits { last_batch, tip, ids: Vec::new(), effort: Effort::Store, copied_bytes: 0 };
    if BatchRow::after(db, last_batch)?.is_none() {
        return Ok(commits);
    }
    let (mut pack, mut trees) = (PackWriter::new(repo)?, TreeEditor::new(repo, tip.as_ref())?);
    while let Some(batch) = BatchRow::after(db, commits.last_batch)? {
        let changes = batch.changes(db)?;
        let mut info = CommitInfo::new(batch.vault.clone(), batch.seq, batch.origin);
        // Compressing would add a fifth to an import's work, so it is left to the merges of ordinary seals.
        commits.effort = if changes.len() >= LARGE_BATCH { Effort::Store } else { Effort::Deflate };
        for change in changes.into_iter().filter(|change| !change.is_lost()) {
            let note = format!("{}/{}", batch.vault, change.written.path);
            if let Some(blob) = change.blob
                && pack.lacks(&blob)?
            {
                let Some(bytes) = bytes_of(&batch.vault, &change)? else { continue };
                let place = NoteBlob { note: note.clone(), seq: batch.seq, blob };
                if let Some(size) = pack.add_blob(place, bytes, commits.effort)?
                    && size >= LARGE_COPY
                    && ChangeRow::latest(db, &batch.vault, &change.written.path, batch.seq - 1)?.is_some()
                {
                    commits.copied_bytes += size;
                }
            }
            let is_changed = trees.set(&note, change.blob)?;
            info.describe(change.written, is_changed);
        }
        let tree = trees.write(&mut pack)?;
        let commit = info.write(&mut pack, tree, commits.tip)?;
        commits.ids.push(commit);
        (commits.last_batch, commits.tip) = (batch.id, Some(commit));
    }
    pack.finish()?;
    Ok(commits)
}
