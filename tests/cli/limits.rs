//! Each limit, just below and just above, under a cap on memory and time. The gate's and the number of arms are tried
//! in the same way beside their own tests.

use std::fs::{self, File};
use std::path::PathBuf;

use serde_json::json;

use crate::fixtures::{STORES, put_change};
use crate::mcp::client::Client;
use crate::support::Scratch;

const MIB: usize = 1 << 20;

impl Scratch {
    /// A file of zeros that takes no room.
    fn sparse(&self, relative: &str, bytes: usize) -> PathBuf {
        let file = self.put(relative, "");
        File::options().write(true).open(&file).unwrap().set_len(bytes as u64).unwrap();
        file
    }
}

#[test]
fn a_note_and_its_path_may_reach_their_limits_and_no_more() {
    for store in STORES {
        let scratch = Scratch::with_soul(store, &[]).capped(256);
        scratch.feed(&["write", "soul://ada/big.md"], vec![b'x'; 16 * MIB + 1]).fails("too_large");
        scratch.feed(&["write", "soul://ada/big.md"], vec![b'x'; 16 * MIB]).ok();
        scratch.feed(&["append", "soul://ada/big.md"], "x").fails("too_large");
        assert_eq!(scratch.line("stat soul://ada/big.md --json").json()["size"], 16 * MIB);
        scratch.sparse("src/huge.md", 16 * MIB + 1);
        assert!(scratch.line("import src box").fails("too_large").contains("huge.md"));

        let segment = |bytes: usize| format!("soul://ada/{}.md", "n".repeat(bytes - 3));
        let path = |bytes: usize| format!("soul://ada/{}{}.md", "folder789/".repeat(100), "n".repeat(bytes - 1003));
        for id in [segment(256), path(1025)] {
            assert_eq!(scratch.run(&["write", &id, "--json"]).fails_as_json("invalid_note_id")["cause"], "too_long");
        }
        // macOS opens no path as long as the longest id.
        for id in [Some(segment(255)), cfg!(target_os = "linux").then(|| path(1024))].iter().flatten() {
            scratch.feed(&["write", id], "fits").ok();
            assert_eq!(scratch.run(&["read", id]).ok(), "fits");
        }
    }
}

#[test]
fn a_batch_and_front_matter_may_reach_their_limits_and_no_more() {
    let scratch = Scratch::with_ada().capped(128);
    let deletions = |count| (0..count).map(|it| json!({ "op": "delete", "id": format!("soul://ada/{it}.md") }));
    scratch.send_batch(deletions(10_001)).fails_as_json("limit_exceeded");
    scratch.send_batch(deletions(10_000)).fails_as_json("note_not_found");
    let sparse = scratch.sparse("batch.json", 256 * MIB + 1);
    let output = scratch.command(&["batch"]).stdin(File::open(sparse).unwrap()).output().unwrap();
    assert!(output.stderr.starts_with(b"error[too_large]"), "{output:?}");

    let write =
        |yaml: String| scratch.feed(&["write", "soul://ada/Ada.md", "--force"], format!("---\na: {yaml}\n---\n"));
    write("x".repeat(64 * 1024 - 4)).ok();
    write("x".repeat(64 * 1024 - 3)).fails("too_large");
    write("[".repeat(31) + &"]".repeat(31)).ok();
    write("[".repeat(32) + &"]".repeat(32)).fails("limit_exceeded");
    let doubling = |times| (0..times).map(|n| format!("\nk{n}: &a{} [*a{n}, *a{n}]", n + 1)).collect::<String>();
    write(format!("&a0 x{}", doubling(17))).ok();
    write(format!("&a0 x{}", doubling(18))).fails("limit_exceeded");
}

#[test]
fn input_without_end_is_refused_once_it_passes_the_limit() {
    for (line, limit) in [
        ("write soul://ada/a.md", 16),
        ("append soul://ada/a.md", 16),
        ("batch", 256),
        ("run -", 16),
        ("hook codex", 64),
    ] {
        let scratch = Scratch::with_soul("delta", &[]).capped(limit + 48);
        let mut command = scratch.command(&line.split(' ').collect::<Vec<_>>());
        let output = command.stdin(File::open("/dev/zero").unwrap()).output().unwrap();
        assert!(String::from_utf8_lossy(&output.stderr).contains("too_large"), "{line}: {output:?}");
    }
}

