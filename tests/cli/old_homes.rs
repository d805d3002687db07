//! A home or a database that any release wrote opens whole.

use std::fs;
use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::Stdio;

use serde_json::{Value, json};

use crate::fixtures::{column, files_below};
use crate::remote::served::{CLUSTER, Served};
use crate::support::{BINARY, Ran, Scratch};

/// The folders in `tests/homes` that have a `part` of this name.
fn folders_with(part: &str) -> Vec<PathBuf> {
    let entries = fs::read_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/tests/homes")).unwrap();
    let mut kept: Vec<_> = entries.map(|entry| entry.unwrap().path()).filter(|path| path.join(part).exists()).collect();
    kept.sort();
    assert!(!kept.is_empty());
    kept
}

/// A copy of each home in `tests/homes`, and the folder that it came from.
pub(crate) fn homes() -> Vec<(Scratch, PathBuf)> {
    folders_with("home").into_iter().map(|kept| (copy(&kept), kept)).collect()
}

/// The URL of a new database for each dump in `tests/homes`, and the folder that it came from.
fn databases() -> Vec<(String, PathBuf)> {
    let restore = |kept: PathBuf| {
        let url = CLUSTER.database();
        let mut psql = CLUSTER.program("psql");
        psql.args(["-X", "-v", "ON_ERROR_STOP=1", &url]).stdin(fs::File::open(kept.join("dump.sql")).unwrap());
        let output = psql.output().unwrap();
        assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
        (url, kept)
    };
    folders_with("dump.sql").into_iter().map(restore).collect()
}

/// The one of format 1.
fn oldest_database() -> (String, PathBuf) {
    databases().swap_remove(0)
}

fn copy(kept: &Path) -> Scratch {
    let scratch = Scratch::new();
    for (path, bytes) in files_below(&kept.join("home")) {
        scratch.put(&format!("home/{path}"), bytes);
    }
    for folder in fs::read_to_string(kept.join("folders")).unwrap().lines() {
        fs::create_dir_all(scratch.home().join(folder)).unwrap();
    }
    // A question lasts a day.
    let mut approvals: Value =
        serde_json::from_slice(&fs::read(kept.join("home/gate/approvals.json")).unwrap()).unwrap();
    for question in approvals["questions"].as_array_mut().unwrap() {
        question["time"] = json!(jiff::Timestamp::now().to_string());
    }
    scratch.put("home/gate/approvals.json", approvals.to_string());
    scratch
}

/// A later version may add fields, and word a reason in its own way.
fn still_says(now: &Value, then: &Value) -> bool {
    match (now, then) {
        (Value::Object(now), Value::Object(then)) => {
            then.iter().all(|(key, then)| now.get(key).is_some_and(|now| key == "reason" || still_says(now, then)))
        }
        (Value::Array(now), Value::Array(then)) => {
            now.len() == then.len() && now.iter().zip(then).all(|(now, then)| still_says(now, then))
        }
        _ => now == then,
    }
}

#[track_caller]
fn assert_answers(scratch: &Scratch, kept: &Path) {
    assert_answers_of(|line| scratch.line(line), kept);
}

#[track_caller]
fn assert_answers_of(soulfs: impl Fn(&str) -> Ran, kept: &Path) {
    let values =
        |text: &str| serde_json::Deserializer::from_str(text).into_iter::<Value>().map(Result::unwrap).collect();
    let answers = fs::read_to_string(kept.join("answers")).unwrap();
    for [line, then] in answers.lines().collect::<Vec<_>>().as_chunks().0 {
        let now = soulfs(&format!("{line} --json")).ok();
        assert!(still_says(&values(&now), &values(then)), "{}: {line}\nnow  {now}\nthen {then}", kept.display());
    }
}

#[test]
fn it_gives_the_answers_that_it_gave_then() {
    for (scratch, kept) in homes() {
        assert_answers(&scratch, &kept);
        assert_eq!(scratch.line("seal --json").json()["sealed"], 1);
        assert_answers(&scratch, &kept);
    }
}

#[test]
fn its_notes_go_on_from_where_they_were() {
    for (scratch, _) in homes() {
        let retried = scratch
            .feed(&["append", "soul://ada/MEMORY.md", "--request-id", "unsealed", "--json"], "- Not yet in git.\n");
        assert_eq!(retried.json()["replayed"], true);
        scratch.line("held accept --all").ok();
        assert!(scratch.line("bundle --soul ada").ok().contains("Be exact.\nBe brief.\n"));
        scratch.line("undo ada --request undo").ok();
        scratch.line("doctor").ok();
        // Every old revision is read on the way.
        scratch.line("store migrate --to delta --store-dir moved").ok();
        assert_eq!(scratch.line("read soul://ada/plans/final.md").ok(), "one\n2\nthree\n");
    }
}

