//! With the server out of reach: marked copies, named failures, and never a damaged copy.

use std::fs;
use std::path::PathBuf;
use std::time::{Duration, Instant};

use rustix::process::Signal;
use serde_json::{Value, json};
use soulfs_door::{Change, ErrorCode, Request};

use super::served::Served;
use crate::fixtures::files_below;
use crate::mcp::client::Client;
use crate::support::{Ran, Scratch};

fn pair() -> (Scratch, Served, Scratch) {
    let home = Scratch::with_ada();
    let (token, server) = (home.token("laptop --write ada"), Served::start(&home));
    let client = Scratch::connected(&server.url, &token);
    (home, server, client)
}

fn cache(client: &Scratch) -> PathBuf {
    fs::read_dir(client.path("home/secrets")).unwrap().next().unwrap().unwrap().path().join("cache")
}

fn start_hook(client: &Scratch) -> Value {
    let payload = json!({ "hook_event_name": "SessionStart", "source": "startup", "cwd": client.path("") });
    client.feed(&["hook", "claude-code"], payload.to_string()).json()
}

#[test]
fn a_start_hook_gets_a_marked_card_within_two_seconds_and_a_write_fails_by_name() {
    for (signal, write_fails) in [(Signal::KILL, "backend_unavailable"), (Signal::STOP, "outcome_unknown")] {
        let (_home, mut server, client) = pair();
        assert!(!start_hook(&client).to_string().contains("offline"));
        let digest = client.line("card --harness claude-code --project . --json").json()["digest"].clone();
        server.signal(signal);
        if signal == Signal::KILL {
            server.process.wait().unwrap();
        }
        let started = Instant::now();
        let reply = start_hook(&client);
        assert!(started.elapsed() < Duration::from_secs(2), "{:?}", started.elapsed());
        let card = reply["hookSpecificOutput"]["additionalContext"].as_str().unwrap();
        assert!(card.contains("You are offline") && card.contains(digest.as_str().unwrap()), "{card}");
        assert!(reply["systemMessage"].as_str().unwrap().contains("offline"), "{reply}");
        client.feed(&["append", "soul://ada/MEMORY.md"], "x").fails(write_fails);
    }
}

#[test]
fn a_soul_starts_offline_in_a_project_that_it_has_never_seen_and_says_what_it_lacks() {
    let (_home, server, client) = pair();
    client.line("remember Kelp").ok();
    assert!(start_hook(&client).to_string().contains("Kelp"));
    drop(server);
    let bundle = client.line("bundle --soul ada --harness claude-code --project github.com+acme+blog").ok();
    assert!(
        bundle.contains("+blog/MEMORY.md (this machine has no copy of it)") && !bundle.contains("Kelp"),
        "{bundle}"
    );
    assert!(bundle.contains("Tidewatch") && !bundle.contains("projects/local"), "{bundle}");
}

#[test]
fn copies_are_marked_and_what_is_not_cached_is_never_called_missing() {
    let (home, server, client) = pair();
    let journal = "read soul://ada/journal/2026-03-10.md";
    let fresh = client.line("card --json").json();
    assert_eq!(fresh["offline"], false);
    client.line(journal).ok();
    client.line("ls soul://ada").ok();
    client.put("first/MEMORY.md", home.line("read soul://ada/MEMORY.md").ok());
    drop(server);
    for line in [journal, "read soul://ada/MEMORY.md", "stat soul://ada/MEMORY.md", "ls soul://ada/core", "bundle"] {
        let ran = client.line(line);
        assert_eq!(ran.ok(), home.line(line).ok());
        assert!(ran.stderr.contains("offline") && ran.stderr.contains(" ago"), "{line}: {}", ran.stderr);
        let answer = client.line(&format!("{line} --json")).json();
        assert!(answer["offline"] == true && answer["offline_seconds"].is_u64(), "{answer}");
    }
    let card = client.line("card --soul ada --json").json();
    assert_eq!((&card["offline"], &card["digest"]), (&json!(true), &fresh["digest"]));
    for line in [
        "read soul://ada/projects/stale-readings.md",
        "read soul://ada/none.md",
        "ls soul://other",
        "card --preset review",
        "history soul://ada/MEMORY.md",
        "doctor",
        "import first ada",
    ] {
        client.line(line).fails("backend_unavailable");
    }
}

