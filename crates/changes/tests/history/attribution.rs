//! Whose a change is.

use std::process::{Command, Stdio};
use std::time::Duration;

use soulfs_changes::{CallEnd, UndoChoice};
use soulfs_gate::Action;

use crate::desk::{A, B, Desk, ENDED, by, shell, step};

const IN_BACKGROUND: CallEnd<'_> = CallEnd { goes_on: true, ..ENDED };

#[test]
fn a_change_between_calls_is_outside_and_a_call_that_changes_nothing_has_no_step() {
    let desk = Desk::new("echo 1 > f");
    desk.person("echo 2 > f");
    desk.runs(A, "touch f; true > /dev/null");
    desk.runs(A, "cat f");
    desk.person("echo g > g");
    desk.calls(A, Action::Edit("g".into()), "echo 2 >> g");
    assert_eq!(desk.told(), ["outside: f", "outside: g", "codex:a: g"]);
}

#[test]
fn a_change_that_keeps_the_size_and_the_time_is_seen() {
    let desk = Desk::new("echo 1 > f; touch -d 2020-01-01 f");
    for number in 2..9 {
        desk.runs(A, &format!("echo {number} > f; touch -d 2020-01-01 f"));
    }
    assert_eq!(desk.told(), ["codex:a: f"; 7]);
}

#[test]
fn overlapping_commands_are_uncertain_and_undone_only_when_told() {
    let desk = Desk::new("");
    let (first, second) = (desk.begin(A, shell("make")), desk.begin(B, shell("echo b > b")));
    desk.person("echo a > a; echo b > b");
    desk.end(&first, &ENDED);
    desk.end(&second, &ENDED);
    let mut told = desk.told();
    told.sort();
    assert_eq!(told, ["claude-code:b Overlap: b", "codex:a Overlap: a"]);
    let undone = desk.undo(&by(A)).unwrap();
    assert!(undone.step.is_none() && undone.passed_over.len() == 1);
    desk.undo(&UndoChoice { takes_uncertain: true, ..by(A) }).unwrap();
    assert_eq!(desk.person("echo *"), "b\n");
}

#[test]
fn an_edit_beside_a_command_is_certain_only_if_its_arguments_explain_it() {
    let desk = Desk::new("echo 1 > f; echo 1 > g");
    let tests = desk.begin(A, shell("make test"));
    for (file, is_explained) in [("f", true), ("g", false)] {
        let edit = desk.begin(B, Action::Edit(file.into()));
        desk.person(&format!("echo 2 >> {file}"));
        desk.end(&edit, &CallEnd { explains: &|_, _| is_explained, ..ENDED });
    }
    desk.person("echo out > out");
    desk.end(&tests, &ENDED);
    assert_eq!(desk.told(), ["claude-code:b: f", "claude-code:b Overlap: g", "codex:a: out"]);
}

#[test]
fn a_call_keeps_one_step_however_often_others_look_meanwhile() {
    let desk = Desk::new("");
    let call = desk.begin(A, shell("make"));
    desk.person("echo 1 > f");
    assert_eq!(desk.told(), ["codex:a Unfinished: f"]);
    desk.person("echo 2 > g");
    desk.end(&call, &ENDED);
    assert_eq!(desk.told(), ["codex:a: f g"]);
}

#[test]
fn a_call_whose_end_never_comes_is_uncertain_until_its_turn_is_over() {
    let desk = Desk::new("");
    desk.begin(A, shell("make"));
    desk.person("echo 1 > f");
    desk.end_turn(A);
    desk.person("echo 1 > g");
    assert_eq!(desk.told(), ["codex:a Unfinished: f", "outside: g"]);
    desk.undo(&step(1)).unwrap();
    assert_eq!(desk.person("echo *"), "g\n");
}

#[test]
fn a_command_in_the_background_is_uncertain_while_its_process_lives() {
    let desk = Desk::new("");
    let call = desk.begin(A, shell("serve"));
    let mut server = Command::new("/bin/cat").current_dir(&desk.root).stdin(Stdio::piped()).spawn().unwrap();
    desk.end(&call, &IN_BACKGROUND);
    desk.end_turn(A);
    desk.person("echo 1 > f");
    desk.runs(A, "echo 1 > own");
    desk.runs(B, "echo 1 > other");
    drop(server.stdin.take());
    server.wait().unwrap();
    desk.person("echo 1 > last");
    desk.runs(B, "echo 1 > later");
    desk.person("echo 1 > g");
    let expected = [
        "codex:a Background: f last",
        "codex:a: own",
        "claude-code:b Overlap: other",
        "claude-code:b: later",
        "outside: g",
    ];
    assert_eq!(desk.told(), expected);
}

#[test]
fn an_ampersand_is_the_background_unless_the_script_waits() {
    let desk = Desk::new("");
    desk.runs(A, "echo 1 > f & wait");
    desk.runs(A, "echo 1 > g; true &");
    assert_eq!(desk.told(), ["codex:a: f", "codex:a Background: g"]);
}

#[test]
fn what_changes_while_a_call_waits_for_its_answer_is_outside() {
    let desk = Desk::new("");
    let call = desk.begin(A, shell("make"));
    desk.person("echo 1 > by-hand; sleep 2.2; echo 1 > made");
    desk.end(&call, &CallEnd { duration: Some(Duration::from_millis(50)), ..ENDED });
    let mut told = desk.told();
    told.sort();
    // On a slow machine the second file is old enough as well.
    assert!(told.iter().any(|step| step.starts_with("outside: by-hand")), "{told:?}");
}

#[test]
fn what_the_harnesss_own_hooks_do_after_an_edit_is_part_of_it() {
    let desk = Desk::new("echo 1 > f");
    let edit = desk.begin(B, Action::Edit("f".into()));
    desk.person("echo 2 >> f");
    desk.end(&edit, &ENDED);
    desk.person("sed -i 's/$/;/' f");
    desk.end_batch(&edit);
    assert_eq!(desk.told(), ["claude-code:b: f"]);
    desk.undo(&by(B)).unwrap();
    assert_eq!(desk.read("f"), "1\n");
}

#[test]
fn a_command_that_goes_into_another_project_is_recorded_there() {
    let desk = Desk::new("mkdir .git; mkdir -p ../other/.git ../plain; echo 1 > ../other/f");
    desk.runs(A, "cd ../other && rm f; echo 1 > ../plain/g");
    assert_eq!(soulfs_changes::projects(&desk.home).len(), 2);
    desk.history("../other").undo(&by(A), &Default::default()).unwrap();
    assert_eq!(desk.read("../other/f"), "1\n");
}
