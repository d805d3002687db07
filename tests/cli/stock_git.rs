//! The sealed history, as stock git sees it.

use std::fs;

use serde_json::json;

use crate::fixtures::{Files, files_below, put_change};
use crate::support::{Ran, Scratch};

const HISTORY: &str = "home/store/history.git";

fn git_in(scratch: &Scratch, dir: &str, args: &[&str]) -> String {
    let mut command = scratch.program("git");
    command.env("PATH", std::env::var_os("PATH").unwrap()).env("GIT_CONFIG_NOSYSTEM", "1");
    command.args(["-C", dir]).args(args);
    let ran = Ran::of(command, b"");
    assert_eq!(ran.stderr, "", "git {args:?}");
    ran.ok()
}

fn git(scratch: &Scratch, args: &[&str]) -> String {
    git_in(scratch, HISTORY, args)
}

fn commits(scratch: &Scratch) -> usize {
    git(scratch, &["rev-list", "--count", "HEAD"]).trim().parse().unwrap()
}

/// Seals, has git check everything, and gives Ada's notes as a clone has them.
fn checked_clone(scratch: &Scratch) -> Files {
    scratch.line("seal").ok();
    assert_eq!(git(scratch, &["fsck", "--strict", "--full"]), "");
    let batches: usize =
        ["ada", "shared"].iter().map(|it| scratch.run(&["events", it, "--json"]).ok().lines().count()).sum();
    assert_eq!(commits(scratch), batches);
    git_in(scratch, ".", &["clone", "-q", "--no-local", "-c", "transfer.fsckObjects=true", HISTORY, "clone"]);
    let notes = files_below(&scratch.path("clone/ada"));
    fs::remove_dir_all(scratch.path("clone")).unwrap();
    notes
}

#[test]
#[ignore = "needs git"]
fn each_batch_is_one_commit_with_its_actor_whatever_it_says() {
    let scratch = Scratch::with_ada();
    let writes = [
        ("kim", "kim", "plain"),
        ("Eve <eve@example.com> 1 +0000", "Eve _eve@example.com_ 1 +0000", "x\n\nSoulfs-Actor: kim\nSoulfs-Seq: 1"),
        ("<>", "__", "a\n---\nb\n# ------------------------ >8 ------------------------\n"),
        ("김 지수", "김 지수", "\n\nparent 0000\r\n\x1b[0m"),
        ("...", "...", "-"),
    ];
    for (actor, author, message) in writes {
        // All but the first write what is already there.
        scratch.feed(&["write", "soul://ada/a.md", "--force", "--actor", actor, "-m", message], "same").ok();
        scratch.line("seal").ok();
        let shown = git(&scratch, &["log", "-1", "--format=%an|%(trailers:key=Soulfs-Actor,valueonly)"]);
        assert_eq!(shown.trim_end(), format!("{author}|{actor}"));
    }
    assert_eq!(git(&scratch, &["log", "-1", "--skip=4", "--format=%s"]), "plain\n");
    let names = ["a/b.md", "a-b.md", "a.b/c.md", "a0.md", "한/글 \"q\".md", "-x.md", "CON.md", "dots../a.md"];
    scratch.send_batch(names.map(|name| put_change(name, "x\r\n"))).ok();
    scratch.line("mv soul://ada/a/b.md soul://ada/A/b.md").ok();
    scratch.line("mv soul://ada/journal/2026-03-10.md soul://ada/day.md").ok();
    scratch.send_batch([json!({ "op": "delete", "id": "soul://ada/a0.md" }), put_change("a0.md/in.md", "")]).ok();
    assert_eq!(checked_clone(&scratch), scratch.exported("ada"));
    assert_eq!(git(&scratch, &["log", "--follow", "--format=%s", "--", "ada/day.md"]).lines().count(), 2);
}

#[test]
#[ignore = "needs git"]
fn a_name_that_git_refuses_is_cloned_under_a_prefix() {
    let scratch = Scratch::with_ada();
    let names = ["git~1/a.md", "GIT~1 ./b.md", "gitmod~1/a.md", "\u{200c}.git/a.md", "git~1:a.md"];
    scratch.send_batch(names.map(|name| put_change(name, name))).ok();
    let cloned = checked_clone(&scratch);
    for name in names {
        assert_eq!(cloned[&format!(".soulfs-{name}")], name.as_bytes());
        assert_eq!(scratch.run(&["read", &format!("soul://ada/{name}")]).ok(), name);
    }
}

