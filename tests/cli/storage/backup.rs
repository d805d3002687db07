//! `backup`, and its restore.

use std::fs;
use std::os::unix::fs::symlink;
use std::sync::atomic::{AtomicBool, Ordering};

use serde_json::json;

use crate::mcp::client::Client;
use crate::remote::served::{CLUSTER, Served};
use crate::support::{ADA, Scratch};

const MEMORY: &str = "soul://ada/MEMORY.md";

/// Another machine, whose home is made of the backup `name` of `original`.
fn restored(original: &Scratch, name: &str) -> Scratch {
    let other = Scratch::new();
    other.run(&["backup", "restore", original.path(name).to_str().unwrap()]).ok();
    other.line("doctor").ok();
    other
}

#[test]
fn a_restored_home_has_the_history_the_held_changes_the_rules_the_tokens_and_the_projects_steps() {
    let home = Scratch::with_ada();
    home.feed(&["append", MEMORY, "--actor", "codex", "--request-id", "r"], "- Sealed.\n").ok();
    home.line("seal --label before").ok();
    home.feed(&["append", MEMORY], "- Not sealed.\n").ok();
    fs::write(home.home().join("store/notes/ada/Ada.md"), "---\nload: [\n---\n").unwrap();
    fs::write(home.home().join("store/notes/ada/chart.png"), b"\x89PNG\0").unwrap();
    symlink(home.put("dotfiles/policy.toml", "[shell]\ndeny = ['make *']\n"), home.home().join("policy.toml")).unwrap();
    home.token("laptop --all");
    let project = home.put("work/a.txt", "one\n").parent().unwrap().to_str().unwrap().to_owned();
    let edit = json!({ "path": "a.txt", "edits": [{ "oldText": "one", "newText": "two" }] });
    Client::start(&home, "work").ok("edit_file", edit);

    assert_eq!(home.line("backup monday --json").json()["left_out"], json!([]));
    let other = restored(&home, "monday");
    for line in ["events ada --json", "held --json", "token list --json", "bundle"] {
        assert_eq!(other.line(line).ok(), home.line(line).ok(), "{line}");
    }
    assert!(other.line("held").ok().contains("Ada.md"));
    fs::remove_dir_all(home.path("dotfiles")).unwrap();
    assert!(other.run(&["check", "--shell", "make all"]).text().starts_with("deny"));
    assert!(other.home().join("store/notes/ada/chart.png").is_file());
    assert!(other.line("search sealed").ok().contains("Not sealed"));
    other.line("undo ada --request r").ok();
    other.run(&["undo", &project, "--last"]).ok();
    assert_eq!(fs::read_to_string(home.path("work/a.txt")).unwrap(), "one\n");
}

#[test]
fn a_backup_beside_writers_and_seals_has_every_acknowledged_batch_and_no_half_of_one() {
    let (home, is_done) = (Scratch::with_ada(), AtomicBool::new(false));
    let count_in = |home: &Scratch, id: &str| home.run(&["read", id]).ok().lines().count();
    let append_to_both = || {
        let change = |name: &str| json!({ "op": "append", "id": format!("soul://ada/{name}.md"), "text": "x\n" });
        home.send_batch([change("one"), change("other")]).ok();
    };
    let until_done = |work: &dyn Fn()| {
        while !is_done.load(Ordering::Relaxed) {
            work();
        }
    };
    append_to_both();
    let backups = std::thread::scope(|scope| {
        scope.spawn(|| until_done(&append_to_both));
        scope.spawn(|| until_done(&|| drop(home.line("seal").ok())));
        let backups = ["a", "b", "c", "d"].map(|name| {
            let acknowledged = home.run(&["read", "soul://ada/one.md"]).text().lines().count();
            (name, acknowledged, home.run(&["backup", name]))
        });
        is_done.store(true, Ordering::Relaxed);
        backups
    });
    for (name, acknowledged, ran) in backups {
        ran.ok();
        let other = restored(&home, name);
        let count = count_in(&other, "soul://ada/one.md");
        assert!(count >= acknowledged.max(1) && count == count_in(&other, "soul://ada/other.md"), "{name}");
        assert_eq!(other.line("held --json").json()["held"], json!([]));
    }
}

#[test]
fn a_store_outside_the_home_comes_back_inside_it() {
    for kind in ["delta", "folder"] {
        let home = Scratch::new();
        home.run(&["init", "ada", "--from", ADA, "--store", kind, "--store-dir", "souls"]).ok();
        home.line("backup souls/copy").fails("invalid_config");
        home.line("backup monday").ok();
        let notes = home.exported("ada");
        fs::remove_dir_all(home.path("souls")).unwrap();
        let other = restored(&home, "monday");
        assert_eq!(other.exported("ada"), notes, "{kind}");
        other.feed(&["append", MEMORY], "- More.\n").ok();
        assert!(!home.path("souls").exists());
    }
}

#[test]
fn nothing_is_overwritten_and_a_damaged_backup_is_refused_by_the_name_of_its_file() {
    let home = Scratch::with_ada();
    home.line("backup monday").ok();
    assert!(home.line("backup monday").fails("invalid_config").contains("is not empty"));
    home.run(&["backup", home.home().join("copy").to_str().unwrap()]).fails("invalid_config");
    home.feed(&["append", MEMORY], "- Later.\n").ok();
    assert!(home.line("backup restore monday").fails("already_exists").contains("--replace"));

    let note = home.path("monday/home/store/notes/ada/MEMORY.md");
    let bytes = fs::read(&note).unwrap();
    fs::write(&note, &bytes[1..]).unwrap();
    assert!(home.line("backup restore monday --replace").fails("backend_unavailable").contains("ada/MEMORY.md"));
    assert!(home.run(&["read", MEMORY]).ok().contains("Later"));

    fs::write(&note, bytes).unwrap();
    home.put("monday/home/.DS_Store", "");
    let replaced = home.line("backup restore monday --replace --json").json()["replaced"].take();
    assert!(!home.run(&["read", MEMORY]).ok().contains("Later"));
    assert!(home.run(&["read", MEMORY, "--home", replaced.as_str().unwrap()]).ok().contains("Later"));

    fs::remove_file(home.path("monday/backup.json")).unwrap();
    assert!(home.line("backup restore monday --replace").fails("invalid_config").contains("not finished"));
}

#[test]
fn a_client_of_a_server_is_told_to_back_up_there() {
    let home = Scratch::with_ada();
    let (token, server) = (home.token("laptop --all"), Served::start(&home));
    let client = Scratch::connected(&server.url, &token);
    assert!(client.line("backup monday").fails("unsupported_capability").contains("on the server"));
    assert!(!client.path("monday").exists());
}

#[test]
#[ignore = "needs PostgreSQL"]
fn a_database_is_backed_up_with_its_history_and_tokens_and_can_go_to_another() {
    let home = Scratch::connected(&CLUSTER.database(), "");
    home.run(&["init", "ada", "--from", ADA]).ok();
    home.feed(&["append", MEMORY, "--actor", "codex"], "- More.\n").ok();
    home.token("laptop --all");
    home.line("backup monday").ok();
    let other = restored(&home, "monday");
    assert_eq!(other.line("store show --json").json()["kind"], "delta");
    other.run(&["store", "migrate", "--to", &CLUSTER.database()]).ok();
    for line in ["events ada --json", "token list --json", "bundle"] {
        assert_eq!(other.line(line).ok(), home.line(line).ok(), "{line}");
    }
}
