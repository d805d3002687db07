//! Rewriting what the store has kept: erasing a text, and renaming or dropping a vault.
//!
//! One transaction changes the rows, and is the commit point. Before it, the whole new history is put beside the old
//! one as further packs. After it, [`AfterRewrite`] moves the branch and deletes the old. `docs/storage.md` argues each step.

use std::collections::HashMap;
use std::fs;
use std::sync::Arc;

use rusqlite::{Connection, Row, params};
use soulfs_vault::storage::{Aside, AsideState, Origin, Rewrite, Snapshot, Wait};
use soulfs_vault::{Erasure, Revision, VaultName};
use soulfs_vfs::Result;

use super::after_rewrite::AfterRewrite;
use super::db::WRITE_PATIENCE;
use super::failure::{Sql, damaged};
use super::rows::{self, BatchRow, ChangeRow};
use super::seal::write_commits;
use super::snapshot::DeltaSnapshot;
use super::store::StoreParts;
use super::{holds, query};
use crate::disk::{self, NameFailure};
use crate::errors::written_meanwhile;
use crate::git::{self, ObjectId, Repo};

/// The tables whose rows name their vault in the column `vault`.
const TABLES: [&str; 4] = ["notes", "batches", "changes", "holds"];
/// What a repair leaves in the store's folder. It may be past reading, so an erasure removes it whole.
const LEFT_BY_REPAIRS: [&str; 2] = ["damaged", "history.git.new"];

/// Each revision that an erasure replaces, and its replacement.
type Replaced = HashMap<Revision, Revision>;

impl StoreParts {
    pub(super) fn rewrite(self: &Arc<Self>, rewrite: Rewrite<'_>) -> Result<()> {
        let vaults = self.view()?.vaults()?;
        let _writers = vaults.iter().map(|vault| self.writer(vault, Wait::Fully)).collect::<Result<Vec<_>>>()?;
        self.seal_now(None)?;
        let _history = self.lock_history()?;

        let (old, db) = (self.view()?, self.db.write(WRITE_PATIENCE)?);
        if query::number(&db, "SELECT count(*) FROM journal", [])? > 0 {
            return Err(written_meanwhile());
        }
        let mut kept_batches = query::all(&db, "SELECT id FROM batches ORDER BY id", [], query::only::<u64>)?;
        match rewrite {
            Rewrite::Erase(erasure) => {
                let replaced = erase_rows(&old, &db, erasure)?;
                vaults.iter().try_for_each(|vault| self.erase_held(&db, vault, erasure, &replaced))?;
            }
            Rewrite::Rename { from, to } => rename_rows(&db, from, to)?,
            Rewrite::Drop(vault) => kept_batches = drop_rows(&db, vault)?,
        }
        let after = self.write_new_history(&old, &db, rewrite, &kept_batches)?;
        drop(old);
        // The seal has inspected the displaced files, and with other revisions on record they would pass for edits.
        disk::if_present(fs::remove_dir_all(self.dir.join("work"))).doing("clear the store's work folder")?;
        let announced = after.announce(self)?;
        db.commit().sql()?;
        drop((db, announced));
        self.finish_rewrite()?;

        if matches!(rewrite, Rewrite::Erase(_)) {
            for name in LEFT_BY_REPAIRS {
                disk::if_present(fs::remove_dir_all(self.dir.join(name))).doing("remove what a repair set aside")?;
            }
        }
        if matches!(rewrite, Rewrite::Rename { .. }) { Ok(()) } else { self.db.scrub() }
    }

    /// Makes a commit for each batch as `db` now has it, and adds their packs to the history.
    ///
    /// `kept_batches` are the ids that those batches had before, in order.
    fn write_new_history(
        &self,
        old: &DeltaSnapshot,
        db: &Connection,
        rewrite: Rewrite<'_>,
        kept_batches: &[u64],
    ) -> Result<AfterRewrite> {
        let new = old.repo.create_inner()?;
        let commits = write_commits(db, &new, (0, None), &mut |vault, change| {
            let was = ChangeRow::find(&old.db, "id = ?", [change.id])?.pop();
            let was = was.ok_or_else(|| damaged("a change is missing"))?;
            let bytes = old.committed(vault, &was)?.bytes.into_owned();
            match rewrite {
                Rewrite::Erase(erasure) => Ok(erasure.in_revision(vault, &was.written.path, &bytes).or(Some(bytes))),
                _ => Ok(Some(bytes)),
            }
        })?;
        rows::set_sealed(db, commits.last_batch, commits.tip)?;
        let mut labels = Vec::new();
        for (label, batch) in labelled_batches(&old.repo)? {
            let label = if let Rewrite::Erase(erasure) = rewrite { erasure.in_record(&label).into() } else { label };
            let count = batch.map_or(0, |batch| kept_batches.partition_point(|kept| *kept <= batch));
            match commits.ids[..count].last().filter(|_| git::check_label(&label).is_ok()) {
                Some(commit) => labels.push((label, *commit)),
                None => self.warnings.warn(&format!("the git tag {label:?} names no commit that is left, and is gone")),
            }
        }
        Ok(AfterRewrite::new(rewrite, commits.tip, &labels, old.repo.take_packs_of(&new)?))
    }

