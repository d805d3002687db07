//! JSON-RPC lines on standard input and output.
//!
//! The SDK's own transport runs requests side by side and gives up on those still queued when the input ends. This
//! one hands over a request only once the last has been answered, and answers a malformed line itself.

use std::collections::VecDeque;
use std::fs::File;
use std::io::{self, BufRead, BufReader, Read, Write};
use std::os::fd::AsFd;
use std::sync::{Arc, Condvar, Mutex, PoisonError};

use rmcp::RoleServer;
use rmcp::model::{
    CallToolRequest, ClientJsonRpcMessage, ClientNotification, ClientRequest, JsonRpcMessage, RequestId,
    ServerJsonRpcMessage,
};
use rmcp::transport::Transport;
use serde::Deserialize;
use serde_json::{Value, json};
use tokio::sync::mpsc;

/// Room for the largest file that is written whole, and some escapes.
const LINE_BYTES: usize = 320 << 20;
/// Reading pauses while this much waits. Only a client that writes more before it reads any answer can block itself.
const BACKLOG_BYTES: usize = 256 << 20;
/// About what a message takes once parsed, beyond its line.
const MESSAGE_BYTES: usize = 2 << 10;
const PARSE_ERROR: i32 = -32700;
const INVALID_REQUEST: i32 = -32600;
const INVALID_PARAMS: i32 = -32602;

enum Incoming {
    Message(Box<ClientJsonRpcMessage>),
    /// The answer to a line that is no message.
    Malformed(Value),
}

/// The bytes that have been read and not yet handed over.
#[derive(Default)]
struct Backlog {
    bytes: Mutex<usize>,
    shrunk: Condvar,
}

/// A message's part of the backlog, given back however it leaves the queue.
struct Share(Arc<Backlog>, usize);

impl Drop for Share {
    fn drop(&mut self) {
        *self.0.bytes.lock().unwrap_or_else(PoisonError::into_inner) -= self.1;
        self.0.shrunk.notify_one();
    }
}

type Queued = (Incoming, Share);

fn read_ahead(mut input: impl BufRead, sender: &mpsc::UnboundedSender<Queued>, limit: usize) {
    let backlog = Arc::<Backlog>::default();
    while let Ok(Some((incoming, length))) = read_message(&mut input) {
        let bytes = backlog.bytes.lock().unwrap_or_else(PoisonError::into_inner);
        let share = Share(Arc::clone(&backlog), length + MESSAGE_BYTES);
        *backlog.shrunk.wait_while(bytes, |bytes| *bytes >= limit).unwrap_or_else(PoisonError::into_inner) += share.1;
        if sender.send((incoming, share)).is_err() {
            break;
        }
    }
}

pub(crate) struct Stdio {
    /// Read by a thread of its own, so that a client that writes before it reads cannot block the server's writes.
    input: mpsc::UnboundedReceiver<Queued>,
    output: File,
    waiting: VecDeque<Queued>,
    is_answering: bool,
    has_asked: bool,
    input_ended: bool,
}

impl Stdio {
    pub(crate) fn start() -> io::Result<Self> {
        let stdin = File::from(io::stdin().as_fd().try_clone_to_owned()?);
        let output = File::from(io::stdout().as_fd().try_clone_to_owned()?);
        let (sender, input) = mpsc::unbounded_channel();
        std::thread::Builder::new()
            .spawn(move || read_ahead(BufReader::with_capacity(64 << 10, stdin), &sender, BACKLOG_BYTES))?;
        Ok(Self { input, output, waiting: VecDeque::new(), is_answering: false, has_asked: false, input_ended: false })
    }

    fn write(&mut self, message: &impl serde::Serialize) -> io::Result<()> {
        let mut line = Vec::with_capacity(8 << 10);
        serde_json::to_writer(&mut line, message)?;
        line.push(b'\n');
        self.output.write_all(&line)
    }

    /// Queues what has arrived, or gives it back if it must not wait its turn.
    fn sort(&mut self, (incoming, share): Queued) -> Option<ClientJsonRpcMessage> {
        match incoming {
            Incoming::Message(message) => match *message {
                answer @ (JsonRpcMessage::Response(_) | JsonRpcMessage::Error(_)) => {
                    return self.has_asked.then_some(answer);
                }
                // A call that has begun is carried through, so only one that still waits can be cancelled.
                JsonRpcMessage::Notification(ref it)
                    if let ClientNotification::CancelledNotification(cancel) = &it.notification =>
                {
                    self.waiting.retain(|(other, _)| {
                        request_id(other).is_none_or(|id| Some(id) != cancel.params.request_id.as_ref())
                    });
                }
                _ => self.waiting.push_back((Incoming::Message(message), share)),
            },
            malformed => self.waiting.push_back((malformed, share)),
        }
        None
    }
}

fn request_id(incoming: &Incoming) -> Option<&RequestId> {
    match incoming {
        Incoming::Message(message) if let JsonRpcMessage::Request(request) = &**message => Some(&request.id),
        _ => None,
    }
}

impl Transport<RoleServer> for Stdio {
    type Error = io::Error;

