//! A project's history, through each harness's hooks, the verbs, and soulfs's own tools.

use std::fs;

use serde_json::{Value, json};

use super::dialects::Event;
use super::user::{HARNESSES, User};
use crate::mcp::client::Client;
use crate::support::Ran;

impl User {
    pub(super) fn sh(&self, script: &str) -> String {
        let mut shell = self.in_project("/bin/sh");
        shell.args(["-c", script]).env("PATH", std::env::var_os("PATH").unwrap());
        Ran::of(shell, b"").ok()
    }

    /// Runs a command between its two hooks, neither of which may say anything.
    #[track_caller]
    pub(super) fn agent_runs(&self, harness: &str, script: &str) {
        let call = self.shell_call(harness, script);
        assert_eq!(self.verdict(harness, &call), "pass");
        self.sh(script);
        assert_eq!(self.hook(harness, &self.after(harness, &call)).ok(), "");
    }

    fn end_turn(&self, harness: &str) {
        assert_eq!(self.hook(harness, &self.payload(harness, Event::TurnEnd, json!({}))).ok(), "");
    }

    /// Each step's actor and paths, oldest first.
    pub(super) fn steps(&self) -> Vec<String> {
        let listed = self.soulfs("changes --json").json();
        let tell = |step: &Value| {
            let paths =
                step["changes"].as_array().unwrap().iter().map(|it| format!(" {}", it["path"].as_str().unwrap()));
            let mark = if step["uncertain"].is_null() { "" } else { "?" };
            format!("{}{mark}{}", step["actor"].as_str().unwrap(), paths.collect::<String>())
        };
        listed["steps"].as_array().unwrap().iter().rev().map(tell).collect()
    }

    pub(super) fn as_codex(&self, line: &str) -> Ran {
        let mut command = self.soulfs_command(line);
        command.env("CODEX_SESSION_ID", "s");
        Ran::of(command, b"")
    }

    fn serve(&self, args: &str) -> Client {
        Client::spawn(self, self.soulfs_command(&format!("mcp {args}"))).greet("test", json!({}))
    }
}

#[test]
fn each_harnesss_commands_are_steps_and_its_last_turn_can_be_undone() {
    for harness in HARNESSES {
        let user = User::new();
        user.agent_runs(harness, "echo two >> a.md");
        user.end_turn(harness);
        user.agent_runs(harness, "cat a.md");
        user.agent_runs(harness, "rm -r d a.md");
        user.end_turn(harness);
        assert_eq!(user.steps(), [format!("{harness}:s a.md"), format!("{harness}:s a.md d")]);
        user.soulfs("undo . --last").ok();
        assert!(user.read("project/a.md") == "one\ntwo\n" && user.path("project/d").is_dir());
        user.soulfs(&format!("undo {} --by {harness}", user.text("project"))).ok();
        assert_eq!(user.read("project/a.md"), "one\n");
    }
}

#[test]
fn each_harness_is_kept_off_unseen_work_and_a_discard_can_be_approved() {
    for harness in HARNESSES {
        let user = User::new();
        user.agent_runs(harness, "echo f > d/f");
        user.sh("echo by hand >> d/f");
        let (verdict, reason) = user.hook(harness, &user.shell_call(harness, "echo new > d/f")).decision(harness);
        assert!(verdict == "deny" && reason.starts_with("soulfs: changing") && reason.contains("+by hand"), "{reason}");
        let (verdict, reason) = user.hook(harness, &user.shell_call(harness, "rm -r d")).decision(harness);
        assert!(reason.contains("d/f (changed by the user"), "{reason}");
        if verdict == "deny" {
            let id = user.soulfs("approvals --json").json()["approvals"][0]["id"].take();
            user.soulfs(&format!("approve {}", id.as_str().unwrap())).ok();
            assert_ne!(user.verdict(harness, &user.shell_call(harness, "rm -r d")), "deny");
        }
    }
}

