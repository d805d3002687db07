//! A memory that a real harness saves offline, on its way to another laptop.

use std::fs;

use serde_json::json;

use super::agent::{Agent, isolated};
use super::assert_has;
use crate::harness::user::User;
use crate::support::{BINARY, Scratch};
use crate::sync::{MEMORY, eventually};

#[test]
#[ignore = "needs the harnesses"]
fn a_memory_that_is_saved_offline_reaches_the_other_laptop_with_no_command_typed() {
    isolated(|| {
        let [first, second] = [(); 2].map(|()| Agent::for_user(User::of(Scratch::with_ada()), "claude-code"));
        let remote = first.user.new_remote();
        for agent in [&first, &second] {
            agent.user.syncing(&format!("sync add {remote}")).ok();
            agent.user.soulfs("connect claude-code").ok();
        }
        let away = first.user.path("away.git");
        fs::rename(&remote, &away).unwrap();
        first.converse(&[], &[first.mcp("remember", json!({ "text": "The user keeps bees.", "scope": "global" }))]);
        eventually(|| first.user.syncing("sync status").ok().contains("failed"));

        fs::rename(&away, &remote).unwrap();
        first.converse(&[], &[]);
        eventually(|| first.user.git_in("remote.git", "show HEAD:ada/MEMORY.md").contains("bees"));
        // A person takes a moment to type the first prompt. This hook, which only reads, stands for that.
        let read = format!("{BINARY} --home {} read {MEMORY}", second.user.home().display());
        let typing =
            json!({ "type": "command", "command": format!("until {read} | grep -q bees; do sleep 0.1; done") });
        let settings = json!({ "hooks": { "SessionStart": [{ "hooks": [typing] }] } }).to_string();
        let conversation = second.converse(&["--settings", &settings], &[]);
        assert_has(&conversation.opening, "The user keeps bees.");
    });
}
