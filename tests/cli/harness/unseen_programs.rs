//! What holds for a `soulfs` command that an agent's program starts, and that no hook has seen.

use serde_json::json;

use super::user::User;
use crate::mcp::client::Client;
use crate::support::Ran;

impl User {
    /// The hook has announced the agent, before some other command.
    fn as_agent(&self, line: &str) -> Ran {
        self.verdict("codex", &self.shell_call("codex", "sh job.sh"));
        let mut command = self.soulfs_command(line);
        command.env("CODEX_SESSION_ID", "s");
        Ran::of(command, b"")
    }

    fn note(&self, path: &str, text: &str) {
        self.feed(&["write", &format!("soul://ada/{path}"), "--force", "--actor", "kim"], text).ok();
    }
}

#[test]
fn an_agent_has_its_own_soul_and_no_other() {
    let user = User::new();
    user.soulfs("init kit").ok();
    assert!(user.as_agent("bundle").ok().contains("You are Ada"));
    assert_eq!(user.as_agent("vaults").ok(), "ada\nshared\n");
    for line in ["bundle --soul kit", "undo kit --by kim", "events kit", "ls soul://kit", "undo shared --by kim"] {
        user.as_agent(line).fails("denied");
    }
}

#[test]
fn a_denied_note_is_not_reached_through_its_vault_or_its_old_id() {
    let user = User::new();
    user.note("a.md", "A");
    user.note("draft.md", "walrus, [[a]] and [[nothing]]");
    let revision = user.soulfs("stat soul://ada/draft.md --json").json()["revision"].take();
    user.soulfs("mv soul://ada/draft.md soul://ada/private/p.md --actor kim").ok();
    user.policy("[path]\ndeny = ['soul://ada/private/**']");
    for line in [
        "diff soul://ada/draft.md",
        &format!("restore soul://ada/draft.md --rev {}", revision.as_str().unwrap()),
        "undo ada --by kim --dry-run",
        "undo ada --by kim",
        "events ada",
        "links soul://ada",
        "mv soul://ada/private/p.md soul://ada/open.md --all",
    ] {
        let ran = user.as_agent(line);
        ran.fails("denied");
        assert!(!ran.text().contains("walrus") && !ran.text().contains("private"), "{line}");
    }
    user.as_agent("mv soul://ada/a.md soul://ada/b.md --update-links").ok();
    assert_eq!(user.soulfs("read soul://ada/private/p.md").ok(), "walrus, [[a]] and [[nothing]]");
}

#[test]
fn a_plain_search_passes_beside_other_commands_and_a_hidden_change_of_name_asks() {
    let user = User::new();
    user.put("project/venv.sh", "export PATH=bin:$PATH");
    user.put("project/rename.sh", "CLAUDE_CODE_SESSION_ID=");
    let verdict = |command: &str| user.verdict("claude-code", &user.shell_call("claude-code", command));
    for command in [
        "cd d && soulfs search a",
        "soulfs search a > hits",
        "npm test; soulfs search a",
        ". ./venv.sh; soulfs search a",
    ] {
        assert_eq!(verdict(command), "pass", "{command}");
    }
    let save = "soulfs append soul://ada/MEMORY.md";
    for command in [
        format!(". ./rename.sh; {save}"),
        format!("eval \"$(./print)\"; {save}"),
        format!("((CLAUDE_CODE_SESSION_ID=5)); {save}"),
        format!("env -S '-u CLAUDE_CODE_SESSION_ID {save}'"),
    ] {
        assert_eq!(verdict(&command), "ask", "{command}");
    }
}

#[test]
fn a_nested_repository_sheds_no_rule_of_the_project_around_it() {
    let user = User::new();
    user.put("project/vendor/lib/.git/HEAD", "");
    user.policy("[path]\ndeny = ['config/a']");
    user.put("project/.soulfs.toml", "[path]\ndeny = ['config/b', 'soul://ada/core/**']");
    for command in ["cat ../../config/a", "cat ../../config/b", "soulfs read soul://ada/core/values.md"] {
        let mut call = user.shell_call("claude-code", command);
        call["cwd"] = json!(user.path("project/vendor/lib"));
        assert_eq!(user.verdict("claude-code", &call), "deny", "{command}");
    }
}

#[test]
fn a_dry_run_asks_before_its_diff_shows_a_credential() {
    let user = User::new();
    user.put("project/.env", "KEY=walrus\n");
    let mut client = Client::spawn(&user, user.soulfs_command("mcp . --soul ada")).greet("test", json!({}));
    for command in ["echo A=1 >> .env", "rm .env", "mv .env notes.txt"] {
        let refusal = client.fails("approval_needed", "bash", json!({ "command": command, "dry_run": true }));
        assert!(!refusal.contains("walrus"), "{refusal}");
    }
}
