//! A model on loopback that makes the tool calls it is given, one a turn, in whichever API it is asked.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::sync::{Arc, Mutex};

use serde_json::{Value, json};

/// A tool's name and its input. In Codex a text is the input of a free-form tool.
pub(super) type Step = (String, Value);

const CHAT: &str = "/v1/chat/completions";

#[derive(Default)]
struct Script {
    steps: Vec<Step>,
    requests: Vec<Value>,
}

pub(super) struct Model {
    pub(super) url: String,
    script: Arc<Mutex<Script>>,
}

impl Model {
    pub(super) fn start() -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let model = Self { url: format!("http://{}", listener.local_addr().unwrap()), script: Arc::default() };
        let script = model.script.clone();
        std::thread::spawn(move || {
            for stream in listener.incoming() {
                let script = script.clone();
                std::thread::spawn(move || serve(stream.ok()?, &script));
            }
        });
        model
    }

    pub(super) fn will_call(&self, steps: &[Step]) {
        *self.script.lock().unwrap() = Script { steps: steps.to_vec(), requests: Vec::new() };
    }

    /// The requests of the conversation itself, in order.
    pub(super) fn requests(&self) -> Vec<Value> {
        self.script.lock().unwrap().requests.clone()
    }
}

fn serve(mut stream: TcpStream, script: &Mutex<Script>) -> Option<()> {
    let mut reader = BufReader::new(&stream);
    let head: Vec<_> = (&mut reader).lines().map_while(Result::ok).take_while(|line| !line.is_empty()).collect();
    let length = head.iter().find_map(|line| line.to_lowercase().strip_prefix("content-length: ")?.parse().ok());
    let mut body = vec![0; length.unwrap_or(0)];
    reader.read_exact(&mut body).ok()?;
    let (target, request) = (head.first()?, serde_json::from_slice::<Value>(&body).unwrap_or_default());
    let api = [
        ("/v1/messages", anthropic as Api),
        ("/v1/responses", openai),
        (":streamGenerateContent", google),
        (CHAT, chat),
    ];
    let Some((_, events)) = api.iter().find(|(path, _)| target.contains(path) && !target.contains("count_tokens"))
    else {
        return stream.write_all(b"HTTP/1.1 404 Not Found\r\ncontent-length: 0\r\nconnection: close\r\n\r\n").ok();
    };
    let mut script = script.lock().unwrap();
    let turn = script.requests.len();
    // A request without tools is the harness's own, such as for a title. So is Copilot's for a summary.
    let last_message = request["messages"].as_array().and_then(|messages| messages.last()?["content"].as_str());
    let is_for_summary = last_message.is_some_and(|text| text.starts_with("Please create a detailed summary"));
    let is_turn = (request["tools"].get(0).is_some() || request["input"].is_array()) && !is_for_summary;
    script.requests.extend(is_turn.then_some(request));
    let mut reply = "HTTP/1.1 200 OK\r\ncontent-type: text/event-stream\r\nconnection: close\r\n\r\n".to_owned();
    for event in events(&call_id(turn), script.steps.get(turn).filter(|_| is_turn)) {
        reply.extend(event["type"].as_str().map(|name| format!("event: {name}\n")));
        reply += &format!("data: {event}\n\n");
    }
    reply.extend(target.contains(CHAT).then_some("data: [DONE]\n\n"));
    stream.write_all(reply.as_bytes()).ok()
}

pub(super) fn call_id(turn: usize) -> String {
    format!("call_{turn}")
}

type Api = fn(&str, Option<&Step>) -> Vec<Value>;

fn anthropic(id: &str, step: Option<&Step>) -> Vec<Value> {
    let (block, delta, stop) = match step {
        Some((name, input)) => (
            json!({ "type": "tool_use", "id": id, "name": name, "input": {} }),
            json!({ "type": "input_json_delta", "partial_json": input.to_string() }),
            "tool_use",
        ),
        None => (json!({ "type": "text", "text": "" }), json!({ "type": "text_delta", "text": "done" }), "end_turn"),
    };
    let usage = json!({ "input_tokens": 1, "output_tokens": 1 });
    let message = json!({ "id": format!("msg_{id}"), "type": "message", "role": "assistant", "model": "m", "content": [], "usage": usage });
    vec![
        json!({ "type": "message_start", "message": message }),
        json!({ "type": "content_block_start", "index": 0, "content_block": block }),
        json!({ "type": "content_block_delta", "index": 0, "delta": delta }),
        json!({ "type": "content_block_stop", "index": 0 }),
        json!({ "type": "message_delta", "delta": { "stop_reason": stop }, "usage": usage }),
        json!({ "type": "message_stop" }),
    ]
}

fn openai(id: &str, step: Option<&Step>) -> Vec<Value> {
    let item = match step {
        Some((name, Value::String(input))) => {
            json!({ "type": "custom_tool_call", "call_id": id, "name": name, "input": input })
        }
        Some((name, input)) => {
            let (namespace, name) =
                name.rsplit_once("__").map_or((None, &**name), |(server, tool)| (Some(server), tool));
            json!({ "type": "function_call", "call_id": id, "namespace": namespace, "name": name, "arguments": input.to_string() })
        }
        None => {
            json!({ "type": "message", "role": "assistant", "content": [{ "type": "output_text", "text": "done" }] })
        }
    };
    vec![
        json!({ "type": "response.created", "response": { "id": id } }),
        json!({ "type": "response.output_item.done", "item": item }),
        json!({ "type": "response.completed", "response": { "id": id } }),
    ]
}

fn chat(id: &str, step: Option<&Step>) -> Vec<Value> {
    let (delta, reason) = match step {
        Some((name, input)) => {
            let function = json!({ "name": name, "arguments": input.to_string() });
            let call = json!({ "index": 0, "id": id, "type": "function", "function": function });
            (json!({ "role": "assistant", "tool_calls": [call] }), "tool_calls")
        }
        None => (json!({ "role": "assistant", "content": "done" }), "stop"),
    };
    let chunk = |choice: Value| json!({ "id": id, "object": "chat.completion.chunk", "created": 1, "model": "m", "choices": [choice] });
    vec![
        chunk(json!({ "index": 0, "delta": delta })),
        chunk(json!({ "index": 0, "delta": {}, "finish_reason": reason })),
    ]
}

fn google(id: &str, step: Option<&Step>) -> Vec<Value> {
    let part = step.map_or(
        json!({ "text": "done" }),
        |(name, args)| json!({ "functionCall": { "id": id, "name": name, "args": args } }),
    );
    vec![json!({
        "candidates": [{ "content": { "role": "model", "parts": [part] }, "finishReason": "STOP" }],
        "usageMetadata": { "promptTokenCount": 1, "candidatesTokenCount": 1, "totalTokenCount": 2 },
    })]
}
