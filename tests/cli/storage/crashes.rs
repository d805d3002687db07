//! A writer that is killed, or whose disk fails, at every step.

use soulfs_door::{Change, Request, Revision};

use super::home::{BATCH, Home, Notes, after_batch, files_below, id};
use super::strace::{Job, Step};
use crate::support::Ran;

const KILL: &str = "signal=KILL";
const ERRORS: [&str; 2] = ["error=ENOSPC", "error=EIO"];
const WRITE: Job<'_> = Job(&["batch", "--request-id", "victim", "--json"], BATCH);

/// Breaks `job` at each step on a fresh copy of `template`, and has `check` look at what is left.
fn at_each(template: &Home, job: Job<'_>, steps: &[Step], fault: &str, check: impl Fn(&Home, &Ran)) {
    assert!(steps.len() > 3, "strace saw too little");
    for step in steps {
        let home = template.copy();
        let ran = job.broken_at(&home, step, fault);
        assert!(ran.status != Some(101) && (ran.status.is_none() == (fault == KILL)), "{ran:?}");
        check(&home, &ran);
    }
    println!("{} steps with {fault}", steps.len());
}

/// Whether the run says that its batch was applied; `None` if it could not know.
fn claim(ran: &Ran) -> Option<bool> {
    match ran.status? {
        0 => Some(true),
        _ if ran.text().contains("\"outcome_unknown\"") => None,
        _ => {
            // SQLite answers any failure to open a file for writing by opening it read-only.
            let codes = ["\"io_error\"", "\"backend_unavailable\"", "\"read_only\""];
            assert!(codes.iter().any(|code| ran.text().contains(code)), "{}", ran.text());
            Some(false)
        }
    }
}

/// Checks that the job happened wholly or not at all, and as it said. Gives which.
fn applied(home: &Home, ran: &Ran, before: &Notes, after: &Notes) -> bool {
    let applied = home.notes() == *after;
    home.assert_sound(if applied { after } else { before });
    assert!(claim(ran).is_none_or(|claim| claim == applied), "{ran:?}");
    applied
}

fn break_a_write(faults: &[&str]) {
    let template = Home::new();
    let (before, mut requests) = (template.notes(), template.requests());
    let (after, steps) = (after_batch(&before), WRITE.changes(&template));
    requests.push("victim".into());
    for fault in faults {
        at_each(&template, WRITE, &steps, fault, |home, ran| {
            // On a copy, so that the retry too meets the store as the writer left it.
            let applied = applied(&home.copy(), ran, &before, &after);
            assert_eq!(WRITE.run(home).json()["replayed"], applied);
            assert_eq!(home.files(), after);
            assert_eq!(home.requests(), requests);
        });
    }
}

#[test]
#[ignore = "needs strace"]
fn a_write_killed_at_any_step_is_whole_or_absent_and_its_retry_applies_once() {
    break_a_write(&[KILL]);
}

#[test]
#[ignore = "needs strace"]
fn a_write_whose_disk_fails_at_any_step_says_truly_what_happened() {
    break_a_write(&ERRORS);
}

#[test]
#[ignore = "needs strace"]
fn a_recovery_killed_at_any_step_can_be_recovered() {
    let template = Home::new();
    let after = after_batch(&template.notes());
    let first_move = WRITE.changes(&template).into_iter().find(|step| step.line.starts_with("rename")).unwrap();
    WRITE.broken_at(&template, &first_move, KILL);
    at_each(&template, WRITE, &WRITE.distinct_changes(&template), KILL, |home, _| home.assert_sound(&after));
}

#[test]
#[ignore = "needs strace"]
fn a_folder_store_write_broken_at_any_step_is_whole_or_absent() {
    let (template, note) = (Home::on("folder"), id("n.md"));
    let (before, job) = (template.notes(), Job(&["append", &note, "--json"], "once\n"));
    let mut after = before.clone();
    after.insert("n.md".into(), "v1\nonce\n".into());
    for fault in [KILL, ERRORS[0], ERRORS[1]] {
        at_each(&template, job, &job.changes(&template), fault, |home, ran| {
            if !applied(home, ran, &before, &after) {
                job.run(home).ok();
                home.assert_sound(&after);
            }
        });
    }
}

#[test]
#[ignore = "needs strace and git"]
fn a_seal_broken_at_any_step_of_it_or_of_its_pack_merge_loses_nothing() {
    let template = Home::new();
    let pack_files = |home: &Home| files_below(&home.store("history.git/objects/pack")).len();
    while pack_files(&template) < 2 * 8 {
        template.feed(&["append", &id("n.md")], "more\n").ok();
        template.run(&["seal"]).ok();
    }
    WRITE.run(&template).ok();
    // These would be swept away, or not, depending on how slowly the test runs.
    std::fs::remove_dir_all(template.store("work")).unwrap();
    let (notes, history) = (template.notes(), template.history("n.md"));
    let seal = Job(&["seal", "--label", "mark"], "");
    let steps = seal.distinct_changes(&template);
    assert!(steps.iter().any(|step| step.line.starts_with("unlink") && step.line.contains(".pack")), "no merge");
    for fault in [KILL, ERRORS[0]] {
        at_each(&template, seal, &steps, fault, |home, _| {
            home.assert_sound(&notes);
            seal.run(home).ok();
            assert_eq!(home.history("n.md"), history);
            let mut fsck = std::process::Command::new("git");
            fsck.arg("--git-dir").arg(home.store("history.git")).args(["fsck", "--strict", "mark"]);
            Ran::of(fsck, b"").ok();
            assert!(pack_files(home) <= 2 * 9);
        });
    }
}

