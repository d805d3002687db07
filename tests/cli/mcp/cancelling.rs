//! A cancelled call applies nothing, gets no answer and holds nothing up, and a ping never waits.

use std::fs::File;

use serde_json::{Value, json};
use soulfs_door::{Door, DoorOptions};

use super::client::{Client, Place, at, edit, put};
use crate::every_store::store_under_test;
use crate::fixtures::{files_below, put_change};
use crate::support::Scratch;

fn cancellation(id: impl Into<Value>) -> String {
    json!({ "jsonrpc": "2.0", "method": "notifications/cancelled", "params": { "requestId": id.into() } }).to_string()
}

/// Asserts that the answer to a ping is the next thing that the server says.
#[track_caller]
fn ping(client: &mut Client) {
    client.ask(99, "ping", json!({}));
    assert_eq!(client.receive(), json!({ "jsonrpc": "2.0", "id": 99, "result": {} }));
}

/// Asserts that the answer to a later call is the next thing that the server says.
#[track_caller]
fn assert_goes_on(client: &mut Client) {
    assert!(client.ok("list_allowed_directories", json!({})).starts_with("Allowed"));
}

/// Gives a call the time to reach the point where it waits. Any other order must pass too.
fn let_it_start() {
    std::thread::sleep(std::time::Duration::from_millis(150));
}

fn changes() -> Vec<(&'static str, Value)> {
    vec![
        ("write_file", put("new.md", "x")),
        ("edit_file", edit("n.md", "kept", "x")),
        ("append_file", put("n.md", "x")),
        ("move_file", json!({ "source": "n.md", "destination": "new.md" })),
        ("delete_file", at("n.md")),
        ("bash", json!({ "command": "echo x > new.md; rm n.md" })),
        ("run_lua", json!({ "script": "fs.append('n.md', 'x')" })),
    ]
}

#[track_caller]
fn assert_untouched(place: &Place, client: &mut Client) {
    assert_eq!(client.read("n.md"), "kept");
    client.fails(place.missing(), "read_text_file", at("new.md"));
}

#[test]
fn a_running_script_is_stopped_and_a_call_behind_it_is_dropped() {
    for place in Place::both() {
        place.set("n.md", "kept");
        let mut client = place.serve();
        client.read("n.md");
        for (tool, arguments) in [
            ("bash", json!({ "command": "rm n.md; sleep 25" })),
            ("run_lua", json!({ "script": "fs.delete('n.md') while true do fs.exists('n.md') end" })),
            ("run_lua", json!({ "script": "fanout({1, 2}, function() while true do end end)" })),
        ] {
            client.post(7, tool, arguments);
            let_it_start();
            ping(&mut client);
            client.post(8, "write_file", put("new.md", "x"));
            client.send(cancellation(8));
            client.send(cancellation("7"));
            ping(&mut client);
            client.send(cancellation(7));
            assert_goes_on(&mut client);
            assert_untouched(&place, &mut client);
        }
        #[cfg(target_os = "linux")]
        assert_eq!(client.children(), "");
        client.finish();
    }
}

#[test]
fn a_call_that_comes_with_its_cancellation_never_starts() {
    for place in Place::both() {
        place.set("n.md", "kept");
        let mut client = place.serve();
        for (tool, arguments) in changes().into_iter().chain([("create_directory", at("new.md"))]) {
            let params = json!({ "name": tool, "arguments": arguments });
            let call = json!({ "jsonrpc": "2.0", "id": 7, "method": "tools/call", "params": params });
            client.send(format!("{call}\n{}", cancellation(7)));
            assert_untouched(&place, &mut client);
        }
        // It is too late for a call that has been answered, and has no bearing on the next of that id.
        client.send(cancellation(1));
        client.write("n.md", "mine");
    }
}

#[test]
fn a_call_that_waits_for_another_writer_stops_waiting() {
    let [folder, mut vault] = Place::both();
    // A write that has been sent to a server cannot be called back.
    if store_under_test() == "remote" {
        vault.scratch = Scratch::with_soul("delta", &[]);
    }
    let cancel_each = |place: &Place, client: &mut Client| {
        let batch = ("write_notes", json!({ "changes": [put_change("new.md", "x")] }));
        for (tool, arguments) in changes().into_iter().chain(place.is_vault.then_some(batch)) {
            client.post(7, tool, arguments);
            let_it_start();
            ping(client);
            client.send(cancellation(7));
            assert_goes_on(client);
        }
    };
    for place in [&folder, &vault] {
        place.set("n.md", "kept");
        let mut client = place.serve();
        client.read("n.md");
        if place.is_vault {
            let door = Door::open(&place.scratch.home(), &DoorOptions::default()).unwrap();
            let from = "soul://ada/n.md".parse().unwrap();
            let moves = [soulfs_door::Change::rename(from, "soul://ada/never.md".parse().unwrap())];
            // This holds the vault's lock while it asks for the notes to rewrite, and then gives up.
            let held = door.vault().move_and_rewrite(&soulfs_door::Request::new("other").unwrap(), &moves, || {
                cancel_each(place, &mut client);
                Err(soulfs_door::vfs::backend::changed_meanwhile())
            });
            assert_eq!(held.unwrap_err().code(), soulfs_door::ErrorCode::StaleWrite);
        } else {
            let lock = File::open(place.scratch.path("work")).unwrap();
            lock.lock().unwrap();
            cancel_each(place, &mut client);
            lock.unlock().unwrap();
        }
        client.write("later.md", "the lock is free again");
        assert_untouched(place, &mut client);
    }
}

#[test]
fn a_cancelled_question_is_withdrawn_and_a_late_yes_does_nothing() {
    let scratch = Scratch::new();
    scratch.put("home/policy.toml", "[write]\nask = ['**']");
    scratch.put("work/n.md", "kept");
    let mut client = Client::silent(&scratch, "work").greet("test", json!({ "elicitation": {} }));
    let before = files_below(&scratch.path("work"));
    for (tool, arguments) in changes() {
        client.post(7, tool, arguments);
        let question = client.receive();
        assert_eq!(question["method"], "elicitation/create");
        ping(&mut client);
        client.send(cancellation(7));
        let withdrawal = client.receive();
        assert_eq!(withdrawal["method"], "notifications/cancelled");
        assert_eq!(withdrawal["params"]["requestId"], question["id"]);
        client.send(json!({ "jsonrpc": "2.0", "id": question["id"], "result": { "action": "accept" } }).to_string());
        assert_goes_on(&mut client);
    }
    client.finish();
    assert_eq!(files_below(&scratch.path("work")), before);
    assert!(!scratch.path("home/gate/approvals.json").exists(), "a question was left for the owner");
}

#[test]
fn what_a_cancelled_call_read_does_not_count_as_seen() {
    let place = Place::folder();
    place.set("n.md", "first");
    let mut client = place.serve();
    client.read("n.md");
    place.set("n.md", "theirs");
    client.post(7, "run_lua", json!({ "script": "print(fs.read('n.md')) while true do end" }));
    let_it_start();
    client.send(cancellation(7));
    client.fails("stale_write", "write_file", put("n.md", "mine"));
}
