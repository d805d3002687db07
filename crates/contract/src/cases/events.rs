//! Events: each vault's batches, numbered from 1 without gaps.

use soulfs_vault::Capability::{DurableHistory, ReplayableEvents};
use soulfs_vault::{Event, VaultName};
use soulfs_vfs::ErrorCode;

use crate::store::{Store, append, by, create, delete, desk, id, rename, request, vault};

#[track_caller]
fn assert_numbers(store: &Store, vault: &VaultName, since: u64, numbers: &[u64]) {
    let Some(events) = store.given(ReplayableEvents, || store.replay(vault, since)) else { return };
    assert_eq!(events.iter().map(|event| event.seq).collect::<Vec<_>>(), numbers);
}

pub(crate) fn an_event_tells_what_its_receipt_told(store: Store) {
    let changes = [create("a.md", "x"), rename("a.md", "b.md"), delete("b.md")];
    let receipts = changes.map(|change| store.apply_as(&by("bob").with_message("tidy"), change));
    let Some(events) = store.given(ReplayableEvents, || store.replay(&desk(), 0)) else { return };
    assert_eq!(events.len(), receipts.len());
    for (Event { seq, batch_id, actor, message, request_id, changes, .. }, receipt) in events.into_iter().zip(receipts)
    {
        assert_eq!((Some(seq), request_id, changes), (receipt.seq, receipt.request_id, receipt.changes));
        assert_eq!(Some(batch_id), receipt.batch_id);
        assert_eq!([actor, message], ["bob", "tidy"]);
    }
}

pub(crate) fn the_same_request_in_two_vaults_makes_two_batch_ids_which_history_shows(store: Store) {
    store.create_vault(&vault("other")).unwrap();
    let [here, there] = ["a.md", "soul://other/a.md"].map(|name| store.apply_as(&request("r"), create(name, "x")));
    let Some(history) = store.given(DurableHistory, || store.history(&id("a.md"))) else {
        return assert_eq!(here.batch_id, None);
    };
    assert_eq!(Some(history[0].batch_id), here.batch_id);
    assert_ne!(here.batch_id, there.batch_id);
}

pub(crate) fn each_vault_counts_from_one(store: Store) {
    let other = vault("other");
    store.create_vault(&other).unwrap();
    assert_numbers(&store, &other, 0, &[]);
    store.seed(&["a.md", "soul://other/a.md", "b.md"]);
    assert_numbers(&store, &desk(), 0, &[1, 2]);
    assert_numbers(&store, &other, 0, &[1]);
}

pub(crate) fn failures_retries_and_reopening_leave_no_gap(store: Store) {
    store.apply_as(&request("r"), append("a.md", "x"));
    store.refuses(ErrorCode::RevisionConflict, create("a.md", "x"));
    store.apply_as(&request("r"), append("a.md", "x"));
    let store = store.reopened();
    store.seed(&["b.md"]);
    assert_numbers(&store, &desk(), 0, &[1, 2]);
}

pub(crate) fn events_resume_after_a_cursor_that_exists(store: Store) {
    store.seed(&["a.md", "b.md", "c.md"]);
    assert_numbers(&store, &desk(), 1, &[2, 3]);
    assert_numbers(&store, &desk(), 3, &[]);
    store.fails_given(ReplayableEvents, ErrorCode::InvalidRange, || store.replay(&desk(), 4));
    store.fails_given(ReplayableEvents, ErrorCode::VaultNotFound, || store.replay(&vault("missing"), 0));
}

pub(crate) fn a_follower_gets_what_is_written_later(store: Store) {
    let Some(_) = store.given(ReplayableEvents, || store.replay(&desk(), 0)) else { return };
    let mut follower = store.another_handle().events(&desk(), 0).unwrap();
    for name in ["a.md", "b.md"] {
        assert!(follower.next().is_none());
        let receipt = store.apply(create(name, "x"));
        assert_eq!(follower.next().unwrap().unwrap().request_id, receipt.request_id);
    }
}
