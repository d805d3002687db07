//! Files that are edited, added, moved or deleted by hand: which are adopted, and which are always held.

use std::collections::BTreeSet;
use std::fs;
use std::os::unix::fs::{PermissionsExt, symlink};

use super::home::{Home, STORES, copy_tree, id, text_of, word};
use crate::fixtures::put_change;

const NONE: [&str; 0] = [];

#[test]
fn edits_additions_and_deletions_are_adopted_by_the_actor_outside() {
    let (home, gone) = (Home::new(), "journal/2026-03-10.md");
    home.save_by_hand("n.md", "v2\n");
    home.save_by_hand("ideas/new.md", "new\n");
    fs::remove_file(home.file(gone)).unwrap();
    let files = home.files();
    assert_eq!(home.read("n.md"), "v2\n");
    home.run(&["read", &id(gone)]).fails("note_not_found");
    assert!(home.run(&["ls", "soul://ada"]).ok().contains("ideas/new.md"));
    for (path, last) in [("n.md", "outside: v2\n"), ("ideas/new.md", "outside: new\n"), (gone, "outside: ")] {
        assert_eq!(home.history(path).last().unwrap(), last);
    }
    home.assert_sound(&files);
}

#[test]
fn an_edit_of_the_same_size_and_time_is_still_seen() {
    let home = Home::new();
    (0..20).for_each(|n| home.save_by_hand(&format!("many/{n}.md"), "aaaa"));
    home.notes();
    // Long enough for the next scan to remember the files by their size and times.
    std::thread::sleep(std::time::Duration::from_millis(100));
    home.notes();
    let file = home.file("many/7.md");
    let modified = fs::metadata(&file).unwrap().modified().unwrap();
    fs::write(&file, "bbbb").unwrap();
    fs::File::open(&file).unwrap().set_modified(modified).unwrap();
    assert_eq!(home.read("many/7.md"), "bbbb");
}

#[test]
fn a_second_grep_sees_an_edit_of_the_same_size_and_time() {
    let home = Home::new();
    home.send_batch((0..20).map(|n| put_change(&format!("many/{n}.md"), "aaaa"))).ok();
    // Long enough for the first to remember the files by their size and times.
    std::thread::sleep(std::time::Duration::from_millis(100));
    let found = || home.run(&["grep", "aaaa", "soul://ada"]).ok().lines().count();
    assert_eq!(found(), 20);
    let file = home.file("many/7.md");
    let modified = fs::metadata(&file).unwrap().modified().unwrap();
    fs::write(&file, "bbbb").unwrap();
    fs::File::open(&file).unwrap().set_modified(modified).unwrap();
    assert_eq!(found(), 19);
    assert_eq!(home.history("many/7.md").last().unwrap(), "outside: bbbb");
}

#[test]
fn a_large_batch_first_adopts_what_was_saved_in_a_folder_that_has_no_note_yet() {
    let home = Home::new();
    home.save_by_hand("cafe\u{301}/7.md", "by hand");
    home.send_batch((0..300).map(|n| put_change(&format!("caf\u{e9}/{n}.md"), "sent"))).ok();
    assert_eq!(home.history("caf\u{e9}/7.md")[0], "outside: by hand");
}

#[test]
fn touched_files_and_editors_temporary_files_are_no_changes() {
    let home = Home::new();
    let (notes, requests) = (home.notes(), home.requests());
    home.save_by_hand("n.md", "v1\n");
    for name in [".n.md.swp", "n.md~", "#n.md#", ".#n.md", "~$n.md", "core/~$n.md", "n.md.tmp", "4913", ".trash/old.md"]
    {
        home.save_by_hand(name, "junk");
    }
    assert!(home.run(&["status"]).ok().contains("Nothing needs attention"));
    assert_eq!((home.notes(), home.requests()), (notes, requests));
}

#[test]
fn history_follows_a_move_by_hand_whichever_end_is_read_first() {
    let template = Home::new();
    for (to, first) in [("m.md", "n.md"), ("m.md", "m.md"), ("N.md", "N.md"), ("N.md", "n.md")] {
        let home = template.copy();
        fs::rename(home.file("n.md"), home.file(to)).unwrap();
        let files = home.files();
        home.run(&["read", &id(first)]);
        home.assert_sound(&files);
        assert_eq!(home.history(to).len(), 2, "to {to}, reading {first}");
    }
}

#[test]
fn renaming_a_large_folder_is_no_loss() {
    let home = Home::new();
    (0..12).for_each(|n| home.save_by_hand(&format!("old/{n}.md"), if n < 6 { "same" } else { "twin" }));
    home.notes();
    fs::rename(home.file("old"), home.file("new")).unwrap();
    assert_eq!(home.read("new/3.md"), "same");
    home.assert_sound(&home.files());
}

