//! The delta store: plain files for people, git for history, SQLite for state.
//!
//! One SQLite transaction that carries a batch and its bytes is the commit point, and the only sync that a write
//! waits for. Files and git objects follow from that journal. `docs/storage.md` argues each crash point.

mod after_rewrite;
mod aside;
mod backup;
mod boot;
mod carry;
mod db;
mod displaced;
mod failure;
mod grep;
mod holds;
mod insert;
mod mark;
mod new_folders;
mod outside;
mod place;
mod query;
mod quick_read;
mod recover;
mod repair;
mod rewrite;
mod rows;
mod seal;
mod snapshot;
mod store;
mod threads;
mod verify;
mod writer;

use std::path::{Path, PathBuf};
use std::sync::Arc;

use soulfs_vault::storage::{
    Aside, AsideState, Content, Outside, Rewrite, Scope, SearchNote, Snapshot, Storage, Wait, Writer,
};
use soulfs_vault::{Capabilities, Capability, Revision, VaultName, Warnings};
use soulfs_vfs::{Error, Glob, GrepResult, Result};

pub use self::repair::Repair;
use self::store::{HISTORY, NOTES, StoreParts};
use crate::disk::{self, NameFailure};
use crate::git::Repo;

/// A delta store in a directory.
pub struct DeltaStore(Arc<StoreParts>);

impl DeltaStore {
    /// Makes an empty store in `dir`, unless one is there. The database comes last, so this is safe to repeat.
    pub fn create(dir: &Path) -> Result<()> {
        let store = Self::open(dir, Warnings::default())?.0;
        if store.db.file.exists() {
            return Ok(());
        }
        if store.history_dir().exists() && store.repo().tip()?.is_some() {
            return Err(failure::damaged("state.db is missing"));
        }
        disk::create_dir_durably(&store.notes_dir()).doing("make the store's folder")?;
        Repo::create(&store.history_dir())?;
        store.db.build_new(|_| Ok(()))?;
        store.db.install_new()
    }

    /// The store in `dir`. Nothing is touched until it is used.
    pub fn open(dir: &Path, warnings: Warnings) -> Result<Self> {
        Ok(Self(Arc::new(StoreParts::new(std::path::absolute(dir).reading("the working directory")?, true, warnings))))
    }

    /// The store as a process that cannot write sees it, whatever this one may do.
    pub fn open_read_only(dir: &Path, warnings: Warnings) -> Self {
        Self(Arc::new(StoreParts::new(dir.to_owned(), false, warnings)))
    }

    /// The folder, inside a store's directory, that holds the vaults as plain files.
    pub fn notes_dir(dir: &Path) -> PathBuf {
        dir.join(NOTES)
    }

    /// The folders that hold the bytes of a store in `dir`. Its parts are named since one may be a link to elsewhere.
    pub fn footprint(dir: &Path) -> Vec<PathBuf> {
        vec![dir.to_owned(), Self::notes_dir(dir), dir.join(HISTORY)]
    }

    /// Whether `dir` holds a delta store, or the start of one.
    pub fn is_at(dir: &Path) -> bool {
        dir.join("state.db").exists() || dir.join(HISTORY).exists()
    }

    /// Whether a repair has set anything aside.
    pub fn has_set_damage_aside(&self) -> bool {
        self.0.dir.join("damaged").exists()
    }

    /// How many batches git has yet to get.
    pub fn unsealed(&self) -> Result<u64> {
        Ok(rows::lag(&*self.0.db.read()?)?.batches)
    }

    /// Checks rows, journal and git against each other, and gives what is wrong.
    pub fn verify(&self) -> Result<Vec<Error>> {
        self.0.verify()
    }

    /// Says, a line each, which Markdown files and folders are neither served nor held, and why.
    pub fn strays(&self) -> Result<Vec<String>> {
        disk::out_of_place(&self.0.notes_dir())
    }

    /// Rebuilds whichever of the database and the git history is damaged from the other, and says what it did.
    ///
    /// No note's file is changed. After a rebuilt database, files newer than git show as outside changes.
    pub fn repair(&self) -> Result<Repair> {
        self.0.repair()
    }
}

impl Storage for DeltaStore {
    fn capabilities(&self) -> Capabilities {
        use Capability::*;
        Capabilities::of(&[DurableHistory, ReplayableEvents, DurableIdempotency, AtomicBatch, OfflineReads])
    }

    fn snapshot(&self) -> Result<Box<dyn Snapshot>> {
        Ok(Box::new(self.0.view()?))
    }

    fn create_vault(&self, vault: &VaultName) -> Result<()> {
        self.0.db.check_writable()?;
        disk::create_vault_dir(&self.0.notes_dir(), vault)
    }

    fn lock(&self, vault: &VaultName, wait: Wait) -> Result<Box<dyn Writer>> {
        Ok(Box::new(self.0.writer(vault, wait)?))
    }

    fn outside_changes(&self, vault: &VaultName, scope: &Scope) -> Result<Outside> {
        self.0.outside_changes(vault, scope)
    }

    fn read_unchanged(&self, vault: &VaultName, path: &str) -> Result<Option<Content<'static>>> {
        Ok(self.0.read_unchanged(vault, path))
    }

    fn grep_files(
        &self,
        vault: &VaultName,
        glob: &Glob,
        wanted: &mut dyn FnMut(&str) -> bool,
        search: SearchNote<'_>,
    ) -> Result<Option<GrepResult>> {
        self.0.grep_files(vault, glob, wanted, search)
    }

    fn outside_bytes(&self, vault: &VaultName, path: &str) -> Result<Option<Vec<u8>>> {
        let seen = self.0.tree(vault).observe(path, true).reading("a note's file")?;
        Ok(seen.into_content().map(|content| content.bytes.into_owned()))
    }

    fn set_aside(&self, vault: &VaultName, state: AsideState) -> Result<Vec<Aside>> {
        self.0.shelf().list(vault, state)
    }

    fn aside_bytes(&self, revision: &Revision) -> Result<Vec<u8>> {
        self.0.shelf().bytes(revision)
    }

    fn rewrite(&self, rewrite: Rewrite<'_>) -> Result<()> {
        self.0.rewrite(rewrite)
    }

    fn seal(&self, label: Option<&str>) -> Result<u64> {
        self.0.seal_now(label)
    }
}
