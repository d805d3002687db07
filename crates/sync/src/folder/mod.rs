//! A plain folder as a peer. Each look at it that finds a change adds an outside batch to its line.

mod journal;
mod scan;
mod writing;

use std::cell::{RefCell, RefMut};
use std::path::{Path, PathBuf};

use soulfs_stores::AttachedFolder;
use soulfs_vault::replica::{NoticeSubject, RedactionNotice};
use soulfs_vault::storage::FileState;
use soulfs_vault::{Erasure, MARKER, Request, VaultName};
use soulfs_vfs::{ErrorCode, Result};

use self::journal::Journal;
use crate::peer::{Blob, Outgoing, Peer, PeerBatch, PeerLog};

/// One folder, which holds one vault.
pub struct FolderPeer {
    folder: AttachedFolder,
    vault: VaultName,
    /// Where the journal is kept.
    dir: PathBuf,
    journal: RefCell<Journal>,
}

impl FolderPeer {
    /// The `folder` that holds `vault`. What is known of it is kept in `dir`.
    pub fn new(folder: &Path, vault: &VaultName, dir: &Path) -> Self {
        Self {
            folder: AttachedFolder::new(folder, vault),
            vault: vault.clone(),
            dir: dir.to_owned(),
            journal: RefCell::default(),
        }
    }

    fn journal(&self) -> RefMut<'_, Journal> {
        self.journal.borrow_mut()
    }
}

impl Peer for FolderPeer {
    fn fetch(&self) -> Result<()> {
        *self.journal() = Journal::read(&self.dir)?;
        Ok(())
    }

    fn vaults(&self) -> Result<Vec<VaultName>> {
        Ok(vec![self.vault.clone()])
    }

    fn is_folder(&self) -> bool {
        true
    }

    fn log(&self, _vault: &VaultName, cursor: &str) -> Result<Option<PeerLog>> {
        let mut journal = self.journal();
        if cursor.is_empty() && (journal.forgotten > 0 || journal.line.is_empty()) {
            *journal = Journal { line: Request::new("")?.id().to_owned(), ..Journal::default() };
        }
        let Some(place) = journal.place_of(cursor) else { return Ok(None) };
        self.scan(&mut journal)?;
        let batches = journal.batches[place..]
            .iter()
            .map(|it| PeerBatch { label: it.label.clone(), changes: it.changes.clone() });
        Ok(Some(PeerLog { batches: batches.collect(), head: journal.head() }))
    }

    fn read(&self, _vault: &VaultName, blobs: &[&Blob]) -> Result<Vec<Vec<u8>>> {
        blobs.iter().map(|blob| journal::kept_bytes(&self.dir, blob)).collect()
    }

    fn push(
        &self,
        _vault: &VaultName,
        _head: &str,
        next: &mut dyn FnMut() -> Result<Option<Outgoing>>,
    ) -> Result<Option<String>> {
        while let Some(batch) = next()? {
            let mut journal = self.journal();
            let Err(error) = self.write(&mut journal, batch) else { continue };
            // Someone's new file or folder may have been in the way.
            let head = journal.head();
            self.scan(&mut journal)?;
            return if error.code() == ErrorCode::RevisionConflict || journal.head() != head {
                Ok(None)
            } else {
                Err(error)
            };
        }
        Ok(Some(self.journal().head()))
    }

    fn forget_until(&self, _vault: &VaultName, cursor: &str) -> Result<()> {
        let mut journal = self.journal();
        if journal.batches.is_empty() || cursor != journal.head() || journal.writing.is_some() {
            return Ok(());
        }
        journal.forgotten += std::mem::take(&mut journal.batches).len();
        journal.write(&self.dir, &mut Vec::new())?;
        journal::drop_kept_bytes(&self.dir)
    }

    fn redactions(&self) -> Result<Vec<RedactionNotice>> {
        Ok(Vec::new())
    }

    /// The next look takes the erased files for outside changes, and finds the vault to have made the same.
    fn erase(&self, notice: &RedactionNotice) -> Result<bool> {
        self.check_is_there(&self.journal())?;
        for path in self.folder.files()?.into_keys() {
            let (FileState::File(revision), bytes) = self.folder.read(&path)? else { continue };
            let erasure_in = |bytes: &[u8]| notice.text_in(bytes).map(|text| Erasure::of_text(&text)).transpose();
            let erased = match &notice.subject {
                NoticeSubject::Text(_) => erasure_in(&bytes)?.and_then(|erasure| erasure.in_file(&bytes)),
                NoticeSubject::Note { id, .. } => {
                    let is_known = self.journal().files.contains_key(&path);
                    (is_known && *id.vault() == self.vault && id.path() == path)
                        .then(|| format!("{MARKER}\n").into_bytes())
                }
            };
            let revision = match erased {
                Some(erased) => {
                    self.folder.write(&path, Some(revision), Some(&erased))?;
                    soulfs_vault::Revision::of(&erased)
                }
                None => revision,
            };
            if let Some(erasure) = erasure_in(path.as_bytes())? {
                self.folder.rename(&path, revision, &erasure.in_path(&path))?;
            }
        }
        Ok(true)
    }
}