#[test]
fn store_show_marks_a_copy_and_never_guesses_what_the_server_can_do() {
    let (_home, server, client) = pair();
    let fresh = client.line("store show --json").json();
    drop(server);
    let copy = client.line("store show --json").json();
    assert_eq!((&fresh["offline"], &copy["offline"]), (&Value::Null, &json!(true)));
    assert_eq!(copy["capabilities"], fresh["capabilities"]);
    fs::remove_dir_all(cache(&client)).unwrap();
    let unknown = client.line("store show");
    assert!(unknown.ok().contains("capabilities  offline_reads, remote_writes\n"), "{}", unknown.ok());
    assert!(unknown.stderr.contains("not known"), "{}", unknown.stderr);
}

#[test]
fn an_agent_is_told_when_its_tool_read_a_copy() {
    let (_home, server, client) = pair();
    let mut agent = Client::start(&client, "--soul ada");
    let mut read = || agent.read("soul://ada/MEMORY.md");
    let fresh = read();
    drop(server);
    let copy = read();
    assert!(copy.starts_with("[offline: ") && copy.ends_with(&fresh) && !fresh.contains("offline"), "{copy}");
    let edit = json!({ "path": "soul://ada/MEMORY.md", "edits": [{ "oldText": "newer", "newText": "x" }] });
    assert!(agent.fails("anchor_not_found", "edit_file", edit).contains("offline"));
    agent.fails("backend_unavailable", "read_media_file", json!({ "path": "soul://ada/MEMORY.md" }));
}

#[test]
fn a_note_that_the_server_said_was_gone_does_not_come_back() {
    for (learns, id) in [("read", "soul://ada/MEMORY.md"), ("stat", "soul://ada/journal/2026-03-10.md")] {
        let (home, server, client) = pair();
        client.line("card").ok();
        client.run(&["read", id]).ok();
        home.run(&["rm", id]).ok();
        client.run(&[learns, id]).fails("note_not_found");
        drop(server);
        client.run(&["read", id]).fails("backend_unavailable");
        client.run(&["stat", id]).fails("backend_unavailable");
    }
}

#[test]
fn a_shell_does_not_act_on_a_note_being_absent_when_it_is_only_out_of_reach() {
    let (_home, server, client) = pair();
    let report = client.put("work/report", "before");
    let sh = |script, json: &[&str]| client.run(&[&["sh", "--soul", "ada", "work", "-c", script], json].concat());
    sh("cat /soul/ada/MEMORY.md", &[]).ok();
    drop(server);
    sh("[ -f /soul/ada/journal/2026-03-10.md ] || echo absent > report", &[]).fails("backend_unavailable");
    assert_eq!(fs::read_to_string(report).unwrap(), "before");
    assert_eq!(sh("cat /soul/ada/MEMORY.md", &["--json"]).json()["offline"], true);
}

#[test]
fn an_export_makes_every_folder_searchable_offline_for_another_month() {
    let (home, server, client) = pair();
    client.line("export ada first").ok();
    for file in fs::read_dir(cache(&client).join("note")).unwrap() {
        fs::File::open(file.unwrap().path()).unwrap().set_modified(std::time::UNIX_EPOCH).unwrap();
    }
    client.line("export ada second").ok();
    client.line("card").ok();
    drop(server);
    let search = "grep e soul://ada/journal";
    assert_eq!(client.line(search).ok(), home.line(search).ok());
    let failed = client.line("read soul://ada/MEMORY.md --lines 9999:9999 --json");
    assert_eq!(serde_json::from_slice::<Value>(&failed.stdout).unwrap()["offline"], true, "{failed:?}");
}

#[test]
fn no_write_is_sent_to_a_server_that_a_read_has_just_found_silent() {
    let (_home, server, client) = pair();
    let (door, id) = (client.door(), "soul://ada/MEMORY.md".parse().unwrap());
    door.vault().read(&id).unwrap();
    server.signal(Signal::STOP);
    let copy = door.vault().read(&id).unwrap();
    server.signal(Signal::CONT);
    let change = Change::put("soul://ada/copy.md".parse().unwrap(), copy.bytes);
    let written = door.vault().write_batch(&Request::new("kim").unwrap(), &[change]);
    assert_eq!(written.unwrap_err().code(), ErrorCode::BackendUnavailable);
}

