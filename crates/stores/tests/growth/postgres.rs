//! The tables of the PostgreSQL store.

use std::sync::{Arc, LazyLock};

use soulfs_contract::Cluster;
use soulfs_stores::{Login, PostgresStore};
use soulfs_vault::{Change, Expect, Request};
use soulfs_vfs::ErrorCode;

use crate::writer::Writer;

static CLUSTER: LazyLock<Cluster> = LazyLock::new(|| Cluster::start(&std::env::temp_dir()));

struct Database {
    store: Arc<PostgresStore>,
    url: String,
}

impl Database {
    fn with_note(lines: usize) -> (Self, Writer) {
        let url = CLUSTER.database();
        PostgresStore::create(&url, &Login::default()).unwrap();
        let store = Arc::new(PostgresStore::open(&url, &Login::default()).unwrap());
        let writer = Writer::new(store.clone(), lines);
        (Self { store, url }, writer)
    }

    fn number(&self, sql: &str) -> u64 {
        CLUSTER.sql(&self.url, sql).trim().parse().unwrap()
    }

    /// With indexes, TOAST and dead rows.
    fn room(&self) -> u64 {
        self.number("SELECT sum(pg_total_relation_size(relid)) FROM pg_stat_user_tables WHERE schemaname = 'soulfs'")
    }

    fn assert_intact(&self) {
        assert!(self.store.verify().unwrap().is_empty());
    }
}

#[test]
#[ignore = "needs PostgreSQL"]
fn appends_take_linear_room() {
    let (database, mut writer) = Database::with_note(0);
    writer.assert_appends_are_linear(|| database.room());
    database.assert_intact();
}

#[test]
#[ignore = "needs PostgreSQL"]
fn small_changes_take_little_room() {
    // A lane fetches the first note with its lock, and the second later. The third needs a session of its own.
    for lines in [500, 1_500, 4_000] {
        let (database, mut writer) = Database::with_note(lines);
        writer.assert_small_changes_take_little(|| database.room());
        database.assert_intact();
    }
}

#[test]
#[ignore = "needs PostgreSQL"]
fn every_revision_survives_moves_deletions_and_returns() {
    let (database, mut writer) = Database::with_note(100);
    writer.wander(600);
    writer.assert_reads_back();
    database.assert_intact();
}

#[test]
#[ignore = "needs PostgreSQL"]
fn each_note_of_a_large_batch_is_patched_against_its_own_last_revision() {
    let (database, writer) = Database::with_note(0);
    let id = |note: usize| writer.id.vault().note(&format!("{note}.md")).unwrap();
    let text = |note: usize, turn: usize| format!("Note {note}.\n").repeat(600) + &turn.to_string();
    for turn in 0..3 {
        let changes: Vec<_> =
            (0..100).map(|note| Change::put(id(note), text(note, turn)).expecting(Expect::Any)).collect();
        writer.vault.write_batch(&Request::new("kim").unwrap(), &changes).unwrap();
    }
    assert_eq!(database.number("SELECT count(base) FROM soulfs.changes"), 200);
    (0..100).for_each(|note| assert_eq!(writer.vault.read(&id(note)).unwrap().bytes, text(note, 2).as_bytes()));
    database.assert_intact();
}

#[test]
#[ignore = "needs PostgreSQL"]
fn a_damaged_chain_is_named_and_a_new_revision_does_not_rest_on_it() {
    let damages = [
        "UPDATE soulfs.changes SET content = overlay(content PLACING '!' FROM length(content)) WHERE seq = 3",
        "UPDATE soulfs.changes SET content = 'other' WHERE seq = 3",
        "UPDATE soulfs.changes SET base = seq WHERE seq = 3",
        "UPDATE soulfs.changes SET base = 1 WHERE seq = 3",
        "DELETE FROM soulfs.changes WHERE seq = 1",
    ];
    for damage in damages {
        let (database, mut writer) = Database::with_note(100);
        (0..4).for_each(|_| writer.append());
        CLUSTER.sql(&database.url, damage);
        assert_eq!(writer.vault.read(&writer.id).unwrap_err().code(), ErrorCode::BackendUnavailable, "{damage}");
        assert!(!database.store.verify().unwrap().is_empty(), "{damage}");
        writer.rewrite();
        writer.vault.read(&writer.id).unwrap();
    }
}
