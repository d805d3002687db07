//! No overwriting unseen work.

use soulfs_gate::{Action, Verdict};

use crate::desk::{A, B, Desk, ENDED, by, shell};

const PROJECT: &str = "mkdir src; seq 5 > src/f; echo x > x; echo .env > .gitignore; echo K=1 > .env";

fn patch(header: &str) -> Action {
    Action::Patch(format!("*** Begin Patch\n*** {header}\n*** End Patch"))
}

fn whole_replacements() -> Vec<Action> {
    let commands = [
        "echo new > src/f",
        ": >| src/f",
        "cp x src/f",
        "mv x src/f",
        "rm src/f",
        "rm -rf src/f",
        "rm src/*",
        "tee src/f < x",
        "sort -o src/f x",
        "dd if=x of=src/f",
        "cd src && cat > f <<E\nnew\nE",
        "cat src/f && echo new > src/f",
        "install x src/f",
        "truncate -s0 src/f",
    ];
    let tools = [
        Action::Write("src/f".into()),
        patch("Add File: src/f"),
        patch("Delete File: src/f"),
        patch("Update File: x\n*** Move to: src/f"),
    ];
    commands.map(shell).into_iter().chain(tools).collect()
}

#[test]
fn replacing_or_removing_a_changed_file_is_denied_with_who_and_what_until_it_is_read() {
    for has_read in [false, true] {
        let desk = Desk::new(PROJECT);
        if has_read {
            desk.runs(A, "cat src/f");
        }
        desk.runs(B, "sed -i s/3/three/ src/f");
        // Its own edit on top shows it nothing.
        desk.runs(A, "sed -i s/5/five/ src/f; wc -l src/f; grep -c 1 src/f");
        for action in whole_replacements() {
            let decision = desk.tries(A, action.clone());
            let says_all = decision.reason.contains(B) && decision.reason.contains("-3\n+three\n");
            assert!(decision.verdict == Verdict::Deny && says_all, "{action:?}: {}", decision.reason);
        }
        desk.calls(A, if has_read { Action::Read("src/f".into()) } else { shell("sed -n 1,9p src/f") }, "");
        for action in whole_replacements() {
            assert_eq!(desk.tries(A, action.clone()).verdict, Verdict::Pass, "{action:?}");
        }
    }
}

#[test]
fn what_keeps_the_other_change_is_not_stopped() {
    let desk = Desk::new(PROJECT);
    desk.person("echo 6 >> src/f");
    for command in [
        "echo 7 >> src/f",
        "sed -i s/1/one/ src/f",
        "tee -a src/f < x",
        "cp -n x src/f",
        "mv src/f g",
        "cp src/f x",
        "chmod +x src/f",
        "touch src/f",
    ] {
        assert_eq!(desk.tries(A, shell(command)).verdict, Verdict::Pass, "{command}");
    }
    assert_eq!(desk.tries(A, patch("Update File: src/f")).verdict, Verdict::Pass);
}

#[test]
fn discarding_it_wholesale_asks() {
    let desk = Desk::new(PROJECT);
    desk.person("echo 6 >> src/f");
    for command in [
        "rm -r src",
        "rm -rf .",
        "find . -name f -delete",
        "find src -type f | xargs rm",
        "find . -name src -exec rm -r {} +",
    ] {
        let decision = desk.tries(A, shell(command));
        let is_stopped = decision.verdict == Verdict::Ask && decision.reason.contains("src/f (changed by the user");
        assert!(
            is_stopped || command == "rm -rf ." && decision.verdict > Verdict::Pass,
            "{command}: {}",
            decision.reason
        );
    }
    assert_eq!(desk.tries(A, shell("find . -name '*.pyc' -delete")).verdict, Verdict::Pass);
    desk.person("mkdir ../new; echo new > ../new/f");
    assert_eq!(desk.tries(A, shell("cp -r ../new/. src")).verdict, Verdict::Deny);
    desk.runs_approved(A, "rm -r src");
    desk.runs(A, "mkdir src; echo 1 > src/f");
    desk.runs(A, "echo 2 > src/f");
}

#[test]
fn own_work_a_touch_an_old_change_and_one_that_was_taken_back_never_count() {
    let desk = Desk::new(PROJECT);
    let overwrites = || desk.runs(A, "cp src/f ../kept; cp ../kept src/f; cp .env ../kept; cp ../kept .env");
    desk.runs(A, "cat src/f .env");
    desk.calls(A, shell("cargo fmt"), "echo 6 >> src/f; echo B=2 >> .env");
    overwrites();
    desk.runs(A, "cat .env");
    desk.person("touch src/f .env; chmod +x src/f; cp src/f ../same; mv ../same src/f");
    overwrites();
    desk.runs(B, "echo 7 >> src/f");
    desk.undo(&by(B)).unwrap();
    overwrites();
    desk.person("echo 8 >> src/f");
    desk.start("pi:later");
    desk.runs("pi:later", "echo new > src/f");
}

#[test]
fn an_ignored_file_is_guarded_too() {
    let desk = Desk::new(PROJECT);
    desk.person("sleep 0.02; echo SECRET=2 >> .env");
    for _ in 0..2 {
        assert_eq!(desk.tries(A, shell("cp x .env")).verdict, Verdict::Deny);
    }
    desk.runs(A, "cat .env");
    desk.runs(A, "cp x .env");
    assert!(desk.tries(B, shell("rm .env")).reason.contains(A));
}

#[test]
fn a_change_from_before_the_first_look_counts_by_its_time() {
    let desk = Desk::unstarted(PROJECT);
    desk.runs(A, "ls");
    desk.person("sleep 0.02; echo 6 >> src/f");
    for _ in 0..2 {
        assert_eq!(desk.tries(A, Action::Write("src/f".into())).verdict, Verdict::Deny);
    }
    assert_eq!(desk.tries(A, shell("rm -r src")).verdict, Verdict::Ask);
    assert_eq!(desk.tries(A, Action::Write("x".into())).verdict, Verdict::Pass);
}

#[test]
fn a_call_that_never_ran_does_not_make_a_persons_edit_its_own() {
    let desk = Desk::new(PROJECT);
    desk.runs(B, "cat src/f; echo 1 > own");
    let refused = desk.begin(B, shell("sed -i s/1/one/ src/f"));
    desk.person("echo by hand >> src/f");
    desk.end_batch(&refused);
    assert_eq!(desk.tries(B, Action::Write("src/f".into())).verdict, Verdict::Deny);
}

#[test]
fn with_hooks_that_tell_of_no_end_an_agent_is_not_kept_off_its_own_work() {
    let desk = Desk::new(PROJECT);
    for number in 0..40 {
        let call = desk.begin(A, shell("make > src/f"));
        assert_eq!(call.decision.verdict, Verdict::Pass, "{}", call.decision.reason);
        desk.person(&format!("echo {number} > src/f"));
    }
    desk.end(&desk.begin(A, shell("rm -r src")), &ENDED);
}

#[test]
fn the_change_is_not_shown_to_an_agent_that_may_not_read_the_file_nor_logged() {
    let desk = Desk::new(PROJECT);
    desk.person("echo hidden >> src/f; echo hidden >> x");
    std::fs::write(desk.home.join("policy.toml"), "[read]\nask = ['src/f']").unwrap();
    let [kept, shown] = ["src/f", "x"].map(|file| desk.tries(A, Action::Write(file.into())));
    assert!(kept.verdict == Verdict::Deny && !kept.reason.contains("hidden") && shown.reason.contains("+hidden"));
    assert!(!desk.read("../home/gate/decisions.jsonl").contains("hidden"));
}
