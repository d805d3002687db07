//! Undo: chosen batches are reversed as one new batch, and others' later work is kept.

use std::thread;
use std::time::Duration;

use soulfs_vault::Capability::DurableHistory;
use soulfs_vault::{Change, Confirmation, Receipt, UndoTarget};
use soulfs_vfs::Error;
use soulfs_vfs::ErrorCode::{self, MergeConflict};

use super::requests::assert_replays;
use crate::store::{Store, append, assert_detail, by, create, delete, desk, edit, id, overwrite, rename, request};

fn the_batch(receipt: &Receipt) -> UndoTarget {
    UndoTarget::Request(receipt.request_id.clone())
}

fn all_by(actor: &str) -> UndoTarget {
    UndoTarget::Actor { name: actor.to_owned(), since: None }
}

/// Applies each change as its own batch by its actor.
fn play(store: &Store, steps: impl IntoIterator<Item = (&'static str, Change)>) {
    for (actor, change) in steps {
        store.apply_as(&by(actor), change);
    }
}

/// Undoes `target`, after which the vault must hold exactly `notes`.
#[track_caller]
fn assert_undo_leaves(store: &Store, target: &UndoTarget, notes: &[(&str, &str)]) -> Option<Receipt> {
    let receipt = store.given(DurableHistory, || store.undo(&by("owner"), &desk(), target))?;
    let found: Vec<_> = store.paths("").into_iter().map(|path| (path.clone(), store.text(&path))).collect();
    assert_eq!(found.iter().map(|(path, text)| (&**path, &**text)).collect::<Vec<_>>(), notes);
    Some(receipt)
}

/// Both the undo and its preview must fail with `code`.
#[track_caller]
fn assert_undo_fails(store: &Store, target: &UndoTarget, code: ErrorCode) -> Option<Error> {
    store.fails_given(DurableHistory, code, || store.preview_undo(&desk(), target));
    store.fails_given(DurableHistory, code, || store.undo(&by("owner"), &desk(), target))
}

pub(crate) fn every_kind_of_change_can_be_undone_by_request(store: Store) {
    let changes = [
        create("new/b.md", "x"),
        overwrite("a.md", b"\xff\0"),
        append("a.md", "two"),
        edit("a.md", "one", "two"),
        rename("a.md", "A.md"),
        rename("a.md", "d/b.md"),
        delete("a.md"),
    ];
    store.apply(create("a.md", "one\r\n"));
    for change in changes {
        let target = the_batch(&store.apply(change));
        let Some(_) = assert_undo_leaves(&store, &target, &[("a.md", "one\r\n")]) else { return };
    }
}

pub(crate) fn a_batch_of_several_changes_is_undone_whole(store: Store) {
    store.seed(&["a.md", "b.md", "d/c.md"]);
    let changes = [delete("a.md"), append("b.md", "+"), rename("d/c.md", "D/c.md"), create("A.md", "x")];
    let Some(receipt) = store.apply_together(&changes) else { return };
    assert_undo_leaves(&store, &the_batch(&receipt), &[("a.md", "a.md"), ("b.md", "b.md"), ("d/c.md", "d/c.md")]);
}

pub(crate) fn an_actor_is_undone_in_one_new_batch_even_after_a_seal(store: Store) {
    store.seed(&["a.md", "b.md"]);
    play(&store, [("bot", append("a.md", "+")), ("bot", delete("b.md")), ("bot2", create("c.md", "kept"))]);
    store.given(DurableHistory, || store.seal(None));
    play(&store, [("bot", rename("a.md", "e.md")), ("bot", create("d.md", "x")), ("bot", append("e.md", "+"))]);
    let notes = [("a.md", "a.md"), ("b.md", "b.md"), ("c.md", "kept")];
    let Some(receipt) = assert_undo_leaves(&store, &all_by("bot"), &notes) else { return };
    let newest = &store.history(&id("b.md")).unwrap()[0];
    assert_eq!((receipt.seq, newest.seq, &*newest.actor), (Some(9), 9, "owner"));
}

pub(crate) fn a_harnesss_name_stands_for_all_its_conversations(store: Store) {
    // The second is as version 0.1.0 recorded it.
    let actors = ["codex:one", "codex-mcp-client:one", "codex:two", "codex", "codex2:one", "kim:codex"];
    play(
        &store,
        actors.into_iter().zip(["a.md", "b.md", "c.md", "d.md", "e.md", "f.md"].map(|path| create(path, "x"))),
    );
    assert_undo_leaves(&store, &all_by("codex:one"), &[("c.md", "x"), ("d.md", "x"), ("e.md", "x"), ("f.md", "x")]);
    assert_undo_leaves(&store, &all_by("codex"), &[("e.md", "x"), ("f.md", "x")]);
}

pub(crate) fn since_leaves_earlier_batches_alone(store: Store) {
    play(&store, [("bot", append("a.md", "early\n"))]);
    // Stores keep milliseconds, and the two batches need different times.
    thread::sleep(Duration::from_millis(5));
    play(&store, [("bot", append("a.md", "late\n"))]);
    let Some(history) = store.given(DurableHistory, || store.history(&id("a.md"))) else { return };
    let since = |time| UndoTarget::Actor { name: "bot".to_owned(), since: Some(time) };
    assert_undo_fails(&store, &since(history[0].time + Duration::from_millis(1)), ErrorCode::NotFound);
    assert_undo_leaves(&store, &since(history[0].time), &[("a.md", "early\n")]);
}

pub(crate) fn later_work_by_others_is_merged_around(store: Store) {
    let steps = [
        ("ann", create("a.md", "title\none\ntwo\n")),
        ("bot", edit("a.md", "one", "ONE")),
        ("ann", edit("a.md", "title", "Title")),
        ("bot", append("a.md", "spam\n")),
        ("ann", append("a.md", "three\n")),
        ("bot", append("a.md", "more spam\n")),
    ];
    play(&store, steps);
    assert_undo_leaves(&store, &all_by("bot"), &[("a.md", "Title\none\ntwo\nthree\n")]);
}

pub(crate) fn a_created_note_stays_for_the_lines_that_others_added(store: Store) {
    play(&store, [("bot", append("log.md", "spam\n")), ("ann", append("log.md", "kept\n"))]);
    assert_undo_leaves(&store, &all_by("bot"), &[("log.md", "kept\n")]);
}

pub(crate) fn an_undo_follows_a_note_that_others_moved(store: Store) {
    play(&store, [("ann", create("a.md", "one\n")), ("bot", append("a.md", "spam\n"))]);
    play(&store, [rename("a.md", "b.md"), rename("b.md", "c.md"), create("a.md", "spam\n")].map(|it| ("ann", it)));
    assert_undo_leaves(&store, &all_by("bot"), &[("a.md", "spam\n"), ("c.md", "one\n")]);
}

pub(crate) fn a_move_is_undone_with_later_edits_and_its_history(store: Store) {
    store.apply(create("a.md", "one\n"));
    play(&store, [("bot", rename("a.md", "b.md")), ("ann", append("b.md", "two\n"))]);
    let Some(_) = assert_undo_leaves(&store, &all_by("bot"), &[("a.md", "one\ntwo\n")]) else { return };
    let history = store.history(&id("a.md")).unwrap();
    assert_eq!(history.iter().map(|entry| entry.id.path()).collect::<Vec<_>>(), ["a.md", "b.md", "b.md", "a.md"]);
}

pub(crate) fn a_swap_of_two_notes_is_undone_with_their_histories(store: Store) {
    store.seed(&["a.md", "b.md"]);
    play(&store, [rename("a.md", "t.md"), rename("b.md", "a.md"), rename("t.md", "b.md")].map(|it| ("bot", it)));
    let Some(_) = assert_undo_leaves(&store, &all_by("bot"), &[("a.md", "a.md"), ("b.md", "b.md")]) else { return };
    assert_eq!(store.history(&id("b.md")).unwrap().last().unwrap().id, id("b.md"));
}

pub(crate) fn a_note_that_others_deleted_stays_deleted(store: Store) {
    store.seed(&["a.md"]);
    play(&store, [("bot", append("a.md", "+")), ("ann", delete("a.md")), ("ann", create("a.md", "a.md+!"))]);
    assert_undo_leaves(&store, &all_by("bot"), &[("a.md", "a.md+!")]);
}

pub(crate) fn colliding_lines_are_named_and_nothing_changes(store: Store) {
    store.apply(create("a.md", "one\ntwo\nthree\n"));
    play(&store, [("bot", edit("a.md", "two", "bot's")), ("bot", create("b.md", "could go"))]);
    play(&store, [("ann", edit("a.md", "bot's", "ann's"))]);
    let Some(error) = assert_undo_fails(&store, &all_by("bot"), MergeConflict) else { return };
    assert_detail(&error, "id", "soul://desk/a.md");
    assert_detail(&error, "lines", vec![2_u64]);
}

pub(crate) fn an_undo_never_overwrites_a_note_that_took_the_place(store: Store) {
    store.seed(&["deleted.md", "moved.md"]);
    for (change, place) in [(delete("deleted.md"), "deleted.md"), (rename("moved.md", "b.md"), "moved.md")] {
        let target = the_batch(&store.apply(change));
        store.apply(create(place, "newcomer"));
        assert_undo_fails(&store, &target, MergeConflict);
    }
}

pub(crate) fn an_undo_obeys_the_rules_of_every_batch(store: Store) {
    store.seed(&["a.md"]);
    let deletion = the_batch(&store.apply(delete("a.md")));
    store.seed(&["A.md"]);
    assert_undo_fails(&store, &deletion, ErrorCode::InvalidNoteId);
    assert_undo_fails(&store, &the_batch(&store.apply(create("Desk.md", "me"))), ErrorCode::IdentityProtected);
}

pub(crate) fn a_target_that_names_no_batch_is_not_found(store: Store) {
    store.apply_as(&request("r10"), create("a.md", "x"));
    for target in [UndoTarget::Request("r1".to_owned()), all_by("an"), all_by("Ann")] {
        assert_undo_fails(&store, &target, ErrorCode::NotFound);
    }
    let Some(_) = store.given(DurableHistory, || store.history(&id("a.md"))) else { return };
    let error = store.preview_undo(id("a.md").vault(), &all_by("an")).unwrap_err();
    assert!(error.hint().contains("\"ann\""), "{error}");
}

pub(crate) fn a_preview_shows_both_sides_and_changes_nothing(store: Store) {
    store.seed(&["a.md", "b.md"]);
    play(&store, [append("a.md", "+"), delete("b.md"), create("c.md", "new")].map(|change| ("bot", change)));
    let preview = || store.unchanged_by(|| store.preview_undo(&desk(), &all_by("bot")));
    let Some(reversals) = store.given(DurableHistory, preview) else { return };
    let found: Vec<_> = reversals.iter().map(|it| (it.id.path(), it.before.clone(), it.after.clone())).collect();
    let text = |text: &str| Some(text.as_bytes().to_vec());
    assert_eq!(
        found,
        [("a.md", text("a.md+"), text("a.md")), ("b.md", None, text("b.md")), ("c.md", text("new"), None)]
    );
}

pub(crate) fn a_confirmed_undo_does_only_what_was_shown(store: Store) {
    play(&store, [("ann", create("a.md", "one\n")), ("bot", append("a.md", "spam\n"))]);
    let preview = || store.preview_undo(&desk(), &all_by("bot")).map(|it| Confirmation::of_reversals(&it));
    let undo = |shown| store.undo_as_shown(&request("u"), &desk(), &all_by("bot"), Some(shown));
    let Some(stale) = store.given(DurableHistory, preview) else { return };
    play(&store, [("bot", create("b.md", "new work"))]);
    assert_detail(&store.fails(ErrorCode::RevisionConflict, || undo(stale)), "cause", "preview");
    let fresh = preview().unwrap();
    let first = undo(fresh).unwrap();
    assert_eq!((store.paths(""), store.text("a.md")), (vec!["a.md".to_owned()], "one\n".to_owned()));
    assert_replays(&store, &first, || undo(fresh));
}

pub(crate) fn an_undo_never_takes_a_like_line_for_its_own(store: Store) {
    let cases: [(&str, &[&str]); 2] = [
        ("swapped.md", &["## B\ndone\n## A\ndone\n"]),
        // From the last text alone, A would seem to have been renamed.
        ("replaced.md", &["## B\ndone\n", "## C\ndone\n## B\ndone\n"]),
    ];
    for (name, later_texts) in cases {
        store.apply(create(name, "## A\nopen\n## B\ndone\n"));
        let target = the_batch(&store.apply(edit(name, "open", "done")));
        play(&store, later_texts.iter().map(|text| ("ann", overwrite(name, *text))));
        assert_undo_fails(&store, &target, MergeConflict);
    }
}

pub(crate) fn an_undo_does_not_pass_over_a_change_that_stands_elsewhere(store: Store) {
    store.apply(create("a.md", "x\ny\nz\n"));
    play(&store, [("bot", append("a.md", "spam\n")), ("ann", overwrite("a.md", "spam\nx\ny\nz\n"))]);
    assert_undo_fails(&store, &all_by("bot"), MergeConflict);
    play(&store, [("ann", create("b.md", "x\ny\nz\nspam\nmore\n")), ("ann", delete("a.md"))]);
    let Some(error) = assert_undo_fails(&store, &all_by("bot"), MergeConflict) else { return };
    assert_detail(&error, "id", "soul://desk/b.md");
    play(&store, [("ann", edit("b.md", "spam\n", ""))]);
    assert_nothing_left_to_undo(&store, &all_by("bot"));
}

pub(crate) fn lines_that_are_put_back_come_before_later_appends(store: Store) {
    store.apply(create("a.md", "one\ntwo"));
    play(&store, [("bot", edit("a.md", "\ntwo", "")), ("ann", Change::append_on_new_line(id("a.md"), "three\n"))]);
    assert_undo_leaves(&store, &all_by("bot"), &[("a.md", "one\ntwo\nthree\n")]);
}

pub(crate) fn an_edit_is_undone_once_a_later_one_to_its_line_has_been(store: Store) {
    store.apply(create("a.md", "one\n"));
    play(
        &store,
        [
            ("bot", edit("a.md", "one", "two")),
            ("bot2", edit("a.md", "two", "three")),
            ("ann", append("a.md", "kept\n")),
        ],
    );
    assert_undo_leaves(&store, &all_by("bot2"), &[("a.md", "two\nkept\n")]);
    assert_undo_leaves(&store, &all_by("bot"), &[("a.md", "one\nkept\n")]);
}

#[track_caller]
fn assert_nothing_left_to_undo(store: &Store, target: &UndoTarget) {
    let receipt = store.unchanged_by(|| store.undo(&by("owner"), &desk(), target)).unwrap();
    assert_eq!((receipt.seq, receipt.changes), (None, Vec::new()));
}

pub(crate) fn a_repeated_undo_changes_nothing(store: Store) {
    let notes = [("a.md", "one\n"), ("b.md", "two\n"), ("c.md", "three\n")];
    play(&store, notes.map(|(name, text)| ("ann", create(name, text))));
    let changes = [append("a.md", "spam\n"), delete("b.md"), rename("c.md", "d.md"), create("e.md", "x")];
    play(&store, changes.map(|change| ("bot", change)));
    let Some(_) = assert_undo_leaves(&store, &all_by("bot"), &notes) else { return };
    assert_nothing_left_to_undo(&store, &all_by("bot"));
}

pub(crate) fn a_repeated_undo_spares_what_others_wrote_since(store: Store) {
    store.apply(create("a.md", "one\n"));
    play(&store, [("bot", append("a.md", "- done\n")), ("ann", append("a.md", "kept\n"))]);
    let Some(_) = assert_undo_leaves(&store, &all_by("bot"), &[("a.md", "one\nkept\n")]) else { return };
    store.apply(append("a.md", "- done\n"));
    assert_eq!(store.unchanged_by(|| store.undo(&by("owner"), &desk(), &all_by("bot"))).unwrap().changes, []);
}

pub(crate) fn a_line_that_was_removed_and_written_again_is_not_undone(store: Store) {
    store.apply(create("a.md", "one\n"));
    let (added, removed) = (|| append("a.md", "- deploy\n"), overwrite("a.md", "one\n"));
    play(&store, [("bot", added()), ("ann", removed), ("ann", added())]);
    let undo = || store.undo(&by("owner"), &desk(), &all_by("bot"));
    if store.has(DurableHistory) {
        store.fails(MergeConflict, undo);
    } else {
        store.given(DurableHistory, undo);
    }
}

pub(crate) fn an_append_is_undone_among_many_that_repeat_it(store: Store) {
    // The second note is so large that its versions are not walked.
    for (name, start) in [("small.md", "# log\n".to_owned()), ("large.md", "x".repeat(2 << 20) + "\n")] {
        store.apply(create(name, start.clone() + "- pass\n"));
        let target = the_batch(&store.apply(append(name, "- pass\n")));
        let later: Vec<_> = (0..10).map(|number| format!("- note {number}\n- pass\n")).collect();
        for lines in &later {
            store.apply(append(name, lines.as_str()));
        }
        let Some(_) = store.given(DurableHistory, || store.undo(&by("owner"), &desk(), &target)) else { return };
        assert!(store.text(name) == start + "- pass\n" + &later.concat(), "{name}");
    }
}

pub(crate) fn an_edit_is_undone_in_a_note_that_was_deleted_and_brought_back(store: Store) {
    store.apply(create("a.md", "one\n"));
    play(&store, [("bot", append("a.md", "spam\n")), ("ann", delete("a.md")), ("ann", create("a.md", "one\nspam\n"))]);
    assert_undo_leaves(&store, &all_by("bot"), &[("a.md", "one\n")]);
}

pub(crate) fn an_actor_can_be_undone_again_for_newer_batches(store: Store) {
    store.apply(create("a.md", "one\n"));
    for (line, left) in [("two\n", "one\ntwo\n"), ("three\n", "one\ntwo\nthree\n")] {
        play(&store, [("bot", append("a.md", "spam\n")), ("ann", append("a.md", line))]);
        assert_undo_leaves(&store, &all_by("bot"), &[("a.md", left)]);
    }
}

pub(crate) fn an_undo_can_be_undone(store: Store) {
    store.seed(&["a.md"]);
    play(&store, [("bot", rename("a.md", "b.md")), ("bot", append("b.md", "+"))]);
    let Some(undone) = assert_undo_leaves(&store, &all_by("bot"), &[("a.md", "a.md")]) else { return };
    assert_undo_leaves(&store, &the_batch(&undone), &[("b.md", "a.md+")]);
}

pub(crate) fn a_retried_undo_applies_once(store: Store) {
    play(&store, [("bot", create("a.md", "x")), ("bot", create("b.md", "x"))]);
    let undo = |actor| store.undo(&request("u"), &desk(), &all_by(actor));
    let Some(first) = store.given(DurableHistory, || undo("bot")) else { return };
    play(&store, [("bot", create("later.md", "x"))]);
    assert_replays(&store, &first, || undo("bot"));
    store.fails(ErrorCode::RequestReused, || undo("ann"));
}

pub(crate) fn an_undo_since_another_time_is_no_retry(store: Store) {
    for line in ["undone\n", "early\n", "late\n"] {
        store.apply_as(&by("bot").with_id(line.trim()), append("a.md", line));
        thread::sleep(Duration::from_millis(5));
    }
    let Some(history) = store.given(DurableHistory, || store.history(&id("a.md"))) else { return };
    store.undo(&by("owner"), &desk(), &UndoTarget::Request("undone".to_owned())).unwrap();
    let undo = |since, id| {
        store.undo(&request(id), &desk(), &UndoTarget::Actor { name: "bot".to_owned(), since: Some(since) })
    };
    let [late, early, undone] = [0, 1, 2].map(|index| history[index].time);
    let first = undo(late, "u").unwrap();
    play(&store, [("bot", create("later.md", "x"))]);
    // The second is where a span before now has got to.
    for since in [late, late + Duration::from_secs(1)] {
        assert_replays(&store, &first, || undo(since, "u"));
    }
    for since in [early, late + Duration::from_secs(3600)] {
        store.fails(ErrorCode::RequestReused, || undo(since, "u"));
    }
    let rest = undo(undone, "v").unwrap();
    assert_replays(&store, &rest, || undo(undone, "v"));
}
