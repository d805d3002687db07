//! The tools that only a vault has.

use serde_json::{Value, json};

use super::bounds::pages;
use super::client::{Client, at, put};
use crate::every_store::is_versioned;
use crate::fixtures::{column, put_change};
use crate::support::Scratch;

fn batch(changes: &[Value]) -> Value {
    json!({ "changes": changes })
}

fn append(name: &str, text: &str) -> Value {
    json!({ "op": "append", "id": format!("soul://ada/{name}"), "text": text })
}

#[test]
fn a_batch_applies_whole_or_not_at_all() {
    let scratch = Scratch::with_notes(&[("a.md", "a"), ("b.md", "b"), ("c.md", "c")]);
    let mut client = Client::start(&scratch, "--soul ada");
    if !is_versioned() {
        client.fails("unsupported_capability", "write_notes", batch(&[put_change("new.md", "n"), append("a.md", "+")]));
        return assert_eq!(client.read("a.md"), "a");
    }
    let miss = json!({ "op": "edit", "id": "soul://ada/a.md", "old": "z", "new": "y" });
    for (code, bad) in [
        ("anchor_not_found", miss),
        ("stale_write", put_change("a.md", "unread")),
        ("invalid_batch", json!({ "op": "put", "id": "soul://ada/e.md", "text": 1 })),
    ] {
        client.fails(code, "write_notes", batch(&[put_change("new.md", "n"), bad]));
        client.fails("note_not_found", "read_text_file", at("new.md"));
    }
    client.ok("read_multiple_files", json!({ "paths": ["a.md", "b.md"] }));
    let moved = json!({ "op": "move", "id": "soul://ada/b.md", "to": "soul://ada/d.md" });
    let removed = json!({ "op": "delete", "id": "soul://ada/c.md" });
    client.ok("write_notes", batch(&[put_change("new.md", "n"), moved, removed, append("a.md", "+")]));
    for (name, text) in [("new.md", "n"), ("d.md", "b"), ("a.md", "a\n+"), ("c.md", "")] {
        assert_eq!(scratch.line(&format!("read soul://ada/{name}")).text(), text);
        // The batch built on what the client had seen, so it has seen the results.
        client.write(name, "again");
    }
    scratch.feed(&["append", "soul://ada/a.md"], " by hand").ok();
    client.ok("write_notes", batch(&[append("a.md", "!")]));
    client.fails("stale_write", "write_notes", batch(&[put_change("a.md", "mine")]));
}

#[test]
fn a_put_keeps_the_mark_and_the_doctrine_is_read_only() {
    let scratch = Scratch::with_notes(&[("a.md", "\u{feff}old")]);
    let mut client = Client::start(&scratch, "--soul ada");
    client.read("a.md");
    for text in ["new", "newer"] {
        client.ok("write_notes", batch(&[put_change("a.md", text)]));
        assert_eq!(scratch.line("read soul://ada/a.md").ok(), format!("\u{feff}{text}"));
    }
    let doctrine = json!({ "op": "put", "id": "soul://shared/n.md", "text": "" });
    assert!(client.refusal("write_notes", batch(&[doctrine])).contains("read-only"));
    assert!(client.refusal("write_file", put("soul://shared/n.md", "")).contains("read-only"));
}

#[test]
fn an_append_to_a_note_starts_on_a_new_line_unless_it_is_raw() {
    let scratch = Scratch::with_notes(&[("a.md", "one\r\ntwo")]);
    let mut client = Client::start(&scratch, "--soul ada");
    client.ok("append_file", put("a.md", "a"));
    client.ok("append_file", json!({ "path": "a.md", "content": "+", "raw": true }));
    client.ok("write_notes", batch(&[json!({ "op": "append", "id": "soul://ada/a.md", "text": "b", "raw": false })]));
    client.ok("write_notes", batch(&[json!({ "op": "append", "id": "soul://ada/a.md", "text": "+", "raw": true })]));
    scratch.feed(&["append", "soul://ada/a.md"], "c").ok();
    scratch.feed(&["append", "soul://ada/a.md", "--raw"], "+").ok();
    scratch.feed(&["batch"], batch(&[append("a.md", "d")]).to_string()).ok();
    client.ok("bash", json!({ "command": "printf + >> a.md" }));
    assert_eq!(scratch.line("read soul://ada/a.md").ok(), "one\r\ntwo\r\na+\r\nb+\r\nc+\r\nd+");
    for (op, raw) in [("append", json!("yes")), ("put", json!(true))] {
        let wrong = batch(&[json!({ "op": op, "id": "soul://ada/b.md", "text": "x", "raw": raw })]);
        scratch.feed(&["batch"], wrong.to_string()).fails("invalid_batch");
        client.fails("invalid_batch", "write_notes", wrong);
    }
}

