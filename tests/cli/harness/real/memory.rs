//! A real agent's memory: where it loads, what a prompt brings, and what a resume does.

use serde_json::json;

use super::agent::{Agent, isolated};
use super::{IDENTITY, assert_has};
use crate::support::Ran;

impl Agent {
    /// Makes `folder` a repository with this remote.
    pub(super) fn with_clone(&self, folder: &str, url: &str) {
        let mut shell = self.user.program("/bin/sh");
        shell.args(["-ec", &format!("git init -q {folder}; git -C {folder} remote add origin {url}")]);
        Ran::of(shell, b"").ok();
    }
}

fn follows_the_project(harness: &'static str, second: &'static str, resuming: &[&str]) {
    isolated(|| {
        let mut agent = Agent::connected(harness, "");
        let mut other = agent.beside(second);
        agent.with_clone("project", "git@github.com:acme/shop.git");
        agent.with_clone("clone", "https://github.com/acme/shop");
        agent.with_clone("blog", "https://github.com/acme/blog");
        // With no option that lets a tool run, and for Codex in its strictest sandbox.
        let strictest: &[&str] = if harness == "codex" { &["--sandbox", "read-only"] } else { &[] };
        let first = agent.converse(strictest, &[agent.mcp("remember", json!({ "text": "Kelp is green." }))]);
        assert_has(&first.results[0], "Saved for github.com/acme/shop");

        let resumed = agent.converse(resuming, &[]).opening;
        assert_eq!(resumed.matches(IDENTITY).count(), 1);
        assert_has(&resumed, "Kelp is green.");
        assert_has(&agent.converse(&[], &[]).opening, "Kelp is green.");
        other.folder = "clone";
        assert_has(&other.converse(&[], &[]).opening, "Kelp is green.");
        agent.folder = "blog";
        let elsewhere = agent.converse(&[], &[]).opening;
        assert!(elsewhere.contains(IDENTITY) && !elsewhere.contains("Kelp"));

        let note = "The invoice exporter times out on staging because its pool has two connections.";
        agent.user.feed(&["write", "soul://ada/exporter.md"], note).ok();
        agent.prompt = "Why does the invoice exporter time out on staging?";
        // On a busy machine the hook may give up, as it should.
        assert!((0..5).any(|_| agent.converse(&[], &[]).opening.contains(note)));
        agent.prompt = "Rename this variable.";
        assert!(!agent.converse(&[], &[]).opening.contains(note));
    });
}

#[test]
#[ignore = "needs the harnesses"]
fn claude_code() {
    follows_the_project("claude-code", "codex", &["--continue"]);
}

#[test]
#[ignore = "needs the harnesses"]
fn codex() {
    follows_the_project("codex", "pi", &["resume", "--last"]);
}

#[test]
#[ignore = "needs the harnesses"]
fn gemini_cli() {
    follows_the_project("gemini-cli", "claude-code", &["--resume", "latest"]);
}

#[test]
#[ignore = "needs the harnesses"]
fn copilot() {
    follows_the_project("copilot", "opencode", &["--continue"]);
}

#[test]
#[ignore = "needs the harnesses"]
fn opencode() {
    follows_the_project("opencode", "copilot", &["--continue"]);
}

#[test]
#[ignore = "needs the harnesses"]
fn pi() {
    follows_the_project("pi", "gemini-cli", &["--continue"]);
}

#[test]
#[ignore = "needs the harnesses"]
fn the_command_saves_with_no_prompt_in_claude_code_and_from_codexs_sandboxes() {
    isolated(|| {
        let claude = Agent::connected("claude-code", "");
        let (codex, user) = (claude.beside("codex"), &claude.user);
        let runs: [(_, &[&str]); 3] = [(&claude, &[]), (&codex, &["--sandbox", "read-only"]), (&codex, &[])];
        for (number, (agent, options)) in runs.into_iter().enumerate() {
            let line = format!("\"{}\" --home {} remember 'Fact {number}.'", user.binary.display(), user.text("home"));
            assert_has(&agent.converse(options, &[agent.shell(&line)]).results[0], "Saved for project");
        }
    });
}
