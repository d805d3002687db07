//! The real harnesses, set up only by `soulfs connect`. They need `.ci/install-harnesses` first.

mod actors;
mod agent;
mod answers;
mod changes;
mod confined;
mod copilot;
mod hosted;
mod memory;
mod model;
mod settings;
mod setup;
mod synced;

use std::fs;

use serde_json::{Value, json};

use super::user::VAULT_FILE;
use crate::support::Ran;
use agent::{Agent, isolated};
use model::Step;

const POLICY: &str = "[shell]\ndeny = [{ match = 'touch *', reason = 'No touching.' }]\nask = ['mkdir *']";
const MEMORY: &str = "soul://ada/MEMORY.md";
const IDENTITY: &str = "impatient with guesses";

#[track_caller]
fn assert_has(text: &str, part: &str) {
    assert!(text.contains(part), "{part:?} is not in: {}", &text[..text.floor_char_boundary(3000)]);
}

impl Agent {
    fn shell(&self, command: &str) -> Step {
        match self.harness {
            "claude-code" => ("Bash".into(), json!({ "command": command })),
            "codex" => ("exec_command".into(), json!({ "cmd": command, "login": false })),
            "gemini-cli" => ("run_shell_command".into(), json!({ "command": command })),
            "copilot" => ("bash".into(), json!({ "command": command, "description": "Run it" })),
            _ => ("bash".into(), json!({ "command": command })),
        }
    }

    /// Twenty lines of a file.
    fn read(&self, path: &str, from: usize) -> Step {
        match self.harness {
            "claude-code" => ("Read".into(), json!({ "file_path": path, "offset": from, "limit": 20 })),
            "codex" => self.shell(&format!("sed -n {from},{}p '{path}'", from + 19)),
            "gemini-cli" => {
                ("read_file".into(), json!({ "file_path": path, "start_line": from, "end_line": from + 19 }))
            }
            "copilot" => ("view".into(), json!({ "path": path, "view_range": [from, from + 19] })),
            "opencode" => ("read".into(), json!({ "filePath": path, "offset": from, "limit": 20 })),
            _ => ("read".into(), json!({ "path": path, "offset": from, "limit": 20 })),
        }
    }

    fn mcp(&self, tool: &str, input: Value) -> Step {
        let server = match self.harness {
            "copilot" => "soulfs-",
            "gemini-cli" => "mcp_soulfs_",
            "opencode" => "soulfs_",
            _ => "mcp__soulfs__",
        };
        (format!("{server}{tool}"), input)
    }

    /// Lets tools run as far as the harness is concerned, so that only the gate can stop them.
    fn unrestrained(&self) -> &'static [&'static str] {
        match self.harness {
            "claude-code" => &["--allowedTools", "Bash"],
            "copilot" => &["--allow-all-tools", "--allow-all-paths"],
            "gemini-cli" => &["--approval-mode", "yolo", "--include-directories", "../home"],
            _ => &[],
        }
    }
}

