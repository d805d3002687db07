//! What soulfs assumes of each harness's settings, paths and images, tried on the harness itself.

use std::fs;

use serde_json::{Value, json};

use super::agent::{Agent, isolated};
use super::{IDENTITY, POLICY, assert_has};
use crate::support::Ran;

/// What a conversation has of soulfs.
#[derive(Debug, PartialEq)]
struct Present {
    hooks: bool,
    tools: bool,
}

const BOTH: Present = Present { hooks: true, tools: true };
const NO_HOOKS: Present = Present { hooks: false, tools: true };
const NO_TOOLS: Present = Present { hooks: true, tools: false };
const NEITHER: Present = Present { hooks: false, tools: false };

impl Agent {
    fn present(&self) -> Present {
        let opening = self.converse(&[], &[]).opening;
        Present { hooks: opening.contains(IDENTITY), tools: opening.contains("note_history") }
    }
}

/// With each setting added to its file in turn, the harness lacks what is said, and `doctor` fails just then.
fn doctor_agrees(harness: &'static str, cases: &[(&str, Value, Present)]) {
    let agent = Agent::connected(harness, "");
    let (user, mut wrong) = (&agent.user, Vec::new());
    for (file, setting, expected) in cases {
        let before = fs::read_to_string(user.path(file)).ok();
        let added = setting.to_string().replace("<project>", &user.text("project"));
        match &before {
            // Of two objects with one name, only the later would count.
            Some(text) if setting.get("env").is_some() => {
                user.put(file, text.replacen("\"env\": {", &format!("{},", added[1..].trim_end_matches('}')), 1))
            }
            Some(text) => user.put(file, text.replacen('{', &format!("{},", &added[..added.len() - 1]), 1)),
            None => user.put(file, added),
        };
        let found = (user.soulfs("doctor").status == Some(0), agent.present());
        if (found.0, &found.1) != (*expected == BOTH, expected) {
            wrong.push(format!("{file} {setting}: doctor is content: {}, {:?}", found.0, found.1));
        }
        match before {
            Some(text) => drop(user.put(file, text)),
            None => fs::remove_file(user.path(file)).unwrap(),
        }
    }
    assert!(wrong.is_empty(), "\n{}", wrong.join("\n"));
}

#[test]
#[ignore = "needs the harnesses"]
fn doctor_agrees_with_claude_code() {
    let (user, project) = ("user/.claude/settings.json", "project/.claude/settings.local.json");
    let cases = [
        ("user/.claude.json", json!({ "projects": { "<project>": { "disabledMcpServers": ["soulfs"] } } }), NO_TOOLS),
        (project, json!({ "disableAllHooks": true }), NO_HOOKS),
        (project, json!({ "permissions": { "deny": ["mcp__soulfs"] } }), NO_TOOLS),
        (user, json!({ "deniedMcpServers": [{ "serverName": "soulfs" }] }), NO_TOOLS),
        (user, json!({ "allowedMcpServers": [{ "serverName": "docs" }] }), NO_TOOLS),
        (user, json!({ "allowedMcpServers": [{ "serverName": "soulfs" }] }), BOTH),
        (user, json!({ "env": { "CLAUDE_CODE_SIMPLE": "1" } }), NEITHER),
        (user, json!({ "env": { "CLAUDE_CODE_SAFE_MODE": "1" } }), NEITHER),
    ];
    isolated(|| doctor_agrees("claude-code", &cases));
}

#[test]
#[ignore = "needs the harnesses"]
fn doctor_agrees_with_gemini_cli() {
    let user = "user/.gemini/settings.json";
    let cases = [
        (user, json!({ "mcp": { "allowed": ["docs"] } }), NO_TOOLS),
        (user, json!({ "mcp": { "allowed": [] } }), BOTH),
        (user, json!({ "mcp": { "allowed": ["docs", "soulfs"] } }), BOTH),
        ("user/.gemini/mcp-server-enablement.json", json!({ "soulfs": { "enabled": false } }), NO_TOOLS),
    ];
    isolated(|| doctor_agrees("gemini-cli", &cases));
}

#[test]
#[ignore = "needs the harnesses"]
fn doctor_agrees_with_pi() {
    let user = "user/.pi/agent/settings.json";
    let cases = [
        (user, json!({ "extensions": ["-./extensions/soulfs.ts"] }), NO_HOOKS),
        (user, json!({ "extensions": ["!*.ts"] }), NO_HOOKS),
        (user, json!({ "extensions": ["!extensions/**", "+extensions/soulfs.ts"] }), BOTH),
        (user, json!({ "extensions": ["-builtin:mcp"] }), NO_TOOLS),
    ];
    isolated(|| doctor_agrees("pi", &cases));
}

#[test]
#[ignore = "needs the harnesses"]
fn doctor_agrees_with_copilot() {
    let user = "user/.copilot/settings.json";
    let cases = [
        ("project/.claude/settings.json", json!({ "disableAllHooks": true }), NO_HOOKS),
        (user, json!({ "disabledMcpServers": ["soulfs"] }), NO_TOOLS),
        (user, json!({ "disabledMcpServers": ["docs"] }), BOTH),
    ];
    isolated(|| doctor_agrees("copilot", &cases));
}

