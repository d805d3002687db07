//! A removed vault is one under a name that no caller sees. So each store keeps, moves and checks it like any other.

use std::time::{Duration, SystemTime, UNIX_EPOCH};

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use soulfs_vfs::Result;

use crate::{Vault, VaultName, json};

/// Between the name that it had and the time of its removal, in milliseconds since 1970.
const INFIX: &str = ".soulfs-removed-";

/// A vault that has been removed, and can be brought back.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct RemovedVault {
    /// The name that it had.
    pub name: VaultName,
    /// When it was removed.
    #[serde(with = "json::time")]
    #[schemars(with = "json::Time")]
    pub time: SystemTime,
}

impl RemovedVault {
    /// The removed vault that a store keeps under `stored`, if that is one.
    pub fn stored_as(stored: &VaultName) -> Option<Self> {
        let (name, millis) = stored.as_str().rsplit_once(INFIX)?;
        let time = UNIX_EPOCH.checked_add(Duration::from_millis(millis.parse().ok()?))?;
        Some(Self { name: name.parse().ok()?, time })
    }

    /// The name under which a store keeps it.
    pub fn stored_name(&self) -> Result<VaultName> {
        let millis = self.time.duration_since(UNIX_EPOCH).unwrap_or_default().as_millis();
        VaultName::new(&format!("{}{INFIX}{millis}", self.name))
    }
}

#[doc(hidden)]
impl Vault {
    /// The removed vaults, the last to be removed last.
    pub fn removed_vaults(&self) -> Result<Vec<RemovedVault>> {
        let mut removed: Vec<_> =
            self.storage.snapshot()?.vaults()?.iter().filter_map(RemovedVault::stored_as).collect();
        removed.sort_by_key(|vault| vault.time);
        Ok(removed)
    }

    /// This vault for the owner's upkeep, to which a removed vault exists under its stored name.
    #[must_use]
    pub fn with_removed(self) -> Self {
        Self { sees_removed: true, ..self }
    }
}
