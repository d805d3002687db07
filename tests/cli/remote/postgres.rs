//! The PostgreSQL store, beyond the behaviour suite.

use std::thread;

use soulfs_contract::Cluster;

use super::served::{CLUSTER, Served, private_authority};
use crate::fixtures::files_below;
use crate::support::{ADA, Ran, Scratch};

#[test]
#[ignore = "needs PostgreSQL"]
fn an_identity_has_the_same_digest_on_all_four_stores() {
    let homes = [Scratch::new(), Scratch::new(), Scratch::connected(&CLUSTER.database(), "")];
    for (home, options) in homes.iter().zip([&["--store=folder"][..], &[], &[]]) {
        home.run(&[&["init", "ada", "--from", ADA], options].concat()).ok();
    }
    let (token, server) = (homes[2].token("laptop --read ada"), Served::start(&homes[2]));
    let client = Scratch::connected(&server.url, &token);
    for home in [&homes[1], &homes[2], &client] {
        assert_eq!(home.line("probe").ok(), homes[0].line("probe").ok());
    }
}

#[test]
#[ignore = "needs PostgreSQL"]
fn delta_to_postgres_and_back_keeps_history_request_ids_and_tokens() {
    let (home, url) = (Scratch::with_ada(), CLUSTER.database());
    let ([kept, revoked], server) = (["kept --all", "revoked --all"].map(|it| home.token(it)), Served::start(&home));
    let client = Scratch::connected(&server.url, &kept);
    let append = ["append", "soul://ada/it's; --.md", "--request-id", "once'", "-m", "why\n\\é", "--json"];
    let first = client.feed(&append, [0xff, 0, b'\n']).json();
    home.line("mv soul://ada/MEMORY.md soul://ada/old.md --request-id moved").ok();
    home.line("undo ada --request moved").ok();
    home.line("seal --label spring").ok();
    let past = || {
        let lines = ["events ada --json", "events shared --json", "history soul://ada/MEMORY.md --json", "bundle"];
        lines.map(|line| client.line(line).ok())
    };
    for to in [&url, "delta"] {
        let before = past();
        let moved = home.run(&["store", "migrate", "--to", to]);
        assert_eq!(moved.stderr.contains("spring"), to == url, "{}{}", moved.ok(), moved.stderr);
        assert_eq!(past(), before);
        assert_eq!(home.line("seal").ok().contains("git"), to == "delta");
        let again = client.feed(&append, [0xff, 0, b'\n']).json();
        assert_eq!((&again["replayed"], &again["seq"]), (&true.into(), &first["seq"]));
        assert_eq!(client.line("undo ada --request moved").ok(), "nothing to change\n");
        client.feed(&["append", "soul://ada/MEMORY.md"], "- later\n").ok();
        if to == url {
            home.line("token revoke revoked").ok();
        }
        assert_eq!(server.call(&revoked, "/v1/vaults", None).0, 401);
        home.line("doctor").ok();
    }
    assert_eq!(home.run(&["read", append[1]]).stdout, [0xff, 0, b'\n']);
    home.run(&["store", "migrate", "--to", &url]).fails("invalid_config");
}

#[test]
#[ignore = "needs PostgreSQL"]
fn no_write_is_lost_to_a_migration_in_either_direction() {
    let (home, url) = (Scratch::with_ada(), CLUSTER.database());
    let mut written = String::new();
    for to in [&url, "delta"] {
        thread::scope(|scope| {
            let migration = scope.spawn(|| home.run(&["store", "migrate", "--to", to]).ok());
            while !migration.is_finished() {
                let line = format!("{}\n", written.len());
                home.feed(&["append", "soul://ada/log.md"], &line).ok();
                written += &line;
            }
        });
    }
    assert_eq!(home.line("read soul://ada/log.md").ok(), written);
}

