//! Links through a server, and in PostgreSQL.

use serde_json::json;

use super::served::{CLUSTER, Served};
use crate::fixtures::column;
use crate::mcp::client::Client;
use crate::support::Scratch;

const RENAME: &str = "mv soul://ada/Owl.md soul://ada/Hawk.md --update-links --request-id r --all --json";

fn owls() -> Scratch {
    let home =
        Scratch::with_soul("delta", &[("Owl.md", "soul://hidden/spy.md"), ("n.md", "[[Owl]]"), ("m.md", "[[Owl]]")]);
    home.line("init hidden").ok();
    home.feed(&["write", "soul://hidden/spy.md"], "soul://ada/Owl.md").ok();
    home
}

#[test]
fn a_server_finds_and_mends_links_within_a_tokens_rights() {
    let home = owls();
    let (server, tokens) =
        (Served::start(&home), ["all --all", "w --write ada", "r --read ada"].map(|it| home.token(it)));
    let [all, writer, reader] = tokens.map(|token| Scratch::connected(&server.url, &token));
    let links = |home: &Scratch| home.line("links soul://ada/Owl.md --all --json").json();
    assert_eq!(links(&all), links(&home));
    assert_eq!(column(&links(&home)["incoming"], "source").len(), 3);
    assert_eq!(column(&links(&reader)["incoming"], "source"), ["soul://ada/m.md", "soul://ada/n.md"]);
    // Whether the hidden note exists does not show.
    assert_eq!(reader.line("links soul://ada").ok(), "soul://ada/Owl.md:1: soul://hidden/spy.md\n");

    reader.line(RENAME).fails_as_json("unauthorized");
    let moved = writer.line(RENAME).json();
    assert_eq!((column(&moved["updated"], "text"), &moved["dangling"]), (vec!["[[Owl]]"; 2], &json!([])));
    assert_eq!((home.note_text("n.md"), &writer.line(RENAME).json()["replayed"]), ("[[Hawk]]".into(), &json!(true)));
    assert_eq!(home.line("history soul://ada/n.md --json").json()["entries"][0]["token"], "w");
    writer.line("undo ada --request r").ok();
    assert!(all.line("mv soul://ada/Owl.md soul://ada/Hawk.md --all").ok().contains("left 3 links dangling"));
}

#[test]
fn a_clients_policy_holds_for_the_fixes_that_its_server_makes() {
    let home = owls();
    let server = Served::start(&home);
    let laptop = Scratch::connected(&server.url, &home.token("all --all"));
    laptop.put("home/policy.toml", "[write]\ndeny = ['soul://ada/m.md']");
    let mut client = Client::start(&laptop, "--soul ada");
    let reply = client.ok("move_file", json!({ "source": "Owl.md", "destination": "Hawk.md" }));
    assert!(reply.contains("soul://ada/m.md:1: [[Owl]]") && !reply.contains("spy"), "{reply}");
    assert_eq!(home.note_text("m.md") + &home.note_text("n.md"), "[[Owl]][[Hawk]]");
}

#[test]
#[ignore = "needs PostgreSQL"]
fn postgres_renames_with_links_in_one_batch() {
    let home = owls();
    home.run(&["store", "migrate", "--to", &CLUSTER.database()]).ok();
    assert_eq!(column(&home.line(RENAME).json()["dangling"], "source"), ["soul://hidden/spy.md"]);
    assert_eq!(home.note_text("n.md"), "[[Hawk]]");
    home.line("undo ada --request r").ok();
    assert_eq!(home.note_text("n.md"), "[[Owl]]");
}