#[test]
fn a_move_keeps_the_folder_that_it_stays_in() {
    let home = Home::new();
    fs::set_permissions(home.file("journal"), fs::Permissions::from_mode(0o710)).unwrap();
    home.run(&["mv", &id("journal/2026-03-10.md"), &id("journal/renamed.md")]).ok();
    assert_eq!(fs::metadata(home.file("journal")).unwrap().permissions().mode() & 0o777, 0o710);
}

#[test]
fn a_name_in_nfd_is_the_note_in_nfc_and_is_written_in_place() {
    let (nfd, nfc) = ("cafe\u{301}/re\u{301}sume\u{301}.md", "caf\u{e9}/r\u{e9}sum\u{e9}.md");
    for store in STORES {
        let home = Home::on(store);
        home.save_by_hand(nfd, "one\n");
        home.feed(&["append", &id(nfc)], "two\n").ok();
        home.write("caf\u{e9}/other.md", "beside it\n");
        assert_eq!(text_of(&home.file(nfd)), "one\ntwo\n");
        assert_eq!(text_of(&home.file("cafe\u{301}/other.md")), "beside it\n");
        assert_eq!(home.notes()[nfc], "one\ntwo\n");
        home.run(&["rm", &id(nfc)]).ok();
        assert!(!home.file(nfd).exists());
        assert_eq!(home.held(), NONE);
    }
}

/// Checks that what `edit` does is held as `expected` and changes nothing for readers, and then discards it.
#[track_caller]
fn assert_always_held(expected: &[&str], edit: impl Fn(&Home)) -> Home {
    let home = Home::new();
    let (notes, requests) = (home.notes(), home.requests());
    edit(&home);
    // One at a time first, as an agent meets them.
    for (path, text) in &notes {
        assert_eq!(home.door().vault().read(&id(path).parse().unwrap()).unwrap().bytes, text.as_bytes());
    }
    assert_eq!(home.held(), expected);
    assert_eq!(home.notes(), notes);
    home.run(&["held", "discard", "--all"]).ok();
    assert_eq!(home.held(), NONE);
    assert!(notes.iter().all(|(path, text)| text_of(&home.file(path)) == *text));
    assert_eq!(home.requests(), requests);
    home
}

#[test]
#[cfg(target_os = "linux")]
fn invalid_and_colliding_names_are_held() {
    for name in ["back\\slash.md", "line\nbreak.md", "upper.MD", "long.markdown", "N.md", "CORE/x.md"] {
        assert_always_held(&[&format!("added {name}")], |home| home.save_by_hand(name, "x"));
    }
    assert_always_held(&["added bad\\xff.md"], |home| {
        let name: &std::ffi::OsStr = std::os::unix::ffi::OsStrExt::from_bytes(b"bad\xff.md");
        fs::write(home.file("").join(name), "x").unwrap();
    });
}

#[test]
fn damage_to_the_identity_note_is_held() {
    assert_always_held(&["modified Ada.md"], |home| home.save_by_hand("Ada.md", "---\nload: [oops\n---\n"));
    assert_always_held(&["modified Ada.md"], |home| home.save_by_hand("Ada.md", ""));
    assert_always_held(&["deleted Ada.md"], |home| fs::remove_file(home.file("Ada.md")).unwrap());
}

#[test]
fn the_loss_of_many_notes_is_held() {
    let paths: Vec<String> = Home::new().notes().into_keys().collect();
    for (kind, remove) in [("deleted", true), ("modified", false)] {
        let expected: Vec<String> = paths.iter().map(|path| format!("{kind} {path}")).collect();
        assert_always_held(&expected.iter().map(String::as_str).collect::<Vec<_>>(), |home| match remove {
            true => fs::remove_dir_all(home.file("")).unwrap(),
            false => paths.iter().for_each(|path| home.save_by_hand(path, "")),
        });
    }
}

#[test]
fn what_cannot_be_a_note_is_held_and_never_destroyed() {
    let home = assert_always_held(&["modified n.md"], |home| {
        fs::remove_file(home.file("n.md")).unwrap();
        symlink(home.put("private.md", "not a note"), home.file("n.md")).unwrap();
    });
    assert_eq!(text_of(&home.path("private.md")), "not a note");
    let huge = |home: &Home| fs::File::create(home.file("huge.md")).unwrap().set_len(17 << 20).unwrap();
    let home = assert_always_held(&["added huge.md"], huge);
    assert!(home.file("huge.md.displaced-1").exists());
}

