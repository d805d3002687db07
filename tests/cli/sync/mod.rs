//! `sync`, `attach` and `conflicts`, between real homes. What a merge gives is tested in `soulfs-sync`.

mod attached;
mod git_remote;
mod server;
mod transports;

use std::process::Command;
use std::time::Duration;

use crate::support::{Ran, Scratch};

pub(crate) const MEMORY: &str = "soul://ada/MEMORY.md";

/// Waits for what a process in the background is to do.
#[track_caller]
pub(crate) fn eventually(mut is_done: impl FnMut() -> bool) {
    let is_done = (0..1200).any(|_| {
        std::thread::sleep(Duration::from_millis(50));
        is_done()
    });
    assert!(is_done, "it has not happened within a minute");
}

impl Scratch {
    /// `soulfs`, with git on its `PATH`.
    pub(crate) fn command_with_git(&self, line: &str) -> Command {
        let mut command = self.command(&Vec::from_iter(line.split(' ')));
        command.env("PATH", std::env::var_os("PATH").unwrap());
        command
    }

    pub(crate) fn syncing(&self, line: &str) -> Ran {
        Ran::of(self.command_with_git(line), b"")
    }

    fn save(&self, line: &str) {
        self.feed(&["append", MEMORY], format!("{line}\n")).ok();
    }

    fn memory(&self) -> String {
        self.run(&["read", MEMORY]).ok()
    }

    /// Runs stock git in the folder `dir`.
    pub(crate) fn git_in(&self, dir: &str, line: &str) -> String {
        let mut git = self.program("git");
        git.env("PATH", std::env::var_os("PATH").unwrap()).args([
            "-c",
            "user.name=Kim",
            "-c",
            "user.email=kim@example.com",
        ]);
        git.arg("-C").arg(self.path(dir)).args(line.split(' '));
        Ran::of(git, b"").ok()
    }

    /// Makes the empty repository `remote.git`, and gives its path.
    pub(crate) fn new_remote(&self) -> String {
        self.git_in(".", "init --bare remote.git");
        self.path("remote.git").to_str().unwrap().to_owned()
    }
}
