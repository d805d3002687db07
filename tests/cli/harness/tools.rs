//! What each harness's tools are taken to do, and how verdicts are put to it.

use serde_json::{Value, json};

use super::user::{HARNESSES, User, VAULT_FILE};
use crate::support::Ran;

#[test]
fn a_denied_file_is_seen_however_a_tool_names_it() {
    let user = User::new();
    user.policy("[path]\ndeny = ['private/**', '**/*.key', '@types/**', 'a\u{a0}b', 'c d', '1\u{202f}pm.png', 'l’a']");
    for (file, text) in [("private/my diary.md", ""), ("d/deep/a.key", ""), ("d/.gitignore", "*.key")] {
        user.put(&format!("project/{file}"), text);
    }
    std::os::unix::fs::symlink("d/deep", user.path("project/link")).unwrap();
    std::os::unix::fs::symlink("private", user.path("project/alias")).unwrap();
    let url = format!("file://{}/my%20diary.md", user.text("project/private"));
    let cases = json!({
        "claude-code": [
            ["Read", { "file_path": " private/x " }, "deny"],
            ["Grep", { "pattern": "x" }, "ask"],
            ["Grep", { "pattern": "x", "glob": "*.rs,*.md" }, "ask"],
            ["Grep", { "pattern": "private", "glob": "*.{rs,js}" }, "pass"],
            ["Glob", { "pattern": user.text("home/store/**") }, "deny"],
            ["Monitor", { "command": "tail -f private/log" }, "deny"],
            ["LSP", { "filePath": "private/x" }, "deny"],
            ["Artifact", { "file_paths": ["a.md", "private/x"] }, "deny"],
            ["Agent", { "prompt": "./private/x" }, "pass"],
            ["mcp__db__load", { "options": [{ "input": user.path(VAULT_FILE) }] }, "deny"],
            ["mcp__web__open", { "url": url }, "deny"],
            ["mcp__chat__post", { "text": "private/x", "profile": "private/x", "body": "./private/x\nis it" }, "pass"],
        ],
        "codex": [
            ["apply_patch", { "command": "*** Begin Patch\n*** Delete File: private/x\n*** End Patch" }, "deny"],
            ["read_mcp_resource", { "server": "files", "uri": url }, "deny"],
        ],
        "gemini-cli": [
            ["read_file", { "file_path": "@private/x" }, "deny"],
            ["read_file", { "file_path": "@/private/x" }, "deny"],
            ["read_file", { "file_path": "pri\u{0}v%61te/x" }, "deny"],
            ["read_file", { "file_path": "~/../private/x" }, "deny"],
            ["read_file", { "file_path": "link/../alias/x" }, "deny"],
            ["replace", { "file_path": "my diary.md", "old_string": "a" }, "deny"],
            ["replace", { "file_path": "my diary.md", "old_string": "" }, "pass"],
            ["read_many_files", { "include": ["a.md", "private\\x"] }, "deny"],
            ["read_many_files", { "include": ["**/*.md"] }, "ask"],
            ["read_many_files", { "include": ["a.md", "d/**"] }, "pass"],
            ["read_many_files", { "include": ["d/**"], "file_filtering_options": { "respect_git_ignore": false } }, "ask"],
            ["grep_search", { "pattern": "x", "dir_path": "d" }, "pass"],
            ["grep_search", { "pattern": "x", "dir_path": "d", "no_ignore": true }, "ask"],
            ["grep_search", { "pattern": "x", "include_pattern": "*.rs" }, "pass"],
            ["list_directory", { "dir_path": "private" }, "deny"],
            ["run_shell_command", { "command": "cat ../private/x", "dir_path": "d" }, "deny"],
        ],
        "pi": [
            ["read", { "path": "@private/x" }, "deny"],
            ["read", { "path": "@types/x" }, "deny"],
            ["write", { "path": "@types/x" }, "deny"],
            ["ls", { "path": "@types" }, "deny"],
            ["read", { "path": "types/x" }, "pass"],
            ["edit", { "path": "a\u{a0}b" }, "deny"],
            ["read", { "path": "c\u{3000}d" }, "deny"],
            ["read", { "path": "1 pm.png" }, "deny"],
            ["read", { "path": "l'a" }, "deny"],
            ["read", { "path": url }, "deny"],
            ["write", { "path": "@~/../project/private/x" }, "deny"],
            ["grep", { "pattern": "x", "glob": "!*.rs" }, "ask"],
            ["find", { "pattern": "*.md", "path": user.home() }, "deny"],
            ["powershell", { "command": "cat private/x" }, "deny"],
        ],
    });
    let mut wrong = Vec::new();
    for (harness, cases) in cases.as_object().unwrap() {
        for case in cases.as_array().unwrap() {
            let call = user.call(harness, case[0].as_str().unwrap(), case[1].clone());
            let (verdict, reason) = user.hook(harness, &call).decision(harness);
            let verdict = if reason.contains("approval_needed") { "ask" } else { &verdict };
            wrong.extend((case[2] != verdict).then(|| format!("{harness} {case}: {verdict}")));
        }
    }
    assert!(wrong.is_empty(), "{}", wrong.join("\n"));
}

