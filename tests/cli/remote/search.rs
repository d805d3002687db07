//! Searching through a server, and in PostgreSQL.

use serde_json::json;
use soulfs_door::operations::{Agent, Caller, Recall};
use soulfs_door::{Door, DoorOptions, GateOptions, open_gate};

use super::served::{CLUSTER, Served};
use crate::fixtures::put_change;
use crate::mcp::client::Client;
use crate::search::NONE;
use crate::support::{ADA, Scratch};

#[test]
fn a_client_searches_on_the_server_within_its_token_and_its_own_policy() {
    let home = Scratch::with_ada();
    home.line("init bob").ok();
    home.feed(&["write", "soul://bob/kelp.md"], "kelp").ok();
    let (token, server) = (home.token("laptop --write ada --read shared"), Served::start(&home));
    let client = Scratch::connected(&server.url, &token);
    let hidden = (0..9).map(|number| put_change(&format!("journal/{number}.md"), "kelp kelp"));
    client.send_batch(hidden.chain([put_change("open/a.md", "some kelp & more #sea")])).ok();

    for query in ["kelp", "north pier & gauge?=#%", "", &"é ".repeat(9000)] {
        assert_eq!(client.hits(query, &[]), home.hits(query, &["--soul=ada"]));
    }
    assert_eq!(client.found("kelp", &["--tag=sea", "--folder=open", "--vault=ada"]), ["open/a.md"]);
    client.line("search kelp --vault ada --vault bob").fails("unauthorized");
    assert_eq!(server.call(&token, "/v1/search?query=a&limit=-1", None).0, 400);

    client.put("home/policy.toml", "[read]\ndeny = ['soul://ada/journal/**']");
    let reply = Client::start(&client, "--soul ada").ok("search_notes", json!({ "query": "kelp", "limit": 1 }));
    assert_eq!(reply, "soul://ada/open/a.md lines 1-1\n  some kelp & more #sea");
    drop(server);
    client.line("search kelp").fails("backend_unavailable");
}

#[test]
fn a_client_recalls_on_the_server_without_the_notes_that_its_own_policy_hides() {
    let home = Scratch::with_soul("delta", &[]);
    let hidden = (0..9).map(|number| put_change(&format!("journal/{number}.md"), &format!("Kelp permit {number}")));
    let others = [put_change("a, b.md", "Kelp permit"), put_change("open.md", "The kelp permit is renewed in spring.")];
    home.send_batch(hidden.chain(others)).ok();
    let (token, server) = (home.token("laptop --read ada"), Served::start(&home));
    let client = Scratch::connected(&server.url, &token);
    client.put("home/policy.toml", "[read]\ndeny = ['soul://ada/journal/**']");

    let door = Door::open(&client.home(), &DoorOptions::default()).unwrap();
    let gate = open_gate(&client.home(), &client.path(""), &GateOptions::default()).unwrap();
    let agent = Caller::Agent(Agent { gate: gate.into(), harness: "codex", named: Vec::new() });
    let prompt = format!("Is the kelp permit renewed?\n{}", "é ".repeat(1 << 20));
    let recall = Recall { prompt, loaded: vec!["soul://ada/a, b.md".parse().unwrap()], ..Recall::default() };
    let paths = |caller, prompt: &str| {
        let recalled = door.open_for(caller).run(Recall { prompt: prompt.to_owned(), ..recall.clone() }).unwrap();
        Vec::from_iter(recalled.passages.iter().map(|passage| passage.id.path().to_owned()))
    };
    assert_eq!(paths(Caller::Owner, "the kelp permit"), ["journal/0.md", "journal/1.md", "journal/2.md"]);
    assert_eq!(paths(agent, "the kelp permit"), ["open.md"]);
    assert_eq!(paths(Caller::Owner, &recall.prompt)[0], "open.md");
}

#[test]
#[ignore = "needs PostgreSQL"]
fn each_client_of_a_database_keeps_an_index_that_follows_the_others() {
    let url = CLUSTER.database();
    let [one, other] = [(); 2].map(|()| Scratch::connected(&url, ""));
    one.run(&["init", "ada", "--from", ADA]).ok();
    assert_eq!(other.hits("stale gauge", &[]), Scratch::with_ada().hits("stale gauge", &[]));
    one.feed(&["write", "soul://ada/a.md"], "kelp").ok();
    assert_eq!(other.found("kelp", &[]), ["a.md"]);
    one.line("rm soul://ada/a.md").ok();
    assert_eq!(other.found("kelp", &[]), NONE);
}
