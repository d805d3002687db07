//! Who may use the console, and from where.

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::time::Duration;

use serde_json::{Value, json};

use super::Console;
use crate::remote::served::Served;
use crate::support::Scratch;

fn new_note() -> Value {
    json!({ "id": "soul://ada/new.md", "text": "x" })
}

/// The names in the server's own table, so that a new endpoint is covered.
fn endpoints() -> Vec<&'static str> {
    let source = include_str!("../../../crates/server/src/console/mod.rs");
    let table = source.split_once("const ENDPOINTS").unwrap().1.split_once("];").unwrap().0;
    let names: Vec<_> = table.split('"').skip(1).step_by(2).collect();
    assert!(names.contains(&"save") && names.len() > 20, "{names:?}");
    names
}

#[test]
fn no_endpoint_answers_a_stranger_another_origin_or_another_host() {
    let home = Scratch::with_ada();
    for console in [Console::start(&home), Console::served(&home, &[])] {
        let rebound = console.url.replace("127.0.0.1", "rebound.example");
        let others: [&[(&str, &str)]; 6] = [
            &[("origin", "https://other.example")],
            &[("origin", "http://127.0.0.1:1")],
            &[("origin", "null")],
            &[("sec-fetch-site", "same-site")],
            &[("host", "localhost.other.example")],
            &[("host", &rebound["http://".len()..]), ("origin", &rebound), ("sec-fetch-site", "same-origin")],
        ];
        for name in endpoints() {
            for secret in ["", "guess", &console.secret[1..]] {
                assert_eq!(console.post(secret, &[], name, &new_note()).0, 401, "{name}");
            }
            for headers in others {
                let (status, answer) = console.post(&console.secret, headers, name, &new_note());
                assert_eq!((status, &answer["error"]["code"]), (403, &json!("denied")), "{name} {headers:?}");
            }
        }
        assert_eq!(console.send("GET", "/", &[("host", "rebound.example")], "").status(), 403);
        let preflight = console.send("OPTIONS", "/console/api/save", others[0], "");
        assert!(preflight.status() == 404 && !preflight.headers().contains_key("access-control-allow-origin"));
        assert_eq!(console.post(&console.secret, &[("origin", &console.url)], "overview", &json!({})).0, 200);
        assert!(!console.server.log().contains(&console.secret[1..]));
    }
    home.line("stat soul://ada/new.md").fails("note_not_found");
}

#[test]
fn the_page_has_a_strict_policy_and_nothing_of_the_home() {
    let home = Scratch::with_ada();
    let console = Console::start(&home);
    let assets = fs::read_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/crates/server/src/console/assets")).unwrap();
    for file in assets.map(|it| it.unwrap().path()).filter(|it| it.extension().unwrap() != "ts") {
        let path = format!("/console/{}", file.file_name().unwrap().display()).replace("console/index.html", "");
        let response = console.send("GET", &path, &[], "");
        assert_eq!(*response.body(), fs::read_to_string(&file).unwrap(), "{path}");
        let policy = response.headers()["content-security-policy"].to_str().unwrap();
        let sources = policy.split(';').flat_map(|rule| rule.split_whitespace().skip(1));
        assert!(sources.into_iter().all(|it| ["'none'", "'self'", "'script'"].contains(&it)), "{policy}");
        assert!(policy.starts_with("default-src 'none'") && policy.contains("frame-ancestors 'none'"), "{policy}");
    }
    for path in ["/v1/vaults", "/console/api/overview", "/console/../record.toml"] {
        let bearer = format!("Bearer {}", console.secret);
        assert_eq!(console.send("GET", path, &[("authorization", &bearer)], "").status(), 404, "{path}");
    }
}

#[test]
fn a_link_signs_in_once_and_the_browser_gets_its_own() {
    let home = Scratch::with_ada();
    let browser = home.put("browser", "#!/bin/sh\necho \"$1\" > opened\n");
    fs::set_permissions(&browser, fs::Permissions::from_mode(0o755)).unwrap();
    let mut command = home.command(&["console"]);
    command.env("BROWSER", browser);
    let server = Served::running(&home, command);
    let opened = (0..1000).find_map(|_| {
        std::thread::sleep(Duration::from_millis(10));
        fs::read_to_string(home.path("opened")).ok().filter(|link| link.ends_with('\n'))
    });
    let links = [server.url.clone(), opened.unwrap()];
    let console = Console { url: links[0].split_once("/#").unwrap().0.to_owned(), server, secret: String::new() };
    assert!(console.url.starts_with("http://127.0.0.1:"));
    for pass in links.iter().map(|link| link.trim().split_once("#pass=").unwrap().1) {
        let status = |secret, name| console.post(secret, &[], name, &json!({})).0;
        assert_eq!(status(pass, "overview"), 401);
        let signed_in = console.post(pass, &[], "sign-in", &json!({})).1;
        let key = signed_in["key"].as_str().unwrap();
        assert_eq!([status(key, "overview"), status(pass, "sign-in"), status(key, "sign-in")], [200, 401, 401]);
        assert!(!console.server.log().contains(pass));
    }
}

#[test]
fn a_server_takes_only_a_live_token_with_full_rights_and_the_hosts_it_was_given() {
    let home = Scratch::with_ada();
    let console = Console::served(&home, &["--console-host", "desk.example"]);
    let scoped = home.token("agent --write ada");
    for name in endpoints() {
        assert_eq!(console.post(&scoped, &[], name, &new_note()).0, 403, "{name}");
    }
    let proxied = [("host", "desk.example"), ("origin", "https://desk.example")];
    assert_eq!(console.post(&console.secret, &proxied, "save", &new_note()).0, 200);
    assert_eq!(home.line("history soul://ada/new.md --json").json()["entries"][0]["token"], "owner");
    home.line("token revoke owner").ok();
    console.fails("overview", json!({}), "unauthorized");
    assert!(console.server.log().contains(" owner POST /console/save 200 "), "{}", console.server.log());
}

#[test]
fn an_agent_must_ask_before_it_starts_a_console_whatever_the_policy_allows() {
    let home = Scratch::with_ada();
    home.put("home/policy.toml", "default = \"allow\"\n[shell]\nallow = [\"*\"]\n");
    let verdict = |command| home.run(&["check", "--json", "--shell", command]).json()["verdict"].take();
    assert_eq!(verdict("soulfs vaults"), "allow");
    for command in [
        "soulfs console",
        "soulfs --json --actor kim console --no-open > link &",
        "BROWSER=echo nohup /usr/local/bin/soulfs console",
        "link=$(timeout 9 soulfs console --no-open)",
        "sh -c 'soulfs serve'",
        "soulfs token create mine --all",
    ] {
        assert_eq!(verdict(command), "ask", "{command}");
    }
}
