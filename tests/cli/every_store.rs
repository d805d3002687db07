//! The MCP and hook tests, on every kind of store.
//!
//! Those tests keep their notes in [the store under test](store_under_test), which is the default one. Each test here
//! runs them again, in a process of their own, on another.

use std::path::Path;
use std::process::Command;

use crate::remote::served::{CLUSTER, Served};
use crate::support::{ADA, Ran, Scratch};

const VARIABLE: &str = "SOULFS_TEST_STORE";

/// The tests that touch notes.
const TESTS: [&str; 14] = [
    "mcp::",
    "vaults::",
    "links::dialects::",
    "harness::secrets::",
    "harness::setup::",
    "start_files::",
    "harness::memory::",
    "parts::",
    "harness::denied_notes::",
    "harness::start::",
    "harness::payloads::each_start",
    "bundle_is_allowed",
    "gives_the_gate_its_soul",
    "harness::doctor::a_sound",
];
/// Those among them that touch none.
const WITHOUT_NOTES: [&str; 3] =
    ["mcp::roots::", "the_server_outlives_any_script", "a_pipe_a_link_loop_and_a_huge_file"];
/// Those whose scripts change several notes at once, which a folder store refuses.
const NEED_BATCHES: [&str; 2] = ["a_script_waits_for_one_approval_and_is_then_applied_once", "dialects::a_move"];

/// `delta`, `folder`, `postgres` or `remote`.
pub(crate) fn store_under_test() -> String {
    std::env::var(VARIABLE).unwrap_or_else(|_| "delta".to_owned())
}

/// Whether the store under test keeps history and takes several changes in one batch.
pub(crate) fn is_versioned() -> bool {
    store_under_test() != "folder"
}

impl Scratch {
    /// The soul `ada` in the store under test, made from these files.
    pub(crate) fn with_notes(files: &[(&str, &str)]) -> Self {
        Self::with_source(files).with_ada_in("home", Path::new("src"))
    }

    /// The example soul in the store under test.
    pub(crate) fn with_example() -> Self {
        Self::new().with_ada_in("home", Path::new(ADA))
    }

    /// Makes the folder `home` a home on the store under test, and imports `ada` from `source`.
    pub(crate) fn with_ada_in(mut self, home: &str, source: &Path) -> Self {
        let (store, mut token) = (store_under_test(), String::new());
        let url = match store.as_str() {
            "postgres" => Some(CLUSTER.database()),
            "remote" => {
                let machine = Self::new();
                token = machine.token("laptop --all");
                let server = Served::start(&machine);
                Some(self.server.insert(Box::new((server, machine))).0.url.clone())
            }
            _ => None,
        };
        let run = |args: &[&str]| {
            let mut command = self.program(crate::support::BINARY);
            command.env("SOULFS_TOKEN", &token).args(["--home", home]).args(args);
            Ran::of(command, b"").ok();
        };
        let init = ["init", "ada", "--from", source.to_str().unwrap()];
        match url {
            Some(url) => {
                run(&["store", "connect", &url]);
                run(&init);
            }
            None => run(&[&init[..], &["--store", &store]].concat()),
        }
        self
    }
}

fn run_on(store: &str, skipped: &[&str]) {
    let mut command = Command::new(std::env::current_exe().unwrap());
    command
        .env(VARIABLE, store)
        .args(TESTS)
        .args(WITHOUT_NOTES.iter().chain(skipped).flat_map(|name| ["--skip", name]));
    let report = Ran::of(command, b"").ok();
    for name in TESTS {
        assert!(report.lines().any(|line| line.contains(name) && line.ends_with("ok")), "no test {name} ran");
    }
}

#[test]
fn the_agents_tests_pass_on_a_folder_store() {
    run_on("folder", &NEED_BATCHES);
}

#[test]
fn the_agents_tests_pass_through_a_server() {
    run_on("remote", &[]);
}

#[test]
#[ignore = "needs PostgreSQL"]
fn the_agents_tests_pass_on_postgres() {
    run_on("postgres", &[]);
}
