//! History, old revisions, restore and seal.

use soulfs_vault::Capability::DurableHistory;
use soulfs_vault::{Confirmation, Revision, RevisionPrefix};
use soulfs_vfs::ErrorCode::{self, NotFound, NoteNotFound};

use super::requests::assert_replays;
use crate::store::{Store, append, by, create, delete, desk, edit, id, overwrite, rename, request, vault};

/// Twelve digits, as people type a revision.
fn revision(bytes: impl AsRef<[u8]>) -> RevisionPrefix {
    Revision::of(bytes.as_ref()).short().parse().unwrap()
}

/// `steps` are each batch's number, the note's path then, and the text that the batch left.
#[track_caller]
fn assert_history(store: &Store, name: &str, steps: &[(u64, &str, Option<&str>)]) {
    let Some(history) = store.given(DurableHistory, || store.history(&id(name))) else { return };
    let found: Vec<_> = history.iter().map(|entry| (entry.seq, entry.id.path(), entry.revision)).collect();
    let expected = steps.iter().map(|&(seq, path, text)| (seq, path, text.map(|text| Revision::of(text.as_bytes()))));
    assert_eq!(found, expected.collect::<Vec<_>>());
}

#[track_caller]
fn assert_keeps(store: &Store, name: &str, bytes: &[u8]) {
    let Some(note) = store.given(DurableHistory, || store.read_revision(&id(name), &revision(bytes))) else { return };
    assert_eq!((&note.bytes[..], note.revision), (bytes, Revision::of(bytes)));
}

pub(crate) fn history_says_who_wrote_and_why_newest_first(store: Store) {
    let (actor, message) = ("Zoë <z@example.org>", " why:\r\n\nSeq: 9\n# né \n");
    store.apply_as(&request("r1"), create("a.md", "one"));
    store.apply_as(&by(actor).with_id("r 2").with_message(message), append("a.md", "+"));
    let Some(history) = store.given(DurableHistory, || store.history(&id("a.md"))) else { return };
    let found: Vec<_> = history.iter().map(|entry| [&entry.request_id, &entry.actor, &entry.message]).collect();
    assert_eq!(found, [["r 2", actor, message], ["r1", "ann", "put a.md"]]);
    store.seal(None).unwrap();
    assert_eq!(store.reopened().history(&id("a.md")).unwrap(), history);
}

pub(crate) fn history_follows_a_note_across_moves(store: Store) {
    for change in [create("a.md", "1"), rename("a.md", "d/b.md"), append("d/b.md", "2"), rename("d/b.md", "a.md")] {
        store.apply(change);
    }
    let steps = [(4, "a.md", Some("12")), (3, "d/b.md", Some("12")), (2, "d/b.md", Some("1")), (1, "a.md", Some("1"))];
    assert_history(&store, "a.md", &steps);
}

pub(crate) fn a_moved_note_does_not_take_on_the_history_of_others(store: Store) {
    store.seed(&["a.md", "b.md"]);
    for change in [delete("b.md"), rename("a.md", "b.md"), create("a.md", "newcomer")] {
        store.apply(change);
    }
    assert_history(&store, "b.md", &[(4, "b.md", Some("a.md")), (1, "a.md", Some("a.md"))]);
}

pub(crate) fn a_deleted_note_keeps_its_history(store: Store) {
    store.apply(create("a.md", "one"));
    store.apply(delete("a.md"));
    assert_history(&store, "a.md", &[(2, "a.md", None), (1, "a.md", Some("one"))]);
    assert_keeps(&store, "a.md", b"one");
}

pub(crate) fn a_limit_gives_the_newest_entries_across_moves(store: Store) {
    for change in [create("a.md", "1"), append("a.md", "2"), rename("a.md", "b.md"), append("b.md", "3")] {
        store.apply(change);
    }
    let Some(whole) = store.given(DurableHistory, || store.history(&id("b.md"))) else { return };
    for limit in 1..=5 {
        assert_eq!(store.recent_history(&id("b.md"), Some(limit)).unwrap(), whole[..limit.min(4)]);
    }
    store.fails(ErrorCode::InvalidRange, || store.recent_history(&id("b.md"), Some(0)));
}

