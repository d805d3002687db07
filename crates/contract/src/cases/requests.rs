//! Request ids: a retry applies once, and an id cannot be used for anything else.

use soulfs_vault::{Receipt, Revision};
use soulfs_vfs::ErrorCode;

use crate::store::{Store, append, by, create, delete, edit, overwrite, rename, request, vault};

#[track_caller]
pub(super) fn assert_replays(store: &Store, first: &Receipt, retry: impl FnOnce() -> soulfs_vfs::Result<Receipt>) {
    let mut again = store.unchanged_by(retry).unwrap();
    assert!(again.replayed && !first.replayed, "{again:?}");
    again.replayed = false;
    assert_eq!(again, *first);
}

pub(crate) fn a_retry_gives_the_first_receipt_whatever_happened_since(store: Store) {
    let changes = [
        create("z.md", "one"),
        append("z.md", "+"),
        edit("z.md", "one", "two"),
        rename("z.md", "a.md"),
        delete("a.md"),
    ];
    let receipts = changes.clone().map(|change| store.apply(change));
    for (change, first) in changes.into_iter().zip(&receipts) {
        assert_replays(&store, first, || store.write_batch(&request(&first.request_id), &[change]));
    }
}

pub(crate) fn a_retried_append_appends_once_whoever_sends_it(store: Store) {
    let first = store.apply_as(&request("r").with_message("first try"), append("a.md", "once\n"));
    store.apply(append("a.md", "later\n"));
    let retry = by("bob").with_id("r").with_message("second try");
    assert_replays(&store, &first, || store.write_batch(&retry, &[append("a.md", "once\n")]));
    assert_eq!(store.text("a.md"), "once\nlater\n");
}

pub(crate) fn a_retried_batch_keeps_its_order(store: Store) {
    let changes = [create("z.md", "z"), create("a.md", "a"), create("m.md", "m")];
    let Some(first) = store.apply_together(&changes) else { return };
    assert_replays(&store, &first, || store.write_batch(&request(&first.request_id), &changes));
}

/// Without `durable_idempotency` too: ids then last as long as the process, and this is one process.
pub(crate) fn a_request_id_outlives_its_handle(store: Store) {
    let changes = [append("a.md", "once")];
    let first = store.write_batch(&request("r"), &changes).unwrap();
    assert_replays(&store, &first, || store.another_handle().write_batch(&request("r"), &changes));
    let store = store.reopened();
    assert_replays(&store, &first, || store.write_batch(&request("r"), &changes));
}

pub(crate) fn the_same_id_with_other_content_is_refused(store: Store) {
    store.apply_as(&request("r"), overwrite("a.md", "x"));
    store.apply_as(&request("e"), edit("a.md", "x", "yz"));
    let others = [
        ("r", overwrite("a.md", "y")),
        ("r", overwrite("b.md", "x")),
        ("r", append("a.md", "x")),
        ("r", overwrite("a.md", "x").expecting(Revision::of(b"yz"))),
        ("e", edit("a.md", "xy", "z")),
    ];
    for (request_id, other) in others {
        store.fails(ErrorCode::RequestReused, || store.write_batch(&request(request_id), &[other]));
    }
}

pub(crate) fn request_ids_are_exact_and_per_vault(store: Store) {
    store.create_vault(&vault("other")).unwrap();
    let writes = [("1", "a.md"), ("1", "soul://other/a.md"), ("01", "a.md"), ("r", "a.md"), ("R", "a.md")];
    for (request_id, name) in writes {
        assert!(!store.apply_as(&request(request_id), append(name, "x")).replayed, "{request_id} on {name}");
    }
    assert_eq!([store.text("a.md"), store.text("soul://other/a.md")], ["xxxx", "x"]);
}

pub(crate) fn a_failed_request_leaves_its_id_free(store: Store) {
    store.fails(ErrorCode::NoteNotFound, || store.write_batch(&request("r"), &[delete("a.md")]));
    assert!(!store.apply_as(&request("r"), create("a.md", "x")).replayed);
    assert_eq!(store.text("a.md"), "x");
}

/// Long enough for a store to have sealed, and so to have freed the first batch from any journal.
pub(crate) fn a_request_id_never_expires(store: Store) {
    let first = store.apply_as(&request("r"), append("a.md", "once"));
    for n in 0..300 {
        store.apply(overwrite("b.md", n.to_string()));
    }
    assert_replays(&store, &first, || store.write_batch(&request("r"), &[append("a.md", "once")]));
}
