//! Whatever is sent gets a clear answer, and the server goes on serving.

use std::fs::File;
use std::os::unix::fs::symlink;

use rustix::fs::{CWD, FileType, Mode, mknodat};
use serde_json::{Value, json};

use super::client::{Client, Place, at, edit, put};
use crate::support::Scratch;

#[test]
fn malformed_messages_are_answered_before_and_after_the_greeting() {
    let deep = "[".repeat(100_000);
    let lines: [(&[u8], i64, Value); 10] = [
        (b"{not json", -32700, Value::Null),
        (b"\xff\xfe", -32700, Value::Null),
        (deep.as_bytes(), -32700, Value::Null),
        (br#"{"jsonrpc":"2.0","id":2,"method":"ping","params":{"a":"\ud800"}}"#, -32700, json!(2)),
        (b"[]", -32600, Value::Null),
        (b"7", -32600, Value::Null),
        (br#"{"id":3,"method":"ping"}"#, -32600, json!(3)),
        (br#"{"jsonrpc":"2.0","id":{},"method":"ping"}"#, -32600, Value::Null),
        (br#"{"jsonrpc":"2.0","id":"s","method":"tools/call"}"#, -32602, json!("s")),
        (br#"{"jsonrpc":"2.0","id":4,"method":"tools/call","params":{"name":"grep","arguments":1}}"#, -32602, json!(4)),
    ];
    let misbehave = |client: &mut Client| {
        for (line, code, id) in &lines {
            client.send(line);
            let answer = client.receive();
            assert_eq!((&answer["error"]["code"], &answer["id"]), (&json!(code), id), "{answer}");
        }
        client.send("");
        client.send(r#"{"jsonrpc":"2.0","id":99,"result":{}}"#);
        client.notify("notifications/unheard-of");
        client.notify("notifications/roots/list_changed");
        for method in ["unheard/of", "subscriptions/listen", "resources/read"] {
            assert!(client.request(method, json!({}))["error"].is_object(), "{method}");
        }
        assert_eq!(client.request("ping", json!({}))["result"], json!({}));
    };
    let scratch = Scratch::new();
    let mut client = Client::silent(&scratch, "work");
    misbehave(&mut client);
    assert!(client.request("initialize", json!({ "protocolVersion": 1 }))["error"].is_object());
    assert!(client.request("tools/list", json!({}))["error"].is_object());
    let mut client = client.greet("test", json!({}));
    misbehave(&mut client);
    client.write("n.md", "still here");
    client.finish();
}

fn catalog(client: &mut Client) -> Vec<Value> {
    let list = client.request("tools/list", json!({}));
    assert!(list.to_string().len() <= 20_000);
    list["result"]["tools"].as_array().unwrap().clone()
}

fn assert_plain_name(name: &str) {
    assert!(name.len() <= 32 && name.bytes().all(|byte| byte.is_ascii_alphabetic() || byte == b'_'), "{name}");
}

fn assert_plain_schema(schema: &Value) {
    assert!(schema["type"].is_string(), "{schema}");
    assert!(["oneOf", "anyOf", "allOf", "$ref"].iter().all(|key| schema.get(key).is_none()), "{schema}");
    if schema["type"] == "array" {
        assert_plain_schema(&schema["items"]);
    }
    for (name, property) in schema["properties"].as_object().into_iter().flatten() {
        assert_plain_name(name);
        assert_plain_schema(property);
    }
}

#[test]
fn the_catalog_is_small_and_every_client_takes_it() {
    let scratch = Scratch::with_notes(&[]);
    let [folder, vault] = ["work", "work --soul ada"].map(|mounts| catalog(&mut Client::start(&scratch, mounts)));
    assert!(folder.len() >= 17 && vault.len() >= folder.len() + 3);
    for tool in vault {
        assert_plain_name(tool["name"].as_str().unwrap());
        assert!(tool["annotations"]["readOnlyHint"].is_boolean());
        assert_eq!(tool.get("outputSchema").is_none(), tool["name"] == "read_media_file");
        for schema in [&tool["inputSchema"]].into_iter().chain(tool.get("outputSchema")) {
            assert_eq!(schema["type"], "object");
            assert_plain_schema(schema);
        }
    }
}

#[test]
fn every_argument_of_the_wrong_type_is_named() {
    let scratch = Scratch::with_notes(&[]);
    let mut client = Client::start(&scratch, "work --soul ada");
    for tool in catalog(&mut client) {
        let (name, properties) =
            (tool["name"].as_str().unwrap(), tool["inputSchema"]["properties"].as_object().unwrap());
        let sample = |schema: &Value| match schema["type"].as_str().unwrap() {
            "string" => json!("a"),
            "array" => json!([]),
            _ => Value::Null,
        };
        for wrong in properties.keys() {
            let mut arguments: Value = properties.iter().map(|(key, schema)| (key.clone(), sample(schema))).collect();
            arguments[wrong] = json!({ "a": 1 });
            let why = client.refusal(name, arguments);
            assert!(why.contains("-32602") && why.ends_with(&format!(" at {wrong}")), "{name}: {why}");
        }
    }
    assert!(client.refusal("read_text_file", json!({})).contains("`path` is required"));
    assert!(client.refusal("read_text_file", json!({ "path": "a", "head": -1 })).ends_with("at head"));
    assert!(client.refusal("edit_file", json!({ "path": "a", "edits": [], "dry_run": true })).contains("dryRun"));
    assert!(client.refusal("unheard_of", json!({})).contains("not found"));
    let nested = "{".repeat(100_000) + &"}".repeat(100_000);
    for pattern in [&nested, &nested[98_000..102_000]] {
        client.post(1, "search_files", json!({ "path": ".", "pattern": pattern }));
        assert!(client.outcome().unwrap_or_else(|why| why).len() < 1000);
    }
}

#[test]
fn a_pipe_a_link_loop_and_a_huge_file_are_refused_clearly() {
    let place = Place::folder();
    place.set("n.md", "heron\n");
    let path = |name: &str| place.scratch.path("work").join(name);
    mknodat(CWD, path("pipe"), FileType::Fifo, Mode::RWXU, 0).unwrap();
    symlink("loop", path("loop")).unwrap();
    File::create(path("huge")).unwrap().set_len(2 << 30).unwrap();
    let mut client = place.serve();
    for (name, reasons) in [("pipe", ["pipe"; 2]), ("loop", ["link"; 2]), ("huge", ["too_large", "not_text"])] {
        for (tool, arguments) in [
            ("read_text_file", at(name)),
            ("read_text_file", json!({ "path": name, "tail": 1 })),
            ("read_media_file", at(name)),
            ("edit_file", edit(name, "a", "b")),
            ("append_file", put(name, "a")),
            ("write_file", put(name, "a")),
        ] {
            let why = client.refusal(tool, arguments);
            assert!(why.contains(name) && why.contains("\nhint: "), "{tool}: {why}");
            assert!(reasons.iter().any(|reason| why.contains(reason)), "{tool}: {why}");
        }
    }
    assert!(
        client
            .ok("list_directory_with_sizes", at("."))
            .contains("Total: 4 files, 0 directories\nCombined size: 2.00 GB")
    );
    assert!(client.ok("grep", json!({ "pattern": "heron" })).contains("n.md:1:heron"));
    ["huge", "loop", "pipe"].iter().for_each(|name| drop(client.ok("delete_file", at(name))));
}

#[test]
fn a_wish_to_keep_the_file_is_never_ignored() {
    let [_, vault] = Place::both();
    vault.set("n.md", "heron");
    let mut client = vault.serve();
    client.read("n.md");
    for (tool, arguments) in [
        ("write_file", json!({ "path": "n.md", "content": "x", "dryRun": true })),
        ("write_file", json!({ "path": "n.md", "content": "x", "append": true })),
        ("write_file", json!({ "path": "n.md", "content": "x", "mode": "append" })),
        ("append_file", json!({ "path": "n.md", "content": "x", "dry_run": "true" })),
        ("edit_file", json!({ "path": "n.md", "edits": [{ "oldText": "h", "newText": "x", "dryRun": true }] })),
        ("move_file", json!({ "source": "n.md", "destination": "m.md", "dryRun": true })),
        ("delete_file", json!({ "path": "n.md", "dryRun": true })),
        ("write_notes", json!({ "changes": [{ "op": "delete", "id": "soul://ada/n.md" }], "dry_run": true })),
    ] {
        assert!(client.refusal(tool, arguments).contains("-32602"), "{tool}");
    }
    assert_eq!(vault.text("n.md"), "heron");
    client.ok("write_file", json!({ "path": "n.md", "content": "x", "dryRun": false, "unheard_of": 1 }));
}

#[test]
fn a_prompt_that_nobody_will_answer_holds_nothing_up() {
    let scratch = Scratch::new();
    scratch.put("home/policy.toml", "[write]\nask = ['**']");
    let mut client = Client::silent(&scratch, "work").greet("test", json!({ "elicitation": {} }));
    client.post(7, "write_file", put("a", "x"));
    assert_eq!(client.receive()["method"], "elicitation/create");
    client.close_input();
    assert!(client.outcome().unwrap_err().starts_with("error[approval_needed]"));
    client.finish();
}
