//! What is applied, and when nothing is.

use std::sync::{Arc, Mutex};

use serde_json::json;
use soulfs_door::ErrorCode::{ApprovalNeeded, Denied, StaleWrite};
use soulfs_door::scripts::Language::{Lua, Shell};
use soulfs_door::vfs::{Caller, Memory, Operation, Policy, Verdict, VfsRef};

use super::staged;
use crate::support::{BINARY, Ran, Scratch};

#[test]
fn fifty_notes_make_one_batch_which_undo_reverses() {
    let scratch = Scratch::with_ada();
    scratch.sh("for n in $(seq 50); do echo draft > n/$n.md; done", "--soul ada").ok();
    let events = || scratch.run(&["events", "ada", "--json"]).ok();
    let before = events().lines().count();
    let ran = scratch.sh("sed -i s/draft/final/ n/*.md", "--soul ada -m publish --actor kim --json").json();
    let (after, id) = (events(), ran["request_id"].as_str().unwrap());
    let batch: serde_json::Value = serde_json::from_str(after.lines().last().unwrap()).unwrap();
    assert_eq!((after.lines().count(), batch["changes"].as_array().unwrap().len()), (before + 1, 50));
    assert_eq!([&batch["message"], &batch["actor"], &batch["request_id"]], ["publish", "kim", id]);
    assert_eq!(ran["changes"][0], json!({ "path": "soul://ada/n/1.md", "kind": "modified" }));
    scratch.run(&["undo", "ada", "--request", id]).ok();
    assert_eq!(scratch.sh("cat n/*.md", "--soul ada").ok(), "draft\n".repeat(50));
}

#[test]
fn a_retry_with_its_request_id_applies_nothing_twice() {
    let scratch = Scratch::with_ada();
    let run = || scratch.sh("echo x >> log; echo x >> soul://ada/log.md", "work --soul ada --request-id r1");
    assert_eq!(run().stderr, "changed 2 files as request r1\n");
    let again = run();
    assert!(again.status == Some(0) && again.stderr.contains("applied already"), "{again:?}");
    scratch.sh("echo y >> log", "work --soul ada --request-id r1").fails("request_reused");
    // On other mounts it is the vault that knows the id.
    scratch.sh("echo y >> log.md", "--soul ada --request-id r1").fails("request_reused");
    assert_eq!([scratch.note_text("log.md"), scratch.work_file("log").unwrap()], ["x\n"; 2]);
}

