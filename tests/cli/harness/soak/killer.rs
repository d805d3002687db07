//! Runs soulfs, and kills it at a random moment of its work.

use std::collections::HashMap;
use std::io::{Read, Seek, Write};
use std::process::Command;
use std::sync::Mutex;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::{Duration, Instant};

use fastrand::Rng;

use crate::support::Ran;

/// One run in so many is to be killed.
const ODDS: u8 = 3;
/// How often a command is repeated while its failure may pass.
const MOST_REPEATS: usize = 20;

#[derive(Default)]
pub(super) struct Killer {
    /// How long each verb has last taken. A kill falls anywhere within that.
    durations: Mutex<HashMap<String, Duration>>,
    runs: AtomicUsize,
    kills: AtomicUsize,
}

impl Killer {
    /// Runs the command once. `None` if it was killed.
    pub(super) fn try_once(&self, mut command: Command, stdin: &str, random: &mut Rng) -> Option<Ran> {
        // It comes after `--home DIR`.
        let verb = command.get_args().nth(2).unwrap().to_str().unwrap().to_owned();
        let usual = self.durations.lock().unwrap().get(&verb).copied();
        let deadline = usual.filter(|_| random.u8(..ODDS) == 0).map(|usual| usual.mul_f64(random.f64()));

        // Files, since a program that it has started may outlive it and hold a pipe open.
        let [mut input, output, errors] = [(); 3].map(|()| tempfile::tempfile().unwrap());
        input.write_all(stdin.as_bytes()).unwrap();
        input.rewind().unwrap();
        command.stdin(input).stdout(output.try_clone().unwrap()).stderr(errors.try_clone().unwrap());
        let (start, mut child) = (Instant::now(), command.spawn().unwrap());
        if let Some(deadline) = deadline {
            std::thread::sleep(deadline);
            child.kill().unwrap();
        }
        let status = child.wait().unwrap().code();
        self.runs.fetch_add(1, Ordering::Relaxed);
        if status.is_none() {
            assert!(deadline.is_some(), "{command:?} has died by itself");
            self.kills.fetch_add(1, Ordering::Relaxed);
            return None;
        }
        if deadline.is_none() {
            self.durations.lock().unwrap().insert(verb, start.elapsed());
        }
        let [stdout, stderr] = [output, errors].map(|mut file| {
            let mut text = String::new();
            file.rewind().unwrap();
            file.read_to_string(&mut text).unwrap();
            text
        });
        Some(Ran { status, stdout: stdout.into_bytes(), stderr })
    }

    /// Runs the command until it ends by itself, as someone does who finds that it was killed.
    pub(super) fn finish(&self, command: impl Fn() -> Command, stdin: &str, random: &mut Rng) -> Ran {
        until_it_settles(|| {
            std::iter::repeat_with(|| self.try_once(command(), stdin, random)).flatten().next().unwrap()
        })
    }

    /// Runs the command, and does not kill it.
    pub(super) fn spare(&self, command: impl Fn() -> Command, stdin: &str) -> Ran {
        until_it_settles(|| Ran::of(command(), stdin.as_bytes()))
    }

    pub(super) fn has_killed(&self) -> bool {
        self.kills.load(Ordering::Relaxed) > 0
    }

    pub(super) fn tally(&self) -> String {
        format!("{} runs, {} killed", self.runs.load(Ordering::Relaxed), self.kills.load(Ordering::Relaxed))
    }
}

fn until_it_settles(mut run: impl FnMut() -> Ran) -> Ran {
    let mut ran = run();
    for _ in 0..MOST_REPEATS {
        // A git that a killed sync has started may still be at work in the copy of the remote.
        let may_pass = ["error[busy]", "error[backend_unavailable]"].iter().any(|code| ran.stderr.contains(code));
        if !may_pass {
            break;
        }
        ran = run();
    }
    ran
}
