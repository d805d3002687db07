//! What programs and people rely on, kept as text so that each change to it shows in a diff. See `docs/testing.md`.

mod command_page;
mod shapes;

use std::fs;
use std::path::Path;

use serde_json::{Value, json};
use similar::TextDiff;

use crate::conventions::commands;
use crate::mcp::client::Client;
use crate::remote::served::Served;
use crate::support::Scratch;

#[track_caller]
fn assert_kept(name: &str, now: &str) {
    assert_kept_at(&format!("tests/snapshots/{name}"), now);
}

/// Holds the file at `path`, from the root of the repository, to the text `now`.
#[track_caller]
fn assert_kept_at(path: &str, now: &str) {
    let file = Path::new(env!("CARGO_MANIFEST_DIR")).join(path);
    if std::env::var_os("UPDATE_SNAPSHOTS").is_some_and(|value| value == "1") {
        return fs::write(file, now).unwrap();
    }
    let kept = fs::read_to_string(file).unwrap();
    assert!(
        kept == now,
        "{}\nIf that is meant: UPDATE_SNAPSHOTS=1 cargo test --workspace --test cli snapshots",
        TextDiff::from_lines(kept.as_str(), now).unified_diff().header(path, "now")
    );
}

#[test]
fn help() {
    let scratch = Scratch::new();
    let lines = commands(&scratch, "").into_iter().map(|command| format!("{command} --help"));
    let shown = |line: String| format!("$ soulfs {line}\n{}", scratch.line(&line).ok());
    assert_kept("help.txt", &Vec::from_iter(["--help".to_owned()].into_iter().chain(lines).map(shown)).join("\n"));
}

#[test]
fn mcp_tools() {
    let scratch = Scratch::with_ada();
    let [folder, vault] = ["work", "work --soul ada"]
        .map(|mounts| Client::start(&scratch, mounts).request("tools/list", json!({}))["result"]["tools"].take());
    let [folder, vault] = [&folder, &vault].map(|tools| tools.as_array().unwrap());
    let added = Vec::from_iter(vault.iter().filter(|tool| !folder.contains(tool)));
    assert!(folder.iter().all(|tool| vault.iter().any(|it| it["name"] == tool["name"])));
    let for_notes = Client::start(&scratch, "--soul ada").request("tools/list", json!({}))["result"]["tools"].take();
    let names = crate::fixtures::column(&for_notes, "name");
    let lists = json!({ "with a folder": folder, "with a vault too": added, "with only a vault": names });
    assert_kept("mcp-tools.json", &format!("{lists:#}\n"));
}

#[test]
fn openapi() {
    let scratch = Scratch::with_ada();
    let (_, document) = Served::start(&scratch).call(&scratch.token("reader --all"), "/v1/openapi.json", None);
    let mut document: Value = serde_json::from_str(&document).unwrap();
    assert_eq!(std::mem::replace(&mut document["info"]["version"], json!("VERSION")), env!("CARGO_PKG_VERSION"));
    assert_kept("openapi.json", &format!("{document:#}\n"));
}