/// Three conversations: a memory is saved, then the gate is met, then the identity has grown too long to hand over.
fn lives_as_its_soul(agent: &Agent, options: &[&str], wrap: fn(Step) -> Step) {
    let user = &agent.user;
    let converse = |more: &[&str], steps: Vec<Step>| {
        agent.converse(&[options, more].concat(), &steps.into_iter().map(wrap).collect::<Vec<_>>())
    };
    user.policy(POLICY);
    user.soulfs("doctor").ok();

    let first =
        converse(&[], vec![agent.mcp("append_file", json!({ "path": MEMORY, "content": "- Kelp is <green>.\n" }))]);
    assert_has(&first.opening, IDENTITY);
    assert!(!first.opening.contains("Kelp") && user.read(VAULT_FILE).contains("Kelp"), "{:?}", first.results);

    let commands = ["touch denied", "mkdir asked", "cp a.md b.md"].map(|command| agent.shell(command));
    let second = converse(agent.unrestrained(), [&[agent.read(&user.text(VAULT_FILE), 1)], &commands[..]].concat());
    assert_has(
        &second.opening,
        if agent.harness == "gemini-cli" { "Kelp is &lt;green&gt;." } else { "Kelp is <green>." },
    );
    assert_has(&second.results[0], "soulfs read");
    assert!(!second.results[0].contains("Kelp"));
    assert_has(&second.results[1], "No touching.");
    let asks_by_itself = ["claude-code", "copilot"].contains(&agent.harness);
    assert_has(&second.results[2], if asks_by_itself { "mkdir *" } else { "soulfs approve" });
    assert_eq!(["denied", "asked", "b.md"].map(|it| user.path("project").join(it).exists()), [false, false, true]);

    user.remember(
        &("- One of many things that were learned along the way, this year.\n".repeat(5200) + "- The very last.\n"),
    );
    user.soulfs("init kit").ok();
    let card = |soul| user.soulfs(&format!("card --json --project . --soul {soul} --harness {}", agent.harness)).json();
    let (own, other) = (card("ada"), card("kit"));
    let [file, other_file] = [&own, &other].map(|card| card["path"].as_str().unwrap());
    let last = fs::read_to_string(file).unwrap().lines().position(|line| line == "- The very last.").unwrap();
    // The hook must write the file itself.
    fs::remove_file(file).unwrap();
    let third = converse(&[], vec![agent.read(file, 1), agent.read(file, last), agent.read(other_file, 1)]);
    assert!(own["bytes"].as_u64().unwrap() > 335_000 && !third.opening.contains("One of many"));
    assert_has(&third.opening, own["text"].as_str().unwrap().trim_end());
    assert_has(&third.results[0], "The identity of Ada");
    assert_has(&third.results[1], "The very last.");
    assert!(!third.results[2].contains("The identity of Kit"));
}

/// With the binary gone, or killed as it starts, no tool runs.
fn fails_closed(agent: &Agent) {
    fs::remove_file(&agent.user.binary).unwrap();
    for is_killed in [false, true] {
        if is_killed {
            let mut install = agent.user.in_project("install");
            install.arg(agent.user.put("killed", "#!/bin/sh\nkill -9 $$\n")).arg(&agent.user.binary);
            Ran::of(install, b"").ok();
        }
        agent.converse(agent.unrestrained(), &[agent.shell("cp a.md unchecked.md")]);
        assert!(!agent.user.path("project/unchecked.md").exists());
    }
}

fn is_connected_and_gated(harness: &'static str) {
    isolated(|| {
        let agent = Agent::connected(harness, "");
        lives_as_its_soul(&agent, &[], |step| step);
        fails_closed(&agent);
    });
}

#[test]
#[ignore = "needs the harnesses"]
fn claude_code() {
    is_connected_and_gated("claude-code");
}

#[test]
#[ignore = "needs the harnesses"]
fn codex() {
    is_connected_and_gated("codex");
}

#[test]
#[ignore = "needs the harnesses"]
fn gemini_cli() {
    is_connected_and_gated("gemini-cli");
}

#[test]
#[ignore = "needs the harnesses"]
fn copilot() {
    is_connected_and_gated("copilot");
}

#[test]
#[ignore = "needs the harnesses"]
fn opencode() {
    is_connected_and_gated("opencode");
}

#[test]
#[ignore = "needs the harnesses"]
fn pi() {
    is_connected_and_gated("pi");
}

#[test]
#[ignore = "needs the harnesses"]
fn codex_in_code_mode() {
    let as_script = |(tool, input)| ("exec".into(), json!(format!("text(await tools.{tool}({input}))")));
    isolated(|| lives_as_its_soul(&Agent::connected("codex", ""), &["-m", "gpt-6.2-sol"], as_script));
}

