//! What the tools can reach, and what they can change.

use std::fs;
use std::os::unix::fs::symlink;

use serde_json::{Value, json};

use super::client::{Client, at, edit, put};
use crate::fixtures::{files_below, put_change};
use crate::support::{ADA, BINARY, Scratch};

fn changes(file: &str) -> Vec<(&'static str, Value)> {
    vec![
        ("write_file", put(file, "x")),
        ("edit_file", edit(file, "secret", "x")),
        ("append_file", put(file, "x")),
        ("create_directory", at(&file.replace(".md", ""))),
        ("move_file", json!({ "source": file, "destination": "taken.md" })),
        ("move_file", json!({ "source": "mine.md", "destination": file.replace(".md", "2.md") })),
        ("delete_file", at(file)),
    ]
}

fn assert_unreachable(client: &mut Client, file: &str) {
    let reads = ["read_text_file", "read_media_file", "get_file_info"].map(|tool| (tool, at(file)));
    for (tool, arguments) in changes(file).into_iter().chain(reads) {
        client.refusal(tool, arguments);
    }
    client.refusal("grep", json!({ "pattern": "s", "path": file }));
}

#[test]
fn nothing_outside_the_folders_is_reached() {
    let scratch = Scratch::new();
    let file = scratch.put("work-other/n.md", "secret");
    scratch.put("work/mine.md", "");
    symlink("../work-other", scratch.path("work/relative")).unwrap();
    symlink(scratch.path("work-other"), scratch.path("work/absolute")).unwrap();
    symlink("../work-other/new.md", scratch.path("work/dangling")).unwrap();
    let mut client = Client::start(&scratch, "work");
    for path in [file.to_str().unwrap(), "../work-other/n.md", "relative/n.md", "absolute/n.md"] {
        assert_unreachable(&mut client, path);
    }
    client.refusal("write_file", put("dangling", "x"));
    assert!(client.ok("grep", json!({ "pattern": "secret" })).starts_with("No matches"));
    assert_eq!((files_below(&scratch.path("work-other")).len(), fs::read(file).unwrap()), (1, b"secret".into()));
}

#[test]
fn read_only_mounts_refuse_every_change() {
    let scratch = Scratch::with_notes(&[("n.md", "secret")]);
    let file = scratch.put("work/kept/n.md", "secret");
    scratch.put("work/mine.md", "");
    for args in ["work work/kept:ro --vault ada:ro", "work --soul ada --read-only"] {
        let mut client = Client::start(&scratch, args);
        for path in [file.to_str().unwrap(), "soul://ada/n.md"] {
            for (tool, arguments) in changes(path) {
                assert!(client.refusal(tool, arguments).contains("read-only"), "{tool} {path}");
            }
            assert_eq!(client.read(path), "secret");
        }
        let why = client.refusal("write_notes", json!({ "changes": [put_change("new.md", "")] }));
        assert!(why.contains("read-only"), "{why}");
        client.refusal("move_file", json!({ "source": "kept", "destination": "freed" }));
        client.refusal("delete_file", json!({ "path": "kept", "recursive": true }));
    }
}

#[test]
fn the_stores_and_other_souls_stay_hidden_in_a_folder_that_holds_them() {
    let scratch = Scratch::with_example();
    scratch.run(&["init", "bob", "--from", ADA]).ok();
    scratch.feed(&["write", "soul://bob/n.md"], "secret").ok();
    scratch.line("card --soul bob").ok();
    scratch.put("mine.md", "");
    let mut client = Client::start(&scratch, ". --soul ada");
    let files = files_below(&scratch.home());
    // Of a store that is elsewhere, the home has only the login.
    let stored = files.keys().find(|name| name.ends_with("bob/n.md") || name.ends_with("login.json")).unwrap();
    for path in [&format!("home/{stored}"), "soul://bob/n.md", "/soul/bob/n.md", "soul://ada/../bob/n.md"] {
        assert_unreachable(&mut client, path);
    }
    client.refusal("note_history", json!({ "id": "soul://bob/n.md" }));
    client.refusal("load_identity", json!({ "soul": "bob" }));
    client.refusal("write_notes", json!({ "changes": [{ "op": "delete", "id": "soul://bob/n.md" }] }));
    client.refusal("delete_file", json!({ "path": "home", "recursive": true }));
    client.refusal("move_file", json!({ "source": "home", "destination": "out" }));
    assert!(client.ok("grep", json!({ "pattern": "secret", "include_ignored": true })).starts_with("No matches"));
    assert!(!client.ok("directory_tree", at(".")).contains("bob"));
    assert_eq!(scratch.line("read soul://bob/n.md").ok(), "secret");
}

#[test]
fn a_folder_behind_a_link_answers_to_both_names() {
    let scratch = Scratch::new();
    let real = scratch.put("work/n.md", "hi\n");
    symlink("work", scratch.path("alias")).unwrap();
    let mut client = Client::start(&scratch, "alias");
    let alias = scratch.path("alias").display().to_string();
    assert_eq!([client.read(&format!("{alias}/n.md")), client.read(real.to_str().unwrap())], ["hi\n", "hi\n"]);
    client.write(&format!("{alias}/new.md"), "x\n");
    assert_eq!(fs::read(scratch.path("work/new.md")).unwrap(), b"x\n");
}

#[test]
fn folders_need_no_home_and_a_missing_one_is_skipped() {
    let scratch = Scratch::new();
    scratch.put("work/n.md", "hi");
    let mut bare = scratch.program(BINARY);
    bare.env("HOME", scratch.path("home")).args(["mcp", "gone", "work/n.md", "work"]);
    let mut client = Client::spawn(&scratch, bare).greet("test", json!({}));
    assert_eq!(client.read("n.md"), "hi");
    client.finish();
    let warnings = fs::read_to_string(scratch.path("stderr")).unwrap();
    assert!(warnings.contains("skipped gone") && warnings.contains("skipped work/n.md"), "{warnings}");
    assert!(!scratch.home().exists());
    let mut homeless = scratch.program(BINARY);
    homeless.env("HOME", "not-absolute").args(["mcp", "work"]);
    assert_eq!(Client::spawn(&scratch, homeless).greet("test", json!({})).read("n.md"), "hi");
    assert!(scratch.line("mcp gone").fails("not_found").contains("gone"));
}