pub(crate) fn blame_follows_moves_and_starts_anew_after_a_deletion(store: Store) {
    let changes = [
        create("a.md", "a\nb\n"),
        append("a.md", "c\n"),
        rename("a.md", "b.md"),
        edit("b.md", "b", "B"),
        append("b.md", "d"),
    ];
    for change in changes {
        store.apply(change);
    }
    let Some(blame) = store.given(DurableHistory, || store.blame(&id("b.md"))) else { return };
    let found: Vec<_> = blame.lines.iter().map(|line| (line.seq, line.text.as_str())).collect();
    assert_eq!(found, [(1, "a"), (4, "B"), (2, "c"), (5, "d")]);
    assert_eq!(blame.lines[2].revision, Revision::of(b"a\nb\nc\n"));
    store.apply(delete("b.md"));
    store.fails(NoteNotFound, || store.blame(&id("b.md")));
    store.apply(create("b.md", "a\n"));
    assert_eq!(store.blame(&id("b.md")).unwrap().lines[0].seq, 7);
}

pub(crate) fn a_note_that_never_existed_has_no_history(store: Store) {
    store.seed(&["a.md"]);
    store.fails_given(DurableHistory, NoteNotFound, || store.history(&id("A.md")));
    store.fails_given(DurableHistory, NoteNotFound, || store.read_revision(&id("b.md"), &revision("a.md")));
    store.fails_given(DurableHistory, ErrorCode::VaultNotFound, || store.history(&id("soul://missing/a.md")));
}

pub(crate) fn old_revisions_come_back_exactly_before_and_after_a_seal(store: Store) {
    let versions: [&[u8]; 4] = [b"", b"\xef\xbb\xbfa\r\n", b"\xff\xfea\0", b"Gr\xfc\xdfe"];
    for bytes in versions {
        store.apply(overwrite("a.md", bytes));
    }
    store.apply(rename("a.md", "b.md"));
    store.apply(overwrite("b.md", "now"));
    versions.iter().for_each(|bytes| assert_keeps(&store, "b.md", bytes));
    store.given(DurableHistory, || store.seal(None));
    let store = store.reopened();
    versions.iter().for_each(|bytes| assert_keeps(&store, "b.md", bytes));
}

pub(crate) fn the_current_revision_needs_no_history(store: Store) {
    store.apply(create("a.md", "now"));
    assert_eq!(store.read_revision(&id("a.md"), &revision("now")).unwrap().bytes, b"now");
}

pub(crate) fn a_revision_of_another_note_is_not_found(store: Store) {
    store.seed(&["a.md", "b.md"]);
    store.fails_given(DurableHistory, NotFound, || store.read_revision(&id("a.md"), &revision("b.md")));
    store.fails_given(DurableHistory, NotFound, || store.restore(&by("ann"), &id("a.md"), &revision("b.md")));
}

pub(crate) fn restore_is_a_new_write_that_applies_once(store: Store) {
    store.apply(create("a.md", "one"));
    store.apply(overwrite("a.md", "two"));
    let restore = |text| store.restore(&request("r"), &id("a.md"), &revision(text));
    let Some(first) = store.given(DurableHistory, || restore("one")) else { return };
    assert_eq!(store.text("a.md"), "one");
    assert_history(&store, "a.md", &[(3, "a.md", Some("one")), (2, "a.md", Some("two")), (1, "a.md", Some("one"))]);
    store.apply(append("a.md", " later"));
    assert_replays(&store, &first, || restore("one"));
    store.fails(ErrorCode::RequestReused, || restore("two"));
}

pub(crate) fn restore_brings_a_deleted_note_back_if_its_spelling_is_free(store: Store) {
    store.apply(create("d/a.md", "one"));
    store.apply(delete("d/a.md"));
    store.seed(&["D/b.md"]);
    let restore = || store.restore(&by("ann"), &id("d/a.md"), &revision("one"));
    store.fails_given(DurableHistory, ErrorCode::InvalidNoteId, restore);
    store.apply(delete("D/b.md"));
    let Some(_) = store.given(DurableHistory, restore) else { return };
    assert_eq!(store.text("d/a.md"), "one");
}