#[test]
fn a_section_is_not_replaced_over_an_unseen_change() {
    let scratch = Scratch::with_notes(&[("a.md", "# A\none\n# B\ntwo\n")]);
    let mut client = Client::start(&scratch, "--soul ada");
    let id = "soul://ada/a.md";
    let replace =
        |text| batch(&[json!({ "op": "replace_section", "id": id, "section": "B", "text": text, "key": "" })]);
    client.read("a.md");
    client.ok("write_notes", replace("2"));
    client.ok("write_notes", replace(""));
    scratch.feed(&["append", id], "by hand\n").ok();
    client.fails("stale_write", "write_notes", replace("mine"));
    client.ok("write_notes", batch(&[json!({ "op": "append_section", "id": id, "section": "A", "text": "+" })]));
    client.ok("write_notes", batch(&[json!({ "op": "set_key", "id": id, "key": "k", "text": "", "value": ["x"] })]));
    client.ok("write_notes", batch(&[json!({ "op": "set_key", "id": id, "key": "m", "text": "3", "value": [] })]));
    assert_eq!(client.read("a.md"), "---\nk: [x]\nm: 3\n---\n# A\none\n+\n# B\nby hand\n");
}

#[test]
fn a_retried_batch_applies_once() {
    let scratch = Scratch::with_notes(&[("log.md", "")]);
    let mut client = Client::start(&scratch, "--soul ada");
    let request = |id: &str| {
        let changes = [append("log.md", id), put_change("n.md", id)];
        json!({ "changes": if is_versioned() { &changes[..] } else { &changes[..1] }, "request_id": id })
    };
    for (id, is_replayed) in [("a", false), ("a", true), ("b", false), ("a", true), ("b", true)] {
        assert_eq!(client.ok("write_notes", request(id)).contains("replayed"), is_replayed);
    }
    assert_eq!(client.read("log.md"), "a\nb");
    if is_versioned() {
        assert_eq!(client.read("n.md"), "b");
    }
}

#[test]
fn history_names_each_conversation_and_undo_singles_one_out() {
    let scratch = Scratch::with_notes(&[("a.md", "first"), ("b.md", "b")]);
    let connect = |name| Client::silent(&scratch, "--soul ada").greet(name, json!({}));
    let (mut codex, mut one, mut other) = (connect("codex-mcp-client"), connect("pi"), connect("pi"));
    codex.meta = json!({ "threadId": "t-1" });
    codex.ok("write_notes", json!({ "changes": [append("a.md", " second")], "message": "the reason" }));
    one.ok("append_file", put("b.md", "1"));
    other.ok("append_file", put("b.md", "2"));
    connect(&"語 \n".repeat(200)).write("odd.md", "a client's name never stops a write");

    if !is_versioned() {
        one.fails("unsupported_capability", "note_history", json!({ "id": "soul://ada/a.md" }));
        return;
    }
    let history = one.ok("note_history", json!({ "id": "soul://ada/a.md" }));
    let [newest, oldest] = history.lines().collect::<Vec<_>>()[..] else { panic!("{history}") };
    assert!(newest.ends_with("  codex:t-1  the reason"), "{history}");
    let revision = oldest.split("  ").nth(1);
    assert_eq!(one.ok("note_history", json!({ "id": "soul://ada/a.md", "revision": revision })), "first");

    let entries = &scratch.line("history soul://ada/b.md --json").json()["entries"];
    scratch.run(&["undo", "ada", "--by", column(entries, "actor")[0]]).ok();
    assert_eq!([one.read("a.md"), one.read("b.md")], ["first\n second", "b\n1"]);
}

#[test]
fn a_large_identity_is_paged_from_one_version() {
    let scratch = Scratch::with_example();
    scratch.feed(&["append", "soul://ada/MEMORY.md"], "- a memory of Köln 語\n".repeat(14_000)).ok();
    let bundle = scratch.line("bundle").ok();
    let mut client = Client::start(&scratch, "--soul ada");
    assert!(bundle.len() > 335_000 && pages(&mut client, "load_identity", json!({}), 40_000).concat() == bundle);
    let digest = &scratch.line("bundle --json").json()["digest"];
    client.ok("append_file", put("MEMORY.md", "- one more\n"));
    client.fails("bundle_changed", "load_identity", json!({ "digest": digest, "skip_bytes": 40_000 }));
}
