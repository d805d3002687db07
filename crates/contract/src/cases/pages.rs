//! Browsing a folder and the timeline a page at a time.

use soulfs_vault::Capability::{AtomicBatch, DurableHistory, ReplayableEvents};
use soulfs_vfs::ErrorCode;

use crate::store::{Store, create, delete, desk, id, overwrite, rename, vault};

pub(crate) fn a_folder_is_the_same_in_pages_of_any_size(store: Store) {
    store.seed(&[
        "a.md",
        "a/x.md",
        "a/y/z.md",
        "a/y/zz.md",
        "a-b.md",
        "a0.md",
        "B %_*/deep/c.md",
        "é/잼.md",
        "gone/a.md",
    ]);
    store.apply(delete("gone/a.md"));
    let top = ["B %_*/", "a-b.md", "a.md", "a/", "a0.md", "é/"];
    for (folder, expected) in [
        ("", &top[..]),
        ("a/", &["x.md", "y/"]),
        ("B %_*/", &["deep/"]),
        ("é/", &["잼.md"]),
        ("A/", &[]),
        ("gone/", &[]),
    ] {
        for limit in [1, 2, 100] {
            let mut names: Vec<String> = Vec::new();
            while let page = store.folder(&desk(), folder, names.last().map_or("", String::as_str), limit).unwrap()
                && !page.is_empty()
            {
                assert!(page.len() <= limit && names.len() < expected.len(), "{page:?} after {names:?}");
                names.extend(page);
            }
            assert_eq!(names, expected);
        }
    }
    store.fails(ErrorCode::InvalidNoteId, || store.folder(&desk(), "../", "", 1));
    store.fails(ErrorCode::VaultNotFound, || store.folder(&vault("missing"), "", "", 1));
    for (folder, after, limit) in [("a", "", 1), ("", "a/x.md", 1), ("", "\0", 1), ("", "", 0), ("", "", 1001)] {
        store.fails(ErrorCode::InvalidRange, || store.folder(&desk(), folder, after, limit));
    }
}

pub(crate) fn the_timeline_goes_back_and_outlines_a_large_batch(store: Store) {
    store.seed(&["a.md", "b.md", "c.md"]);
    let Some(newest) = store.given(ReplayableEvents, || store.timeline(&desk(), u64::MAX, 2)) else { return };
    let events = store.replay(&desk(), 0).unwrap();
    let older = store.timeline(&desk(), 2, 2).unwrap();
    assert!(newest.iter().chain(&older).map(|it| &it.event).eq(events.iter().rev()));
    assert!(store.timeline(&desk(), 1, 2).unwrap().is_empty() && store.has(AtomicBatch));
    store.apply_together(&(0..30).map(|number| create(&format!("{number}.md"), "x")).collect::<Vec<_>>());
    let large = store.timeline(&desk(), u64::MAX, 1).unwrap().remove(0);
    assert_eq!((large.event.seq, large.event.changes.len(), large.total), (4, 8, 30));
}

pub(crate) fn a_change_has_its_sides_whatever_took_the_path_later(store: Store) {
    for change in
        [create("a.md", "1"), overwrite("a.md", "2"), delete("a.md"), create("b.md", "3"), rename("b.md", "a.md")]
    {
        store.apply(change);
    }
    for (seq, before, after) in [(1, "", "1"), (2, "1", "2"), (3, "2", ""), (5, "3", "3")] {
        let Some(sides) = store.given(DurableHistory, || store.sides(&id("a.md"), seq)) else { return };
        assert_eq!([sides.before, sides.after], [before, after].map(|it| (!it.is_empty()).then(|| it.into())));
    }
    store.fails(ErrorCode::NotFound, || store.sides(&id("a.md"), 4));
}
