//! What the page's calls do, on each kind of store.

use std::fs;

use serde_json::json;
use soulfs_door::vfs::Encoding;

use super::Console;
use crate::remote::served::{CLUSTER, Served};
use crate::support::Scratch;

const NOTE: &str = "soul://ada/deep/a.md";

/// Saves a note that Notepad made, and then meets a conflict that can be merged.
fn edit_a_note(home: &Scratch, console: &Console) {
    home.feed(&["write", NOTE], Encoding::Utf16Le.encode("one\r\ntwo\r\n")).ok();
    assert_eq!(console.ok("folder", json!({ "vault": "ada", "folder": "deep/" }))["names"], json!(["a.md"]));
    let note = console.ok("note", json!({ "id": NOTE }));
    assert_eq!(note["text"], "one\ntwo\n");
    let save = |text| json!({ "id": NOTE, "base": note["revision"], "began": note["text"], "text": text });
    console.fails("save", save("\0"), "not_text");
    console.ok("save", save("one\ntwo\nthrée\n"));
    console.fails("save", save("ONE\ntwo\n"), "revision_conflict");
    assert_eq!(console.ok("conflict", save("ONE\ntwo\n"))["merged"], "ONE\ntwo\nthrée\n");
    assert_eq!(home.run(&["read", NOTE]).stdout, Encoding::Utf16Le.encode("one\r\ntwo\r\nthrée\r\n"));
    assert_eq!(console.ok("search", json!({ "vault": "ada", "query": "three two" }))["hits"][0]["id"], NOTE);
    home.feed(&["write", "soul://ada/b.md"], "x\rSee [[a]].\r").ok();
    let backlinks = console.ok("links", json!({ "id": NOTE }))["items"].take();
    assert_eq!(backlinks, json!([{ "id": "soul://ada/b.md", "context": "See a." }]));
    assert_eq!(console.ok("identity", json!({ "soul": "ada" }))["digest"], home.line("card --json").json()["digest"]);
    assert_eq!(console.ok("held", json!({}))["vaults"], json!([]));
    assert_eq!(console.ok("pulse", json!({ "vault": "ada" }))["trouble"], json!(null));
}

fn edit_and_undo(home: &Scratch) -> Console {
    let console = Console::start(home);
    edit_a_note(home, &console);
    let last = console.ok("timeline", json!({ "vault": "ada" }))["batches"][1]["event"].take();
    assert_eq!(last["actor"], "kim");
    let change = console.ok("change", json!({ "id": NOTE, "seq": last["seq"] }));
    assert!(change["diff"]["text"].as_str().unwrap().ends_with(" two\r\n+thrée\r\n"), "{change}");
    console.ok("undo", json!({ "vault": "ada", "request": last["request_id"] }));
    assert_eq!(home.run(&["stat", NOTE, "--json"]).json()["revision"], change["before"]);
    let moved = |path: &str| console.ok("moved", json!({ "id": format!("soul://ada/{path}") }))["to"].take();
    home.line("mv soul://ada/b.md soul://ada/c.md").ok();
    home.line("mv soul://ada/c.md soul://ada/d.md").ok();
    assert_eq!([moved("b.md"), moved("d.md"), moved("never.md")], [json!("soul://ada/d.md"), json!(null), json!(null)]);
    home.line("rm soul://ada/d.md").ok();
    assert_eq!(moved("b.md"), json!(null));
    console
}

#[test]
fn a_delta_home_is_edited_and_undone() {
    edit_and_undo(&Scratch::with_ada());
}

#[test]
fn a_folder_home_is_edited_and_says_that_it_has_no_history() {
    let home = Scratch::with_soul("folder", &[]);
    let console = Console::start(&home);
    edit_a_note(&home, &console);
    assert_eq!(console.ok("overview", json!({}))["has_history"], false);
    console.fails("timeline", json!({ "vault": "ada" }), "unsupported_capability");
}

#[test]
fn a_remote_home_is_edited_and_undone_and_marks_its_copies() {
    let home = Scratch::with_ada();
    let (token, server) = (home.token("laptop --all"), Served::start(&home));
    let client = Scratch::connected(&server.url, &token);
    let console = edit_and_undo(&client);
    drop(server);
    for (name, fields) in [("note", json!({ "id": NOTE })), ("folder", json!({ "vault": "ada", "folder": "deep/" }))] {
        assert!(console.ok(name, fields)["offline"].as_str().unwrap().starts_with("offline"));
    }
    assert_eq!(console.ok("pulse", json!({ "vault": "ada" }))["trouble"]["code"], "backend_unavailable");
}

#[test]
#[ignore = "needs PostgreSQL"]
fn a_postgres_home_is_edited_and_undone() {
    let home = Scratch::with_ada();
    home.run(&["store", "migrate", "--to", &CLUSTER.database()]).ok();
    edit_and_undo(&home);
}

#[test]
fn a_held_change_is_answered_only_as_it_was_shown() {
    let (home, file) = (Scratch::with_ada(), "home/store/notes/ada/Ada.md");
    let (console, original) = (Console::start(&home), fs::read(home.path(file)).unwrap());
    let answer = || {
        let stamp = console.ok("held", json!({}))["vaults"][0]["stamp"].take();
        json!({ "vault": "ada", "stamp": stamp, "answer": "discard" })
    };
    home.put(file, "---\nload: [\n---\n");
    let stale = answer();
    home.put(file, "---\nload: [more\n---\n");
    console.fails("answer-held", stale, "revision_conflict");
    console.ok("answer-held", answer());
    assert_eq!(fs::read(home.path(file)).unwrap(), original);
}

/// A look at the whole vault would adopt the file.
#[test]
fn the_first_view_looks_at_no_other_note() {
    let home = Scratch::with_ada();
    home.run(&["edit", "soul://ada/Ada.md", "--old", "You are Ada", "--new", "[[values|Her values]]"]).ok();
    let console = Console::start(&home);
    let newest = || console.ok("pulse", json!({ "vault": "ada" }))["newest"].take();
    let before = newest();
    home.put("home/store/notes/ada/stray.md", "By hand.\n");
    let front = console.ok("overview", json!({}))["vaults"][0]["front"].take();
    console.ok("folder", json!({ "vault": "ada" }));
    let page = console.ok("note", json!({ "id": front }))["page"].to_string();
    assert!(page.contains(r#"["pending","#) && page.contains(r#""Her values""#), "{page}");
    assert_eq!(newest(), before);
    console.ok("links", json!({ "id": front }));
    assert_ne!(newest(), before);
}

#[test]
fn markdown_that_could_stop_a_browser_is_bounded() {
    let home = Scratch::with_ada();
    let console = Console::start(&home);
    let page = |text: String| console.ok("preview", json!({ "id": NOTE, "text": text }))["page"].take();
    let nested = page(format!("{} deep", ">".repeat(20_000)));
    assert!(nested["steps"].as_array().is_some_and(|it| it.len() < 100 && it.contains(&json!("deep"))));
    assert_eq!(page("é".repeat(600_000))["cut"], true);
}
