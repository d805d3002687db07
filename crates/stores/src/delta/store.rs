//! Where the parts of a delta store are, and their locks.

use std::collections::HashMap;
use std::fs::File;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};

use soulfs_vault::storage::Wait;
use soulfs_vault::{VaultName, Warnings};
use soulfs_vfs::Result;

use super::aside::AsideShelf;
use super::db::Db;
use super::mark::Mark;
use super::threads::Chores;
use crate::disk::{self, Lock, NameFailure, NoteTree};
use crate::git::Repo;

/// The folder of the vaults' files.
pub(super) const NOTES: &str = "notes";
pub(super) const HISTORY: &str = "history.git";

/// The parts of one store. Its snapshots and writers share them.
pub(super) struct StoreParts {
    pub(super) dir: PathBuf,
    pub(super) db: Arc<Db>,
    pub(super) warnings: Warnings,
    pub(super) chores: Chores,
    /// The lock files of the vaults being read, kept open for their marks.
    pub(super) open_marks: Mutex<HashMap<VaultName, File>>,
}

impl StoreParts {
    pub(super) fn new(dir: PathBuf, may_write: bool, warnings: Warnings) -> Self {
        let db = Arc::new(Db::new(&dir, may_write));
        Self { dir, db, warnings, chores: Chores::default(), open_marks: Mutex::default() }
    }

    pub(super) fn shelf(&self) -> AsideShelf {
        AsideShelf(self.dir.join("held"))
    }

    /// A vault's mark, read without its lock.
    pub(super) fn mark(&self, vault: &VaultName) -> Result<Mark> {
        let file = disk::if_present(File::open(self.vault_lock_file(vault))).reading("a vault's mark")?;
        file.map_or(Ok(Mark::default()), |file| Mark::read_from(&file))
    }

    pub(super) fn notes_dir(&self) -> PathBuf {
        self.dir.join(NOTES)
    }

    pub(super) fn tree(&self, vault: &VaultName) -> NoteTree {
        NoteTree::new(&self.notes_dir(), vault)
    }

    pub(super) fn history_dir(&self) -> PathBuf {
        self.dir.join(HISTORY)
    }

    pub(super) fn repo(&self) -> Repo {
        Repo::at(&self.history_dir())
    }

    /// The folder of a vault's staged and displaced files.
    pub(super) fn work_dir(&self, vault: &VaultName) -> PathBuf {
        self.dir.join("work").join(disk::vault_key(vault))
    }

    pub(super) fn vault_lock_file(&self, vault: &VaultName) -> PathBuf {
        self.dir.join("locks").join(format!("vault.{}", disk::vault_key(vault)))
    }

    pub(super) fn lock_vault(&self, vault: &VaultName, wait: Wait) -> Result<Lock> {
        self.lock_file(&self.vault_lock_file(vault), wait, vault.as_str())
    }

    /// Locks the git history. That comes after any vault's lock, and while it is held a vault's lock is only ever
    /// tried.
    pub(super) fn lock_history(&self) -> Result<Lock> {
        self.lock_file(&self.dir.join("locks/history"), Wait::Fully, "the git history")
    }

    pub(super) fn lock_file(&self, file: &Path, wait: Wait, what: &str) -> Result<Lock> {
        self.db.check_writable()?;
        let open = || File::options().read(true).write(true).create(true).truncate(false).open(file);
        let opened = open().or_else(|_| disk::create_dir_durably(&self.dir.join("locks")).and_then(|()| open()));
        Lock::exclusive(opened.doing("open a lock")?, wait, what)
    }
}
