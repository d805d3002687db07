//! Other programs run Claude Code's hooks, in dialects of their own.

use serde_json::json;

use super::user::{HARNESSES, User};

const POLICY: &str =
    "[shell]\nallow = ['ls *']\nask = ['mkdir *']\ndeny = ['git push *']\n[path]\ndeny = ['**/.env', 'd/key']";

#[test]
fn a_call_under_an_unknown_event_is_blocked() {
    let user = User::new();
    for harness in HARNESSES {
        for payload in [
            json!({ "hook_event_name": "pre_tool", "tool_name": "Shell", "tool_input": { "command": "ls" } }),
            json!({ "hook_event_name": "beforeMCPExecution", "tool_name": "echo", "tool_input": "{}" }),
            json!({ "hook_event_name": "willRun", "toolName": "bash", "toolArgs": { "command": "ls" } }),
            json!({ "tool": "view", "args": { "path": "a.md" } }),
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
