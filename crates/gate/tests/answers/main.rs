//! Questions and their answers, through the gate as a hook uses it.

mod grants;
mod property;
mod rejections;
mod shown;
mod stored;

use std::fs;
use std::path::{Path, PathBuf};

use serde_json::{Value, json};
use soulfs_gate::{Action, Approvals, Asking, Call, Decision, Gate, Proposal, Question, Scope, Surroundings, Verdict};
use tempfile::TempDir;

const CONVERSATION: Scope = Scope::Conversation(Vec::new());

/// A home and a project.
struct Desk {
    _folder: TempDir,
    home: PathBuf,
    project: PathBuf,
}

impl Desk {
    fn new(policy: &str) -> Self {
        let folder = TempDir::new().unwrap();
        let root = folder.path().canonicalize().unwrap();
        let desk = Self { _folder: folder, home: root.join("home"), project: root.join("app") };
        for file in [".git/HEAD", ".env", "src/a.js", "src/b.js", "src/lib/c.js", "private/diary.md"] {
            desk.put(file, "one\ntwo\n");
        }
        desk.set_policy(policy);
        desk
    }

    fn set_policy(&self, policy: &str) {
        self.put("../home/policy.toml", policy);
    }

    fn put(&self, path: &str, bytes: impl AsRef<[u8]>) {
        let path = self.project.join(path);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, bytes).unwrap();
    }

    fn path(&self, relative: &str) -> String {
        self.project.join(relative).to_str().unwrap().to_owned()
    }

    fn gate_in(&self, folder: &Path) -> soulfs_vfs::Result<Gate> {
        Gate::open(&Surroundings { home: self.home.clone(), ..Surroundings::default() }, folder)
    }

    fn approvals(&self) -> Approvals {
        Approvals::of(&self.home)
    }

    fn decide(&self, call: &Call) -> Decision {
        self.gate_in(&self.project).unwrap().decide(call, Asking::Queue).unwrap()
    }

    /// `runs`, `asks` or `denied`.
    fn outcome(&self, call: &Call) -> &'static str {
        match self.decide(call).verdict {
            Verdict::Allow | Verdict::Pass => "runs",
            Verdict::Ask => "asks",
            Verdict::Deny => "denied",
        }
    }

    /// Each line of `table` is an outcome and a script.
    #[track_caller]
    fn expect(&self, table: &str) {
        let rows = table.lines().filter_map(|line| line.trim().split_once(' '));
        let outcomes = rows.map(|(wanted, script)| (wanted, script, self.outcome(&shell(script.trim()))));
        let wrong: Vec<_> = outcomes.filter(|(wanted, _, got)| wanted != got).collect();
        assert!(wrong.is_empty(), "{wrong:#?}");
    }

    #[track_caller]
    fn ask(&self, call: &Call) -> Question {
        let decision = self.decide(call);
        let id = decision.approval.unwrap_or_else(|| panic!("it did not ask: {}", decision.reason));
        self.approvals().waiting().unwrap().into_iter().find(|question| question.id == id).unwrap()
    }

    #[track_caller]
    fn answer(&self, call: &Call, scope: Option<&Scope>) -> Question {
        self.approvals().answer(&self.ask(call).id, scope, "owner").unwrap()
    }

    #[track_caller]
    fn grant(&self, script: &str) -> Question {
        self.answer(&shell(script), Some(&CONVERSATION))
    }

    #[track_caller]
    fn reject(&self, script: &str) -> Question {
        self.answer(&shell(script), None)
    }
}

fn patterns(patterns: &[&str]) -> Scope {
    Scope::Conversation(patterns.iter().map(|it| (*it).to_owned()).collect())
}

fn call(tool: &str, actions: Vec<Action>, input: &Value) -> Call {
    let input = if input.is_null() { String::new() } else { input.to_string() };
    let (harness, conversation) = (Some("codex".to_owned()), Some("one".to_owned()));
    Call { tool: tool.to_owned(), actions, harness, conversation, input, ..Call::default() }
}

fn shell(script: &str) -> Call {
    call("Bash", vec![Action::Shell { command: script.to_owned(), folder: None }], &Value::Null)
}

fn write(path: &str, text: &str) -> Call {
    let call = call("Write", vec![Action::Write(path.to_owned())], &json!({ "path": path, "content": text }));
    Call { proposal: Some(Proposal::Text(text.to_owned())), ..call }
}

fn tool(name: &str, arguments: Value) -> Call {
    call(name, Vec::new(), &arguments)
}

fn in_conversation(name: &str, call: Call) -> Call {
    Call { conversation: Some(name.to_owned()), ..call }
}
