//! What happens around each use of a vault that is synced: its folder is looked at before, and its peers hear of it after.

use soulfs_sync::LinkOutcome;
use soulfs_vault::VaultName;
use soulfs_vault::storage::{Aside, Batch, Origin, OutsideChange, Write, Writer};
use soulfs_vfs::Result;

use super::{IS_OCCUPIED, Occasion, Occupation, Syncer};

impl Syncer {
    /// Brings `vault` and its attached folder in step, if it has one. A failure is a warning, since the vault still answers.
    pub(crate) fn sync_attached(&self, vault: &VaultName) {
        let folder = self.peers().iter().find(|peer| peer.is_folder() && peer.covers(vault));
        let Some(folder) = folder.filter(|_| !IS_OCCUPIED.get()) else { return };
        let failure = match self.sync(folder, None, false, &|| Ok(())) {
            Ok(LinkOutcome::Synced(mut vaults)) => {
                let synced = vaults.remove(vault).unwrap_or_default();
                if synced.counts.received > 0 {
                    self.request(Occasion::Write);
                }
                synced.failure
            }
            Ok(LinkOutcome::MustRedact(_)) => None,
            Err(error) => Some(error),
        };
        if let Some(error) = failure {
            self.warnings.warn(&format!("{vault} may differ from its folder: {}; {}", error.message(), error.hint()));
        }
    }

    /// Takes the lock of `vault` with `lock`, so that what is written under it goes on to the vault's peers.
    pub(crate) fn watched(
        self,
        vault: &VaultName,
        lock: impl FnOnce() -> Result<Box<dyn Writer>>,
    ) -> Result<Box<dyn Writer>> {
        self.sync_attached(vault);
        let (writer, occupation) = (lock()?, Occupation::begin());
        let aftermath = Aftermath { syncer: self, vault: vault.clone(), has_written: false };
        Ok(Box::new(WatchedWriter { writer, _occupation: occupation, aftermath }))
    }
}

/// Its fields are dropped in this order, so the sync begins once the lock is free.
struct WatchedWriter {
    writer: Box<dyn Writer>,
    _occupation: Occupation,
    aftermath: Aftermath,
}

struct Aftermath {
    syncer: Syncer,
    vault: VaultName,
    has_written: bool,
}

impl Drop for Aftermath {
    fn drop(&mut self) {
        if self.has_written && !IS_OCCUPIED.get() && !std::thread::panicking() {
            self.syncer.sync_attached(&self.vault);
            self.syncer.request(Occasion::Write);
        }
    }
}

impl Writer for WatchedWriter {
    fn finished(&self, request_id: &str) -> Result<Option<Batch>> {
        self.writer.finished(request_id)
    }

    fn apply(&mut self, origin: &Origin, writes: &[Write<'_>]) -> Result<Option<u64>> {
        self.aftermath.has_written = true;
        self.writer.apply(origin, writes)
    }

    fn keep_holding(&mut self, changes: &[&OutsideChange], reason: &str) -> Result<()> {
        self.writer.keep_holding(changes, reason)
    }

    fn revert(&mut self, changes: &[&OutsideChange]) -> Result<()> {
        self.writer.revert(changes)
    }

    fn close(&mut self, aside: &Aside) -> Result<()> {
        self.writer.close(aside)
    }
}
