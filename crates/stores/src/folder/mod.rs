//! The folder store: `<vault>/...` files and nothing else. Hand edits are simply the current bytes.
//!
//! Every file with a valid id is served as a note, even `core/~$x.md`, or both `n.md` and `N.md`. `soulfs doctor` names
//! such twins, and the Markdown files that are not served. A file over 16 MiB is listed, but whatever must read it,
//! such as a search or an export of its vault, fails with `too_large`, as does `doctor`.

mod attached;
mod write;

use std::cell::RefCell;
use std::collections::HashMap;
use std::fs::File;
use std::path::{Path, PathBuf};
use std::rc::Rc;

use soulfs_vault::storage::{
    Content, Entry, FileState, Obstacle, Rewrite, SearchNote, Snapshot, Spellings, Storage, Wait, Writer, everything,
};
use soulfs_vault::{Capabilities, Capability, VaultName, limits};
use soulfs_vfs::{Error, ErrorCode, Glob, GrepResult, Result};

pub use self::attached::AttachedFolder;
use crate::disk::{self, Lock, NameFailure, NoteTree};
use crate::errors::{folder_is_missing, vault_is_gone};

/// A directory of vaults, used in place.
pub struct FolderStore {
    dir: PathBuf,
}

impl FolderStore {
    /// The store in `dir`. Nothing is touched until it is used.
    pub fn open(dir: &Path) -> Self {
        Self { dir: dir.to_owned() }
    }

    /// Says, a line each, which Markdown files and folders in the store are not served or break a rule, and why.
    pub fn strays(&self) -> Result<Vec<String>> {
        let mut strays = disk::out_of_place(&self.dir)?;
        for vault in disk::vault_dirs(&self.dir).reading("the store's folder")? {
            for entry in disk::entries(&self.dir.join(vault.as_str())).reading("a vault's folder")? {
                if let Some(name) = entry.file_name().to_str().filter(|name| name.starts_with(write::RESCUED)) {
                    strays.push(format!("{vault}/{name} may be an editor's save that an interrupted write displaced"));
                }
            }
            let mut spellings = Spellings::empty(&vault);
            for (path, walked) in NoteTree::new(&self.dir, &vault).walk(&everything()).reading("a vault's folder")? {
                strays.extend(match vault.note(&path) {
                    Err(_) if disk::looks_like_lock_file(&path) => None,
                    Err(error) => Some(error.message().to_owned()),
                    Ok(id) if !walked.meta.is_file() => Some(format!("{id} is a link or a special file")),
                    Ok(id) if walked.meta.len() > limits::NOTE_BYTES as u64 => {
                        let error = limits::note_too_large(id);
                        Some(format!("{}; {}", error.message(), error.hint()))
                    }
                    Ok(_) => spellings.add(&path)?.map(|clash| format!("{}; rename one", clash.error.message())),
                });
            }
        }
        Ok(strays)
    }

    /// Reads every note, and gives the failures, each of which also fails a search or an export of its vault.
    pub fn verify(&self) -> Result<Vec<Error>> {
        let (files, mut problems) = (self.files()?, Vec::new());
        for vault in files.vaults()? {
            problems.extend(files.paths(&vault, &everything())?.filter_map(|path| files.read(&vault, &path).err()));
        }
        Ok(problems)
    }

    fn files(&self) -> Result<FolderSnapshot> {
        self.check_present()?;
        Ok(FolderSnapshot { dir: self.dir.clone(), trees: RefCell::default(), first_seen: RefCell::default() })
    }

    fn check_present(&self) -> Result<()> {
        if self.dir.is_dir() { Ok(()) } else { Err(folder_is_missing()) }
    }
}

impl Storage for FolderStore {
    fn capabilities(&self) -> Capabilities {
        Capabilities::of(&[Capability::OfflineReads])
    }

    fn snapshot(&self) -> Result<Box<dyn Snapshot>> {
        Ok(Box::new(self.files()?))
    }

    fn create_vault(&self, vault: &VaultName) -> Result<()> {
        self.check_present()?;
        disk::create_vault_dir(&self.dir, vault)
    }

    fn grep_files(
        &self,
        vault: &VaultName,
        glob: &Glob,
        wanted: &mut dyn FnMut(&str) -> bool,
        search: SearchNote<'_>,
    ) -> Result<Option<GrepResult>> {
        let root = self.dir.join(vault.as_str());
        let Some(files) = disk::plain_note_files(&root, glob) else { return Ok(None) };
        if !disk::is_real_dir(&root) || files.iter().any(|path| vault.note(path).is_err()) {
            return Ok(None);
        }
        let paths: Vec<&str> = files.iter().map(String::as_str).filter(|path| wanted(path)).collect();
        Ok(disk::search_files(&root, &paths, &|_, _, _| true, search))
    }

    fn rewrite(&self, rewrite: Rewrite<'_>) -> Result<()> {
        let (vault, new_folder) = match rewrite {
            // Its notes are all that it keeps.
            Rewrite::Erase(_) => return Ok(()),
            Rewrite::Rename { from, to } => (from, Some(self.dir.join(to.as_str()))),
            Rewrite::Drop(vault) => (vault, None),
        };
        let _writer = self.lock(vault, Wait::Fully)?;
        disk::move_or_delete_folder(&self.dir.join(vault.as_str()), new_folder.as_deref())
            .doing("move the vault's folder")
    }