/// A receipt is found by digests, which nothing in the code may change. `Debug` escapes the accents here, and JSON does not.
#[test]
fn a_receipt_of_each_format_makes_a_retry_safe() {
    let receipts = [
        (
            "6e9ecd34a2c76e6f17c8c82f44a2536bed048cb875074bfa888c81ee5cf1a213",
            "format 1 ca71f26f6a7d022719ca06c02e7c1da86944e32c3db08ef615117a826ab1b8e5 0",
        ),
        (
            "d8e44eb9a289ea68b00452b2040b26320ba9272cb76ee4341b2cf9248db29cc5",
            "format 2 de18aa418f1ccf3b01cb38c56b3f627c9e8acf97bd6423cf9de085590185eddc 0",
        ),
    ];
    for (name, receipt) in receipts {
        let scratch = Scratch::with_soul("delta", &[]);
        scratch.put(&format!("home/runs/{name}"), receipt);
        let run = |input: &str| {
            let mut args = vec!["sh", "-c", r#"echo "$WHO" >> soul://ada/log.md"#, "--request-id", "cafe\u{301}"];
            args.extend("--stdin --json /usr:ro --soul ada --arg WHO=Zoe\u{308}".split(' '));
            scratch.feed(&args, input)
        };
        assert_eq!(run("in").json()["replayed"], true);
        assert!(run("other").text().contains("request_reused"));
        scratch.line("read soul://ada/log.md").fails("note_not_found");
    }
}

#[test]
fn a_receipt_of_a_newer_format_is_refused_by_name() {
    let scratch = Scratch::new();
    let run = || scratch.sh("echo x >> log", "work --request-id r1");
    run().ok();
    let receipt = std::fs::read_dir(scratch.home().join("runs")).unwrap().next().unwrap().unwrap().path();
    std::fs::write(receipt, "format 10 whatever").unwrap();
    run().fails("unsupported");
    assert_eq!(scratch.work_file("log").unwrap(), "x\n");
}

#[test]
fn retries_at_once_change_a_host_file_once() {
    let scratch = Scratch::new();
    let run = |more: &str| scratch.sh("echo x >> log", &format!("work --json --request-id r1 {more}"));
    run("--dry-run");
    let ran = std::thread::scope(|scope| [(); 4].map(|()| scope.spawn(|| run(""))).map(|it| it.join().unwrap()));
    assert!(ran.iter().all(|it| it.status == Some(0)), "{ran:?}");
    assert_eq!(ran.iter().filter(|it| it.text().contains(r#""replayed":true"#)).count(), 3);
    assert_eq!(scratch.work_file("log").unwrap(), "x\n");

    let mut command = scratch.program(BINARY);
    command.args(["--home", "relative", "sh", "-c", "echo > a", "work", "--request-id", "r1"]);
    Ran::of(command, b"").ok();

    // As a crash in the middle of applying leaves it.
    let receipt = std::fs::read_dir(scratch.path("home/runs")).unwrap().next().unwrap().unwrap().path();
    std::fs::write(&receipt, std::fs::read_to_string(&receipt).unwrap().strip_suffix('0').unwrap()).unwrap();
    assert!(run("").text().contains("outcome_unknown"));
}

#[test]
fn a_failed_a_denied_and_a_dry_run_change_nothing() {
    let scratch = Scratch::with_ada();
    scratch.put("work/a", "old\n");
    scratch.put("kept/b", "");
    // A default rule would ask before the vault could refuse.
    scratch.put("home/policy.toml", "defaults = false");
    let (mounts, events) = ("work kept:ro --soul ada", scratch.run(&["events", "ada"]).ok());
    let lua =
        |rest: &str| format!("fs.write('a', 'new\\n') fs.write('soul://ada/n.md', 'note\\n') print('so far') {rest}");
    let sh = |rest: &str| format!("echo new > a; echo note > soul://ada/n.md; echo so far; {rest}");
    for (ran, code) in [
        (scratch.lua(&lua("error('no')"), mounts), "script_error"),
        (scratch.lua(&lua("fs.write('../kept/b', 'x')"), mounts), "read_only"),
        (scratch.lua(&lua("fs.write('soul://ada/n.txt', 'x')"), mounts), "invalid_note_id"),
        (scratch.lua(&lua("fs.delete('soul://ada/Ada.md')"), mounts), "identity_protected"),
        (scratch.sh(&sh("rm -f ../kept/b 2>/dev/null; true"), mounts), "read_only"),
        (scratch.sh(&sh("echo x > /nowhere/x; true"), mounts), "denied"),
        (scratch.sh(&sh("cat /nowhere/x; true"), mounts), "denied"),
    ] {
        ran.fails(code);
        assert_eq!(ran.text(), "so far\n");
    }
    scratch.sh(&sh("echo | tee /nowhere/x"), mounts).fails("denied");
    let dry = format!("{mounts} --dry-run");
    scratch.sh("rm soul://ada/Ada.md", &dry).fails("identity_protected");
    for ran in [scratch.lua(&lua("fs.mkdir('d')"), &dry), scratch.sh(&sh("mkdir d"), &dry)] {
        let diff = ran.ok();
        assert!(
            ["-old\n+new\n", "+++ soul://ada/n.md\t", "+note\n", "New folder: "].iter().all(|it| diff.contains(it)),
            "{diff}"
        );
    }
    assert_eq!((scratch.work_file("a").unwrap(), scratch.run(&["events", "ada"]).ok()), ("old\n".into(), events));
    assert!(!scratch.path("work/d").exists());
}

#[test]
fn a_store_without_batches_refuses_several_notes_before_any_file_changes() {
    let scratch = Scratch::with_soul("folder", &[]);
    scratch.sh("echo > a; cd /soul/ada; echo > a.md; echo > b.md", "work --soul ada").fails("unsupported_capability");
    assert_eq!(scratch.work_file("a"), None);
    scratch.sh("echo > a.md", "--soul ada").ok();
}

struct Rule<F>(F);

impl<F: Fn(Operation, &str) -> Verdict + Send + Sync> Policy for Rule<F> {
    fn check(&self, operation: Operation, path: &str, _: &Caller) -> Verdict {
        self.0(operation, path)
    }
}

/// Memory at `/m` that holds `a`, under a rule; and the same memory under none.
fn ruled(memory: Memory, rule: impl Fn(Operation, &str) -> Verdict + Send + Sync + 'static) -> (VfsRef, VfsRef) {
    let builder = || VfsRef::builder().mount("/m", memory.clone());
    let free = builder().build().unwrap();
    free.acquire("test").write("/m/a", b"one").unwrap();
    (builder().policy(Rule(rule)).build().unwrap(), free)
}

#[test]
fn a_file_that_someone_else_changes_during_the_run_fails_it_by_name() {
    for (language, source) in [(Lua, "fs.write('/m/b', fs.read('/m/a'))"), (Shell, "x=$(cat /m/a); echo $x > /m/b")] {
        let memory = Memory::new();
        let other = VfsRef::builder().mount("/m", memory.clone()).build().unwrap();
        let (vfs, free) = ruled(memory, move |_, path| {
            if path == "/m/b" {
                other.acquire("person").write("/m/a", b"two").unwrap();
            }
            Verdict::Allow
        });
        let error = staged(&vfs, language, source).0.unwrap().view.apply("script").unwrap_err();
        assert_eq!((error.code(), error.detail("path")), (StaleWrite, Some(&"/m/a".into())));
        assert!(!free.acquire("test").exists("/m/b").unwrap());
    }
}

#[test]
fn every_change_is_asked_about_before_any_is_applied_and_scratch_space_never_is() {
    for (language, source) in [
        (Lua, "store.write('s', '') fs.write('/tmp/t', '') fs.write('/m/b', '') fs.write('/m/c', fs.read('/m/b'))"),
        (Shell, "echo > /tmp/t; false; echo > /m/b; cat /m/b > /m/c"),
    ] {
        let asked = Arc::new(Mutex::new(Vec::new()));
        let log = Arc::clone(&asked);
        let (vfs, free) = ruled(Memory::new(), move |operation, path| {
            assert!(path.starts_with("/m"), "{path}");
            if !operation.is_change() {
                return Verdict::Allow;
            }
            log.lock().unwrap().push(path.to_owned());
            Verdict::Ask("may it?".into())
        });
        let view = staged(&vfs, language, source).0.unwrap().view;
        asked.lock().unwrap().clear();
        assert_eq!(view.apply("script").unwrap_err().code(), ApprovalNeeded);
        assert_eq!(asked.lock().unwrap()[..2], ["/m/b", "/m/c"]);
        assert_eq!(free.acquire("test").list("/m").unwrap().entries.len(), 1);
    }
}

#[test]
fn a_refused_read_is_never_taken_for_an_absent_file() {
    let refusing = |verdict: Verdict| {
        ruled(Memory::new(), move |_, path| if path == "/m/a" { verdict.clone() } else { Verdict::Allow }).0
    };
    let (asking, denying) = (refusing(Verdict::Ask("may it?".into())), refusing(Verdict::Deny("a secret".into())));
    for (language, source) in [(Lua, "pcall(fs.read, '/m/a')"), (Shell, "test -e /m/a; true")] {
        assert_eq!(staged(&asking, language, source).0.err().unwrap().code(), ApprovalNeeded);
        let (ran, output) = staged(&denying, language, source);
        assert_eq!((ran.unwrap().status, output.warnings), (0, vec!["denied: /m/a: access denied: a secret".into()]));
    }
    assert_eq!(staged(&denying, Shell, "test -e /m/a || echo > /m/b").0.err().unwrap().code(), Denied);
    assert_eq!(staged(&denying, Shell, "ls /m").1.warnings, ["/m: left out 1 that the policy does not allow"]);
}
