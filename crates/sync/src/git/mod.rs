//! A git remote as a peer. Its line is one branch, with the vaults at its root and a commit for each batch.
//!
//! All is done by the user's own `git`, so that their credentials work, in a bare mirror that can be made again.

mod commits;
mod erasing;
mod mirror;
mod pushing;

use std::cell::RefCell;
use std::collections::BTreeSet;
use std::path::Path;

use soulfs_vault::VaultName;
use soulfs_vault::replica::RedactionNotice;
use soulfs_vfs::Result;

use self::mirror::Mirror;
use crate::peer::{Blob, Outgoing, Peer, PeerLog};

/// The mirror's name, in the folder of a peer's state.
const MIRROR: &str = "mirror.git";
/// The folder of the vaults whose names have two parts.
const GUESTS: &str = "guest-souls";

/// One remote.
pub struct GitPeer {
    mirror: Mirror,
    /// The branch's newest commit; empty if it has none.
    head: RefCell<String>,
}

impl GitPeer {
    /// The remote at `url`, with its mirror in `dir`. Without `may_prompt`, git asks nobody for a password.
    pub fn new(url: &str, dir: &Path, may_prompt: bool) -> Self {
        Self { mirror: Mirror::new(url, &dir.join(MIRROR), may_prompt), head: RefCell::default() }
    }

    /// Removes the mirror that is in `dir`, if there is one.
    pub fn remove_mirror(dir: &Path) -> Result<()> {
        mirror::remove(&dir.join(MIRROR))
    }

    fn head(&self) -> String {
        self.head.borrow().clone()
    }
}

impl Peer for GitPeer {
    fn fetch(&self) -> Result<()> {
        self.head.replace(self.mirror.fetch()?);
        Ok(())
    }

    fn version(&self) -> Option<String> {
        Some(self.head())
    }

    fn vaults(&self) -> Result<Vec<VaultName>> {
        if self.head().is_empty() {
            return Ok(Vec::new());
        }
        let mut vaults = BTreeSet::new();
        let top = self.mirror.folders(&self.head(), "")?;
        let guests =
            if top.iter().any(|name| name == GUESTS) { self.mirror.folders(&self.head(), GUESTS)? } else { Vec::new() };
        vaults.extend(top.iter().chain(&guests).filter_map(|name| VaultName::new(name).ok()));
        Ok(vaults.into_iter().collect())
    }

    fn log(&self, vault: &VaultName, cursor: &str) -> Result<Option<PeerLog>> {
        let head = self.head();
        if head == cursor {
            return Ok(Some(PeerLog { batches: Vec::new(), head }));
        }
        let Some(line) = commits::line(&self.mirror, cursor, &head)? else { return Ok(None) };
        Ok(Some(PeerLog { batches: commits::batches(&self.mirror, vault, cursor, line)?, head }))
    }

    fn read(&self, _vault: &VaultName, blobs: &[&Blob]) -> Result<Vec<Vec<u8>>> {
        blobs
            .iter()
            .map(|blob| self.mirror.object(&blob.key)?.ok_or_else(|| self.mirror.damaged("an object is missing")))
            .collect()
    }

    fn push(
        &self,
        vault: &VaultName,
        head: &str,
        next: &mut dyn FnMut() -> Result<Option<Outgoing>>,
    ) -> Result<Option<String>> {
        let new_head = pushing::commit(&self.mirror, vault, head, next)?;
        if !self.mirror.push(head, &new_head)? {
            return Ok(None);
        }
        self.head.replace(new_head.clone());
        Ok(Some(new_head))
    }

    fn redactions(&self) -> Result<Vec<RedactionNotice>> {
        let file = erasing::notices_file(&self.mirror, &self.head())?;
        Ok(file.split(|byte| *byte == b'\n').filter_map(|line| serde_json::from_slice(line).ok()).collect())
    }

    fn drop_old_copies(&self) -> Result<()> {
        // The head stays, since a later one could follow a redaction that has not been read.
        self.mirror.discard()?;
        self.mirror.fetch().map(drop)
    }

    fn erase(&self, notice: &RedactionNotice) -> Result<bool> {
        let erased = erasing::erase(&self.mirror, &self.head(), notice);
        // It has the old objects, whether or not the remote still does.
        self.mirror.discard()?;
        erased
    }
}
