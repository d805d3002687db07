//! Syncing a home with all its peers, and repeating the redactions that they tell of.

use std::collections::BTreeMap;
use std::sync::OnceLock;
use std::thread;

use soulfs_home::SyncPeer;
use soulfs_operations::Keeper;
use soulfs_sync::{Answer, LinkOutcome, Synced};
use soulfs_vault::{NoteId, Request, VaultName};
use soulfs_vfs::Result;

use crate::Door;

/// How to sync.
#[derive(Clone, Copy, Default)]
pub struct SyncOptions {
    /// The owner's word on what is held.
    pub answer: Option<Answer>,
    /// Whether nobody has asked for it. It then leaves the manual peers alone, and asks for no password.
    pub is_automatic: bool,
}

/// What a sync has done with one peer.
pub struct PeerReport {
    /// The peer.
    pub peer: SyncPeer,
    /// Each vault's round, unless the peer could not be reached.
    pub vaults: Result<BTreeMap<VaultName, Synced>>,
    /// The redactions that were repeated here: a note's id, or `None` for a text.
    pub redactions: Vec<Option<NoteId>>,
}

#[doc(hidden)]
impl Door {
    /// Syncs with each peer. One that fails does not keep the others back.
    pub fn sync(&self, options: SyncOptions) -> Result<Vec<PeerReport>> {
        let syncer = self.syncer()?;
        syncer.check_store()?;
        // Looking through the store's files takes about as long as a fetch, so the two run side by side.
        let adopted = OnceLock::new();
        let adopt = || adopted.get_or_init(|| syncer.adopt_hand_edits()).clone();
        thread::scope(|scope| {
            let _ = thread::Builder::new().spawn_scoped(scope, adopt);
            Ok(self.sync_each(syncer.peers(), options, &adopt))
        })
    }

    fn sync_each(
        &self,
        peers: &[SyncPeer],
        options: SyncOptions,
        after_fetch: &dyn Fn() -> Result<()>,
    ) -> Vec<PeerReport> {
        let (folders, mut remotes): (Vec<_>, Vec<_>) = peers.iter().partition(|peer| peer.is_folder());
        remotes.retain(|peer| !(options.is_automatic && peer.is_manual));
        let mut reports: Vec<_> =
            folders.iter().chain(&remotes).map(|peer| self.sync_with(peer, options, after_fetch)).collect();
        // The folders have given their changes, and now get those of the remotes.
        for report in reports.iter_mut().take(folders.len()).filter(|_| !remotes.is_empty()) {
            let again = self.sync_with(&report.peer, SyncOptions { answer: None, ..options }, after_fetch);
            for (before, after) in
                report.vaults.iter_mut().flat_map(BTreeMap::values_mut).zip(again.vaults.into_iter().flatten())
            {
                before.counts.sent += after.1.counts.sent;
                before.failure = after.1.failure;
            }
        }
        reports
    }

    fn sync_with(&self, peer: &SyncPeer, options: SyncOptions, after_fetch: &dyn Fn() -> Result<()>) -> PeerReport {
        let mut redactions = Vec::new();
        let mut sync = || loop {
            match self.syncer()?.sync(peer, options.answer, !options.is_automatic, after_fetch)? {
                LinkOutcome::Synced(vaults) => return Ok(vaults),
                LinkOutcome::MustRedact(notices) => {
                    notices.iter().try_for_each(|notice| self.repeat_redaction(&Request::new("sync")?, notice))?;
                    redactions.extend(notices.iter().map(|notice| notice.note().cloned()));
                }
            }
        };
        let vaults = sync();
        PeerReport { peer: peer.clone(), vaults, redactions }
    }
}
