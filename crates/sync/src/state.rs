//! What a machine keeps of its dealings with one peer. An old copy of it, or none, costs time and loses nothing.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::Path;

use serde::{Deserialize, Serialize};
use soulfs_stores::disk;
use soulfs_vault::replica::{RedactionNotice, seq_of};
use soulfs_vault::{Vault, VaultName};
use soulfs_vfs::{Error, ErrorCode, Result};

const FILE: &str = "state.json";

/// The state of one peer.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct LinkState {
    /// The peer's version when its vaults and redactions were last dealt with.
    pub(crate) peer_version: Option<String>,
    /// The ids of the redactions that the peer has undergone, or had no need of.
    pub(crate) redactions_done: BTreeSet<String>,
    /// How many redactions the peer has listed.
    pub(crate) peer_redactions: usize,
    /// Whether it has refused to repeat one, and has undergone none since.
    pub has_refused_a_redaction: bool,
    /// Each vault that is synced.
    pub vaults: BTreeMap<VaultName, VaultState>,
    /// Why the peer could not be reached, the last time.
    pub trouble: Option<Trouble>,
}

/// The state of one vault at one peer.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct VaultState {
    /// The **checkpoint**: a cursor of the local vault's and one of the peer's, at which the two had the same notes.
    pub(crate) local_cursor: String,
    pub(crate) peer_cursor: String,
    /// How many redactions the peer had listed by then. Each may have rewritten its line.
    pub(crate) peer_redactions: usize,
    /// The peer's files that cannot be notes, and why.
    pub refused: BTreeMap<String, String>,
    /// Why the last round has not ended.
    pub trouble: Option<Trouble>,
}

/// A failure that has lasted until now.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Trouble {
    /// The error's code.
    pub code: String,
    /// What happened.
    pub message: String,
    /// What to do.
    pub hint: String,
    /// How many rounds in a row have failed.
    pub rounds: u32,
}

impl Trouble {
    /// So many failures are no longer a train in a tunnel.
    const LASTING: u32 = 3;

    pub(crate) fn after(earlier: Option<Self>, error: &Error) -> Self {
        Self {
            code: error.code().as_str().to_owned(),
            message: error.message().to_owned(),
            hint: error.hint().to_owned(),
            rounds: earlier.map_or(0, |earlier| earlier.rounds).saturating_add(1),
        }
    }

    /// Whether the owner should hear of it: it keeps happening, or will not pass by itself.
    pub fn is_lasting(&self) -> bool {
        let may_pass = [ErrorCode::BackendUnavailable, ErrorCode::Busy].iter().any(|code| code.as_str() == self.code);
        !may_pass || self.rounds >= Self::LASTING
    }
}

impl VaultState {
    /// How many batches the local `vault` has had since the two sides were last in step.
    pub fn unsent_batches(&self, notes: &Vault, vault: &VaultName) -> Result<u64> {
        let snapshot = notes.snapshot_of(vault)?;
        let since = seq_of(&*snapshot, vault, &self.local_cursor)?.unwrap_or(0);
        let mut count = 0;
        for seq in since + 1..=snapshot.cursors(vault)?.last {
            count += u64::from(snapshot.batch_outline(vault, seq, 1)?.is_some_and(|(_, changes)| changes > 0));
        }
        Ok(count)
    }
}

impl LinkState {
    /// The state that is kept in `dir`.
    pub fn read(dir: &Path) -> Result<Self> {
        let bytes =
            disk::if_present(fs::read(dir.join(FILE))).map_err(|cause| Error::io("read the sync state", &cause))?;
        Ok(bytes.and_then(|bytes| serde_json::from_slice(&bytes).ok()).unwrap_or_default())
    }

    /// Begins the state in `dir` of a new peer, of which the `earlier` redactions say nothing.
    pub fn begin(dir: &Path, earlier: &[RedactionNotice]) -> Result<()> {
        Self { redactions_done: earlier.iter().map(|notice| notice.id.clone()).collect(), ..Self::default() }.write(dir)
    }

    pub(crate) fn write(&self, dir: &Path) -> Result<()> {
        let text = serde_json::json!(self).to_string();
        disk::replace_durably(&dir.join(FILE), text.as_bytes())
            .map_err(|cause| Error::io("save the sync state", &cause))
    }
}
