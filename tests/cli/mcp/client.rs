//! A bare MCP client, and the two places where a text can live.

use std::fs::{self, File};
use std::io::{BufRead, BufReader, Write};
use std::process::{Child, Command, Stdio};
use std::sync::mpsc::{Receiver, channel};
use std::time::Duration;

use serde_json::{Value, json};

use crate::support::Scratch;

/// Only so that a server that hangs fails its test.
const PATIENCE: Duration = Duration::from_secs(120);

pub(crate) struct Client {
    server: Child,
    lines: Receiver<String>,
    /// Sent as `_meta` with each request.
    pub(super) meta: Value,
}

impl Client {
    /// Starts a server and says nothing yet. Its warnings go to the file `stderr`.
    pub(crate) fn spawn(scratch: &Scratch, mut command: Command) -> Self {
        command.stderr(File::create(scratch.path("stderr")).unwrap());
        let mut server = command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
        let (output, (sender, lines)) = (BufReader::new(server.stdout.take().unwrap()), channel());
        std::thread::spawn(move || output.lines().map_while(Result::ok).try_for_each(|line| sender.send(line)));
        Self { server, lines, meta: json!({}) }
    }

    /// `soulfs mcp` with these words after it, and the folder `work` in place.
    pub(super) fn silent(scratch: &Scratch, args: &str) -> Self {
        fs::create_dir_all(scratch.path("work")).unwrap();
        Self::spawn(scratch, scratch.command(&["mcp"].into_iter().chain(args.split_whitespace()).collect::<Vec<_>>()))
    }

    pub(crate) fn start(scratch: &Scratch, args: &str) -> Self {
        Self::silent(scratch, args).greet("test", json!({}))
    }

    pub(crate) fn greet(mut self, name: &str, capabilities: Value) -> Self {
        let client = json!({ "name": name, "version": "1" });
        let hello = json!({ "protocolVersion": "2025-11-25", "capabilities": capabilities, "clientInfo": client });
        assert_eq!(self.request("initialize", hello)["result"]["protocolVersion"], "2025-11-25");
        self.notify("notifications/initialized");
        self
    }

    pub(super) fn send(&mut self, line: impl AsRef<[u8]>) {
        self.server.stdin.as_mut().unwrap().write_all(&[line.as_ref(), b"\n"].concat()).unwrap();
    }

    pub(super) fn notify(&mut self, method: &str) {
        self.send(json!({ "jsonrpc": "2.0", "method": method }).to_string());
    }

    #[track_caller]
    pub(super) fn receive(&mut self) -> Value {
        serde_json::from_str(&self.lines.recv_timeout(PATIENCE).expect("the server did not answer")).unwrap()
    }

    pub(super) fn ask(&mut self, id: usize, method: &str, mut params: Value) {
        params["_meta"] = self.meta.clone();
        self.send(json!({ "jsonrpc": "2.0", "id": id, "method": method, "params": params }).to_string());
    }

    #[track_caller]
    pub(crate) fn request(&mut self, method: &str, params: Value) -> Value {
        self.ask(1, method, params);
        self.receive()
    }

    /// Calls without waiting for the answer.
    pub(super) fn post(&mut self, id: usize, tool: &str, arguments: Value) {
        self.ask(id, "tools/call", json!({ "name": tool, "arguments": arguments }));
    }

    /// The next answer's text, or its error's.
    #[track_caller]
    pub(super) fn outcome(&mut self) -> Result<String, String> {
        let answer = self.receive();
        let result = &answer["result"];
        let text = result["content"][0]["text"].as_str().unwrap_or_else(|| panic!("{answer}")).to_owned();
        if result["isError"] == true {
            return Err(text);
        }
        assert!(result["structuredContent"]["content"] == text, "some clients show only the structured part");
        Ok(text)
    }