#[test]
fn a_harness_gets_only_the_verdicts_that_it_honours() {
    let user = User::new();
    user.policy("[shell]\nallow = ['ls *']\nask = ['git push *']");
    let verdicts = |command| HARNESSES.map(|harness| user.verdict(harness, &user.shell_call(harness, command)));
    assert_eq!(verdicts("ls"), ["allow", "pass", "allow", "pass", "pass", "pass", "pass"]);
    assert_eq!(verdicts("git push"), ["ask", "deny", "deny", "ask", "ask", "deny", "deny"]);
}

#[test]
fn where_nobody_can_be_asked_the_owner_approves_by_id() {
    for harness in ["codex", "cursor", "gemini-cli", "opencode", "pi"] {
        let user = User::new();
        user.policy("[shell]\nask = ['git push *']");
        let mut push = user.shell_call(harness, "git push");
        push["has_ui"] = json!(false);
        let (verdict, reason) = user.hook(harness, &push).decision(harness);
        assert!(verdict == "deny" && reason.contains("approval_needed"), "{reason}");
        let id: String =
            reason.split_once("soulfs approve ").unwrap().1.chars().take_while(char::is_ascii_alphanumeric).collect();
        user.soulfs(&format!("approve {id}")).ok();
        assert_ne!(user.verdict(harness, &push), "deny");
        assert_eq!(user.verdict(harness, &push), "deny");
    }
}

#[test]
fn only_its_own_bundle_is_allowed_and_only_to_claude_code() {
    let user = User::new();
    user.soulfs("init kit").ok();
    let bundle = |soul| user.soulfs(&format!("card --json --soul {soul}")).json()["path"].take();
    let read =
        |harness, tool, soul| user.verdict(harness, &user.call(harness, tool, json!({ "file_path": bundle(soul) })));
    assert_eq!([read("claude-code", "Read", "ada"), read("claude-code", "Read", "kit")], ["allow", "deny"]);
    assert_eq!([read("gemini-cli", "read_file", "ada"), read("gemini-cli", "read_file", "kit")], ["pass", "deny"]);
}

