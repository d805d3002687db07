//! Syncing all the vaults that a machine shares with one peer, and trying again after a lost race.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;
use std::time::Duration;

use soulfs_vault::replica::RedactionNotice;
use soulfs_vault::{RemovedVault, Request, Vault, VaultName};
use soulfs_vfs::{Error, ErrorCode, Result};

use crate::holds::Answer;
use crate::peer::Peer;
use crate::round::{Counts, Ending, Round};
use crate::state::{LinkState, Trouble};

/// Each lost race is another machine's success, so this many are enough for a large team.
const ATTEMPTS: u64 = 30;

/// A machine's vaults, and one peer. Only one process at a time may sync it.
pub struct Link<'a> {
    /// The local store.
    pub notes: &'a Vault,
    /// The peer.
    pub peer: &'a dyn Peer,
    /// The folder in which its state is kept.
    pub dir: &'a Path,
    /// The vaults to sync; with none, all that either side has.
    pub vaults: &'a [VaultName],
    /// The redactions that this machine has undergone.
    pub redactions: &'a [RedactionNotice],
    /// Waits for whatever has been done to the local store during the fetch.
    pub after_fetch: &'a dyn Fn() -> Result<()>,
}

/// What a sync has done to one vault.
#[derive(Debug, Default)]
pub struct Synced {
    /// How much has come and gone.
    pub counts: Counts,
    /// Why it is not in step, if it is not.
    pub failure: Option<Error>,
}

/// How a sync has ended, if the peer could be reached.
#[derive(Debug)]
pub enum LinkOutcome {
    /// Each vault has had its round.
    Synced(BTreeMap<VaultName, Synced>),
    /// Nothing was done, since this machine must first repeat these redactions.
    MustRedact(Vec<RedactionNotice>),
}

impl Link<'_> {
    /// Syncs, with the owner's `answer` to whatever is held.
    pub fn sync(&self, answer: Option<Answer>) -> Result<LinkOutcome> {
        let mut saved = LinkState::read(self.dir)?;
        let mut state = saved.clone();
        let outcome = self.keep_trying(&mut state, &mut saved, answer);
        state.trouble = outcome.as_ref().err().map(|error| Trouble::after(state.trouble.take(), error));
        if state != saved {
            state.write(self.dir)?;
        }
        outcome
    }

    fn keep_trying(&self, state: &mut LinkState, saved: &mut LinkState, answer: Option<Answer>) -> Result<LinkOutcome> {
        let mut synced = BTreeMap::new();
        for attempt in 0..ATTEMPTS {
            pause_before(attempt)?;
            self.peer.fetch()?;
            (self.after_fetch)()?;
            if state.peer_version.is_none() || state.peer_version != self.peer.version() {
                let unknown = self.learn_redactions(state, answer)?;
                if !unknown.is_empty() {
                    return Ok(LinkOutcome::MustRedact(unknown));
                }
                for vault in self.peer.vaults()?.into_iter().filter(|vault| RemovedVault::stored_as(vault).is_none()) {
                    if self.vaults.is_empty() {
                        state.vaults.entry(vault).or_default();
                    }
                }
            }
            if let Some(notice) = self.redactions.iter().find(|notice| !state.redactions_done.contains(&notice.id)) {
                // Whatever the peer has become by that is fetched afresh.
                self.send_redaction(state, notice)?;
                state.peer_version = None;
                return self.keep_trying(state, saved, answer);
            }
            if self.rounds(state, answer, &mut synced)? == Ending::InStep {
                state.peer_version = self.peer.version();
                if state != saved {
                    state.write(self.dir)?;
                    saved.clone_from(state);
                    state.vaults.iter().try_for_each(|(vault, it)| self.peer.forget_until(vault, &it.peer_cursor))?;
                }
                return Ok(LinkOutcome::Synced(synced));
            }
        }
        Err(Error::new(ErrorCode::Busy, "other writers kept coming first", "sync again"))
    }

    /// A round for each vault. One that fails does not keep the others back.
    fn rounds(
        &self,
        state: &mut LinkState,
        answer: Option<Answer>,
        synced: &mut BTreeMap<VaultName, Synced>,
    ) -> Result<Ending> {
        let mut vaults = BTreeSet::from_iter(self.vaults.iter().cloned());
        if vaults.is_empty() {
            vaults.extend(state.vaults.keys().cloned());
            vaults.extend(self.notes.vaults()?.into_iter().filter(|vault| self.peer.may_write(vault)));
        }
        state.vaults.retain(|vault, _| vaults.contains(vault));
        for vault in &vaults {
            let (vault_state, done) =
                (state.vaults.entry(vault.clone()).or_default(), synced.entry(vault.clone()).or_default());
            let (notes, peer, peer_redactions) = (self.notes, self.peer, state.peer_redactions);
            let ending =
                Round { notes, vault, peer, answer, peer_redactions, counts: &mut done.counts }.run(vault_state);
            if matches!(ending, Ok(Ending::LostRace)) {
                return ending;
            }
            done.failure = ending.err();
            vault_state.trouble = done.failure.as_ref().map(|error| Trouble::after(vault_state.trouble.take(), error));
        }
        Ok(Ending::InStep)
    }
}

/// Waits for a random while, so that two machines do not keep colliding.
fn pause_before(attempt: u64) -> Result<()> {
    if attempt > 1 {
        let random = u64::from(Request::new("")?.id().as_bytes()[0] % 16);
        std::thread::sleep(Duration::from_millis(attempt * random));
    }
    Ok(())
}