pub(crate) fn restore_follows_a_note_that_has_moved(store: Store) {
    for change in [create("a.md", "one"), append("a.md", "+"), rename("a.md", "b.md"), rename("b.md", "c.md")] {
        store.apply(change);
    }
    let restore = |text| store.restore(&by("ann"), &id("a.md"), &revision(text));
    let Some(receipt) = store.given(DurableHistory, || restore("one")) else { return };
    assert_eq!(receipt.changes[0].id, id("c.md"));
    assert_eq!((store.paths(""), store.text("c.md")), (vec!["c.md".to_owned()], "one".to_owned()));

    store.apply(create("a.md", "newcomer"));
    restore("one+").unwrap();
    assert_eq!([store.text("a.md"), store.text("c.md")], ["newcomer", "one+"]);
    store.apply(delete("c.md"));
    restore("one").unwrap();
    assert_eq!([store.text("a.md"), store.text("c.md")], ["newcomer", "one"]);
}

pub(crate) fn a_note_that_moved_in_hides_the_revisions_of_a_deleted_one(store: Store) {
    store.seed(&["a.md", "b.md"]);
    store.apply(delete("b.md"));
    store.apply(rename("a.md", "b.md"));
    let restore = || store.restore(&by("ann"), &id("b.md"), &revision("b.md"));
    store.fails_given(DurableHistory, NotFound, || store.read_revision(&id("b.md"), &revision("b.md")));
    let Some(_) = store.fails_given(DurableHistory, NotFound, restore) else { return };
    store.apply(rename("b.md", "c.md"));
    restore().unwrap();
    assert_eq!([store.text("b.md"), store.text("c.md")], ["b.md", "a.md"]);
}

pub(crate) fn a_confirmed_restore_does_only_what_was_shown(store: Store) {
    store.apply(create("a.md", "one"));
    store.apply(delete("a.md"));
    let preview = || store.preview_restore(&id("a.md"), &revision("one")).map(|it| Confirmation::of_reversals(&it));
    let restore = |shown| store.restore_as_shown(&request("r"), &id("a.md"), &revision("one"), Some(shown));
    let Some(stale) = store.given(DurableHistory, || store.unchanged_by(preview)) else { return };
    store.apply(create("a.md", "new work"));
    store.fails(ErrorCode::RevisionConflict, || restore(stale));
    let fresh = preview().unwrap();
    let first = restore(fresh).unwrap();
    assert_eq!(store.text("a.md"), "one");
    assert_replays(&store, &first, || restore(fresh));
}

pub(crate) fn restore_cannot_break_an_identity(store: Store) {
    let broken = "---\nload: [\n---\n";
    for change in [create("draft.md", broken), overwrite("draft.md", "fine"), rename("draft.md", "Desk.md")] {
        store.apply(change);
    }
    let restore = || store.restore(&by("ann"), &id("Desk.md"), &revision(broken));
    store.fails_given(DurableHistory, ErrorCode::InvalidIdentity, restore);
}

pub(crate) fn a_seal_takes_each_batch_once_and_changes_no_note(store: Store) {
    store.create_vault(&vault("guest-souls/kit")).unwrap();
    store.seed(&["a.md", "soul://guest-souls/kit/b.md", "c.md"]);
    let seal = |label| store.unchanged_by(|| store.seal(label));
    let Some(sealed) = store.given(DurableHistory, || seal(None)) else { return };
    assert_eq!([sealed, seal(None).unwrap()], [3, 0]);
    assert_eq!(store.apply(delete("a.md")).seq, Some(3));
    assert_eq!(seal(Some("before-spring")).unwrap(), 1);
    assert_eq!(store.paths(""), ["c.md"]);
    assert_eq!(store.replay(&desk(), 0).unwrap().len(), 3);
}

pub(crate) fn history_never_lags_and_sealing_keeps_up_by_itself(store: Store) {
    for n in 0..300 {
        store.apply(overwrite("a.md", n.to_string()));
    }
    let Some(history) = store.given(DurableHistory, || store.history(&id("a.md"))) else { return };
    assert!(history.iter().map(|entry| entry.seq).eq((1..=300).rev()));
    for text in ["0", "150", "298"] {
        assert_keeps(&store, "a.md", text.as_bytes());
    }
    assert!(store.seal(None).unwrap() <= 256);
}
