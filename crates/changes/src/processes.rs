//! The processes that a command may have left running. While one lives, that command may still change files.

use std::fs;
use std::ops::RangeInclusive;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::process::Command;

use rustix::process::{Pid, test_kill_process};

use crate::clock::{self, Nanos, SECOND};

/// Linux counts a process's start in hundredths of a second, whatever its own clock does.
const LINUX_TICK: Nanos = SECOND / 100;

/// The processes that were started in `period`, other than this one. Where the system tells, only those at work in `root`.
pub(crate) fn started_in(period: RangeInclusive<Nanos>, root: &Path) -> Vec<i32> {
    let (starts, tick) = if cfg!(target_os = "linux") { (from_proc(root), LINUX_TICK) } else { (from_ps(), SECOND) };
    let period = period.start() - 2 * tick..=period.end() + 2 * tick;
    let is_own = |pid: i32| pid.cast_unsigned() == std::process::id();
    let started = starts.unwrap_or_default().into_iter().filter(|(pid, start)| period.contains(start) && !is_own(*pid));
    started.map(|(pid, _)| pid).collect()
}

pub(crate) fn is_alive(pid: i32) -> bool {
    if cfg!(target_os = "linux") {
        // One that has ended has no folder, even if its parent has not waited for it.
        return fs::read_link(format!("/proc/{pid}/cwd")).is_ok();
    }
    Pid::from_raw(pid).is_some_and(|pid| test_kill_process(pid).is_ok())
}

/// The files that a process has open for writing, where the system tells.
pub(crate) fn written_by(pid: i32) -> Vec<PathBuf> {
    const WRITABLE: u32 = 0o200;
    let descriptors = fs::read_dir(format!("/proc/{pid}/fd")).into_iter().flatten().flatten();
    // The mode of each link there says how its file was opened.
    let written = descriptors.filter(|link| link.metadata().is_ok_and(|meta| meta.mode() & WRITABLE != 0));
    written.filter_map(|link| fs::read_link(link.path()).ok()).collect()
}

fn from_proc(root: &Path) -> Option<Vec<(i32, Nanos)>> {
    let uptime: f64 = fs::read_to_string("/proc/uptime").ok()?.split(' ').next()?.parse().ok()?;
    let boot = clock::now() - (uptime * SECOND as f64) as Nanos;
    let start_of = |process: fs::DirEntry| {
        let pid = process.file_name().to_str()?.parse().ok()?;
        fs::read_link(process.path().join("cwd")).ok().filter(|folder| folder.starts_with(root))?;
        // The file holds `PID (NAME)`, 19 other fields, and the start.
        let stat = fs::read_to_string(process.path().join("stat")).ok()?;
        let ticks: Nanos = stat.rsplit_once(") ")?.1.split(' ').nth(19)?.parse().ok()?;
        Some((pid, boot + ticks * LINUX_TICK))
    };
    Some(fs::read_dir("/proc").ok()?.flatten().filter_map(start_of).collect())
}

/// `ps` prints how long each of the user's processes has run, as `[[DAYS-]HOURS:]MINUTES:SECONDS`.
fn from_ps() -> Option<Vec<(i32, Nanos)>> {
    let printed = Command::new("/bin/ps").args(["x", "-o", "pid=", "-o", "etime="]).env_clear().output().ok()?;
    let now = clock::now();
    let start_of = |line: &str| {
        let (pid, age) = line.trim().split_once(' ')?;
        let parts = age.trim().rsplit([':', '-']).zip([1, 60, 60 * 60, 24 * 60 * 60]);
        let seconds = parts.map(|(count, unit)| Some(count.parse::<Nanos>().ok()? * unit)).sum::<Option<Nanos>>()?;
        Some((pid.parse().ok()?, now - seconds * SECOND))
    };
    Some(String::from_utf8_lossy(&printed.stdout).lines().filter_map(start_of).collect())
}

#[cfg(test)]
mod tests {
    use std::process::Stdio;

    use super::*;

    #[test]
    fn a_new_process_is_found_both_ways_until_it_ends() {
        let scratch = tempfile::tempdir().unwrap();
        let (root, began) = (scratch.path().canonicalize().unwrap(), clock::now());
        let mut child = Command::new("/bin/cat").current_dir(&root).stdin(Stdio::piped()).spawn().unwrap();
        let pid = child.id().cast_signed();
        assert!(started_in(began..=clock::now(), &root).contains(&pid));
        assert!(!started_in(began - 60 * SECOND..=began - 30 * SECOND, &root).contains(&pid));
        let (_, start) = from_ps().unwrap().into_iter().find(|(other, _)| *other == pid).unwrap();
        assert!((began - 3 * SECOND..clock::now() + 3 * SECOND).contains(&start));
        assert!(is_alive(pid));
        drop(child.stdin.take());
        child.wait().unwrap();
        assert!(!is_alive(pid));
    }
}
