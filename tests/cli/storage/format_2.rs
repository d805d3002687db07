//! What format 2 keeps of a batch, and how a store of format 1 gets there.

use std::fs;

use serde_json::{Value, json};

use super::home::{Home, id, text_of};
use super::sandbox::Sandbox;
use super::strace::Job;
use crate::fixtures::column;
use crate::mcp::client::Client;
use crate::remote::served::CLUSTER;

const APPEND: Job<'_> = Job(&["append", "soul://ada/MEMORY.md", "--request-id", "first"], "- Upgraded.\n");

/// The home that 0.1.0 wrote, as if its last batch had come through a server.
fn old_home() -> Home {
    let home = Home::of_first_release();
    home.sql("UPDATE batches SET actor = 'kim' || char(10) || 'laptop' WHERE request_id = 'unsealed'").unwrap();
    home
}

/// The one text that `query` selects from the first store's database.
fn select(home: &Home, query: &str) -> String {
    let database = rusqlite::Connection::open(home.store("state.db")).unwrap();
    database.query_row(&format!("SELECT CAST(({query}) AS TEXT)"), [], |row| row.get(0)).unwrap()
}

fn format(home: &Home) -> String {
    select(home, "SELECT user_version FROM pragma_user_version")
}

fn events(home: &Home) -> String {
    home.line("events ada --json").ok()
}

#[test]
fn a_reader_leaves_format_1_as_it_is_and_sees_what_the_upgrade_will_leave() {
    let home = old_home();
    let before = events(&home);
    let last: Value = serde_json::from_str(before.lines().last().unwrap()).unwrap();
    assert_eq!([&last["actor"], &last["token"]], ["kim", "laptop"]);
    assert_eq!(format(&home), "1");

    APPEND.run(&home).ok();
    assert_eq!(format(&home), "2");
    assert!(events(&home).starts_with(&before));
    assert_eq!(select(&home, "SELECT actor || ' with ' || token FROM batches WHERE token NOT NULL"), "kim with laptop");
}

#[test]
fn a_reader_goes_on_while_several_processes_upgrade_the_store_at_once() {
    let home = old_home();
    let (door, memory) = (home.door(), id("MEMORY.md").parse().unwrap());
    let before = door.vault().history(&memory).unwrap();
    std::thread::scope(|scope| {
        for note in ["soul://ada/MEMORY.md", "soul://shared/a.md", "soul://guest-souls/kit/a.md"] {
            scope.spawn(|| home.feed(&["append", note], "- Upgraded.\n").ok());
        }
    });
    let after = door.vault().history(&memory).unwrap();
    assert_eq!(after[1..], before);
    home.line("doctor").ok();
}

#[test]
#[ignore = "needs strace"]
fn a_kill_at_any_step_of_the_upgrade_loses_nothing() {
    let template = old_home();
    let (before, memory) = (events(&template), template.read("MEMORY.md"));
    for step in APPEND.distinct_changes(&template) {
        let home = template.copy();
        APPEND.broken_at(&home, &step, "signal=KILL");
        assert!(events(&home).starts_with(&before));
        APPEND.run(&home).ok();
        assert_eq!(home.read("MEMORY.md"), format!("{memory}- Upgraded.\n"));
        assert_eq!(format(&home), "2");
        home.line("doctor").ok();
    }
}

#[test]
#[ignore = "needs root and mounts"]
fn format_1_is_read_whole_by_a_process_that_cannot_write() {
    let sandboxes: [fn(&Home) -> Sandbox<'_>; 2] = [|it| Sandbox::other_user(it), |it| Sandbox::read_only_mount(it)];
    // With its WAL as 0.1.0 left it, and without one, which is read as immutable.
    for prepare in [Home::of_first_release, old_home] {
        for enter in sandboxes {
            let (home, twin) = (prepare(), prepare());
            let sandbox = enter(&home);
            for args in [["events", "ada", "--json"], ["history", "soul://ada/plans/final.md", "--json"]] {
                assert_eq!(sandbox.run(&args).ok(), twin.run(&args).ok());
            }
            sandbox.feed(APPEND.0, APPEND.1).fails("read_only");
        }
    }
}

#[test]
fn old_batches_keep_their_ids_and_their_commits_through_a_migration_and_a_rebuild() {
    let home = old_home();
    APPEND.run(&home).ok();
    home.line("held discard --all").ok();
    home.line("seal").ok();
    let before = events(&home);

    home.line("store migrate --to delta --store-dir moved").ok();
    assert_eq!(events(&home), before);
    let label = "history.git/refs/tags/first";
    assert_eq!(text_of(&home.path(&format!("moved/{label}"))), text_of(&home.store(label)));

    fs::remove_file(home.path("moved/state.db")).unwrap();
    home.line("doctor --repair").ok();
    assert!(events(&home).starts_with(&before));
}

/// Appends to `n.md` and edits it over MCP, in a note that has a byte order mark and both kinds of line ending.
fn amended_over_mcp() -> Home {
    let home = Home::new();
    home.write("n.md", "\u{feff}one\r\ntwo\nthree");
    let mut client = Client::start(&home, "--soul ada");
    client.ok("append_file", json!({ "path": "n.md", "content": "four" }));
    client.ok("append_file", json!({ "path": "n.md", "content": "!", "raw": true }));
    let edits = json!([{ "oldText": "one", "newText": "1" }, { "oldText": "three", "newText": "3" }]);
    client.ok("edit_file", json!({ "path": "n.md", "edits": edits }));
    assert_eq!(home.read("n.md"), "\u{feff}1\r\ntwo\n3\nfour!");
    client.read("n.md");
    // It only adds to the end, but as a whole new text.
    client.ok("write_file", json!({ "path": "n.md", "content": "1\r\ntwo\n3\nfour! Five." }));
    drop(client);
    home
}

#[track_caller]
fn assert_verbs(database: &std::path::Path) {
    let query = "SELECT group_concat(coalesce(verb, '-'), ' ' ORDER BY seq) FROM changes WHERE path = 'n.md'";
    let verbs: String = rusqlite::Connection::open(database).unwrap().query_row(query, [], |row| row.get(0)).unwrap();
    assert_eq!(verbs, "- - append append edit -");
}

#[test]
fn an_append_or_an_edit_over_mcp_is_stored_as_one_also_in_git() {
    let home = amended_over_mcp();
    let history = home.line("history soul://ada/n.md --json").json();
    assert_eq!(column(&history["entries"], "message")[..4], ["put n.md", "edit n.md", "append n.md", "append n.md"]);
    assert_verbs(&home.store("state.db"));

    home.line("seal").ok();
    fs::remove_file(home.store("state.db")).unwrap();
    home.line("doctor --repair").ok();
    assert_verbs(&home.store("state.db"));
}

#[test]
#[ignore = "needs PostgreSQL"]
fn appends_and_edits_stay_so_through_postgres() {
    let home = amended_over_mcp();
    home.run(&["store", "migrate", "--to", &CLUSTER.database()]).ok();
    home.line("store migrate --to delta --store-dir back").ok();
    assert_verbs(&home.path("back/state.db"));
}
