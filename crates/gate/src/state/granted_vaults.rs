//! The vaults that the owner has connected each harness with, besides its soul's and the doctrine.

use std::collections::BTreeMap;
use std::path::Path;

use serde::{Deserialize, Serialize};
use soulfs_vfs::Result;

use super::StateFile;

const FILE: &str = "vaults.json";
const READ_ONLY: &str = ":ro";

/// The further vaults of each harness.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct GrantedVaults {
    /// By harness: each vault's name, which `:ro` follows if it may only be read.
    harnesses: BTreeMap<String, Vec<String>>,
}

impl GrantedVaults {
    /// Those of `home`.
    pub fn read(home: &Path) -> Result<Self> {
        StateFile::new(home, FILE).read()
    }

    /// Gives `harness` just these `vaults`, each as `NAME` or `NAME:ro`.
    pub fn set(home: &Path, harness: &str, vaults: &[String]) -> Result<()> {
        if Self::read(home)?.of(harness) == vaults {
            return Ok(());
        }
        StateFile::new(home, FILE).update(|all: &mut Self| {
            all.harnesses.insert(harness.to_owned(), vaults.to_vec());
            all.harnesses.retain(|_, vaults| !vaults.is_empty());
            Ok(())
        })
    }

    /// The vaults of `harness`, as they were given.
    pub fn of(&self, harness: &str) -> &[String] {
        self.harnesses.get(harness).map_or(&[], Vec::as_slice)
    }

    /// Each vault that any harness has.
    pub(crate) fn names(&self) -> impl Iterator<Item = &str> {
        self.harnesses.values().flatten().map(|vault| vault.strip_suffix(READ_ONLY).unwrap_or(vault))
    }

    pub(crate) fn lets_write(&self, harness: &str, vault: &str) -> bool {
        self.of(harness).iter().any(|granted| granted == vault)
    }

    pub(crate) fn lets_read(&self, harness: &str, vault: &str) -> bool {
        self.lets_write(harness, vault) || self.of(harness).iter().any(|it| it.strip_suffix(READ_ONLY) == Some(vault))
    }
}
