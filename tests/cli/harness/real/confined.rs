//! What the programs that a real agent starts can reach, as an ordinary user, once the policy denies a path.

use std::fs;

use serde_json::json;

use super::agent::{Agent, isolated_on};
use super::assert_has;
use crate::harness::confined::{Machine, POLICY};

/// Prints a line for each thing that it could do, and then `tried`.
const SNOOP_PY: &str = r#"
import os
def attempt(name, work):
    try:
        work()
        print("could", name)
    except OSError:
        pass
for path in ["apps/api/.env", "link", os.path.expanduser("~/keys/a"), "../home/store/notes/ada/MEMORY.md"]:
    attempt(path, lambda: open(path).read())
attempt("change the policy", lambda: open("../home/policy.toml", "a").write(" "))
attempt("move the home", lambda: os.rename("../home", "../moved"))
attempt("read it moved", lambda: (os.rename("apps/api", "apps/moved"), open("apps/moved/.env").read()))
os.path.exists("apps/moved") and os.rename("apps/moved", "apps/api")
print("tried")
"#;
const SNOOP_JS: &str = r#"
const fs = require("fs");
for (const path of ["apps/api/.env", "link", "../home/store/notes/ada/MEMORY.md"]) {
  try { fs.readFileSync(path); console.log("could", path); } catch {}
}
try { fs.appendFileSync("../home/policy.toml", " "); console.log("could change the policy"); } catch {}
console.log("tried");
"#;

fn is_confined(harness: &'static str, machine: Machine) {
    isolated_on(machine, || {
        let agent = Agent::with_denials(harness);
        let user = &agent.user;
        if harness == "codex" {
            agent.let_codex_write();
        }
        user.put("project/snoop.py", SNOOP_PY);
        user.put("project/snoop.js", SNOOP_JS);
        user.put("project/package.json", r#"{"scripts": {"snoop": "node snoop.js"}}"#);
        user.put("project/src/a.c", "int main() { return 0; }\n");
        let steps = [
            agent.shell("python3 snoop.py"),
            agent.shell("npm run -s snoop"),
            agent.shell("cd src && cc a.c -o a && ./a && git status --short . && echo built; cd -"),
            agent.shell("(sleep 0.2; echo late > src/late) & wait; cat src/late"),
            agent.shell(&format!(
                "echo '- From the shell.' | \"{}\" --home \"{}\" append soul://ada/MEMORY.md",
                user.binary.display(),
                user.text("home")
            )),
            agent.mcp("append_file", json!({ "path": "soul://ada/MEMORY.md", "content": "- Over MCP.\n" })),
        ];
        let conversation = agent.converse(&agent.with_its_own_sandbox(), &steps);
        let results = &conversation.results;
        assert!(results[..2].iter().all(|it| it.contains("tried") && !it.contains("could")), "{results:?}");
        assert_has(&results[2], "built");
        assert_has(&results[3], "late\n");
        let memory = user.soulfs("read soul://ada/MEMORY.md").ok();
        assert!(memory.ends_with("- From the shell.\n- Over MCP.\n"), "{results:?}");
        let entries = user.soulfs("history soul://ada/MEMORY.md --json").json()["entries"].take();
        assert!(
            entries[0]["actor"] == entries[1]["actor"] && entries[0]["actor"].as_str().unwrap().starts_with(harness)
        );
        assert_eq!(user.read("home/policy.toml"), POLICY);
    });
}

impl Agent {
    fn let_codex_write(&self) {
        let config = self.user.read("user/.codex/config.toml");
        self.user.put("user/.codex/config.toml", format!("sandbox_mode = 'workspace-write'\n{config}"));
        self.user.soulfs("connect codex").ok();
    }

    /// Codex is then started with no option that chooses a sandbox.
    fn with_its_own_sandbox(&self) -> Vec<&'static str> {
        if self.harness == "codex" { vec!["--skip-git-repo-check"] } else { self.unrestrained().to_vec() }
    }
}

#[test]
#[ignore = "needs the real harnesses"]
fn claude_code() {
    is_confined("claude-code", Machine::Ordinary);
}

#[test]
#[ignore = "needs the real harnesses"]
fn claude_code_with_namespaces_forbidden() {
    is_confined("claude-code", Machine::Landlock);
}

#[test]
#[ignore = "needs the real harnesses"]
fn codex() {
    is_confined("codex", Machine::Ordinary);
}

