//! What was not synced comes back empty, missing, zeroed or old, under a new boot id.

use std::fs;
use std::path::Path;

use super::home::{BATCH, Home, Notes, after_batch, copy_tree, files_below, id, text_of};
use super::strace::Job;

const UNSYNCED: [&str; 3] = ["n.md", "new/deep/note.md", "Projects/moved.md"];

/// A sealed home, with a copy of its files in `synced`, that then got two more batches.
fn with_unsynced_batches() -> (Home, Notes) {
    let home = Home::new();
    home.run(&["seal"]).ok();
    copy_tree(&home.file(""), &home.path("home/synced"));
    home.write("n.md", "v2\n");
    let notes = after_batch(&home.notes());
    home.feed(&["batch"], BATCH).ok();
    (home, notes)
}

fn damage_unsynced(home: &Home, damage: fn(&Path)) {
    UNSYNCED.iter().map(|path| home.file(path)).chain(files_below(&home.store("work"))).for_each(|it| damage(&it));
}

fn zero(file: &Path) {
    fs::write(file, vec![0; fs::read(file).unwrap().len()]).unwrap();
}

/// Each way in which a mark can come back.
const MARKS: [fn(&Home); 3] = [
    Home::reboot,
    |home| fs::remove_file(home.store("locks/vault.ada")).unwrap(),
    |home| zero(&home.store("locks/vault.ada")),
];

#[test]
fn empty_missing_and_old_files_are_restored_and_reported() {
    let (template, notes) = with_unsynced_batches();
    let requests = template.requests();
    let losses: [fn(&Home); 3] = [
        |home| damage_unsynced(home, |file| fs::write(file, "").unwrap()),
        |home| damage_unsynced(home, |file| fs::remove_file(file).unwrap()),
        |home| {
            fs::remove_dir_all(home.file("")).unwrap();
            copy_tree(&home.path("home/synced"), &home.file(""));
        },
    ];
    for (lose, lose_mark) in losses.iter().flat_map(|lose| MARKS.map(|mark| (lose, mark))) {
        let home = template.copy();
        // The power may well fail again before anything is synced.
        for _ in 0..2 {
            lose(&home);
            lose_mark(&home);
            let ran = home.run(&["read", &id("n.md")]);
            assert_eq!(ran.ok(), "v2\nonce\n");
            assert!(ran.stderr.contains("restored"), "{}", ran.stderr);
        }
        home.assert_sound(&notes);
        assert_eq!(home.requests(), requests);
    }
}

#[test]
fn zeroed_files_are_held_and_never_adopted_even_after_a_seal() {
    let (template, notes) = with_unsynced_batches();
    for lose_mark in MARKS {
        let home = template.copy();
        damage_unsynced(&home, zero);
        lose_mark(&home);
        home.run(&["seal"]).ok();
        assert_eq!(home.notes(), notes);
        assert_eq!(home.held(), ["modified Projects/moved.md", "modified n.md", "modified new/deep/note.md"]);
        home.run(&["held", "discard", "--all"]).ok();
        home.assert_sound(&notes);
        assert_eq!(home.requests(), template.requests());
    }
}

#[test]
fn a_restart_casts_no_doubt_on_synced_files_or_on_later_edits() {
    let (home, _) = with_unsynced_batches();
    home.reboot();
    home.save_by_hand("MEMORY.md", "synced, then edited\n");
    assert_eq!(home.read("MEMORY.md"), "synced, then edited\n");
    home.save_by_hand("n.md", "edited after the check\n");
    assert_eq!(home.read("n.md"), "edited after the check\n");
}

#[test]
fn an_adopted_edit_that_the_editor_never_synced_is_restored() {
    let home = Home::new();
    home.run(&["seal"]).ok();
    home.save_by_hand("n.md", "by hand\n");
    let notes = home.notes();
    home.save_by_hand("n.md", "");
    home.reboot();
    home.assert_sound(&notes);
    assert_eq!(text_of(&home.file("n.md")), "by hand\n");
}

/// The other tests assume that only files in the journal can be lost. This holds the order that makes it so.
#[test]
#[ignore = "needs strace"]
fn a_write_syncs_before_it_answers_and_a_seal_before_it_frees_the_journal() {
    let lines = |job: Job<'_>, home| job.steps(home).into_iter().map(|step| step.line).collect::<Vec<_>>();
    let is_sync_of = |line: &str, name: &str| line.contains("sync(") && line.contains(&format!("{name}>"));
    let is_commit = |line: &String| line.starts_with("pwrite64") && line.contains("state.db-wal>");

    let fresh = Home::new();
    let write = lines(Job(&["batch"], BATCH), &fresh);
    let first_move = write.iter().position(|line| line.starts_with("rename")).unwrap();
    let commit = write[..first_move].iter().rposition(is_commit).unwrap();
    assert!(write[commit..first_move].iter().any(|line| is_sync_of(line, "state.db-wal")), "{write:#?}");

    let (home, _) = with_unsynced_batches();
    let seal = lines(Job(&["seal"], ""), &home);
    let before_freeing = &seal[..seal.iter().position(is_commit).unwrap()];
    for name in UNSYNCED.iter().chain(&["new/deep", "ada/new", "notes/ada", "objects/pack", "refs/heads"]) {
        assert!(before_freeing.iter().any(|line| is_sync_of(line, name)), "{name}: {before_freeing:#?}");
    }
}
