//! Applying a batch: stage its files, commit it, put the files in place, and mark them written.

use std::collections::HashSet;
use std::fs;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::SystemTime;

use rusqlite::params;
use soulfs_vault::VaultName;
use soulfs_vault::storage::{
    Aside, AsideState, Batch, FileState, Origin, OutsideChange, Snapshot, Wait, Write, Writer, fold,
};
use soulfs_vfs::{Error, ErrorCode, Result};

use super::db::{SqlTransaction, WRITE_PATIENCE};
use super::displaced::{Displacement, WorkSlot};
use super::failure::{Sql, certainly_not_committed};
use super::insert::{NewChange, insert_batch};
use super::mark::Mark;
use super::new_folders::{self, NewFolders};
use super::place::{NotePlacement, place, stage_whole};
use super::rows::{self, BatchRow};
use super::store::StoreParts;
use super::threads::both;
use super::{holds, seal};
use crate::disk::{self, Lock, NameFailure, NameTrial, NoteTree, SeenFile};
use crate::errors::vault_is_gone;
use crate::format::to_millis;
use crate::git;

/// From this many writes up, files and rows are worth a thread each.
pub(super) const LARGE_BATCH: usize = 256;

/// The holder of a vault's lock.
pub(super) struct DeltaWriter {
    pub(super) store: Arc<StoreParts>,
    pub(super) vault: VaultName,
    pub(super) lock: Lock,
    /// The vault's newest batch, once its files are known to be written.
    settled_at: Option<u64>,
}

impl StoreParts {
    /// Takes a vault's lock, and finishes whatever its last holder left undone.
    pub(super) fn writer(self: &Arc<Self>, vault: &VaultName, wait: Wait) -> Result<DeltaWriter> {
        let lock = self.lock_vault(vault, wait)?;
        self.finish_rewrite()?;
        let mut writer = DeltaWriter { store: Arc::clone(self), vault: vault.clone(), lock, settled_at: None };
        let last = writer.recover()?;
        if last == 0 && !self.notes_dir().join(vault.as_str()).exists() {
            return Err(vault_is_gone(vault));
        }
        writer.settled_at = Some(last);
        Ok(writer)
    }
}

/// The files of a batch, ready to be put in place.
#[derive(Default)]
struct PreparedFiles<'a> {
    placements: Vec<NotePlacement<'a>>,
    /// One for each placement.
    sources: Vec<StagedWrite<'a>>,
    /// The keys of the outside changes that were in the way.
    shelved: Vec<String>,
    new_folders: NewFolders<'a>,
}

/// The write that a placement carries out.
struct StagedWrite<'a> {
    slot: WorkSlot,
    write: &'a Write<'a>,
    /// The metadata of the file that it replaces.
    replaced: Option<fs::Metadata>,
}

impl PreparedFiles<'_> {
    fn write_files(&self) -> Result<()> {
        for (placement, StagedWrite { write, replaced, .. }) in self.placements.iter().zip(&self.sources) {
            if let Some(content) = &write.content {
                let in_new_folder = self.new_folders.file(placement.path);
                disk::stage(in_new_folder.as_ref().unwrap_or(&placement.slot), &content.bytes, replaced.as_ref())
                    .doing("write a note's file")?;
            }
        }
        Ok(())
    }
}

impl Writer for DeltaWriter {
    fn finished(&self, request_id: &str) -> Result<Option<Batch>> {
        let db = self.store.db.read()?;
        let batch = BatchRow::find(&db, "vault = ? AND request_id = ?", params![self.vault.as_str(), request_id])?;
        batch.map(|batch| batch.into_batch(&db, usize::MAX)).transpose()
    }

