//! Whose work it is when a command outlasts its call, or when its end is never told.

use std::fs::File;
use std::process::{Child, Command, Stdio};
use std::time::Duration;

use soulfs_changes::CallEnd;
use soulfs_gate::{Action, Verdict};

use crate::desk::{A, B, Desk, ENDED, by, shell};

const PROJECT: &str = "seq 5 > f; echo '*.out' > .gitignore; echo k > kept.out; sleep 0.03";

/// Starts what stands for `command` in the background, with its output in the file `output`.
fn start(desk: &Desk, command: &str, output: &str) -> Child {
    let call = desk.begin(B, shell(command));
    let output = File::create(desk.root.join(output)).unwrap();
    let process = Command::new("/bin/cat").current_dir(&desk.root).stdin(Stdio::piped()).stdout(output).spawn();
    desk.end(&call, &CallEnd { goes_on: true, ..ENDED });
    process.unwrap()
}

fn stop(mut process: Child) {
    drop(process.stdin.take());
    process.wait().unwrap();
}

#[test]
fn a_change_after_a_background_commands_call_is_unseen_whether_or_not_it_has_ended() {
    for has_ended in [false, true] {
        for (command, file) in [("serve", "f"), ("echo 1 > f; serve", "f"), ("serve", "kept.out")] {
            let desk = Desk::new(PROJECT);
            let mut process = Some(start(&desk, command, "../output"));
            desk.end_turn(B);
            process.take_if(|_| has_ended).into_iter().for_each(stop);
            desk.person_apart(&format!("echo mine >> {file}"));
            let verdict = desk.overwriting(B, file);
            process.into_iter().for_each(stop);
            assert_eq!(verdict, Verdict::Deny, "{command} {file} {has_ended}");
        }
    }
}

#[test]
fn the_output_of_a_background_command_is_its_own_until_it_is_over_with_its_turn() {
    // Only Linux tells which files a process writes to.
    let outputs = if cfg!(target_os = "linux") { &["dev.log", "dev.out", "watched"][..] } else { &["dev.log"] };
    for output in outputs {
        let desk = Desk::new(PROJECT);
        let process = start(&desk, &format!("serve > {output}"), output);
        desk.person_apart(&format!("echo up >> {output}"));
        assert_eq!(desk.overwriting(B, output), Verdict::Pass, "{output}");
        desk.person_apart(&format!("echo done >> {output}"));
        stop(process);
        desk.runs(B, "touch other");
        assert_eq!(desk.overwriting(B, output), Verdict::Pass, "{output}");

        let process = start(&desk, &format!("serve > {output}"), output);
        desk.end_turn(B);
        stop(process);
        desk.person_apart(&format!("echo mine >> {output}"));
        assert_eq!(desk.overwriting(B, output), Verdict::Deny, "{output}");
    }
}

#[test]
fn a_first_call_with_no_end_was_refused_if_its_harness_tells_of_every_end() {
    for is_turn_over in [false, true] {
        let desk = Desk::new(PROJECT);
        desk.begin(B, shell("make"));
        desk.person("echo mine >> f");
        if is_turn_over {
            desk.end_turn(B);
        }
        assert_eq!(desk.overwriting(B, "f"), Verdict::Deny);
    }
}

#[test]
fn a_command_whose_end_may_go_untold_owns_its_first_moments_only() {
    let desk = Desk::new(PROJECT);
    desk.runs(A, "touch other");
    desk.begin(A, shell("cargo fmt"));
    desk.person("echo 6 >> f; echo 2 >> kept.out; sleep 3.1; echo mine > late");
    desk.end_turn(A);
    let verdicts = ["f", "kept.out", "late"].map(|file| desk.overwriting(A, file));
    assert_eq!(verdicts, [Verdict::Pass, Verdict::Pass, Verdict::Deny]);
}

#[test]
fn a_refused_call_has_no_step() {
    let desk = Desk::new("truncate -s 17M large");
    desk.end_batch(&desk.begin(B, shell("rm large")));
    assert!(desk.steps().is_empty());
}

#[test]
fn the_harnesss_own_hooks_are_part_of_each_edit_of_a_batch() {
    let desk = Desk::new("seq 3 | tee f g h");
    let before = desk.tree();
    for (file, next) in [("f", None), ("g", Some(shell("make"))), ("h", Some(Action::Read("f".into())))] {
        let edit = desk.begin(B, Action::Edit(file.into()));
        desk.person(&format!("echo 4 >> {file}"));
        desk.end(&edit, &CallEnd::OWN_TOOL);
        desk.person(&format!("sed -i 's/$/;/' {file}"));
        if let Some(action) = next {
            desk.end(&desk.begin(B, action), &CallEnd { duration: Some(Duration::ZERO), ..ENDED });
        }
    }
    assert_eq!(desk.told(), ["claude-code:b: f", "claude-code:b: g", "claude-code:b: h"]);
    desk.undo(&by(B)).unwrap();
    assert_eq!(desk.tree(), before);
}
