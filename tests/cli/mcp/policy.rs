//! The gate inside the server: file by file, with questions by elicitation or through the queue.

use serde_json::{Value, json};

use super::client::{Client, at, edit, put};
use crate::fixtures::column;
use crate::gate::User;
use crate::support::{ADA, Ran};

/// With the souls `ada` and `bob`, in the store under test.
fn user_with_souls(policy: &str) -> User {
    let user = User(User::new(policy).0.with_ada_in("user/.soulfs", ADA.as_ref()));
    user.run(&["init", "bob"]).ok();
    user
}

fn serve(user: &User, args: &[&str], capabilities: Value) -> Client {
    Client::spawn(&user.0, user.command(&[&["mcp", "."], args].concat())).greet("codex-mcp-client", capabilities)
}

#[track_caller]
fn approve(user: &User, refusal: &str, options: &[&str]) {
    user.run(&[&["approve", &refusal.split_once("soulfs approve ").unwrap().1[..8]], options].concat()).ok();
}

#[test]
fn every_tool_obeys_the_policy_file_by_file() {
    let user = user_with_souls(
        "[path]\ndeny = ['~/app/private/**', 'soul://ada/journal/**']\n[write]\ndeny = ['README.md']\n\
         [tool]\ndeny = ['mcp__soulfs__append_*']",
    );
    user.link("app/today.md", "app/private/diary.md");
    let mut client = serve(&user, &["--soul", "ada"], json!({}));
    for path in ["private/diary.md", "today.md", "soul://ada/journal/2026-03-10.md", "/soul/ada/journal/2026-03-10.md"]
    {
        assert!(client.fails("denied", "read_text_file", at(path)).contains("policy.toml:2"));
    }
    let found = client.ok("grep", json!({ "pattern": "placeholder" }));
    assert!(found.contains("src/a.js") && !found.contains("diary"), "{found}");
    assert!(!client.ok("directory_tree", at(".")).contains("diary"));
    client.fails("denied", "edit_file", edit("README.md", "placeholder", "x"));
    client.fails("denied", "move_file", json!({ "source": "private", "destination": "open" }));
    client.fails("denied", "write_file", put(".soulfs.toml", ""));
    client.fails("denied", "append_file", put("src/a.js", "x"));
    let change = json!({ "op": "put", "id": "soul://ada/journal/new.md", "text": "" });
    client.fails("denied", "write_notes", json!({ "changes": [change] }));
    client.fails("denied", "note_history", at("soul://ada/journal/2026-03-10.md"));
    assert_eq!(column(&user.json(&["log"])["entries"], "harness"), ["codex"; 10]);
    assert!(
        user.run(&["grep", "placeholder"]).ok().contains("private/diary.md"),
        "the owner's own search is not judged"
    );
}

#[test]
fn a_denial_is_logged_though_the_call_goes_on() {
    let user = User::new("[read]\ndeny = ['private/**', 'README.md']");
    let mut client = serve(&user, &[], json!({}));
    client.ok("read_multiple_files", json!({ "paths": ["private/diary.md", "src/a.js", "README.md"] }));
    client.ok("bash", json!({ "command": "cat README.md; true" }));
    client.ok("bash", json!({ "command": "cat src/a.js" }));
    user.run(&["sh", "-c", "cat README.md; true", "."]).ok();
    let entries = &user.json(&["log"])["entries"];
    assert_eq!(column(entries, "verdict"), ["deny"; 3]);
    let reasons = column(entries, "reason");
    assert!(reasons[0].contains("diary.md") && reasons.iter().all(|it| it.contains("README.md")), "{reasons:?}");
}

#[test]
fn a_change_of_mode_or_policy_holds_from_the_next_call() {
    let user = User::new("");
    let mut client = serve(&user, &[], json!({}));
    for round in 0..5 {
        user.run(&["mode", "plan"]).ok();
        client.fails("denied", "write_file", put("src/b.js", "x"));
        client.write("plan.md", "x");
        user.run(&["mode", "agent"]).ok();
        client.write("src/b.js", "x");
        user.put("app/.soulfs.toml", format!("[read]\ndeny = ['src/{round}']"));
        client.fails("denied", "read_text_file", at(&format!("src/{round}")));
    }
    user.put(".soulfs/policy.toml", "[read]\ndeny = ['[unclosed']");
    assert!(client.fails("invalid_config", "read_text_file", at("README.md")).contains("line 2"));
    user.put(".soulfs/policy.toml", "default = 'deny'\n[write]\nallow = ['out/**']");
    client.write("out/a.txt", "x");
    client.fails("denied", "read_text_file", at("out/a.txt"));
    client.fails("denied", "write_file", put("src/c.js", "x"));
}

