//! Moving the store.

use std::fs;
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};

use soulfs_door::{Change, Request};

use super::home::{BATCH, Home, STORES, id, text_of};
use super::strace::Job;
use crate::support::Ran;

fn migrate(home: &Home, to: &[&str]) -> Ran {
    home.run(&[&["store", "migrate", "--to"], to].concat())
}

/// Every id, revision and bundle digest.
fn fingerprint(home: &Home) -> [String; 4] {
    let list = |vault| home.run(&["ls", vault, "--json"]).ok();
    [list("soul://ada"), list("soul://shared"), list("soul://guest-souls/kit"), home.run(&["probe"]).ok()]
}

#[test]
fn folder_to_delta_to_folder_keeps_every_id_revision_and_digest() {
    let home = Home::on("folder");
    home.run(&["init", "kit", "--guest"]).ok();
    home.feed(&["write", &id("bytes.md")], b"\xff\x00\r\n").ok();
    home.write("empty.md", "");
    home.save_by_hand("core/cafe\u{301}.md", "in NFD\n");
    home.save_by_hand("images/map.png", "an attachment");
    let (before, files, old) = (fingerprint(&home), home.files(), home.copy());
    for to in [&["delta"][..], &["folder", "--drop-history"]] {
        migrate(&home, to).ok();
        assert_eq!(fingerprint(&home), before);
        assert_eq!(text_of(&home.file("images/map.png")), "an attachment");
        home.run(&["doctor"]).ok();
    }
    let shown = home.run(&["store", "show", "--json"]).json();
    assert_eq!((shown["generation"].as_u64(), shown["retired"].as_array().unwrap().len()), (Some(3), 2));
    home.write("n.md", "only in the new store\n");
    fs::copy(old.path("home/record.toml"), home.path("home/record.toml")).unwrap();
    assert_eq!(home.files(), files);
}

#[test]
fn no_write_is_lost_meanwhile_from_processes_or_from_a_long_lived_door() {
    let home = Home::on("folder");
    let (door, done) = (home.door(), AtomicBool::new(false));
    let by_process = |line: &str| drop(home.feed(&["append", &id("process.md")], line).ok());
    let by_door = |line: &str| {
        let change = Change::append(id("door.md").parse().unwrap(), line);
        door.vault().write_batch(&Request::new("door").unwrap(), &[change]).unwrap();
    };
    let keep_writing = |append: &dyn Fn(&str)| {
        let mut written = String::new();
        loop {
            let (last, line) = (done.load(SeqCst), format!("{}\n", written.len()));
            append(&line);
            written += &line;
            if last {
                return written;
            }
            std::thread::sleep(std::time::Duration::from_millis(5));
        }
    };
    std::thread::scope(|scope| {
        let writers = [scope.spawn(|| keep_writing(&by_process)), scope.spawn(|| keep_writing(&by_door))];
        let runs = [migrate(&home, &["delta"]), migrate(&home, &["folder", "--drop-history"])];
        done.store(true, SeqCst);
        runs.iter().for_each(|ran| drop(ran.ok()));
        let written = writers.map(|writer| writer.join().unwrap());
        assert_eq!([home.read("process.md"), home.read("door.md")], written);
    });
}

#[test]
#[ignore = "needs strace"]
fn what_is_written_or_saved_by_hand_during_the_copy_comes_along() {
    for store in STORES {
        let (home, job) = (Home::on(store), Job(&["store", "migrate", "--to", "delta", "--store-dir", "new"], ""));
        let sealing = job.changes(&home).into_iter().find(|step| step.line.contains("refs/heads/main")).unwrap();
        let saved = ["n.md", "late/new.md", "late/picture.png"];
        let migration = job.paused_after(&home, &sealing, || {
            saved.iter().for_each(|path| home.save_by_hand(path, "late\n"));
            home.run(&["rm", &id("journal/2026-03-10.md")]).ok();
            home.run(&["init", "bea"]).ok();
        });
        migration.ok();
        assert_eq!(saved.map(|path| text_of(&home.file(path))), ["late\n"; 3]);
        assert!(!home.file("journal").exists());
        home.run(&["card", "--soul", "bea"]).ok();
    }
}

