//! Rebuilding the database from git, or git from the database. What was damaged is set aside, never removed.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::Path;
use std::sync::Arc;
use std::time::SystemTime;

use rusqlite::{Connection, params};
use soulfs_vault::storage::{Content, FileState, Origin, Snapshot, Wait};
use soulfs_vault::{Revision, VaultName};
use soulfs_vfs::{Detail, Error, Result};

use super::insert::{NewChange, insert_batch};
use super::mark::Mark;
use super::rows::{self, ChangeRow};
use super::seal::{MAX_LAG, write_commits};
use super::snapshot::DeltaSnapshot;
use super::store::StoreParts;
use super::{holds, query};
use crate::disk::{self, Lock, NameFailure};
use crate::format::to_millis;
use crate::git::{self, Repo, SealedBatch};

const ROTTED: &str = "it changed although nothing wrote to it";
const SET_ASIDE: &str = "set the damaged files aside";

/// What a repair did.
#[derive(Debug, Default)]
pub struct Repair {
    /// Whether the database was rebuilt, so that files may be newer than it.
    pub rebuilt_state: bool,
    /// The vaults of which git is known to have had every finished batch, so that only people made their newer files.
    pub whole_in_git: Vec<VaultName>,
    /// Each thing done or lost, in words.
    pub report: Vec<String>,
}

/// Whether `error` says that this `part` of the store is damaged: `state` or `history`.
fn is_damage_to(part: &str, error: &Error) -> bool {
    error.detail("damaged") == Some(&Detail::from(part))
}

impl StoreParts {
    pub(super) fn repair(self: &Arc<Self>) -> Result<Repair> {
        let mut repair = Repair::default();
        let damaged = |part| Ok::<_, Error>(self.verify()?.iter().any(|problem| is_damage_to(part, problem)));
        if !damaged("state")? {
            self.hold_rotted_files(&mut repair.report)?;
            if !damaged("history")? {
                match self.shrink_history() {
                    Ok(None) => {}
                    Ok(Some(saved)) => repair.report.push(format!("packed the git history into {saved} fewer bytes")),
                    Err(error) => self.warnings.warn(&format!("cannot pack the git history: {error}")),
                }
                return Ok(repair);
            }
        }
        let mut locks = BTreeMap::new();
        for vault in self.known_vaults()? {
            locks.insert(vault.clone(), self.lock_vault(&vault, Wait::Fully)?);
        }
        let _history = self.lock_history()?;
        let name = format!("damaged/{}", to_millis(SystemTime::now()));
        let aside = self.dir.join(&name);
        if damaged("state")? {
            self.rebuild_state(&aside, &mut locks, &mut repair)?;
            repair.rebuilt_state = true;
        }
        if damaged("history")? {
            self.rebuild_history(&aside, &mut repair.report)?;
        }
        if aside.exists() {
            repair.report.push(format!("set what was damaged aside, in the store's folder {name}"));
        }
        Ok(repair)
    }

    fn hold_rotted_files(self: &Arc<Self>, report: &mut Vec<String>) -> Result<()> {
        for (vault, path, found) in self.rotted_files()? {
            self.db.change(|db| holds::hold(db, &vault, &path, found.revision(), ROTTED))?;
            report.push(format!("held the damaged file of soul://{vault}/{path}; `soulfs held discard` restores it"));
        }
        Ok(())
    }

    /// The vaults that have a folder or a lock, which needs no database.
    fn known_vaults(&self) -> Result<BTreeSet<VaultName>> {
        let mut vaults = BTreeSet::from_iter(disk::vault_dirs(&self.notes_dir()).reading("the notes folder")?);
        for entry in disk::entries(&self.dir.join("locks")).reading("the store's locks")? {
            let name = entry.file_name().to_string_lossy().replace('+', "/");
            vaults.extend(name.strip_prefix("vault.").and_then(|name| VaultName::new(name).ok()));
        }
        Ok(vaults)
    }