#[test]
fn a_huge_file_is_refused_without_being_read() {
    for store in STORES {
        let scratch = Scratch::with_soul(store, &[]).capped(128);
        for file in ["src/huge.md", "work/huge"] {
            scratch.sparse(file, 256 * MIB + 1);
        }
        scratch.line("import src box").fails("too_large");
        scratch.line("run work/huge").fails("too_large");
        scratch.put("read.lua", "fs.read('huge')");
        scratch.line("run read.lua work").fails("too_large");
        let appended = scratch.run(&["sh", "-c", "echo >> huge", "work"]);
        assert!(appended.status == Some(1) && appended.stderr.contains("larger than 256 MiB"), "{}", appended.stderr);
        let mut client = Client::start(&scratch, "work");
        client.fails("too_large", "append_file", json!({ "path": "huge", "content": "x" }));
        client.fails("too_large", "edit_file", json!({ "path": "huge", "edits": [{ "oldText": "a", "newText": "" }] }));
        assert_eq!(fs::metadata(scratch.path("work/huge")).unwrap().len(), 256 * MIB as u64 + 1);

        let by_hand = if store == "delta" { "home/store/notes/ada/huge.md" } else { "home/store/ada/huge.md" };
        scratch.sparse(by_hand, 256 * MIB + 1);
        scratch.line("read soul://ada/huge.md").fails(if store == "delta" { "note_not_found" } else { "too_large" });
        scratch.line("status").ok();
        scratch.line("card").ok();
    }
}

#[test]
#[ignore = "needs 2 GiB of memory"]
fn the_largest_batch_is_applied() {
    let scratch = Scratch::with_soul("delta", &[]).capped(2048);
    let batch = |text: &str| {
        let changes = (0..10_000).map(|number| put_change(&format!("{}/{number}.md", number % 100), "<text>"));
        json!({ "changes": Vec::from_iter(changes) }).to_string().replace("<text>", text)
    };
    let text = "x".repeat((256 * MIB - batch("").len()) / 10_000);
    let mut largest = batch(&text).into_bytes();
    largest.resize(256 * MIB + 1, b' ');
    scratch.feed(&["batch"], &largest).fails("too_large");
    let receipt = scratch.feed(&["batch", "--json"], &largest[..256 * MIB]).json();
    assert_eq!(receipt["changes"].as_array().unwrap().len(), 10_000);
    assert!(scratch.line("read soul://ada/99/9999.md").ok() == text);
}

#[test]
#[ignore = "needs 2 GiB of memory"]
fn the_largest_host_file_is_changed_whole_and_a_larger_one_is_streamed() {
    let scratch = Scratch::new().capped(2048);
    let text = format!("{}\n", "x".repeat(MIB - 1)).repeat(256);
    let file = scratch.put("work/big", &text[4..]);
    let mut client = Client::start(&scratch, "work");
    client.fails("too_large", "append_file", json!({ "path": "big", "content": "last\n" }));
    client.ok("append_file", json!({ "path": "big", "content": "end\n" }));
    assert_eq!(fs::metadata(&file).unwrap().len(), 256 * MIB as u64);

    fs::write(file, text + "heron\n").unwrap();
    let scratch = scratch.capped(128);
    assert!(scratch.line("grep heron work").ok().contains(":257:heron"));
    let last_bytes = json!({ "path": "big", "skip_bytes": 256 * MIB });
    assert_eq!(Client::start(&scratch, "work").ok("read_text_file", last_bytes), "heron\n");
}

#[test]
fn a_run_may_take_256_mib_or_what_its_flag_gives() {
    let scratch = Scratch::new().capped(512);
    let source = "local s, t = ('x'):rep(1 << 20), {} for i = 1, tonumber(args.n) do t[i] = s .. i end";
    scratch.put("hold.lua", format!("{source} while args.stay do end"));
    scratch.line("run hold.lua --arg n=255").ok();
    // The worker has 32 MiB more for itself, and is looked at only now and then.
    assert!(scratch.line("run hold.lua --arg n=290 --arg stay=1").fails("limit_exceeded").contains("--max-memory"));
    scratch.line("run hold.lua --arg n=290 --max-memory 300").ok();
}

#[test]
#[ignore = "needs half a minute"]
fn a_run_may_take_30_seconds_or_what_its_flag_gives() {
    let scratch = Scratch::new().capped(512);
    std::thread::scope(|scope| {
        scope.spawn(|| scratch.run(&["sh", "-c", "sleep 25"]).ok());
        scope.spawn(|| scratch.run(&["sh", "-c", "sleep 31", "--timeout", "300"]).ok());
        assert!(scratch.run(&["sh", "-c", "sleep 31"]).fails("limit_exceeded").contains("--timeout"));
    });
}
