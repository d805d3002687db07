//! The Node scripts in `tests/peers`, which need `npm ci` there first.

use std::process::Command;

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