#[test]
#[ignore = "needs PostgreSQL"]
fn tls_is_verified_and_the_password_is_only_in_the_secrets() {
    let (cluster, [authority, certificate, key]) = (Cluster::start(&std::env::temp_dir()), private_authority());
    let (url, home) = (cluster.database(), Scratch::with_ada());
    cluster.use_tls(&certificate, &key);
    home.put("ca.pem", authority);
    let mut said = String::new();
    let mut run = |line: &str| {
        let ran = home.line(line);
        said += &(ran.text() + &ran.stderr);
        ran
    };
    run(&format!("store migrate --to {url}")).fails("unauthorized");
    run(&format!("store migrate --to {url}?sslmode=require")).fails("backend_unavailable");
    run(&format!("store migrate --to {} --ca ca.pem", url.replace("%23", "x"))).fails("unauthorized");
    run(&format!("store connect {}", url.replace(Cluster::ESCAPED_PASSWORD, Cluster::PASSWORD)))
        .fails("invalid_config");
    run(&format!("store migrate --to {url}?sslmode=verify-full&sslrootcert=ca.pem")).ok();
    assert_eq!(run("store show --json").json()["kind"], "postgres");
    run("card").ok();

    let other = Scratch::new();
    let mut connect =
        other.command(&["store", "connect", &url.replace(&format!(":{}", Cluster::ESCAPED_PASSWORD), "")]);
    connect.arg("--ca").arg(home.path("ca.pem")).env("PGPASSWORD", Cluster::PASSWORD);
    Ran::of(connect, b"").ok();
    assert_eq!(other.digest(), home.digest());

    cluster.control(&["stop"]);
    run("card").fails("backend_unavailable");
    assert!(!said.contains("hunter2"), "{said}");
    let files = files_below(&home.home());
    let holders: Vec<_> = files.iter().filter(|it| String::from_utf8_lossy(it.1).contains("hunter2")).collect();
    assert!(matches!(holders[..], [(name, _)] if name.starts_with("secrets")), "{holders:?}");
}

#[test]
#[ignore = "needs PostgreSQL"]
fn damage_and_a_newer_schema_are_refused_by_name() {
    let url = CLUSTER.database();
    let home = Scratch::connected(&url, "");
    home.line("init ada").ok();
    CLUSTER.sql(&url, "UPDATE soulfs.changes SET content = 'other' WHERE path = 'MEMORY.md'");
    for line in ["read soul://ada/MEMORY.md", "card", "doctor"] {
        assert!(home.line(line).fails("backend_unavailable").contains("damaged"));
    }
    CLUSTER.sql(&url, "UPDATE soulfs.format SET version = 3");
    home.line("vaults").fails("unsupported");
    Scratch::new().run(&["store", "connect", &url]).fails("unsupported");
    assert_eq!(CLUSTER.sql(&url, "SELECT version FROM soulfs.format"), "3\n");
}

#[test]
#[ignore = "needs PostgreSQL"]
fn a_dump_restores_into_a_working_store() {
    let urls = [CLUSTER.database(), CLUSTER.database()];
    let home = Scratch::connected(&urls[0], "");
    home.run(&["init", "ada", "--from", ADA]).ok();
    let dump = ["--schema", "soulfs", "--format", "custom", "--file", "souls.dump", &urls[0]];
    assert!(CLUSTER.program("pg_dump").args(dump).status().unwrap().success());
    assert!(CLUSTER.program("pg_restore").args(["--dbname", &urls[1], "souls.dump"]).status().unwrap().success());
    let restored = Scratch::connected(&urls[1], "");
    assert_eq!(restored.line("events ada").ok(), home.line("events ada").ok());
    restored.line("init kit").ok();
    restored.line("doctor").ok();
}

#[test]
#[ignore = "needs PostgreSQL"]
fn the_empty_batches_of_a_repair_move_to_postgres_and_back() {
    let (home, url) = (Scratch::with_ada(), CLUSTER.database());
    home.feed(&["append", "soul://ada/MEMORY.md"], "- unsealed\n").ok();
    std::fs::remove_file(home.path("home/store/state.db")).unwrap();
    home.line("doctor --repair").ok();
    home.feed(&["append", "soul://ada/MEMORY.md", "--request-id", "afterwards"], "- later\n").ok();
    let past = || ["events ada --json", "events shared --json", "search later"].map(|line| home.line(line).ok());
    let before = past();
    assert!(before[0].contains("lost with the damaged state") && before[0].contains("afterwards"), "{before:?}");
    for to in [&url, "delta"] {
        home.run(&["store", "migrate", "--to", to]).ok();
        assert_eq!(past(), before);
        home.line("doctor").ok();
        home.line("events ada --since 1").fails("invalid_range");
    }
    let direct = Scratch::connected(&url, "");
    direct.feed(&["write", "soul://ada/gone.md"], "x").ok();
    CLUSTER.sql(&url, "DELETE FROM soulfs.changes WHERE path = 'gone.md'");
    assert!(direct.line("doctor").fails("backend_unavailable").contains("come apart"));
}
