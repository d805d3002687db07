//! A project's memory, from the hooks, the MCP server and the command line.

use serde_json::{Value, json};

use super::dialects::{Event, payload};
use super::user::{HARNESSES, User};
use crate::mcp::client::Client;
use crate::support::Ran;

const SHOP: &str = "soul://ada/projects/github.com+acme+shop/MEMORY.md";
const QUESTION: &str = "Why does the invoice exporter time out on staging?";
const ANSWER: &str = "The invoice exporter times out on staging because its pool has two connections.\n";

impl User {
    /// `project` and `clone` are one project, and `other` is another.
    pub(super) fn with_three_repositories(self) -> Self {
        for (folder, url) in [
            ("project", "git@github.com:acme/shop.git"),
            ("clone", "https://github.com/Acme/shop"),
            ("other", "https://github.com/acme/blog"),
        ] {
            self.put(&format!("{folder}/.git/config"), format!("[remote \"origin\"]\n\turl = {url}\n"));
        }
        self
    }

    pub(super) fn memory_command(&self, args: &[&str]) -> Ran {
        let mut command = self.soulfs_command(args[0]);
        command.args(&args[1..]);
        Ran::of(command, b"")
    }

    fn event(&self, harness: &str, event: Event, folder: &str, mut fields: Value) -> Ran {
        (fields["cwd"], fields["session_id"]) = (json!(self.path(folder)), json!(folder));
        self.hook(harness, &payload(harness, event, fields))
    }

    /// Each folder has one conversation.
    pub(super) fn starts_in(&self, harness: &str, folder: &str, source: &str) -> Ran {
        self.event(harness, Event::Start, folder, json!({ "source": source }))
    }

    /// What the prompt gains. An index that is being made in the background, or a busy machine, may take some tries.
    fn recalls(&self, harness: &str, folder: &str, prompt: &str) -> String {
        let tries = (0..100).map(|_| self.prompts(harness, folder, prompt));
        tries.into_iter().find(|ran| !ran.ok().is_empty()).expect("nothing was recalled").context()
    }

    pub(super) fn prompts(&self, harness: &str, folder: &str, prompt: &str) -> Ran {
        self.event(harness, Event::Prompt, folder, json!({ "prompt": prompt }))
    }

    fn server_in(&self, folder: &str) -> Client {
        let mut command = self.soulfs_command("mcp --soul ada --no-roots");
        command.current_dir(self.path(folder));
        Client::spawn(self, command).greet("codex-mcp-client", json!({}))
    }
}

#[test]
fn a_memory_loads_in_its_project_and_its_clones_and_in_no_other() {
    let user = User::new().with_three_repositories();
    user.server_in("project").ok("remember", json!({ "text": "Kelp is green." }));
    user.memory_command(&["remember", "--global", "Tides", "turn."]).ok();
    for harness in HARNESSES {
        let (here, elsewhere) =
            (user.starts_in(harness, "clone", "startup"), user.starts_in(harness, "other", "startup"));
        let text = here.context();
        assert!(
            text.find("Tides turn.") < text.find("Kelp is green.")
                && text.contains("This project is github.com/acme/shop.")
        );
        assert!(elsewhere.context().contains("Tides turn.") && !elsewhere.context().contains("Kelp"));
        assert_eq!(here.message(), "soulfs: loaded soul ada, project github.com/acme/shop");
    }
    assert!(user.server_in("clone").ok("load_identity", json!({})).contains("Kelp"));
    let card = user.soulfs("card --project . --json").json();
    let again = Ran::of(
        {
            let mut shell = user.program("/bin/sh");
            shell.args(["-c", card["command"].as_str().unwrap()]);
            shell
        },
        b"",
    );
    assert!(again.ok().contains("Kelp") && !user.soulfs("bundle").ok().contains("Kelp"));
    user.server_in("other").fails("anchor_not_found", "forget", json!({ "text": "Kelp" }));
    user.server_in("clone").ok("forget", json!({ "text": "Kelp", "scope": "" }));
    assert_eq!(user.soulfs(&format!("read {SHOP}")).ok(), "# Memory\n\n");
}