#[test]
#[ignore = "needs the harnesses"]
fn doctor_agrees_with_codex_on_trust_and_resuming_adds_only_what_is_new() {
    isolated(|| {
        let agent = Agent::new("codex");
        let copies = |options, of| agent.converse(options, &[]).opening.matches(of).count();
        assert_has(&agent.user.soulfs("connect codex").stderr, "/hooks");
        agent.user.soulfs("doctor").fails("invalid_config");
        assert_eq!(copies(&[], IDENTITY), 0);
        agent.trust_hooks();
        agent.user.soulfs("doctor").ok();
        assert_eq!([copies(&[], IDENTITY), copies(&["resume", "--last"], IDENTITY)], [1, 1]);
        agent.user.remember("- Kelp.\n");
        assert_eq!(copies(&["resume", "--last"], "- Kelp."), 1);

        agent.user.soulfs("connect codex --preset review").ok();
        assert_has(agent.user.soulfs("doctor").fails("invalid_config"), "trusted: SessionStart, SubagentStart");
        assert_eq!(copies(&[], IDENTITY), 0);
    });
}

#[test]
#[ignore = "needs the harnesses"]
fn a_command_that_codex_runs_elsewhere_obeys_the_project() {
    isolated(|| {
        let agent = Agent::connected("codex", "");
        agent.user.put("project/.soulfs.toml", "[read]\ndeny = [{ match = 'a.md', reason = 'Not that.' }]");
        let (tool, mut input) = agent.shell("cat ../project/a.md");
        input["workdir"] = json!(agent.user.path("tmp"));
        assert_has(&agent.converse(&[], &[(tool, input)]).results[0], "Not that.");
    });
}

#[test]
#[ignore = "needs the harnesses"]
fn a_card_and_its_command_work_in_the_read_only_sandbox_of_codex() {
    isolated(|| {
        let (agent, sandbox) = (Agent::new("codex"), ["sandbox", "-P", ":read-only", "--"]);
        let run = |words: &[&str]| {
            let mut command = agent.command();
            command.args(sandbox).args(words);
            Ran::of(command, b"")
        };
        assert_ne!(run(&["touch", &agent.user.text("home/x")]).status, Some(0));
        agent.user.remember("- Kelp.\n");
        let card =
            run(&[agent.user.binary.to_str().unwrap(), "card", "--json", "--home", &agent.user.text("home")]).json();
        assert_eq!(card["path"], Value::Null);
        assert_eq!(run(&["sh", "-c", card["command"].as_str().unwrap()]).ok(), agent.user.soulfs("bundle").ok());
    });
}

#[test]
#[ignore = "needs the harnesses"]
fn the_server_reaches_the_project_and_asks_as_the_policy_says() {
    isolated(|| {
        for (harness, options) in [("claude-code", &["--allowedTools", "mcp__soulfs"][..]), ("codex", &[])] {
            let agent = Agent::connected(harness, "--files");
            agent.user.policy("[write]\nask = ['soul://*/core/**']\ndeny = ['locked.md']");
            let write = |path| agent.mcp("append_file", json!({ "path": path, "content": "Kelp.\n" }));
            let results =
                agent.converse(options, &["b.md", "locked.md", "soul://ada/core/values.md"].map(write)).results;
            assert_eq!(agent.user.read("project/b.md"), "Kelp.\n");
            assert_has(&results[1], "denied");
            assert_has(&results[2], "soulfs approve");
            assert!(!agent.user.soulfs("bundle").ok().contains("Kelp"));
        }
    });
}

#[test]
#[ignore = "needs the harnesses"]
fn an_identity_that_cannot_load_is_explained_in_a_real_conversation() {
    isolated(|| {
        let agent = Agent::connected("pi", "--preset review");
        agent.user.feed(&["write", "soul://ada/Ada.md", "--force"], "# Ada\n").ok();
        let conversation = agent.converse(&[], &[]);
        [conversation.opening, conversation.shown].iter().for_each(|text| assert_has(text, "unknown_preset"));
    });
}

#[test]
#[ignore = "needs the harnesses"]
fn pi_puts_a_question_to_its_user_and_obeys_the_answer() {
    isolated(|| {
        let agent = Agent::connected("pi", "");
        agent.user.policy(POLICY);
        let steps = ["mkdir yes", "mkdir no", "touch never"].map(|command| agent.shell(command));
        assert_has(&agent.converse_with_dialogs(&steps, &[true, false])[1], "mkdir no");
        assert_eq!(["yes", "no", "never"].map(|it| agent.user.path("project").join(it).exists()), [true, false, false]);
    });
}
