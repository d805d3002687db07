//! Killing, failing or pausing the real binary at one chosen system call. The product has no hooks for this.

use std::collections::HashMap;
use std::fs;
use std::process::Command;
use std::time::Duration;

use rustix::process::{Pid, Signal, kill_process};

use super::home::{Home, text_of};
use crate::support::{BINARY, Ran};

/// A `?` passes over a call that this architecture lacks.
const CALLS: &str = "trace=?open,openat,write,pwrite64,ftruncate,fsync,fdatasync,syncfs,copy_file_range,\
                     ?rename,?renameat,renameat2,?unlink,unlinkat,?mkdir,mkdirat,?rmdir";

/// One command of the binary, with its standard input.
#[derive(Clone, Copy)]
pub(super) struct Job<'a>(pub(super) &'a [&'a str], pub(super) &'a str);

/// The `nth` use of a system call in a run.
pub(super) struct Step {
    call: String,
    nth: usize,
    pub(super) line: String,
}

impl Step {
    pub(super) fn changes_the_disk(&self) -> bool {
        let prints = self.line.starts_with("write(1<") || self.line.starts_with("write(2<");
        !prints && (!self.call.starts_with("open") || self.line.contains("O_CREAT"))
    }

    /// The call and its first argument.
    fn target(&self) -> &str {
        self.line.split(',').next().unwrap()
    }
}

impl Job<'_> {
    pub(super) fn run(self, home: &Home) -> Ran {
        home.feed(self.0, self.1)
    }

    fn traced(self, home: &Home, inject: Option<(&Step, &str)>) -> Command {
        let mut command = home.program("strace");
        command.env("PATH", std::env::var_os("PATH").unwrap()).args(["-f", "-y", "-o", "trace", "-e", CALLS]);
        command.args(inject.map(|(step, fault)| format!("--inject={}:{fault}:when={}", step.call, step.nth)));
        command.args([BINARY, "--home"]).arg(home.home()).args(self.0);
        command
    }

    /// The calls of an undisturbed run on a copy of `home`.
    pub(super) fn steps(self, home: &Home) -> Vec<Step> {
        let home = home.copy();
        Ran::of(self.traced(&home, None), self.1.as_bytes()).ok();
        let mut counts = HashMap::new();
        let step = |line: &str| {
            let (thread, line) = line.split_once(' ').map(|(thread, line)| (thread.to_owned(), line.trim_start()))?;
            // A call that another thread's interrupts has a second line, and strace counts each thread's calls apart.
            let call = line.split_once('(').filter(|_| !line.starts_with("<..."))?.0.to_owned();
            let nth = *counts.entry((thread, call.clone())).and_modify(|count| *count += 1).or_insert(1);
            Some(Step { call, nth, line: line.to_owned() })
        };
        text_of(&home.path("trace")).lines().filter_map(step).collect()
    }

    /// The steps that change the disk.
    pub(super) fn changes(self, home: &Home) -> Vec<Step> {
        self.steps(home).into_iter().filter(Step::changes_the_disk).collect()
    }

    /// [`changes`](Self::changes), with only the first and last of SQLite's many writes to one file in a row.
    pub(super) fn distinct_changes(self, home: &Home) -> Vec<Step> {
        let steps = self.changes(home);
        let is_inner = |at: usize| {
            let alike = |other: usize| steps.get(other).is_some_and(|other| other.target() == steps[at].target());
            steps[at].call == "pwrite64" && alike(at.wrapping_sub(1)) && alike(at + 1)
        };
        let inner: Vec<bool> = (0..steps.len()).map(is_inner).collect();
        steps.into_iter().zip(inner).filter(|(_, inner)| !inner).map(|(step, _)| step).collect()
    }

    /// Runs with a `fault`, such as `signal=KILL` or `error=EIO`, in the place of `step`.
    pub(super) fn broken_at(self, home: &Home, step: &Step, fault: &str) -> Ran {
        println!("{fault} at {}", step.line);
        let ran = Ran::of(self.traced(home, Some((step, fault))), self.1.as_bytes());
        let trace = text_of(&home.path("trace"));
        assert!(trace.contains("(INJECTED)") || trace.contains("killed by SIGKILL"), "the step never came: {ran:?}");
        ran
    }

    /// Runs, standing still after `step` until `meanwhile` is done.
    pub(super) fn paused_after(self, home: &Home, step: &Step, meanwhile: impl FnOnce()) -> Ran {
        println!("pause after {}", step.line);
        let command = self.traced(home, Some((step, "signal=STOP")));
        std::thread::scope(|scope| {
            let running = scope.spawn(|| Ran::of(command, self.1.as_bytes()));
            let stopped = loop {
                let trace = fs::read_to_string(home.path("trace")).unwrap_or_default();
                if let Some(line) = trace.lines().find(|line| line.contains("stopped by SIGSTOP")) {
                    break Stopped(Pid::from_raw(line.split(' ').next().unwrap().parse().unwrap()).unwrap());
                }
                assert!(!running.is_finished(), "the step never came");
                std::thread::sleep(Duration::from_millis(2));
            };
            meanwhile();
            drop(stopped);
            running.join().unwrap()
        })
    }
}

/// Lets a process go on when dropped, so that a failing test does not hang.
struct Stopped(Pid);

impl Drop for Stopped {
    fn drop(&mut self) {
        let _ = kill_process(self.0, Signal::CONT);
    }
}
