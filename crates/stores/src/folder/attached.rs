//! A person's own folder of notes, which a vault is kept in step with. Each write yields to an editor, as a folder store's does.

use std::collections::BTreeMap;
use std::fs::{self, File, Metadata};
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use soulfs_vault::storage::{Content, FileState, Wait, Write, everything};
use soulfs_vault::{Revision, VaultName};
use soulfs_vfs::Result;

use super::write::FolderWriter;
use crate::disk::{self, Lock, NameFailure, NoteTree};

/// One such folder.
pub struct AttachedFolder {
    dir: PathBuf,
    vault: VaultName,
}

impl AttachedFolder {
    /// The folder `dir`, which holds the notes of `vault`.
    pub fn new(dir: &Path, vault: &VaultName) -> Self {
        Self { dir: dir.to_owned(), vault: vault.clone() }
    }

    /// Its Markdown files, by their paths in NFC. A path need not be a note's.
    pub fn files(&self) -> Result<BTreeMap<String, Metadata>> {
        let walked = NoteTree::at(&self.dir).walk(&everything()).reading("the attached folder")?;
        let files = walked.into_iter().filter(|(path, _)| !disk::looks_like_lock_file(path));
        Ok(files.map(|(path, file)| (path, file.meta)).collect())
    }

    /// What is at `path`, and its bytes if that is a file which can be a note.
    pub fn read(&self, path: &str) -> Result<(FileState, Vec<u8>)> {
        let seen = NoteTree::at(&self.dir).observe_exactly(path).reading("a note's file")?;
        Ok((seen.found, seen.into_content().map(|content| content.bytes.into_owned()).unwrap_or_default()))
    }

    /// Whether iCloud has put a stand-in in the place of the file at `path`.
    pub fn has_placeholder(&self, path: &str) -> bool {
        let (folder, name) = disk::split_folder(path);
        NoteTree::at(&self.dir).place_of(folder).is_ok_and(|dir| dir.join(format!(".{name}.icloud")).exists())
    }

    /// Tells this folder from another at its path, such as the one on which its volume is mounted.
    pub fn identity(&self) -> Result<(u64, u64)> {
        fs::metadata(&self.dir).map(|meta| (meta.dev(), meta.ino())).reading("the attached folder")
    }

    /// Makes the file at `path` hold `bytes`, or removes it. It is `revision_conflict` unless the file is at `previous`.
    pub fn write(&self, path: &str, previous: Option<Revision>, bytes: Option<&[u8]>) -> Result<()> {
        self.writer()?.write_files(&[Write::new(path.to_owned(), previous, bytes.map(Content::new))])
    }

    /// Renames the file at `from`, on the same condition.
    pub fn rename(&self, from: &str, revision: Revision, to: &str) -> Result<()> {
        let arrival = Write { moved_from: Some(from.to_owned()), ..Write::new(to.to_owned(), None, None) };
        self.writer()?.write_files(&[Write::new(from.to_owned(), Some(revision), None), arrival])
    }

    fn writer(&self) -> Result<FolderWriter> {
        let folder = File::open(&self.dir).reading("the attached folder")?;
        let lock = Lock::exclusive(folder, Wait::Fully, "the attached folder")?;
        Ok(FolderWriter { root: self.dir.clone(), vault: self.vault.clone(), _lock: lock })
    }
}
