//! The `message` and the `request_id` of the file tools.

use serde_json::{Value, json};

use super::client::{Client, Place, at, edit, put};
use crate::every_store::is_versioned;
use crate::support::Scratch;

fn with(mut arguments: Value, name: &str, value: &str) -> Value {
    arguments[name] = json!(value);
    arguments
}

#[test]
fn a_retry_with_a_request_id_applies_once() {
    let scratch = Scratch::with_notes(&[("log.md", "top"), ("old.md", "old")]);
    let mut client = Client::start(&scratch, "--soul ada");
    let calls =
        [("append_file", put("log.md", "x")), ("write_file", put("new.md", "x")), ("delete_file", at("old.md"))];
    for is_retry in [false, true] {
        for (tool, arguments) in calls.clone() {
            assert_eq!(client.ok(tool, with(arguments, "request_id", tool)).contains("replayed"), is_retry, "{tool}");
        }
    }
    client.fails("request_reused", "append_file", with(put("log.md", "y"), "request_id", "append_file"));
    client.fails("stale_write", "write_file", with(put("log.md", "unread"), "request_id", "r"));
    assert!(
        client.refusal("edit_file", with(edit("log.md", "x", "xx"), "request_id", "r")).contains("nothing was done")
    );
    if is_versioned() {
        client = Client::start(&scratch, "--soul ada");
        client.ok("append_file", with(put("log.md", "x"), "request_id", "append_file"));
    }
    assert_eq!([client.read("log.md"), client.read("new.md")], ["top\nx", "x"]);
}

#[test]
fn a_message_is_recorded_in_the_notes_history() {
    let scratch = Scratch::with_notes(&[]);
    let mut client = Client::start(&scratch, "--soul ada");
    for (tool, arguments, note) in [
        ("write_file", put("a.md", "one"), "a.md"),
        ("append_file", put("a.md", "two"), "a.md"),
        ("append_file", with(put("a.md", "three"), "request_id", "r"), "a.md"),
        ("edit_file", edit("a.md", "two", "2"), "a.md"),
        ("move_file", json!({ "source": "a.md", "destination": "b.md", "update_links": is_versioned() }), "b.md"),
        ("delete_file", at("b.md"), "b.md"),
    ] {
        let message = format!("why {arguments}");
        assert!(!client.ok(tool, with(arguments, "message", &message)).contains("not recorded"));
        if !is_versioned() {
            // Without a history, the server cannot tell that a batch's append went on top of what the client had seen.
            client.post(1, "read_text_file", at(note));
            assert_eq!(client.outcome().is_ok(), tool != "delete_file");
        } else {
            let newest = client.ok("note_history", json!({ "id": note, "limit": 1 }));
            assert!(newest.ends_with(&message) && newest.lines().count() == 1, "{newest}");
        }
    }
}

#[test]
fn on_a_host_file_neither_is_ignored_in_silence() {
    let folder = Place::folder();
    let mut client = folder.serve();
    assert!(client.ok("append_file", with(put("a.md", "x"), "message", "why")).contains("message was not recorded"));
    client.fails("unsupported", "append_file", with(put("a.md", "y"), "request_id", "r"));
    assert_eq!(folder.text("a.md"), "x");
}
