//! The index as links use it.

use std::collections::BTreeSet;

use soulfs_links::{KeyIndex, KeyedVault};
use soulfs_vault::storage::Snapshot;
use soulfs_vault::{Vault, VaultName};
use soulfs_vfs::Result;

use crate::index::{Index, IndexView, TermKind};
use crate::search::Look;

impl KeyIndex for Index {
    fn with_vaults<T>(
        &self,
        vault: &Vault,
        names: &[VaultName],
        mut work: impl FnMut(Vec<&dyn KeyedVault>) -> Result<T>,
    ) -> Result<T> {
        let on_views = |views: &[IndexView<'_>]| work(views.iter().map(|view| view as &dyn KeyedVault).collect());
        self.read_after(Look::Always, vault, names, on_views).map(|(outcome, _)| outcome)
    }
}

impl KeyedVault for IndexView<'_> {
    fn name(&self) -> &VaultName {
        self.vault
    }

    fn snapshot(&self) -> &dyn Snapshot {
        self.snapshot
    }

    fn linking_to(&self, keys: &[String]) -> Result<Vec<String>> {
        self.paths_with(TermKind::Link, keys)
    }

    fn named(&self, keys: &[String]) -> Result<Vec<String>> {
        self.paths_with(TermKind::Name, keys)
    }
}

impl IndexView<'_> {
    /// The sorted paths of the notes that have any of `keys`.
    fn paths_with(&self, kind: TermKind, keys: &[String]) -> Result<Vec<String>> {
        let mut paths = BTreeSet::new();
        for segment in &self.state.segments {
            for same_note in segment.postings(kind, keys)?.list.chunk_by(|a, b| a.note == b.note) {
                paths.insert(segment.path(same_note[0].note)?);
            }
        }
        Ok(Vec::from_iter(paths))
    }
}
