//! Edits of a section or a front-matter key, as writes like any other. Their edge cases are tested in `soulfs-vault`.

use soulfs_vault::Capability::DurableHistory;
use soulfs_vault::{Change, Revision, UndoTarget};
use soulfs_vfs::ErrorCode::{AnchorNotFound, InvalidIdentity, NoteNotFound, RequestReused, RevisionConflict};

use crate::store::{Store, append, by, create, desk, id, overwrite, request};

const NOTE: &str = "---\nk: 1\n---\n# A\none\n# B\ntwo\n";

/// Each kind of edit of `a.md`, with what it makes of [`NOTE`].
fn every_edit() -> [(Change, String); 5] {
    [
        (Change::replace_section(id("a.md"), "A", "x"), NOTE.replace("one", "x")),
        (Change::append_section(id("a.md"), "A", "x"), NOTE.replace("one", "one\nx")),
        (Change::remove_section(id("a.md"), "A"), NOTE.replace("# A\none\n", "")),
        (Change::set_key(id("a.md"), "k", "2"), NOTE.replace('1', "2")),
        (Change::remove_key(id("a.md"), "k"), NOTE.replace("k: 1\n", "")),
    ]
}

pub(crate) fn an_edit_of_a_part_checks_its_expectation_applies_once_and_can_be_undone(store: Store) {
    for (change, _) in every_edit() {
        store.refuses(NoteNotFound, change);
    }
    for (change, edited) in every_edit() {
        store.apply(overwrite("a.md", NOTE));
        store.refuses(RevisionConflict, change.clone().expecting(Revision::of(b"another")));
        let once = request(change.name());
        assert!(!store.apply_as(&once, change.clone()).replayed);
        assert!(store.apply_as(&once, change.clone()).replayed);
        assert_eq!(store.text("a.md"), edited);
        store.fails(RequestReused, || store.write_batch(&once, &[Change::remove_section(id("a.md"), "B")]));

        store.apply(append("a.md", "later\n"));
        let target = UndoTarget::Request(change.name().to_owned());
        if store.given(DurableHistory, || store.undo(&by("bob"), &desk(), &target)).is_some() {
            assert_eq!(store.text("a.md"), format!("{NOTE}later\n"));
        }
    }
    store.refuses(AnchorNotFound, Change::remove_section(id("a.md"), "C"));
}

pub(crate) fn concurrent_edits_of_parts_all_land(store: Store) {
    store.apply(create("a.md", NOTE));
    std::thread::scope(|scope| {
        for writer in 0..4 {
            let vault = store.another_handle();
            scope.spawn(move || {
                let line = Change::append_section(id("a.md"), "A", "- more");
                for change in [line, Change::set_key(id("a.md"), format!("w{writer}"), "set")] {
                    vault.write_batch(&by("ann"), &[change]).unwrap();
                }
            });
        }
    });
    let text = store.text("a.md");
    assert_eq!(text.matches(": set\n").count(), 4, "{text}");
    assert!(text.ends_with(&format!("# A\none\n{}# B\ntwo\n", "- more\n".repeat(4))), "{text}");
}

pub(crate) fn a_key_cannot_break_an_identity(store: Store) {
    store.apply(create("desk.md", "---\nload: [a.md]\n---\n"));
    store.refuses(InvalidIdentity, Change::set_key(id("desk.md"), "presets", "no map"));
}
