//! `setup` and `disconnect --all`, as real Claude Code and Codex see them.

use std::sync::Arc;

use serde_json::json;

use super::agent::{Agent, isolated};
use super::assert_has;
use crate::harness::setup::SETTINGS;
use crate::harness::user::User;
use crate::support::Scratch;

#[test]
#[ignore = "needs the harnesses"]
fn both_harnesses_get_each_instruction_once_and_only_their_projects_memory() {
    isolated(|| {
        let mut claude = Agent::for_user(User::of(Scratch::new()).with_own_files(), "claude-code");
        let mut codex = Agent::of(Arc::clone(&claude.user), "codex");
        let user = Arc::clone(&claude.user);
        claude.with_clone("other", "https://github.com/acme/blog");
        // The folder's name is the one that Claude Code itself looks for.
        assert_has(&claude.converse(&[], &[]).opening, "port 4100");
        let settings = [SETTINGS[0], SETTINGS[2]].map(|file| user.read(file));

        user.soulfs("setup --yes").ok();
        codex.trust_hooks();
        for agent in [&mut claude, &mut codex] {
            for (folder, own, others) in [("project", "port 4100", "Hugo"), ("other", "Hugo", "port 4100")] {
                agent.folder = folder;
                let opening = agent.converse(&[], &[]).opening;
                let texts =
                    ["Answer in haiku.", "Never rebase main.", "Run the tests first.", "Prefer small commits.", own];
                let counts = texts.map(|text| opening.matches(text).count());
                assert!(counts == [1; 5] && !opening.contains(others), "{} in {folder}: {counts:?}", agent.harness);
            }
        }
        codex.converse(&[], &[codex.mcp("remember", json!({ "text": "Drafts live in content/drafts." }))]);

        user.soulfs("disconnect --all").ok();
        assert_eq!(user.read(SETTINGS[0]), settings[0]);
        // What follows is Codex's own record of the hooks and the projects that were trusted.
        assert!(user.read(SETTINGS[2]).starts_with(&settings[1]) && !user.read(SETTINGS[2]).contains("soulfs"));
        let opening = claude.converse(&[], &[]).opening;
        assert!(opening.contains("Hugo") && opening.contains("content/drafts") && !opening.contains("small commits"));
    });
}
