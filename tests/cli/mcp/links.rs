//! `move_file` on notes: links follow, as far as the policy lets them.

use serde_json::{Value, json};

use super::client::{Client, at, put};
use crate::every_store::is_versioned;
use crate::support::Scratch;

fn moving(source: &str, destination: &str) -> Value {
    json!({ "source": source, "destination": destination })
}

/// Mending links takes a batch, so where a folder store is under test they are kept in the default one. The last test
/// is of a folder store.
fn birds() -> Scratch {
    if is_versioned() { Scratch::with_notes(&BIRDS) } else { Scratch::with_soul("delta", &BIRDS) }
}

const BIRDS: [(&str, &str); 5] = [
    ("birds/Owl.md", "[x](Kite.md) [x](../n.md)"),
    ("birds/Kite.md", "[[birds/Owl]]"),
    ("n.md", "[[Owl]] [x](birds/Kite.md)"),
    ("fixed/rules.md", "[[Owl|kept]]"),
    ("private/diary.md", "[[Owl|secret]]"),
];

#[test]
fn a_folder_moves_with_its_links_in_one_batch() {
    let scratch = birds();
    let (before, mut client) = (scratch.exported("ada"), Client::start(&scratch, "--soul ada --actor bot"));
    client.ok("create_directory", at("birds/empty"));
    client.read("n.md");
    client.read("birds/Kite.md");
    let reply = client.ok("move_file", moving("birds", "wild/life"));
    assert!(
        reply.starts_with("Successfully moved birds to wild/life\nUpdated the links in:\n  soul://ada/n.md"),
        "{reply}"
    );
    assert_eq!(scratch.note_text("wild/life/Owl.md"), "[x](Kite.md) [x](../../n.md)");
    assert_eq!(scratch.note_text("wild/life/Kite.md"), "[[wild/life/Owl]]");
    assert_eq!(scratch.note_text("n.md"), "[[Owl]] [x](wild/life/Kite.md)");
    assert!(client.ok("list_directory", at("wild/life")).contains("[DIR] empty"));
    client.fails("not_found", "list_directory", at("birds"));
    // Writing back what was read before would break the links again.
    client.fails("stale_write", "write_file", put("n.md", ""));
    client.fails("stale_write", "write_file", put("wild/life/Kite.md", ""));

    let last = scratch.line("history soul://ada/n.md --json").json()["entries"][0].take();
    scratch.run(&["undo", "ada", "--request", last["request_id"].as_str().unwrap()]).ok();
    assert_eq!(scratch.exported("ada"), before);
}

#[test]
fn a_fix_neither_writes_nor_names_what_the_policy_keeps() {
    let scratch = birds();
    scratch
        .put("home/policy.toml", "[read]\ndeny = ['soul://ada/private/**']\n[write]\ndeny = ['soul://ada/fixed/**']");
    scratch.feed(&["write", "soul://shared/s.md"], "soul://ada/birds/Owl.md").ok();
    scratch.line("init bob").ok();
    scratch.feed(&["write", "soul://bob/spy.md"], "soul://ada/birds/Owl.md").ok();
    scratch.feed(&["write", "soul://ada/todo.md"], "[[diary]]").ok();
    let mut client = Client::start(&scratch, "--soul ada");
    client.fails("denied", "move_file", moving("birds/Owl.md", "fixed/Owl.md"));
    Client::start(&scratch, "--vault ada:ro").fails("read_only", "move_file", moving("birds/Owl.md", "Hawk.md"));

    let reply = client.ok("move_file", moving("birds/Owl.md", "birds/Hawk.md"));
    let expected = "Successfully moved birds/Owl.md to birds/Hawk.md\nLeft these links dangling:\n  \
        soul://ada/fixed/rules.md:1: [[Owl|kept]]\n  soul://shared/s.md:1: soul://ada/birds/Owl.md\n\
        [Skipped: 2 links in notes that you may not read.]\nUpdated the links in:\n  soul://ada/birds/Kite.md\n  soul://ada/n.md";
    assert_eq!(reply, expected);
    assert_eq!(scratch.note_text("n.md"), "[[Hawk]] [x](birds/Kite.md)");
    assert_eq!(
        scratch.note_text("fixed/rules.md") + &scratch.note_text("private/diary.md"),
        "[[Owl|kept]][[Owl|secret]]"
    );

    // Keeping this link whole would spell out where the hidden note is.
    assert!(!client.ok("move_file", moving("birds/Hawk.md", "diary.md")).contains("private"));
    assert_eq!(scratch.note_text("todo.md"), "[[diary]]");
}

#[test]
fn a_fix_that_needs_approval_holds_the_move_back() {
    let scratch = birds();
    scratch.put("home/policy.toml", "[write]\nask = ['soul://ada/fixed/**', 'soul://ada/birds/**']");
    let (before, mut client) = (scratch.exported("ada"), Client::start(&scratch, "--soul ada"));
    let refusal = client.fails("approval_needed", "move_file", moving("birds/Owl.md", "Hawk.md"));
    assert_eq!(scratch.exported("ada"), before);
    scratch.run(&["approve", &refusal.split_once("soulfs approve ").unwrap().1[..8]]).ok();
    client.ok("move_file", moving("birds/Owl.md", "Hawk.md"));
    assert_eq!(scratch.note_text("fixed/rules.md"), "[[Hawk|kept]]");
}

#[test]
fn a_folder_store_moves_a_linked_note_only_without_its_links() {
    let scratch = Scratch::with_soul("folder", &BIRDS);
    let (mut client, mut call) = (Client::start(&scratch, "--soul ada"), moving("birds/Owl.md", "birds/Hawk.md"));
    assert!(client.fails("unsupported_capability", "move_file", call.clone()).contains("update_links"));
    call["update_links"] = json!(false);
    assert!(client.ok("move_file", call).contains("soul://ada/n.md:1: [[Owl]]"));
    assert_eq!(scratch.note_text("birds/Hawk.md"), "[x](Kite.md) [x](../n.md)");
}
