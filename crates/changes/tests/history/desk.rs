//! A project and a home, and agents that work in them.

use std::cell::Cell;
use std::collections::BTreeMap;
use std::fs;
use std::os::unix::ffi::OsStringExt;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::Duration;

use soulfs_changes::{
    Author, CallEnd, History, Recorder, Step, StepFilter, ToolUse, UndoChoice, UndoOptions, Undone, Viewer,
};
use soulfs_gate::{Action, Asking, Call, Decision, Gate, Surroundings, Verdict};
use soulfs_vfs::Result;

pub(crate) const A: &str = "codex:a";
pub(crate) const B: &str = "claude-code:b";
pub(crate) const ENDED: CallEnd<'_> = CallEnd { duration: None, goes_on: false, explains: &|_, _| false };

/// Each path with its mode and its bytes.
pub(crate) type Tree = BTreeMap<PathBuf, (u32, Vec<u8>)>;

pub(crate) struct Desk {
    _scratch: tempfile::TempDir,
    pub(crate) home: PathBuf,
    pub(crate) root: PathBuf,
    calls: Cell<usize>,
}

/// A call whose hook has run.
pub(crate) struct Begun {
    actor: &'static str,
    key: String,
    pub(crate) decision: Decision,
}

pub(crate) fn agent(actor: &str) -> Author {
    let (may_run_unreported, ends_batches) = (actor.starts_with("codex"), actor.starts_with("claude-code"));
    // A subagent's id follows a slash.
    let (actor, subagent) = actor.split_once('/').map_or((actor, None), |(actor, id)| (actor, Some(id.to_owned())));
    Author { subagent, may_run_unreported, ends_batches, ..Author::agent(actor.to_owned()) }
}

pub(crate) fn shell(command: &str) -> Action {
    Action::Shell { command: command.to_owned(), folder: None }
}

pub(crate) fn by(actor: &str) -> UndoChoice {
    UndoChoice { filter: StepFilter { by: Some(actor.to_owned()), ..StepFilter::default() }, ..UndoChoice::default() }
}

pub(crate) fn step(id: i64) -> UndoChoice {
    UndoChoice { step: Some(id), ..UndoChoice::default() }
}

impl Desk {
    /// A project that `script` has filled, in which both agents have then started.
    pub(crate) fn new(script: &str) -> Self {
        let desk = Self::unstarted(script);
        desk.start(A);
        desk.start(B);
        desk
    }

    pub(crate) fn unstarted(script: &str) -> Self {
        let scratch = tempfile::tempdir().unwrap();
        let [home, root] = ["home", "project"].map(|name| scratch.path().canonicalize().unwrap().join(name));
        [&home, &root].into_iter().for_each(|folder| fs::create_dir(folder).unwrap());
        fs::write(home.join("record.toml"), "").unwrap();
        let desk = Self { _scratch: scratch, home, root, calls: Cell::new(0) };
        desk.person(script);
        desk
    }

    pub(crate) fn recorder(&self) -> Recorder {
        Recorder::of(&self.home, None).unwrap().unwrap()
    }

    pub(crate) fn start(&self, actor: &str) {
        self.recorder().start(&agent(actor), &self.root).unwrap();
    }

    /// Runs a script with no hook around it, and gives what it prints.
    #[track_caller]
    pub(crate) fn person(&self, script: &str) -> String {
        let mut bash = Command::new("/bin/bash");
        bash.args(["-c", script]).current_dir(&self.root).env_clear().env("PATH", std::env::var_os("PATH").unwrap());
        for role in ["AUTHOR", "COMMITTER"] {
            bash.env(format!("GIT_{role}_NAME"), "t").env(format!("GIT_{role}_EMAIL"), "t@example.com");
        }
        let ran = bash.output().unwrap();
        assert!(ran.status.success(), "{script}: {}", String::from_utf8_lossy(&ran.stderr));
        String::from_utf8_lossy(&ran.stdout).into_owned()
    }

    pub(crate) fn gate(&self) -> Gate {
        Gate::open(&Surroundings { home: self.home.clone(), ..Surroundings::default() }, &self.root).unwrap()
    }

    /// Does what the hook before a call does.
    pub(crate) fn begin(&self, actor: &'static str, action: Action) -> Begun {
        let (recorder, author) = (self.recorder(), agent(actor));
        let key = self.calls.replace(self.calls.get() + 1).to_string();
        let call = Call { tool: "Tool".into(), actions: vec![action], ..Call::default() };
        let (folders, command) = (std::slice::from_ref(&self.root), call.host_script().unwrap_or_default());
        let used = ToolUse { author: &author, folders, key: &key, tool: "Tool", command, turn: None };
        let mut begun = None;
        let review = |effects| recorder.begin(&used, begun.insert(effects)).unwrap();
        let decision = self.gate().decide_with(&call, Asking::Prompt, review).unwrap();
        if decision.verdict != Verdict::Deny {
            recorder.note_shown(&used, &begun.unwrap(), decision.verdict == Verdict::Ask).unwrap();
        }
        Begun { actor, key, decision }
    }