#[test]
fn without_elicitation_a_question_waits_for_the_owner() {
    let user = User::new("[write]\nask = ['src/**']\n[read]\nask = ['private/**']");
    let mut client = serve(&user, &[], json!({}));
    approve(&user, &client.fails("approval_needed", "append_file", put("src/a.js", "one")), &[]);
    client.fails("approval_needed", "append_file", put("src/a.js", "other"));
    // As when a harness starts the server again.
    let mut client = serve(&user, &[], json!({}));
    client.ok("append_file", json!({ "content": "one", "path": "src/a.js" }));
    approve(&user, &client.fails("approval_needed", "append_file", put("src/a.js", "one")), &["--conversation"]);
    client.write("src/b.js", "two");
    assert_eq!(user.text("app/src/a.js"), "placeholder\none");
    serve(&user, &[], json!({})).fails("approval_needed", "write_file", put("src/c.js", ""));

    let both = json!({ "paths": ["README.md", "private/diary.md"] });
    approve(&user, &client.fails("approval_needed", "read_multiple_files", both.clone()), &[]);
    assert_eq!(client.ok("read_multiple_files", both).matches("placeholder").count(), 2);

    // Two rules ask in turn, and the second answer keeps the first.
    let moving = json!({ "source": "private", "destination": "src/private" });
    for _ in 0..2 {
        approve(&user, &client.fails("approval_needed", "move_file", moving.clone()), &[]);
    }
    client.ok("move_file", moving);
}

#[test]
fn a_client_that_can_prompt_is_asked() {
    let user = User::new("[write]\nask = ['src/**']");
    let mut client = serve(&user, &[], json!({ "elicitation": { "form": {} } }));
    let mut answered = |text, answer: Value| {
        let (message, outcome) = prompted(&mut client, "append_file", put("src/a.js", text), &answer);
        assert!(message.contains("src/a.js"), "{message}");
        outcome
    };
    answered("+", json!({ "action": "accept", "content": {} })).unwrap();
    assert!(answered("-", json!({ "action": "decline" })).unwrap_err().starts_with("error[denied]"));
    assert!(answered("+", json!({ "action": "cancel" })).unwrap_err().contains("soulfs approve"));
    answered("+", json!({ "action": "accept", "content": { "scope": "the rest of the conversation" } })).unwrap();
    client.write("src/b.js", "");
    assert_eq!(user.text("app/src/a.js"), "placeholder\n++");
    assert_eq!(
        column(&user.json(&["log"])["entries"], "verdict"),
        ["ask", "approved", "ask", "rejected", "ask", "ask", "approved"]
    );
    client.meta = json!({ "threadId": "another" });
    client.post(8, "append_file", put("src/b.js", "+"));
    assert_eq!(client.receive()["method"], "elicitation/create");
}

#[test]
fn the_newest_protocol_is_asked_by_a_result() {
    let user = User::new("[write]\nask = ['src/**']");
    let mut client = Client::spawn(&user.0, user.command(&["mcp", "."]));
    client.meta = json!({
        "io.modelcontextprotocol/protocolVersion": "2026-07-28",
        "io.modelcontextprotocol/clientInfo": { "name": "claude-code", "version": "1" },
        "io.modelcontextprotocol/clientCapabilities": { "elicitation": { "form": {}, "url": {} } },
    });
    client.request("server/discover", json!({}));
    let mut call = json!({ "name": "append_file", "arguments": put("src/a.js", "+") });
    let wanted = &client.request("tools/call", call.clone())["result"];
    assert_eq!(wanted["inputRequests"]["approval"]["method"], "elicitation/create");
    (call["inputResponses"], call["requestState"]) =
        (json!({ "approval": { "action": "accept" } }), wanted["requestState"].clone());
    let mut other = call.clone();
    other["arguments"]["content"] = json!("other");
    let kinds =
        [other, call.clone(), call].map(|call| client.request("tools/call", call)["result"]["resultType"].clone());
    assert_eq!(kinds, ["input_required", "complete", "input_required"]);
    assert_eq!(user.text("app/src/a.js"), "placeholder\n+");
}

