//! A home that cannot be written: read-only in each state of its database, locked, or full.

use std::fs;
use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};

use serde_json::json;

use super::home::{BATCH, Home, STORES, id, text_of, word};
use super::sandbox::{Sandbox, set_modes};
use super::strace::Job;

const SANDBOXES: [fn(&Home) -> Sandbox<'_>; 2] = [|it| Sandbox::other_user(it), |it| Sandbox::read_only_mount(it)];

/// In each sandbox, on a home that `prepare` made, `check` passes.
fn in_each_sandbox(prepare: impl Fn() -> Home, check: impl Fn(&Home, &Sandbox<'_>)) {
    for enter in SANDBOXES {
        let home = prepare();
        check(&home, &enter(&home));
    }
}

/// Every read command answers as it does for a writer on `twin`, and a write is refused.
fn assert_reads_like(sandbox: &Sandbox<'_>, twin: &Home) {
    let (note, ada) = (id("n.md"), "soul://ada");
    let mut commands = vec![vec!["read", &note], vec!["stat", &note], vec!["ls", ada], vec!["vaults"]];
    commands.extend([vec!["bundle"], vec!["probe"], vec!["doctor"]]);
    if twin.store("state.db").exists() {
        commands.extend([vec!["history", &note], vec!["diff", &note], vec!["events", "ada"]]);
    }
    for args in commands {
        assert_eq!(sandbox.run(&args).ok(), twin.run(&args).ok(), "{args:?}");
    }
    for args in [&["status"][..], &["held"], &["card"], &["store", "show"]] {
        sandbox.run(args).ok();
    }
    sandbox.feed(&["append", &note], "no\n").fails("read_only");
}

fn reads_are_right_after(disturb: impl Fn(&Home)) {
    let prepare = || {
        let home = Home::new();
        disturb(&home);
        home
    };
    in_each_sandbox(prepare, |home, sandbox| assert_reads_like(sandbox, &home.copy()));
}

#[test]
#[ignore = "needs root and mounts"]
fn reads_are_right_on_either_store_as_a_writer_left_it() {
    for store in STORES {
        in_each_sandbox(|| Home::on(store), |home, sandbox| assert_reads_like(sandbox, &home.copy()));
    }
}

#[test]
#[ignore = "needs root and mounts"]
fn reads_are_right_after_a_clean_close() {
    reads_are_right_after(Home::close_database);
}

#[test]
#[ignore = "needs root and mounts"]
fn reads_are_right_after_a_power_loss() {
    reads_are_right_after(|home| {
        home.save_by_hand("n.md", "");
        home.reboot();
    });
}

#[test]
#[ignore = "needs root, mounts and strace"]
fn reads_are_right_after_a_writer_killed_at_any_step() {
    let (template, job) = (Home::new(), Job(&["batch"], BATCH));
    for (step, enter) in job.distinct_changes(&template).iter().zip(SANDBOXES.iter().cycle()) {
        let home = template.copy();
        job.broken_at(&home, step, "signal=KILL");
        let (sandbox, twin) = (enter(&home), home.copy());
        for args in [&["ls", "soul://ada", "--json"][..], &["read", &id("n.md")]] {
            assert_eq!(sandbox.run(args).ok(), twin.run(args).ok());
        }
    }
}

#[test]
#[ignore = "needs root, mounts and strace"]
fn reads_are_right_with_a_wal_of_32_bytes() {
    reads_are_right_after(|home| {
        home.close_database();
        let job = Job(&["batch"], BATCH);
        let steps = job.changes(home);
        let first_sync = steps.iter().find(|step| step.line.contains("sync(") && step.line.contains("-wal>"));
        job.broken_at(home, first_sync.unwrap(), "signal=KILL");
        assert_eq!(fs::metadata(home.store("state.db-wal")).unwrap().len(), 32);
    });
}

#[test]
#[ignore = "needs root and mounts"]
fn a_file_that_differs_from_its_row_gives_the_committed_bytes_and_a_warning() {
    in_each_sandbox(Home::new, |home, sandbox| {
        let twin = home.copy();
        home.save_by_hand("n.md", "by hand\n");
        assert_reads_like(sandbox, &twin);
        assert!(sandbox.run(&["read", &id("n.md")]).stderr.contains("committed state"));
        assert_eq!(home.read("n.md"), "by hand\n");
    });
}

#[test]
#[ignore = "needs root and mounts"]
fn a_wal_with_frames_and_no_index_is_unavailable_until_a_writer_comes() {
    in_each_sandbox(Home::new, |home, sandbox| {
        home.close_database();
        home.write("n.md", "only in the WAL\n");
        fs::remove_file(home.store("state.db-shm")).unwrap();
        sandbox.run(&["read", &id("n.md")]).fails("backend_unavailable");
        home.run(&["status"]).ok();
        assert_eq!(sandbox.run(&["read", &id("n.md")]).ok(), "only in the WAL\n");
    });
}

#[test]
#[ignore = "needs root and mounts"]
fn thousands_of_reads_beside_short_lived_writers_are_never_stale_or_torn() {
    const READS: usize = 1000;
    in_each_sandbox(Home::new, |home, sandbox| {
        let write = |n: usize| {
            // Large enough that checkpoints and seals come often.
            let text = format!("<count {n}>{}\n", " ".repeat(20_000));
            let put = |path| json!({ "op": "put", "id": id(path), "text": text, "expect": "any" });
            home.feed(&["batch"], json!({ "changes": [put("core/a.md"), put("core/b.md")] }).to_string()).ok();
        };
        write(0);
        let acknowledged = AtomicUsize::new(0);
        let read = || {
            for _ in 0..READS / 2 {
                let floor = acknowledged.load(SeqCst);
                let bundle = sandbox.run(&["bundle"]).ok();
                let count = |rest: &str| rest.split_once('>').unwrap().0.parse().unwrap();
                let counts: Vec<usize> = bundle.split("<count ").skip(1).map(count).collect();
                assert!(matches!(counts[..], [a, b] if a == b && a >= floor), "{counts:?} after {floor}");
            }
        };
        std::thread::scope(|scope| {
            let readers = [scope.spawn(read), scope.spawn(read)];
            for n in (1..).take_while(|_| !readers.iter().all(|reader| reader.is_finished())) {
                write(n);
                acknowledged.store(n, SeqCst);
            }
        });
        println!("{READS} reads beside {} writes", acknowledged.load(SeqCst));
    });
}

#[test]
fn a_card_that_cannot_save_gives_commands_that_print_the_same_bundle() {
    let home = Home::new();
    home.write("review/long.md", &"a line of the review checklist\n".repeat(700));
    let identity = ["--preset", "review", "--harness", "codex"];
    let bundle = home.run(&[&["bundle"], &identity[..]].concat()).ok();
    let sandbox = Sandbox::ordinary_owner(&home);
    set_modes(&home.home(), 0o555);
    let card = sandbox.run(&[&["card", "--json"], &identity[..]].concat()).json();
    let (text, command) = (word(&card["text"]), word(&card["command"]));
    assert!(card["path"].is_null() && text.contains("Permission denied"), "{card}");
    assert!(text.lines().any(|line| line == command), "{text}");
    assert_eq!(sandbox.shell(command).ok(), bundle);

    let first_page = text.lines().find(|line| line.contains("| sed -n '1,")).unwrap();
    let size: usize = first_page.rsplit_once(',').unwrap().1.trim_end_matches("p'").parse().unwrap();
    let range = |page: usize| format!("'{},{}p'", page * size + 1, (page + 1) * size);
    assert!(text.contains(&range(1)) && size < bundle.lines().count(), "{text}");
    let pages = (0..).map(|page| sandbox.shell(&first_page.replace(&range(0), &range(page))).ok());
    assert_eq!(pages.take_while(|page| !page.is_empty()).collect::<String>(), bundle);

    set_modes(&home.home(), 0o755);
    sandbox.feed(&["append", &id("review/long.md")], "more\n").ok();
    sandbox.shell(command).fails("bundle_changed");
}

#[test]
fn a_card_that_cannot_save_points_at_a_file_only_if_its_bytes_match() {
    let home = Home::new();
    let saved = home.run(&["card", "--json"]).json()["path"].clone();
    let sandbox = Sandbox::ordinary_owner(&home);
    let path_when_read_only = || {
        set_modes(&home.home(), 0o555);
        let card = sandbox.run(&["card", "--json"]).json();
        set_modes(&home.home(), 0o755);
        card["path"].clone()
    };
    assert_eq!(path_when_read_only(), saved);
    fs::write(word(&saved), text_of(word(&saved).as_ref()).replace("Ada", "Eve")).unwrap();
    assert!(path_when_read_only().is_null());
}

/// The case `storage-wal-read-only`.
#[test]
fn a_closed_database_in_a_read_only_folder_is_read_and_not_written() {
    let home = Home::new();
    home.close_database();
    let owner = Sandbox::ordinary_owner(&home);
    owner.shell("chmod 555 home/store").ok();
    assert_eq!(owner.run(&["read", &id("n.md")]).ok(), "v1\n");
    assert!(owner.feed(&["write", &id("n.md"), "--force"], "y\n").fails("read_only").contains("store's folder"));
    assert_eq!(text_of(&home.file("n.md")), "v1\n");
}

/// The case `storage-git-read-only`.
#[test]
fn a_write_beside_a_read_only_git_is_saved_and_recorded_later() {
    let home = Home::new();
    let owner = Sandbox::ordinary_owner(&home);
    set_modes(&home.store("history.git"), 0o555);
    let edit = owner.run(&["edit", &id("n.md"), "--old", "v1", "--new", "v2"]);
    edit.ok();
    assert!(edit.stderr.contains("history is pending"), "{edit:?}");
    assert_eq!(text_of(&home.file("n.md")), "v2\n");
    owner.run(&["seal"]).fails("read_only");
    set_modes(&home.store("history.git"), 0o755);
    assert_ne!(owner.run(&["seal", "--json"]).json()["sealed"], 0);
    owner.run(&["doctor"]).ok();
}

/// The case `storage-sqlite-busy`. The lock outlasts the reads, so one that waited for it would fail.
#[test]
fn reads_do_not_wait_for_a_write_lock_on_the_database() {
    let home = Home::new();
    let other = rusqlite::Connection::open(home.store("state.db")).unwrap();
    other.execute_batch("BEGIN IMMEDIATE").unwrap();
    assert_eq!(home.read("n.md"), "v1\n");
    home.run(&["card"]).ok();
    home.run(&["status"]).ok();
}

#[test]
#[ignore = "needs root and mounts"]
fn a_full_disk_gives_a_named_error_and_keeps_the_old_bytes() {
    let (note, large) = (id("n.md"), "x".repeat(40_000));
    for store in STORES {
        let home = Home::on(store);
        let disk = Sandbox::small_disk(&home);
        let file = home.file("n.md");
        assert!(disk.shell("cat /dev/zero > home/filler").stderr.contains("No space"));
        // Space comes back a little at a time, so that the write runs out of it at one step after another.
        let mut refusals = 0;
        loop {
            let write = disk.feed(&["write", &note, "--force"], &large);
            if write.status == Some(0) {
                break;
            }
            assert!(write.fails("io_error").contains("space"), "{write:?}");
            assert_eq!(disk.run(&["read", &note]).ok(), "v1\n");
            assert_eq!(disk.shell(&format!("cat '{}'", file.display())).ok(), "v1\n");
            disk.run(&["card"]).ok();
            disk.shell("truncate -s -8192 home/filler").ok();
            refusals += 1;
        }
        assert!(refusals > 3);
        assert_eq!(disk.run(&["read", &note]).ok(), large);
        disk.run(&["doctor"]).ok();
    }
}
