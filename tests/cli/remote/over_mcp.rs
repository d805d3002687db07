//! MCP at `/mcp`: a token's rights, and stale writes where there is no session.

use serde_json::{Value, json};

use super::served::{CLUSTER, Served};
use crate::support::{ADA, Scratch};

const NOTE: &str = "soul://ada/plan.md";

/// An agent that has only a URL and a token.
pub(super) struct Hosted {
    url: String,
    token: String,
}

impl Hosted {
    pub(super) fn at(server: &str, token: &str) -> Self {
        Self { url: format!("{server}/mcp"), token: token.to_owned() }
    }

    fn with_query(&self, query: &str) -> Self {
        Self { url: format!("{}?{query}", self.url), token: self.token.clone() }
    }

    /// The status and the body.
    fn post(&self, method: &str, params: Value) -> (u16, Value) {
        let agent = ureq::Agent::config_builder().http_status_as_error(false).proxy(None).build().new_agent();
        let request = agent.post(&self.url).header("authorization", format!("Bearer {}", self.token));
        let request = request.header("accept", "application/json, text/event-stream").content_type("application/json");
        let message = json!({ "jsonrpc": "2.0", "id": 1, "method": method, "params": params });
        let mut response = request.send(message.to_string()).unwrap();
        (response.status().as_u16(), serde_json::from_str(&response.body_mut().read_to_string().unwrap()).unwrap())
    }

    /// Whether the call failed, and all of its text.
    #[track_caller]
    fn call(&self, tool: &str, arguments: Value) -> (bool, String) {
        let (_, answer) = self.post("tools/call", json!({ "name": tool, "arguments": arguments }));
        let blocks = answer["result"]["content"].as_array().unwrap_or_else(|| panic!("{answer}"));
        (answer["result"]["isError"] == true, blocks.iter().filter_map(|block| block["text"].as_str()).collect())
    }

    #[track_caller]
    pub(super) fn ok(&self, tool: &str, arguments: Value) -> String {
        let (has_failed, text) = self.call(tool, arguments);
        assert!(!has_failed, "{tool}: {text}");
        text
    }

    #[track_caller]
    fn fails(&self, code: &str, tool: &str, arguments: Value) -> String {
        let (has_failed, text) = self.call(tool, arguments);
        assert!(has_failed && text.starts_with(&format!("error[{code}]: ")), "{tool}: {text}");
        text
    }

    /// Reads the note, and gives its revision.
    fn read(&self, id: &str) -> String {
        let text = self.ok("read_text_file", json!({ "path": id }));
        text.rsplit_once("is at revision ").unwrap().1.trim_end_matches(']').to_owned()
    }
}

fn on_postgres() -> Scratch {
    let home = Scratch::connected(&CLUSTER.database(), "");
    home.run(&["init", "ada", "--from", ADA]).ok();
    home
}

/// Two agents share one token, and each call may come to either of two servers.
fn no_stale_write_passes(home: &Scratch) {
    let (token, servers) = (home.token("cloud --write ada"), [Served::start(home), Served::start(home)]);
    let [one, other] = [0, 1].map(|number| Hosted::at(&servers[number].url, &token));
    one.ok("write_file", json!({ "path": NOTE, "content": "# Plan\none\n" }));
    let first = one.read(NOTE);
    other.ok("write_file", json!({ "path": NOTE, "content": "# Plan\ntwo\n", "expect": first }));
    let second = other.read(NOTE);

    for expect in [json!(first), json!("any"), Value::Null] {
        let change = |op: &str| json!({ "op": op, "id": NOTE, "section": "Plan", "expect": expect });
        let mut replacement = change("replace_section");
        replacement["text"] = "lost\n".into();
        for (tool, arguments) in [
            ("write_file", json!({ "path": NOTE, "content": "lost", "expect": expect })),
            ("write_file", json!({ "path": NOTE, "content": "lost", "expect": expect, "request_id": "r" })),
            ("delete_file", json!({ "path": NOTE, "expect": expect })),
            ("write_notes", json!({ "changes": [{ "op": "put", "id": NOTE, "text": "lost", "expect": expect }] })),
            ("write_notes", json!({ "changes": [{ "op": "delete", "id": NOTE, "expect": expect }] })),
            ("write_notes", json!({ "changes": [change("remove_section")] })),
            ("write_notes", json!({ "changes": [replacement] })),
        ] {
            assert!(!other.fails("stale_write", tool, arguments).contains(&second));
        }
    }
    // A tool that cannot honour `expect` does not pass over it.
    for (tool, arguments) in [
        ("append_file", json!({ "path": NOTE, "content": "x", "expect": first })),
        ("edit_file", json!({ "path": NOTE, "edits": [{ "oldText": "two", "newText": "x" }], "expect": first })),
        ("move_file", json!({ "source": NOTE, "destination": "moved.md", "expect": first })),
    ] {
        assert!(one.call(tool, arguments).1.contains("it has no `expect`"), "{tool}");
    }
    one.fails("invalid_note_id", "delete_file", json!({ "path": "soul://ada/journal", "recursive": true }));
    assert_eq!(home.run(&["read", NOTE]).ok(), "# Plan\ntwo\n");

    // An append has not shown the note, so its reply gives nothing to expect.
    let append = json!({ "path": NOTE, "content": "three\n", "request_id": "once" });
    let appended = one.ok("append_file", append.clone());
    assert!(other.ok("append_file", append).contains("replayed"));
    let third = one.read(NOTE);
    assert!(!appended.contains(&third), "{appended}");
    one.ok("delete_file", json!({ "path": NOTE, "expect": third }));
    other.fails("stale_write", "write_file", json!({ "path": NOTE, "content": "back", "expect": third }));
}

