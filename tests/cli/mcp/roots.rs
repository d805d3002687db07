//! A client's roots, in the protocol with a greeting and in the one without.

use std::fs;

use serde_json::{Value, json};

use super::client::{Client, at, put};
use crate::support::Scratch;

/// Each folder holds a file `name` that says which it is.
fn folders() -> Scratch {
    let scratch = Scratch::new();
    for name in ["work", "my root", "next"] {
        scratch.put(&format!("{name}/name"), name);
    }
    scratch
}

fn roots(scratch: &Scratch, name: &str) -> Value {
    json!({ "roots": [{ "uri": format!("file://{}", scratch.path(name).display()).replace(' ', "%20") }] })
}

fn with_roots(scratch: &Scratch, args: &str) -> Client {
    Client::silent(scratch, args).greet("test", json!({ "roots": { "listChanged": true } }))
}

fn answer(client: &mut Client, question: &Value, roots: Value) {
    assert_eq!(question["method"], "roots/list");
    client.send(json!({ "jsonrpc": "2.0", "id": question["id"], "result": roots }).to_string());
}

#[test]
fn roots_replace_the_folders_before_any_later_call_runs() {
    let scratch = folders();
    let mut client = with_roots(&scratch, "work next:ro");
    for (root, served) in [("my root", "my root"), ("gone", "my root"), ("next", "next")] {
        if root != "my root" {
            client.notify("notifications/roots/list_changed");
        }
        client.post(7, "read_text_file", at("name"));
        let question = client.receive();
        answer(&mut client, &question, roots(&scratch, root));
        assert_eq!(client.outcome().unwrap(), served);
    }
    client.refusal("read_text_file", at("../work/name"));
    assert!(client.refusal("write_file", put("name", "")).contains("read-only"));
    assert_eq!(with_roots(&scratch, "work --no-roots").read("name"), "work");
}

#[test]
fn a_client_that_withholds_its_roots_is_served_and_may_name_them_late() {
    let scratch = folders();
    let mut client = with_roots(&scratch, "work");
    let question = client.receive();
    assert_eq!(client.read("name"), "work");
    assert!(fs::read_to_string(scratch.path("stderr")).unwrap().contains("roots"));
    answer(&mut client, &question, roots(&scratch, "next"));
    client.request("ping", json!({}));
    assert_eq!(client.read("name"), "next");
    client.finish();
}

fn discover(scratch: &Scratch, args: &str) -> Client {
    let mut client = Client::silent(scratch, args);
    client.meta = json!({
        "io.modelcontextprotocol/protocolVersion": "2026-07-28",
        "io.modelcontextprotocol/clientInfo": { "name": "pi", "version": "1" },
        "io.modelcontextprotocol/clientCapabilities": { "roots": {} },
    });
    let found = &client.request("server/discover", json!({}))["result"];
    assert!(found["supportedVersions"].as_array().unwrap().contains(&json!("2026-07-28")), "{found}");
    assert!(found["capabilities"]["tools"].is_object());
    client
}

#[test]
fn a_session_without_a_greeting_is_asked_for_roots_by_a_result() {
    let scratch = folders();
    let mut client = discover(&scratch, "work");
    let list = &client.request("tools/list", json!({}))["result"];
    assert!(list["tools"].is_array() && list["ttlMs"].is_number() && list["cacheScope"].is_string());
    let mut call = json!({ "name": "read_text_file", "arguments": at("name") });
    let wanted = &client.request("tools/call", call.clone())["result"];
    assert_eq!(wanted["resultType"], "input_required");
    assert_eq!(wanted["inputRequests"]["roots"]["method"], "roots/list");
    call["inputResponses"] = json!({ "roots": roots(&scratch, "my root") });
    call["requestState"] = wanted["requestState"].clone();
    let result = &client.request("tools/call", call)["result"];
    assert_eq!([&result["resultType"], &result["content"][0]["text"]], ["complete", "my root"]);
    client.ask(2, "subscriptions/listen", json!({ "notifications": { "toolsListChanged": true } }));
    client.receive();
    client.write("long", &"x".repeat(30_000));
    assert!(client.read("long").len() <= 20_000, "the client is known by each request");
    client.finish();
    assert_eq!(discover(&scratch, "work --no-roots").read("name"), "work");
}

#[test]
fn a_client_may_discover_and_then_greet_all_the_same() {
    let scratch = folders();
    let mut client = discover(&scratch, "work");
    client.meta = json!({});
    let mut client = client.greet("test", json!({ "roots": {} }));
    let question = client.receive();
    answer(&mut client, &question, roots(&scratch, "next"));
    assert_eq!(client.read("name"), "next");
}

/// Whether the list has the tools for folders. It must have those for notes.
fn lists_tools_for_folders(client: &mut Client) -> bool {
    let tools = client.request("tools/list", json!({}))["result"]["tools"].take();
    let names = crate::fixtures::column(&tools, "name");
    assert!(names.contains(&"write_notes") && names.contains(&"append_file"), "{names:?}");
    names.contains(&"create_directory")
}

#[test]
fn a_server_with_only_vaults_lists_fewer_tools_until_roots_add_a_folder() {
    let scratch = Scratch::with_notes(&[("a.md", "text")]);
    let mut client = with_roots(&scratch, "--soul ada");
    let question = client.receive();
    answer(&mut client, &question, json!({ "roots": [] }));
    assert!(!lists_tools_for_folders(&mut client));
    assert_eq!(client.ok("read_file", at("a.md")), "text");

    client.notify("notifications/roots/list_changed");
    let question = client.receive();
    answer(&mut client, &question, roots(&scratch, "work"));
    assert_eq!(client.receive()["method"], "notifications/tools/list_changed");
    assert!(lists_tools_for_folders(&mut client));

    let found = Client::silent(&scratch, "--soul ada").request(
        "initialize",
        json!({
            "protocolVersion": "2025-11-25", "capabilities": {}, "clientInfo": { "name": "test", "version": "1" },
        }),
    );
    assert_eq!(found["result"]["capabilities"]["tools"]["listChanged"], true);
    assert!(lists_tools_for_folders(&mut discover(&scratch, "--soul ada")), "it could not be told of a new list");
    assert!(!lists_tools_for_folders(&mut discover(&scratch, "--soul ada --no-roots")));
}
