//! Running other programs. One that is missing or fails is an error.

use std::ffi::OsStr;
use std::io::{Read, Seek};
use std::process::{Command, ExitStatus, Stdio};
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use wait4::Wait4;

use crate::measure::timed;

/// A command that sees none of the user's settings.
pub(crate) fn command(program: impl AsRef<OsStr>) -> Command {
    let mut command = Command::new(program);
    command.env_clear().envs(std::env::var_os("PATH").map(|path| ("PATH", path)));
    command
}

/// With the user's settings, which say where its toolchain and its registry are.
pub(crate) fn cargo() -> Command {
    Command::new(std::env::var_os("CARGO").unwrap_or_else(|| "cargo".into()))
}

/// The least that a process can cost.
pub(crate) fn bare_spawn() -> Command {
    command(if cfg!(target_os = "macos") { "/usr/bin/true" } else { "/bin/true" })
}

pub(crate) fn output(command: &mut Command) -> Result<String> {
    let output = command.output().with_context(|| format!("cannot run {command:?}"))?;
    check(command, output.status, &output.stderr)?;
    Ok(String::from_utf8(output.stdout)?)
}

/// The time from spawn to exit, provided that stdout holds `expected`.
pub(crate) fn time(command: &mut Command, expected: &str) -> Result<Duration> {
    let (time, stdout) = timed(|| output(command))?;
    ensure!(stdout.contains(expected), "{command:?} printed {stdout:?}, without {expected:?}");
    Ok(time)
}

pub(crate) fn resident_bytes(process: u32) -> Result<u64> {
    let kibibytes = output(command("ps").args(["-o", "rss=", "-p", &process.to_string()]))?;
    Ok(kibibytes.trim().parse::<u64>()? << 10)
}

pub(crate) struct Usage {
    pub(crate) time: Duration,
    /// A child inherits its parent's high-water mark, so this is never less than that of this process.
    pub(crate) peak_bytes: u64,
}

pub(crate) fn usage(command: &mut Command) -> Result<Usage> {
    let mut stderr = tempfile::tempfile()?;
    command.stdout(Stdio::null()).stderr(stderr.try_clone()?);
    let (time, ended) = timed(|| Ok(command.spawn()?.wait4()?))?;
    let mut complaint = Vec::new();
    stderr.rewind()?;
    stderr.read_to_end(&mut complaint)?;
    check(command, ended.status, &complaint)?;
    Ok(Usage { time, peak_bytes: ended.rusage.maxrss })
}

fn check(command: &Command, status: ExitStatus, stderr: &[u8]) -> Result<()> {
    ensure!(status.success(), "{command:?} ended with {status}\n{}", String::from_utf8_lossy(stderr));
    Ok(())
}