#[test]
fn files_below_a_link_in_the_place_of_a_folder_are_not_adopted() {
    let home = assert_always_held(&["modified core/values.md", "modified core/working-style.md"], |home| {
        copy_tree(&home.file("core"), &home.path("elsewhere"));
        home.put("elsewhere/values.md", "not in the vault");
        fs::remove_dir_all(home.file("core")).unwrap();
        symlink(home.path("elsewhere"), home.file("core")).unwrap();
    });
    assert_eq!(text_of(&home.path("elsewhere/values.md")), "not in the vault");
}

#[test]
fn a_note_that_is_named_like_a_lock_file_is_a_note_like_any_other_and_migrates() {
    for (store, to) in [("folder", &["delta"][..]), ("delta", &["folder", "--drop-history"])] {
        let home = Home::on(store);
        home.write("core/~$x.md", "zebra\n");
        home.assert_sound(&home.files());
        for args in [&["ls", "soul://ada"][..], &["search", "zebra"], &["grep", "zebra", "soul://ada"], &["bundle"]] {
            assert!(home.run(args).ok().contains("core/~$x.md"), "{store}: {args:?}");
        }
        let moved = home.run(&[&["store", "migrate", "--to"], to].concat());
        assert!(!(moved.ok() + &moved.stderr).contains("~$"), "{moved:?}");
        assert_eq!(home.notes()["core/~$x.md"], "zebra\n");
    }
}

#[test]
fn files_in_places_where_no_note_can_be_are_named_by_status_doctor_and_migrate() {
    for (store, notes) in [("delta", "home/store/notes"), ("folder", "home/store")] {
        let home = Home::on(store);
        for path in ["Bob/a.md", "top.md", "guest-souls/Kit/a.md", "guest-souls/loose.md", "map.png"] {
            home.put(&format!("{notes}/{path}"), "x");
        }
        home.put("elsewhere/a.md", "x");
        for path in ["linked", "ada/core/linked"] {
            symlink(home.path("elsewhere"), home.path(&format!("{notes}/{path}"))).unwrap();
        }
        let strays = ["Bob", "top.md", "guest-souls/Kit", "guest-souls/loose.md", "linked", "ada/core/linked"];
        for (command, field) in [("status", "problems"), ("doctor", "warnings")] {
            let said = home.run(&[command, "--json"]).json();
            let named = said[field].as_array().unwrap().iter().map(|it| word(it).split('"').nth(1).unwrap());
            assert_eq!(BTreeSet::from_iter(named), BTreeSet::from(strays), "{said}");
        }
        let moved = home.run(&["store", "migrate", "--to", "delta", "--store-dir", "new"]);
        moved.ok();
        for path in strays.into_iter().chain(["map.png"]) {
            assert!(moved.stderr.lines().any(|line| line.trim() == path), "{path}: {moved:?}");
        }
    }
}

#[test]
#[cfg(target_os = "linux")]
fn the_doctor_names_what_differs_only_by_case_in_a_folder_store() {
    let home = Home::on("folder");
    ["N.md", "CORE/x.md", "~$n.md"].iter().for_each(|path| home.save_by_hand(path, "x"));
    let warnings = home.run(&["doctor", "--json"]).json()["warnings"].to_string();
    assert!(warnings.contains("soul://ada/n.md differs only by case from soul://ada/N.md"), "{warnings}");
    assert!(warnings.contains("soul://ada/CORE") && !warnings.contains("~$"), "{warnings}");
}

#[test]
fn a_file_too_large_for_a_note_in_a_folder_store_is_listed_and_named_by_the_doctor() {
    let (home, bytes) = (Home::on("folder"), "x".repeat((16 << 20) + 1));
    home.save_by_hand("huge.md", &bytes);
    let listed = home.run(&["ls", "soul://ada", "--json"]).json();
    let note = |path| listed["notes"].as_array().unwrap().iter().find(|it| it["id"] == id(path)).unwrap();
    assert_eq!((&note("huge.md")["size"], &note("n.md")["size"]), (&bytes.len().into(), &3.into()));
    assert_eq!(note("huge.md")["revision"], soulfs_door::Revision::of(bytes.as_bytes()).to_string());
    assert!(home.run(&["status"]).ok().contains("huge.md is larger"));
    for args in [&["doctor"][..], &["export", "ada", "out"], &["store", "migrate", "--to", "delta"]] {
        assert!(home.run(args).fails("too_large").contains("huge.md"), "{args:?}");
    }
}
