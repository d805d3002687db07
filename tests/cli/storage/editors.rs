//! An editor's save that races a write to the same note is never lost.

use std::fs::{self, File};
use std::io::Write;
use std::path::Path;
use std::time::Duration;

use super::home::{Home, STORES, files_below, id, text_of};
use super::strace::Job;

const SAVE: &str = "the editor's save\n";

fn save_by_rename(file: &Path, text: &str) {
    let temporary = file.with_file_name(".editor.tmp");
    fs::write(&temporary, text).unwrap();
    fs::rename(temporary, file).unwrap();
}

fn save_in_place(file: &Path, text: &str) {
    fs::write(file, text).unwrap();
}

/// Whether the owner can get at `text`: in a file, in the history of `n.md`, or as a held change.
fn survives(home: &Home, text: &str) -> bool {
    let keeps_history = home.store("state.db").exists();
    home.files().values().any(|file| file.contains(text))
        || (keeps_history && home.history("n.md").iter().any(|revision| revision.contains(text)))
        || home.run(&["held", "show", &id("n.md")]).text().contains(text)
}

fn race_at_every_step(store: &str, save: fn(&Path, &str)) {
    let (template, note, other) = (Home::on(store), id("n.md"), id("other.md"));
    // Without this, a save that comes just before `rm` looks is one that it was asked to delete.
    let (v1, mut races) = (soulfs_door::Revision::of(b"v1\n").to_string(), 0);
    for args in [&["append", &note][..], &["rm", &note, "--expect", &v1], &["mv", &note, &other]] {
        let job = Job(args, "agent\n");
        let near = ["n.md", "other.md", "/work/ada/", ".soulfs-", "sync("];
        for step in job.steps(&template).iter().filter(|step| near.iter().any(|it| step.line.contains(it))) {
            let home = template.copy();
            let ran = job.paused_after(&home, step, || save(&home.file("n.md"), SAVE));
            if ran.status != Some(0) {
                ran.fails("revision_conflict");
            }
            assert!(survives(&home, SAVE), "{ran:?}");
            races += 1;
        }
    }
    assert!(races > 10);
    println!("{races} races");
}

#[test]
#[ignore = "needs strace"]
fn a_save_by_rename_after_any_step_of_a_write_survives() {
    STORES.iter().for_each(|store| race_at_every_step(store, save_by_rename));
}

#[test]
#[ignore = "needs strace"]
fn a_save_in_place_after_any_step_of_a_write_survives() {
    STORES.iter().for_each(|store| race_at_every_step(store, save_in_place));
}

/// The write is killed having just displaced a save that it has not looked at yet.
#[test]
#[ignore = "needs strace"]
fn a_save_that_a_killed_write_displaced_survives_the_next_write() {
    for store in STORES {
        let (home, note) = (Home::on(store), id("n.md"));
        let job = Job(&["append", &note], "agent\n");
        let steps = job.steps(&home);
        let exchange = steps.iter().position(|step| step.line.contains("RENAME_EXCHANGE")).unwrap();
        let mut editor = File::options().append(true).open(home.file("n.md")).unwrap();
        job.broken_at(&home, &steps[exchange + 1], "signal=KILL");
        editor.write_all(SAVE.as_bytes()).unwrap();
        drop(editor);
        home.write("unrelated.md", "x\n");
        assert!(survives(&home, SAVE), "{store}");
        assert!(home.run(&["doctor"]).stderr.contains("warning"), "{store}");
    }
}

#[test]
fn saves_beside_a_busy_writer_all_survive() {
    for (store, save) in STORES.iter().flat_map(|store| [save_by_rename, save_in_place].map(|save| (store, save))) {
        let home = Home::on(store);
        let file = home.file("n.md");
        for round in 0..6 {
            let text = format!("save {round}\n");
            std::thread::scope(|scope| {
                scope.spawn(|| home.feed(&["append", &id("n.md")], "agent\n"));
                std::thread::sleep(Duration::from_millis(3 * round));
                save(&file, &text);
            });
            assert!(survives(&home, &text), "{store}, round {round}");
        }
    }
}

