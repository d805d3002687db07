//! Scripts under a policy file and a mode.

use std::os::unix::fs::symlink;

use crate::support::{Ran, Scratch};

/// Approves the question that `ran` left, and gives its words.
#[track_caller]
fn approve(scratch: &Scratch, ran: &Ran) -> String {
    let words = ran.fails("approval_needed");
    scratch.run(&["approve", &words.split_once("`soulfs approve ").unwrap().1[..8]]).ok();
    words.to_owned()
}

#[test]
fn one_question_covers_every_change_and_its_answer_applies_them_once() {
    let scratch = Scratch::with_ada();
    scratch.put("home/policy.toml", "[write]\nask = ['**/sql/**', 'soul://*/n.md', '/tmp/t']");
    let source = "echo x >> free; mkdir -p sql; echo x >> sql/a; echo x >> soul://ada/n.md; echo > /tmp/t";
    let run = |more: &str| scratch.sh(source, &format!("work --soul ada {more}"));
    let words = approve(&scratch, &run(""));
    assert!(words.contains("sql/a") && words.contains("soul://ada/n.md") && !words.contains("/tmp/t "), "{words}");
    run("--dry-run").ok();
    assert_eq!(scratch.work_file("free"), None);
    run("").ok();
    run("").fails("approval_needed");
    assert_eq!([scratch.note_text("n.md"), scratch.work_file("sql/a").unwrap()], ["x\n"; 2]);
    // A run that waited for approval has not used up its id, and its retry asks nothing.
    approve(&scratch, &run("--request-id r1"));
    run("--request-id r1").ok();
    run("--request-id r1").ok();
    assert_eq!(scratch.work_file("free").unwrap(), "x\nx\n");
}

#[test]
fn an_approval_is_for_that_input_and_those_mounts() {
    let scratch = Scratch::new();
    scratch.put("home/policy.toml", "default = 'ask'");
    scratch.put("work/a", "");
    scratch.put("other/a", "");
    let run = |input, second| scratch.feed(&["sh", "-c", "cat > b", "--stdin", "work", second], input);
    approve(&scratch, &run("shown", "other:ro"));
    run("swapped", "other:ro").fails("approval_needed");
    assert_eq!(scratch.line("approvals --json").json()["approvals"][0]["command"], "cat > b");
    run("shown", "other").fails("approval_needed");
    run("shown", "other:ro").ok();
    assert_eq!(scratch.work_file("b").unwrap(), "shown");
}

#[test]
fn a_link_is_judged_by_its_own_name_too() {
    let scratch = Scratch::new();
    scratch.put(
        "home/policy.toml",
        "[write]\ndeny = ['**/*.lock', '**/kept/**']\nask = ['**/*.ask']\n[read]\ndeny = ['**/dark/*.md']",
    );
    scratch.put("work/real/a.md", "old");
    let links =
        [("real/a.md", "a.lock"), ("a.lock", "far"), ("real/a.md", "a.ask"), ("real", "kept"), ("real", "dark")];
    links.into_iter().for_each(|(target, link)| symlink(target, scratch.path("work").join(link)).unwrap());
    for source in [
        "echo x > a.lock",
        "echo x >> far",
        "truncate -s 0 a.lock",
        "echo x > /tmp/x; cp /tmp/x a.lock",
        "echo x > kept/new",
        "echo x | tee kept/a.md",
        "cp dark/a.md real/new; echo x > real/a.md",
    ] {
        scratch.sh(source, "work").fails("denied");
    }
    scratch.sh("echo x > a.ask", "work").fails("approval_needed");
    assert_eq!((scratch.work_file("real/a.md").unwrap(), scratch.work_file("real/new")), ("old".into(), None));
    scratch.sh("test -f a.lock; echo x > real/a.md", "work").ok();
}

#[test]
fn a_mode_holds_for_every_mount_but_not_for_scratch_space() {
    let scratch = Scratch::with_ada();
    scratch.put(".git/HEAD", "");
    scratch.run(&["mode", "plan"]).ok();
    scratch.sh("echo > /tmp/a.txt; echo > plan.md", "work").ok();
    scratch.lua("fs.write('b.md', '') fs.write('b.txt', '')", "work").fails("denied");
    scratch.run(&["mode", "ask"]).ok();
    scratch.lua("store.write('a', fs.read('plan.md')) fs.write('/tmp/a', '')", "work").ok();
    scratch.lua("fs.write('soul://ada/b.md', '')", "--soul ada").fails("approval_needed");
    scratch.lua("store.write('b.md', '')", "--store work").fails("approval_needed");
    assert_eq!(scratch.work_file("b.md"), None);
}
