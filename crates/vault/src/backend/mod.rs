//! A vault as a backend of the virtual filesystem. Every change goes through [`Vault::write_batch`].

mod search;
mod write;

use std::collections::{BTreeMap, BTreeSet};
use std::sync::{Arc, Mutex};

use soulfs_vfs::backend::{self, Modify, Select, Vfs, VfsAccess, if_found};
use soulfs_vfs::{
    Amendment, Caller, ChangeSet, DirEntry, Error, ErrorCode, FileType, Found, Glob, GrepQuery, GrepResult, Result,
    Stat, VfsBuilder, VfsPath, Written, locked,
};

use crate::storage::{Entry, Scope, everything};
use crate::vault::stored_spelling;
use crate::{Change, Expect, Vault, VaultName, id};

/// Past this many, the empty folders are forgotten.
const EMPTY_FOLDERS: usize = 10_000;

/// One vault as a mountable tree of `.md` files.
///
/// A vault stores no folders. One that is made or emptied through this backend lasts as long as the backend does.
pub struct VaultBackend(Mounted);

/// What all callers of one mounted vault share.
#[derive(Clone)]
struct Mounted {
    vault: Vault,
    name: VaultName,
    empty_folders: Arc<Mutex<BTreeSet<String>>>,
}

impl VaultBackend {
    /// The vault `name`, which must exist.
    pub fn new(vault: &Vault, name: &VaultName) -> Result<Self> {
        drop(vault.snapshot_of(name)?);
        Ok(Self(Mounted { vault: vault.clone(), name: name.clone(), empty_folders: Arc::default() }))
    }

    /// Makes a namespace take a `soul://` id wherever it takes a path, and show notes by their ids.
    ///
    /// Each vault is then mounted at its [`mount_point`](Self::mount_point).
    pub fn accept_ids(builder: VfsBuilder) -> VfsBuilder {
        builder.scheme("soul", "/soul", |url| match url.strip_suffix('/').unwrap_or(url) {
            "soul:/" | "soul://guest-souls" => Ok(()),
            _ => match VaultName::split_url(url)? {
                (_, "") => Ok(()),
                (vault, rest) => id::check_pattern(&vault, rest.strip_suffix('/').unwrap_or(rest)),
            },
        })
    }

    /// `/soul/VAULT`.
    pub fn mount_point(&self) -> String {
        format!("/soul/{}", self.0.name)
    }
}

impl Vfs for VaultBackend {
    fn acquire(&self, caller: &Caller) -> Result<Box<dyn VfsAccess>> {
        let (actor, message) = (caller.name().to_owned(), caller.message().unwrap_or_default().to_owned());
        Ok(Box::new(VaultAccess { mount: self.0.clone(), actor, message }))
    }
}

/// One caller's session with a mounted vault.
struct VaultAccess {
    mount: Mounted,
    actor: String,
    /// For the history of what it changes. With an empty one, that shows a summary.
    message: String,
}

/// The notes below `folder`, and perhaps more: a star in a name cannot be escaped.
fn glob_below(folder: &VfsPath) -> Glob {
    match Glob::new(&format!("{}/**", folder.relative())) {
        Ok(glob) if !folder.is_root() => glob,
        _ => everything(),
    }
}

/// The rest of `path` after `folder`, if it lies there.
fn below<'a>(path: &'a str, folder: &VfsPath) -> Option<&'a str> {
    if folder.is_root() { Some(path) } else { path.strip_prefix(folder.relative())?.strip_prefix('/') }
}

impl Mounted {
    /// Keeps `folder` and those above it in being, whether or not they hold notes.
    fn keep_folder(&self, folder: Option<VfsPath>) {
        let mut kept = locked(&self.empty_folders);
        if kept.len() >= EMPTY_FOLDERS {
            kept.clear();
        }
        let folders = std::iter::successors(folder, VfsPath::parent).filter(|folder| !folder.is_root());
        kept.extend(folders.map(|folder| folder.relative().to_owned()));
    }