/// Opens `n.md` as an editor does, lets `meanwhile` happen, and only then saves.
fn save_slowly(home: &Home, meanwhile: impl FnOnce()) {
    let mut editor = File::options().append(true).open(home.file("n.md")).unwrap();
    meanwhile();
    editor.write_all(SAVE.as_bytes()).unwrap();
    drop(editor);
    assert!(survives(home, SAVE));
}

#[test]
fn a_save_through_a_descriptor_held_across_a_write_and_a_seal_is_held() {
    let home = Home::new();
    save_slowly(&home, || {
        home.write("n.md", "agent\nv1\n");
        home.run(&["seal"]).ok();
    });
    assert_eq!(home.held(), ["modified n.md"]);
    home.run(&["held", "accept", "--all"]).ok();
    assert_eq!(home.read("n.md"), format!("agent\nv1\n{SAVE}"));
    assert_eq!(home.held(), [""; 0]);
}

#[test]
fn a_save_through_a_descriptor_held_across_a_discard_is_held() {
    let home = Home::holding();
    home.save_by_hand("n.md", "draft\n");
    save_slowly(&home, || drop(home.run(&["held", "discard", "--all"]).ok()));
}

#[test]
#[cfg(target_os = "linux")]
fn a_folder_store_yields_to_an_editor_that_has_the_file_open() {
    let home = Home::on("folder");
    save_slowly(&home, || drop(home.feed(&["append", &id("n.md")], "agent\n").fails("revision_conflict").to_owned()));
    assert_eq!(text_of(&home.file("n.md")), format!("v1\n{SAVE}"));
}

#[test]
#[cfg(target_os = "linux")]
#[ignore = "needs 11 seconds"]
fn a_displaced_file_outlives_its_grace_while_an_editor_has_it_open() {
    let home = Home::new();
    save_slowly(&home, || {
        home.write("n.md", "agent\n");
        std::thread::sleep(Duration::from_secs(11));
        home.run(&["seal"]).ok();
    });
    home.run(&["seal"]).ok();
    assert!(files_below(&home.store("work")).is_empty());
    assert!(survives(&home, SAVE));
}

/// The case `notes-editor-save`.
#[test]
fn a_save_that_moves_the_old_file_away_is_an_edit_and_no_deletion() {
    let home = Home::new();
    assert_eq!(home.read("n.md"), "v1\n");
    fs::rename(home.file("n.md"), home.file("n.md~")).unwrap();
    home.save_by_hand("n.md", "v2\n");
    fs::remove_file(home.file("n.md~")).unwrap();
    home.run(&["edit", &id("n.md"), "--old", "v2", "--new", "v3", "--actor", "agent"]).ok();
    let history = home.history("n.md");
    assert!(history[0].ends_with(": v1\n"));
    assert_eq!(history[1..], ["outside: v2\n", "agent: v3\n"]);
}

#[test]
#[ignore = "needs strace"]
fn a_save_in_a_folder_that_a_batch_is_about_to_make_survives() {
    let template = Home::new();
    let puts = (0..40).map(|n| serde_json::json!({"op": "put", "id": id(&format!("new/{n}.md")), "text": "agent\n"}));
    let batch = serde_json::json!({"changes": puts.collect::<Vec<_>>()}).to_string();
    let job = Job(&["batch"], &batch);
    let commit =
        job.steps(&template).into_iter().rfind(|step| step.line.starts_with("fsync(") && step.line.contains("-wal>"));
    let home = template.copy();
    job.paused_after(&home, &commit.unwrap(), || home.save_by_hand("new/7.md", SAVE)).ok();
    assert_eq!(home.files().iter().filter(|(path, text)| path.starts_with("new/") && *text == "agent\n").count(), 40);
    assert!(home.run(&["held", "show", &id("new/7.md")]).ok().contains(SAVE));
}