    fn move_aside(&self, aside: &Path, names: &[&str]) -> Result<()> {
        disk::create_dir_durably(aside).doing(SET_ASIDE)?;
        for name in names {
            disk::if_present(fs::rename(self.dir.join(name), aside.join(name))).doing(SET_ASIDE)?;
        }
        disk::sync_dir(aside).and_then(|()| disk::sync_dir(&self.dir)).doing(SET_ASIDE)
    }

    /// Replaces the database with one made from git, and moves the old one into `aside`.
    fn rebuild_state(
        &self,
        aside: &Path,
        locks: &mut BTreeMap<VaultName, Lock>,
        Repair { report, whole_in_git, .. }: &mut Repair,
    ) -> Result<()> {
        let mut last_seqs = Vec::new();
        self.db.build_new(|db| {
            match replay(db, &self.repo()) {
                Err(error) if is_damage_to("history", &error) => {
                    report.push(format!("lost some history: {}", error.message()))
                }
                other => other?,
            }
            report.push(format!("rebuilt state.db from the {} batches in git", rows::sealed(db)?.0));
            for vault in rows::vaults(db)? {
                if !locks.contains_key(&vault) {
                    locks.insert(vault.clone(), self.lock_vault(&vault, Wait::No)?);
                }
            }
            for (vault, lock) in &*locks {
                let mark = Mark::read_from(lock.file())?;
                if mark.this_boot && mark.seq == rows::last_seq(db, vault)? {
                    whole_in_git.push(vault.clone());
                }
                last_seqs.push(fill_lost_batches(db, vault, mark, report)?);
                self.hold_blank_files(db, vault)?;
            }
            Ok(())
        })?;
        // The database goes first: without it nothing is served, whereas without its WAL it would be out of date.
        self.move_aside(aside, &["state.db", "state.db-wal", "state.db-shm", "work"])?;
        locks.values().zip(last_seqs).try_for_each(|(lock, seq)| Mark::write(lock, seq))?;
        self.db.install_new()
    }

    /// Holds the emptied and zeroed files. They may be debris, and the journal that knew which were unsynced is gone.
    fn hold_blank_files(&self, db: &Connection, vault: &VaultName) -> Result<()> {
        let tree = self.tree(vault);
        let sql = "SELECT path, revision FROM notes WHERE vault = ?";
        for (path, revision) in query::all::<(String, _)>(db, sql, [vault.as_str()], |row| row.try_into())? {
            let seen = tree.observe(&path, true).reading("a note's file")?;
            if seen.is_blank_file() && seen.found != FileState::File(Revision::from_digest(revision)) {
                holds::hold(db, vault, &path, seen.found.revision(), "it was blank at a repair, so it may be debris")?;
            }
        }
        Ok(())
    }

    /// Makes every commit again, with whatever bytes can still be found in the journal, the old git or the files.
    fn rebuild_history(self: &Arc<Self>, aside: &Path, report: &mut Vec<String>) -> Result<()> {
        let new_dir = self.dir.join("history.git.new");
        disk::if_present(fs::remove_dir_all(&new_dir)).doing("clear an unfinished repair")?;
        let (new, view) = (Repo::create(&new_dir)?, self.view()?);
        let mut lost = Vec::new();
        let commits = write_commits(&view.db, &new, (0, None), &mut |vault, change| {
            let found = find_bytes(&view, vault, change)?;
            if found.is_none() {
                lost.push(change.id);
            }
            Ok(found.map(|content| content.bytes.into_owned()))
        })?;
        if let Some(tip) = &commits.tip {
            new.set_tip(tip)?;
        }
        let rebuilt = Repo::at(&new_dir);
        for (label, commit) in view.repo.tags().unwrap_or_default() {
            if git::check_label(&label).is_ok() && rebuilt.contains(&commit)? {
                rebuilt.tag(&label, &commit)?;
            } else {
                report.push(format!("lost the label {label:?}, whose commit could not be made again"));
            }
        }
        drop(view);
        // The rows go first. If the swap is then interrupted, the history still shows as damaged and is rebuilt again.
        self.db.change(|db| {
            lost.iter().try_for_each(|id| query::run(db, "UPDATE changes SET blob = NULL WHERE id = ?", [id]))?;
            rows::set_sealed(db, commits.last_batch, commits.tip)
        })?;
        self.move_aside(aside, &["history.git"])?;
        fs::rename(&new_dir, self.history_dir())
            .and_then(|()| disk::sync_dir(&self.dir))
            .doing("replace the history")?;
        report.push(format!("rebuilt the git history from the {} batches in state.db", commits.last_batch));
        if !lost.is_empty() {
            report.push(format!("lost the bytes of {} old revisions, which only the damaged history held", lost.len()));
        }
        Ok(())
    }
}