    /// The notes at any depth below `folder`, by their paths from there.
    fn notes_below(&self, folder: &VfsPath) -> Result<Vec<Entry>> {
        let glob = glob_below(folder);
        let snapshot =
            self.vault.fresh_snapshot(&self.name, &Scope { paths: Vec::new(), globs: vec![glob.clone()] })?;
        let relative = |entry: Entry| Some(Entry { path: below(&entry.path, folder)?.to_owned(), ..entry });
        Ok(snapshot.list(&self.name, &glob)?.into_iter().filter_map(relative).collect())
    }

    /// Every note and folder below `folder`, by its path from there.
    fn tree(&self, folder: &VfsPath) -> Result<BTreeMap<String, Stat>> {
        let folder_stat = || Stat::new(FileType::Directory, 0);
        let mut tree: BTreeMap<_, _> = locked(&self.empty_folders)
            .iter()
            .filter_map(|it| Some((below(it, folder)?.to_owned(), folder_stat())))
            .collect();
        for note in self.notes_below(folder)? {
            for (slash, _) in note.path.rmatch_indices('/') {
                if tree.contains_key(&note.path[..slash]) {
                    break;
                }
                tree.insert(note.path[..slash].to_owned(), folder_stat());
            }
            tree.insert(note.path, Stat::new(FileType::File, note.size));
        }
        if tree.is_empty() {
            backend::expect_directory(self.stat(folder)?.kind)?;
        }
        Ok(tree)
    }

    /// The size of the note at `path`, if there is one.
    fn note_size(&self, path: &VfsPath) -> Result<Option<u64>> {
        let Ok(id) = self.name.note(path.relative()) else { return Ok(None) };
        match self.vault.stat(&id) {
            Err(error) if error.code() == ErrorCode::NoteNotFound => Ok(None),
            stat => Ok(Some(stat?.size)),
        }
    }

    /// The bytes of the note at `path`, or `None` if one could be made there.
    fn file_bytes(&self, path: &VfsPath) -> Result<Option<Vec<u8>>> {
        if let Ok(id) = self.name.note(path.relative()) {
            match self.vault.read(&id) {
                Err(error) if error.code() == ErrorCode::NoteNotFound => {}
                read => return Ok(Some(read?.bytes)),
            }
        }
        if self.is_folder(path)? {
            return Err(backend::is_a_directory());
        }
        self.check_parents(path)?;
        Ok(None)
    }

    fn stat(&self, path: &VfsPath) -> Result<Stat> {
        match self.note_size(path)? {
            Some(size) => Ok(Stat::new(FileType::File, size)),
            None if self.is_folder(path)? => Ok(Stat::new(FileType::Directory, 0)),
            None => self.check_parents(path).and_then(|()| Err(self.missing(path))),
        }
    }

    fn is_folder(&self, path: &VfsPath) -> Result<bool> {
        if path.is_root() || locked(&self.empty_folders).contains(path.relative()) {
            return Ok(true);
        } else if id::check_pattern(&self.name, path.relative()).is_err() {
            return Ok(false);
        }
        let some_note = self.vault.storage.snapshot()?.find_folded(&self.name, path.relative(), &|_| false)?;
        // Looking at one note spares looking at all, unless it has just been deleted by hand.
        if let Some(note) = some_note.as_deref().and_then(|note| below(note, path))
            && self.note_size(&path.join(note)?)?.is_some()
        {
            return Ok(true);
        }
        Ok(!self.notes_below(path)?.is_empty())
    }

    /// Refuses a path that leads through a note.
    fn check_parents(&self, path: &VfsPath) -> Result<()> {
        for parent in std::iter::successors(path.parent(), VfsPath::parent) {
            if self.note_size(&parent)?.is_some() {
                return Err(backend::not_a_directory());
            }
        }
        Ok(())
    }

