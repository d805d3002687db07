//! A redaction, a rename and a purge that are killed at any step.

use super::home::{Home, id};
use super::strace::Job;

const SECRET: &str = "open-sesame-4711";

/// Kills `job` at every few of its steps, has a writer come by, runs it again, and then has `check` look.
fn finishes_after_any_kill(home: &Home, job: Job<'_>, check: impl Fn(&Home)) {
    let steps = job.distinct_changes(home);
    assert!(steps.len() > 20);
    for step in steps.iter().step_by(steps.len() / 40 + 1) {
        let home = home.copy();
        job.broken_at(&home, step, "signal=KILL");
        home.feed(&["append", "soul://shared/instructions.md"], "- Meanwhile.\n").ok();
        let again = job.run(&home);
        // A kill after the last change leaves nothing to do.
        assert!(again.status == Some(0) || again.stderr.contains("vault_not_found"), "{again:?}");
        assert_eq!(home.run(&["doctor"]).ok(), "Everything is intact.\n");
        assert!(home.run(&["read", "soul://shared/instructions.md"]).ok().ends_with("- Meanwhile.\n"));
        check(&home);
    }
}

fn has_secret(home: &Home) -> bool {
    let script = format!(
        "{{ find home -type f -exec cat {{}} +; git --git-dir home/store/history.git cat-file --batch-all-objects --batch; }} | grep -aq {SECRET}"
    );
    let mut shell = home.program("/bin/sh");
    shell.env("PATH", std::env::var_os("PATH").unwrap()).args(["-c", &script]).status().unwrap().success()
}

fn with_secret() -> Home {
    let home = Home::new();
    home.write("n.md", &format!("v2 {SECRET}\n"));
    home.run(&["seal", "--label", "before"]).ok();
    home.write("n.md", &format!("v3 {SECRET}\n"));
    assert!(has_secret(&home));
    home
}

#[test]
#[ignore = "needs strace and git"]
fn a_killed_redaction_is_finished_by_the_same_command() {
    finishes_after_any_kill(&with_secret(), Job(&["redact"], SECRET), |home| {
        assert!(!has_secret(home));
        let texts: Vec<_> =
            home.history("n.md").iter().map(|line| line.split_once(": ").unwrap().1.to_owned()).collect();
        assert_eq!(texts, ["v1\n", "v2 (redacted)\n", "v3 (redacted)\n", "v3 (redacted)\n"]);
        assert!(home.store("history.git/refs/tags/before").exists());
    });
}

#[test]
#[ignore = "needs strace and git"]
fn a_killed_rename_is_finished_by_the_same_command() {
    finishes_after_any_kill(&with_secret(), Job(&["vault", "rename", "ada", "kit", "--yes"], ""), |home| {
        assert_eq!(home.run(&["vaults"]).ok(), "kit\nshared\n");
        assert!(home.run(&["bundle"]).ok().contains("soul://kit/Kit.md"));
        assert_eq!(home.run(&["history", "soul://kit/n.md"]).ok().lines().count(), 3);
    });
}

#[test]
#[ignore = "needs strace and git"]
fn a_killed_purge_is_finished_by_the_same_command() {
    let home = with_secret();
    home.run(&["vault", "remove", "ada", "--yes"]).ok();
    finishes_after_any_kill(&home, Job(&["vault", "purge", "ada", "--yes"], ""), |home| {
        assert!(!has_secret(home));
        home.run(&["init", "ada"]).ok();
        home.run(&["history", &id("n.md")]).fails("note_not_found");
        home.run(&["store", "migrate", "--to", "delta", "--store-dir", "next"]).ok();
    });
}

#[test]
fn a_home_of_the_first_release_keeps_its_batch_ids_through_a_rename() {
    let home = Home::of_first_release();
    let ids = |vault: &str| {
        let events = home.door().vault().events(&vault.parse().unwrap(), 0).unwrap();
        Vec::from_iter(events.map(|event| event.unwrap().batch_id))
    };
    home.run(&["held", "discard", "--all"]).ok();
    let before = ids("ada");
    home.run(&["vault", "rename", "ada", "zoe", "--yes"]).ok();
    assert!(ids("zoe").starts_with(&before));
    home.run(&["doctor"]).ok();
}
