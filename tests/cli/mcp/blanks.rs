//! An optional argument that is sent blank counts as not given.

use serde_json::{Value, json};

use super::client::{Client, at, edit, put};
use crate::support::Scratch;

/// What clients send for nothing, in an argument of any type.
fn blanks() -> Vec<Value> {
    vec![json!(null), json!(""), json!(" "), json!([]), json!([""]), json!({})]
}

/// Those, and what also means nothing in an argument with this schema.
fn blanks_for(schema: &Value) -> Vec<Value> {
    let more = match schema["type"].as_str().unwrap() {
        "integer" | "number" => vec![json!(0), json!(false), json!("null")],
        "boolean" => vec![json!("null"), json!("undefined")],
        "array" => vec![json!(false), json!("[]")],
        _ => vec![json!(false)],
    };
    [blanks(), more].concat()
}

/// A call of each tool with only its required arguments, which has the same reply however often it is made.
fn plain_call(tool: &str) -> Value {
    match tool {
        "read_file" | "read_text_file" => at("d/a.md"),
        "list_directory_with_sizes" | "directory_tree" => at("d"),
        "search_files" => json!({ "path": "d", "pattern": "*.md" }),
        "grep" => json!({ "pattern": "heron" }),
        "edit_file" => edit("d/a.md", "heron one", "heron one"),
        "write_file" | "append_file" => put("log.md", "x\n"),
        "move_file" => json!({ "source": "d/a.md", "destination": "d/b.md" }),
        "delete_file" => at("d"),
        "bash" => json!({ "command": "cat d/a.md" }),
        "run_lua" => json!({ "script": "return 1" }),
        "write_notes" => json!({ "changes": [{ "op": "delete", "id": "soul://ada/missing.md" }] }),
        "remember" | "forget" => json!({ "text": "..." }),
        "search_notes" => json!({ "query": "heron" }),
        "note_history" => json!({ "id": "soul://ada/d/a.md" }),
        "load_identity" | "undo_changes" => json!({}),
        _ => panic!("{tool} has an optional argument, and so needs a call here"),
    }
}

fn outcome(client: &mut Client, tool: &str, arguments: &Value) -> Result<String, String> {
    client.post(1, tool, arguments.clone());
    client.outcome()
}

#[test]
fn every_optional_argument_of_every_tool_may_be_blank() {
    let scratch = Scratch::with_notes(&[("d/a.md", "heron one\nheron two\n"), ("d/b.md", "heron\n")]);
    let mut client = Client::start(&scratch, "--soul ada");
    // Only a server with a folder too lists every tool.
    let catalog = Client::start(&scratch, "work --soul ada").request("tools/list", json!({}))["result"]["tools"].take();
    let mut tried = 0;
    for tool in catalog.as_array().unwrap() {
        let (name, schema) = (tool["name"].as_str().unwrap(), &tool["inputSchema"]);
        let is_required = |key: &str| schema["required"].as_array().is_some_and(|keys| keys.contains(&json!(key)));
        for (key, property) in schema["properties"].as_object().unwrap().iter().filter(|(key, _)| !is_required(key)) {
            let mut arguments = plain_call(name);
            let expected = outcome(&mut client, name, &arguments);
            assert!(expected.as_ref().err().is_none_or(|why| why.starts_with("error[")), "{name}: {expected:?}");
            for blank in blanks_for(property) {
                arguments[key] = blank;
                assert_eq!(outcome(&mut client, name, &arguments), expected, "{name} {arguments}");
            }
            tried += 1;
        }
    }
    assert!(tried >= 35, "{tried}");
}

#[test]
fn a_change_may_have_every_field_and_its_own_text_may_be_empty() {
    let scratch = Scratch::with_notes(&[]);
    let mut client = Client::start(&scratch, "--soul ada");
    for blank in blanks() {
        let send = |client: &mut Client, given: Value| {
            let mut change = json!({ "text": blank, "old": blank, "new": blank, "to": blank, "expect": blank });
            change.as_object_mut().unwrap().extend(given.as_object().unwrap().clone());
            client.ok("write_notes", json!({ "changes": [change], "message": blank, "request_id": blank }));
        };
        send(&mut client, json!({ "op": "put", "id": "soul://ada/a.md", "text": "" }));
        send(&mut client, json!({ "op": "append", "id": "soul://ada/a.md", "text": "ash elm" }));
        send(&mut client, json!({ "op": "edit", "id": "soul://ada/a.md", "old": " ", "new": "" }));
        send(&mut client, json!({ "op": "move", "id": "soul://ada/a.md", "to": "soul://ada/b.md" }));
        assert_eq!(client.read("b.md"), "ashelm");
        send(&mut client, json!({ "op": "delete", "id": "soul://ada/b.md" }));
    }
}

#[test]
fn an_empty_value_keeps_a_meaning_of_its_own() {
    let scratch = Scratch::new();
    scratch.put("work/null", "heron");
    scratch.put("work/other", "heron");
    let mut client = Client::start(&scratch, "work");
    assert!(!client.ok("grep", json!({ "pattern": "heron", "path": "null" })).contains("other"));
    let change = json!({ "oldText": "her", "newText": "", "dryRun": "" });
    client.ok("edit_file", json!({ "path": "null", "edits": [change], "dry_run": null }));
    assert_eq!(client.read("null"), "on");
    client.ok("write_file", json!({ "path": "null", "content": "", "append": "" }));
    assert_eq!(client.read("null"), "");
    client.refusal("delete_file", json!({ "path": "", "recursive": true }));
    assert_eq!(client.read("other"), "heron");
}