    /// The error for a path with nothing at it, which names the note that is spelled almost the same.
    fn missing(&self, path: &VfsPath) -> Error {
        match self.vault.storage.snapshot().and_then(|it| stored_spelling(&*it, &self.name, path.relative())) {
            Ok(Some(stored)) => {
                let hint = format!("ids are exact; did you mean {}?", self.name.url(&stored));
                Error::new(ErrorCode::NotFound, backend::not_found().message(), hint)
            }
            _ => backend::not_found(),
        }
    }
}

impl VfsAccess for VaultAccess {
    fn read(&mut self, path: &VfsPath) -> Result<Vec<u8>> {
        self.mount.file_bytes(path)?.ok_or_else(|| self.mount.missing(path))
    }

    fn write(&mut self, path: &VfsPath, bytes: &[u8]) -> Result<Written> {
        self.send(&[Change::put(self.file_id(path)?, bytes).expecting(Expect::Any)])
    }

    fn append(&mut self, path: &VfsPath, bytes: &[u8]) -> Result<Written> {
        self.send(&[Change::append(self.file_id(path)?, bytes)])
    }

    fn update(&mut self, path: &VfsPath, modify: Modify<'_>) -> Result<Written> {
        self.compare_and_swap(path, None, modify)
    }

    fn amend(&mut self, path: &VfsPath, amendment: Amendment<'_>, modify: Modify<'_>) -> Result<Written> {
        self.compare_and_swap(path, Some(amendment), modify)
    }

    fn remove(&mut self, path: &VfsPath, recursive: bool) -> Result<()> {
        self.remove_entry(path, recursive)
    }

    fn exists(&mut self, path: &VfsPath) -> Result<bool> {
        if_found(self.mount.stat(path)).map(|stat| stat.is_some())
    }

    fn glob(&mut self, root: &VfsPath, select: Select<'_>) -> Result<Found> {
        self.mount.glob(root, select)
    }

    fn grep(&mut self, root: &VfsPath, query: &GrepQuery, select: Select<'_>) -> Result<GrepResult> {
        let (matcher, mut result) = (query.matcher()?, GrepResult::default());
        if self.mount.stat(root)?.kind == FileType::Directory {
            return self.mount.grep(root, query, &*matcher, select);
        }
        result.search("", &self.read(root)?, &*matcher, query);
        Ok(result)
    }

    fn list(&mut self, path: &VfsPath) -> Result<Vec<DirEntry>> {
        let children = self.mount.tree(path)?.into_iter().filter(|(name, _)| !name.contains('/'));
        Ok(children.map(|(name, stat)| DirEntry::new(name, stat)).collect())
    }

    fn stat(&mut self, path: &VfsPath) -> Result<Stat> {
        self.mount.stat(path)
    }

    fn mkdir(&mut self, path: &VfsPath, recursive: bool) -> Result<()> {
        if self.exists(path)? {
            return Err(backend::already_exists());
        }
        self.check_name(path, FileType::Directory).and(self.mount.check_parents(path))?;
        if !recursive && let Some(parent) = path.parent() {
            self.mount.stat(&parent)?;
        }
        self.check_folder_spelling(path).map(|()| self.mount.keep_folder(Some(path.clone())))
    }

    fn rename(&mut self, from: &VfsPath, to: &VfsPath, replace: bool) -> Result<()> {
        self.move_entry(from, to, replace)
    }

    fn copy(&mut self, from: &VfsPath, to: &VfsPath) -> Result<Written> {
        self.read(from).and_then(|bytes| self.write(to, &bytes))
    }

    fn check_name(&mut self, path: &VfsPath, kind: FileType) -> Result<()> {
        match kind {
            FileType::Directory => id::check_pattern(&self.mount.name, path.relative()),
            _ => self.mount.name.note(path.relative()).map(drop),
        }
    }

    fn check_commit(&mut self, changes: &ChangeSet) -> Result<()> {
        changes.check_unchanged(self)?;
        self.rehearse(changes)
    }

    fn commit(&mut self, changes: &ChangeSet) -> Result<()> {
        self.commit_as_batch(changes)
    }
}
