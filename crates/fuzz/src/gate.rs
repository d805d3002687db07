//! A gate with no policy, a file behind its fence, and patches.

use std::fs;
use std::path::PathBuf;

use soulfs_door::gate::{Action, Call, Gate, Verdict};
use soulfs_door::{ErrorCode, GateOptions, open_gate};

use crate::input::fields;

pub(crate) struct Setting {
    pub(crate) home: PathBuf,
    pub(crate) project: PathBuf,
    /// A file in the store. It needs no quotes in a shell.
    pub(crate) fenced: String,
    gate: Gate,
    _scratch: tempfile::TempDir,
}

thread_local! {
    pub(crate) static SETTING: Setting = Setting::new();
}

impl Setting {
    fn new() -> Self {
        let scratch = tempfile::tempdir().unwrap();
        for file in ["home/store/note.md", "app/.git/HEAD", "app/a", "app/src/b.rs"].map(|it| scratch.path().join(it)) {
            fs::create_dir_all(file.parent().unwrap()).unwrap();
            fs::write(file, "text\n").unwrap();
        }
        let [home, project] = ["home", "app"].map(|name| scratch.path().join(name));
        let gate = open_gate(&home, &project, &GateOptions::default()).unwrap();
        Self { fenced: format!("{}/store/note.md", home.display()), home, project, gate, _scratch: scratch }
    }
}

pub(crate) fn fenced() -> String {
    SETTING.with(|setting| setting.fenced.clone())
}

/// `None` past a limit.
fn verdict(action: Action) -> Option<Verdict> {
    match SETTING.with(|setting| setting.gate.check(&Call { actions: vec![action], ..Call::default() })) {
        Ok(decision) => Some(decision.verdict).inspect(|verdict| assert_ne!(*verdict, Verdict::Allow)),
        Err(error) if error.code() == ErrorCode::LimitExceeded => None,
        Err(error) => panic!("{error}"),
    }
}

pub(crate) fn shell_verdict(script: &str) -> Option<Verdict> {
    verdict(Action::Shell { command: script.to_owned(), folder: None })
}

pub(crate) fn quoted(text: &str) -> String {
    format!("'{}'", text.replace('\'', r"'\''"))
}

pub(crate) fn patches(input: &[u8]) {
    let [before, after] = fields(input).map(|text| text.replace('\0', ""));
    let patch = |middle: &str| format!("*** Begin Patch\n{before}\n{middle}\n{after}\n*** End Patch\n");
    let judge = |patch: &str| verdict(Action::Patch(patch.to_owned()));
    let kind = ["Add File", "Delete File", "Update File", "Move to"][input.len() % 4];
    let header = format!("*** {kind}: {}", fenced());
    for patch in [patch(&header), patch(&header).replace('\n', "\r\n")] {
        assert_eq!(judge(&patch), Some(Verdict::Deny), "{patch}");
    }
    assert_eq!(shell_verdict(&format!("apply_patch {}", quoted(&patch(&header)))), Some(Verdict::Deny));
    assert_eq!(judge(&patch(&format!("+{header}"))), judge(&patch("+text")), "a file's text was taken for a header");
    // Outside an update, Codex takes an indented header too.
    assert_eq!(judge(&patch(&format!("*** Add File: a\n+text\n  {header}"))), Some(Verdict::Deny));
}