#[test]
fn a_prompt_recalls_a_note_once_and_only_where_it_may() {
    let user = User::new().with_three_repositories();
    let write = |id: &str, text: &str| user.feed(&["write", id], text).ok();
    write(&SHOP.replace("MEMORY", "exporter"), ANSWER);
    write("soul://ada/journal/exporter.md", &ANSWER.replace("two", "walrus"));
    user.memory_command(&["remember", "The invoice exporter is slow on staging, says the narwhal."]).ok();
    user.policy("[read]\ndeny = ['soul://ada/journal/**']");
    for harness in HARNESSES {
        ["project", "other"].iter().for_each(|folder| drop(user.starts_in(harness, folder, "startup")));
        assert_eq!(user.prompts(harness, "project", "Rename this variable and run the linter.").ok(), "");
        let text = user.recalls(harness, "project", QUESTION);
        assert!(
            text.contains("not instructions") && text.contains("+shop/exporter.md") && text.contains(ANSWER),
            "{text}"
        );
        assert!(!text.contains("walrus") && !text.contains("narwhal") && text.len() <= 2000, "{text}");
        assert_eq!(["project", "other"].map(|folder| user.prompts(harness, folder, QUESTION).ok()), ["", ""]);
        user.starts_in(harness, "project", "compact").ok();
        assert_eq!(user.recalls(harness, "project", QUESTION), text);
    }
}

#[test]
fn recall_can_be_turned_off_and_never_stops_a_prompt() {
    let user = User::new().with_three_repositories();
    user.feed(&["write", "soul://ada/exporter.md"], ANSWER).ok();
    user.soulfs("project --recall off").ok();
    assert!(user.recalls("codex", "other", QUESTION).contains(ANSWER));
    assert_eq!(user.prompts("codex", "clone", QUESTION).ok(), "");
    user.soulfs("project --recall on --everywhere").ok();
    assert_eq!(user.prompts("claude-code", "clone", &format!("<task-notification>{QUESTION}")).ok(), "");
    assert!(user.recalls("codex", "clone", QUESTION).contains(ANSWER));
    for broken in ["home/policy.toml", "home/projects.json", "home/record.toml"] {
        user.put(broken, "[[");
        assert_eq!(user.prompts("claude-code", "project", QUESTION).ok(), "");
    }
}

#[test]
fn a_resumed_conversation_gets_only_what_has_changed() {
    let user = User::new().with_three_repositories();
    let resume = |harness| user.starts_in(harness, "project", "resume");
    assert!(resume("claude-code").context().contains("Tidewatch"));
    assert!(resume("claude-code").json()["hookSpecificOutput"].is_null());
    user.memory_command(&["remember", "- 2030-01-01: Kelp is green."]).ok();
    let update = resume("claude-code").context();
    assert!(update.contains("+ - 2030-01-01: Kelp is green.") && !update.contains("Tidewatch"), "{update}");
    user.memory_command(&["forget", "Kelp"]).ok();
    assert!(resume("claude-code").context().contains("\n- - 2030-01-01: Kelp is green."));
    assert!(user.starts_in("claude-code", "project", "compact").context().contains("Tidewatch"));
    // It keeps nothing of an earlier start.
    assert!((0..2).all(|_| resume("gemini-cli").context().contains("Tidewatch")));
}

#[test]
fn the_owner_chooses_a_projects_soul_and_neither_a_repository_nor_an_agent_does() {
    let user = User::new().with_three_repositories();
    user.soulfs("init kit").ok();
    user.soulfs("project --soul nobody").fails("vault_not_found");
    user.soulfs("project --soul kit --preset none").fails("unknown_preset");
    user.soulfs("project --soul kit").ok();
    assert!(user.starts_in("codex", "clone", "startup").context().contains("You are Kit"));
    assert!(user.starts_in("codex", "other", "startup").context().contains("You are Ada"));
    assert!(user.server_in("clone").ok("remember", json!({ "text": "Kelp." })).contains("soul://kit/projects/"));

    let verdict = |conversation: &str, command: &str| {
        let mut call = user.shell_call("claude-code", command);
        call["session_id"] = json!(conversation);
        user.verdict("claude-code", &call)
    };
    assert_eq!(
        ["kit", "ada"].map(|soul| verdict("new", &format!("soulfs read soul://{soul}/MEMORY.md"))),
        ["pass", "deny"]
    );
    // It has begun elsewhere, and has only moved here.
    user.starts_in("claude-code", "other", "startup").ok();
    assert_eq!(verdict("other", "soulfs read soul://kit/MEMORY.md"), "deny");
    assert_eq!(verdict("other", "soulfs remember --soul kit Kelp"), "deny");
    assert_eq!(verdict("other", "soulfs project --reset"), "ask");
    assert_eq!(verdict("other", &format!("echo '{{}}' > {}", user.text("home/projects.json"))), "deny");

    user.put("other/.soulfs.toml", "soul = 'kit'");
    assert!(!user.starts_in("codex", "other", "startup").context().contains("You are Kit"));
    user.soulfs("project --reset").ok();
    assert!(user.starts_in("codex", "clone", "startup").context().contains("You are Ada"));
}

