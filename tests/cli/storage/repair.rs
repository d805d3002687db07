//! `doctor`, and what `--repair` brings back.

use std::fs;
use std::path::Path;

use soulfs_door::{Change, ErrorCode, Request};

use super::home::{BATCH, Home, copy_tree, files_below, id, text_of};
use super::strace::Job;
use crate::support::Scratch;

const SEALED: Job<'_> = Job(&["batch", "--request-id", "sealed", "--json"], BATCH);

/// Sealed history and one batch that git lacks, with older copies of the database and of git beside the store.
fn lived_in() -> Home {
    let home = Home::new();
    home.run(&["seal"]).ok();
    home.close_database();
    fs::copy(home.store("state.db"), home.path("home/old.db")).unwrap();
    copy_tree(&home.store("history.git"), &home.path("home/old.git"));
    SEALED.run(&home).ok();
    home.run(&["seal", "--label", "kept"]).ok();
    home.write("n.md", "unsealed\n");
    home.close_database();
    home
}

fn rewrite(file: &Path, change: impl FnOnce(&mut Vec<u8>)) {
    let mut bytes = fs::read(file).unwrap();
    change(&mut bytes);
    fs::remove_file(file).unwrap();
    fs::write(file, bytes).unwrap();
}

fn cut_in_half(bytes: &mut Vec<u8>) {
    bytes.truncate(bytes.len() / 2);
}

/// The damage is named, and a repair leaves every note as it was and the store usable. Gives the report.
#[track_caller]
fn assert_repaired(home: &Home) -> String {
    let files = home.files();
    assert!(home.run(&["doctor"]).fails("backend_unavailable").contains("doctor --repair"));
    let report = home.run(&["doctor", "--repair"]).ok();
    home.assert_sound(&files);
    home.write("after.md", "x\n");
    home.run(&["seal"]).ok();
    assert_eq!(home.run(&["doctor", "--repair"]).ok().trim(), "Everything is intact.");
    report
}

#[test]
fn a_damaged_database_is_rebuilt_from_git_with_no_note_changed() {
    let template = lived_in();
    let (sealed_history, cursor) = (template.history("Projects/moved.md"), template.requests().len().to_string());
    let damages: [fn(&Home, &Path); 7] = [
        |_, db| fs::remove_file(db).unwrap(),
        |_, db| rewrite(db, Vec::clear),
        |_, db| rewrite(db, cut_in_half),
        |_, db| rewrite(db, |bytes| bytes.fill(b'x')),
        |_, db| rewrite(db, |bytes| bytes[2048..].fill(0xa5)),
        |home, db| fs::rename(home.path("home/old.db"), db).unwrap(),
        |home, _| home.sql("DROP TABLE notes").unwrap(),
    ];
    for (number, damage) in damages.iter().enumerate() {
        println!("damage {number}");
        let home = template.copy();
        damage(&home, &home.store("state.db"));
        let damaged = fs::read(home.store("state.db")).ok();
        home.run(&["read", &id("n.md")]).fails("backend_unavailable");
        home.feed(&["append", &id("n.md")], "no\n").fails("backend_unavailable");
        let report = assert_repaired(&home);
        assert!(report.contains("lost the history and request ids of batches"), "{report}");
        let set_aside = files_below(&home.store("damaged")).into_iter().find(|file| file.ends_with("state.db"));
        assert_eq!(set_aside.map(|file| fs::read(file).unwrap()), damaged);
        assert_eq!(home.history("Projects/moved.md"), sealed_history);
        assert_eq!(home.history("n.md").last().unwrap(), "recovered: unsealed\n");
        assert_eq!(SEALED.run(&home).json()["replayed"], true);
        assert!(home.run(&["events", "ada", "--since", &cursor]).fails("invalid_range").contains("repaired"));
    }
}

#[test]
fn a_door_that_stays_open_follows_a_repair() {
    let home = lived_in();
    let (door, note) = (home.door(), id("n.md").parse().unwrap());
    let mut events = door.vault().events(&"ada".parse().unwrap(), 0).unwrap();
    events.next().unwrap().unwrap();
    fs::remove_file(home.store("state.db")).unwrap();
    assert_eq!(door.vault().read(&note).unwrap_err().code(), ErrorCode::BackendUnavailable);
    home.run(&["doctor", "--repair"]).ok();
    assert_eq!(events.next().unwrap().unwrap_err().code(), ErrorCode::InvalidRange);
    door.vault().write_batch(&Request::new("door").unwrap(), &[Change::append(note, "more\n")]).unwrap();
    assert_eq!(home.history("n.md").last().unwrap(), "door: unsealed\nmore\n");
}

#[test]
fn a_lost_wal_is_noticed_by_every_read() {
    let home = lived_in();
    home.write("n.md", "only in the WAL\n");
    fs::remove_file(home.store("state.db-wal")).unwrap();
    for args in [&["read", &id("n.md")][..], &["ls", "soul://ada"], &["card"], &["events", "ada"]] {
        home.run(args).fails("backend_unavailable");
    }
    assert_repaired(&home);
}

