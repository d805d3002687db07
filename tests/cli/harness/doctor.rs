//! `doctor` finds a connection that would not work.

use std::fs;

use serde_json::json;

use super::user::{HARNESSES, User};
use crate::fixtures::files_below;
use crate::support::{Ran, Scratch};

#[test]
fn a_sound_connection_is_listed_and_an_unconnected_harness_is_left_alone() {
    let user = User::new();
    user.put("user/.codex/config.toml", "[broken");
    for harness in ["claude-code", "gemini-cli", "pi"] {
        user.soulfs(&format!("connect {harness} --preset review --files")).ok();
    }
    let connections = user.soulfs("doctor --json").json()["connections"].take();
    assert_eq!(
        (connections.as_array().unwrap().len(), &connections[2]),
        (3, &json!({ "harness": "pi", "soul": "ada" }))
    );
}

#[test]
fn a_bare_soulfs_shows_the_state_and_the_next_step_and_an_agent_only_the_help() {
    let next = |user: &User| user.soulfs("--json").json()["next"].take();
    let fresh = Scratch::new();
    assert!(fresh.run(&[]).ok().contains("Next: `soulfs setup`") && !fresh.home().exists());
    let user = User::new();
    assert_eq!(next(&user), "soulfs setup");
    user.soulfs("connect claude-code").ok();
    assert_eq!(
        user.soulfs("--json").json(),
        json!({ "souls": ["ada"], "connected": ["claude-code"], "peers": [], "next": "soulfs console" })
    );
    user.policy("[shell\n");
    assert_eq!(next(&user), "soulfs status");

    let mut by_agent = user.soulfs_command("--json");
    by_agent.env("CLAUDECODE", "1").env("CLAUDE_CODE_SESSION_ID", "s");
    assert!(Ran::of(by_agent, b"").ok().contains("Usage: soulfs"));
}

#[test]
fn each_kind_of_damage_is_named() {
    let (claude, gemini) = (".claude/settings.json", ".gemini/settings.json");
    for (harness, file, old, new, named) in [
        ("claude-code", claude, "PreToolUse", "PostToolUse", "missing or altered"),
        ("claude-code", claude, "\"block\"", "\"ignore\"", "missing or altered"),
        ("claude-code", claude, "\"hooks\": [", "\"matcher\": \"Bash\", \"hooks\": [", "missing or altered"),
        ("claude-code", claude, "{", "{\"disableAllHooks\": true,", "disableAllHooks"),
        ("claude-code", claude, "{", "{{", "settings.json"),
        ("claude-code", claude, "{", "// Mine.\n{", "not plain JSON"),
        ("codex", ".codex/hooks.json", "{", "\u{feff}{", "not plain JSON"),
        ("claude-code", ".claude.json", "mcpServers", "other", "missing or altered"),
        ("gemini-cli", gemini, "{", "{\"hooksConfig\": {\"enabled\": false},", "hooksConfig.enabled"),
        ("gemini-cli", gemini, "{", "{\"hooksConfig\": {\"disabled\": [\"soulfs\"]},", "hooksConfig.disabled"),
        ("codex", ".codex/config.toml", "[", "[features]\nhooks = false\n[", "features.hooks"),
        ("codex", ".codex/config.toml", "args", "enabled = false\nargs", "mcp_servers.soulfs.enabled"),
        ("codex", ".codex/config.toml", "", "", "/hooks"),
        ("copilot", ".copilot/hooks/zz-soulfs.json", ": 60", ": 5", "missing or altered"),
        ("pi", ".pi/agent/extensions/soulfs.ts", "tool_call", "tool_result", "missing or altered"),
        ("pi", ".pi/agent/extensions/soulfs.ts", "\"ada\"", "\"kit\"", "identity does not load"),
    ] {
        let (user, file) = (User::new(), format!("user/{file}"));
        user.soulfs(&format!("connect {harness}")).ok();
        user.put(&file, user.read(&file).replacen(old, new, 1));
        let ran = user.soulfs("doctor");
        assert!(ran.status == Some(1) && ran.stderr.contains(named) && ran.stderr.contains(harness), "{new}: {ran:?}");
    }
}

