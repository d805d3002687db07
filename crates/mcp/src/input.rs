//! Reading messages from standard input.
//!
//! While the client takes turns, the runtime's own thread reads whenever it has nothing to do, since waking a second
//! thread is a good part of a call's cost. Once the client gets ahead, or must be heard while something else waits, a
//! thread takes over for good. So a client that writes before it reads cannot block the server's writes.

use std::fs::File;
use std::io::{self, BufRead, BufReader, Read};
use std::mem::take;
use std::sync::{Arc, Condvar, Mutex, MutexGuard, PoisonError};

use rmcp::model::{CallToolRequest, ClientJsonRpcMessage, ClientRequest, JsonRpcMessage, RequestId};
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

pub(crate) enum Incoming {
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
pub(crate) struct Share(Arc<Backlog>, usize);

impl Drop for Share {
    fn drop(&mut self) {
        *self.0.bytes.lock().unwrap_or_else(PoisonError::into_inner) -= self.1;
        self.0.shrunk.notify_one();
    }
}

pub(crate) type Queued = (Incoming, Option<Share>);

fn read_ahead(mut input: impl BufRead, sender: &mpsc::UnboundedSender<Queued>, limit: usize) {
    let backlog = Arc::<Backlog>::default();
    while let Ok(Some((incoming, length))) = read_message(&mut input) {
        let bytes = backlog.bytes.lock().unwrap_or_else(PoisonError::into_inner);
        let share = Share(Arc::clone(&backlog), length + MESSAGE_BYTES);
        *backlog.shrunk.wait_while(bytes, |bytes| *bytes >= limit).unwrap_or_else(PoisonError::into_inner) += share.1;
        if sender.send((incoming, Some(share))).is_err() {
            break;
        }
    }
}

type Source = (BufReader<File>, mpsc::UnboundedSender<Queued>);

/// The input, until it ends or a thread takes it over.
#[derive(Clone)]
pub(crate) struct Input(Arc<Mutex<Option<Source>>>);

impl Input {
    pub(crate) fn new(stdin: File, sender: mpsc::UnboundedSender<Queued>) -> Self {
        Self(Arc::new(Mutex::new(Some((BufReader::with_capacity(64 << 10, stdin), sender)))))
    }

    fn source(&self) -> MutexGuard<'_, Option<Source>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Waits for one message and queues it.
    pub(crate) fn read_one(&self) {
        let mut source = self.source();
        let Some((lines, sender)) = &mut *source else { return };
        let message = read_message(lines).ok().flatten();
        // A client does not wait after a notification, so what follows one is still in turn.
        let awaits_answer = message.as_ref().is_some_and(|(incoming, _)| request_id(incoming).is_some());
        if message.is_none_or(|(incoming, _)| sender.send((incoming, None)).is_err()) {
            *source = None;
        } else if awaits_answer && !lines.buffer().is_empty() {
            drop(source);
            self.hand_to_thread();
        }
    }

    /// If no thread can be had, the input ends, and the client sees the server stop.
    pub(crate) fn hand_to_thread(&self) {
        if let Some((lines, sender)) = self.source().take() {
            let _ = std::thread::Builder::new().spawn(move || read_ahead(lines, &sender, BACKLOG_BYTES));
        }
    }

    pub(crate) fn close(&self) {
        *self.source() = None;
    }
}

pub(crate) fn request_id(incoming: &Incoming) -> Option<&RequestId> {
    match incoming {
        Incoming::Message(message) if let JsonRpcMessage::Request(request) = &**message => Some(&request.id),
        _ => None,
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
            // Moved across, since the SDK would copy them twice.
            let arguments = value.get_mut("params").and_then(|it| it.get_mut("arguments")?.as_object_mut().map(take));
            match CallToolRequest::deserialize(value) {
                Ok(mut call) => {
                    call.params.arguments = arguments;
                    JsonRpcMessage::request(ClientRequest::CallToolRequest(call), id)
                }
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
