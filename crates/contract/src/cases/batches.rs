//! What each kind of change does, what makes a batch valid, and the order in which its rules are checked.

use soulfs_vault::{Capability, Change, Receipt, Revision, limits};
use soulfs_vfs::ErrorCode::{self, InvalidBatch, LimitExceeded, NoteNotFound, RevisionConflict, TooLarge};

use crate::store::{Store, append, by, create, delete, edit, id, overwrite, rename, request, vault};

fn outcomes(receipt: &Receipt) -> Vec<(&str, Option<Revision>)> {
    receipt.changes.iter().map(|change| (change.id.path(), change.revision)).collect()
}

fn holding(text: &str) -> Option<Revision> {
    Some(Revision::of(text.as_bytes()))
}

pub(crate) fn a_receipt_names_the_request_and_what_it_left(store: Store) {
    let numbered = |seq| store.has(Capability::ReplayableEvents).then_some(seq);
    let created = store.apply_as(&request("first"), create("z.md", "one"));
    assert_eq!((&*created.request_id, created.seq, created.replayed), ("first", numbered(1), false));
    assert_eq!(outcomes(&created), [("z.md", holding("one"))]);

    let moved = store.apply(rename("z.md", "a.md"));
    assert_eq!(outcomes(&moved), [("z.md", None), ("a.md", holding("one"))]);
    assert_eq!(moved.changes[1].moved_from, Some(id("z.md")));

    let deleted = store.apply(delete("a.md"));
    assert_eq!((deleted.seq, outcomes(&deleted)), (numbered(3), vec![("a.md", None)]));
}

pub(crate) fn an_append_creates_the_note_and_adds_nothing_of_its_own(store: Store) {
    store.apply(append("log/a.md", "one"));
    store.apply(append("log/a.md", "two"));
    assert_eq!(store.text("log/a.md"), "onetwo");
}

pub(crate) fn an_append_can_start_on_a_new_line(store: Store) {
    for (note, appended) in [("", "new"), ("a", "a\nnew"), ("a\n", "a\nnew"), ("a\r\nb", "a\r\nb\r\nnew")] {
        store.apply(overwrite("a.md", note));
        store.apply(Change::append_on_new_line(id("a.md"), "new"));
        assert_eq!(store.text("a.md"), appended);
    }
}

/// Version 0.1.0 stored every append as an exact one.
pub(crate) fn an_append_on_a_new_line_is_a_retry_of_an_exact_one_but_not_the_reverse(store: Store) {
    let on_new_line = || Change::append_on_new_line(id("a.md"), "x");
    store.apply_as(&request("exact"), append("a.md", "x"));
    assert!(store.apply_as(&request("exact"), on_new_line()).replayed);
    store.apply_as(&request("line"), on_new_line());
    assert!(store.apply_as(&request("line"), on_new_line()).replayed);
    store.fails(ErrorCode::RequestReused, || store.write_batch(&request("line"), &[append("a.md", "x")]));
    assert_eq!(store.text("a.md"), "x\nx");
}

pub(crate) fn an_edit_needs_exactly_one_match(store: Store) {
    store.apply(create("a.md", "tea\ntea\njam"));
    store.refuses(ErrorCode::AnchorAmbiguous, edit("a.md", "tea", "x"));
    store.refuses(ErrorCode::AnchorNotFound, edit("a.md", "kale", "x"));
    store.refuses(ErrorCode::InvalidAnchor, edit("a.md", "", "x"));
    store.apply(edit("a.md", "jam", "$1"));
    assert_eq!(store.text("a.md"), "tea\ntea\n$1");
}

pub(crate) fn only_a_note_that_exists_can_be_edited_deleted_or_moved(store: Store) {
    for change in [edit("a.md", "x", "y"), delete("a.md"), rename("a.md", "b.md")] {
        store.refuses(NoteNotFound, change);
    }
}

pub(crate) fn a_move_never_overwrites(store: Store) {
    store.seed(&["a.md", "b.md"]);
    store.refuses(ErrorCode::AlreadyExists, rename("a.md", "b.md"));
}

pub(crate) fn several_changes_land_together_in_the_order_sent(store: Store) {
    store.seed(&["b.md", "c.md", "d.md", "e.md"]);
    let changes =
        [create("f.md", "f"), append("e.md", "+"), edit("d.md", ".md", ""), delete("c.md"), rename("b.md", "a.md")];
    let Some(receipt) = store.apply_together(&changes) else { return };
    let expected = [
        ("f.md", holding("f")),
        ("e.md", holding("e.md+")),
        ("d.md", holding("d")),
        ("c.md", None),
        ("b.md", None),
        ("a.md", holding("b.md")),
    ];
    assert_eq!(outcomes(&receipt), expected);
    assert_eq!(store.paths("").iter().map(|path| store.text(path)).collect::<Vec<_>>(), ["b.md", "d", "e.md+", "f"]);
}