#[test]
fn the_verbs_take_a_files_path() {
    let user = User::new();
    user.agent_runs("codex", "echo two >> a.md");
    let listed = user.soulfs("changes --by codex --since 1h").ok();
    assert!(listed.contains("codex:s  Bash  echo two >> a.md\n") && listed.contains("modified  a.md"), "{listed}");
    assert!(user.soulfs("changes --by pi").ok().starts_with("no steps in "));
    assert!(user.soulfs("diff a.md").ok().ends_with(" one\n+two\n"));
    let first = user.soulfs("history ./a.md --json").json()["entries"][1]["revision"].take();
    let restore = format!("restore a.md --rev {}", first.as_str().unwrap());
    let shown = user.soulfs(&format!("{restore} --dry-run --json")).json();
    assert!(shown["changes"][0]["diff"].as_str().unwrap().ends_with("-two\n") && user.read("project/a.md") != "one\n");
    user.soulfs(&format!("{restore} --confirm {}", shown["confirm"].as_str().unwrap())).ok();
    assert_eq!(user.read("project/a.md"), "one\n");
    user.soulfs("undo . --request 2").ok();
    assert_eq!(user.read("project/a.md"), "one\ntwo\n");
    for (line, code) in [
        ("history b.md", "not_found"),
        ("undo . --request x", "not_found"),
        ("undo . --request 99", "not_found"),
        ("undo ../user --last", "not_found"),
        ("changes ../missing", "not_found"),
        ("undo ada --last", "invalid_config"),
        ("undo . --last --request-id r", "unsupported"),
    ] {
        user.soulfs(line).fails(code);
    }
}

#[test]
fn an_agent_lists_and_undoes_its_own_steps_with_no_question_and_nothing_more() {
    let user = User::new();
    user.agent_runs("codex", "echo a > a");
    user.agent_runs("pi", "echo b > b");
    let verdict = |line: &str| user.verdict("codex", &user.shell_call("codex", line));
    for line in ["soulfs changes", "soulfs changes d --since 1h", "soulfs undo . --last", "soulfs history a.md"] {
        assert_eq!(verdict(line), "pass", "{line}");
    }
    let hidden =
        ["env -i soulfs changes", "unset CODEX_SESSION_ID; soulfs undo . --by pi", "cat ../home/changes/settings.json"];
    for line in
        ["soulfs undo ada --by pi", "soulfs changes --off", "soulfs changes --keep-days=0"].into_iter().chain(hidden)
    {
        assert_eq!(verdict(line), "deny", "{line}");
    }
    assert!(!user.as_codex("changes").ok().contains("pi:s"));
    user.as_codex("undo . --by pi").fails("denied");
    user.as_codex("undo . --last").ok();
    assert_eq!(user.sh("echo *"), "a.md b d\n");
}

#[test]
fn it_is_turned_off_and_on_again() {
    let user = User::new();
    for (off, on) in [("--off", "--on"), ("--off --everywhere", "--on --everywhere")] {
        user.soulfs(&format!("changes {off}")).ok();
        user.agent_runs("codex", "echo two >> a.md");
        let listed = user.soulfs("changes");
        assert!(listed.ok().starts_with("no steps") && listed.stderr.contains("--on"), "{listed:?}");
        user.soulfs(&format!("changes {on}")).ok();
    }
    user.agent_runs("codex", "echo three >> a.md");
    assert_eq!(user.steps(), ["codex:s a.md"]);
}

#[test]
fn in_the_home_folder_only_named_files_are_recorded() {
    let user = User::new();
    user.put("user/notes", "1\n");
    let mut call = user.shell_call("codex", "echo 2 > notes; sh -c \"$UNKNOWN\"");
    call["cwd"] = json!(user.path("user"));
    user.hook("codex", &call).ok();
    user.sh("cd ../user; echo 2 > notes; echo 1 > unnamed");
    user.hook("codex", &user.after("codex", &call)).ok();
    user.soulfs("undo ~ --last").ok();
    assert_eq!([user.read("user/notes"), user.read("user/unnamed")], ["1\n", "1\n"]);
}

#[test]
fn a_fault_blocks_no_call_and_is_reported() {
    let user = User::new();
    user.agent_runs("codex", "true > f");
    user.sh("cd ../home/changes/projects/*; rm history.db*; mkdir history.db");
    for harness in HARNESSES {
        let call = user.shell_call(harness, "rm a.md");
        for payload in [&call, &user.after(harness, &call)] {
            let ran = user.hook(harness, payload);
            assert!(ran.message().contains("may not be able to undo"));
            assert!(!["deny", "block", "\"ask"].iter().any(|word| ran.ok().contains(word)), "{ran:?}");
        }
    }
    assert!(user.soulfs("status").ok().contains("a call was not recorded"));
    user.soulfs("doctor").fails("io_error");
}

