//! What only a vault has: ids, batches, and files that a person edits by hand.

use soulfs_contract::backends::fails;
use soulfs_door::ErrorCode::*;
use soulfs_door::vfs::{StagedView, VfsRef};
use soulfs_door::{Door, StoreKind, VaultBackend};

use crate::support::{Scratch, grep};

#[test]
fn an_id_is_validated_before_it_is_canonicalised_and_is_what_replies_show() {
    let scratch = Scratch::new();
    scratch.home(StoreKind::Folder, None);
    let fs = scratch.namespace().acquire("agent").unwrap();
    for id in ["soul://ada/x/../plan.md", "soul://ada//plan.md", "soul://ada/x\\y.md", "soul://../plan.md"] {
        fails(fs.read(id), InvalidNoteId);
        fails(fs.write(id, b""), InvalidNoteId);
    }
    fails(fs.write("soul://ada/a.txt", b""), InvalidNoteId);
    assert_eq!(fs.glob("/soul/*/p*").unwrap().entries[0].0, "soul://ada/plan.md");
    assert!(fs.read("/soul/ada/none.md").unwrap_err().message().starts_with("soul://ada/none.md: "));
}

/// A view of `ada` with two new notes, beside a new file in the store mount.
fn view_with_two_notes(door: &Door) -> (VfsRef, StagedView) {
    let backend = VaultBackend::new(door.vault(), &"ada".parse().unwrap()).unwrap();
    let vfs = VfsRef::builder().with_store().mount("/v", backend).build().unwrap();
    let view = vfs.staged();
    for path in ["/_soulfs/store/a", "/v/a.md", "/v/d/b.md"] {
        view.vfs().acquire("script").write(path, b"new").unwrap();
    }
    (vfs, view)
}

#[test]
fn a_view_is_one_batch_for_a_vault() {
    let scratch = Scratch::new();
    let door = scratch.home(StoreKind::Delta, None);
    view_with_two_notes(&door).1.apply("script").unwrap();
    let [a, b] = ["soul://ada/a.md", "soul://ada/d/b.md"].map(|id| door.vault().history(&id.parse().unwrap()).unwrap());
    assert_eq!((a[0].seq, &*a[0].actor), (b[0].seq, "script"));
}

#[test]
fn a_folder_store_refuses_several_notes_before_anything_is_applied() {
    let scratch = Scratch::new();
    let (vfs, view) = view_with_two_notes(&scratch.home(StoreKind::Folder, None));
    fails(view.apply("script"), UnsupportedCapability);
    assert!(grep(&vfs.acquire("check"), "/", "new").iter().all(|line| !line.ends_with(":new")));
}

#[test]
fn grep_sees_what_a_read_would_after_edits_by_hand() {
    for kind in [StoreKind::Delta, StoreKind::Folder] {
        let scratch = Scratch::new();
        let notes = scratch.home(kind, None).store().unwrap().notes_dir.unwrap().join("ada");
        let fs = scratch.namespace().acquire("agent").unwrap();
        assert_eq!(grep(&fs, "soul://ada", "secret").len(), 1);
        for (file, text, found) in [
            ("plan.md", "needle of ada\n", "soul://ada/plan.md:needle of ada"),
            ("cafe\u{301}.md", "pin\n", "soul://ada/caf\u{e9}.md:pin"),
        ] {
            std::fs::write(notes.join(file), text).unwrap();
            assert_eq!(grep(&fs, "soul://ada", text.trim()), [found], "{kind:?}");
            assert_eq!(fs.read(found.rsplit_once(':').unwrap().0).unwrap(), text.as_bytes());
        }
        std::fs::remove_file(notes.join("plan.md")).unwrap();
        assert!(grep(&fs, "soul://ada", "needle").is_empty(), "{kind:?}");
    }
}

#[test]
fn grep_does_not_see_a_held_change() {
    let scratch = Scratch::new();
    let door = scratch.home(StoreKind::Delta, None);
    scratch.put("user/home/record.toml", scratch.text("user/home/record.toml").replace("= \"adopt\"", "= \"hold\""));
    let fs = scratch.namespace().acquire("agent").unwrap();
    for file in ["ada/plan.md", "ada/new.md"] {
        std::fs::write(door.store().unwrap().notes_dir.unwrap().join(file), "secret of eve\n").unwrap();
        for _ in 0..2 {
            assert_eq!(grep(&fs, "soul://ada", "secret"), ["soul://ada/plan.md:secret of ada"]);
        }
    }
}
