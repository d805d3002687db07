//! The script in `tests/console`, which needs `npm ci` there first.

use std::process::Command;

use crate::support::{ADA, BINARY, Ran};

#[test]
#[ignore = "needs Node and Chromium"]
fn the_owner_uses_every_view_in_chromium() {
    let mut node = Command::new("node");
    node.arg(concat!(env!("CARGO_MANIFEST_DIR"), "/tests/console/console.test.mjs")).args([BINARY, ADA]);
    Ran::of(node, b"").ok();
}