#[test]
fn soulfss_own_tools_and_scripts_make_steps() {
    let user = User::new();
    let before = user.sh("find . -not -path './.git*' -type f | xargs cat; ls -R");
    let mut client = user.serve(". --soul ada");
    client.ok("write_file", json!({ "path": "new/f", "content": "f\n" }));
    client.ok("append_file", json!({ "path": "a.md", "content": "two\n" }));
    client.ok("move_file", json!({ "source": "new", "destination": "d/moved" }));
    client.ok("bash", json!({ "command": "sed -i s/one/1/ a.md; echo g > g" }));
    client.ok("delete_file", json!({ "path": "d", "recursive": true }));
    user.soulfs("sh . --actor kim -c echo>by-kim").ok();
    assert_eq!(
        user.steps().iter().filter(|step| step.starts_with("test:") && !step.contains('?')).count(),
        5,
        "{:?}",
        user.steps()
    );
    let own = client.ok("list_changes", json!({}));
    assert!(own.contains("delete_file") && !own.contains("kim"), "{own}");
    assert!(client.ok("undo_changes", json!({ "dry_run": true })).contains("-1\n-two\n+one\n"));
    client.ok("undo_changes", json!({}));
    user.soulfs("undo . --by kim").ok();
    assert_eq!(user.sh("find . -not -path './.git*' -type f | xargs cat; ls -R"), before);
}

#[test]
fn the_server_remembers_across_restarts_what_its_client_has_seen() {
    let user = User::new();
    let write = json!({ "path": "a.md", "content": "new\n" });
    user.serve(".").read("a.md");
    user.sh("echo by hand >> a.md");
    for _ in 0..2 {
        user.serve(".").fails("stale_write", "write_file", write.clone());
        user.serve(".").fails("stale_write", "bash", json!({ "command": "echo new > a.md" }));
    }
    user.serve(".").read("a.md");
    user.serve(".").ok("write_file", write.clone());
    user.agent_runs("codex", "echo by codex >> a.md");
    let refusal = user.serve(".").fails("stale_write", "delete_file", json!({ "path": "a.md" }));
    assert!(refusal.contains("codex:s") && refusal.contains("+by codex"), "{refusal}");
}

#[test]
fn each_server_of_one_client_is_kept_off_the_others_work_also_after_a_restart() {
    let user = User::new();
    let mut first = user.serve(".");
    first.ok("list_directory", json!({ "path": "." }));
    let mut second = user.serve(".");
    second.ok("append_file", json!({ "path": "a.md", "content": "two\n" }));
    let write = json!({ "path": "a.md", "content": "new\n" });
    first.fails("stale_write", "write_file", write.clone());
    drop(first);
    user.serve(".").fails("stale_write", "write_file", write);
}

#[test]
fn the_server_asks_before_it_destroys_what_cannot_be_saved() {
    let user = User::new();
    fs::File::create(user.path("project/large")).unwrap().set_len(17 << 20).unwrap();
    let mut client = user.serve(".");
    client.fails("approval_needed", "delete_file", json!({ "path": "large" }));
    let id = user.soulfs("approvals --json").json()["approvals"][0]["id"].take();
    user.soulfs(&format!("approve {}", id.as_str().unwrap())).ok();
    client.ok("delete_file", json!({ "path": "large" }));
    assert!(user.soulfs("changes").ok().contains("unsaved   large"));
}

#[test]
fn a_first_look_that_is_too_long_for_a_hook_goes_on_in_the_background() {
    let user = User::new();
    user.sh("for n in 1 2 3 4 5 6 7 8; do echo $n > large$n; truncate -s 15M large$n; done");
    user.hook("codex", &json!({ "hook_event_name": "SessionStart", "session_id": "s", "cwd": user.path("project") }))
        .ok();
    // Only the background makes this file, and holds its lock until it has finished.
    user.sh("cd ../home/changes/projects/*; timeout 200 sh -c 'until [ -e tending ]; do sleep 0.1; done'; sleep 0.2; flock tending true");
    user.agent_runs("codex", "rm large*");
    user.soulfs("undo . --last").ok();
    assert_eq!(user.sh("head -qc1 large*"), "12345678");
}