    #[track_caller]
    pub(crate) fn ok(&mut self, tool: &str, arguments: Value) -> String {
        self.post(1, tool, arguments);
        self.outcome().unwrap()
    }

    #[track_caller]
    pub(super) fn refusal(&mut self, tool: &str, arguments: Value) -> String {
        self.post(1, tool, arguments.clone());
        self.outcome().expect_err(&format!("{tool} {:.200}", arguments.to_string()))
    }

    /// Asserts the named error with a hint, and gives its text.
    #[track_caller]
    pub(crate) fn fails(&mut self, code: &str, tool: &str, arguments: Value) -> String {
        let text = self.refusal(tool, arguments);
        assert!(text.starts_with(&format!("error[{code}]: ")) && text.contains("\nhint: "), "{tool}: {text}");
        text
    }

    #[track_caller]
    pub(crate) fn read(&mut self, path: &str) -> String {
        self.ok("read_text_file", at(path))
    }

    #[track_caller]
    pub(super) fn write(&mut self, path: &str, content: &str) -> String {
        self.ok("write_file", put(path, content))
    }

    /// The ids of the processes that the server has started and not yet seen end.
    #[cfg(target_os = "linux")]
    pub(super) fn children(&self) -> String {
        let threads = fs::read_dir(format!("/proc/{}/task", self.server.id())).unwrap();
        threads.map(|thread| fs::read_to_string(thread.unwrap().path().join("children")).unwrap()).collect()
    }

    pub(super) fn close_input(&mut self) {
        self.server.stdin = None;
    }

    /// Asserts that the server ends well with its input, having nothing more to say.
    #[track_caller]
    pub(super) fn finish(mut self) {
        self.close_input();
        assert_eq!(self.lines.recv_timeout(PATIENCE), Err(std::sync::mpsc::RecvTimeoutError::Disconnected));
        assert!(self.server.wait().unwrap().success());
    }
}

/// Ends the server with SIGKILL.
impl Drop for Client {
    fn drop(&mut self) {
        let _ = self.server.kill();
        let _ = self.server.wait();
    }
}

pub(super) fn at(path: &str) -> Value {
    json!({ "path": path })
}

pub(super) fn put(path: &str, content: &str) -> Value {
    json!({ "path": path, "content": content })
}

pub(super) fn edit(path: &str, old: &str, new: &str) -> Value {
    json!({ "path": path, "edits": [{ "oldText": old, "newText": new }] })
}

/// A folder or a vault, in which relative paths mean the same.
pub(super) struct Place {
    pub(super) scratch: Scratch,
    pub(super) is_vault: bool,
}

impl Place {
    pub(super) fn folder() -> Self {
        Self { scratch: Scratch::new(), is_vault: false }
    }

    pub(super) fn both() -> [Self; 2] {
        [Self::folder(), Self { scratch: Scratch::with_notes(&[]), is_vault: true }]
    }

    pub(super) fn serve(&self) -> Client {
        Client::start(&self.scratch, if self.is_vault { "--soul ada" } else { "work" })
    }

    /// Writes as another program would.
    pub(super) fn set(&self, name: &str, bytes: impl AsRef<[u8]>) {
        if self.is_vault {
            self.scratch.feed(&["write", &format!("soul://ada/{name}"), "--expect", "any"], bytes).ok();
        } else {
            self.scratch.put(&format!("work/{name}"), bytes);
        }
    }

    pub(super) fn get(&self, name: &str) -> Vec<u8> {
        if self.is_vault {
            self.scratch.run(&["read", &format!("soul://ada/{name}")]).stdout
        } else {
            fs::read(self.scratch.path("work").join(name)).unwrap()
        }
    }

    pub(super) fn text(&self, name: &str) -> String {
        String::from_utf8(self.get(name)).unwrap()
    }

    /// The code for a name that is not there.
    pub(super) fn missing(&self) -> &'static str {
        if self.is_vault { "note_not_found" } else { "not_found" }
    }
}