#[test]
fn a_search_shows_only_what_may_be_read_and_is_not_starved_by_the_rest() {
    let user = user_with_souls("[read]\ndeny = ['soul://ada/journal/**']\nask = ['soul://ada/asked.md']");
    let hidden = (0..250).map(|number| format!("journal/{number}.md")).chain(["asked.md".to_owned()]);
    let notes = hidden.map(|path| (path, "kelp kelp")).chain([("open.md".to_owned(), "some kelp, and more")]);
    for (path, text) in notes {
        user.put(&format!("kelp/{path}"), text);
    }
    user.run(&["import", &user.path("kelp"), "ada"]).ok();
    Ran::of(user.command(&["write", "soul://bob/kelp.md"]), b"kelp").ok();
    let mut client = serve(&user, &["--soul", "ada"], json!({}));
    let found = client.ok("search_notes", json!({ "query": "kelp", "limit": 1 }));
    assert_eq!(found, "soul://ada/open.md lines 1-1\n  some kelp, and more");
    assert_eq!(client.ok("search_notes", json!({ "query": "kelp", "folder": "journal" })), "No notes match");
    client.fails("vault_not_found", "search_notes", json!({ "query": "kelp", "vault": "bob" }));
    client.fails("vault_not_found", "search_notes", json!({ "query": "kelp", "folder": "soul://bob" }));
}

/// Makes a call, gives the prompt's `answer`, and gives what the prompt said and how the call ended.
fn prompted(client: &mut Client, tool: &str, arguments: Value, answer: &Value) -> (String, Result<String, String>) {
    client.post(7, tool, arguments);
    let prompt = client.receive();
    let message = prompt["params"]["message"].as_str().unwrap_or_else(|| panic!("{prompt}")).to_owned();
    client.send(json!({ "jsonrpc": "2.0", "id": prompt["id"], "result": answer }).to_string());
    (message, client.outcome())
}

#[test]
fn a_prompt_and_the_list_show_what_would_happen() {
    let user = user_with_souls("[write]\nask = ['src/**', 'soul://ada/**']\n[tool]\nask = ['grep']");
    Ran::of(user.command(&["write", "soul://ada/n.md"]), b"old").ok();
    let mut client = serve(&user, &["--soul", "ada"], json!({ "elicitation": {} }));
    let moved = format!("move {} to {}", user.path("app/src/a.js"), user.path("app/b.js"));
    let batch = json!({ "changes": [
        { "op": "move", "id": "soul://ada/n.md", "to": "soul://ada/m.md" },
        { "op": "edit", "id": "soul://ada/m.md", "old": "old", "new": "new" },
    ] });
    let set_key = json!({ "changes": [{ "op": "set_key", "id": "soul://ada/n.md", "key": "status", "text": "done" }] });
    for (tool, arguments, parts) in [
        ("write_file", put("src/a.js", "\u{1b}[2Jnew\n"), &["-placeholder", "[2Jnew"][..]),
        ("edit_file", edit("src/a.js", "place", "cup"), &["-placeholder", "+cupholder"]),
        ("append_file", put("soul://ada/n.md", "more\n"), &["write soul://ada/n.md", "+old", "+more"]),
        ("delete_file", at("src/a.js"), &["remove /", "-placeholder"]),
        ("move_file", json!({ "source": "src/a.js", "destination": "b.js" }), &[&moved]),
        ("write_notes", batch, &["move soul://ada/n.md to soul://ada/m.md", "-old", "+new"]),
        ("write_notes", set_key, &["write soul://ada/n.md", "+status: done"]),
        ("bash", json!({ "command": "sed -i s/place/cup/ src/a.js" }), &["sed -i", "+cupholder"]),
        ("bash", json!({ "command": "mv src/a.js b.js" }), &[&moved]),
        ("grep", json!({ "pattern": "kelp" }), &["pattern: \"kelp\""]),
    ] {
        let (message, outcome) = prompted(&mut client, tool, arguments, &json!({ "action": "cancel" }));
        assert!(message.starts_with("soulfs: ") && outcome.unwrap_err().contains("approval_needed"), "{message}");
        let listed = user.run(&["approvals"]).ok();
        let newest = listed.rsplit_once("  codex ").unwrap().1;
        for shown in [&*message, newest] {
            assert!(parts.iter().all(|part| shown.contains(part)) && !shown.contains('\u{1b}'), "{tool}: {shown}");
        }
    }
}

