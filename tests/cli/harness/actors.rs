//! Whose a write is: the agent's, in the conversation that its hooks see, and else the owner's.

use std::fs;

use serde_json::{Value, json};

use super::user::{User, VAULT_FILE};
use crate::mcp::client::Client;
use crate::remote::served::Served;
use crate::support::{Ran, Scratch};

const SAVE: &str = "append soul://ada/MEMORY.md";
const CLAUDE: &str = "CLAUDE_CODE_SESSION_ID";
const CODEX: &str = "CODEX_SESSION_ID";

type Variables<'a> = &'a [(&'a str, &'a str)];

impl User {
    /// The actor of each write to the memory, oldest first, without the one that made it.
    pub(super) fn actors(&self) -> Vec<String> {
        let history = self.soulfs("history soul://ada/MEMORY.md --json").json();
        let entries = history["entries"].as_array().unwrap().iter().rev().skip(1);
        entries.map(|entry| entry["actor"].as_str().unwrap().to_owned()).collect()
    }

    /// Saves a memory with these variables, and gives its actor.
    fn saved_with(&self, variables: Variables<'_>) -> String {
        let mut command = self.soulfs_command(SAVE);
        command.envs(variables.iter().copied());
        Ran::of(command, b"- Kelp.\n").ok();
        self.actors().pop().unwrap()
    }

    /// The verdict of a hook that has these variables, on a call in this conversation.
    fn judged_with(&self, variables: Variables<'_>, harness: &str, conversation: &str, mut call: Value) -> String {
        call["session_id"] = json!(conversation);
        let mut hook = self.soulfs_command(&format!("hook {harness} --soul ada"));
        hook.envs(variables.iter().copied());
        Ran::of(hook, call.to_string().as_bytes()).decision(harness).0
    }

    fn about_to_save(&self, variables: Variables<'_>, harness: &str, conversation: &str) -> String {
        self.judged_with(variables, harness, conversation, self.shell_call(harness, &format!("soulfs {SAVE}")))
    }
}

#[test]
fn a_command_is_its_agents_even_if_the_owners_name_is_inherited() {
    let user = User::new();
    for (mark, actor) in [(CLAUDE, "claude-code:c1"), (CODEX, "codex:c1"), ("PI_SESSION_ID", "pi:c1"), ("OTHER", "kim")]
    {
        assert_eq!(user.saved_with(&[(mark, "c1"), ("SOULFS_ACTOR", "kim")]), actor);
    }
    assert_eq!(user.saved_with(&[(CODEX, ""), ("SOULFS_ACTOR", "kim")]), "kim");
    assert_eq!(user.saved_with(&[(CODEX, &"a\n ".repeat(500))]), format!("codex:{}", "a-".repeat(20)));
}

#[test]
fn of_nested_harnesses_the_innermost_counts_whichever_hook_ran_last() {
    let user = User::new();
    for (outer, inner) in [(("claude-code", CLAUDE), ("codex", CODEX)), (("codex", CODEX), ("claude-code", CLAUDE))] {
        user.about_to_save(&[(outer.1, "out")], inner.0, "in");
        user.about_to_save(&[], outer.0, "out");
        assert_eq!(user.saved_with(&[(outer.1, "out"), (inner.1, "in")]), format!("{}:in", inner.0));
        assert_eq!(user.saved_with(&[(outer.1, "out")]), format!("{}:out", outer.0));
    }
}

#[test]
fn a_conversation_that_no_variable_names_is_told_by_the_harnesss_process() {
    let user = User::new();
    assert_eq!(user.saved_with(&[("GEMINI_CLI", "1")]), "gemini-cli");
    user.about_to_save(&[], "gemini-cli", "mine");
    // `timeout` stays between this test and the hook, as a second Gemini CLI would.
    let (mut other, mut call) = (user.in_project("/usr/bin/timeout"), user.shell_call("gemini-cli", "ls"));
    other.arg("60").arg(&user.binary).args(["hook", "gemini-cli", "--home"]).arg(user.home());
    call["session_id"] = json!("another");
    Ran::of(other, call.to_string().as_bytes()).ok();
    assert_eq!(user.saved_with(&[("GEMINI_CLI", "1")]), "gemini-cli:mine");
}

#[test]
fn a_server_follows_its_harness_into_a_new_conversation() {
    let user = User::new();
    let mut server = user.soulfs_command("mcp --soul ada");
    server.env(CLAUDE, "first");
    let mut client = Client::spawn(&user, server).greet("claude-code", json!({}));
    let memory = json!({ "path": "soul://ada/MEMORY.md", "content": "- Kelp.\n" });
    client.ok("append_file", memory.clone());
    user.judged_with(
        &[],
        "claude-code",
        "cleared",
        user.call("claude-code", "mcp__soulfs__append_file", memory.clone()),
    );
    client.ok("append_file", memory);
    assert_eq!(user.actors(), ["claude-code:first", "claude-code:cleared"]);
}

#[test]
fn a_command_that_would_pass_for_the_owners_is_asked_about() {
    let user = User::new();
    let project = ("CLAUDE_PROJECT_DIR", &*user.text("project"));
    assert_eq!(user.about_to_save(&[project, (CLAUDE, "c")], "claude-code", "c"), "pass");
    // Another program has borrowed the hook.
    assert_eq!(user.about_to_save(&[project], "claude-code", "c"), "ask");
    // The hook cannot leave word.
    fs::remove_dir_all(user.path("home/agents")).unwrap();
    user.put("home/agents", "");
    assert_eq!(user.about_to_save(&[], "claude-code", "c"), "ask");
    assert_eq!(user.verdict("claude-code", &user.shell_call("claude-code", "ls")), "pass");
}

#[test]
fn no_agent_may_change_what_its_hook_has_left() {
    let user = User::new();
    user.about_to_save(&[], "codex", "c");
    let removal = format!("rm -r {}", user.text("home/agents"));
    assert_eq!(user.verdict("claude-code", &user.shell_call("claude-code", &removal)), "deny");
}

#[test]
fn a_harnesss_name_undoes_all_its_conversations_through_a_server() {
    let user = User::new();
    user.remember("- The owner's.\n");
    let before = user.read(VAULT_FILE);
    let (token, server) = (user.token("laptop --write ada"), Served::start(&user));
    let laptop = Scratch::connected(&server.url, &token);
    for conversation in ["one", "two"] {
        let mut command = laptop.command(&["append", "soul://ada/MEMORY.md"]);
        command.env(CODEX, conversation);
        Ran::of(command, format!("- From {conversation}.\n").as_bytes()).ok();
    }
    assert_eq!(user.actors()[1..], ["codex:one", "codex:two"]);
    laptop.line("undo ada --by codex").ok();
    assert_eq!(user.read(VAULT_FILE), before);
}
