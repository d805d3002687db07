//! `redact`: after a day on which a key has reached every place that soulfs keeps, no byte of it is left.

use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};

use serde_json::json;

use super::secrets::KEY;
use super::user::User;
use crate::mcp::client::Client;
use crate::remote::served::{CLUSTER, Served};
use crate::support::{ADA, Ran, Scratch};

const MEMORY: &str = "soul://ada/MEMORY.md";

fn files_below(dir: &Path) -> Vec<PathBuf> {
    let paths = fs::read_dir(dir).unwrap().map(|entry| entry.unwrap().path()).filter(|path| !path.is_symlink());
    paths
        .flat_map(|path| if path.is_dir() { files_below(&path) } else { vec![path] })
        .filter(|path| path.is_file())
        .collect()
}

fn holds(bytes: &[u8], text: &str) -> bool {
    // The index has words in lower case, and a log may have only a text's start.
    String::from_utf8_lossy(bytes).to_lowercase().contains(&text[4..16].to_lowercase())
}

impl Scratch {
    fn tool(&self, program: &str, args: &[&str]) -> Vec<u8> {
        let mut command = self.program(program);
        command.env("PATH", std::env::var_os("PATH").unwrap()).args(args);
        let ran = Ran::of(command, b"");
        ran.ok();
        ran.stdout
    }

    /// The files of the home that hold `text` in their names or bytes, with git's objects and the histories unpacked.
    pub(crate) fn traces_of(&self, text: &str) -> BTreeSet<String> {
        const UNPACK: &str = "import sqlite3, sys, zlib
for size, data in sqlite3.connect(sys.argv[1]).execute('select size, data from contents'):
    sys.stdout.buffer.write(data if size == len(data) else zlib.decompress(data, -15))";
        let mut traces = BTreeSet::new();
        for file in files_below(&self.home()) {
            let (name, folder) = (file.strip_prefix(self.home()).unwrap().to_str().unwrap(), file.parent().unwrap());
            let mut bytes = [name.as_bytes(), &fs::read(&file).unwrap()].concat();
            if name.ends_with(".git/HEAD") {
                let git = |args: &[&str]| self.tool("git", &[&["--git-dir", folder.to_str().unwrap()], args].concat());
                git(&["fsck", "--strict"]);
                bytes.extend(git(&["cat-file", "--batch-all-objects", "--batch"]));
            } else if name.ends_with("history.db") {
                self.tool("cp", &["-RT", folder.to_str().unwrap(), "copy"]);
                bytes.extend(self.tool("python3", &["-c", UNPACK, "copy/history.db"]));
                fs::remove_dir_all(self.path("copy")).unwrap();
            }
            if holds(&bytes, text) {
                traces.insert(name.to_owned());
            }
        }
        traces
    }

    /// Saves the key in a note that then grows, in one that is deleted, in a name and in a message.
    fn leak(&self) {
        let filler: String = (0..300).map(|line| format!("- Line {line} of a long memory.\n")).collect();
        self.feed(&["append", MEMORY, "-m", &format!("save {KEY}")], format!("{filler}- The token is {KEY}.\n")).ok();
        for number in 0..3 {
            self.feed(&["append", MEMORY, "--request-id", &format!("later-{number}")], format!("- Later {number}.\n"))
                .ok();
        }
        self.feed(&["write", "soul://ada/gone.md"], KEY).ok();
        self.run(&["rm", "soul://ada/gone.md"]).ok();
        self.feed(&["write", &format!("soul://ada/{KEY}.md")], "Named badly.\n").ok();
        self.run(&["search", "token"]).ok();
        self.run(&["card"]).ok();
    }

    /// The rest of the history is as it was, and can be built on.
    fn assert_history_works(&self) {
        assert!(
            self.run(&["read", MEMORY])
                .ok()
                .ends_with("- The token is (redacted).\n- Later 0.\n- Later 1.\n- Later 2.\n")
        );
        assert_eq!(self.run(&["read", "soul://ada/(redacted).md"]).ok(), "Named badly.\n");
        for entry in self.run(&["history", MEMORY, "--json"]).json()["entries"].as_array().unwrap() {
            self.run(&["read", MEMORY, "--rev", entry["revision"].as_str().unwrap()]).ok();
        }
        self.run(&["undo", "ada", "--request", "later-1"]).ok();
        assert!(self.run(&["read", MEMORY]).ok().ends_with("- Later 0.\n- Later 2.\n"));
        assert!(self.run(&["search", "token"]).ok().contains("(redacted)"));
        assert!(!self.run(&["doctor"]).stderr.contains("retired"));
        self.run(&["doctor"]).ok();
    }
}