fn break_a_migration(from: &str, to: &[&str], fault: &str) {
    let template = Home::on(from);
    let args = [&["store", "migrate", "--store-dir", "new", "--to"], to].concat();
    let migrate = Job(&args, "");
    let mut notes = template.notes();
    notes.insert("meanwhile.md".into(), "kept\n".into());
    at_each(&template, migrate, &migrate.distinct_changes(&template), fault, |home, _| {
        home.write("meanwhile.md", "kept\n");
        if home.door().store().unwrap().generation == 1 {
            migrate.run(home).ok();
        }
        assert_eq!(home.door().store().unwrap().generation, 2);
        home.assert_sound(&notes);
    });
}

#[test]
#[ignore = "needs strace"]
fn a_migration_to_a_delta_store_killed_at_any_step_can_be_repeated() {
    break_a_migration("folder", &["delta"], KILL);
}

#[test]
#[ignore = "needs strace"]
fn a_migration_with_history_whose_disk_fails_at_any_step_can_be_repeated() {
    break_a_migration("delta", &["delta"], ERRORS[0]);
}

#[test]
#[ignore = "needs strace"]
fn a_migration_to_a_folder_store_killed_at_any_step_can_be_repeated() {
    break_a_migration("delta", &["folder", "--drop-history"], KILL);
}

#[test]
#[ignore = "needs strace"]
fn a_repair_killed_at_any_step_can_be_repeated() {
    let template = Home::new();
    WRITE.run(&template).ok();
    template.run(&["seal"]).ok();
    // No deletion: one that looks like a save under way is looked at again, and the steps would vary.
    template.write("n.md", "unsealed\n");
    let (notes, repair) = (template.notes(), Job(&["doctor", "--repair"], ""));
    std::fs::write(template.store("state.db"), "").unwrap();
    at_each(&template, repair, &repair.distinct_changes(&template), KILL, |home, _| {
        repair.run(home).ok();
        home.assert_sound(&notes);
    });
}

#[test]
#[ignore = "needs strace"]
fn a_write_killed_in_the_seal_that_it_sets_off_is_whole_or_absent() {
    let template = Home::new();
    let door = template.door();
    while door.unsealed().unwrap() < Some(256) {
        let change = Change::append(id("log.md").parse().unwrap(), "x");
        door.vault().write_batch(&Request::new("me").unwrap(), &[change]).unwrap();
    }
    drop(door);
    std::fs::remove_dir_all(template.store("work")).unwrap();
    let before = template.notes();
    let (after, steps) = (after_batch(&before), WRITE.distinct_changes(&template));
    at_each(&template, WRITE, &steps, KILL, |home, ran| {
        let applied = applied(home, ran, &before, &after);
        assert_eq!(WRITE.run(home).json()["replayed"], applied);
        assert_eq!(home.door().unsealed().unwrap(), Some(1));
    });
}

#[test]
#[ignore = "needs strace"]
fn a_held_change_survives_a_kill_at_any_step_of_a_write_an_accept_or_a_discard() {
    let (template, note) = (Home::holding(), id("n.md"));
    template.write("n.md", "one\ntwo\nthree\n");
    let by_hand = "ONE\ntwo\nthree\n";
    template.save_by_hand("n.md", by_hand);
    let (committed, revision) = (template.notes(), Revision::of(by_hand.as_bytes()).to_string());
    let discard = Job(&["held", "discard", "--all"], "");
    at_each(&template, discard, &discard.distinct_changes(&template), KILL, |home, _| {
        discard.run(home).ok();
        home.assert_sound(&committed);
        assert_eq!(home.run(&["read", &note, "--rev", &revision]).ok(), by_hand);
    });

    let write = Job(&["append", &note, "--request-id", "victim"], "four\n");
    let accept = Job(&["held", "accept", "--all", "--request-id", "accept"], "");
    let mut merged = committed.clone();
    merged.insert("n.md".into(), format!("{by_hand}four\n"));
    for job in [write, accept] {
        at_each(&template, job, &job.distinct_changes(&template), KILL, |home, _| {
            write.run(home).ok();
            assert!(home.held().len() <= 1);
            accept.run(home).ok();
            home.assert_sound(&merged);
        });
        job.run(&template).ok();
    }
}

#[test]
#[ignore = "needs strace"]
fn a_large_batch_is_whole_or_absent_whichever_of_its_threads_is_broken() {
    let template = Home::new();
    let (before, mut after) = (template.notes(), template.notes());
    let added: Notes = (0..300).map(|n| (format!("{}/{n}.md", ["core", "many"][n / 200]), format!("{n}\n"))).collect();
    let puts = added.iter().map(|(path, text)| serde_json::json!({"op": "put", "id": id(path), "text": text}));
    let batch = serde_json::json!({"changes": puts.collect::<Vec<_>>()}).to_string();
    after.extend(added);
    let job = Job(WRITE.0, &batch);
    // Each of these calls is made by one thread only, since strace counts them by thread.
    let wanted = [
        ("write(", "-150-0>"),
        ("write(", "/299.md>"),
        ("fsync(", "-wal>"),
        ("renameat2(", "/new/0\""),
        ("renameat2(", "-150-0\""),
    ];
    let mut steps = job.changes(&template);
    steps.retain(|step| wanted.iter().any(|(call, file)| step.line.starts_with(call) && step.line.contains(file)));
    for fault in [KILL, ERRORS[0]] {
        at_each(&template, job, &steps, fault, |home, ran| {
            let applied = applied(home, ran, &before, &after);
            assert_eq!(job.run(home).json()["replayed"], applied);
            assert_eq!(home.files(), after);
        });
    }
}