    fn lock(&self, vault: &VaultName, wait: Wait) -> Result<Box<dyn Writer>> {
        // The vault's own folder is the lock, so that the store needs no other file.
        let folder = File::open(self.dir.join(vault.as_str())).reading("the vault's folder")?;
        let lock = Lock::exclusive(folder, wait, vault.as_str())?;
        if !self.dir.join(vault.as_str()).exists() {
            return Err(vault_is_gone(vault));
        }
        Ok(Box::new(write::FolderWriter { root: self.dir.join(vault.as_str()), vault: vault.clone(), _lock: lock }))
    }
}

/// The files as they are. Each batch is one rename, so none is ever seen in part.
struct FolderSnapshot {
    dir: PathBuf,
    trees: RefCell<HashMap<VaultName, Rc<NoteTree>>>,
    /// What `stat` answers from then on. A write is planned from several looks at a note, and must name the revision
    /// of the first, or it would replace a save made between them.
    first_seen: RefCell<HashMap<(VaultName, String), Option<Entry>>>,
}

impl FolderSnapshot {
    fn tree(&self, vault: &VaultName) -> Rc<NoteTree> {
        let mut trees = self.trees.borrow_mut();
        Rc::clone(trees.entry(vault.clone()).or_insert_with(|| Rc::new(NoteTree::new(&self.dir, vault))))
    }

    fn paths(&self, vault: &VaultName, glob: &Glob) -> Result<impl Iterator<Item = String>> {
        let (walked, vault) = (self.tree(vault).walk(glob).reading("the vault's folder")?, vault.clone());
        Ok(walked.into_iter().filter(move |(path, it)| it.meta.is_file() && vault.note(path).is_ok()).map(|it| it.0))
    }

    /// A note's entry in a listing. One that is too large to be read has one too, so that it hides no other.
    fn listed(&self, vault: &VaultName, path: String) -> Result<Option<Entry>> {
        match self.stat(vault, &path) {
            Err(error) if error.code() == ErrorCode::TooLarge => {
                let hashed = self.tree(vault).observe_exactly(&path).and_then(|seen| disk::hash_in_parts(&seen.file));
                let hashed = disk::if_present(hashed).reading("a note")?;
                Ok(hashed.map(|(revision, size)| Entry { path, revision, size }))
            }
            other => other,
        }
    }
}

impl Snapshot for FolderSnapshot {
    fn vaults(&self) -> Result<Vec<VaultName>> {
        disk::vault_dirs(&self.dir).reading("the store's folder")
    }

    fn has_vault(&self, vault: &VaultName) -> Result<bool> {
        Ok(self.tree(vault).is_real_folder())
    }

    fn list(&self, vault: &VaultName, glob: &Glob) -> Result<Vec<Entry>> {
        self.paths(vault, glob)?.filter_map(|path| self.listed(vault, path).transpose()).collect()
    }

    fn children(&self, vault: &VaultName, folder: &str, after: &str, limit: usize) -> Result<Vec<String>> {
        let (tree, is_note) = (self.tree(vault), |path: &str| vault.note(path).is_ok());
        let served = |name: String| {
            let is_served = match format!("{folder}{name}") {
                path if name.ends_with('/') => tree.first_note_below(&path[..path.len() - 1], &is_note)?.is_some(),
                path => is_note(&path),
            };
            Ok(is_served.then_some(name))
        };
        let names = tree.names_in(folder).reading("a folder")?.into_iter().filter(|name| name.as_str() > after);
        let page: std::io::Result<_> = names.filter_map(|name| served(name).transpose()).take(limit).collect();
        page.reading("a folder")
    }

    fn count(&self, vault: &VaultName) -> Result<u64> {
        Ok(self.paths(vault, &everything())?.count() as u64)
    }

    fn stat(&self, vault: &VaultName, path: &str) -> Result<Option<Entry>> {
        let key = (vault.clone(), path.to_owned());
        if !self.first_seen.borrow().contains_key(&key) {
            self.read(vault, path)?;
        }
        Ok(self.first_seen.borrow()[&key].clone())
    }

    fn read(&self, vault: &VaultName, path: &str) -> Result<Option<Content<'static>>> {
        let seen = self.tree(vault).observe_exactly(path).reading("a note")?;
        match seen.found {
            FileState::Unusable(Obstacle::TooLarge) => Err(limits::note_too_large(vault.note(path)?)),
            FileState::Unusable(why @ Obstacle::Unreadable) => {
                Err(Error::new(ErrorCode::IoError, why.to_string(), "check its owner and mode")
                    .about(vault.note(path)?))
            }
            found => {
                let size = seen.bytes().len() as u64;
                let entry = found.revision().map(|revision| Entry { path: path.to_owned(), revision, size });
                self.first_seen.borrow_mut().entry((vault.clone(), path.to_owned())).or_insert(entry);
                Ok(seen.into_content())
            }
        }
    }

    fn find_folded(&self, vault: &VaultName, name: &str, skipped: &dyn Fn(&str) -> bool) -> Result<Option<String>> {
        let tree = self.tree(vault);
        let counts = |path: &str| vault.note(path).is_ok() && !skipped(path);
        for (path, kind) in tree.spellings_of(name).reading("the vault's folder")? {
            let found = match kind.is_dir() {
                true => tree.first_note_below(&path, &counts).reading("the vault's folder")?,
                false => Some(path).filter(|path| kind.is_file() && counts(path)),
            };
            if found.is_some() {
                return Ok(found);
            }
        }
        Ok(None)
    }
}
