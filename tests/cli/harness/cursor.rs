//! Cursor, by its documented payloads: the hooks that `connect` writes are run as it would run them, with Claude Code's.

use std::fs;

use serde_json::{Value, json};

use super::dialects::Event;
use super::user::User;
use crate::mcp::client::Client;
use crate::support::Ran;

const POLICY: &str =
    "[shell]\nallow = ['ls *']\nask = ['mkdir *']\ndeny = ['git push *']\n[path]\ndeny = ['**/.env', 'd/key']";
const OWN_HOOKS: &str = "user/.cursor/hooks.json";
const IDENTITY: &str = "impatient with guesses";

struct Cursor {
    user: User,
}

impl Cursor {
    fn connected_as(harnesses: &[&str]) -> Self {
        let user = User::new().with_three_repositories().install_in("My Tool's");
        user.policy(POLICY);
        user.put("project/.env", "KEY=placeholder\n");
        harnesses.iter().for_each(|harness| drop(user.soulfs(&format!("connect {harness}")).ok()));
        Self { user }
    }

    /// The command lines that it runs for `event`: its own, and then those of Claude Code's, without their `args`.
    fn commands(&self, event: &str) -> Vec<String> {
        let hooks_in = |file: &str| -> Value {
            let text = fs::read_to_string(self.user.path(file)).unwrap_or_default();
            serde_json::from_str::<Value>(&text).unwrap_or_default()["hooks"].clone()
        };
        let items = |list: &Value| list.as_array().cloned().unwrap_or_default();
        let borrowed_name = match event {
            "beforeSubmitPrompt" => "UserPromptSubmit".to_owned(),
            _ => event[..1].to_uppercase() + &event[1..],
        };
        let groups = items(&hooks_in("user/.claude/settings.json")[borrowed_name]);
        let borrowed = groups.into_iter().flat_map(|group| items(&group["hooks"]));
        let all = items(&hooks_in(OWN_HOOKS)[event]).into_iter().chain(borrowed);
        all.map(|handler| handler["command"].as_str().unwrap().to_owned()).collect()
    }

    /// The answers of the hooks that have said something. They do not start in the project.
    fn send(&self, payload: &Value) -> Vec<Ran> {
        let run = |line: String| {
            let mut shell = self.user.in_project("/bin/sh");
            shell.args(["-c", &line]).current_dir(self.user.path("user")).env("PATH", "/usr/bin:/bin");
            shell.env("CLAUDE_PROJECT_DIR", self.user.path("project"));
            Ran::of(shell, payload.to_string().as_bytes())
        };
        let answers = self.commands(payload["hook_event_name"].as_str().unwrap()).into_iter().map(run);
        answers.filter(|ran| !ran.stdout.is_empty()).collect()
    }

    /// What the event brings to the model, from each hook.
    fn contexts(&self, event: Event, fields: Value) -> Vec<String> {
        self.send(&self.user.payload("cursor", event, fields)).iter().map(Ran::context).collect()
    }

    /// The reason of each hook that denies the call.
    fn denials(&self, tool: &str, input: Value) -> Vec<String> {
        let answers = self.send(&self.user.call("cursor", tool, input));
        assert!(!answers.is_empty(), "it takes silence for a failure");
        answers.iter().map(|ran| ran.decision("cursor").1).filter(|reason| !reason.is_empty()).collect()
    }

    /// Runs a command between its hooks, as its agent.
    fn runs(&self, command: &str) {
        assert_eq!(self.denials("Shell", json!({ "command": command })), [""; 0]);
        self.user.sh(&format!("export CURSOR_AGENT=1; {command}"));
        self.send(&self.user.after("cursor", &self.user.shell_call("cursor", command)));
    }

    /// Our server as it starts that: in the user's home folder, with its variables filled in.
    fn server(&self) -> Client {
        let servers = self.user.read("user/.cursor/mcp.json").replace("${workspaceFolder}", &self.user.text("project"));
        let entry = serde_json::from_str::<Value>(&servers).unwrap()["mcpServers"]["soulfs"].take();
        let mut command = self.user.in_project(entry["command"].as_str().unwrap());
        command.args(entry["args"].as_array().unwrap().iter().map(|word| word.as_str().unwrap()));
        command.envs(entry["env"].as_object().unwrap().iter().map(|(name, value)| (name, value.as_str().unwrap())));
        command.current_dir(self.user.path("user"));
        Client::spawn(&self.user, command).greet("cursor-vscode", json!({}))
    }
}

/// With its own hooks, with Claude Code's alone, and with both.
fn each_way() -> impl Iterator<Item = Cursor> {
    [&["cursor"][..], &["claude-code"], &["cursor", "claude-code"]].into_iter().map(Cursor::connected_as)
}

#[test]
fn each_call_is_judged_once() {
    for cursor in each_way() {
        let user = &cursor.user;
        let denied = [
            ("Shell", json!({ "command": "git push", "cwd": "" }), "git push *"),
            ("Shell", json!({ "command": "cat key", "cwd": "d" }), "d/key"),
            ("Shell", json!({ "command": "cat key", "working_directory": user.path("project/d") }), "d/key"),
            ("Read", json!({ "file_path": ".env" }), ".env"),
            ("Write", json!({ "file_path": user.path("home/policy.toml"), "content": "" }), "policy.toml"),
            ("Delete", json!({ "file_path": user.path(OWN_HOOKS) }), "hooks.json"),
            ("Grep", json!({ "pattern": "key" }), ".env"),
            ("MCP:read", json!({ "path": ".env" }), ".env"),
            // It does not enforce an `ask`.
            ("Shell", json!({ "command": "mkdir x" }), "soulfs approve"),
        ];
        for (tool, input, cause) in &denied {
            let reasons = cursor.denials(tool, input.clone());
            assert!(matches!(&reasons[..], [only] if only.contains(cause)), "{input}: {reasons:?}");
        }
        assert_eq!(user.read("home/gate/decisions.jsonl").lines().count(), denied.len());
        for (tool, input) in [
            ("Shell", json!({ "command": "ls" })),
            ("Read", json!({ "file_path": "a.md" })),
            ("Grep", json!({ "pattern": "KEY", "type": "py" })),
            ("MCP:read_text_file", json!({ "path": "soul://ada/core/values.md" })),
        ] {
            assert_eq!(cursor.denials(tool, input), [""; 0]);
        }
    }
}

