//! A database's URL, variables and password file mean what they do to psql.

use std::fs::{self, Permissions};
use std::os::unix::fs::PermissionsExt;

use soulfs_contract::Cluster;

use super::served::{CLUSTER, private_authority};
use crate::support::{Ran, Scratch};

#[test]
#[ignore = "needs PostgreSQL"]
fn the_variables_and_the_password_file_are_read_once_at_connecting() {
    let (url, home) = (CLUSTER.database(), Scratch::new());
    let (port, database) = url.rsplit_once(':').unwrap().1.split_once('/').unwrap();
    let lines = format!("*:1:*:*:wrong\n127.0.0.1:{port}:{database}:soulfs:{}\n", Cluster::PASSWORD);
    let file = home.put(".pgpass", lines);
    let connect = |variable: &str, value: &std::path::Path| {
        let typed = "postgres://127.0.0.1?sslmode=allow&gssencmode=disable&client_encoding=UTF8";
        let mut command = home.command(&["store", "connect", typed]);
        command.envs([("PGPORT", port), ("PGUSER", "soulfs"), ("PGDATABASE", database)]).env(variable, value);
        Ran::of(command, b"")
    };
    fs::set_permissions(&file, Permissions::from_mode(0o644)).unwrap();
    let passed_over = connect("PGPASSFILE", &file);
    assert!(passed_over.status == Some(1) && passed_over.stderr.contains("chmod 600"), "{passed_over:?}");
    fs::set_permissions(&file, Permissions::from_mode(0o600)).unwrap();
    connect("PGPASSFILE", &file).ok();
    connect("HOME", &home.path("")).ok();

    fs::remove_file(file).unwrap();
    home.line("init ada").ok();
    assert_eq!(Scratch::connected(&url, "").digest(), home.digest());
}

#[test]
#[ignore = "needs PostgreSQL"]
fn verify_ca_checks_the_authority_and_not_the_name() {
    let (cluster, [authority, certificate, key]) = (Cluster::start(&std::env::temp_dir()), private_authority());
    // The certificate names only the address.
    let (url, home) = (cluster.database().replace("127.0.0.1", "localhost"), Scratch::new());
    cluster.use_tls(&certificate, &key);
    home.put("ca.pem", authority);
    home.put("other.pem", &private_authority()[0]);
    let connect = |options: &str| home.line(&format!("store connect {url}?{options}"));
    assert!(connect("sslmode=verify-full&sslrootcert=ca.pem").fails("backend_unavailable").contains("host name"));
    for untrusted in ["sslmode=verify-ca", "sslmode=verify-ca&sslrootcert=other.pem"] {
        assert!(connect(untrusted).fails("backend_unavailable").contains("--ca"));
    }
    connect("sslmode=verify-ca&sslrootcert=ca.pem").ok();
    home.line("init ada").ok();

    let mut by_system =
        home.command(&["store", "connect", &(url.replace("localhost", "127.0.0.1") + "?sslmode=require")]);
    by_system.env("SSL_CERT_FILE", home.path("ca.pem"));
    Ran::of(by_system, b"").ok();
}