#[test]
fn a_binary_that_has_gone_is_found_and_connecting_again_mends_it() {
    let user = User::new().install_in("old");
    user.soulfs("connect claude-code").ok();
    let user = user.install_in("new");
    fs::remove_dir_all(user.path("old")).unwrap();
    assert!(user.soulfs("doctor").fails("not_found").contains("old/soulfs"));
    user.soulfs("connect claude-code").ok();
    assert!(user.soulfs("doctor").ok().contains("claude-code is connected to ada"));
}

/// Asserts that `doctor` fails, and that both it and `status` name each of these.
#[track_caller]
fn assert_reported(user: &User, named: &[&str]) {
    let (doctor, status) = (user.soulfs("doctor"), user.soulfs("status").ok());
    assert_eq!(doctor.status, Some(1));
    for part in named {
        assert!(doctor.stderr.contains(part) && status.contains(part), "{part}:\n{}\n{status}", doctor.stderr);
    }
    assert!(!status.contains("Nothing needs attention"));
}

#[test]
fn both_broken_policies_are_named_with_no_harness_connected() {
    let user = User::new();
    user.policy("\n[shell\n");
    user.put("project/.soulfs.toml", "[reed]\n");
    assert_reported(&user, &["policy.toml, line 2", ".soulfs.toml, line 1", "did you mean `read`"]);
}

