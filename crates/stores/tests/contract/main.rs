//! The behaviour suite, on each store.

mod given_ids;

use std::sync::Arc;

use soulfs_contract::{Fixture, storage_suite};
use soulfs_stores::{DeltaStore, FolderStore};
use soulfs_vault::{Capabilities, Capability, Vault, VaultOptions};
use tempfile::TempDir;

struct Folder(TempDir);

impl Fixture for Folder {
    fn create() -> Self {
        Self(TempDir::new().unwrap())
    }

    fn open(&self, options: VaultOptions) -> Vault {
        Vault::new(Arc::new(FolderStore::open(self.0.path())), options)
    }
}

struct Delta(TempDir);

impl Fixture for Delta {
    fn create() -> Self {
        let dir = TempDir::new().unwrap();
        DeltaStore::create(dir.path()).unwrap();
        Self(dir)
    }

    fn open(&self, options: VaultOptions) -> Vault {
        Vault::new(Arc::new(DeltaStore::open(self.0.path(), options.warnings.clone()).unwrap()), options)
    }
}

storage_suite!(folder, Folder);
storage_suite!(delta, Delta);

/// The suite trusts these, so a store that dropped one would otherwise pass on refusals alone.
#[test]
fn each_store_declares_its_documented_capabilities() {
    use Capability::{AtomicBatch, DurableHistory, DurableIdempotency, OfflineReads, ReplayableEvents};

    let declared = |fixture: &dyn Fixture| fixture.open(VaultOptions::default()).capabilities();
    assert_eq!(declared(&Folder::create()), Capabilities::of(&[OfflineReads]));
    assert_eq!(
        declared(&Delta::create()),
        Capabilities::of(&[DurableHistory, ReplayableEvents, DurableIdempotency, AtomicBatch, OfflineReads])
    );
}
