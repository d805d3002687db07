//! The gate, through `check`, the owner's commands, and a hook that queues its questions.

mod approvals;
mod policy;
mod shell;
mod writing;

use std::fs;
use std::os::unix::fs::symlink;
use std::process::Command;

use serde_json::{Value, json};

use crate::support::{ADA, BINARY, Ran, Scratch};

/// A user whose home folder holds `.soulfs` and the git project `app`.
pub(crate) struct User(pub(crate) Scratch);

impl User {
    pub(crate) fn new(policy: &str) -> Self {
        let user = Self(Scratch::new());
        for file in [".git/HEAD", "README.md", "src/a.js", "private/diary.md"] {
            user.put(&format!("app/{file}"), "placeholder\n");
        }
        if !policy.is_empty() {
            user.put(".soulfs/policy.toml", policy.replace("<home>", &user.path("")));
        }
        user
    }

    /// With the souls `ada` and `bob`.
    pub(crate) fn with_souls(policy: &str) -> Self {
        let user = Self::new(policy);
        user.run(&["init", "ada", "--from", ADA]).ok();
        user.run(&["init", "bob"]).ok();
        user
    }

    pub(crate) fn path(&self, relative: &str) -> String {
        self.0.path(&format!("user/{relative}")).to_str().unwrap().trim_end_matches('/').to_owned()
    }

    pub(crate) fn put(&self, relative: &str, bytes: impl AsRef<[u8]>) {
        self.0.put(&format!("user/{relative}"), bytes);
    }

    pub(crate) fn text(&self, relative: &str) -> String {
        fs::read_to_string(self.path(relative)).unwrap()
    }

    pub(crate) fn link(&self, link: &str, target: &str) {
        symlink(self.path(target), self.path(link)).unwrap();
    }

    pub(crate) fn command(&self, args: &[&str]) -> Command {
        let mut command = self.0.program(BINARY);
        command.env("HOME", self.path("")).current_dir(self.path("app")).args(args);
        command
    }

    pub(crate) fn run(&self, args: &[&str]) -> Ran {
        Ran::of(self.command(args), b"")
    }

    pub(crate) fn json(&self, args: &[&str]) -> Value {
        self.run(&[args, &["--json"]].concat()).json()
    }

    /// Each line of `table` is `VERDICT SCRIPT`, `VERDICT --read PATH` or the like. A line that starts with `| ` goes on
    /// with the script above it. `<home>` is the user's home folder.
    #[track_caller]
    fn expect(&self, options: &[&str], table: &str) {
        let table = table.lines().map(str::trim_start).filter(|line| !line.is_empty() && !line.starts_with('#'));
        let table = table.collect::<Vec<_>>().join("\0").replace("\0| ", "\n").replace("<home>", &self.path(""));
        let rows: Vec<_> = table.split('\0').map(|row| row.split_once(' ').unwrap()).collect();
        let query = |asked: &str| match asked.strip_prefix("--").and_then(|rest| rest.split_once(' ')) {
            Some((kind, value)) => json!({ kind: value }),
            None => json!({ "shell": asked }),
        };
        let input: String = rows.iter().map(|(_, asked)| format!("{}\n", query(asked.trim_start()))).collect();
        let answers =
            Ran::of(self.command(&[&["check", "--batch", "--json"], options].concat()), input.as_bytes()).ok();
        assert_eq!(answers.lines().count(), rows.len());
        let answers = answers.lines().map(|answer| serde_json::from_str::<Value>(answer).unwrap());
        let wrong =
            rows.iter().zip(answers).filter(|((wanted, _), got)| got["verdict"] != *wanted || !got["error"].is_null());
        let wrong: Vec<_> = wrong
            .map(|((wanted, asked), got)| format!("{wanted} {asked}\n    {} {}", got["verdict"], got["reason"]))
            .collect();
        assert!(wrong.is_empty(), "\n{}", wrong.join("\n"));
    }
}
