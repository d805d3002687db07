//! The Node scripts in `tests/peers`, which need `npm ci` there first.

use std::process::Command;

use crate::remote::served::Served;
use crate::support::{ADA, BINARY, Ran, Scratch};

fn run(script: &str) {
    let scratch = Scratch::new();
    let mut node = Command::new("node");
    node.arg(format!("{}/tests/peers/{script}", env!("CARGO_MANIFEST_DIR"))).arg(BINARY).arg(scratch.path("")).arg(ADA);
    Ran::of(node, b"").ok();
}

#[test]
#[ignore = "needs Node"]
fn the_official_client_drives_every_tool() {
    run("every-tool.mjs");
}

#[test]
#[ignore = "needs Node"]
fn ordinary_calls_get_the_replies_of_the_replaced_server() {
    run("differential.mjs");
}

/// Runs a script against `/mcp` of a new server, with the harnesses' Node: Debian's is too old for the conformance suite.
fn run_over_http(script: &str) {
    let home = Scratch::with_ada();
    let (token, server) = (home.token("cloud --write ada"), Served::start(&home));
    let tests = concat!(env!("CARGO_MANIFEST_DIR"), "/tests");
    let mut node = home.program(format!("{tests}/harnesses/node/bin/node"));
    node.arg(format!("{tests}/peers/{script}")).arg(format!("{}/mcp", server.url)).env("SOULFS_TOKEN", token);
    Ran::of(node, b"").ok();
}

#[test]
#[ignore = "needs Node"]
fn the_official_clients_drive_every_tool_over_http() {
    run_over_http("over-http.mjs");
}

#[test]
#[ignore = "needs Node"]
fn the_general_conformance_scenarios_pass_over_http() {
    run_over_http("conformance.mjs");
}