#[test]
fn no_stale_write_passes_on_the_delta_store() {
    no_stale_write_passes(&Scratch::with_ada());
}

#[test]
#[ignore = "needs PostgreSQL"]
fn no_stale_write_passes_on_postgres() {
    no_stale_write_passes(&on_postgres());
}

/// The text of calls of every tool that takes a place, aimed at `folder` and at `secret.md` in it.
fn replies_about(agent: &Hosted, folder: &str) -> String {
    let path = format!("{folder}/secret.md");
    let calls = [
        ("read_text_file", json!({ "path": path })),
        ("list_directory", json!({ "path": folder })),
        ("search_files", json!({ "path": folder, "pattern": "**" })),
        ("grep", json!({ "path": folder, "pattern": "." })),
        ("note_history", json!({ "id": path })),
        ("write_file", json!({ "path": format!("{folder}/new.md"), "content": "x" })),
        ("append_file", json!({ "path": path, "content": "x" })),
        ("edit_file", json!({ "path": path, "edits": [{ "oldText": "w", "newText": "x" }] })),
        ("move_file", json!({ "source": path, "destination": "soul://ada/taken.md" })),
        ("move_file", json!({ "source": "soul://ada/MEMORY.md", "destination": format!("{folder}/new.md") })),
        ("delete_file", json!({ "path": path, "expect": "0123456789ab" })),
        ("write_notes", json!({ "changes": [{ "op": "append", "id": path, "text": "x" }] })),
    ];
    let mut said = agent.ok("read_multiple_files", json!({ "paths": [path] }));
    for (tool, arguments) in calls {
        let (has_failed, text) = agent.call(tool, arguments);
        assert!(has_failed, "{tool} at {folder}: {text}");
        said += &text;
    }
    assert!(!said.contains("walrus"), "{said}");
    said
}

fn a_token_has_only_its_vaults(home: &Scratch) {
    for soul in ["bob", "kit"] {
        home.run(&["init", soul]).ok();
    }
    home.feed(&["write", "soul://bob/secret.md"], "walrus\n").ok();
    let host_file = home.put("files/secret.md", "walrus\n");
    let (token, server) = (home.token("cloud --write ada --read kit"), Served::start(home));
    let agent = Hosted::at(&server.url, &token);
    let listed = agent.ok("list_allowed_directories", json!({}));
    assert_eq!(listed, "Allowed directories:\nsoul://ada\nsoul://kit (read-only)");

    let host_folder = host_file.parent().unwrap().to_str().unwrap();
    for folder in [host_folder, "~", "../bob", "../../files", "soul://ada/../bob", "/soul/bob", "soul://shared"] {
        replies_about(&agent, folder);
    }
    // A vault that exists is refused in the same words as one that does not.
    assert_eq!(replies_about(&agent, "soul://bob"), replies_about(&agent, "soul://zed").replace("zed", "bob"));
    let [hidden, absent] = ["bob", "zed"].map(|it| agent.with_query(&format!("soul={it}")).post("ping", json!({})));
    assert_eq!((hidden.0, hidden.1.to_string()), (404, absent.1.to_string().replace("zed", "bob")));
    agent.fails("vault_not_found", "load_identity", json!({ "soul": "bob" }));
    agent.fails("vault_not_found", "search_notes", json!({ "query": "walrus", "vault": "bob" }));
    for (tool, arguments) in [
        ("search_notes", json!({ "query": "walrus" })),
        ("grep", json!({ "pattern": "walrus" })),
        ("list_directory", json!({ "path": "soul://" })),
    ] {
        assert!(!agent.call(tool, arguments).1.contains("bob"), "{tool}");
    }
    for tool in ["bash", "run_lua", "read_media_file", "list_changes", "undo_changes"] {
        assert!(agent.call(tool, json!({})).1.contains("not found"), "{tool}");
    }

    agent.read("soul://kit/MEMORY.md");
    agent.fails("read_only", "append_file", json!({ "path": "soul://kit/MEMORY.md", "content": "x" }));
    agent.fails("read_only", "write_file", json!({ "path": "soul://kit/new.md", "content": "x" }));
    agent.with_query("soul=kit").fails("read_only", "remember", json!({ "text": "Kelp is green." }));

    home.line("token revoke cloud").ok();
    assert_eq!(agent.post("tools/list", json!({})).0, 401);
}