#[test]
#[ignore = "needs git and Python"]
fn no_place_in_the_home_keeps_a_trace() {
    let user = User::of(Scratch::with_ada()).with_own_files();
    user.soulfs("setup --yes").ok();
    user.leak();
    user.run(&["seal", "--label", "before"]).ok();
    user.run(&["store", "migrate", "--to", "delta", "--store-dir", &user.text("home/second")]).ok();
    // A change that was discarded, one that is still held, an attachment, and what a repair set aside.
    let identity = user.read("home/second/notes/ada/Ada.md");
    user.put("home/second/notes/ada/Ada.md", format!("---\nload: [\n---\n{KEY}"));
    user.run(&["held", "discard", "--all"]).ok();
    user.run(&["seal"]).ok();
    fs::write(user.path("home/second/state.db"), "damaged").unwrap();
    user.run(&["doctor", "--repair"]).ok();
    user.put("home/second/notes/ada/list.txt", KEY);
    user.put("home/second/notes/shared/instructions.md", format!("---\nload: [\n---\n{KEY}"));
    user.feed(&["append", "soul://ada/Ada.md"], KEY).ok();
    user.feed(&["write", "soul://ada/Ada.md", "--force"], identity).ok();
    // A project's history, a question to the owner, and the gate's log.
    let padding = "seq 200 > config";
    user.agent_runs("codex", &format!("{padding}; echo {KEY} >> config"));
    user.agent_runs("codex", &format!("{padding}; echo fixed >> config"));
    user.policy("[shell]\nask = ['curl *']\n");
    for before in ["", &"x".repeat(270)] {
        user.hook("codex", &user.shell_call("codex", &format!("curl {before} -H {KEY}"))).ok();
    }
    user.starts_in("codex", "project", "startup").ok();
    user.run(&["search", "token"]).ok();
    let mut running = Client::start(&user, "--soul ada");
    running.read(MEMORY);
    running.ok("bash", json!({ "command": "true" }));

    let before = Vec::from_iter(user.traces_of(KEY)).join("\n");
    for place in [
        "bundles/",
        "history.db",
        "gate/approvals.json",
        "gate/decisions.jsonl",
        "retired/",
        "store/notes/",
        "store/history.git/",
        "store/index/",
        "second/notes/",
        "second/history.git/",
        "second/state.db",
        "second/held/",
        "second/work/",
        "second/index/",
        "second/damaged/",
        "list.txt",
    ] {
        assert!(before.contains(place), "the day has not reached {place}:\n{before}");
    }
    let shown = user.feed(&["redact", "--dry-run"], KEY).ok();
    assert!(shown.contains("soul://ada/gone.md: 1 earlier revision") && !shown.contains(KEY), "{shown}");
    assert!(user.run(&["read", MEMORY]).ok().contains(KEY));

    let told = user.feed(&["redact"], format!("{KEY}\n")).ok();
    assert!(told.contains("backups") && !told.contains(KEY), "{told}");
    assert_eq!(user.traces_of(KEY), BTreeSet::new());
    assert!(user.feed(&["redact"], KEY).ok().contains("occurs nowhere"));
    assert!(running.read(MEMORY).contains("The token is (redacted)."));
    user.tool("git", &["--git-dir", "home/second/history.git", "show", "before:ada/MEMORY.md"]);
    assert_eq!(user.soulfs("approvals --json").json()["approvals"].as_array().unwrap().len(), 2);
    user.soulfs("undo . --request 2").ok();
    assert!(user.read("project/config").ends_with("200\n(redacted)\n"));
    user.run(&["held", "discard", "--all"]).ok();
    user.assert_history_works();
    user.run(&["store", "migrate", "--to", "delta", "--store-dir", "third"]).ok();

    // A new part of the home must get its row in the manual, and then a test of `soulfs-upkeep` asks what becomes of it.
    let manual = include_str!("../../../docs/home.md");
    for entry in fs::read_dir(user.home()).unwrap().map(|entry| entry.unwrap().file_name().into_string().unwrap()) {
        let is_listed = [format!("`{entry}`"), format!("`{entry}/`")].iter().any(|name| manual.contains(name));
        assert!(is_listed || entry == "second", "docs/home.md lacks {entry}");
    }
}

