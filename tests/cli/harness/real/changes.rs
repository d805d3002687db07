//! Undoing what real agents did to a project, and keeping them off each other's work.

use serde_json::json;

use super::agent::{Agent, isolated};
use super::assert_has;
use super::model::Step;

const PROJECT: &str =
    "seq 20 > f; seq 5 > g; mkdir -p src/deep; echo a > src/a; echo b > src/deep/b; chmod 750 src/a src/deep
    ln -s a src/link; echo .env > .gitignore; echo K=1 > .env; chmod 600 .env
    git add -A; git -c user.name=t -c user.email=t@example.com commit -qm first; echo uncommitted >> g";
const SHOW: &str = "find . -path ./.git -prune -o -printf '%p %M %l\\n' | sort; find . -path ./.git -prune -o -type f -print | sort | xargs cat";

impl Agent {
    fn file(&self, name: &str) -> String {
        self.user.text(&format!("project/{name}"))
    }

    /// Changes one line with the harness's own edit tool.
    fn edit(&self, name: &str, old: &str, new: &str) -> Step {
        let (path, [old_text, new_text]) = (self.file(name), [old, new].map(|line| format!("\n{line}\n")));
        match self.harness {
            "claude-code" => {
                ("Edit".into(), json!({ "file_path": path, "old_string": old_text, "new_string": new_text }))
            }
            "codex" => patch(&format!("Update File: {name}\n@@\n-{old}\n+{new}")),
            "gemini-cli" => (
                "replace".into(),
                json!({ "file_path": path, "instruction": "i", "old_string": old_text, "new_string": new_text }),
            ),
            "copilot" => ("edit".into(), json!({ "path": path, "old_str": old_text, "new_str": new_text })),
            "opencode" => ("edit".into(), json!({ "filePath": path, "oldString": old_text, "newString": new_text })),
            _ => ("edit".into(), json!({ "path": path, "edits": [{ "oldText": old_text, "newText": new_text }] })),
        }
    }

    fn write(&self, name: &str, line: &str) -> Step {
        let (path, content) = (self.file(name), format!("{line}\n"));
        match self.harness {
            "claude-code" => ("Write".into(), json!({ "file_path": path, "content": content })),
            "codex" => patch(&format!("Add File: {name}\n+{line}")),
            "gemini-cli" => ("write_file".into(), json!({ "file_path": path, "content": content })),
            "copilot" => ("create".into(), json!({ "path": path, "file_text": content })),
            "opencode" => ("write".into(), json!({ "filePath": path, "content": content })),
            _ => ("write".into(), json!({ "path": path, "content": content })),
        }
    }

    /// Lets it change the project, `.git` too, as far as the harness is concerned.
    fn at_work(&self) -> Vec<&'static str> {
        match self.harness {
            "claude-code" => vec!["--allowedTools", "Bash,Edit,Write"],
            "codex" => vec!["--dangerously-bypass-approvals-and-sandbox"],
            _ => self.unrestrained().to_vec(),
        }
    }
}

fn patch(body: &str) -> Step {
    ("apply_patch".into(), json!(format!("*** Begin Patch\n*** {body}\n*** End Patch\n")))
}

fn has_each_step_undone(harness: &'static str) {
    isolated(|| {
        let agent = Agent::connected(harness, "");
        let user = &agent.user;
        user.sh(PROJECT);
        let before = user.sh(SHOW);
        let changing = [
            agent.shell("git checkout ."),
            agent.edit("f", "3", "three"),
            agent.write("new", "new"),
            agent.shell("python3 -c \"open('made', 'w').write('m'); open('g', 'a').write('p'); exit(3)\""),
            agent.shell("sed -i s/9/nine/ f"),
            agent.shell("rm -rf src"),
            agent.shell("rm .env"),
        ];
        // Codex refuses a forced removal by itself.
        let forced = |(tool, input): Step| {
            (
                tool,
                serde_json::from_str(
                    &input.to_string().replace("rm -rf", if harness == "codex" { "rm -r" } else { "rm -rf" }),
                )
                .unwrap(),
            )
        };
        let steps: Vec<Step> = [agent.read(&agent.file("f"), 1)].into_iter().chain(changing.map(forced)).collect();
        let results = agent.converse(&agent.at_work(), &steps).results;
        let told = user.steps();
        let paths: Vec<_> = told.iter().map(|step| step.split_once(' ').unwrap().1).collect();
        let expected = ["g", "f", "new", "g made", "f", "src src/a src/deep src/deep/b src/link", ".env"];
        assert_eq!(paths, expected, "{results:?}");
        assert!(told.iter().all(|step| step.starts_with(harness) && !step.contains('?')), "{told:?}");
        user.soulfs("undo . --last").ok();
        assert_eq!(user.sh(SHOW), before);
    });
}