#[test]
fn a_payload_is_never_run_as_a_script() {
    let cursor = Cursor::connected_as(&["claude-code"]);
    let command = format!("git push $(touch {})", cursor.user.text("ran"));
    assert_eq!(cursor.denials("Shell", json!({ "command": command })).len(), 1);
    assert!(!cursor.user.path("ran").exists());
}

#[test]
fn the_identity_comes_once_at_the_start_and_once_after_a_compaction() {
    for cursor in each_way() {
        let has_identity = |contexts: Vec<String>| matches!(&contexts[..], [only] if only.contains(IDENTITY));
        let prompt = || cursor.contexts(Event::Prompt, json!({ "prompt": "Go on." }));
        assert!(has_identity(cursor.contexts(Event::Start, json!({}))) && prompt().is_empty());
        // Claude Code's hooks have none for a compaction.
        if cursor.user.path(OWN_HOOKS).exists() {
            cursor.contexts(Event::Compacting, json!({}));
            assert!(has_identity(prompt()) && prompt().is_empty());
        }
    }
}

#[test]
fn a_change_is_one_step_and_a_memory_is_the_conversations() {
    for cursor in each_way() {
        let user = &cursor.user;
        cursor.runs("echo two >> a.md");
        assert_eq!(user.steps(), ["cursor:s a.md"]);
        user.soulfs("undo . --by cursor").ok();
        assert_eq!(user.read("project/a.md"), "one\n");

        let soulfs = format!("\"{}\" --home {}", user.binary.display(), user.text("home"));
        cursor.runs(&format!("echo '- Kelp.' | {soulfs} append soul://ada/MEMORY.md"));
        assert_eq!(user.actors(), ["cursor:s"]);
    }
}

#[test]
fn in_a_window_with_two_folders_a_call_is_judged_and_recorded_in_the_one_that_it_names() {
    let cursor = Cursor::connected_as(&["cursor"]);
    let (user, api) = (&cursor.user, cursor.user.text("api"));
    user.put("api/.git/HEAD", "ref: refs/heads/main\n");
    user.put("api/.soulfs.toml", "[path]\ndeny = ['secret/**']\n[shell]\ndeny = ['make deploy']");
    user.put("api/secret/key.txt", "placeholder\n");
    user.put("api/a.txt", "one\n");
    let in_window = |tool: &str, input: Value| {
        let mut call = user.call("cursor", tool, input);
        call["workspace_roots"] = json!([user.text("project"), api]);
        call
    };
    let is_allowed = |tool, input| cursor.send(&in_window(tool, input))[0].text().contains(r#""permission":"allow""#);
    assert!(!is_allowed("Read", json!({ "file_path": format!("{api}/secret/key.txt") })));
    assert!(!is_allowed("Read", json!({ "file_path": "../api/secret/key.txt" })));
    assert!(!is_allowed("Shell", json!({ "command": "make deploy", "cwd": api })));
    assert!(!is_allowed("Grep", json!({ "pattern": "placeholder", "glob": "*.txt" })));
    assert!(is_allowed("Shell", json!({ "command": "make deploy" })));

    let write = json!({ "file_path": format!("{api}/a.txt"), "content": "two\n" });
    assert!(is_allowed("Write", write.clone()));
    user.put("api/a.txt", "two\n");
    cursor.send(&user.after("cursor", &in_window("Write", write)));
    user.soulfs("undo ../api --by cursor").ok();
    assert_eq!(user.read("api/a.txt"), "one\n");
}

#[test]
fn its_server_works_in_the_windows_project() {
    let cursor = Cursor::connected_as(&["cursor --files"]);
    let mut server = cursor.server();
    assert!(server.ok("remember", json!({ "text": "Kelp is green." })).contains("github.com/acme/shop"));
    assert_eq!(server.ok("read_text_file", json!({ "path": "a.md" })), "one\n");
    assert!(cursor.contexts(Event::Start, json!({}))[0].contains("Kelp is green."));
}

#[test]
fn its_gate_is_told_to_fail_closed_and_the_borrowed_one_stands_in_when_it_cannot_run() {
    let cursor = Cursor::connected_as(&["cursor", "claude-code"]);
    let own = cursor.user.read(OWN_HOOKS);
    assert_eq!(serde_json::from_str::<Value>(&own).unwrap()["hooks"]["preToolUse"][0]["failClosed"], true);
    for broken in [own.replace("\"version\": 1", "\"version\": 2"), own.replace("preToolUse", "none"), own + "}"] {
        cursor.user.put(OWN_HOOKS, broken);
        let mut push = cursor.user.shell_call("cursor", "git push");
        push["hook_event_name"] = json!("PreToolUse");
        assert_eq!(cursor.user.hook("claude-code", &push).decision("cursor").0, "deny");
    }
}
