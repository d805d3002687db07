//! A batch that comes from another machine keeps its id, even where its request had to be given another.

use soulfs_contract::Cluster;
use soulfs_stores::{DeltaStore, Login, PostgresStore};
use soulfs_vault::storage::{Content, Origin, Storage, Wait, Write};
use soulfs_vault::{BatchId, VaultName, Warnings};
use tempfile::TempDir;

const GIVEN: [u8; 16] = *b"another machine!";

fn vault() -> VaultName {
    VaultName::new("ada").unwrap()
}

fn store_a_batch(store: &dyn Storage) {
    let origin =
        Origin { batch_id: BatchId::from_bytes(GIVEN), ..Origin::internal(&vault(), "r".into(), "kim", "why") };
    let write = Write::new("a.md".into(), None, Some(Content::new(&b"text"[..])));
    store.create_vault(&vault()).unwrap();
    store.lock(&vault(), Wait::Fully).unwrap().apply(&origin, &[write]).unwrap();
}

fn stored_id(store: &dyn Storage) -> [u8; 16] {
    *store.snapshot().unwrap().batch(&vault(), 1).unwrap().unwrap().origin.batch_id.as_bytes()
}

#[test]
fn in_a_delta_store_and_its_git_history() {
    let dir = TempDir::new().unwrap();
    DeltaStore::create(dir.path()).unwrap();
    let store = DeltaStore::open(dir.path(), Warnings::default()).unwrap();
    store_a_batch(&store);
    assert_eq!(stored_id(&store), GIVEN);

    store.seal(None).unwrap();
    drop(store);
    std::fs::remove_file(dir.path().join("state.db")).unwrap();
    let store = DeltaStore::open(dir.path(), Warnings::default()).unwrap();
    assert!(store.repair().unwrap().rebuilt_state);
    assert_eq!(stored_id(&store), GIVEN);
}

#[test]
#[ignore = "needs PostgreSQL"]
fn in_postgres() {
    let cluster = Cluster::start(&std::env::temp_dir());
    let url = cluster.database();
    PostgresStore::create(&url, &Login::default()).unwrap();
    let store = PostgresStore::open(&url, &Login::default()).unwrap();
    store_a_batch(&store);
    assert_eq!(stored_id(&store), GIVEN);
}
