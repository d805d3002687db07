//! Other programs run Claude Code's hooks, in dialects of their own. Cursor's is taken from its documents.

use serde_json::{Value, json};

use super::user::{HARNESSES, User};

const POLICY: &str =
    "[shell]\nallow = ['ls *']\nask = ['mkdir *']\ndeny = ['git push *']\n[path]\ndeny = ['**/.env', 'd/key']";

/// A payload of Cursor's with these fields. Its hooks do not start in the project.
fn from_cursor(user: &User, event: &str, mut fields: Value) -> Value {
    fields["hook_event_name"] = json!(event);
    fields["cursor_version"] = json!("3.9.16");
    fields["conversation_id"] = json!("c1");
    fields["workspace_roots"] = json!([user.path("project")]);
    fields["cwd"] = json!("");
    fields
}

fn tool(name: &str, input: Value) -> Value {
    json!({ "tool_name": name, "tool_input": input })
}

#[test]
fn cursors_calls_are_judged_in_either_spelling() {
    let user = User::new();
    user.policy(POLICY);
    user.put("project/.env", "KEY=placeholder\n");
    for event in ["preToolUse", "PreToolUse"] {
        let hook = |name, input| user.hook("claude-code", &from_cursor(&user, event, tool(name, input)));
        hook("Shell", json!({ "command": "git push", "cwd": "" })).blocks("git push *");
        hook("Shell", json!({ "command": "cat key", "cwd": "d" })).blocks("d/key");
        hook("Shell", json!({ "command": "cat key", "working_directory": user.path("project/d") })).blocks("d/key");
        hook("Read", json!({ "file_path": ".env" })).blocks(".env");
        hook("Write", json!({ "file_path": user.path("home/policy.toml"), "content": "" })).blocks("policy.toml");
        hook("Delete", json!({ "file_path": user.path("home/policy.toml") })).blocks("policy.toml");
        hook("Grep", json!({ "pattern": "KEY" })).blocks(".env");
        assert_eq!(hook("Grep", json!({ "pattern": "KEY", "type": "py" })).ok(), "");
        hook("MCP:read", json!({ "path": ".env" })).blocks(".env");
        hook("Read", json!({ "target_file": ".env" })).blocks("cannot be understood");
        // Cursor does not enforce an `ask`.
        hook("Shell", json!({ "command": "mkdir x" })).blocks("soulfs approve");
        // Its commands lack the variable by which soulfs knows an agent.
        hook("Shell", json!({ "command": "soulfs append soul://ada/a.md" })).blocks("someone else");
        for harmless in [hook("Shell", json!({ "command": "ls" })), hook("Read", json!({ "file_path": "a.md" }))] {
            assert_eq!(harmless.ok(), "");
        }
    }
    let hook = |event, fields| user.hook("claude-code", &from_cursor(&user, event, fields));
    hook("beforeShellExecution", json!({ "command": "git push" })).blocks("git push *");
    hook("beforeReadFile", json!({ "file_path": user.path("project/.env") })).blocks(".env");
    assert_eq!(hook("beforeShellExecution", json!({ "command": "ls" })).ok(), "");
    assert_eq!(hook("postToolUse", tool("Shell", json!({ "command": "git push" }))).ok(), "");
}

#[test]
fn a_call_under_an_unknown_event_is_blocked() {
    let user = User::new();
    for harness in HARNESSES {
        for payload in [
            json!({ "hook_event_name": "preToolUse", "tool_name": "Shell", "tool_input": { "command": "ls" } }),
            json!({ "hook_event_name": "beforeMCPExecution", "tool_name": "echo", "tool_input": "{}" }),
            json!({ "hook_event_name": "willRun", "toolName": "bash", "toolArgs": { "command": "ls" } }),
            json!({ "toolName": "view", "toolArgs": { "path": "a.md" } }),
        ] {
            user.hook(harness, &payload).blocks("cannot be understood");
        }
    }
}

#[test]
fn an_unknown_tool_or_argument_under_a_known_event_is_judged() {
    let user = User::new();
    user.policy(POLICY);
    user.put("elsewhere/.env", "KEY=placeholder\n");
    let verdict = |harness, tool, input| user.verdict(harness, &user.call(harness, tool, input));
    for harness in HARNESSES {
        assert_eq!(verdict(harness, "Shell", json!({ "command": "git push" })), "deny");
        assert_eq!(verdict(harness, "run_terminal", json!({ "cmd": "cat key", "workdir": "d" })), "deny");
        assert_eq!(verdict(harness, "mcp__chat__post", json!({ "command": "git push" })), "pass");
    }
    // Copilot CLI keeps its own names for the arguments.
    for paths in [json!("../elsewhere/.env"), json!(["d", "../elsewhere/.env"])] {
        assert_eq!(verdict("claude-code", "Grep", json!({ "pattern": "KEY", "paths": paths })), "deny");
    }
}
