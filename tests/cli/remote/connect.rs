//! A second machine: connecting, and working as on the first.

use std::fs;

use super::proxy::{Fault, Proxy};
use super::served::{Served, private_authority};
use crate::support::{ADA, Scratch};

#[test]
fn an_identity_loads_in_one_round_trip_with_the_servers_doctrine_and_old_roots() {
    let home = Scratch::with_soul("delta", &[("MEMORY.md", "\u{feff}See /old/ada/a.md and /old/b.md\r\n")]);
    home.replace_in_record("legacy_roots = []", "legacy_roots = [\"/old\"]");
    home.replace_in_record("\"shared\"", "\"house\"");
    home.line("init ada").ok();
    let (token, server) = (home.token("laptop --write ada"), Served::start(&home));
    let proxy = Proxy::to(&[server.address()]);
    let client = Scratch::connected(&format!("{}/", proxy.url), &format!("{token}\r\n"));
    proxy.inject(&[Fault::None]);
    assert_eq!(client.digest(), home.digest());
    assert_eq!(proxy.state.lock().unwrap().seen.len(), 1);
    let bundle = client.line("bundle").ok();
    assert!(bundle.contains("See soul://ada/a.md") && bundle.contains("soul://house/instructions.md"), "{bundle}");
}

#[test]
fn the_everyday_commands_answer_as_they_do_on_the_server() {
    let home = Scratch::new();
    let (token, server) = (home.token("laptop --all"), Served::start(&home));
    let client = Scratch::connected(&server.url, &token);
    client.run(&["init", "ada", "--from", ADA]).ok();
    client.feed(&["write", "soul://ada/a b/50% ?#&+.md"], [0xff, 0]).ok();
    client.run(&["sh", "--soul", "ada", "-c", "cd /soul/ada && mkdir new && mv review/checklist.md new/"]).ok();
    home.put("home/store/notes/ada/MEMORY.md", "edited by hand\n");
    home.put("home/store/notes/ada/Ada.md", "---\nload: [\n---\n");
    for line in ["vaults", "ls soul://ada", "grep -i ada soul://ada", "history soul://ada/MEMORY.md", "events ada"] {
        assert_eq!(client.line(line).ok(), home.line(line).ok(), "{line}");
    }
    for line in ["held list --json", "probe --json", "read soul://ada/memory.md --json"] {
        assert_eq!(client.line(line).text(), home.line(line).text(), "{line}");
    }
    assert_eq!(client.exported("ada"), home.exported("ada"));
    assert!(client.line("read soul://ada/Ada.md").stderr.contains("is held"));
    client.line("held discard --all").fails("unsupported");
    client.line("status").ok();
    assert!(client.line("doctor").stderr.contains("on the server"));
    client.line("doctor --repair").fails("unsupported");
    client.run(&["import", ADA, "copy", "--attachments"]).fails("unsupported");
}

#[test]
fn connecting_hides_local_notes_only_when_forced_and_a_running_process_follows() {
    let (home, client) = (Scratch::with_ada(), Scratch::with_soul("delta", &[("mine.md", "mine")]));
    let (token, server, running) = (home.token("laptop --all"), Served::start(&home), client.door());
    let reading = client.door();
    let record = || fs::read_to_string(client.path("home/record.toml")).unwrap();
    let before = record();
    client.with_token(&token, &["store", "connect", &server.url]).fails("invalid_config");
    client.with_token("wrong", &["store", "connect", &server.url, "--force"]).fails("unauthorized");
    client.with_token("", &["store", "connect", &server.url, "--force"]).fails("unauthorized");
    for url in [server.address(), "ftp://127.0.0.1", &format!("http://kim:{token}@{}", server.address())] {
        assert!(!client.with_token(&token, &["store", "connect", url]).fails("invalid_config").contains(&token));
    }
    assert_eq!(record(), before);
    client.with_token(&token, &["store", "connect", &server.url, "--force"]).ok();
    let change = soulfs_door::Change::put("soul://ada/new.md".parse().unwrap(), "new");
    running.vault().write_batch(&soulfs_door::Request::new("kim").unwrap(), &[change]).unwrap();
    assert_eq!(home.line("read soul://ada/new.md").ok(), "new");
    assert_eq!(reading.vault().history(&"soul://ada/new.md".parse().unwrap()).unwrap().len(), 1);
    assert_eq!(client.line("fence home/store/notes/ada/mine.md").ok(), "inside\n");

    client.with_token(&home.token("second --all"), &["store", "connect", &server.url]).ok();
    home.line("token revoke laptop").ok();
    assert_eq!(running.vault().vaults().unwrap().len(), 2);
    assert_eq!(record().matches("[[retired]]").count(), 1);
}

