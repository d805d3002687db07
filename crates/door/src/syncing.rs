//! Syncing a home with all its peers, and repeating the redactions that they tell of.

use std::collections::BTreeMap;
use std::sync::OnceLock;
use std::thread;

use serde_json::{Value, json};
use soulfs_home::SyncPeer;
use soulfs_operations::Keeper;
use soulfs_sync::{Answer, LinkOutcome, Synced, Trouble, VaultState};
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

/// How the home stands with one peer.
pub struct PeerStatus {
    /// The peer.
    pub peer: SyncPeer,
    /// Each vault that it covers.
    pub vaults: Vec<VaultStatus>,
    /// Why it could not be reached the last time.
    pub trouble: Option<Trouble>,
}

impl PeerStatus {
    /// As `sync status --json` prints it.
    pub fn to_json(&self) -> Value {
        let vault = |VaultStatus { vault, unsent, state }: &VaultStatus| {
            let refused: Vec<_> =
                state.refused.iter().map(|(path, why)| json!({ "path": path, "reason": why })).collect();
            json!({ "vault": vault, "unsent": unsent, "refused": refused, "trouble": state.trouble })
        };
        json!({
            "kind": self.peer.kind.as_str(),
            "place": self.peer.place,
            "manual": self.peer.is_manual,
            "vaults": self.vaults.iter().map(vault).collect::<Vec<_>>(),
            "trouble": self.trouble,
        })
    }
}

/// How one vault stands with a peer.
pub struct VaultStatus {
    /// The vault.
    pub vault: VaultName,
    /// How many batches have been written since its last sync.
    pub unsent: u64,
    /// What that sync left.
    pub state: VaultState,
}

#[doc(hidden)]
impl Door {
    /// How the home stands with each peer. None of them is asked.
    pub fn sync_status(&self) -> Result<Vec<PeerStatus>> {
        let (syncer, names) = (self.syncer()?, self.vault().vaults()?);
        let mut peers = Vec::new();
        for peer in syncer.peers() {
            let (mut of_peer, mut vaults) = (syncer.state_of(peer)?, Vec::new());
            for vault in names.iter().filter(|vault| peer.covers(vault)) {
                let state = of_peer.vaults.remove(vault).unwrap_or_default();
                let unsent = state.unsent_batches(self.vault(), vault)?;
                vaults.push(VaultStatus { vault: vault.clone(), unsent, state });
            }
            peers.push(PeerStatus { peer: peer.clone(), vaults, trouble: of_peer.trouble });
        }
        Ok(peers)
    }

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