/// The bytes that a change stored: from the journal, the old history, or any note that has them now.
fn find_bytes(view: &DeltaSnapshot, vault: &VaultName, change: &ChangeRow) -> Result<Option<Content<'static>>> {
    if let Ok(content) = view.committed(vault, change) {
        return Ok(Some(content));
    }
    let has_them = |content: &Content<'_>| Some(content.revision) == change.written.revision;
    let from_note = |path: &str| view.read(vault, path).ok().flatten().filter(has_them);
    if let Some(content) = from_note(&change.written.path) {
        return Ok(Some(content));
    }
    let values = params![vault.as_str(), change.written.revision.map(|it| it.digest())];
    let twins: Vec<String> =
        query::all(&view.db, "SELECT path FROM notes WHERE vault = ? AND revision = ?", values, query::only)?;
    Ok(twins.iter().find_map(|path| from_note(path)))
}

/// Adds git's batches to an empty database, as far as they can be read.
fn replay(db: &Connection, repo: &Repo) -> Result<()> {
    repo.check_present()?;
    for (sealed, id) in repo.history(repo.tip()?)?.zip(1..) {
        let SealedBatch { commit, info, changes } = sealed?;
        if info.seq != rows::last_seq(db, &info.vault)? + 1 {
            return Err(git::damaged(format!("the commit {commit} is out of order")));
        }
        let (change_at, mut rebuilt) = (info.change_at(), Vec::new());
        for (path, blob) in changes {
            let bytes = blob.map(|blob| repo.blob(&blob)).transpose()?;
            let written = change_at(path, bytes.as_deref().map(Revision::of));
            rebuilt.push(NewChange { written, blob, size: bytes.map_or(0, |bytes| bytes.len()), bytes: None });
        }
        insert_batch(db, (&info.vault, info.seq), &info.origin, &rebuilt, false)?;
        rows::set_sealed(db, id, Some(commit))?;
    }
    Ok(())
}

/// Gives an empty batch to every number that may have been handed out, so that none is ever used twice and the
/// numbers keep no gap. Cursors from before the last of them are refused from now on. Gives that last number.
fn fill_lost_batches(db: &Connection, vault: &VaultName, mark: Mark, report: &mut Vec<String>) -> Result<u64> {
    let kept = rows::last_seq(db, vault)?;
    // A writer may have been killed between its commit and its mark; after a restart only the lag's bound is sure.
    let possible = if mark.this_boot { mark.seq.max(kept) + 1 } else { mark.seq.max(kept) + MAX_LAG };
    if mark.seq > kept {
        let lost = format!("batches {} to {} of {vault}", kept + 1, mark.seq);
        report.push(format!("lost the history and request ids of {lost}, which git did not have yet"));
    } else if !mark.this_boot {
        report.push(format!("lost the history of any batches of {vault} after {kept}, which git did not have yet"));
    }
    let time = SystemTime::now();
    for seq in kept + 1..=possible + 1 {
        let message = match seq {
            _ if seq <= mark.seq => "lost with the damaged state",
            _ if seq <= possible => "skipped: the damaged state may have used this number",
            _ => "rebuild the state from git",
        };
        let request_id = format!("repair-{}-{seq}", to_millis(time));
        let origin = Origin::internal(vault, request_id, "recovered", message);
        insert_batch(db, (vault, seq), &origin, &[], false)?;
    }
    query::run(db, "UPDATE vaults SET first_cursor = ? WHERE name = ?", params![possible + 1, vault.as_str()])?;
    Ok(possible + 1)
}