#[test]
fn all_that_shuts_soulfs_out_of_any_harness_is_named_at_once() {
    let user = User::new();
    HARNESSES.iter().for_each(|harness| drop(user.soulfs(&format!("connect {harness}")).ok()));
    user.policy("[shell\n");
    user.put("user/.claude.json", "{\"--soul\"");
    user.put(
        "project/.claude/settings.json",
        r#"{"disableAllHooks": true, "permissions": {"deny": ["mcp__soulfs__*"]}}"#,
    );
    user.put("project/.codex/config.toml", "[mcp_servers.soulfs]\nenabled_tools = []");
    user.put("project/.gemini/settings.json", "\u{feff}{\"mcp\": {\"allowed\": [\"docs\"]}}\r\n");
    user.put("user/.gemini/trustedFolders.json", json!({ user.text("project"): "DO_NOT_TRUST" }).to_string());
    user.put("user/.pi/agent/settings.json", r#"{"extensions": ["!soulfs.*"]}"#);
    user.put("project/.pi/mcp.json", r#"{"mcpServers": {"soulfs": {"exposure": "hidden"}}}"#);
    let named = [
        "policy.toml",
        ".claude.json",
        "disableAllHooks",
        "permissions.deny",
        "enabled_tools",
        "type /hooks",
        "mcp.allowed",
        "add \"soulfs\" to it",
        "as untrusted",
        "extensions in",
        "exposure",
    ];
    assert_reported(&user, &named);
    let mut in_subfolder = user.soulfs_command("doctor");
    in_subfolder.current_dir(user.path("project/d"));
    assert!(Ran::of(in_subfolder, b"").stderr.contains("disableAllHooks"));
}

#[test]
fn opencodes_settings_are_checked_for_a_server_of_our_name_and_for_a_denial_of_every_tool() {
    let (user, settings) = (User::new(), "user/.config/opencode/opencode.json");
    let namesake = r#"{"mcp": {"soulfs": {"type": "local", "command": ["soulfs", "mcp", "."]}}}"#;
    user.put(settings, namesake);
    user.soulfs("connect opencode").fails("already_exists");
    assert!(!user.path("user/.config/opencode/plugins/soulfs.ts").exists());

    user.put(settings, r#"{"permission": {"*": "deny", "soulfs_*": "allow"}}"#);
    user.soulfs("connect opencode").ok();
    user.soulfs("doctor").ok();
    user.put(settings, r#"{"permission": {"*": "deny", "read": "allow"}}"#);
    assert_reported(&user, &["permission.*"]);
    user.put(settings, namesake);
    assert_reported(&user, &["server named soulfs"]);
}

#[test]
fn writing_what_loads_beside_the_gate_in_a_project_is_asked_about() {
    let user = User::new();
    for path in [".opencode/plugins/x.js", "~/.opencode/plugins/y.js", ".github/hooks/x.json", "opencode.json"] {
        assert!(user.soulfs(&format!("check --write {path}")).text().starts_with("ask"), "{path}");
    }
    assert!(user.soulfs("check --write .github/workflows/x.yml").text().starts_with("pass"));
}

#[test]
fn gemini_trusts_a_folder_by_its_longest_entry() {
    let user = User::new();
    user.soulfs("connect gemini-cli").ok();
    let (outer, project, sibling) = (user.text(""), user.text("project"), user.text("user"));
    for (folders, status, is_warned) in [
        (json!({}), 0, true),
        (json!({ &sibling: "TRUST_FOLDER" }), 0, true),
        (json!({ &sibling: "TRUST_PARENT" }), 0, false),
        (json!({ &outer: "DO_NOT_TRUST", &project: "TRUST_FOLDER" }), 0, false),
        (json!({ &outer: "TRUST_FOLDER", &project: "DO_NOT_TRUST" }), 1, false),
    ] {
        user.put("user/.gemini/trustedFolders.json", folders.to_string());
        let ran = user.soulfs("doctor");
        assert_eq!((ran.status, ran.stderr.contains("does not trust")), (Some(status), is_warned), "{folders}");
    }
}

#[test]
fn settings_name_no_home_folder_and_stay_sound_under_another() {
    let user = User::of(Scratch::new()).install_in("user/My Tool's");
    let run = |home: &str, args: &[&str], input: &str| {
        let mut command = user.in_project(user.path(home).join("My Tool's/soulfs"));
        command.env("HOME", user.path(home)).args(args);
        Ran::of(command, input.as_bytes())
    };
    run("user", &["init", "ada"], "").ok();
    fs::create_dir_all(user.path("user/.claude/.git")).unwrap();
    HARNESSES.iter().for_each(|harness| drop(run("user", &["connect", harness], "").ok()));
    fs::rename(user.path("user"), user.path("other")).unwrap();

    // The wrappers and `.claude.json` are each machine's own.
    let shared = || ["other/.claude/settings.json", "other/.pi/agent/settings.json"].map(|file| user.read(file));
    let before = shared();
    ["claude-code", "opencode", "pi"].iter().for_each(|harness| drop(run("other", &["connect", harness], "").ok()));
    assert_eq!(shared(), before);

    let doctor = run("other", &["doctor", "--json"], "").text();
    let problems = serde_json::from_str::<serde_json::Value>(&doctor).unwrap()["error"]["problems"].take();
    assert!(problems.as_array().unwrap().len() == 1 && doctor.contains("not trusted"), "{doctor}");
    // The hook still knows the server for its own.
    let mut call = user.call("claude-code", "mcp__soulfs__load_identity", json!({}));
    call["mcp_server"] = json!({ "name": "soulfs", "source": "user" });
    assert_eq!(run("other", &["hook", "claude-code"], &call.to_string()).decision("claude-code").0, "allow");
    for harness in HARNESSES {
        assert!(run("other", &["connect", harness], "").ok().contains("already connected"));
        run("other", &["disconnect", harness], "").ok();
    }
    for folder in [".claude", ".codex", ".config", ".copilot", ".cursor", ".gemini", ".pi"] {
        assert!(files_below(&user.path("other").join(folder)).is_empty());
    }
}
