//! Syncing a home with its peers: on request, around each use of an attached vault, and in the background.

mod background;
mod watching;

use std::cell::Cell;
use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use soulfs_operations::RemoteStore;
use soulfs_stores::disk::{Lock, if_present};
use soulfs_sync::{Answer, FolderPeer, GitPeer, Link, LinkOutcome, LinkState, Peer, ServerPeer};
use soulfs_vault::storage::{Scope, Storage, Wait, only_on_the_server};
use soulfs_vault::{Capability, Request, Revision, Vault, VaultName, Warnings};
use soulfs_vfs::{Error, Result};

pub use self::background::{Occasion, take_requests};
use crate::current::Generation;
use crate::peer::{PeerKind, SyncPeer, sync_folder};
use crate::{files, redactions, secrets};

/// In a vault with more notes, looking for hand edits would be most of a sync,
const LARGE_VAULT: u64 = 2000;
/// so it is done at most this often.
const LOOK_AGAIN_AFTER: Duration = Duration::from_secs(60);

thread_local! {
    /// Whether this thread is syncing or holds a vault's lock, and so must not begin a sync.
    static IS_OCCUPIED: Cell<bool> = const { Cell::new(false) };
}

/// Keeps this thread from beginning a sync, until it is dropped.
struct Occupation {
    was_occupied: bool,
}

impl Occupation {
    fn begin() -> Self {
        Self { was_occupied: IS_OCCUPIED.replace(true) }
    }
}

impl Drop for Occupation {
    fn drop(&mut self) {
        IS_OCCUPIED.set(self.was_occupied);
    }
}

/// A home, as far as sync needs it.
#[derive(Clone)]
pub struct Syncer {
    pub(crate) home: PathBuf,
    pub(crate) generation: Arc<Generation>,
    pub(crate) notes: Vault,
    pub(crate) warnings: Warnings,
    /// The binary, to sync in the background with.
    pub(crate) program: Option<PathBuf>,
}

fn open_lock(file: &Path) -> Result<File> {
    let opened = File::options().create(true).append(true).open(file);
    opened.map_err(|cause| Error::io("lock the sync state", &cause))
}

fn age_of(file: &Path) -> Option<Duration> {
    fs::metadata(file).and_then(|meta| meta.modified()).ok().map(|time| time.elapsed().unwrap_or(Duration::MAX))
}

impl Syncer {
    /// The home's peers.
    pub fn peers(&self) -> &[SyncPeer] {
        &self.generation.record.sync
    }

    /// Refuses a store that cannot sync.
    pub fn check_store(&self) -> Result<()> {
        if self.notes.remote().is_some() {
            return Err(only_on_the_server().about("sync needs a store of this machine's own"));
        }
        self.notes.capabilities().require(Capability::DurableHistory)
    }

    /// Keeps every other process from syncing with `peer`, until the result is dropped.
    pub fn lock(&self, peer: &SyncPeer) -> Result<Lock> {
        let dir = peer.dir(&self.home);
        if !dir.is_dir() {
            [self.home.join(secrets::FOLDER), sync_folder(&self.home), dir.clone()]
                .iter()
                .try_for_each(|it| files::create_private_dir(it))?;
        }
        Lock::exclusive(open_lock(&dir.join("lock"))?, Wait::Fully, "a sync")
    }

    /// Syncs with `peer` now. Without `may_prompt`, nobody is asked for a password.
    pub fn sync(
        &self,
        peer: &SyncPeer,
        answer: Option<Answer>,
        may_prompt: bool,
        after_fetch: &dyn Fn() -> Result<()>,
    ) -> Result<LinkOutcome> {
        self.check_store()?;
        let (_lock, _occupation, dir) = (self.lock(peer)?, Occupation::begin(), peer.dir(&self.home));
        let redactions = redactions::read(&self.home, &self.generation.store)?;
        let link = Link {
            notes: &self.notes,
            peer: &*self.open(peer, may_prompt)?,
            dir: &dir,
            vaults: &peer.vaults,
            redactions: &redactions,
            after_fetch,
        };
        let outcome = link.sync(answer)?;
        if matches!(&outcome, LinkOutcome::Synced(vaults) if vaults.values().any(|it| it.counts.received > 0)) {
            // Only running conversations go by it, so it need not last.
            let _ = fs::write(sync_folder(&self.home).join("received"), Request::new("")?.id());
        }
        Ok(outcome)
    }

