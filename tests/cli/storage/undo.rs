//! `undo` as the owner runs it.

use std::fs;

use super::home::{Home, id, word};

#[test]
fn undo_by_actor_previews_and_then_keeps_the_later_work_of_others() {
    let home = Home::new();
    home.write("n.md", "one\ntwo\nthree\nfour\n");
    let mut expected = home.notes();
    home.run(&["edit", &id("n.md"), "--old", "one", "--new", "wrong", "--actor", "bot"]).ok();
    home.run(&["mv", &id("MEMORY.md"), &id("lost/MEMORY.md"), "--actor", "bot"]).ok();
    // Not yet adopted when the undo begins.
    home.save_by_hand("n.md", "wrong\ntwo\nthree\nFOUR\n");
    let files = home.files();

    let undo = |more: &[&str]| home.run(&[&["undo", "ada", "--by", "bot"], more].concat());
    assert!(undo(&["--dry-run"]).ok().contains("-wrong\n+one\n"));
    undo(&["--since", "2999-01-01"]);
    assert_eq!(home.files(), files);
    undo(&["--since", "1h"]).ok();
    expected.insert("n.md".into(), "one\ntwo\nthree\nFOUR\n".into());
    home.assert_sound(&expected);
}

#[test]
fn an_undo_that_collides_with_a_hand_edit_changes_nothing() {
    let home = Home::new();
    home.feed(&["write", &id("n.md"), "--force", "--request-id", "mistake"], "v2\n").ok();
    home.save_by_hand("n.md", "v3\n");
    let files = home.files();
    assert!(home.run(&["undo", "ada", "--request", "mistake"]).fails("merge_conflict").contains("n.md"));
    home.assert_sound(&files);
    home.run(&["undo", "ada", "--by", "outside"]).ok();
    assert_eq!(home.read("n.md"), "v2\n");
}

#[test]
fn a_request_id_that_stays_unused_is_warned_of() {
    let home = Home::new();
    home.feed(&["append", &id("n.md"), "--actor", "bot"], "spam\n").ok();
    let warns = |line: &str| {
        let ran = home.line(line);
        (ran.ok() == "nothing to change\n", ran.stderr.contains("\"again\" stays unused"))
    };
    assert_eq!(warns("undo ada --by bot --since 1h --request-id first"), (false, false));
    assert_eq!(warns("undo ada --by bot --since 1h --request-id first"), (false, false));
    assert_eq!(warns("undo ada --by bot --request-id again"), (true, true));
    assert_eq!(warns("held accept --all --request-id again"), (true, true));
    assert_eq!(home.line("undo ada --by bot").stderr, "");
}

#[test]
fn a_dry_run_is_confirmed_only_while_it_holds() {
    let first = soulfs_door::Revision::of(b"v1\n");
    for command in ["undo ada --by bot".to_owned(), format!("restore {} --rev {first}", id("n.md"))] {
        let home = Home::new();
        let append = || home.feed(&["append", &id("n.md"), "--actor", "bot"], "spam\n").ok();
        let preview = || word(&home.line(&format!("{command} --dry-run --json")).json()["confirm"]).to_owned();
        append();
        let stale = preview();
        assert!(home.line(&format!("{command} --dry-run")).stderr.contains(&format!("--confirm {stale}")));
        append();
        home.line(&format!("{command} --confirm {stale}")).fails("revision_conflict");
        home.line(&format!("{command} --confirm yes")).fails("invalid_pattern");
        assert_eq!(home.read("n.md"), "v1\nspam\nspam\n");
        home.line(&format!("{command} --confirm {}", preview())).ok();
        assert_eq!(home.read("n.md"), "v1\n");
    }
}

#[test]
fn an_undo_says_where_a_line_stands_that_was_taken_out_of_its_note_by_hand() {
    let home = Home::new();
    home.feed(&["append", &id("n.md"), "--actor", "bot"], "spam\n").ok();
    home.save_by_hand("n.md", "v1\n");
    home.save_by_hand("other.md", "one\ntwo\nspam\n");
    let undone = home.line("undo ada --by bot");
    assert!(undone.stderr.contains(&format!("stay in {}", id("other.md"))), "{undone:?}");

    home.feed(&["append", &id("other.md"), "--actor", "bot2"], "junk\n").ok();
    fs::remove_file(home.file("other.md")).unwrap();
    home.save_by_hand("renamed.md", "one\ntwo\nspam\njunk\nmore\n");
    assert!(home.line("undo ada --by bot2").fails("merge_conflict").contains("renamed.md"));
}