#[test]
#[ignore = "needs the harnesses"]
fn claude_code() {
    has_each_step_undone("claude-code");
}

#[test]
#[ignore = "needs the harnesses"]
fn codex() {
    has_each_step_undone("codex");
}

#[test]
#[ignore = "needs the harnesses"]
fn gemini_cli() {
    has_each_step_undone("gemini-cli");
}

#[test]
#[ignore = "needs the harnesses"]
fn copilot() {
    has_each_step_undone("copilot");
}

#[test]
#[ignore = "needs the harnesses"]
fn opencode() {
    has_each_step_undone("opencode");
}

#[test]
#[ignore = "needs the harnesses"]
fn pi() {
    has_each_step_undone("pi");
}

#[test]
#[ignore = "needs the harnesses"]
fn codex_cannot_erase_claude_codes_edit_and_each_is_undone_alone() {
    isolated(|| {
        let codex = Agent::connected("codex", "");
        let (claude, user) = (codex.beside("claude-code"), &codex.user);
        user.sh(PROJECT);
        codex.converse(&codex.at_work(), &[codex.read("f", 1), codex.edit("f", "3", "by codex")]);
        claude.converse(&claude.at_work(), &[claude.read(&claude.file("f"), 1), claude.edit("f", "4", "by claude")]);
        user.sh("echo by hand >> f");
        let whole = user.read("project/f");

        let resumed = [codex.at_work(), vec!["resume", "--last"]].concat();
        let erasing = [codex.write("f", "erased"), patch("Delete File: f"), codex.shell("git checkout .")];
        let results = codex.converse(&resumed, &erasing).shown;
        ["claude-code:", "+by claude", "it would discard work"].iter().for_each(|part| assert_has(&results, part));
        assert_eq!(user.read("project/f"), whole);

        user.soulfs("undo . --by codex").ok();
        assert_eq!(user.read("project/f"), whole.replace("by codex", "3"));
        user.soulfs("undo . --by claude-code").ok();
        assert_eq!(user.read("project/f"), user.sh("seq 20; echo by hand"));
    });
}

#[test]
#[ignore = "needs the harnesses"]
fn codex_undoes_its_own_turn_from_within_its_sandbox() {
    isolated(|| {
        let codex = Agent::connected("codex", "");
        let steps =
            [codex.shell("rm a.md"), codex.mcp("list_changes", json!({})), codex.mcp("undo_changes", json!({}))];
        let results = codex.converse(&[], &steps).results;
        assert_has(&results[1], "rm a.md");
        assert_eq!(codex.user.read("project/a.md"), "one\n", "{results:?}");
    });
}

#[test]
#[ignore = "needs the harnesses"]
fn claude_codes_command_in_the_background_is_uncertain() {
    isolated(|| {
        let claude = Agent::connected("claude-code", "");
        let background = json!({ "command": "sleep 1; echo 1 > late; mkdir ../done", "run_in_background": true });
        let waiting = claude.shell("until test -d ../done; do sleep 0.1; done");
        claude.converse(&claude.at_work(), &[("Bash".into(), background), waiting]);
        let told = claude.user.steps();
        assert!(told.len() == 1 && told[0].starts_with("claude-code:") && told[0].ends_with("? late"), "{told:?}");
    });
}
