//! Reads over MCP that a Python program makes and times.

use std::io::{BufRead, BufReader, Write};
use std::process::{Child, ChildStdout, Command, Stdio};
use std::time::Duration;

use anyhow::{Context, Result, ensure};

use crate::process;

/// A running client. It ends with its server when dropped.
pub(crate) struct PythonClient {
    child: Child,
    reports: BufReader<ChildStdout>,
}

impl PythonClient {
    pub(crate) fn of(server: &Command) -> Result<Self> {
        let mut python = process::command("python3");
        python.args(["-c", include_str!("python_client.py")]).arg(server.get_program()).args(server.get_args());
        python.envs(server.get_envs().filter_map(|(name, value)| Some((name, value?))));
        python.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::null());
        let mut child = python.spawn().context("cannot run python3")?;
        let reports = BufReader::new(child.stdout.take().context("the client has no stdout")?);
        Ok(Self { child, reports })
    }

    /// The time that a read takes, provided that it gives `expected`.
    pub(crate) fn read(&mut self, path: &str, expected: &str) -> Result<Duration> {
        writeln!(self.child.stdin.as_mut().context("the client has no stdin")?, "{path}")?;
        let mut report = String::new();
        self.reports.read_line(&mut report)?;
        let (nanoseconds, text): (u64, String) = serde_json::from_str(&report).context("the client has ended")?;
        ensure!(text == expected, "{path} does not read as it was written");
        Ok(Duration::from_nanos(nanoseconds))
    }
}

impl Drop for PythonClient {
    fn drop(&mut self) {
        // Waiting closes its input.
        let _ = self.child.wait();
    }
}
