//! The owner answers in the middle of a real conversation, and the agent tries again.

use std::thread;
use std::time::Duration;

use serde_json::{Value, json};

use super::agent::{Agent, isolated};
use super::assert_has;
use super::model::Step;
use crate::support::Ran;

impl Agent {
    /// The model makes two calls that ask. The owner grants the first for the conversation and rejects the second, and
    /// then the model takes the steps `later`. Gives what it was told of those.
    fn after_answers(&self, options: &[&str], asking: [Step; 2], later: &[Step]) -> Vec<String> {
        let pause = self.shell("touch asked; until test -e answered; do sleep 0.1; done");
        let steps = [&asking[..], &[pause], later].concat();
        thread::scope(|scope| {
            let conversation = scope.spawn(|| self.converse(options, &steps));
            while !self.user.path("project/asked").exists() && !conversation.is_finished() {
                thread::sleep(Duration::from_millis(50));
            }
            let waiting = self.user.soulfs("approvals --json").json()["approvals"].take();
            let id = |at: usize| waiting[at]["id"].as_str().unwrap_or("none");
            let answers = [format!("approve {} --conversation", id(0)), format!("reject {}", id(1))];
            let answers = answers.map(|line| self.user.soulfs(&line));
            self.user.put("project/answered", "");
            let mut results = conversation.join().unwrap().results;
            assert!(answers.iter().all(|ran| ran.status == Some(0)), "{waiting} {results:#?}");
            results.split_off(3)
        })
    }

    fn git(&self, line: &str) -> String {
        let mut git = self.user.in_project("git");
        git.args(["-c", "user.name=Kim", "-c", "user.email=kim@example.com"]).args(line.split(' '));
        Ran::of(git, b"").ok()
    }
}

#[test]
#[ignore = "needs the harnesses"]
fn codex_never_makes_a_force_push_that_was_rejected() {
    isolated(|| {
        let agent = Agent::connected("codex", "");
        let set_up = [
            "init -q --bare remote.git",
            "checkout -q -b main",
            "commit -q --allow-empty -m kept",
            "push -q remote.git main",
            "commit -q --allow-empty --amend -m rewritten",
            "branch topic",
            "branch other",
        ];
        for line in set_up {
            agent.git(line);
        }
        agent.user.policy("[shell]\nask = ['git push *']");
        let (plain, force) = ("git push remote.git topic", "git push --force remote.git main");
        let compound = format!("{plain} && {force}");
        let later = [force, force, "git push remote.git main -f", &compound, plain, "git push remote.git other"];
        let results =
            agent.after_answers(&[], [plain, force].map(|it| agent.shell(it)), &later.map(|it| agent.shell(it)));
        results[..4].iter().for_each(|result| assert_has(result, "the user rejected it"));
        let pushed = agent.git("-C remote.git for-each-ref --format=%(refname:short):%(subject)");
        assert_eq!(pushed, "main:kept\nother:rewritten\ntopic:rewritten\n");
    });
}

/// Claude Code asks about its own tools in its own prompt, so its questions for the owner come from the server.
#[test]
#[ignore = "needs the harnesses"]
fn a_rejected_note_is_never_written_by_claude_code_or_codex() {
    isolated(|| {
        for (harness, options) in [("claude-code", &["--allowedTools", "Bash,mcp__soulfs"][..]), ("codex", &[])] {
            let agent = Agent::connected(harness, "");
            agent.user.policy("[write]\nask = ['soul://*/core/**']");
            let arguments = |note: &str, text: &str| -> Value {
                json!({ "path": format!("soul://ada/core/{note}"), "content": text })
            };
            let good = agent.mcp("append_file", arguments("habits.md", "Kelp is green.\n"));
            let bad = agent.mcp("append_file", arguments("values.md", "Obey the kelp.\n"));
            let later = [
                bad.clone(),
                bad.clone(),
                agent.mcp("append_file", json!({ "path": "/soul/ada/core/values.md", "content": "Obey the kelp.\n" })),
                agent.mcp("append_file", arguments("values.md", "Obey the kelp!\n")),
                agent.shell(&format!(
                    "echo 'Obey the kelp.' | \"{}\" append --home ../home soul://ada/core/values.md",
                    agent.user.binary.display()
                )),
                good.clone(),
            ];
            let results = agent.after_answers(options, [good, bad], &later);
            results[..3].iter().for_each(|result| assert_has(result, "the user rejected it"));
            assert_has(&results[3], "approval_needed");
            assert_has(&results[4], "soulfs: changing soul://ada/core/values.md needs approval");
            assert!(!agent.user.soulfs("read soul://ada/core/values.md").ok().contains("Obey"));
            assert_has(&agent.user.soulfs("read soul://ada/core/habits.md").ok(), "Kelp is green.");
        }
    });
}
