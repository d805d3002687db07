//! Whatever goes wrong before a tool, the tool does not run unchecked.

use std::fs;
use std::process::Stdio;

use serde_json::json;

use super::user::{HARNESSES, User};
use crate::support::{Ran, Scratch};

#[test]
fn a_garbled_payload_blocks() {
    let user = User::new();
    for harness in HARNESSES {
        let good = user.shell_call(harness, "ls").to_string();
        let foreign = user.shell_call(if harness == "pi" { "codex" } else { "pi" }, "ls").to_string();
        let deep = good.replace("\"ls\"", &"[".repeat(100_000));
        let texts = [
            "",
            "{}",
            "[]",
            "null",
            &good[..good.len() - 1],
            &format!("{good}{good}"),
            &foreign,
            &deep,
            &good.replace("\"ls\"", "7"),
            &good.replace("\"command", "\"script"),
            &user.call(harness, "", json!({})).to_string(),
        ];
        for payload in texts.map(str::as_bytes).into_iter().chain([&b"\xff\x00"[..]]) {
            Ran::of(user.soulfs_command(&format!("hook {harness} --json")), payload).blocks("cannot be understood");
        }
    }
    Ran::of(user.soulfs_command("hook codex"), &vec![b' '; (64 << 20) + 1]).blocks("too_large");
    user.soulfs("hook notepad").blocks("possible values");
}

#[test]
fn a_payload_may_have_a_byte_order_mark_and_an_unknown_event_gets_no_answer() {
    let user = User::new();
    user.policy("[shell]\ndeny = ['rm *']");
    for harness in HARNESSES {
        let marked = format!("\u{feff}{:#}\r\n", user.shell_call(harness, "rm a.md"));
        assert_eq!(
            Ran::of(user.soulfs_command(&format!("hook {harness}")), marked.as_bytes()).decision(harness).0,
            "deny"
        );
        assert_eq!(user.hook(harness, &json!({ "hook_event_name": "Stop" })).ok(), "");
    }
}

#[test]
fn a_broken_policy_or_record_blocks_and_is_named() {
    for file in ["home/policy.toml", "home/record.toml", "project/.soulfs.toml"] {
        let user = User::new();
        user.put(file, "[shell\n");
        for harness in HARNESSES {
            user.hook(harness, &user.shell_call(harness, "ls")).blocks(file);
        }
    }
}

#[test]
fn the_gate_needs_no_home_no_store_and_no_working_directory() {
    let homeless = User::of(Scratch::new());
    homeless.put("project/.soulfs.toml", "[shell]\ndeny = ['rm *']");
    assert_eq!(homeless.verdict("codex", &homeless.shell_call("codex", "ls")), "pass");
    assert_eq!(homeless.verdict("codex", &homeless.shell_call("codex", "rm a.md")), "deny");

    let user = User::new();
    user.policy("[shell]\ndeny = ['rm *']");
    fs::remove_dir_all(user.path("home/store")).unwrap();
    for (command, verdict) in [("ls", "pass"), ("rm a.md", "deny")] {
        let mut payload = user.shell_call("codex", command);
        payload["cwd"] = json!(user.path("project/gone"));
        let mut shell = user.in_project("/bin/sh");
        let script = r#"mkdir gone && cd gone && rmdir ../gone && exec "$0" hook codex --home "$1""#;
        shell.args(["-c", script]).arg(&user.binary).arg(user.home());
        assert_eq!(Ran::of(shell, payload.to_string().as_bytes()).decision("codex").0, verdict);
    }
}

#[test]
fn a_denial_that_cannot_be_delivered_blocks() {
    let user = User::new();
    user.policy("default = 'deny'");
    let payload = fs::File::open(user.put("payload", user.shell_call("codex", "ls").to_string())).unwrap();
    let (ours, theirs) = std::os::unix::net::UnixStream::pair().unwrap();
    ours.shutdown(std::net::Shutdown::Both).unwrap();
    let ran = user.soulfs_command("hook codex").stdin(payload).stdout(std::os::fd::OwnedFd::from(theirs)).output();
    assert_eq!(ran.unwrap().status.code(), Some(2));
}

#[test]
#[ignore = "waits for half a minute"]
fn a_hook_that_hangs_blocks_before_gemini_would_run_the_tool() {
    let user = User::new();
    let mut hook = user.soulfs_command("hook gemini-cli").stdin(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
    let _kept_open = hook.stdin.take();
    let ended = hook.wait_with_output().unwrap();
    assert!(ended.status.code() == Some(2) && String::from_utf8_lossy(&ended.stderr).contains("no answer"));
}

#[test]
fn the_installed_command_works_from_any_folder_name() {
    for folder in ["My Tools", r#"it's "a" \\ `b`; é"#] {
        let user = User::new().install_in(folder);
        user.policy("default = 'ask'\n[read]\ndeny = ['private/**']");
        user.put("project/private/diary.md", "placeholder\n");
        for (harness, file, event) in [
            ("claude-code", "user/.claude/settings.json", "PreToolUse"),
            ("codex", "user/.codex/hooks.json", "PreToolUse"),
            ("gemini-cli", "user/.gemini/settings.json", "BeforeTool"),
        ] {
            user.soulfs(&format!("connect {harness}")).ok();
            let settings: serde_json::Value = serde_json::from_str(&user.read(file)).unwrap();
            let mut shell = user.in_project("/bin/sh");
            shell.args(["-c", settings["hooks"][event][0]["hooks"][0]["command"].as_str().unwrap()]);
            let payload = user.shell_call(harness, "cat private/diary.md").to_string();
            assert_eq!(Ran::of(shell, payload.as_bytes()).decision(harness).0, "deny");
            assert!(user.soulfs(&format!("connect {harness}")).ok().contains("already connected"));
        }
    }
}
