//! An MCP client that does nothing on the clock but write one line and read one.

use std::fs::File;
use std::io::{BufRead, BufReader, Read, Seek, Write};
use std::process::{Child, ChildStdout, Command, Stdio};
use std::time::Duration;

use anyhow::{Context, Result, bail, ensure};
use serde_json::{Value, json};

use crate::measure::timed;
use crate::process;

/// A running server, ended when dropped.
pub(crate) struct Server {
    child: Child,
    replies: BufReader<ChildStdout>,
    stderr: File,
    sent: u64,
    answered: u64,
    /// From spawn to the reply to `initialize`.
    pub(crate) start_time: Duration,
}

impl Server {
    pub(crate) fn start(mut command: Command) -> Result<Self> {
        let stderr = tempfile::tempfile()?;
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(stderr.try_clone()?);
        let (start_time, mut child) = timed(|| command.spawn().with_context(|| format!("cannot run {command:?}")))?;
        let replies = BufReader::with_capacity(64 << 10, child.stdout.take().context("the server has no stdout")?);
        let mut server = Self { child, replies, stderr, sent: 0, answered: 0, start_time };

        let client = json!({ "name": "bench", "version": "1" });
        let hello = json!({ "protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": client });
        let (wait, result) = server.request("initialize", hello)?;
        ensure!(result["capabilities"]["tools"].is_object(), "{command:?} offers no tools: {result}");
        server.start_time += wait;
        server.send("{\"jsonrpc\":\"2.0\",\"method\":\"notifications/initialized\"}\n")?;
        server.request("tools/list", json!({}))?;
        Ok(server)
    }

    /// The time that a tool takes, and its text. A refusal is an error.
    pub(crate) fn call(&mut self, tool: &str, arguments: Value) -> Result<(Duration, String)> {
        let (time, result) = self.request("tools/call", tool_call(tool, arguments))?;
        ensure!(result["isError"] != true, "{tool} failed: {}", text_of(&result));
        Ok((time, text_of(&result)))
    }

    /// The time that a read takes, provided that it gives `expected`.
    pub(crate) fn read(&mut self, path: &str, expected: &str) -> Result<Duration> {
        let (time, text) = self.call("read_text_file", json!({ "path": path }))?;
        ensure!(text == expected, "{path} does not read as it was written");
        Ok(time)
    }

    /// Sends every call before reading any reply, to a server that answers in order. A refusal gives its text too.
    pub(crate) fn pipeline(&mut self, tool: &str, calls: impl Iterator<Item = Value>) -> Result<Vec<String>> {
        let lines: String = calls.map(|arguments| self.line("tools/call", tool_call(tool, arguments))).collect();
        self.send(&lines)?;
        (self.answered..self.sent)
            .map(|_| self.receive().and_then(|it| self.parse(&it)).map(|it| text_of(&it)))
            .collect()
    }

    /// Sends every call before reading any reply, and says of each whether the server reported it as done.
    pub(crate) fn in_parallel(&mut self, tool: &str, calls: impl Iterator<Item = Value>) -> Result<Vec<bool>> {
        let lines: String = calls.map(|arguments| self.line("tools/call", tool_call(tool, arguments))).collect();
        self.send(&lines)?;
        let mut replies = (self.answered..self.sent)
            .map(|_| Ok(serde_json::from_slice(&self.receive()?)?))
            .collect::<Result<Vec<Value>>>()?;
        replies.sort_by_key(|reply| reply["id"].as_u64());
        let is_done = |reply: Value| {
            self.answered += 1;
            ensure!(reply["id"] == self.answered, "request {} got {reply}", self.answered);
            Ok(reply["result"].is_object() && reply["result"]["isError"] != true)
        };
        replies.into_iter().map(is_done).collect()
    }

    pub(crate) fn resident_bytes(&self) -> Result<u64> {
        process::resident_bytes(self.child.id())
    }

    fn request(&mut self, method: &str, params: Value) -> Result<(Duration, Value)> {
        let line = self.line(method, params);
        let (time, reply) = timed(|| self.send(&line).and_then(|()| self.receive()))?;
        Ok((time, self.parse(&reply)?))
    }

    fn line(&mut self, method: &str, params: Value) -> String {
        self.sent += 1;
        format!("{{\"jsonrpc\":\"2.0\",\"id\":{},\"method\":\"{method}\",\"params\":{params}}}\n", self.sent)
    }

    fn send(&mut self, lines: &str) -> Result<()> {
        let stdin = self.child.stdin.as_mut().context("the server has no stdin")?;
        stdin.write_all(lines.as_bytes()).or_else(|_| self.ended())
    }

    fn receive(&mut self) -> Result<Vec<u8>> {
        let mut line = Vec::new();
        if self.replies.read_until(b'\n', &mut line)? == 0 { self.ended() } else { Ok(line) }
    }

    fn parse(&mut self, line: &[u8]) -> Result<Value> {
        let mut reply: Value = serde_json::from_slice(line)?;
        self.answered += 1;
        ensure!(reply["id"] == self.answered && reply["result"].is_object(), "request {} got {reply}", self.answered);
        Ok(reply["result"].take())
    }

    fn ended<T>(&mut self) -> Result<T> {
        let mut complaint = String::new();
        self.stderr.rewind()?;
        self.stderr.read_to_string(&mut complaint)?;
        bail!("the server ended early\n{complaint}")
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        // Every call has been answered, so nothing is lost.
        let _ = self.child.kill().and_then(|()| self.child.wait());
    }
}

fn tool_call(tool: &str, arguments: Value) -> Value {
    json!({ "name": tool, "arguments": arguments })
}

fn text_of(result: &Value) -> String {
    result["content"][0]["text"].as_str().unwrap_or_default().to_owned()
}