#[test]
#[ignore = "needs strace"]
fn a_change_that_is_set_aside_just_before_the_switch_stops_the_migration() {
    let (home, job) = (Home::holding(), Job(&["store", "migrate", "--to", "folder", "--drop-history"], ""));
    home.save_by_hand("picture.png", "copied after the last look for held changes");
    let copying = job.changes(&home).into_iter().find(|step| step.line.contains(".soulfs-attachment")).unwrap();
    let migration = job.paused_after(&home, &copying, || {
        home.save_by_hand("n.md", "by hand\n");
        home.write("n.md", "agent\n");
    });
    migration.fails("unsupported");
    assert_eq!(home.held(), ["modified n.md"]);
}

#[test]
fn delta_to_delta_keeps_history_events_and_request_ids() {
    let home = Home::new();
    let batch = Job(&["batch", "--request-id", "once", "--json"], BATCH);
    home.run(&["seal"]).ok();
    batch.run(&home).ok();
    home.save_by_hand("MEMORY.md", "by hand\n");
    let past = || (home.history("Projects/moved.md"), home.notes(), home.run(&["events", "ada", "--json"]).ok());
    let before = past();
    migrate(&home, &["delta", "--store-dir", "new"]).ok();
    fs::remove_dir_all(home.store("")).unwrap();
    assert_eq!(batch.run(&home).json()["replayed"], true);
    assert_eq!(past(), before);
    home.assert_sound(&before.1);
}

#[test]
fn a_migration_that_would_lose_or_overwrite_something_is_refused() {
    let home = Home::new();
    let record = text_of(&home.path("home/record.toml"));
    home.put("taken/file.txt", "mine");
    assert!(migrate(&home, &["folder"]).fails("unsupported_capability").contains("--drop-history"));
    migrate(&home, &["delta"]).fails("invalid_config");
    for dir in ["taken", "home/store/inner", "home", ".", "home/bundles/x"] {
        migrate(&home, &["delta", "--store-dir", dir]).fails("invalid_config");
    }
    home.save_by_hand("Ada.md", "");
    assert!(migrate(&home, &["delta", "--store-dir", "new"]).fails("unsupported").contains("Ada.md"));
    assert_eq!(text_of(&home.path("home/record.toml")), record);
}

#[test]
fn the_copy_left_by_a_failed_migration_stays_fenced() {
    let home = Home::on("folder");
    let identity = home.read("Ada.md");
    home.save_by_hand("Ada.md", "---\nload: [oops\n---\n");
    migrate(&home, &["delta", "--store-dir", "abandoned"]).fails("invalid_identity");
    assert_eq!(home.door().store().unwrap().generation, 1);
    home.save_by_hand("Ada.md", &identity);
    assert!(home.path("abandoned/notes/ada/n.md").exists());
    for to in [&["delta"][..], &["folder", "--drop-history"]] {
        migrate(&home, to).ok();
        assert_eq!(home.run(&["fence", "abandoned/notes/ada/n.md"]).ok().trim(), "inside");
    }
}

#[test]
fn repeating_a_failed_migration_destroys_nothing_that_was_put_in_its_folder_since() {
    let home = Home::on("folder");
    let identity = home.read("Ada.md");
    home.save_by_hand("Ada.md", "---\nload: [oops\n---\n");
    migrate(&home, &["folder", "--store-dir", "souls"]).fails("invalid_identity");
    home.save_by_hand("Ada.md", &identity);
    fs::remove_dir_all(home.path("souls")).unwrap();
    let own = home.put("souls/ada/own.md", "mine");
    migrate(&home, &["folder", "--store-dir", "souls"]).fails("invalid_config");
    assert_eq!(text_of(&own), "mine");
}

#[test]
fn delta_to_delta_keeps_commits_labels_and_the_cursors_that_a_repair_refused() {
    let home = Home::new();
    home.run(&["seal", "--label", "early"]).ok();
    fs::remove_file(home.store("state.db")).unwrap();
    home.run(&["doctor", "--repair"]).ok();
    home.feed(&["write", "soul://shared/between.md"], "another vault\n").ok();
    home.write("n.md", "v2\n");
    home.run(&["seal", "--label", "nested/late"]).ok();
    fs::write(home.store("history.git/refs/tags/foreign"), format!("{}\n", "1".repeat(40))).unwrap();
    let ran = migrate(&home, &["delta", "--store-dir", "new"]);
    ran.ok();
    assert!(format!("{ran:?}").contains("foreign"));
    for name in ["heads/main", "tags/early", "tags/nested/late"] {
        let commit = |store: &str| text_of(&home.path(&format!("{store}/history.git/refs/{name}")));
        assert_eq!(commit("new"), commit("home/store"));
    }
    home.run(&["events", "ada", "--since", "1"]).fails("invalid_range");
}