#[test]
fn a_store_that_was_never_sealed_or_has_only_its_files_left_is_rebuilt() {
    for lost in [&["state.db"][..], &["state.db", "history.git"], &["state.db", "history.git", "locks", "work"]] {
        let home = Home::new();
        lost.iter().for_each(|part| fs::rename(home.store(part), home.path(part)).unwrap());
        assert_repaired(&home);
        assert!(home.run(&["card"]).ok().contains("You are Ada"));
    }
}

#[test]
fn a_damaged_git_history_is_rebuilt_from_the_database() {
    let template = lived_in();
    fn each_pack(git: &Path, ending: &str, change: fn(&mut Vec<u8>)) {
        let files = files_below(&git.join("objects/pack"));
        files.iter().filter(|file| file.extension().unwrap() == ending).for_each(|file| rewrite(file, change));
    }
    let damages: [fn(&Path); 9] = [
        |git| fs::remove_dir_all(git).unwrap(),
        |git| fs::remove_file(git.join("refs/heads/main")).unwrap(),
        |git| rewrite(&git.join("refs/heads/main"), Vec::clear),
        |git| rewrite(&git.join("HEAD"), Vec::clear),
        |git| each_pack(git, "pack", cut_in_half),
        |git| each_pack(git, "pack", |bytes| bytes[12..].iter_mut().step_by(97).for_each(|byte| *byte ^= 0xff)),
        |git| each_pack(git, "idx", cut_in_half),
        |git| each_pack(git, "idx", |bytes| bytes[1040..].fill(0xff)),
        |git| {
            fs::remove_dir_all(git).unwrap();
            fs::rename(git.join("").parent().unwrap().with_file_name("old.git"), git).unwrap();
        },
    ];
    for (number, damage) in damages.iter().enumerate() {
        println!("damage {number}");
        let home = template.copy();
        damage(&home.store("history.git"));
        assert_eq!(home.read("n.md"), "unsealed\n");
        assert!(assert_repaired(&home).contains("rebuilt the git history"));
        assert_eq!(home.requests()[..template.requests().len()], template.requests());
    }
}

#[test]
fn a_store_that_lost_old_revisions_says_so_and_can_still_move() {
    let home = lived_in();
    fs::remove_dir_all(home.store("history.git")).unwrap();
    assert!(assert_repaired(&home).contains("lost the bytes of"));
    let refusal = home.run(&["store", "migrate", "--to", "delta", "--store-dir", "new"]);
    assert!(refusal.fails("not_found").contains("--drop-history"), "{refusal:?}");
    home.run(&["store", "migrate", "--to", "delta", "--store-dir", "newer", "--drop-history"]).ok();
}

#[test]
fn a_repair_commits_no_debris() {
    let home = lived_in();
    let notes = home.notes();
    home.save_by_hand("MEMORY.md", "");
    home.save_by_hand("core/values.md", "\0\0\0\0");
    fs::remove_file(home.store("state.db")).unwrap();
    home.run(&["doctor", "--repair"]).ok();
    assert_eq!(home.held(), ["modified MEMORY.md", "modified core/values.md"]);
    assert_eq!(home.notes(), notes);
}

#[test]
fn a_newer_database_is_refused_and_left_untouched() {
    let home = Home::new();
    home.sql("PRAGMA user_version = 3").unwrap();
    let bytes = fs::read(home.store("state.db")).unwrap();
    home.run(&["read", &id("n.md")]).fails("unsupported");
    home.run(&["doctor", "--repair"]).fails("unsupported");
    assert_eq!(fs::read(home.store("state.db")).unwrap(), bytes);
}

/// The case `storage-synced-db`.
#[test]
fn a_database_cut_short_beside_a_conflicted_copy_is_named_and_rebuilt() {
    let home = lived_in();
    fs::copy(home.store("state.db"), home.store("state (conflicted copy).db")).unwrap();
    rewrite(&home.store("state.db"), cut_in_half);
    let files = home.files();
    assert!(home.run(&["read", &id("n.md")]).fails("backend_unavailable").contains("state.db"));
    let repair = home.run(&["doctor", "--repair"]);
    assert!(repair.ok().contains("rebuilt state.db") && repair.stderr.contains("conflicted copy"), "{repair:?}");
    assert_eq!((home.notes(), home.files()), (files.clone(), files));
    assert_eq!(text_of(&home.file("n.md")), "unsealed\n");
}

#[test]
fn the_doctor_warns_of_a_synced_folder() {
    for (dir, synced) in [("Dropbox/s", true), ("Library/Mobile Documents/s", true), ("Documents/s", false)] {
        let scratch = Scratch::new();
        scratch.run(&["init", "ada", "--store-dir", dir]).ok();
        let doctor = scratch.run(&["doctor"]);
        doctor.ok();
        assert_eq!(doctor.stderr.contains("synced folder"), synced, "{doctor:?}");
    }
}
