//! `connect --vault`: more vaults for a connected agent.

use serde_json::{Value, json};

use super::user::User;
use crate::mcp::client::Client;

fn connected() -> User {
    let user = User::new();
    user.put("src/a.md", "Kelp is green.\n");
    for vault in ["recipes", "work", "diary"] {
        user.run(&["import", "src", vault]).ok();
    }
    user.soulfs("connect claude-code --vault recipes:ro --vault work").ok();
    user
}

#[test]
fn its_tools_and_its_shell_have_just_those_vaults_and_other_harnesses_do_not() {
    let user = connected();
    let state: Value = serde_json::from_str(&user.read("user/.claude.json")).unwrap();
    let mut server = user.in_project(state["mcpServers"]["soulfs"]["command"].as_str().unwrap());
    server.args(state["mcpServers"]["soulfs"]["args"].as_array().unwrap().iter().map(|arg| arg.as_str().unwrap()));
    let mut client = Client::spawn(&user, server).greet("claude-code", json!({}));
    assert_eq!(client.read("soul://recipes/a.md"), "Kelp is green.\n");
    client.fails("read_only", "write_file", json!({ "path": "soul://recipes/b.md", "content": "b" }));
    client.ok("write_file", json!({ "path": "soul://work/b.md", "content": "b" }));

    let is_denied =
        |harness, line: &str| user.verdict(harness, &user.shell_call(harness, &format!("soulfs {line}"))) == "deny";
    let lines = ["read soul://recipes/a.md", "rm soul://recipes/a.md", "rm soul://work/a.md", "read soul://diary/a.md"];
    assert_eq!(lines.map(|line| is_denied("claude-code", line)), [false, true, false, true]);
    assert_eq!(lines.map(|line| is_denied("codex", line)), [true; 4]);
    user.soulfs("doctor").ok();

    user.soulfs("connect claude-code").ok();
    assert_eq!(lines.map(|line| is_denied("claude-code", line)), [true; 4]);
}

#[test]
fn a_connection_follows_a_rename_and_keeps_its_vaults_from_being_removed() {
    let user = connected();
    user.soulfs("connect codex --vault nosuch").fails("vault_not_found");
    for vault in ["ada", "recipes"] {
        assert!(
            user.soulfs(&format!("vault remove {vault} --yes")).fails("identity_protected").contains("claude-code")
        );
    }
    user.soulfs("project --soul ada").ok();
    user.soulfs("vault rename recipes food --yes").ok();
    user.soulfs("vault rename ada kit --yes").ok();
    assert!(user.soulfs("doctor").ok().contains("claude-code is connected to kit"));
    assert!(user.read("user/.claude.json").contains("\"food:ro\""));
    assert_eq!(user.soulfs("project --json").json()["soul"], "kit");
}
