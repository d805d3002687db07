//! A user with a soul and a project, whose HOME is the scratch folder's `user`.

use std::fs;
use std::ops::Deref;
use std::path::{Path, PathBuf};
use std::process::Command;

use serde_json::Value;

use crate::support::{BINARY, Ran, Scratch};

pub(super) const HARNESSES: [&str; 7] = ["claude-code", "codex", "gemini-cli", "pi", "copilot", "cursor", "opencode"];
pub(super) const VAULT_FILE: &str = "home/store/notes/ada/MEMORY.md";

pub(super) struct User {
    scratch: Scratch,
    pub(super) binary: PathBuf,
}

impl Deref for User {
    type Target = Scratch;

    fn deref(&self) -> &Scratch {
        &self.scratch
    }
}

impl User {
    pub(super) fn new() -> Self {
        Self::of(Scratch::with_example())
    }

    pub(super) fn of(scratch: Scratch) -> Self {
        scratch.put("project/a.md", "one\n");
        for folder in ["user", "project/.git", "project/d"] {
            fs::create_dir(scratch.path(folder)).unwrap();
        }
        Self { scratch, binary: BINARY.into() }
    }

    /// From now on the binary is one in this folder.
    pub(super) fn install_in(mut self, folder: &str) -> Self {
        fs::create_dir(self.path(folder)).unwrap();
        self.binary = self.path(folder).join("soulfs");
        // A copy made by this process could be busy when it is run.
        if fs::hard_link(BINARY, &self.binary).is_err() {
            assert!(Command::new("cp").arg(BINARY).arg(&self.binary).status().unwrap().success());
        }
        self
    }

    pub(super) fn text(&self, relative: &str) -> String {
        self.path(relative).to_str().unwrap().to_owned()
    }

    pub(super) fn read(&self, relative: &str) -> String {
        fs::read_to_string(self.path(relative)).unwrap()
    }

    pub(super) fn policy(&self, text: &str) {
        self.put("home/policy.toml", text);
    }

    pub(super) fn in_project(&self, program: impl AsRef<Path>) -> Command {
        let mut command = self.program(program);
        command.env("HOME", self.path("user")).current_dir(self.path("project"));
        command
    }

    pub(super) fn soulfs_command(&self, line: &str) -> Command {
        let mut command = self.in_project(&self.binary);
        command.arg("--home").arg(self.home()).args(line.split(' '));
        command
    }

    pub(super) fn soulfs(&self, line: &str) -> Ran {
        Ran::of(self.soulfs_command(line), b"")
    }

    pub(super) fn hook(&self, harness: &str, payload: &Value) -> Ran {
        Ran::of(self.soulfs_command(&format!("hook {harness} --soul ada")), payload.to_string().as_bytes())
    }

    #[track_caller]
    pub(super) fn verdict(&self, harness: &str, payload: &Value) -> String {
        self.hook(harness, payload).decision(harness).0
    }

    /// Makes the identity longer by this text.
    pub(super) fn remember(&self, text: &str) {
        self.feed(&["append", "soul://ada/MEMORY.md"], text).ok();
    }
}
