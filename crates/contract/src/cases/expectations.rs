//! `expect`: a change goes ahead only on the state that its writer saw.

use soulfs_vault::{Capability, Change, Expect, Revision};
use soulfs_vfs::ErrorCode::{InvalidBatch, RevisionConflict};

use crate::store::{Store, append, assert_detail, by, create, delete, edit, overwrite, rename};

fn every_kind_of_change() -> [Change; 5] {
    [create("a.md", "x"), append("a.md", "x"), edit("a.md", "now", "x"), rename("a.md", "b.md"), delete("a.md")]
}

pub(crate) fn a_put_only_creates_unless_told_otherwise(store: Store) {
    store.apply(create("a.md", ""));
    store.refuses(RevisionConflict, create("a.md", ""));
    store.apply(overwrite("a.md", "two"));
    assert_eq!(store.text("a.md"), "two");
}

pub(crate) fn every_kind_of_change_checks_its_expectation(store: Store) {
    for change in every_kind_of_change() {
        store.apply(overwrite("a.md", "before"));
        store.apply(overwrite("a.md", "now"));
        store.refuses(RevisionConflict, change.clone().expecting(Revision::of(b"before")));
        store.refuses(RevisionConflict, change.clone().expecting(Expect::Absent));
        let receipt = store.apply(change.expecting(Revision::of(b"now")));
        assert_ne!(receipt.changes[0].revision, Some(Revision::of(b"now")));
    }
}

pub(crate) fn twelve_digits_or_more_name_a_revision(store: Store) {
    store.apply(create("a.md", "same"));
    let revision = Revision::of(b"same").to_string();
    let expecting = |digits: &str| overwrite("a.md", "same").expecting(digits.parse::<Expect>().unwrap());
    for length in [12, 13, 40, 64] {
        store.apply(expecting(&revision[..length]));
        let other_digit = if revision[..length].ends_with('0') { '1' } else { '0' };
        store.refuses(RevisionConflict, expecting(&format!("{}{other_digit}", &revision[..length - 1])));
    }
    for digits in [&revision[..11], &format!("{revision}0"), "not-hex-digits", ""] {
        store.fails(InvalidBatch, || digits.parse::<Expect>());
    }
}

pub(crate) fn a_conflict_gives_the_current_revision_and_who_made_it(store: Store) {
    store.apply(create("a.md", "one"));
    store.apply_as(&by("bob"), overwrite("a.md", "two"));
    store.apply_as(&by("cy"), create("b.md", "elsewhere"));
    let error = store.refuses(RevisionConflict, create("a.md", "three").expecting(Revision::of(b"one")));
    assert_detail(&error, "id", "soul://desk/a.md");
    assert_detail(&error, "current_revision", Revision::of(b"two").to_string());
    assert_detail(&error, "actor", store.has(Capability::DurableHistory).then_some("bob"));
}

pub(crate) fn expecting_a_deleted_note_is_a_conflict(store: Store) {
    store.apply(create("a.md", "now"));
    store.apply_as(&by("bob"), delete("a.md"));
    for change in every_kind_of_change() {
        let error = store.refuses(RevisionConflict, change.expecting(Revision::of(b"now")));
        assert_detail(&error, "current_revision", None::<&str>);
        assert_detail(&error, "actor", store.has(Capability::DurableHistory).then_some("bob"));
    }
}