#[test]
fn its_git_history_alone_rebuilds_it() {
    for (scratch, _) in homes() {
        let before =
            (scratch.line("history soul://ada/plans/final.md").ok(), scratch.line("read soul://ada/MEMORY.md").ok());
        ["", "-wal", "-shm"]
            .iter()
            .for_each(|end| fs::remove_file(scratch.path(&format!("home/store/state.db{end}"))).unwrap());
        scratch.line("doctor --repair").ok();
        assert_eq!(
            (scratch.line("history soul://ada/plans/final.md").ok(), scratch.line("read soul://ada/MEMORY.md").ok()),
            before
        );
    }
}

#[test]
fn its_token_its_mode_and_its_approval_still_hold() {
    for (scratch, kept) in homes() {
        let (server, token) = (Served::start(&scratch), fs::read_to_string(kept.join("token")).unwrap());
        let status = |vault| server.call(token.trim(), &format!("/v1/notes?vault={vault}"), None).0;
        assert!(status("ada") == 200 && status("guest-souls/kit") >= 400);

        assert_eq!(column(&scratch.line("approvals --json").json()["approvals"], "command"), ["git push backup"]);
        let payload = json!({
            "hook_event_name": "PreToolUse", "session_id": "one", "cwd": "/project",
            "tool_name": "Bash", "tool_input": { "command": "git push origin" },
        });
        let reply = || scratch.feed(&["hook", "codex"], payload.to_string()).ok();
        assert_eq!(reply(), "");
        assert!(reply().contains("approval_needed") && reply().contains("plan mode"));
    }
}

#[test]
#[ignore = "needs bwrap and git"]
fn its_project_its_folder_and_its_remote_go_on_from_where_they_were() {
    for kept in folders_with("root") {
        let scratch = Scratch::new();
        for (path, bytes) in files_below(&kept.join("root")) {
            scratch.put(&path, bytes);
        }
        for folder in fs::read_to_string(kept.join("folders")).unwrap().lines() {
            fs::create_dir_all(scratch.path(folder)).unwrap();
        }
        let soulfs = |line: &str| {
            let mut command = scratch.program(kept.with_file_name("within"));
            command.env("PATH", std::env::var_os("PATH").unwrap()).args([".", BINARY]).args(line.split(' '));
            Ran::of(command, b"")
        };
        let read = |path| fs::read_to_string(scratch.path(path)).unwrap();
        assert_answers_of(soulfs, &kept);
        assert!(soulfs("bundle --project .").ok().contains("Deploys are on Fridays."));

        soulfs("undo . --by codex").ok();
        assert_eq!([read("project/a.txt"), read("project/b.txt")], ["one\nthree\n", "Kept.\n"]);

        scratch.put("folder/soup.md", "# Soup\nLeeks.\n");
        soulfs("sync").ok();
        assert_eq!(scratch.git_in("remote.git", "show HEAD:recipes/soup.md"), "# Soup\nLeeks.\n");
        let memory = scratch.git_in("remote.git", "show HEAD:ada/MEMORY.md");
        assert!(memory.ends_with("The word is (redacted).\n- Not yet sent.\n"), "{memory}");
        assert_eq!(soulfs("conflicts --json").json()["conflicts"], json!([]));
    }
}

#[test]
#[ignore = "needs PostgreSQL"]
fn a_database_gives_the_answers_that_it_gave_then() {
    for (url, kept) in databases() {
        let scratch = Scratch::connected(&url, "");
        assert_answers(&scratch, &kept);
        scratch.line("doctor").ok();
        let (server, token) = (Served::start(&scratch), fs::read_to_string(kept.join("token")).unwrap());
        let status = |vault| server.call(token.trim(), &format!("/v1/notes?vault={vault}"), None).0;
        assert!(status("ada") == 200 && status("guest-souls/kit") >= 400);
    }
}

