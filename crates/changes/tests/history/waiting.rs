//! What a person saves while a call waits for their answer.

use std::time::Duration;

use soulfs_changes::CallEnd;
use soulfs_gate::{Action, Verdict};

use crate::desk::{A, Desk, ENDED, by, shell};

/// Has a call wait while a person runs `meanwhile`, and then do what `script` does.
fn after_waiting(action: Action, meanwhile: &str, script: &str, is_explained: bool) -> Desk {
    let desk = Desk::new("seq 5 | tee f g");
    let duration = matches!(action, Action::Shell { .. }).then_some(Duration::ZERO);
    let call = desk.begin(A, action);
    desk.person(&format!("{meanwhile}; sleep 2.2; {script}"));
    desk.end(&call, &CallEnd { duration, explains: &|_, _| is_explained, ..ENDED });
    desk
}

#[test]
fn an_edit_that_waited_is_certain_only_if_its_arguments_explain_it() {
    let explained = after_waiting(Action::Edit("f".into()), "true", "sed -i s/1/one/ f", true);
    assert_eq!(explained.told(), ["codex:a: f"]);

    let desk = after_waiting(Action::Edit("f".into()), "echo mine >> f", "sed -i s/1/one/ f", false);
    assert_eq!(desk.told(), ["codex:a Waited: f"]);
    assert!(desk.undo(&by(A)).unwrap().step.is_none());
    assert_eq!(desk.overwriting(A, "f"), Verdict::Deny);
}

#[test]
fn a_command_that_waited_is_uncertain_where_times_cannot_tell() {
    for (command, meanwhile, script, expected) in [
        ("make", "rm g", "touch new", "codex:a Waited: g new"),
        ("make", "echo mine >> f", "sed -i s/1/one/ f", "codex:a Waited: f"),
        ("rm g; seq 2 > f; touch new", "true", "rm g; seq 2 > f; touch new", "codex:a: f g new"),
    ] {
        let desk = after_waiting(shell(command), meanwhile, script, false);
        assert_eq!(desk.told(), [expected], "{script}");
    }
}

#[test]
fn what_another_look_finds_during_the_wait_is_outside() {
    let desk = Desk::new("seq 5 > f");
    let call = desk.begin(A, shell("make"));
    desk.person("echo mine >> f");
    desk.steps();
    desk.person("sleep 2.2; touch new");
    desk.end(&call, &CallEnd { duration: Some(Duration::ZERO), ..ENDED });
    assert_eq!(desk.told(), ["codex:a: new", "outside: f"]);
}
