//! What links ask of an index, so that only the notes that may hold a link are parsed.

use soulfs_vault::storage::Snapshot;
use soulfs_vault::{Vault, VaultName};
use soulfs_vfs::Result;

/// Knows each note by the [`keys`](crate::keys()) of its links, and by its own [`name_key`](crate::name_key).
pub trait KeyIndex {
    /// Deals with hand edits, and then gives `work` each of the vaults `names`, in that order and from one snapshot.
    ///
    /// `work` is called again if the index turns out to be damaged.
    fn with_vaults<T>(
        &self,
        vault: &Vault,
        names: &[VaultName],
        work: impl FnMut(Vec<&dyn KeyedVault>) -> Result<T>,
    ) -> Result<T>;
}

/// One vault's notes, and an index that agrees with them.
pub trait KeyedVault {
    /// The vault's name.
    fn name(&self) -> &VaultName;

    /// The notes.
    fn snapshot(&self) -> &dyn Snapshot;

    /// The sorted paths of the notes that hold a link with one of `keys`.
    fn linking_to(&self, keys: &[String]) -> Result<Vec<String>>;

    /// The sorted paths of the notes whose own name has one of `keys`.
    fn named(&self, keys: &[String]) -> Result<Vec<String>>;
}