#[test]
fn a_repeat_never_brings_back_what_the_old_store_has_lost_since() {
    for store in STORES {
        let home = Home::on(store);
        home.run(&["init", "bea"]).ok();
        // Fails the first attempt at its very end.
        let obstacle = home.put("home/retired", "");
        migrate(&home, &["delta", "--store-dir", "new"]).fails("io_error");
        fs::remove_file(obstacle).unwrap();
        if store == "folder" {
            fs::remove_dir_all(home.store("bea")).unwrap();
        } else {
            home.write("n.md", "unsealed\n");
            let obstacle = home.put("home/retired", "");
            migrate(&home, &["delta", "--store-dir", "new"]).fails("io_error");
            fs::remove_file(obstacle).unwrap();
            fs::remove_file(home.store("state.db")).unwrap();
            home.run(&["doctor", "--repair"]).ok();
        }
        assert!(migrate(&home, &["delta", "--store-dir", "new"]).fails("backend_unavailable").contains("no longer"));
        migrate(&home, &["delta", "--store-dir", "newer"]).ok();
    }
}

#[test]
fn the_doctor_names_notes_saved_in_a_retired_store_until_they_are_brought_over() {
    for store in STORES {
        let home = Home::on(store);
        let old = home.file("");
        migrate(&home, &["delta", "--store-dir", "home/new"]).ok();
        home.write("MEMORY.md", "only in the new store\n");
        home.copy().assert_sound(&home.notes());
        let saved = ["n.md", "added.md"];
        saved.iter().for_each(|path| fs::write(old.join(path), "too late\n").unwrap());
        let warnings = home.run(&["doctor", "--json"]).json()["warnings"].to_string();
        assert!(saved.iter().all(|path| warnings.contains(path)) && !warnings.contains("MEMORY"), "{warnings}");
        saved.iter().for_each(|path| home.save_by_hand(path, "too late\n"));
        home.assert_sound(&home.notes());
    }
}

#[test]
#[ignore = "needs strace"]
fn a_repeat_syncs_attachments_and_the_notes_that_it_finds_copied_before_it_switches() {
    let (home, job) = (Home::on("folder"), Job(&["store", "migrate", "--to", "folder", "--store-dir", "home/new"], ""));
    home.save_by_hand("images/map.png", "an attachment");
    let first_sync = job.changes(&home).into_iter().find(|it| it.line.starts_with("fsync") && it.line.contains(".md>"));
    job.broken_at(&home, &first_sync.unwrap(), "signal=KILL");
    let steps = job.changes(&home);
    let switch = steps.iter().position(|step| step.line.contains("record.toml")).unwrap();
    for synced in ["new/ada/n.md>", "new/ada/images>"] {
        assert!(steps[..switch].iter().any(|it| it.line.starts_with("fsync") && it.line.contains(synced)), "{synced}");
    }
}

#[test]
fn a_follower_of_events_goes_on_with_the_history_and_stops_without_it() {
    let home = Home::on("delta");
    let door = soulfs_door::Door::open(&home.home(), &Default::default()).unwrap();
    let mut events = door.vault().events(&"ada".parse().unwrap(), 0).unwrap();
    let last = events.by_ref().last().unwrap().unwrap().seq;
    migrate(&home, &["delta", "--store-dir", "whole"]).ok();
    home.write("kept.md", "");
    assert_eq!(events.next().unwrap().unwrap().seq, last + 1);
    migrate(&home, &["delta", "--store-dir", "bare", "--drop-history"]).ok();
    (0..=last).for_each(|number| home.write(&format!("new-{number}.md"), ""));
    assert_eq!(events.next().unwrap().unwrap_err().code(), soulfs_door::ErrorCode::InvalidRange);
}