#[test]
fn notes_move_to_a_server_and_back_once_their_history_is_given_up() {
    let (home, client) = (Scratch::new(), Scratch::with_ada());
    let (token, server) = (home.token("laptop --all"), Served::start(&home));
    let (notes, digest) = (client.exported("ada"), client.digest());
    for to in [&server.url, "delta"] {
        client.with_token(&token, &["store", "migrate", "--to", to]).fails("unsupported_capability");
        client.with_token(&token, &["store", "migrate", "--to", to, "--drop-history"]).ok();
        assert_eq!([client.digest(), home.digest()], [digest.clone(), digest.clone()]);
    }
    assert_eq!(home.exported("ada"), notes);
    let other = Scratch::with_ada();
    other.with_token(&token, &["store", "migrate", "--to", &server.url, "--drop-history"]).fails("invalid_config");
}

#[test]
fn tls_is_verified_and_plain_http_stays_on_loopback() {
    let (home, client, [authority, certificate, key]) = (Scratch::with_ada(), Scratch::new(), private_authority());
    home.put("cert.pem", certificate);
    home.put("key.pem", key);
    client.put("ca.pem", format!("\u{feff}{}", authority.replace('\n', "\r\n")));
    client.put("other.pem", &private_authority()[0]);
    client.put("junk.pem", "junk");
    assert!(home.line("serve --listen 0.0.0.0:0").fails("invalid_config").contains("--allow-plain-http"));
    home.line("serve --listen 127.0.0.1:0 --tls-cert key.pem --tls-key cert.pem").fails("invalid_config");
    let (token, server) =
        (home.token("laptop --all"), Served::with(&home, &["--tls-cert=cert.pem", "--tls-key=key.pem"]));
    let connect = |options: &[&str]| client.with_token(&token, &[&["store", "connect", &server.url], options].concat());
    assert!(connect(&[]).fails("backend_unavailable").contains("--ca"));
    connect(&["--ca", "other.pem"]).fails("backend_unavailable");
    connect(&["--ca", "junk.pem"]).fails("invalid_config");
    connect(&["--ca", "ca.pem"]).ok();
    fs::remove_file(client.path("ca.pem")).unwrap();
    assert_eq!(client.digest(), home.digest());
}

#[test]
fn a_move_through_a_server_leaves_no_doctrine_or_old_root_behind_unsaid_and_revives_no_token() {
    let (home, client) = (Scratch::new(), Scratch::with_ada());
    let (all, server) = (home.token("laptop --all"), Served::start(&home));
    client.replace_in_record("legacy_roots = []", "legacy_roots = [\"/old\"]");
    client.token("earlier --all");
    let migrate = |to| client.with_token(&all, &["store", "migrate", "--to", to, "--drop-history"]);
    let moved = migrate(&server.url);
    assert!(moved.ok().contains("remote") && moved.stderr.contains("/old"), "{}", moved.stderr);
    client.with_token(&home.token("narrow --write ada"), &["store", "connect", &server.url]).ok();
    assert!(migrate("delta").fails("unauthorized").contains("doctrine"));
    client.with_token(&all, &["store", "connect", &server.url]).ok();
    assert_eq!(migrate("delta").stderr, "");
    assert_eq!(client.line("token list").ok(), "");
}

#[test]
fn a_secret_in_the_wrong_place_is_not_repeated() {
    for line in [
        "store migrate postgres://kim:hunter2@127.0.0.1:1/souls",
        "init ada --store postgres://127.0.0.1:1/souls?password=hunter2",
        "store postgres://kim:hunter2@127.0.0.1:1/souls",
        "store connect http://127.0.0.1:1 soulfs_hunter2",
    ] {
        let ran = Scratch::new().line(line);
        assert!(ran.status == Some(2) && !ran.stderr.contains("hunter2"), "{ran:?}");
    }
}
