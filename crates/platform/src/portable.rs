//! What a Mac does by means that Linux has too.

#![cfg_attr(target_os = "linux", allow(unreachable_pub, reason = "Linux only tests these"))]

use std::io;
use std::path::Path;
use std::process::Command;
use std::time::{Duration, SystemTime};

use rustix::process::{Pid, test_kill_process};

use crate::Process;

/// How exactly a process's start is known.
pub const PROCESS_TICK: Duration = Duration::from_secs(1);

/// Makes a named pipe that only its owner can use.
pub fn make_pipe(path: &Path) -> io::Result<()> {
    let is_made = Command::new("/usr/bin/mkfifo").args(["-m", "600"]).arg(path).status()?.success();
    is_made.then_some(()).ok_or_else(|| io::Error::other("mkfifo failed"))
}

/// What `ps` prints, or nothing if it cannot be run.
fn ps(options: &[&str]) -> String {
    let printed = Command::new("/bin/ps").args(options).env_clear().output();
    printed.map(|printed| String::from_utf8_lossy(&printed.stdout).into_owned()).unwrap_or_default()
}

/// The process of this number. `ps` prints the parent, the start in five words, and the name.
pub fn process(pid: u32) -> Option<Process> {
    let line = ps(&["-o", "ppid=", "-o", "lstart=", "-o", "comm=", "-p", &pid.to_string()]);
    let words: Vec<_> = line.split_whitespace().collect();
    let (start, name) = (words.get(1..6)?.join(" "), words.get(6..)?.join(" "));
    Some(Process { parent: words.first()?.parse().ok()?, start, name })
}

/// Its command line. `ps` does not tell a space in a word from one between words.
pub fn command_line(pid: u32) -> Vec<String> {
    ps(&["-ww", "-o", "args=", "-p", &pid.to_string()]).split_whitespace().map(str::to_owned).collect()
}

/// The user's processes, each with its start. `ps` does not tell where they work.
pub fn processes_in(_root: &Path) -> Vec<(u32, SystemTime)> {
    // It prints how long each has run, as `[[DAYS-]HOURS:]MINUTES:SECONDS`.
    let with_start = |line: &str| {
        let (pid, age) = line.trim().split_once(' ')?;
        let parts = age.trim().rsplit([':', '-']).zip([1, 60, 60 * 60, 24 * 60 * 60]);
        let seconds = parts.map(|(count, unit)| Some(count.parse::<u64>().ok()? * unit)).sum::<Option<u64>>()?;
        Some((pid.parse().ok()?, SystemTime::now().checked_sub(Duration::from_secs(seconds))?))
    };
    ps(&["x", "-o", "pid=", "-o", "etime="]).lines().filter_map(with_start).collect()
}

/// Whether it still runs.
pub fn is_alive(pid: u32) -> bool {
    Pid::from_raw(pid.cast_signed()).is_some_and(|pid| test_kill_process(pid).is_ok())
}
