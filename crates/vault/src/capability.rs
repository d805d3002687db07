//! What a store can do, as plain data.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize, Serializer};
use soulfs_vfs::{Error, ErrorCode, Result};

/// Something that not every store offers.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Capability {
    /// Old revisions are kept.
    DurableHistory,
    /// Batches are numbered and can be replayed.
    ReplayableEvents,
    /// Finished request ids are remembered beyond the life of the process.
    DurableIdempotency,
    /// A batch of several changes is applied whole or not at all.
    AtomicBatch,
    /// Reads work without a network.
    OfflineReads,
    /// Other machines can write.
    RemoteWrites,
}

impl Capability {
    /// Every capability.
    pub const ALL: &[Self] = &[
        Self::DurableHistory,
        Self::ReplayableEvents,
        Self::DurableIdempotency,
        Self::AtomicBatch,
        Self::OfflineReads,
        Self::RemoteWrites,
    ];

    /// The stable snake-case name.
    pub fn as_str(self) -> &'static str {
        match self {
            Self::DurableHistory => "durable_history",
            Self::ReplayableEvents => "replayable_events",
            Self::DurableIdempotency => "durable_idempotency",
            Self::AtomicBatch => "atomic_batch",
            Self::OfflineReads => "offline_reads",
            Self::RemoteWrites => "remote_writes",
        }
    }

    pub(crate) fn refusal(self) -> Error {
        let message = format!("this store does not have the capability {}", self.as_str());
        let hint = match self {
            Self::AtomicBatch => "send one change at a time, or run `soulfs store migrate --to delta`",
            _ => "run `soulfs store migrate --to delta` for a store that has it",
        };
        Error::new(ErrorCode::UnsupportedCapability, message, hint).with("capability", self.as_str())
    }
}

/// The capabilities that a store declares. As JSON, each capability's name with whether the store has it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize)]
#[serde(from = "BTreeMap<String, bool>")]
pub struct Capabilities(u32);

impl Serialize for Capabilities {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_map(Capability::ALL.iter().map(|&capability| (capability.as_str(), self.has(capability))))
    }
}

#[doc(hidden)]
impl From<BTreeMap<String, bool>> for Capabilities {
    fn from(by_name: BTreeMap<String, bool>) -> Self {
        let declared = Capability::ALL.iter().filter(|capability| by_name.get(capability.as_str()) == Some(&true));
        Self::of(&declared.copied().collect::<Vec<_>>())
    }
}

impl Capabilities {
    /// Exactly these.
    pub fn of(capabilities: &[Capability]) -> Self {
        Self(capabilities.iter().fold(0, |bits, &capability| bits | 1 << capability as u32))
    }

    /// Whether the store has `capability`.
    pub fn has(self, capability: Capability) -> bool {
        self.0 & 1 << capability as u32 != 0
    }

    #[doc(hidden)]
    pub fn require(self, capability: Capability) -> Result<()> {
        if self.has(capability) { Ok(()) } else { Err(capability.refusal()) }
    }
}
