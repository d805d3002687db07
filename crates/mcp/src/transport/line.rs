//! A message as a line of JSON. A tool's text is in its result twice, and escaping it is much of a read's cost.

use rmcp::model::{ContentBlock, JsonRpcMessage, ServerJsonRpcMessage, ServerResult};
use serde_json::Value;

/// Stands for the text while the rest is serialised.
const STAND_IN: &str = "\0";
const STAND_IN_AS_JSON: &str = r#""\u0000""#;

pub(super) fn of(mut message: ServerJsonRpcMessage) -> serde_json::Result<Vec<u8>> {
    let Some(text) = swap_text(&mut message, STAND_IN) else { return plain(&message) };
    let frame = serde_json::to_string(&message)?;
    // The request's id could be the stand-in too.
    let [start, middle, end] = frame.split(STAND_IN_AS_JSON).collect::<Vec<_>>()[..] else {
        swap_text(&mut message, &text);
        return plain(&message);
    };
    let mut line = Vec::with_capacity(frame.len() + 2 * text.len() + text.len() / 4);
    line.extend(start.as_bytes());
    quote(&text, &mut line)?;
    let quoted = start.len()..line.len();
    line.extend(middle.as_bytes());
    line.extend_from_within(quoted);
    line.extend(end.as_bytes());
    line.push(b'\n');
    Ok(line)
}

pub(super) fn plain(message: &impl serde::Serialize) -> serde_json::Result<Vec<u8>> {
    let mut line = serde_json::to_vec(message)?;
    line.push(b'\n');
    Ok(line)
}

/// If `message` is a result that says one text twice, puts `new` in both places and gives that text.
fn swap_text(message: &mut ServerJsonRpcMessage, new: &str) -> Option<String> {
    let JsonRpcMessage::Response(response) = message else { return None };
    let ServerResult::CallToolResult(result) = &mut response.result else { return None };
    match (&mut result.content[..], result.structured_content.as_mut()?.as_object_mut()?.values_mut().next()?) {
        ([ContentBlock::Text(block)], Value::String(twin)) if block.text == *twin => {
            new.clone_into(twin);
            Some(std::mem::replace(&mut block.text, new.to_owned()))
        }
        _ => None,
    }
}

/// As serde_json does, but it copies the runs between line ends, quotes and backslashes whole.
fn quote(text: &str, line: &mut Vec<u8>) -> serde_json::Result<()> {
    let bytes = text.as_bytes();
    // With no early exit, this becomes a few vector instructions.
    if bytes.iter().fold(false, |any, &byte| any | ((byte < 0x20) & (byte != b'\n'))) {
        return serde_json::to_writer(line, text);
    }
    line.push(b'"');
    let mut copied = 0;
    for at in memchr::memchr3_iter(b'\n', b'"', b'\\', bytes) {
        line.extend_from_slice(&bytes[copied..at]);
        line.extend([b'\\', if bytes[at] == b'\n' { b'n' } else { bytes[at] }]);
        copied = at + 1;
    }
    line.extend_from_slice(&bytes[copied..]);
    line.push(b'"');
    Ok(())
}

#[cfg(test)]
mod tests {
    use rmcp::model::{CallToolResult, RequestId};
    use serde_json::json;

    use super::*;

    #[test]
    fn a_line_is_what_serde_would_write() {
        let every_byte: String = ('\0'..='\u{100}').chain("語🍑".repeat(20).chars()).collect();
        for text in ["", "\0", STAND_IN_AS_JSON, "\"語\\\n\na\"", &every_byte] {
            for (id, twin) in [("1", text), ("\0", text), ("\"\0", text), ("1", "other")] {
                let mut result = CallToolResult::success(vec![ContentBlock::text(text)]);
                result.structured_content = Some(json!({ "content": twin }));
                let result = ServerResult::CallToolResult(result);
                let message = ServerJsonRpcMessage::response(result, RequestId::String(id.into()));
                assert_eq!(plain(&message).unwrap(), of(message).unwrap());
            }
        }
    }
}