#[test]
#[ignore = "needs PostgreSQL"]
fn a_database_goes_on_from_where_it_was() {
    for (url, _) in databases() {
        let scratch = Scratch::connected(&url, "");
        let log = scratch.line("read soul://ada/log.md").ok();
        let retried = scratch.feed(&["append", "soul://ada/log.md", "--request-id", "last", "--json"], "- The last.\n");
        assert_eq!(retried.json()["replayed"], true);
        scratch.feed(&["append", "soul://ada/log.md"], "- After the upgrade.\n").ok();
        scratch.line("undo ada --request more").ok();
        scratch.line("undo ada --request undo").ok();
        scratch.line("seal --label first").fails("already_exists");
        scratch.line("init eve").ok();
        scratch.line("doctor").ok();
        // Every old revision is read on the way.
        scratch.line("store migrate --to delta").ok();
        let expected = log.replace("- One more.\n", "") + "- After the upgrade.\n";
        assert_eq!(scratch.line("read soul://ada/log.md").ok(), expected);
        assert_eq!(scratch.line("read soul://ada/plans/final.md").ok(), "one\n2\nthree\n");
    }
}

#[test]
#[ignore = "needs PostgreSQL"]
fn a_database_that_cannot_be_upgraded_is_read_as_it_is() {
    for option in ["default_transaction_read_only%3Don", "role%3Dpg_read_all_data"] {
        let (url, kept) = oldest_database();
        let scratch = Scratch::connected(&format!("{url}?options=-c%20{option}"), "");
        assert_answers(&scratch, &kept);
        let append = scratch.feed(&["append", "soul://ada/log.md"], "- Refused.\n");
        assert!(append.fails("read_only").contains("upgrading"));
        assert_eq!(CLUSTER.sql(&url, "SELECT version FROM soulfs.format"), "1\n");

        Scratch::connected(&url, "");
        assert_answers(&scratch, &kept);
    }
}

#[test]
#[ignore = "needs PostgreSQL"]
fn an_upgrade_that_is_refused_or_cut_off_changes_nothing_and_several_at_once_upgrade_once() {
    let (url, kept) = oldest_database();
    let connect = || Scratch::new().run(&["store", "connect", &url]);
    let assert_untouched = || {
        let columns = "SELECT count(*) FROM information_schema.columns WHERE column_name IN ('batch_id', 'verb')";
        assert_eq!(CLUSTER.sql(&url, &format!("SELECT version, ({columns}) FROM soulfs.format")), "1|0\n");
    };

    let read_only = format!("{url}?options=-c%20default_transaction_read_only%3Don");
    Scratch::new().run(&["store", "connect", &read_only]).ok();
    assert_untouched();

    // The upgrade has altered `batches` by the time that it waits for `changes`.
    let mut holder = CLUSTER.program("psql").args(["-Xq", &url]).stdin(Stdio::piped()).spawn().unwrap();
    holder.stdin.as_ref().unwrap().write_all(b"BEGIN; LOCK soulfs.changes;\n").unwrap();
    let on_changes = "FROM pg_locks WHERE relation = 'soulfs.changes'::regclass AND database = \
                      (SELECT oid FROM pg_database WHERE datname = current_database())";
    while CLUSTER.sql(&url, &format!("SELECT 1 {on_changes} AND granted")).is_empty() {}
    std::thread::scope(|scope| {
        let upgrading = scope.spawn(connect);
        while !upgrading.is_finished() {
            CLUSTER.sql(&url, &format!("SELECT pg_terminate_backend(pid) {on_changes} AND NOT granted"));
        }
        assert!(upgrading.join().unwrap().fails("backend_unavailable").contains("upgrading"));
    });
    // Waiting closes its input.
    holder.wait().unwrap();
    assert_untouched();

    let homes = std::thread::scope(|scope| {
        [(); 3].map(|()| scope.spawn(|| Scratch::connected(&url, ""))).map(|it| it.join().unwrap())
    });
    assert_answers(&homes[0], &kept);
}

#[test]
#[ignore = "needs PostgreSQL"]
fn a_database_and_its_copy_in_a_delta_store_give_its_batches_the_same_ids() {
    let (url, _) = oldest_database();
    let scratch = Scratch::connected(&url, "");
    let before = scratch.line("events ada --json").ok();
    scratch.line("store migrate --to delta").ok();
    scratch.line("seal").ok();
    assert_eq!(scratch.line("events ada --json").ok(), before);
    // Git keeps no id that it can derive.
    let dir = PathBuf::from(scratch.line("store show --json").json()["dir"].as_str().unwrap());
    let log = scratch.program("git").arg("--git-dir").arg(dir.join("history.git")).arg("log").output().unwrap();
    let log = String::from_utf8(log.stdout).unwrap();
    assert!(log.contains("Soulfs-Format: 1") && !log.contains("Soulfs-Batch-Id"), "{log}");
}
