//! Who may see and do what.

use std::io::{BufRead, BufReader};
use std::os::unix::fs::PermissionsExt;

use serde_json::{Value, json};

use super::served::Served;
use crate::fixtures::{column, files_below};
use crate::support::Scratch;

/// One call of every route in the server's own OpenAPI document, aimed at `vault`.
fn every_call(server: &Served, token: &str, vault: &str) -> Vec<(String, Option<Value>)> {
    let document: Value = serde_json::from_str(&server.call(token, "/v1/openapi.json", None).1).unwrap();
    let id = format!("soul://{vault}/MEMORY.md");
    let parameter = |parameter: &Value| {
        let name = parameter["name"].as_str().unwrap();
        let value = match name {
            "vault" | "vaults" | "soul" => vault,
            "query" => "memory",
            "id" => &id,
            "name" => "memory.md",
            "seq" => "1",
            "by" => "kim",
            "rev" if parameter["required"] == true => "0123456789ab",
            _ if parameter["required"] == true => panic!("give {name} a value"),
            _ => return None,
        };
        Some(format!("{name}={value}"))
    };
    let mut calls = Vec::new();
    for (path, methods) in document["paths"].as_object().unwrap().iter().filter(|it| it.0 != "/v1/health") {
        for (method, operation) in methods.as_object().unwrap() {
            let query: Vec<_> = operation["parameters"].as_array().unwrap().iter().filter_map(parameter).collect();
            let batch = json!({ "changes": [{ "op": "move", "id": id, "to": format!("soul://{vault}/b.md") }] });
            let body = match path.as_str() {
                "/v1/recall" => json!({ "prompt": "memory", "vaults": [vault] }),
                "/v1/sync/versions" => json!({ "vault": vault, "versions": [[1, "MEMORY.md"]] }),
                "/v1/sync/batches" => json!({ "vault": vault, "after": "", "batches": [] }),
                "/v1/sync/redactions" => json!({ "id": "salt", "subject": { "text": [] } }),
                "/v1/redactions" => json!({ "id": id }),
                "/v1/vault-alterations" => json!({ "action": "remove", "vault": vault }),
                _ if operation["requestBody"]["required"] == true => batch,
                _ => json!({}),
            };
            calls.push((format!("{path}?{}", query.join("&")), (method == "post").then_some(body)));
        }
    }
    assert!(calls.len() >= 20, "{calls:?}");
    calls
}

#[test]
fn a_missing_revoked_or_out_of_scope_token_learns_nothing_through_any_route() {
    let home = Scratch::with_ada();
    home.line("init hidden --actor kim").ok();
    let [all, revoked, scoped] = ["all --all", "old --all", "ada --write ada --read absent"].map(|it| home.token(it));
    let server = Served::start(&home);
    assert_eq!(server.call(&revoked, "/v1/vaults", None).0, 200);
    home.line("token revoke old").ok();
    assert_eq!(server.call("", "/v1/health", None).0, 200);
    let (before, refusal) = (home.line("events hidden").ok(), server.call("", "/v1/no-such-route", None));
    assert_eq!(refusal.0, 401);
    for ((target, body), unreal) in every_call(&server, &all, "hidden").iter().zip(every_call(&server, &all, "unreal"))
    {
        for token in ["", "soulfs_guess", &revoked] {
            assert_eq!(server.call(token, target, body.as_ref()), refusal, "{target}");
        }
        let (status, answer) = server.call(&scoped, target, body.as_ref());
        assert_eq!((status, answer.replace("hidden", "unreal")), server.call(&scoped, &unreal.0, unreal.1.as_ref()));
        let is_aimed = format!("{target}{body:?}").contains("hidden");
        assert!(if is_aimed { status == 403 } else { !answer.contains("hidden") }, "{target}: {answer}");
    }
    // These would name the other vaults and souls to the owner.
    for (target, status) in [("/v1/identity", 200), ("/v1/notes?vault=absent", 404), ("/v1/identity?soul=absent", 404)]
    {
        let answer = server.call(&scoped, target, None);
        assert!(answer.0 == status && !answer.1.contains("hidden"), "{answer:?}");
    }
    assert_eq!(home.line("events hidden").ok(), before);
    assert!([all, revoked, scoped].iter().all(|token| !server.log().contains(token)));
}

