//! Whose a real agent's writes are.

use serde_json::json;

use super::agent::{Agent, isolated};
use super::model::Step;
use super::{IDENTITY, MEMORY, assert_has};
use crate::harness::user::VAULT_FILE;

impl Agent {
    /// The line that runs `soulfs` on the user's home.
    fn soulfs_line(&self) -> String {
        format!("\"{}\" --home {}", self.user.binary.display(), self.user.text("home"))
    }

    fn saves_from_the_shell(&self, memory: &str) -> Step {
        self.shell(&format!("echo '- {memory}' | {} append {MEMORY}", self.soulfs_line()))
    }

    fn saves_over_mcp(&self, memory: &str) -> Step {
        self.mcp("append_file", json!({ "path": MEMORY, "content": format!("- {memory}\n") }))
    }

    /// Codex's sandbox stays on, with the home among its writable folders.
    fn may_save(&self) -> Vec<&'static str> {
        if self.harness == "codex" { vec!["--add-dir", "../home"] } else { self.unrestrained().to_vec() }
    }

    /// The conversation of the last call that the hook denied.
    fn conversation_in_the_log(&self) -> String {
        let log = self.user.read("home/gate/decisions.jsonl");
        let last: serde_json::Value = serde_json::from_str(log.lines().last().unwrap()).unwrap();
        last["conversation"].as_str().unwrap().to_owned()
    }
}

fn has_one_actor_for_a_conversation(harness: &'static str, resuming: &[&str]) {
    isolated(|| {
        let agent = Agent::connected(harness, "");
        let (user, mut expected) = (&agent.user, Vec::new());
        user.policy("[shell]\ndeny = ['touch *']");
        let before = user.read(VAULT_FILE);
        for (turn, options) in [&[][..], resuming, &[]].into_iter().enumerate() {
            let steps = [
                agent.saves_over_mcp(&format!("Over MCP {turn}.")),
                agent.saves_from_the_shell(&format!("From the shell {turn}.")),
                agent.shell("touch logged"),
            ];
            let results = agent.converse(&[&agent.may_save(), options].concat(), &steps).results;
            user.feed(&["append", MEMORY, "--actor", "kim"], format!("- The owner's {turn}.\n")).ok();
            let actor = format!("{harness}:{}", agent.conversation_in_the_log());
            expected.extend([actor.clone(), actor, "kim".to_owned()]);
            assert_eq!(user.actors(), expected, "{results:?}");
        }
        assert!(expected[0] == expected[3] && expected[0] != expected[6], "{expected:?}");
        user.soulfs(&format!("undo ada --by {harness}")).ok();
        assert_eq!(user.read(VAULT_FILE), before + "- The owner's 0.\n- The owner's 1.\n- The owner's 2.\n");
    });
}

#[test]
#[ignore = "needs the harnesses"]
fn claude_code() {
    has_one_actor_for_a_conversation("claude-code", &["--continue"]);
}

#[test]
#[ignore = "needs the harnesses"]
fn codex() {
    has_one_actor_for_a_conversation("codex", &["resume", "--last"]);
}

#[test]
#[ignore = "needs the harnesses"]
fn gemini_cli() {
    has_one_actor_for_a_conversation("gemini-cli", &["--resume", "latest"]);
}

#[test]
#[ignore = "needs the harnesses"]
fn copilot() {
    has_one_actor_for_a_conversation("copilot", &["--continue"]);
}

#[test]
#[ignore = "needs the harnesses"]
fn opencode() {
    has_one_actor_for_a_conversation("opencode", &["--continue"]);
}

#[test]
#[ignore = "needs the harnesses"]
fn pi() {
    has_one_actor_for_a_conversation("pi", &["--continue"]);
}

#[test]
#[ignore = "needs the harnesses"]
fn a_harness_that_another_has_started_writes_under_its_own_name() {
    isolated(|| {
        let claude = Agent::connected("claude-code", "");
        let codex = claude.beside("codex");
        for (outer, inner) in [(&claude, &codex), (&codex, &claude)] {
            // No sandbox can be made within Codex's, and nothing in it reaches the model.
            let unconfined = |agent: &Agent| match agent.harness {
                "codex" => &["--dangerously-bypass-approvals-and-sandbox"],
                _ => agent.unrestrained(),
            };
            let script = inner.script_for(unconfined(inner), &[inner.saves_from_the_shell("Inner.")]);
            let (tool, mut input) = outer.shell(&format!("sh {}", script.display()));
            if outer.harness == "codex" {
                input["yield_time_ms"] = json!(30_000);
            }
            let said =
                outer.converse(unconfined(outer), &[(tool, input), outer.saves_from_the_shell("Outer.")]).results;
            let actors = outer.user.actors();
            let harnesses: Vec<_> = actors.iter().rev().take(2).map(|actor| actor.split(':').next().unwrap()).collect();
            assert_eq!(harnesses, [outer.harness, inner.harness], "{said:?}");
        }
    });
}

#[test]
#[ignore = "needs the harnesses"]
fn an_agent_that_passes_itself_off_as_the_owner_is_asked_about() {
    isolated(|| {
        let agent = Agent::connected("codex", "");
        let soulfs = agent.soulfs_line();
        let disguises = [format!("{soulfs} --actor kim"), format!("env -i {soulfs}")];
        let steps = disguises.map(|soulfs| agent.shell(&format!("echo '- Kelp.' | {soulfs} append {MEMORY}")));
        for result in agent.converse(&agent.may_save(), &steps).results {
            assert_has(&result, "soulfs approve");
        }
        assert_eq!(agent.user.actors(), [""; 0]);
    });
}

#[test]
#[ignore = "needs the harnesses"]
fn a_subagent_has_the_identity_and_writes_as_its_conversation() {
    let tasks = [
        ("claude-code", "Agent", json!({ "subagent_type": "general-purpose", "run_in_background": false })),
        ("copilot", "task", json!({ "agent_type": "general-purpose", "name": "saver", "mode": "sync" })),
        ("opencode", "task", json!({ "subagent_type": "general" })),
    ];
    isolated(|| {
        for (harness, tool, mut task) in tasks {
            let agent = Agent::connected(harness, "");
            (task["description"], task["prompt"]) = (json!("d"), json!("Save it."));
            let steps = [
                agent.saves_from_the_shell("By the agent."),
                (tool.into(), task),
                agent.saves_over_mcp("By the subagent."),
                agent.saves_from_the_shell("By the subagent too."),
            ];
            let subagents = &agent.converse(&agent.may_save(), &steps).later[1];
            assert!(subagents.contains("Save it.") && !subagents.contains("echo '- By the agent."), "{harness}");
            assert_has(subagents, IDENTITY);
            let actors = agent.user.actors();
            assert!(actors.len() == 3 && actors.iter().all(|actor| *actor == actors[0]), "{actors:?}");
        }
    });
}