pub(crate) fn one_failing_change_undoes_the_whole_batch(store: Store) {
    store.seed(&["a.md", "b.md", "kept.md"]);
    let failures = [
        (RevisionConflict, create("kept.md", "x")),
        (NoteNotFound, delete("missing.md")),
        (ErrorCode::AnchorNotFound, edit("kept.md", "missing", "x")),
        (ErrorCode::InvalidNoteId, create("KEPT.md", "x")),
    ];
    for (code, failing) in failures {
        store.refuses_together(code, &[create("new/a.md", "x"), delete("a.md"), failing, append("b.md", "x")]);
    }
    // Not even an empty folder stays behind to claim its spelling.
    store.seed(&["NEW/a.md"]);
}

pub(crate) fn a_batch_needs_an_actor_and_a_request_id(store: Store) {
    for label in ["", "  ", "two\nlines", &"x".repeat(257)] {
        for request in [by(label), request(label)] {
            store.fails(InvalidBatch, || store.write_batch(&request, &[create("a.md", "x")]));
        }
    }
    let longest = "x".repeat(256);
    assert_eq!(store.apply_as(&by(&longest).with_id(&longest), create("a.md", "x")).request_id, longest);
}

pub(crate) fn a_batch_has_a_change_one_vault_and_no_id_twice(store: Store) {
    store.create_vault(&vault("other")).unwrap();
    store.seed(&["a.md"]);
    let batches: [&[Change]; 7] = [
        &[],
        &[create("b.md", "x"), create("soul://other/c.md", "x")],
        &[rename("a.md", "soul://other/c.md")],
        &[append("a.md", "x"), append("a.md", "y")],
        &[rename("a.md", "a.md")],
        &[rename("a.md", "b.md"), append("b.md", "x")],
        &[rename("a.md", "b.md"), create("a.md", "x")],
    ];
    for changes in batches {
        store.fails(InvalidBatch, || store.write_batch(&by("ann"), changes));
    }
}

pub(crate) fn a_note_holds_16_mib_and_no_more(store: Store) {
    let largest = vec![b'x'; 16 << 20];
    store.refuses(TooLarge, create("a.md", [&largest[..], b"x"].concat()));
    store.apply(create("a.md", &largest[1..]));
    store.apply(append("a.md", "y"));
    store.refuses(TooLarge, append("a.md", "z"));
    assert!(store.bytes("a.md").strip_suffix(b"y") == Some(&largest[1..]));
}

pub(crate) fn a_batch_holds_10_000_changes_and_no_more(store: Store) {
    let changes: Vec<_> = (0..=10_000).map(|n| create(&format!("{}/{n}.md", n % 100), "x")).collect();
    store.fails(LimitExceeded, || store.write_batch(&by("ann"), &changes));
    let Some(receipt) = store.apply_together(&changes[1..]) else { return };
    assert_eq!((receipt.changes.len(), store.paths("").len()), (10_000, 10_000));
}

pub(crate) fn a_batch_holds_no_more_than_256_mib(store: Store) {
    let mut changes: Vec<_> = (0..16).map(|n| create(&format!("{n}.md"), vec![0; limits::NOTE_BYTES])).collect();
    changes.push(create("one-more.md", "x"));
    store.fails(TooLarge, || store.write_batch(&by("ann"), &changes));
}

pub(crate) fn validation_comes_before_the_request_id_is_looked_up(store: Store) {
    store.apply_as(&request("r"), create("a.md", "x"));
    store.fails(InvalidBatch, || store.write_batch(&request("r"), &[rename("a.md", "a.md")]));
    store.fails(InvalidBatch, || store.write_batch(&by("").with_id("r"), &[create("a.md", "x")]));
}

pub(crate) fn a_reused_request_id_comes_before_every_later_rule(store: Store) {
    store.apply_as(&request("r"), create("Desk.md", "x"));
    for change in [delete("Desk.md"), create("Desk.md", "y"), create("DESK.md", "y")] {
        store.fails(ErrorCode::RequestReused, || store.write_batch(&request("r"), &[change]));
    }
}

pub(crate) fn harm_to_an_identity_comes_before_a_conflict(store: Store) {
    store.seed(&["Desk.md", "taken.md"]);
    let stale = Revision::of(b"stale");
    for change in [delete("Desk.md").expecting(stale), rename("Desk.md", "taken.md"), rename("Desk.md", "TAKEN.md")] {
        store.refuses(ErrorCode::IdentityProtected, change);
    }
    store.refuses(ErrorCode::InvalidIdentity, overwrite("Desk.md", "---\nload: [\n---\n").expecting(stale));
    store.refuses_together(ErrorCode::IdentityProtected, &[create("taken.md", "x"), delete("Desk.md")]);
}

pub(crate) fn a_conflict_comes_before_anchors_and_spellings(store: Store) {
    store.seed(&["a.md", "b.md"]);
    let stale = Revision::of(b"stale");
    store.refuses(RevisionConflict, edit("a.md", "missing", "x").expecting(stale));
    store.refuses(RevisionConflict, rename("a.md", "B.md").expecting(stale));
    store.refuses_together(RevisionConflict, &[create("B.md", "x"), create("a.md", "x")]);
}