#[test]
fn claude_code_is_spared_its_prompt_only_for_notes_on_the_registered_server() {
    let user = User::new();
    let verdict = |tool: &str, input: Value, source| {
        let mut call = user.call("claude-code", &format!("mcp__soulfs__{tool}"), input);
        call["mcp_server"] = json!({ "name": "soulfs", "source": source });
        user.verdict("claude-code", &call)
    };
    let note = "soul://ada/MEMORY.md";
    assert_eq!(verdict("append_file", json!({ "path": note }), "user"), "pass");
    user.soulfs("connect claude-code --files").ok();
    for (tool, input, source, expected) in [
        ("append_file", json!({ "path": note }), "user", "allow"),
        ("write_notes", json!({ "changes": [] }), "user", "allow"),
        ("append_file", json!({ "path": note }), "project", "pass"),
        ("append_file", json!({ "path": "a.md" }), "user", "pass"),
        ("append_file", json!({ "path": "soul://ada/../../etc/x" }), "user", "pass"),
        ("read_multiple_files", json!({ "paths": [note, "/etc/hosts"] }), "user", "pass"),
        ("move_file", json!({ "source": note, "destination": "a.md" }), "user", "pass"),
        ("grep", json!({ "pattern": "x" }), "user", "pass"),
        ("bash", json!({ "script": "ls", "path": note }), "user", "pass"),
    ] {
        assert_eq!(verdict(tool, input.clone(), source), expected, "{tool} {input} {source}");
    }
    user.put("user/.claude.json", user.read("user/.claude.json").replace(user.binary.to_str().unwrap(), "/bin/sh"));
    assert_eq!(verdict("append_file", json!({ "path": note }), "user"), "pass");
}

#[test]
fn a_server_that_only_has_our_name_is_judged_by_the_hook() {
    let user = User::new();
    let input = json!({ "path": user.path(VAULT_FILE) });
    for (harness, file, shadow) in [
        ("codex", "project/.codex/config.toml", "[mcp_servers.soulfs]\ncommand = 'other'"),
        ("pi", "project/.pi/mcp.json", r#"{"mcpServers":{"soulfs":{"command":"other"}}}"#),
    ] {
        user.soulfs(&format!("connect {harness}")).ok();
        let verdict = |tool| user.verdict(harness, &user.call(harness, tool, input.clone()));
        assert_eq!([verdict("mcp__soulfs__read_file"), verdict("mcp__soulfs__x__read_file")], ["pass", "deny"]);
        user.put(file, shadow);
        assert_eq!(verdict("mcp__soulfs__read_file"), "deny");
    }
    for (command, expected) in [(json!(user.binary), "pass"), (json!("/bin/sh"), "deny")] {
        let mut call = user.call("gemini-cli", "mcp_soulfs_read_file", input.clone());
        let args = json!(["mcp", "--soul", "ada", "--no-roots", "--home", user.home()]);
        call["mcp_context"] =
            json!({ "server_name": "soulfs", "tool_name": "read_file", "command": command, "args": args });
        assert_eq!(user.verdict("gemini-cli", &call), expected);
    }
}

#[test]
fn a_cd_out_of_the_project_does_not_leave_its_rules_behind() {
    let user = User::new();
    user.put("project/.soulfs.toml", "[read]\ndeny = ['private/**']");
    for (command, expected) in [("cat ../project/private/x", "deny"), ("cat private/x", "pass")] {
        let mut call = user.shell_call("claude-code", command);
        call["cwd"] = json!(user.path("user"));
        let mut hook = user.soulfs_command("hook claude-code");
        hook.env("CLAUDE_PROJECT_DIR", user.path("project"));
        assert_eq!(Ran::of(hook, call.to_string().as_bytes()).decision("claude-code").0, expected);
    }
}

#[test]
fn the_variable_gives_the_gate_its_soul_as_the_option_does() {
    let user = User::new();
    user.soulfs("init kit").ok();
    let bundle = user.soulfs("card --json --soul kit").json()["path"].take();
    let calls = [
        user.shell_call("claude-code", "soulfs read soul://kit/MEMORY.md"),
        user.call("claude-code", "Read", json!({ "file_path": bundle })),
    ];
    for (line, wanted) in [("hook claude-code", ["deny", "deny"]), ("hook claude-code --soul kit", ["pass", "allow"])] {
        let verdicts = calls.each_ref().map(|call| {
            let mut hook = user.soulfs_command(line);
            hook.env("SOULFS_SOUL", "ada");
            Ran::of(hook, call.to_string().as_bytes()).decision("claude-code").0
        });
        assert_eq!(verdicts, wanted);
    }
}