#[test]
fn a_token_that_may_read_changes_nothing_and_still_inherits_the_doctrine() {
    let home = Scratch::with_ada();
    let (token, server) = (home.token("reader --read ada"), Served::start(&home));
    for (target, body) in every_call(&server, &token, "ada").iter().filter(|it| !it.0.contains("stream")) {
        // These keep their input out of the URL. The last has nothing to erase.
        let only_reads =
            ["/v1/recall", "/v1/sync/versions", "/v1/sync/redactions"].iter().any(|it| target.starts_with(it));
        let is_change = body.is_some() && !only_reads;
        let is_refused = is_change || target.starts_with("/v1/removed-vaults");
        assert_eq!(server.call(&token, target, body.as_ref()).0 == 403, is_refused, "{target}");
    }
    let client = Scratch::connected(&server.url, &token);
    assert_eq!(client.digest(), home.digest());
    client.feed(&["append", "soul://ada/MEMORY.md"], "x").fails("unauthorized");
    client.line("read soul://shared/instructions.md").fails("unauthorized");
}

#[test]
fn a_stream_resumes_follows_and_ends_with_its_token() {
    let home = Scratch::with_soul("delta", &[]);
    let (token, server) = (home.token("watcher --read ada"), Served::start(&home));
    let stream = server.respond(&token, "/v1/events/stream?vault=ada&since=1", None).into_body().into_reader();
    let mut lines = BufReader::new(stream).lines().map(Result::unwrap);
    let mut next = || lines.find_map(|line| serde_json::from_str::<Value>(line.strip_prefix("data: ")?).ok());
    assert_eq!(next().unwrap()["seq"], 2);
    home.feed(&["write", "soul://ada/seen.md"], "").ok();
    assert_eq!(next().unwrap(), home.line("events ada --since 2 --json").json());
    home.line("token revoke watcher").ok();
    home.feed(&["write", "soul://ada/unseen.md"], "").ok();
    assert_eq!(next().unwrap()["error"]["code"], "unauthorized");
    assert_eq!(next(), None);
}

#[test]
fn a_tokens_name_is_recorded_with_each_write_and_outlives_a_repair() {
    let home = Scratch::with_ada();
    let (token, server) = (home.token("kim@laptop --write ada"), Served::start(&home));
    let client = Scratch::connected(&server.url, &token);
    client.feed(&["write", "soul://ada/a.md", "--actor", "codex", "--request-id", "r"], "x").ok();
    client.line("undo ada --request r --actor kim").ok();
    assert!(server.log().contains(" kim@laptop POST /v1/batches 200 "), "{}", server.log());
    drop(server);
    home.line("seal").ok();
    for _ in 0..2 {
        let entries = &home.line("history soul://ada/a.md --json").json()["entries"];
        assert_eq!((column(entries, "actor"), column(entries, "token")), (vec!["kim", "codex"], vec!["kim@laptop"; 2]));
        std::fs::remove_file(home.path("home/store/state.db")).unwrap();
        home.line("doctor --repair").ok();
    }
}

#[test]
fn secrets_are_hashed_or_private_and_fenced() {
    let home = Scratch::with_ada();
    let (token, server) = (home.token("laptop --write ada kit --read shared"), Served::start(&home));
    let client = Scratch::connected(&server.url, &token);
    client.line("card").ok();
    let holders = |scratch: &Scratch| {
        let files = files_below(&scratch.home()).into_iter();
        files.filter(|(_, bytes)| String::from_utf8_lossy(bytes).contains(&token)).count()
    };
    assert_eq!([holders(&home), holders(&client)], [0, 1]);
    for scratch in [&home, &client] {
        let secrets = scratch.path("home/secrets");
        for name in files_below(&secrets).keys() {
            let file = secrets.join(name);
            assert_eq!(file.metadata().unwrap().permissions().mode() & 0o777, 0o600, "{file:?}");
            assert_eq!(scratch.run(&["fence", file.to_str().unwrap()]).ok(), "inside\n");
            assert_eq!(scratch.run(&["check", "--read", file.to_str().unwrap(), "--json"]).json()["verdict"], "deny");
        }
    }
    assert!(home.line("token list").ok().ends_with("read shared; write ada, kit\n"));
    home.line("token create laptop --all").fails("already_exists");
    home.line("token create ci --read Ada").fails("invalid_note_id");
    home.run(&["token", "create", "a\nb", "--all"]).fails("invalid_config");
    assert!(!home.run(&["token", "revoke", &token]).fails("not_found").contains(&token));
    client.line("token create ci --all").fails("unsupported");
    client.line("serve --listen 127.0.0.1:0").fails("unsupported");
}