    fn apply(&mut self, origin: &Origin, writes: &[Write<'_>]) -> Result<Option<u64>> {
        let seq = 1 + self.settled_at.take().map_or_else(|| self.recover(), Ok)?;
        let tree = self.store.tree(&self.vault);
        let mut staged = PreparedFiles::default();
        // Everything that can fail for want of space or permission comes before the commit.
        let is_large = writes.len() >= LARGE_BATCH;
        let committed = self.prepare(&tree, origin, seq, writes, &mut staged).and_then(|()| {
            let (written, db) = both(is_large, || staged.write_files(), || self.insert(origin, seq, writes));
            commit(written.and(db)?, origin)
        });
        let session = committed.inspect_err(|error| {
            if error.code() != ErrorCode::OutcomeUnknown {
                staged.placements.iter().for_each(|placement| drop(fs::remove_file(&placement.slot)));
                let _ = new_folders::clear(&self.store.work_dir(&self.vault));
                staged.shelved.iter().for_each(|key| self.store.shelf().withdraw(&self.vault, key));
            }
        })?;
        let followed = self.follow_through(&tree, seq, &staged);
        if is_large {
            self.store.chores.run(move || session.checkpoint());
        } else {
            session.checkpoint();
        }
        match followed {
            Ok(()) => self.settled_at = Some(seq),
            Err(error) => self.store.warnings.warn(&format!(
                "batch {seq} is saved, but its files are not all written; the next write will finish them ({error})"
            )),
        }
        if let Err(cause) = self.store.repo().check_writable() {
            self.store.warnings.warn(&format!("batch {seq} is saved, but its git history is pending: {cause}"));
        }
        Ok(Some(seq))
    }

    fn keep_holding(&mut self, changes: &[&OutsideChange], reason: &str) -> Result<()> {
        self.store.db.change(|db| {
            changes.iter().try_for_each(|it| holds::hold(db, &self.vault, &it.path, it.found.revision(), reason))
        })
    }

    fn revert(&mut self, changes: &[&OutsideChange]) -> Result<()> {
        let (store, vault) = (&self.store, &self.vault);
        let (tree, work, view) = (store.tree(vault), self.work_dir()?, store.view()?);
        tree.check_not_behind_link()?;
        let now = to_millis(SystemTime::now());
        // No batch has the number 0, so these slots are swept like those of a sealed one.
        let slot_at = |position: usize| WorkSlot { time: now, seq: 0, position: position as u64, redone: 0 };
        let (mut placements, mut discarded) = (Vec::new(), Vec::new());
        for (position, change) in changes.iter().enumerate() {
            let seen = tree.observe_exactly(&change.path).reading("a note's file")?;
            let (key, slot) = (slot_at(position).discard_key(), work.join(slot_at(position).to_string()));
            discarded.push(seen.found.revision());
            if let FileState::File(revision) = seen.found {
                let aside = Aside { key, path: change.path.clone(), base: change.committed, revision: Some(revision) };
                store.shelf().keep(vault, AsideState::Closed, &aside, seen.bytes())?;
            }
            let committed = view.read(vault, &change.path)?;
            if let Some(content) = &committed {
                stage_whole(&slot, &content.bytes, &seen).doing("write a note's file")?;
            }
            placements.push(NotePlacement::new(&change.path, slot, committed.is_none(), &seen));
        }
        drop(view);
        // These files are in no journal, so they must be whole on the disk before they get their names.
        let slots = || Ok(placements.iter().map(|placement| placement.slot.clone()).collect());
        disk::sync_many(&work, placements.len(), slots).doing("write a note's file")?;
        for index in place(&tree, &placements).doing("write a note's file")? {
            let displacement =
                Displacement { slot: slot_at(index), path: &changes[index].path, base: changes[index].committed };
            let known = [changes[index].committed, discarded[index]];
            store.inspect(vault, displacement, &|found| Ok(known.contains(&Some(found))))?;
        }
        store.sync_notes(vault, &changes.iter().map(|change| change.path.as_str()).collect())?;
        store.db.change(|db| changes.iter().try_for_each(|change| holds::release(db, vault.as_str(), &change.path)))
    }

    fn close(&mut self, aside: &Aside) -> Result<()> {
        self.store.shelf().close(&self.vault, &aside.key)
    }
}

impl DeltaWriter {
    pub(super) fn work_dir(&self) -> Result<PathBuf> {
        let work = self.store.work_dir(&self.vault);
        disk::create_dir_durably(&work).doing("make the store's work folder").map(|()| work)
    }