    pub(crate) fn end(&self, call: &Begun, end: &CallEnd<'_>) {
        self.recorder().end(&agent(call.actor), &call.key, end).unwrap();
    }

    pub(crate) fn end_batch(&self, call: &Begun) {
        self.recorder().end_batch(&agent(call.actor), std::slice::from_ref(&call.key)).unwrap();
    }

    pub(crate) fn end_turn(&self, actor: &str) {
        self.recorder().end_turn(&agent(actor)).unwrap();
    }

    /// What the gate says to a call that is then not made.
    pub(crate) fn tries(&self, actor: &'static str, action: Action) -> Decision {
        let call = self.begin(actor, action);
        self.recorder().cancel(&agent(actor), &call.key).unwrap();
        call.decision
    }

    /// What the gate says to replacing the file at `path` whole.
    pub(crate) fn overwriting(&self, actor: &'static str, path: &str) -> Verdict {
        self.tries(actor, Action::Write(path.into())).verdict
    }

    /// A person's script, with a pause on either side, since a file's clock lags.
    pub(crate) fn person_apart(&self, script: &str) {
        self.person(&format!("sleep 0.03; {script}; sleep 0.03"));
    }

    /// A whole call that does what `script` does, and that nothing may stop.
    #[track_caller]
    pub(crate) fn calls(&self, actor: &'static str, action: Action, script: &str) {
        let call = self.begin(actor, action);
        assert!(call.decision.verdict < Verdict::Ask, "{script}: {}", call.decision.reason);
        self.person(script);
        self.end(&call, &CallEnd { duration: Some(Duration::MAX), ..ENDED });
        self.end_batch(&call);
    }

    #[track_caller]
    pub(crate) fn runs(&self, actor: &'static str, script: &str) {
        self.calls(actor, shell(script), script);
    }

    /// A command that the person says yes to.
    #[track_caller]
    pub(crate) fn runs_approved(&self, actor: &'static str, script: &str) {
        let call = self.begin(actor, shell(script));
        assert_eq!(call.decision.verdict, Verdict::Ask, "{script}: {}", call.decision.reason);
        self.person(script);
        self.end(&call, &ENDED);
    }

    pub(crate) fn history(&self, path: &str) -> History<'static> {
        History::of(&self.home, &self.root.join(path), Viewer::Owner(Author::owner("kim".into()))).unwrap()
    }

    /// Oldest first.
    pub(crate) fn steps(&self) -> Vec<Step> {
        self.history("").steps(&StepFilter::default()).unwrap().into_iter().rev().collect()
    }

    /// Each step as its actor, its doubt if it has one, and its paths.
    pub(crate) fn told(&self) -> Vec<String> {
        let tell = |step: Step| {
            let paths = step.changes.iter().map(|change| format!(" {}", change.path.display()));
            let doubt = step.doubt.map(|doubt| format!(" {doubt:?}")).unwrap_or_default();
            format!("{}{doubt}:{}", step.actor, paths.collect::<String>())
        };
        self.steps().into_iter().map(tell).collect()
    }

    pub(crate) fn undo(&self, choice: &UndoChoice) -> Result<Undone> {
        self.history("").undo(choice, &UndoOptions::default())
    }

    pub(crate) fn read(&self, path: &str) -> String {
        fs::read_to_string(self.root.join(path)).unwrap()
    }

    /// All but the top repository.
    pub(crate) fn tree(&self) -> Tree {
        let mut tree = Tree::new();
        add_below(&self.root, Path::new(""), &mut tree);
        tree
    }
}

fn add_below(root: &Path, folder: &Path, tree: &mut Tree) {
    for entry in fs::read_dir(root.join(folder)).unwrap().map(|entry| entry.unwrap()) {
        let (path, meta) = (folder.join(entry.file_name()), entry.metadata().unwrap());
        if path == Path::new(".git") {
            continue;
        }
        let bytes = match fs::read_link(entry.path()) {
            Ok(target) => target.into_os_string().into_vec(),
            Err(_) if meta.is_file() => fs::read(entry.path()).unwrap(),
            Err(_) => Vec::new(),
        };
        if meta.is_dir() {
            add_below(root, &path, tree);
        }
        tree.insert(path, (meta.mode(), bytes));
    }
}