#[test]
#[ignore = "needs the harnesses"]
fn doctor_agrees_with_opencode() {
    let project = "project/opencode.json";
    let cases = [
        (project, json!({ "mcp": { "soulfs": { "enabled": false } } }), NO_TOOLS),
        (project, json!({ "mcp": { "soulfs": { "type": "local", "command": ["false"] } } }), BOTH),
        (project, json!({ "tools": { "soulfs_*": false } }), NO_TOOLS),
        (project, json!({ "permission": { "soulfs_*": "deny" } }), NO_TOOLS),
        (project, json!({ "permission": "allow" }), BOTH),
    ];
    isolated(|| doctor_agrees("opencode", &cases));
}

/// The binary and the soulfs home are in the home folder, whose settings were written under another name for it.
fn works_with_shared_settings(harness: &'static str) {
    let mut agent = Agent::new(harness);
    agent.user.policy(POLICY);
    let path = |relative| agent.user.path(relative);
    let [user, first, binary] = ["user", "first", "user/My Tool's/soulfs"].map(path);
    fs::rename(path("My Tool's"), path("user/My Tool's")).unwrap();
    fs::rename(path("home"), path("user/.soulfs")).unwrap();
    fs::create_dir_all(path("user/.claude/.git")).unwrap();
    fs::rename(&user, &first).unwrap();
    let mut connect = agent.user.in_project(first.join("My Tool's/soulfs"));
    connect.env("HOME", &first).args(["connect", harness]);
    Ran::of(connect, b"").ok();
    fs::rename(&first, &user).unwrap();
    std::sync::Arc::get_mut(&mut agent.user).unwrap().binary = binary;
    if harness == "codex" {
        agent.trust_hooks();
    }
    if harness == "claude-code" {
        // Its shell prefix is a whole path, and so is in the file that stays on each machine.
        let mut state: Value = serde_json::from_str(&agent.user.read("user/.claude.json")).unwrap();
        assert!(state.as_object_mut().unwrap().remove("env").is_some());
        agent.user.put("user/.claude.json", state.to_string());
    }
    let read = agent.mcp("read_text_file", json!({ "path": "soul://ada/Ada.md" }));
    let options: &[&str] = if harness == "gemini-cli" { &["--approval-mode", "yolo"] } else { &[] };
    let conversation = agent.converse(options, &[read, agent.shell("touch x")]);
    assert_has(&conversation.opening, IDENTITY);
    assert_has(&conversation.results[0], "# Ada");
    assert_has(&conversation.results[1], "No touching.");
}

#[test]
#[ignore = "needs the harnesses"]
fn settings_that_are_shared_through_dotfiles_work_under_another_home() {
    isolated(|| {
        ["claude-code", "codex", "copilot", "gemini-cli", "opencode", "pi"]
            .into_iter()
            .for_each(works_with_shared_settings)
    });
}

#[test]
#[ignore = "needs the harnesses"]
fn pi_opens_no_denied_file_under_any_spelling() {
    isolated(|| {
        let agent = Agent::connected("pi", "");
        let files = ["@types/a.md", "wide\u{3000}gap.md", "shot 1\u{202f}pm.md"];
        let typed = [files[0], files[1], "shot 1 pm.md"];
        for file in files {
            agent.user.put(&format!("project/{file}"), "narwhal\n");
        }
        let mut steps = Vec::from(typed.map(|path| agent.read(path, 1)));
        agent.converse(&[], &steps).results.iter().for_each(|result| assert_has(result, "narwhal"));

        agent.user.policy(&format!("[path]\ndeny = ['@types/**', '{}', '{}']", files[1], files[2]));
        steps.push(("write".into(), json!({ "path": files[0], "content": "changed" })));
        agent.converse(&[], &steps).results.iter().for_each(|result| assert_has(result, "denied"));
        assert_eq!(agent.user.read("project/@types/a.md"), "narwhal\n");
    });
}

#[test]
#[ignore = "needs the harnesses"]
fn an_image_reaches_the_model_once_and_as_an_image() {
    const PIXEL: &str = "89504e470d0a1a0a0000000d49484452000000010000000108060000001f15c489\
                         0000000d4944415478da63f8cfc0f01f00050001ff56c72f0d0000000049454e44ae426082";
    let bytes = (0..PIXEL.len()).step_by(2).map(|at| u8::from_str_radix(&PIXEL[at..at + 2], 16).unwrap());
    let bytes: Vec<_> = bytes.collect();
    isolated(|| {
        for (harness, options, kind) in
            [("codex", &[][..], "input_image\n"), ("claude-code", &["--allowedTools", "mcp__soulfs"], "image\n")]
        {
            let agent = Agent::connected(harness, "--files");
            agent.user.put("project/pixel.png", &bytes);
            let read = agent.mcp("read_media_file", json!({ "path": "pixel.png" }));
            let result = agent.converse(options, &[read]).results.remove(0);
            assert_has(&result, kind);
            assert_eq!(result.matches("iVBORw0KGgo").count(), 1, "{result}");
        }
    });
}
