//! What counts as having read a file, and for whom.

use std::time::SystemTime;

use soulfs_changes::{Author, Seat};
use soulfs_gate::{Action, Verdict};

use crate::desk::{B, Desk, ENDED, shell};

#[test]
fn only_a_command_whose_text_reaches_the_agent_is_a_read() {
    let not_reads = [
        "cat f | wc -l",
        "cat f | head -9 | grep -c 1",
        "cat < f | sha256sum",
        "cat f > /dev/null",
        "{ cat f; } >> ../copy",
        "text=$(cat f)",
        "wc -l <(cat f)",
        "diff -q f g",
        "git diff --cached -- f",
        "awk 'END { print NR }' f",
        "sed -n '$=' f",
        "true || cat f",
        "show() { cat f; }",
    ];
    let reads = [
        "cat f",
        "cat f 2>/dev/null",
        "cat f 2>&1 | head -99",
        "nl f | sed -n 1,99p",
        "cd . && cat < f",
        "cat f; make",
    ];
    let desk = Desk::new("seq 5 | tee f g");
    for (commands, expected) in [(&not_reads[..], Verdict::Deny), (&reads[..], Verdict::Pass)] {
        for command in commands {
            desk.person_apart("echo mine >> f");
            desk.calls(B, shell(command), "");
            assert_eq!(desk.overwriting(B, "f"), expected, "{command}");
        }
    }
}

#[test]
fn a_call_that_may_be_refused_is_a_read_once_it_has_run() {
    for command in ["cat f; make", "cat f asked"] {
        let desk = Desk::new("seq 5 | tee f asked; echo \"read.ask = ['asked']\" > ../home/policy.toml");
        desk.person_apart("echo mine >> f");
        desk.end_batch(&desk.begin(B, shell(command)));
        assert_eq!(desk.overwriting(B, "f"), Verdict::Deny, "{command}");
        desk.end(&desk.begin(B, shell(command)), &ENDED);
        assert_eq!(desk.overwriting(B, "f"), Verdict::Pass, "{command}");
    }
}

#[test]
fn a_subagent_reads_for_itself_and_works_for_its_conversation() {
    const SUBAGENT: &str = "claude-code:b/helper";
    let desk = Desk::new("seq 5 | tee f g");
    desk.person_apart("echo mine >> f");
    desk.calls(SUBAGENT, Action::Read("f".into()), "");
    desk.runs(SUBAGENT, "echo 6 >> g");
    assert_eq!([desk.overwriting(B, "f"), desk.overwriting(SUBAGENT, "f")], [Verdict::Deny, Verdict::Pass]);
    assert_eq!(desk.overwriting(B, "g"), Verdict::Pass);
}

#[test]
fn an_ignored_files_unseen_change_outlasts_an_edit_and_is_guarded_from_a_sweep() {
    let desk = Desk::new("printf 'data/\ntarget/\n*.log\n' > .gitignore; mkdir data target logs; seq 5 > data/x");
    desk.calls(B, Action::Read("data/x".into()), "");
    desk.person_apart("echo mine | tee -a data/x target/built logs/a.log");
    let sweeps = ["rm -r data", "rm -r target", "rm -r logs"].map(|command| desk.tries(B, shell(command)).verdict);
    assert_eq!(sweeps, [Verdict::Ask, Verdict::Pass, Verdict::Pass]);
    for _ in 0..2 {
        desk.calls(B, Action::Edit("data/x".into()), "sed -i 1d data/x");
        assert_eq!(desk.overwriting(B, "data/x"), Verdict::Deny);
    }
    desk.calls(B, Action::Read("data/x".into()), "");
    assert_eq!(desk.overwriting(B, "data/x"), Verdict::Pass);
}

#[test]
fn a_restarted_server_is_the_one_that_has_stopped_unless_several_have() {
    let desk = Desk::unstarted("");
    let start = |actor: &str| -> (Seat, Author) {
        let seat = desk.recorder().take_seat("cursor", actor, SystemTime::now()).unwrap();
        let author = seat.author(actor.to_owned());
        (seat, author)
    };
    let ((first_seat, first), (second_seat, second)) = (start("cursor:1"), start("cursor:2"));
    assert_ne!(first.reader, second.reader);
    drop(first_seat);
    let (restarted_seat, restarted) = start("cursor:3");
    assert_eq!((&restarted.reader, restarted.began), (&first.reader, first.began));
    drop((restarted_seat, second_seat));
    let (_seat, either) = start("cursor:4");
    assert!(either.reader != first.reader && either.reader != second.reader && either.began == first.began);
}