#[test]
#[ignore = "needs git and Python"]
fn a_note_is_erased_under_every_name_that_it_has_had() {
    let user = User::of(Scratch::with_ada());
    let (first, second) =
        ("My diagnosis is zygomycosis, says the clinic.\n", "The clinic prescribes xylometazoline daily.\n");
    user.feed(&["write", "soul://ada/core/health.md"], first).ok();
    user.run(&["card"]).ok();
    user.run(&["mv", "soul://ada/core/health.md", "soul://ada/private.md"]).ok();
    user.feed(&["append", "soul://ada/private.md"], second).ok();
    user.feed(&["write", "soul://ada/core/health.md"], "Another note in its old place.\n").ok();
    user.feed(&["write", "soul://ada/copy.md"], format!("# Copy\n- {second}")).ok();
    user.run(&["store", "migrate", "--to", "folder", "--drop-history"]).ok();

    let told = user.run(&["redact", "soul://ada/private.md"]).ok();
    assert!(told.contains("soul://ada/copy.md: it shares a line"), "{told}");
    assert_eq!(user.traces_of("    zygomycosis,"), BTreeSet::new());
    assert_eq!(user.run(&["read", "soul://ada/private.md"]).ok(), "(redacted)\n");
    assert_eq!(user.run(&["read", "soul://ada/core/health.md"]).ok(), "Another note in its old place.\n");
    assert_eq!(user.run(&["doctor"]).stderr, "");
}

#[test]
fn a_projects_own_file_is_named_and_no_undo_writes_the_marker_over_it() {
    let user = User::of(Scratch::with_ada());
    user.sh(&format!("echo {KEY} > config"));
    user.agent_runs("codex", "echo more >> config");
    let told = user.feed(&["redact"], KEY).ok();
    assert!(told.contains("project/config: a project's own file"), "{told}");
    user.soulfs("undo . --last");
    assert!(user.read("project/config").starts_with(KEY));
}

#[test]
fn only_the_owner_can_run_it() {
    let user = User::of(Scratch::with_ada());
    assert_ne!(
        user.verdict("claude-code", &user.shell_call("claude-code", "soulfs redact soul://ada/MEMORY.md")),
        "pass"
    );
    user.as_codex("redact soul://ada/MEMORY.md").fails("denied");
    user.as_codex("vault remove ada --yes").fails("denied");
    assert!(!user.run(&["redact", KEY]).fails("invalid_note_id").contains(KEY));
    user.feed(&["redact"], "abc").fails("invalid_pattern");

    let (token, server) = (user.token("laptop --write ada"), Served::start(&user));
    Scratch::connected(&server.url, &token).feed(&["redact"], "south gauge").fails("unauthorized");
}

#[test]
#[ignore = "needs git and Python"]
fn through_a_server_each_client_drops_its_copies() {
    let machine = Scratch::with_ada();
    let (token, server) = (machine.token("laptop --all"), Served::start(&machine));
    let [owner, other] = [(); 2].map(|()| Scratch::connected(&server.url, &token));
    owner.leak();
    other.run(&["card"]).ok();
    assert_ne!(other.traces_of(KEY), BTreeSet::new());
    assert!(owner.feed(&["redact"], KEY).ok().contains("on the server: soul://ada/MEMORY.md"));
    other.run(&["vaults"]).ok();
    assert_eq!([&machine, &owner, &other].map(|home| home.traces_of(KEY).len()), [0; 3]);
    assert!(!server.log().contains(KEY));
    owner.assert_history_works();
}

#[test]
#[ignore = "needs PostgreSQL, git and Python"]
fn on_postgres_no_dump_and_no_other_home_keeps_a_trace() {
    let url = CLUSTER.database();
    let [owner, other] = [(); 2].map(|()| Scratch::connected(&url, ""));
    owner.run(&["init", "ada", "--from", ADA]).ok();
    owner.leak();
    other.run(&["search", "token"]).ok();
    let dump = || {
        let mut command = CLUSTER.program("pg_dump");
        command.arg(&url);
        Ran::of(command, b"").ok()
    };
    let is_dumped = || dump().contains(KEY) || dump().contains(&hex::encode(&KEY[4..16]));
    assert!(is_dumped() && !other.traces_of(KEY).is_empty());
    assert!(owner.feed(&["redact"], KEY).ok().contains("write-ahead log"));
    other.run(&["vaults"]).ok();
    assert!(!is_dumped());
    assert_eq!([&owner, &other].map(|home| home.traces_of(KEY).len()), [0; 2]);
    owner.assert_history_works();
    owner.run(&["store", "migrate", "--to", "delta"]).ok();
}