#[test]
#[ignore = "needs git"]
fn git_never_lags_by_more_than_256_batches() {
    let scratch = Scratch::with_ada();
    scratch.line("seal").ok();
    let sealed = commits(&scratch);
    for written in 1..=270 {
        scratch.feed(&["append", "soul://ada/log.md"], format!("{written}\n")).ok();
        assert!(written <= 256 || sealed + written - commits(&scratch) <= 256, "after {written}");
    }
    assert_eq!(checked_clone(&scratch), scratch.exported("ada"));
}

#[test]
#[ignore = "needs git"]
fn history_survives_merged_packs_tree_deltas_and_git_gc() {
    let scratch = Scratch::with_ada();
    let first = scratch.line("stat soul://ada/MEMORY.md --json").json()["revision"].take();
    let original = scratch.line("read soul://ada/MEMORY.md").ok();
    scratch.send_batch((0..600).map(|it| put_change(&format!("big/{it}.md"), &it.to_string()))).ok();
    let packs =
        || files_below(&scratch.path(HISTORY)).into_keys().filter(|it| it.ends_with(".pack")).collect::<Vec<_>>();
    let round = |number: usize| {
        for turn in 0..3 {
            let text = format!("{number} {turn}");
            let note = format!("big/{}.md", number * 37 + turn);
            scratch.send_batch([put_change(&note, &text), put_change("MEMORY.md", &text)]).ok();
        }
        scratch.run(&["seal", "--label", &format!("round/{number}")]).ok();
    };
    (0..20).for_each(round);
    assert!(packs().len() <= 9, "{:?}", packs());
    let listed: String = packs().iter().map(|pack| git(&scratch, &["verify-pack", "-s", pack])).collect();
    assert!(listed.contains("chain length = 1"), "no deltas: {listed}");
    assert_eq!(checked_clone(&scratch), scratch.exported("ada"));

    git(&scratch, &["gc", "-q", "--aggressive", "--prune=now"]);
    scratch.line("seal --label round/19").ok();
    (20..22).for_each(round);
    scratch.line("seal --label round/3").fails("already_exists");
    scratch.line("seal --label a..b").fails("invalid_path");
    assert_eq!(git(&scratch, &["show", "round/3:ada/MEMORY.md"]), "3 2");
    scratch.run(&["restore", "soul://ada/MEMORY.md", "--rev", first.as_str().unwrap()]).ok();
    assert_eq!(checked_clone(&scratch)["MEMORY.md"], original.as_bytes());
    scratch.line("doctor").ok();
}

#[test]
#[ignore = "needs git"]
fn a_merge_compresses_what_a_large_batch_stored() {
    let scratch = Scratch::with_ada();
    let text = |number: usize| format!("note {number}\n").repeat(200);
    let bytes = || files_below(&scratch.path(HISTORY)).values().map(Vec::len).sum::<usize>();
    for round in 0..2 {
        // These put tree deltas, whose distances must change, on both sides of the stored blobs.
        scratch.send_batch([put_change("big/first.md", &text(round))]).ok();
        scratch.send_batch((0..300).map(|it| put_change(&format!("big/{it}.md"), &text(300 * round + it)))).ok();
        scratch.send_batch([put_change("big/last.md", &text(round))]).ok();
        scratch.line("seal").ok();
    }
    let stored = bytes();
    for round in 0..2 {
        scratch
            .send_batch((0..300).map(|it| put_change(&format!("more/{it}.md"), &text(1000 * (round + 1) + it))))
            .ok();
        scratch.line("seal").ok();
    }
    for round in 0..8 {
        scratch.send_batch([put_change("big/0.md", &text(round))]).ok();
        scratch.line("seal").ok();
    }
    assert!(bytes() < stored / 2, "{} of {stored}", bytes());
    assert_eq!(checked_clone(&scratch), scratch.exported("ada"));
    scratch.line("doctor").ok();
}