    /// Begins the state of a peer that is new to the home.
    pub fn begin_with(&self, peer: &SyncPeer) -> Result<()> {
        let _lock = self.lock(peer)?;
        LinkState::begin(&peer.dir(&self.home), &redactions::read(&self.home, &self.generation.store)?)
    }

    /// Proves that `peer` can be reached, and gives its vaults.
    pub fn reach(&self, peer: &SyncPeer) -> Result<Vec<VaultName>> {
        let (_lock, peer) = (self.lock(peer)?, self.open(peer, true)?);
        peer.fetch()?;
        peer.vaults()
    }

    fn open(&self, peer: &SyncPeer, may_prompt: bool) -> Result<Box<dyn Peer>> {
        let dir = peer.dir(&self.home);
        Ok(match peer.kind {
            PeerKind::Git => Box::new(GitPeer::new(&peer.place, &dir, may_prompt)),
            PeerKind::Folder => Box::new(FolderPeer::new(Path::new(&peer.place), &peer.vaults[0], &dir)),
            PeerKind::Server => {
                let login = secrets::read(&peer.login_file(&self.home))?;
                let server = RemoteStore::open(&peer.place, &login, None, self.warnings.clone())?;
                Box::new(ServerPeer::new(server.remote().ok_or_else(only_on_the_server)?))
            }
        })
    }

    /// Adopts the hand edits in the store, so that they are sent too.
    pub fn adopt_hand_edits(&self) -> Result<()> {
        let _occupation = Occupation::begin();
        for vault in self.notes.vaults()?.iter().filter(|vault| self.peers().iter().any(|peer| peer.covers(vault))) {
            let last_look =
                sync_folder(&self.home).join(format!("looked-{}", Revision::of(vault.as_str().as_bytes()).short()));
            if age_of(&last_look).is_some_and(|age| age < LOOK_AGAIN_AFTER) {
                continue;
            }
            self.notes.refresh(vault, &Scope::all())?;
            if self.notes.snapshot_of(vault)?.count(vault)? > LARGE_VAULT {
                let _ = fs::write(last_look, "\n");
            }
        }
        Ok(())
    }

    /// Changes whenever a sync has brought something in.
    pub fn receipt_mark(&self) -> String {
        if self.peers().is_empty() {
            String::new()
        } else {
            fs::read_to_string(sync_folder(&self.home).join("received")).unwrap_or_default()
        }
    }

    /// What is known of the dealings with `peer`.
    pub fn state_of(&self, peer: &SyncPeer) -> Result<LinkState> {
        LinkState::read(&peer.dir(&self.home))
    }

    /// A line for each failure that the owner should hear of.
    pub fn lasting_troubles(&self) -> Vec<String> {
        let mut lines = Vec::new();
        for peer in self.peers() {
            let state = self.state_of(peer).unwrap_or_default();
            let troubles = state.trouble.iter().chain(state.vaults.values().flat_map(|vault| &vault.trouble));
            if state.has_refused_a_redaction {
                lines.push(format!(
                    "{} still has what you redacted, and may send it back; ask its owner to run `soulfs redact`",
                    peer.place
                ));
            }
            let lasting = troubles.filter(|trouble| trouble.is_lasting());
            lines.extend(
                lasting.map(|it| format!("the sync with {} is failing: {}; {}", peer.place, it.message, it.hint)),
            );
        }
        lines
    }

    /// Removes each git remote's mirror, which has old objects. The next sync makes it again.
    pub fn drop_mirrors(&self) -> Result<()> {
        self.peers().iter().try_for_each(|peer| GitPeer::remove_mirror(&peer.dir(&self.home)))
    }

    /// Removes all that is kept for `peer`.
    pub fn forget(&self, peer: &SyncPeer) -> Result<()> {
        let folder = peer.dir(&self.home);
        let removed = if_present(fs::remove_dir_all(&folder));
        removed.map(drop).map_err(|cause| Error::io(format!("remove {}", folder.display()), &cause))
    }
}