#[test]
fn a_token_has_only_its_vaults_on_the_delta_store() {
    a_token_has_only_its_vaults(&Scratch::with_ada());
}

#[test]
#[ignore = "needs PostgreSQL"]
fn a_token_has_only_its_vaults_on_postgres() {
    a_token_has_only_its_vaults(&on_postgres());
}

#[test]
fn the_url_names_the_soul_and_the_project_and_history_names_the_token() {
    let home = Scratch::with_ada();
    home.line("init bob").ok();
    let (token, server) = (home.token("cloud --all"), Served::start(&home));
    let (agent, fact) = (Hosted::at(&server.url, &token), json!({ "text": "Kelp is green." }));
    assert!(agent.fails("invalid_config", "remember", fact.clone()).contains("?soul=NAME"));
    assert!(agent.with_query("soul=ada").ok("remember", json!({ "text": "Owls hoot." })).contains("every project"));

    let in_shop = agent.with_query("soul=ada&project=github.com/acme/shop");
    assert!(in_shop.ok("remember", fact).contains("Saved for github.com/acme/shop"));
    assert!(agent.with_query("soul=ada&project=github.com+acme+shop").ok("load_identity", json!({})).contains("Kelp"));
    assert!(!agent.ok("load_identity", json!({ "soul": "ada" })).contains("Kelp"));
    for query in ["sole=ada", "project=shop", "soul="] {
        assert_eq!(agent.with_query(query).post("ping", json!({})).0, 400, "{query}");
    }

    in_shop.ok("write_file", json!({ "path": "a.md", "content": "one\n" }));
    in_shop.ok("edit_file", json!({ "path": "a.md", "edits": [{ "oldText": "one", "newText": "two" }] }));
    in_shop.ok("move_file", json!({ "source": "a.md", "destination": "b.md" }));
    let events = home.line("events ada --json").ok();
    let newest: Vec<Value> = events.lines().rev().take(5).map(|line| serde_json::from_str(line).unwrap()).collect();
    assert!(newest.iter().all(|it| it["token"] == "cloud" && it["actor"] == "mcp:cloud"), "{newest:?}");
}

#[test]
fn the_servers_policy_holds_and_its_owner_answers_the_questions() {
    let home = Scratch::with_ada();
    home.put("home/policy.toml", "[path]\ndeny = ['soul://ada/journal/**']");
    let (token, server) = (home.token("cloud --write ada"), Served::start(&home));
    let agent = Hosted::at(&server.url, &token);
    agent.fails("denied", "read_text_file", json!({ "path": "journal/2026-03-10.md" }));

    let note = "soul://ada/core/rule.md";
    home.feed(&["write", note], "old\n").ok();
    let change = json!({ "path": note, "content": "new\n", "expect": agent.read(note) });
    let question = agent.fails("approval_needed", "write_file", change.clone());
    home.run(&["approve", &question.split_once("soulfs approve ").unwrap().1[..8]]).ok();
    agent.ok("write_file", change);
    assert_eq!(home.run(&["read", note]).ok(), "new\n");
}

#[test]
fn a_cut_read_keeps_its_advice_and_its_revision_within_the_bound() {
    let home = Scratch::with_ada();
    home.feed(&["write", NOTE], "a line\n".repeat(20_000)).ok();
    let (token, server) = (home.token("cloud --read ada"), Served::start(&home));
    let text = Hosted::at(&server.url, &token).ok("read_text_file", json!({ "path": NOTE }));
    assert!(text.len() <= 40_000 && text.contains("skip_bytes=") && text.contains("is at revision"));
}
