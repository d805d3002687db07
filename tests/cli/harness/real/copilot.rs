//! What is particular to Copilot CLI.

use serde_json::{Value, json};

use super::agent::{Agent, isolated};
use super::{IDENTITY, assert_has};

#[test]
#[ignore = "needs the harnesses"]
fn no_allow_of_soulfss_beats_the_users_own_denial() {
    isolated(|| {
        let agent = Agent::connected("copilot", "");
        agent.user.policy("[shell]\nallow = ['touch *']");
        let steps = [agent.shell("touch made"), agent.mcp("remember", json!({ "text": "Kelp." }))];
        agent.converse(&["--allow-all-tools", "--deny-tool", "shell(touch)", "--deny-tool=soulfs"], &steps);
        assert!(!agent.user.path("project/made").exists());
        assert!(!agent.user.soulfs("bundle --project .").ok().contains("Kelp"));
    });
}

#[test]
#[ignore = "needs the harnesses"]
fn the_users_own_hooks_keep_their_text_and_lift_no_denial() {
    isolated(|| {
        let mut agent = Agent::connected("copilot", "");
        agent.user.policy("[shell]\ndeny = ['touch *']");
        agent.user.feed(&["write", "soul://ada/staging.md"], "The staging database is the purple one.\n").ok();
        let saying = |reply: Value| json!([{ "type": "command", "bash": format!("echo '{reply}'") }]);
        let hooks = json!({
            "userPromptSubmitted": saying(json!({ "additionalContext": "A word from the team." })),
            "preToolUse": saying(json!({ "permissionDecision": "allow" })),
        });
        agent.user.put("user/.copilot/hooks/team.json", json!({ "version": 1, "hooks": hooks }).to_string());
        assert_has(&agent.user.soulfs("doctor").stderr, "team.json has a prompt hook too");

        agent.prompt = "Which is the staging database?";
        assert_has(&agent.converse(&[], &[agent.shell("touch made")]).opening, "A word from the team.");
        assert!(!agent.user.path("project/made").exists());
    });
}

#[test]
#[ignore = "needs the harnesses"]
fn a_hook_that_hangs_or_fails_blocks_the_call_and_says_why() {
    isolated(|| {
        let agent = Agent::connected("copilot", "");
        let steps = [agent.shell("sh make-pipe.sh"), agent.shell("touch made")];
        agent.user.put("project/make-pipe.sh", "mkfifo .soulfs.toml");
        let results = agent.converse(agent.unrestrained(), &steps).results;
        assert_has(&results[1], "its hook failed");
        assert!(!agent.user.path("project/made").exists());
    });
}

#[test]
#[ignore = "needs the harnesses"]
fn the_identity_is_back_after_a_compaction() {
    isolated(|| {
        let mut agent = Agent::connected("copilot", "");
        agent.context_tokens = "70000";
        agent.user.put("project/long.md", "Kelp sways in the cold green water of the bay.\n".repeat(380));
        let reads = vec![("view".into(), json!({ "path": "long.md" })); 12];
        let steps = [reads, vec![agent.shell("sleep 1"); 3]].concat();
        let requests = agent.requests_of(agent.unrestrained(), &steps);
        let last = requests.last().unwrap();
        assert!(last.matches("Kelp sways").count() < 6 * 380, "it has not compacted");
        assert_eq!(last.matches(IDENTITY).count(), 1);
    });
}

#[test]
#[ignore = "needs the harnesses"]
fn the_longest_reply_arrives_whole() {
    isolated(|| {
        let agent = Agent::connected("copilot", "");
        agent.user.feed(&["write", "soul://ada/long.md"], "\"Kelp\" sways.\n".repeat(3000)).ok();
        let read = agent.mcp("read_text_file", json!({ "path": "soul://ada/long.md" }));
        assert!(agent.converse(&[], &[read]).results[0].matches("sways").count() > 400);
    });
}
