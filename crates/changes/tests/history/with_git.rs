//! Beside real git.

use soulfs_changes::UndoChoice;
use soulfs_gate::Verdict;

use crate::desk::{A, B, Desk, by, shell};

const REPOSITORY: &str =
    "git init -q .; mkdir src build; seq 5 > src/f; seq 5 > g; printf 'build/\n*.log\n' > .gitignore
    echo kept > build/forced; git add -A; git add -f build/forced; git commit -qm first; echo out > build/out";

#[test]
#[ignore = "needs git"]
fn a_git_command_asks_only_if_it_would_discard_unseen_work() {
    let desk = Desk::new(REPOSITORY);
    let verdicts = |commands: &[&str], expected| {
        for command in commands {
            let decision = desk.tries(A, shell(command));
            assert_eq!(decision.verdict, expected, "{command}: {}", decision.reason);
        }
    };
    let of_unstaged = [
        "git checkout .",
        "git checkout -- src",
        "git restore src/f",
        "git -C src restore .",
        "git checkout -- '*f'",
        "git checkout $(git diff --name-only)",
        "git restore \"$FILE\"",
    ];
    let of_staged = [
        "git reset --hard",
        "git stash",
        "git stash push src",
        "git checkout HEAD .",
        "git checkout -f",
        "git stash push $(git diff --name-only)",
        "git reset -q && git checkout .",
        "git restore -SW .",
    ];
    let of_untracked = ["git clean -fd", "git stash -u", "git clean -f $FILES"];
    let harmless = [
        "git checkout g",
        "git checkout -b x",
        "git restore --staged .",
        "git reset",
        "git stash list",
        "git stash pop",
        "git clean -n",
        "git commit -am x",
    ];
    desk.runs(B, "echo 6 >> src/f");
    verdicts(&[&of_unstaged[..], &of_staged].concat(), Verdict::Ask);
    verdicts(&[&harmless[..], &of_untracked[..1]].concat(), Verdict::Pass);
    desk.person("sleep 0.02; git add -A");
    verdicts(&of_unstaged, Verdict::Pass);
    verdicts(&of_staged, Verdict::Ask);
    desk.person("git commit -qm second; echo new > new");
    verdicts(&[&of_unstaged[..], &of_staged].concat(), Verdict::Pass);
    verdicts(&[&of_untracked[..], &["git reset --hard HEAD~"]].concat(), Verdict::Ask);
}

#[test]
#[ignore = "needs git"]
fn what_git_discards_is_brought_back_and_its_folder_is_never_written() {
    for script in ["git checkout -q .", "git reset -q --hard", "git stash -q -u", "git clean -qfdx", "rm -r build"] {
        let desk =
            Desk::unstarted(&format!("{REPOSITORY}; echo 6 >> src/f; chmod +x g; echo new > new; echo l > x.log"));
        desk.start(A);
        let before = desk.tree();
        desk.runs(A, script);
        assert_ne!(desk.tree(), before, "{script}");
        let repository = || desk.person("find .git -printf '%p %C@\n' | sort");
        let untouched = repository();
        desk.undo(&by(A)).unwrap();
        assert_eq!(desk.tree(), before, "{script}");
        assert_eq!(repository(), untouched);
    }
}

#[test]
#[ignore = "needs git"]
fn what_git_ignores_is_left_out_and_what_it_tracks_is_not() {
    let desk = Desk::new(&format!("{REPOSITORY}; echo '*.own' > .git/info/exclude; echo '!keep.log' > src/.gitignore"));
    desk.calls(
        A,
        shell("make"),
        "for f in build/out build/forced build/new a.log a.own src/keep.log src/b.log; do echo 2 >> $f; done",
    );
    assert_eq!(desk.told(), ["codex:a: build/forced src/keep.log"]);
}

#[test]
#[ignore = "needs git"]
fn a_step_that_moved_head_is_marked_and_passed_over() {
    let desk = Desk::new(REPOSITORY);
    desk.runs(A, "git checkout -qb topic; echo 6 >> g");
    desk.runs(A, "git commit -qam second; git pack-refs --all");
    desk.runs(A, "echo 6 >> src/f; git commit -qam third");
    assert_eq!(desk.steps().iter().map(|step| step.moved_head).collect::<Vec<_>>(), [false, true]);
    assert_eq!(desk.undo(&by(A)).unwrap().passed_over.len(), 1);
    assert_eq!(desk.person("tail -qn1 g src/f"), "5\n6\n");
    desk.undo(&UndoChoice { takes_uncertain: true, ..by(A) }).unwrap();
    assert_eq!(desk.person("tail -qn1 g src/f"), "5\n5\n");
}

#[test]
#[ignore = "needs git"]
fn a_nested_repository_is_plain_files_and_comes_back_whole() {
    let desk = Desk::new(&format!(
        "{REPOSITORY}; mkdir lib; cd lib; git init -q .; echo 1 > f; git add f; git commit -qm x; echo 2 > f"
    ));
    let before = desk.tree();
    desk.runs(A, "cd lib && echo 3 > f");
    desk.runs(A, "rm -rf lib");
    assert_eq!(soulfs_changes::projects(&desk.home).len(), 1);
    desk.undo(&by(A)).unwrap();
    assert_eq!(desk.tree(), before);
    assert_eq!(desk.person("cd lib; git fsck; git status --short"), " M f\n");
}

#[test]
#[ignore = "needs git"]
fn work_that_git_would_put_back_is_not_asked_about() {
    for (persons, own, expected) in [
        ("echo 6 >> g; git commit -qam mine", "sed -i 1d g", Verdict::Pass),
        ("git checkout -q other", "sed -i 1d g", Verdict::Pass),
        ("echo 6 >> g", "sed -i 1d g; git commit -qam both; touch g", Verdict::Pass),
        ("echo 6 >> g; git commit -qam mine; echo 7 >> g", "sed -i 1d g", Verdict::Ask),
        ("echo 6 >> g; git add g", "sed -i 1d g", Verdict::Ask),
    ] {
        let desk = Desk::new(&format!(
            "{REPOSITORY}; git checkout -qb other; echo other >> g; git commit -qam other; git checkout -q -"
        ));
        desk.person_apart(persons);
        desk.runs(A, own);
        for command in ["git stash", "git reset --hard"] {
            assert_eq!(desk.tries(A, shell(command)).verdict, expected, "{persons}: {command}");
        }
    }
}

#[test]
#[ignore = "needs git"]
fn unseen_work_comes_back_from_a_stash() {
    for between in ["true", "sed -i 1d g; git commit -qam own"] {
        let desk = Desk::new(REPOSITORY);
        desk.runs(A, "cat g");
        desk.person_apart("echo mine | tee -a g new");
        desk.runs_approved(A, "git stash -qu");
        assert_eq!(desk.overwriting(A, "g"), Verdict::Pass);
        desk.runs(A, between);
        desk.runs(A, "git stash pop -q");
        assert_eq!(["g", "new"].map(|file| desk.overwriting(A, file)), [Verdict::Deny; 2], "{between}");
        assert_eq!(desk.tries(A, shell("git checkout g")).verdict, Verdict::Ask, "{between}");
    }
}
