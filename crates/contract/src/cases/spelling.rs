//! One spelling: no two names differ only by case, and none is both a note and a folder.

use soulfs_vfs::ErrorCode::{InvalidNoteId, NoteNotFound};

use crate::store::{Store, append, assert_detail, assert_hints, create, delete, edit, id, overwrite, rename};

/// No way of writing gets `other` into the vault, and each refusal gives the `valid` spelling.
#[track_caller]
fn assert_collides(store: &Store, other: &str, valid: &str) {
    store.apply(overwrite("movable.md", ""));
    for change in [create(other, "x"), overwrite(other, "x"), append(other, "x"), rename("movable.md", other)] {
        let error = store.refuses(InvalidNoteId, change);
        assert_detail(&error, "cause", "case_collision");
        assert_hints(&error, &id(valid).to_string());
    }
}

pub(crate) fn another_spelling_is_not_found(store: Store) {
    store.seed(&["Core/Values.md"]);
    for other in ["Core/values.md", "core/Values.md"] {
        let error = store.fails(NoteNotFound, || store.read(&id(other)));
        assert_hints(&error, "soul://desk/Core/Values.md");
        store.fails(NoteNotFound, || store.stat(&id(other)));
        for change in [delete(other), edit(other, "Core", "x"), rename(other, "b.md")] {
            store.refuses(NoteNotFound, change);
        }
    }
    assert!(store.paths("core/**").is_empty());
}

pub(crate) fn writing_another_spelling_gives_the_stored_one(store: Store) {
    store.seed(&["Plan.md"]);
    assert_collides(&store, "plan.md", "Plan.md");
}

pub(crate) fn case_is_folded_by_unicode_rules(store: Store) {
    let pairs = [("Été.md", "éTÉ.md"), ("straße.md", "STRASSE.md"), ("οδος.md", "ΟΔΟΣ.md"), ("ﬁle.md", "file.md")];
    for (stored, other) in pairs {
        store.seed(&[stored]);
        assert_collides(&store, other, stored);
    }
    let distinct = ["ete.md", "i.md", "ı.md"];
    store.seed(&distinct);
    assert_eq!(distinct.map(|name| store.text(name)), distinct);
}

pub(crate) fn a_parent_folder_has_one_spelling(store: Store) {
    store.seed(&["Work/Größe/a.md"]);
    assert_collides(&store, "work/b.md", "Work/b.md");
    assert_collides(&store, "Work/GRÖSSE/new/b.md", "Work/Größe/new/b.md");
}

pub(crate) fn a_hint_corrects_every_misspelled_segment(store: Store) {
    store.seed(&["Work/Plans/May.md"]);
    assert_collides(&store, "work/plans/june.md", "Work/Plans/june.md");
    assert_collides(&store, "work/plans/may.md", "Work/Plans/May.md");
}

pub(crate) fn names_that_only_start_alike_do_not_collide(store: Store) {
    let names = ["A.md.md", "Work-2/a.md", "Work.md", "Works/a.md", "a.md", "w_rk/A.md", "work/a.md"];
    store.seed(&names);
    assert_eq!(store.paths(""), names);
}

pub(crate) fn no_name_is_both_a_note_and_a_folder(store: Store) {
    store.seed(&["note.md", "folder.md/a.md"]);
    for name in ["note.md/a.md", "NOTE.md/b/a.md", "folder.md", "Folder.md"] {
        assert_detail(&store.refuses(InvalidNoteId, create(name, "x")), "cause", "note_and_folder");
        store.fails(NoteNotFound, || store.read(&id(name)));
    }
}

/// No single rename does this on a disk, so it takes atomic batches.
pub(crate) fn one_move_can_turn_a_note_into_a_folder_and_back(store: Store) {
    for (from, to) in [("a.md", "a.md/b/c.md"), ("a.md/b/c.md", "a.md")] {
        store.seed(&[from]);
        let place = if store.apply_together(&[rename(from, to)]).is_some() { to } else { from };
        assert_eq!(store.paths(""), [place]);
        assert_eq!(store.text(place), from);
        store.apply(delete(place));
    }
}

pub(crate) fn a_note_can_be_renamed_by_case_alone(store: Store) {
    store.seed(&["plan.md"]);
    store.apply(rename("plan.md", "Plan.md"));
    assert_eq!(store.paths(""), ["Plan.md"]);
    assert_eq!(store.text("Plan.md"), "plan.md");
    store.fails(NoteNotFound, || store.read(&id("plan.md")));
}

pub(crate) fn a_folder_can_be_renamed_by_case_alone_but_only_whole(store: Store) {
    store.seed(&["work/a.md"]);
    store.apply(rename("work/a.md", "Work/a.md"));
    store.seed(&["Work/deep/b.md"]);
    store.refuses(InvalidNoteId, rename("Work/a.md", "WORK/a.md"));
    let moves = [rename("Work/a.md", "WORK/a.md"), rename("Work/deep/b.md", "WORK/deep/b.md")];
    let folder = if store.apply_together(&moves).is_some() { "WORK" } else { "Work" };
    assert_eq!(store.paths(""), [format!("{folder}/a.md"), format!("{folder}/deep/b.md")]);
}

pub(crate) fn deleting_frees_a_spelling(store: Store) {
    for name in ["Work.md/Deep/Plan.md", "work.md/deep/plan.md", "work.md", "WORK.md"] {
        store.seed(&[name]);
        assert_eq!(store.paths(""), [name]);
        store.apply(delete(name));
    }
}

pub(crate) fn spellings_are_judged_after_the_whole_batch(store: Store) {
    for [first, second] in [["a.md", "A.md"], ["d/a.md", "D/b.md"], ["a.md", "a.md/b.md"]] {
        store.refuses_together(InvalidNoteId, &[create(first, "x"), create(second, "y")]);
    }
    store.seed(&["old.md"]);
    let replaced = store.apply_together(&[create("OLD.md", "new"), delete("old.md")]).is_some();
    assert_eq!(store.paths(""), [if replaced { "OLD.md" } else { "old.md" }]);
}