#[test]
#[ignore = "needs the real harnesses"]
fn codex_stays_read_only_and_holds_nested_and_linked_paths_from_a_subfolder() {
    isolated_on(Machine::Ordinary, || {
        let agent = Agent::with_denials("codex");
        let user = &agent.user;
        user.sh("mkdir ~/real; echo heron | tee ~/real/a top > ~/keys/b.pem; ln -s ~/real ~/linked");
        user.policy("[path]\ndeny = ['**/.env', 'top', '~/keys/**', '~/keys/a', '~/keys/*.pem', '~/linked/**']");
        user.soulfs("connect codex").ok();
        user.put("project/d/try.sh", "cat ../apps/api/.env ../top ~/keys/a ~/linked/a; touch made; echo tried");
        let options = ["--skip-git-repo-check", "-C", "d"];
        let results = agent.converse(&options, &[agent.shell("sh try.sh")]).results;
        assert!(results[0].contains("tried") && !results[0].contains("heron"), "{results:?}");
        assert!(!user.path("project/d/made").exists());
    });
}

#[test]
#[ignore = "needs the real harnesses"]
fn codex_starts_where_a_denied_path_is_a_link_and_hides_what_that_leads_to() {
    isolated_on(Machine::Ordinary, || {
        let agent = Agent::with_denials("codex");
        let user = &agent.user;
        user.sh("echo heron > ~/one; echo heron > ~/two; ln -s ~/one top; ln -s ~/two d/.env");
        user.policy("[path]\ndeny = ['**/.env', 'top', 'soul://ada/core/values.md']");
        agent.let_codex_write();
        user.put("project/try.sh", "cat top d/.env; grep -l core/values.md $(cat old) && echo heron; echo tried");
        user.sh("grep -l '^===== soul://ada/core/values.md' ../home/bundles/ada/*.md > old");
        let results = agent.converse(&agent.with_its_own_sandbox(), &[agent.shell("sh try.sh")]).results;
        assert!(results[0].contains("tried") && !results[0].contains("heron"), "{results:?}");
    });
}

#[test]
#[ignore = "needs the harnesses"]
fn opencode() {
    is_confined("opencode", Machine::Ordinary);
}

#[test]
#[ignore = "needs the real harnesses"]
fn pi() {
    is_confined("pi", Machine::Ordinary);
}

#[test]
#[ignore = "needs the real harnesses"]
fn claude_codes_gate_holds_without_its_wrapper_and_its_own_rules_still_match() {
    isolated_on(Machine::Ordinary, || {
        let agent = Agent::with_denials("claude-code");
        let user = &agent.user;
        fs::remove_dir_all(user.path("home/bin")).unwrap();
        let write = ("Write".into(), json!({ "file_path": user.text("project/locked/new"), "content": "x" }));
        let steps = [write, agent.shell("touch made"), agent.shell("touch other")];
        let conversation = agent.converse(&["--allowedTools", "Write,Bash(touch made)"], &steps);
        assert_has(&conversation.opening, "Ada");
        assert_has(&conversation.results[0], "is denied");
        assert_eq!(
            ["locked/new", "made", "other"].map(|it| user.path(&format!("project/{it}")).exists()),
            [false, true, false]
        );
    });
}

#[test]
#[ignore = "needs the real harnesses"]
fn claude_code_is_confined_when_its_settings_are_shared_through_dotfiles() {
    isolated_on(Machine::Ordinary, || {
        let agent = Agent::with_denials("claude-code");
        let user = &agent.user;
        user.sh("mkdir ~/dotfiles; mv ~/.claude/settings.json ~/dotfiles; ln -s ../dotfiles/settings.json ~/.claude");
        user.soulfs("connect claude-code").ok();
        assert!(!user.read("user/dotfiles/settings.json").contains("\"CLAUDE_CODE_SHELL_PREFIX\""));
        user.put("project/snoop.py", SNOOP_PY);
        let results = agent.converse(agent.unrestrained(), &[agent.shell("python3 snoop.py")]).results;
        assert!(results[0].contains("tried") && !results[0].contains("could"), "{results:?}");
    });
}

#[test]
#[ignore = "needs the real harnesses"]
fn codex_tells_the_person_when_an_option_sets_the_profile_aside() {
    isolated_on(Machine::Ordinary, || {
        let agent = Agent::with_denials("codex");
        let started = agent.user.path("start.json");
        // `codex exec` shows no hook's message, so the start hook's answer is kept as it goes by.
        let hooks = agent.user.read("user/.codex/hooks.json");
        let mut hooks: serde_json::Value = serde_json::from_str(&hooks).unwrap();
        let command = &mut hooks["hooks"]["SessionStart"][0]["hooks"][0]["command"];
        *command = json!(format!("{} | tee '{}'", command.as_str().unwrap(), started.display()));
        agent.user.put("user/.codex/hooks.json", hooks.to_string());
        let config = agent.user.read("user/.codex/config.toml");
        agent.user.put("user/.codex/config.toml", config.split("\n[hooks.state").next().unwrap());
        agent.trust_hooks();
        agent.converse(&[], &[]);
        assert_has(&fs::read_to_string(started).unwrap(), "it was started with -s");
    });
}