#[test]
fn a_prompt_shows_no_line_of_a_denied_note() {
    let user = user_with_souls("[write]\nask = ['soul://ada/n.md']\n[read]\ndeny = ['soul://ada/n.md']");
    Ran::of(user.command(&["write", "soul://ada/n.md"]), b"confidential\n").ok();
    let mut client = serve(&user, &["--soul", "ada"], json!({ "elicitation": {} }));
    let batch = json!({ "changes": [{ "op": "append", "id": "soul://ada/n.md", "text": "more" }] });
    let (message, _) = prompted(&mut client, "write_notes", batch, &json!({ "action": "decline" }));
    assert!(message.contains("more") && !message.contains("confidential"), "{message}");
}

#[test]
fn an_answer_in_a_prompt_stands_and_can_be_revoked() {
    let user = User::new("[write]\nask = ['src/**']");
    let mut client = serve(&user, &[], json!({ "elicitation": {} }));
    let no = json!({ "action": "decline" });
    let always = json!({ "action": "accept", "content": { "scope": "the rest of the conversation" } });
    prompted(&mut client, "write_file", put("src/a.js", "bad"), &no).1.unwrap_err();
    prompted(&mut client, "write_file", put("src/b.js", "good"), &always).1.unwrap();
    for path in ["src/a.js", "src/a.js", "./src/../src/a.js"] {
        assert!(client.fails("denied", "write_file", put(path, "bad")).contains("rejected"));
    }
    let (message, _) = prompted(&mut client, "bash", json!({ "command": "echo bad >> src/a.js" }), &no);
    assert!(message.contains("You rejected something like it"), "{message}");
    client.write("src/c.js", "");
    assert_eq!(user.text("app/src/a.js"), "placeholder\n");

    let grants = &user.json(&["grants"])["grants"];
    assert_eq!(column(grants, "answer"), ["rejected", "conversation", "rejected"]);
    user.run(&["revoke", column(grants, "id")[1]]).ok();
    prompted(&mut client, "write_file", put("src/d.js", ""), &no).1.unwrap_err();
}

#[test]
fn a_yes_does_not_discard_text_that_its_diff_did_not_show() {
    let user = user_with_souls("[write]\nask = ['src/**', 'soul://ada/n.md']");
    let mut client = serve(&user, &["--soul", "ada"], json!({}));
    let put_note = json!({ "changes": [{ "op": "put", "id": "soul://ada/n.md", "text": "new" }] });
    for (tool, arguments) in
        [("write_file", put("src/a.js", "new")), ("delete_file", at("src/b.js")), ("write_notes", put_note)]
    {
        approve(&user, &client.fails("approval_needed", tool, arguments.clone()), &[]);
        let later = format!("later than {tool}\n");
        user.put("app/src/a.js", &later);
        user.put("app/src/b.js", &later);
        Ran::of(user.command(&["append", "soul://ada/n.md"]), later.as_bytes()).ok();
        client.ok("read_multiple_files", json!({ "paths": ["src/a.js", "src/b.js", "soul://ada/n.md"] }));
        let refusal = client.fails("approval_needed", tool, arguments.clone());
        assert!(user.run(&["approvals"]).ok().contains(&format!("-{later}")));
        approve(&user, &refusal, &[]);
        client.ok(tool, arguments);
    }

    let mut client = serve(&user, &[], json!({ "elicitation": {} }));
    client.post(7, "write_file", put("src/a.js", "newer"));
    let prompt = client.receive();
    user.put("app/src/a.js", "while the prompt was open\n");
    client.send(json!({ "jsonrpc": "2.0", "id": prompt["id"], "result": { "action": "accept" } }).to_string());
    assert!(client.receive()["params"]["message"].as_str().unwrap().contains("-while the prompt was open"));
}
