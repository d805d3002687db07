//! A crate uses only crates on lower floors.

use std::path::Path;
use std::process::Command;

use serde_json::Value;

use crate::fixtures::files_below;
use crate::support::{Ran, Scratch};

/// From the ground up, by folder name; `soulfs` is the binary.
const FLOORS: [&[&str]; 10] = [
    &["vfs", "rules", "shell", "confine", "platform"],
    &["vault", "host", "script"],
    &["links", "harness"],
    &["stores", "bundle", "search", "gate"],
    &["operations", "changes", "sync"],
    &["home"],
    &["upkeep", "workspace", "exec", "memory"],
    &["door"],
    &["mcp", "hook", "server"],
    &["soulfs"],
];
const TEST_ONLY: [&str; 3] = ["contract", "bench", "fuzz"];

fn short_name(package: &Value) -> &str {
    package["name"].as_str().unwrap().trim_start_matches("soulfs-")
}

fn floor(name: &str) -> usize {
    FLOORS.iter().position(|floor| floor.contains(&name)).unwrap_or_else(|| panic!("give the crate {name} a floor"))
}

#[test]
fn every_crate_keeps_to_its_floor() {
    let mut cargo = Command::new(env!("CARGO"));
    cargo.args(["metadata", "--format-version=1", "--no-deps", "--offline"]).current_dir(env!("CARGO_MANIFEST_DIR"));
    let metadata = Ran::of(cargo, b"").json();
    let packages = metadata["packages"].as_array().unwrap();
    assert!(packages.iter().any(|package| short_name(package) == "vfs"));
    for package in packages {
        // This list has every table: normal, dev, build, and those of any target.
        let (name, dependencies) = (short_name(package), package["dependencies"].as_array().unwrap());
        assert!(name != "vfs" || dependencies.is_empty(), "vfs may use only std: {dependencies:?}");
        if TEST_ONLY.contains(&name) {
            assert_eq!(package["publish"], serde_json::json!([]), "{name} must set `publish = false`");
            continue;
        }
        let own_floor = floor(name);
        for dependency in dependencies.iter().filter(|it| packages.iter().any(|ours| ours["name"] == it["name"])) {
            let used = short_name(dependency);
            let allowed = match TEST_ONLY.contains(&used) {
                true => dependency["kind"] == "dev" && own_floor > 0,
                false => floor(used) < own_floor,
            };
            assert!(allowed, "{name} may not use {used}");
        }
    }
}

#[test]
fn only_platform_and_confine_tell_systems_apart() {
    let root = Path::new(env!("CARGO_MANIFEST_DIR"));
    let others = FLOORS.iter().copied().flatten().filter(|name| !["platform", "confine"].contains(name));
    for folder in others.map(|name| if *name == "soulfs" { "src".to_owned() } else { format!("crates/{name}/src") }) {
        for (file, bytes) in files_below(&root.join(&folder)) {
            let text = String::from_utf8_lossy(&bytes);
            let mut conditions = text.lines().filter(|line| line.contains("target_os"));
            assert!(conditions.all(|line| line.contains("all(test, ")), "{folder}/{file}");
        }
    }
}

#[test]
fn rules_cannot_name_a_path() {
    let scratch = Scratch::new();
    for (name, bytes) in files_below(Path::new(concat!(env!("CARGO_MANIFEST_DIR"), "/crates/rules/src"))) {
        let addition = if name == "lib.rs" { "use std::path::Path;\n" } else { "" };
        scratch.put(&name, [&bytes, addition.as_bytes()].concat());
    }
    let mut rustc = Command::new(Path::new(env!("CARGO")).with_file_name("rustc"));
    rustc.args(["--edition=2024", "--crate-type=lib", "--emit=metadata", "--error-format=short", "lib.rs"]);
    rustc.current_dir(scratch.path(""));
    let refusal = Ran::of(rustc, b"").stderr;
    assert!(
        refusal.lines().any(|line| line.starts_with("lib.rs") && line.contains("error") && line.contains("`std`")),
        "{refusal}"
    );
}