    /// Erases from the changes that were set aside, and from the files that are held where they are.
    fn erase_held(&self, db: &Connection, vault: &VaultName, erasure: &Erasure, replaced: &Replaced) -> Result<()> {
        let shelf = self.shelf();
        for state in [AsideState::Held, AsideState::Closed] {
            for aside in shelf.list(vault, state)? {
                let bytes = aside.revision.map(|revision| shelf.bytes(&revision)).transpose()?;
                let bytes = bytes.map(|bytes| erasure.in_unrecorded(vault, &aside.path, &bytes).unwrap_or(bytes));
                let erased = Aside {
                    key: aside.key.clone(),
                    path: erasure.in_path(&aside.path).into_owned(),
                    base: aside.base.map(|base| replaced.get(&base).copied().unwrap_or(base)),
                    revision: bytes.as_deref().map(Revision::of),
                };
                if erased != aside {
                    shelf.keep(vault, state, &erased, &bytes.unwrap_or_default())?;
                }
            }
        }
        let sql = "SELECT path, reason FROM holds WHERE vault = ? AND found IS NOT NULL";
        for (path, reason) in query::all::<(String, String)>(db, sql, [vault.as_str()], |row| row.try_into())? {
            let tree = self.tree(vault);
            let seen = tree.observe(&path, true).reading("a note's file")?;
            if let Some(erased) = erasure.in_unrecorded(vault, &path, seen.bytes()) {
                tree.place_of(&path)
                    .and_then(|file| disk::replace_durably(&file, &erased))
                    .doing("erase a held file")?;
                holds::hold(db, vault, &path, Some(Revision::of(&erased)), &reason)?;
            }
        }
        Ok(())
    }
}

/// Each tag of `repo`, with the id of the batch whose commit it names.
fn labelled_batches(repo: &Repo) -> Result<Vec<(String, Option<u64>)>> {
    let (tags, mut batches) = (repo.tags()?, HashMap::<ObjectId, u64>::new());
    if !tags.is_empty() {
        for (sealed, id) in repo.history(repo.tip()?)?.zip(1..) {
            batches.insert(sealed?.commit, id);
        }
    }
    Ok(tags.into_iter().map(|(label, commit)| (label, batches.get(&commit).copied())).collect())
}

fn erase_rows(old: &DeltaSnapshot, db: &Connection, erasure: &Erasure) -> Result<Replaced> {
    let (mut replaced, mut done) = (Replaced::new(), 0);
    while let Some(batch) = BatchRow::after(&old.db, done)? {
        done = batch.id;
        if let Some(origin) = batch.origin.erased(erasure) {
            save_origin(db, batch.id, &origin)?;
        }
        for change in batch.changes(&old.db)? {
            let written = &change.written;
            let content = change.blob.map(|_| old.committed(&batch.vault, &change)).transpose()?;
            let bytes = content.and_then(|content| erasure.in_revision(&batch.vault, &written.path, &content.bytes));
            let path = erasure.in_path(&written.path);
            let moved_from = written.moved_from.as_deref().map(|from| erasure.in_path(from));
            if bytes.is_some() || path != written.path {
                let sql = "SELECT 1 FROM notes WHERE vault = ? AND path = ? AND change = ?";
                if query::number(db, sql, params![batch.vault.as_str(), written.path, change.id])? > 0 {
                    return Err(written_meanwhile());
                }
            }
            if path != written.path || moved_from.as_deref() != written.moved_from.as_deref() {
                let values = params![&*path, moved_from.as_deref(), change.id];
                query::run(db, "UPDATE changes SET path = ?, moved_from = ? WHERE id = ?", values)?;
            }
            if let Some((bytes, was)) = bytes.zip(written.revision) {
                let (revision, blob) = (Revision::of(&bytes), git::blob_id(&bytes));
                let values = params![revision.digest(), blob.as_bytes(), change.id];
                query::run(db, "UPDATE changes SET revision = ?, blob = ? WHERE id = ?", values)?;
                replaced.insert(was, revision);
            }
        }
    }
    Ok(replaced)
}

/// It also stores the batch's id, which for a batch of format 1 would otherwise be derived from the new values.
fn save_origin(db: &Connection, id: u64, origin: &Origin) -> Result<()> {
    let Origin { batch_id, request_id, actor, token, message, .. } = origin;
    let sql = "UPDATE batches SET batch_id = ?, request_id = ?, actor = ?, token = ?, message = ? WHERE id = ?";
    query::run(db, sql, params![batch_id.as_bytes(), request_id, actor, token, message, id])
}

fn rename_rows(db: &Connection, from: &VaultName, to: &VaultName) -> Result<()> {
    let mut done = 0;
    while let Some(batch) =
        BatchRow::find(db, "id > ? AND +vault = ? AND batch_id IS NULL ORDER BY id", params![done, from.as_str()])?
    {
        done = batch.id;
        save_origin(db, batch.id, &batch.origin)?;
    }
    let names = [to.as_str(), from.as_str()];
    for table in TABLES {
        query::run(db, &format!("UPDATE {table} SET vault = ? WHERE vault = ?"), names)?;
    }
    query::run(db, "UPDATE vaults SET name = ? WHERE name = ?", names)
}

/// Gives the ids that the other vaults' batches had. They are numbered anew, since an id is a batch's place in git.
fn drop_rows(db: &Connection, vault: &VaultName) -> Result<Vec<u64>> {
    for table in TABLES {
        query::run(db, &format!("DELETE FROM {table} WHERE vault = ?"), [vault.as_str()])?;
    }
    query::run(db, "DELETE FROM vaults WHERE name = ?", [vault.as_str()])?;
    let kept = query::all(db, "SELECT id FROM batches ORDER BY id", [], |row: &Row<'_>| query::only::<u64>(row))?;
    for (id, new_id) in kept.iter().zip(1_u64..).filter(|(id, new_id)| *id != new_id) {
        query::run(db, "UPDATE batches SET id = ? WHERE id = ?", [new_id, *id])?;
    }
    Ok(kept)
}
