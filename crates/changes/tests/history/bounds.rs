//! What cannot be saved, age and room, turning it off, and damage.

use std::fs;

use soulfs_changes::{Doubt, HistorySettings, Recorder, projects};
use soulfs_gate::{Action, Verdict};
use soulfs_vfs::ErrorCode;

use crate::desk::{A, Desk, agent, by, shell};

#[test]
fn what_cannot_be_saved_is_named_and_destroying_it_asks() {
    let desk = Desk::new(
        "printf 'data/\nnode_modules/\n' > .gitignore; mkdir d data node_modules; echo 1 > d/small; truncate -s 17M d/large
         for n in 1 2 3; do truncate -s 12M data/$n node_modules/$n; done",
    );
    for command in ["rm d/large", ": > d/large", "rm -r d", "rm -r data"] {
        let decision = desk.tries(A, shell(command));
        assert!(
            decision.verdict == Verdict::Ask && decision.reason.contains("could not be undone"),
            "{command}: {}",
            decision.reason
        );
    }
    assert!(desk.steps().is_empty());
    desk.runs(A, "rm -r node_modules");
    desk.runs_approved(A, "rm -r d");
    assert_eq!(desk.steps().into_iter().map(|step| step.unsaved).collect::<Vec<_>>(), [["node_modules"], ["d/large"]]);
    let error = desk.undo(&by(A)).err().unwrap();
    assert!(error.code() == ErrorCode::MergeConflict && error.message().starts_with("d/large: "), "{error}");
}

#[test]
fn an_undo_never_destroys_what_it_cannot_save() {
    let desk = Desk::new("");
    desk.runs(A, "truncate -s 17M large");
    assert_eq!(desk.undo(&by(A)).err().unwrap().code(), ErrorCode::MergeConflict);
    assert!(desk.root.join("large").exists());
}

#[test]
fn old_steps_go_with_their_texts_and_the_history_goes_on() {
    let desk = Desk::new("seq 1000 > f; echo forgotten >> f");
    desk.runs(A, "sed -i '$d' f");
    let database = || {
        fs::read(
            fs::read_dir(desk.home.join("changes/projects"))
                .unwrap()
                .next()
                .unwrap()
                .unwrap()
                .path()
                .join("history.db"),
        )
    };
    HistorySettings::default().put_in_force(&desk.home).unwrap();
    assert!(desk.steps().len() == 1 && database().is_ok());
    HistorySettings { keep_days: 0, ..HistorySettings::default() }.put_in_force(&desk.home).unwrap();
    assert!(projects(&desk.home).is_empty());
    HistorySettings::default().put_in_force(&desk.home).unwrap();
    desk.runs(A, "sed -i '$d' f");
    desk.undo(&by(A)).unwrap();
    assert_eq!(desk.read("f"), desk.person("seq 1000"));
}

#[test]
fn past_the_room_the_oldest_steps_go_and_the_newest_can_be_undone() {
    let desk = Desk::new("head -c 100000 /dev/urandom > f");
    let mut texts = Vec::new();
    for _ in 0..40 {
        // Each is a patch against the one before, whose step will be gone.
        desk.runs(A, "(head -c 40000 /dev/urandom; head -c 60000 f) > g; mv g f");
        texts.push(desk.tree());
    }
    HistorySettings { keep_mib: 2, ..HistorySettings::default() }.put_in_force(&desk.home).unwrap();
    let kept = desk.steps();
    assert!(
        (1..40).contains(&kept.len()) && kept.last().unwrap().id == 40 && projects(&desk.home)[0].size() <= 1 << 20
    );
    desk.undo(&by(A)).unwrap();
    assert_eq!(desk.tree(), texts[39 - kept.len()]);
}

#[test]
fn it_can_be_turned_off_for_a_project_or_altogether() {
    let desk = Desk::unstarted("echo 1 > f");
    let mut settings = HistorySettings::default();
    settings.switch(&desk.root, false).unwrap();
    settings.clone().put_in_force(&desk.home).unwrap();
    desk.start(A);
    desk.runs(A, "rm f");
    assert!(projects(&desk.home).is_empty());
    settings.switch_everywhere(false);
    assert!(settings.clone().switch(&desk.root, true).is_err());
    settings.put_in_force(&desk.home).unwrap();
    assert!(Recorder::of(&desk.home, None).unwrap().is_none());
}

#[test]
fn a_look_that_is_too_long_for_a_hook_is_finished_later_and_no_guess_passes_for_certain() {
    let desk = Desk::unstarted("for n in 1 2 3 4 5 6 7 8; do echo $n > $n; truncate -s 15M $n; done; echo 1 > named");
    desk.runs(A, "rm named");
    desk.recorder().tend(&desk.root).unwrap();
    desk.runs(A, "echo 1 > later");
    let steps = desk.steps();
    assert_eq!(desk.told(), ["codex:a: named", "codex:a: later"]);
    assert!(steps[0].unsaved.len() == 1 && steps[1].unsaved.is_empty());
    desk.undo(&by(A)).unwrap();
    assert_eq!(desk.read("named"), "1\n");
}

#[test]
fn a_damaged_history_is_reported_and_started_anew() {
    let desk = Desk::new("echo 1 > f");
    desk.person("cd ../home/changes/projects/*; rm -f history.db-wal; seq 9999 > history.db");
    assert!(desk.recorder().start(&agent(A), &desk.root).is_err());
    assert!(projects(&desk.home)[0].fault().is_some());
    desk.runs(A, "echo 2 > f");
    assert!(projects(&desk.home)[0].fault().is_none());
    desk.undo(&by(A)).unwrap();
    assert_eq!(desk.read("f"), "1\n");
}

#[test]
fn a_change_during_a_fault_is_not_called_outside_for_certain() {
    let desk = Desk::new("echo 1 > f");
    desk.person("echo why > $(echo ../home/changes/projects/*)/fault; echo 2 > f");
    assert_eq!(desk.steps()[0].doubt, Some(Doubt::Gap));
}

#[test]
fn a_home_in_the_project_is_no_part_of_it() {
    let mut desk = Desk::unstarted("mv ../home inside");
    desk.home = desk.root.join("inside");
    desk.runs(A, "echo 1 > f");
    desk.calls(A, Action::Write("g".into()), "echo 1 > g");
    assert_eq!(desk.told(), ["codex:a: f", "codex:a: g"]);
}
