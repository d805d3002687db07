//! Which paths reach the store's bytes.

use std::fs;
use std::os::unix::fs::symlink;

use crate::support::Scratch;

#[track_caller]
fn assert_relation(scratch: &Scratch, relation: &str, paths: &[&str]) {
    for path in paths {
        assert_eq!(scratch.run(&["fence", path]).ok().trim(), relation, "{path}");
    }
}

#[test]
fn the_fence_compares_whole_segments_through_links_case_and_normal_forms() {
    let scratch = Scratch::new();
    scratch.run(&["init", "ada", "--store-dir", "data/caf\u{e9}"]).ok();
    scratch.put("data/caf\u{e9}-old/n.md", "");
    let links = [
        ("notes", "data/caf\u{e9}/notes"),
        ("chain", "notes"),
        ("dangling", "data/caf\u{e9}/not/yet.md"),
        ("above", "data"),
        ("sibling", "data/caf\u{e9}-old"),
        ("loop", "loop"),
    ];
    links.iter().for_each(|(link, target)| symlink(target, scratch.path(link)).unwrap());
    let absolute = scratch.path("data/caf\u{e9}/state.db");
    assert_relation(&scratch, "inside", &["data/caf\u{e9}", "data/caf\u{e9}/", absolute.to_str().unwrap()]);
    assert_relation(&scratch, "inside", &["notes/ada", "chain/ada/Ada.md", "dangling", "notes/../history.git"]);
    assert_relation(&scratch, "inside", &["DATA/CAF\u{c9}/Notes", "data/cafe\u{301}/notes", "above/CAFE\u{301}"]);
    assert_relation(&scratch, "inside", &["data/caf\u{e9}/no/such/file.md", "no/such/../../notes/new.md"]);
    assert_relation(&scratch, "contains", &["data", "Data", "above", ".", "/", "notes/../..", "sibling/.."]);
    assert_relation(&scratch, "none", &["data/caf\u{e9}-old", "data/caf", "data/cafe", "sibling/n.md", "loop/x"]);
    assert_relation(&scratch, "none", &["home/bundles/ada", "data/caf\u{e9}/../other"]);
}

#[test]
fn retired_stores_stay_fenced_and_no_store_is_opened() {
    let scratch = Scratch::with_ada();
    scratch.run(&["store", "migrate", "--to", "folder", "--drop-history", "--store-dir", "souls"]).ok();
    fs::remove_dir_all(scratch.path("souls")).unwrap();
    scratch.put("home/store/state.db", "garbage");
    assert_relation(&scratch, "inside", &["home/store/notes/ada/Ada.md", "souls/ada/Ada.md"]);
}

#[test]
fn the_real_place_of_a_linked_notes_folder_is_fenced() {
    let scratch = Scratch::with_ada();
    fs::rename(scratch.path("home/store/notes"), scratch.path("real")).unwrap();
    symlink(scratch.path("real"), scratch.path("home/store/notes")).unwrap();
    assert_relation(&scratch, "inside", &["real/ada/Ada.md"]);
}
