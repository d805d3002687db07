//! The scripts in `tests/console`, which need `npm ci` there first.

use std::process::Command;

use crate::remote::served::CLUSTER;
use crate::support::{ADA, BINARY, Ran};

fn run_scenarios(place: &[&str]) {
    let mut node = Command::new("node");
    node.arg(concat!(env!("CARGO_MANIFEST_DIR"), "/tests/console/console.test.mjs")).args([BINARY, ADA]).args(place);
    Ran::of(node, b"").ok();
}

#[test]
#[ignore = "needs Node and Chromium"]
fn the_owner_uses_every_view_in_chromium() {
    run_scenarios(&["console"]);
}

#[test]
#[ignore = "needs Node and Chromium"]
fn the_owner_uses_a_servers_console() {
    run_scenarios(&["serve"]);
}

#[test]
#[ignore = "needs Node and Chromium"]
fn the_owner_uses_the_console_on_a_remote_store() {
    run_scenarios(&["remote"]);
}

#[test]
#[ignore = "needs Node, Chromium and PostgreSQL"]
fn the_owner_uses_a_servers_console_on_postgresql() {
    run_scenarios(&["postgres", &CLUSTER.database()]);
}