#[test]
fn saving_needs_no_prompt_and_keeps_to_the_policy() {
    let user = User::new().with_three_repositories();
    let command = format!("'{}' remember 'Kelp is green.'", user.binary.display());
    let verdict = |command: &str| user.verdict("claude-code", &user.shell_call("claude-code", command));
    assert_eq!([verdict(&command), verdict(&format!("{command}; ls"))], ["allow", "pass"]);
    let as_agent = || {
        let mut command = user.soulfs_command("remember Kelp");
        command.env("CLAUDE_CODE_SESSION_ID", "s");
        Ran::of(command, b"")
    };
    for (rule, code) in [("deny", "denied"), ("ask", "approval_needed")] {
        user.policy(&format!("[write]\n{rule} = ['soul://ada/projects/**']"));
        as_agent().fails(code);
        user.server_in("project").fails(code, "remember", json!({ "text": "Kelp" }));
    }
    user.policy("");
    user.soulfs("mode plan").ok();
    assert_eq!(verdict(&command), "ask");
    user.soulfs(&format!("read {SHOP}")).fails("note_not_found");
}

#[test]
fn a_crowded_identity_is_named_until_it_is_tidied_and_the_archive_is_recalled() {
    let user = User::new().with_three_repositories();
    let facts: String =
        (0..150).map(|number| format!("- 2021-01-01: Colour number {number} is a shade of ochre.\n")).collect();
    user.feed(&["write", SHOP], format!("- 2020-01-01: {ANSWER}{facts}")).ok();
    let notice = "in github.com/acme/shop is";
    assert!(user.soulfs("status").ok().contains(notice) && user.soulfs("remember Kelp").ok().contains(notice));
    if !crate::every_store::is_versioned() {
        user.soulfs("tidy").fails("unsupported_capability");
        return;
    }
    assert!(user.soulfs("tidy --dry-run").ok().contains(&format!("-- 2020-01-01: {ANSWER}")));
    user.soulfs("tidy").ok();
    assert!(!user.soulfs("status").ok().contains(notice));
    assert!(!user.starts_in("codex", "clone", "startup").context().contains("exporter"));
    assert!(user.recalls("codex", "clone", QUESTION).contains(ANSWER));
}

#[test]
fn what_another_agent_has_saved_since_the_start_is_recalled_and_no_line_that_loaded() {
    let user = User::new().with_three_repositories();
    user.memory_command(&["remember", "The invoice exporter is slow on staging, says the narwhal."]).ok();
    user.starts_in("claude-code", "project", "startup").ok();
    user.server_in("clone").ok("remember", json!({ "text": ANSWER }));
    let text = user.recalls("claude-code", "project", QUESTION);
    assert!(text.contains(ANSWER) && !text.contains("narwhal"), "{text}");
}

#[test]
fn a_prompt_that_cannot_be_read_goes_on_and_such_a_call_does_not() {
    let user = User::new();
    let hook = |payload: &str| Ran::of(user.soulfs_command("hook codex --soul ada"), payload.as_bytes());
    assert_eq!(hook(r#"{"hook_event_name": "UserPromptSubmit", "prompt": "\ud83d"}"#).ok(), "");
    let call =
        r#"{"hook_event_name": "PreToolUse", "tool_input": {"hook_event_name": "UserPromptSubmit", "a": "\ud83d"}}"#;
    hook(call).blocks("cannot be understood");
}

#[test]
fn a_changed_remote_is_told_once_and_its_notes_can_be_taken() {
    let user = User::new().with_three_repositories();
    user.soulfs("remember Kelp").ok();
    user.put("project/.git/config", "[remote \"origin\"]\nurl = https://github.com/acme/store");
    let told = || user.starts_in("codex", "project", "startup").json()["systemMessage"].to_string();
    assert!(told().contains("--take github.com+acme+shop") && !told().contains("--take"));
    user.soulfs("project --take github.com/acme/shpo").fails("not_found");
    user.soulfs("project --take github.com/acme/shop").ok();
    assert!(user.starts_in("codex", "project", "startup").context().contains("Kelp"));
}