    fn send(&mut self, message: ServerJsonRpcMessage) -> impl Future<Output = io::Result<()>> + Send + 'static {
        match message {
            JsonRpcMessage::Response(_) | JsonRpcMessage::Error(_) => self.is_answering = false,
            JsonRpcMessage::Request(_) => self.has_asked = true,
            JsonRpcMessage::Notification(_) => {}
        }
        let written = self.write(&message);
        // Nobody would learn the outcome of further calls.
        if written.is_err() {
            self.input.close();
            while self.input.try_recv().is_ok() {}
            self.waiting.clear();
        }
        std::future::ready(written)
    }

    /// The SDK drops this future to send, and then asks again, which is what ends a wait for `is_answering`.
    async fn receive(&mut self) -> Option<ClientJsonRpcMessage> {
        loop {
            let arrived = match self.input.try_recv() {
                Ok(incoming) => Some(incoming),
                Err(_)
                    if !self.is_answering
                        && let Some((next, _)) = self.waiting.pop_front() =>
                {
                    self.is_answering = request_id(&next).is_some();
                    match next {
                        Incoming::Message(message) => return Some(*message),
                        Incoming::Malformed(answer) => self.write(&answer).ok()?,
                    }
                    continue;
                }
                Err(_) if self.input_ended && self.is_answering => std::future::pending().await,
                Err(_) if self.input_ended => return None,
                Err(_) => self.input.recv().await,
            };
            self.input_ended = arrived.is_none();
            if let Some(urgent) = arrived.and_then(|incoming| self.sort(incoming)) {
                return Some(urgent);
            }
        }
    }

    async fn close(&mut self) -> io::Result<()> {
        Ok(())
    }
}

/// The next message and the length of its line. `None` at the end of the input.
fn read_message(input: &mut impl BufRead) -> io::Result<Option<(Incoming, usize)>> {
    loop {
        let mut line = Vec::new();
        if input.by_ref().take(LINE_BYTES as u64).read_until(b'\n', &mut line)? == 0 {
            return Ok(None);
        } else if line.len() == LINE_BYTES && !line.ends_with(b"\n") {
            drop(line);
            input.skip_until(b'\n')?;
            let answer = malformed(Value::Null, INVALID_REQUEST, "too_large: the message is larger than 320 MiB");
            return Ok(Some((answer, 0)));
        }
        let line = line.strip_prefix(b"\xef\xbb\xbf").unwrap_or(&line).trim_ascii();
        if let Some(incoming) = Some(line).filter(|line| !line.is_empty()).and_then(parse) {
            return Ok(Some((incoming, line.len())));
        }
    }
}

/// `None` for a broken notification or answer, to which JSON-RPC allows no reply.
fn parse(line: &[u8]) -> Option<Incoming> {
    #[derive(Deserialize)]
    struct OnlyId {
        id: RequestId,
    }

    let mut value: Value = match serde_json::from_slice(line) {
        Ok(value) => value,
        Err(cause) => {
            // Skipping a string does not check it, so the id can often be had even so.
            let id = serde_json::from_slice::<OnlyId>(line).map_or(Value::Null, |it| json!(it.id));
            return Some(malformed(id, PARSE_ERROR, &format!("the line is not JSON: {cause}")));
        }
    };
    let id = value.get("id").map(RequestId::deserialize);
    let has_version = value["jsonrpc"] == "2.0";
    let message = match (id, value["method"].as_str()) {
        // Straight to its type: trying each kind of request in turn would be much of a call's cost.
        (Some(Ok(id)), Some("tools/call")) if has_version => {
            value.as_object_mut()?.retain(|key, _| key == "method" || key == "params");
            match CallToolRequest::deserialize(value) {
                Ok(call) => JsonRpcMessage::request(ClientRequest::CallToolRequest(call), id),
                Err(cause) => {
                    return Some(malformed(
                        json!(id),
                        INVALID_PARAMS,
                        &format!("a call has a `name`, and `arguments` as an object: {cause}"),
                    ));
                }
            }
        }
        (Some(Ok(id)), Some(_)) if has_version => match serde_json::from_value(value) {
            Ok(message) => message,
            Err(cause) => return Some(malformed(json!(id), INVALID_PARAMS, &cause.to_string())),
        },
        (None, Some(_)) if has_version => serde_json::from_value(value).ok()?,
        (_, None) if value.get("result").or(value.get("error")).is_some() => serde_json::from_value(value).ok()?,
        (id, _) => {
            let shape = "a request is one object with \"jsonrpc\": \"2.0\", a `method`, and a string or a whole number as its `id`";
            return Some(malformed(json!(id.and_then(Result::ok)), INVALID_REQUEST, shape));
        }
    };
    Some(Incoming::Message(Box::new(message)))
}

fn malformed(id: Value, code: i32, message: &str) -> Incoming {
    Incoming::Malformed(
        json!({ "jsonrpc": "2.0", "id": id, "error": { "code": code, "message": format!("{message:.500}") } }),
    )
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn reading_pauses_at_the_limit_and_loses_nothing() {
        let ping = |id| format!("{}\n", json!({ "jsonrpc": "2.0", "id": id, "method": "ping" }));
        let (lines, (sender, mut input)) = ((0..100).map(ping).collect::<String>(), mpsc::unbounded_channel());
        std::thread::spawn(move || read_ahead(lines.as_bytes(), &sender, 10 * MESSAGE_BYTES));
        let held: Vec<_> = (0..10).map(|_| input.blocking_recv().unwrap()).collect();
        std::thread::sleep(std::time::Duration::from_millis(100));
        assert!(input.is_empty());
        drop(held);
        let rest = std::iter::from_fn(|| input.blocking_recv()).map(|(incoming, _)| json!(request_id(&incoming)));
        assert_eq!(rest.collect::<Vec<_>>(), (10..100).collect::<Vec<_>>());
    }
}
