//! From a line of input to a message, or to the answer that a malformed line gets.

use std::io::{self, BufRead, Read};
use std::mem::take;

use rmcp::model::{CallToolRequest, ClientJsonRpcMessage, ClientRequest, JsonRpcMessage, RequestId};
use serde::Deserialize;
use serde_json::{Value, json};

/// Room for the largest file that is written whole, and some escapes.
const LINE_BYTES: usize = 320 << 20;
const PARSE_ERROR: i32 = -32700;
const INVALID_REQUEST: i32 = -32600;
const INVALID_PARAMS: i32 = -32602;

pub(crate) enum Incoming {
    Message(Box<ClientJsonRpcMessage>),
    /// The answer to a line that is no message.
    Malformed(Value),
}

/// One line of the input.
pub(super) struct Line {
    /// `None` for a line that is blank, or broken and not to be answered.
    pub(super) incoming: Option<Incoming>,
    pub(super) length: usize,
}

/// Waits for the next line. `None` at the end of the input.
pub(super) fn read_line(input: &mut impl BufRead) -> io::Result<Option<Line>> {
    let mut line = Vec::new();
    if input.by_ref().take(LINE_BYTES as u64).read_until(b'\n', &mut line)? == 0 {
        return Ok(None);
    }
    if line.len() == LINE_BYTES && !line.ends_with(b"\n") {
        drop(line);
        input.skip_until(b'\n')?;
        let answer = malformed(Value::Null, INVALID_REQUEST, "too_large: the message is larger than 320 MiB");
        return Ok(Some(Line { incoming: Some(answer), length: 0 }));
    }
    let line = line.strip_prefix(b"\xef\xbb\xbf").unwrap_or(&line).trim_ascii();
    let incoming = if line.is_empty() { None } else { parse(line) };
    Ok(Some(Line { incoming, length: line.len() }))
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