#[test]
fn a_corrupt_cache_is_never_served() {
    let (_home, server, client) = pair();
    client.line("card --soul ada").ok();
    let other = client.line("read soul://ada/journal/2026-03-10.md").ok();
    drop(server);
    let only = |route: &str| fs::read_dir(cache(&client).join(route)).unwrap().next().unwrap().unwrap().path();
    let (file, text) = (only("identity"), fs::read_to_string(only("identity")).unwrap());
    let damaged = [
        text.replace("Ada", "Eve"),
        text.replace("\"time\":1", "\"time\":2"),
        text.replace("core/**", "cora/**"),
        text[..text.len() / 2].to_owned(),
        String::new(),
        fs::read_to_string(only("note")).unwrap(),
    ];
    for damaged in damaged {
        assert_ne!(damaged, text);
        fs::write(&file, damaged).unwrap();
        client.line("card --soul ada").fails("backend_unavailable");
        client.line("read soul://ada/MEMORY.md").fails("backend_unavailable");
    }
    fs::write(&file, text).unwrap();
    client.line("card --soul ada").ok();
    assert_eq!(client.line("read soul://ada/journal/2026-03-10.md").ok(), other);
}

#[test]
fn a_refused_token_is_an_error_and_ends_the_copies() {
    for line in ["card", "history soul://ada/MEMORY.md", "rm soul://ada/MEMORY.md"] {
        let (home, server, client) = pair();
        client.line("card").ok();
        assert!(!files_below(&cache(&client)).is_empty());
        home.line("token revoke laptop").ok();
        client.line(line).fails("unauthorized");
        drop(server);
        client.line("card").fails("backend_unavailable");
    }
}

#[test]
fn a_client_that_cannot_write_gets_the_fresh_identity_and_keeps_it_while_it_lives() {
    let (home, server, client) = pair();
    // A file in each folder's place stops root too.
    fs::remove_dir_all(cache(&client)).and_then(|()| fs::write(cache(&client), "")).unwrap();
    client.put("home/bundles", "");
    home.feed(&["append", "soul://ada/MEMORY.md"], "- news\n").ok();
    let card = client.line("card --harness codex --json").json();
    assert_eq!((&card["digest"], &card["offline"], &card["path"]), (&home.digest(), &json!(false), &Value::Null));
    let (door, request) = (client.door(), Default::default());
    assert!(door.bundle(&request).unwrap().text.contains("- news"));
    drop(server);
    assert!(door.card(&request).unwrap().offline);
    client.line("card").fails("backend_unavailable");
}

#[test]
fn a_guests_bare_name_works_with_a_token_for_it_alone_and_offline() {
    let home = Scratch::with_ada();
    home.line("init kit --guest").ok();
    let (token, server) = (home.token("kit --write guest-souls/kit"), Served::start(&home));
    let client = Scratch::connected(&server.url, &token);
    let read = || Client::start(&client, "--soul kit").read("soul://guest-souls/kit/Kit.md");
    let fresh = read();
    drop(server);
    assert!(read().ends_with(&fresh));
}

#[test]
#[ignore = "needs root and mounts"]
fn a_client_on_a_read_only_mount_gets_the_fresh_identity_and_not_its_older_copy() {
    let (home, _server, client) = pair();
    let cached = client.digest();
    home.feed(&["append", "soul://ada/MEMORY.md"], "- news\n").ok();
    let script =
        r#"mount --bind home home && mount -o remount,ro,bind home && "$0" card --harness codex --json --home home"#;
    let mut command = client.program("unshare");
    command.env("PATH", "/usr/bin:/bin").args(["--mount", "sh", "-c", script, env!("CARGO_BIN_EXE_soulfs")]);
    let card = Ran::of(command, b"").json();
    assert_ne!(card["digest"], cached);
    assert_eq!((&card["digest"], &card["offline"], &card["path"]), (&home.digest(), &json!(false), &Value::Null));
}

#[test]
fn a_server_that_cannot_use_its_store_leaves_its_clients_their_copies_and_its_reason() {
    let (home, _server, client) = pair();
    let lines = ["read soul://ada/MEMORY.md", "ls soul://ada", "card"];
    lines.iter().for_each(|line| drop(client.line(line).ok()));
    fs::remove_file(home.path("home/store/state.db")).unwrap();
    for line in lines {
        let ran = client.line(&format!("{line} --json"));
        assert_eq!(ran.json()["offline"], true);
        assert!(ran.stderr.contains("on the server: ") && ran.stderr.contains("state.db"), "{ran:?}");
    }
}
