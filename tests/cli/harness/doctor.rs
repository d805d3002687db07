//! `doctor` finds a connection that would not work.

use std::fs;

use serde_json::json;

use super::user::User;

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