    /// Checks that each file can be written, shelves what is in the way, and notes in `staged` what is to go where.
    fn prepare<'a>(
        &self,
        tree: &NoteTree,
        origin: &Origin,
        seq: u64,
        writes: &'a [Write<'a>],
        staged: &mut PreparedFiles<'a>,
    ) -> Result<()> {
        tree.check_not_behind_link()?;
        let work = self.work_dir()?;
        let volumes = [&*work, tree.root()].map(|dir| fs::metadata(dir).map(|meta| meta.dev()));
        if matches!(volumes, [Ok(a), Ok(b)] if a != b) {
            let message = format!("the folder of {} is on another volume than the rest of the store", self.vault);
            return Err(Error::new(ErrorCode::InvalidConfig, message, "move it back, or move the whole store there"));
        }
        self.check_names(&work, writes)?;
        // Folded, since what the batch removes also frees its other spellings on a volume that ignores case.
        let removed: HashSet<String> =
            writes.iter().filter(|it| it.content.is_none()).map(|it| fold(&it.path)).collect();
        let emptied: HashSet<&str> = removed.iter().flat_map(|path| disk::folders_of(path)).collect();
        staged.new_folders = NewFolders::stage(tree, &work, writes).doing("write a note's folder")?;
        let mut checked = HashSet::new();
        for (position, write) in writes.iter().enumerate().filter(|(_, write)| !write.on_disk) {
            let folder = disk::split_folder(&write.path).0;
            if checked.insert(folder) {
                tree.check_folder(folder, &|path| removed.contains(&fold(path)))?;
            }
            let seen = match staged.new_folders.file(&write.path) {
                Some(file) => SeenFile::missing(file),
                None => tree.observe(&write.path, write.previous.is_some()).reading("a note's file")?,
            };
            if seen.found.is(write.revision()) {
                continue;
            }
            if seen.found == FileState::Missing && (emptied.is_empty() || !emptied.contains(&*fold(&write.path))) {
                tree.check_not_a_folder(&write.path, &seen)?;
            }
            let slot = WorkSlot { time: to_millis(origin.time), seq, position: position as u64, redone: 0 };
            if !seen.found.is(write.previous) && !matches!(seen.found, FileState::Unusable(_)) {
                let (key, path) = (slot.to_string(), write.path.clone());
                let aside = Aside { key, path, base: write.previous, revision: seen.found.revision() };
                self.store.shelf().keep(&self.vault, AsideState::Held, &aside, seen.bytes())?;
                staged.shelved.push(aside.key);
            }
            let file = work.join(slot.to_string());
            staged.placements.push(NotePlacement::new(&write.path, file, write.content.is_none(), &seen));
            staged.sources.push(StagedWrite { slot, write, replaced: seen.meta });
        }
        Ok(())
    }

    /// Refuses a note whose file could not be made once it has been committed.
    fn check_names(&self, work: &Path, writes: &[Write<'_>]) -> Result<()> {
        let mut trial = NameTrial::new(work);
        for write in writes.iter().filter(|it| it.content.is_some() && it.previous.is_none() && !it.on_disk) {
            if let Some(cause) = trial.refusal(&write.path).doing("try a note's name")? {
                let id = self.vault.note(&write.path)?;
                return Err(disk::refused_name(&cause).about(&id).with("id", id.to_string()));
            }
        }
        Ok(())
    }

    /// Adds the batch's rows, in a transaction that is left open.
    fn insert(&self, origin: &Origin, seq: u64, writes: &[Write<'_>]) -> Result<SqlTransaction> {
        let changes: Vec<_> = writes.iter().map(new_change).collect();
        loop {
            let db = self.store.db.write(WRITE_PATIENCE)?;
            // Judged inside the transaction, so that writers of different vaults cannot pass the bound together.
            if seal::is_due(&rows::lag(&db)?) {
                drop(db);
                self.store.seal_if_due()?;
                continue;
            }
            return insert_batch(&db, (&self.vault, seq), origin, &changes, true).map(|()| db);
        }
    }

    /// Puts a committed batch's files in place, inspects those that they displaced, and writes the mark.
    fn follow_through(&self, tree: &NoteTree, seq: u64, staged: &PreparedFiles<'_>) -> Result<()> {
        let done = staged.new_folders.place(tree, &staged.placements).doing("write a note's folder")?;
        let rest = staged.placements.iter().zip(&staged.sources).zip(done).filter(|(_, done)| !done);
        let (placements, sources): (Vec<_>, Vec<_>) =
            rest.map(|((placement, source), _)| (placement.clone(), source)).unzip();
        for index in place(tree, &placements).doing("write a note's file")? {
            let &StagedWrite { slot, write, .. } = sources[index];
            let is_known = |found| Ok([write.previous, write.revision()].contains(&Some(found)));
            self.store.inspect(
                &self.vault,
                Displacement { slot, path: &write.path, base: write.previous },
                &is_known,
            )?;
        }
        Mark::write(&self.lock, seq)
    }
}

fn new_change<'a>(write: &'a Write<'_>) -> NewChange<'a> {
    let bytes = write.content.as_ref().map(|content| &*content.bytes);
    NewChange { written: write.written(), blob: bytes.map(git::blob_id), size: bytes.map_or(0, <[u8]>::len), bytes }
}

/// Commits a batch's rows, and says so if it cannot know whether they are stored.
fn commit(db: SqlTransaction, origin: &Origin) -> Result<SqlTransaction> {
    match db.commit() {
        Err(cause) if !certainly_not_committed(&cause) => {
            Err(crate::outcome_unknown(&origin.request_id, "the disk failed while it was being committed"))
        }
        other => other.sql().map(|()| db),
    }
}
