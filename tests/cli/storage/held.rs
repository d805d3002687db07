//! Held changes, and the owner's two answers.

use std::fs;

use super::home::{Home, files_below, id, text_of, word};

const BASE: &str = "one\ntwo\nthree\nfour\nfive\n";

/// A holding home in which `n.md` was edited by hand to `by_hand`, and then written with `by_agent`.
fn diverged(by_hand: &str, by_agent: &str) -> Home {
    let home = Home::holding();
    home.write("n.md", BASE);
    home.save_by_hand("n.md", by_hand);
    home.write("n.md", by_agent);
    home
}

#[test]
fn under_hold_files_stay_as_saved_and_readers_get_what_is_committed_until_it_is_accepted() {
    let home = Home::holding();
    let notes = home.notes();
    home.save_by_hand("MEMORY.md", "edited\n");
    home.save_by_hand("added.md", "added\n");
    fs::remove_file(home.file("n.md")).unwrap();
    let files = home.files();
    home.run(&["seal"]).ok();
    assert_eq!(home.held(), ["modified MEMORY.md", "added added.md", "deleted n.md"]);
    assert_eq!((home.notes(), home.files()), (notes, files.clone()));
    assert!(home.run(&["status"]).ok().contains("3 outside changes held"));
    assert!(home.run(&["held", "show", &id("MEMORY.md")]).ok().contains("+edited"));
    let card = home.run(&["card"]).ok();
    assert!(card.contains("held: soul://ada/MEMORY.md.") && !card.contains("added.md"), "{card}");

    home.run(&["held", "accept", &id("n.md")]).ok();
    assert_eq!(home.held().len(), 2);
    home.run(&["held", "accept", &id("n.md")]).fails("not_found");
    home.run(&["held", "accept", "--all"]).ok();
    home.assert_sound(&files);
    assert!(!home.run(&["card"]).ok().contains("held"));
}

#[test]
fn accept_merges_three_ways_even_after_the_state_was_rebuilt() {
    let home = diverged(&BASE.replace("one", "ONE"), &BASE.replace("five", "FIVE"));
    home.run(&["seal"]).ok();
    fs::remove_file(home.store("state.db")).unwrap();
    home.run(&["doctor", "--repair"]).ok();
    home.run(&["held", "accept", &id("n.md")]).ok();
    assert_eq!(home.read("n.md"), "ONE\ntwo\nthree\nfour\nFIVE\n");
    home.assert_sound(&home.notes());
}

#[test]
fn two_held_changes_to_one_note_are_accepted_together() {
    let home = diverged(&BASE.replace("one", "ONE"), &BASE.replace("three", "THREE"));
    home.save_by_hand("n.md", "one\ntwo\nTHREE\nfour\nFIVE\n");
    home.run(&["held", "accept", &id("n.md")]).ok();
    assert_eq!(home.read("n.md"), "ONE\ntwo\nTHREE\nfour\nFIVE\n");
    home.assert_sound(&home.notes());
}

#[test]
fn colliding_lines_are_a_conflict_that_changes_nothing() {
    let by_agent = BASE.replace("two", "agent");
    let home = diverged(&BASE.replace("two", "person"), &by_agent);
    home.run(&["held", "accept", "--all"]).fails("merge_conflict");
    assert_eq!(text_of(&home.file("n.md")), by_agent);
    assert_eq!(home.held(), ["modified n.md"]);
}

#[test]
fn discarded_bytes_can_be_read_and_restored_also_after_a_migration() {
    let home = diverged("set aside\n", "agent\n");
    let notes = home.notes();
    home.save_by_hand("n.md", "in place\n");
    let discarded = home.run(&["held", "discard", "--all", "--json"]).json();
    home.assert_sound(&notes);
    let [in_place, set_aside] = [0, 1].map(|at| word(&discarded["discarded"][at]["revision"]));
    assert_eq!(home.run(&["read", &id("n.md"), "--rev", in_place]).ok(), "in place\n");
    home.run(&["store", "migrate", "--to", "delta", "--store-dir", "new"]).ok();
    assert!(home.run(&["held", "list", "--past"]).ok().contains(&in_place[..12]));
    home.run(&["restore", &id("n.md"), "--rev", set_aside]).ok();
    assert_eq!(text_of(&home.file("n.md")), "set aside\n");
}

#[test]
fn discarded_bytes_are_found_only_under_their_own_note() {
    let home = Home::holding();
    let discard = |path: &str, text: &str| {
        home.save_by_hand(path, text);
        home.run(&["held", "discard", "--all"]).ok();
        soulfs_door::Revision::of(text.as_bytes()).to_string()
    };
    let (own, nameless) = (discard("n.md", "private\n"), discard("bad.MD", "nameless\n"));
    for revision in [&own, &nameless] {
        for command in ["read MEMORY --rev", "restore MEMORY --rev", "diff MEMORY"] {
            home.line(&format!("{} {revision}", command.replace("MEMORY", &id("MEMORY.md")))).fails("not_found");
        }
    }
    home.run(&["read", &id("new.md"), "--rev", &own]).fails("note_not_found");
    assert_eq!(home.run(&["read", &id("new.md"), "--rev", &nameless]).ok(), "nameless\n");
    home.run(&["mv", &id("n.md"), &id("moved.md")]).ok();
    assert_eq!(home.run(&["read", &id("moved.md"), "--rev", &own]).ok(), "private\n");
}

#[test]
fn a_held_change_is_confirmed_only_as_it_was_shown() {
    let home = Home::holding();
    let show = || word(&home.run(&["held", "show", &id("n.md"), "--json"]).json()["confirm"]).to_owned();
    home.save_by_hand("n.md", "seen\n");
    let stale = show();
    home.save_by_hand("n.md", "not seen\n");
    for answer in ["accept", "discard"] {
        home.run(&["held", answer, &id("n.md"), "--confirm", &stale]).fails("revision_conflict");
    }
    home.run(&["held", "accept", &id("n.md"), "--confirm", &show()]).ok();
    assert_eq!(home.read("n.md"), "not seen\n");

    home.save_by_hand("n.md", "listed\n");
    let door = home.door();
    let listed = door.vault().held_at(&id("n.md")).unwrap();
    home.save_by_hand("n.md", "saved again\n");
    assert_eq!(door.vault().held_versions(&listed[0]).unwrap_err().code().as_str(), "revision_conflict");
}

#[test]
fn a_held_rename_keeps_its_history_however_it_is_accepted() {
    let (old, new) = (id("n.md"), id("renamed.md"));
    for answers in [&["--all"][..], &[&old, &new], &[&new, &old]] {
        let home = Home::holding();
        fs::rename(home.file("n.md"), home.file("renamed.md")).unwrap();
        answers.iter().for_each(|answer| drop(home.run(&["held", "accept", answer]).ok()));
        let history = home.run(&["history", &new, "--json"]).json();
        assert_eq!(crate::fixtures::column(&history["entries"], "id"), [&new, &old]);
        home.assert_sound(&home.files());
    }
}

#[test]
fn a_vault_that_loses_its_folder_or_all_its_notes_gets_them_back_however_few() {
    let losses: [fn(&Home); 3] = [
        |home| fs::remove_dir_all(home.store("notes")).unwrap(),
        |home| files_below(&home.store("notes")).iter().for_each(|file| fs::remove_file(file).unwrap()),
        |home| {
            fs::remove_dir_all(home.store("notes/plain")).unwrap();
            home.feed(&["write", "soul://plain/later.md"], "later\n").ok();
        },
    ];
    for lose in losses {
        let home = Home::new();
        home.put("plain/one.md", "one\n");
        home.put("two/a.md", "a\n");
        home.put("two/b.md", "b\n");
        home.line("import plain plain").ok();
        home.line("import two two").ok();
        lose(&home);
        let has_folder = home.store("notes/plain").exists() && !home.store("notes/plain/later.md").exists();
        home.run(&["status"]);
        home.line("held discard --all").ok();
        for file in ["shared/instructions.md", "ada/n.md", "two/a.md"] {
            assert!(home.store("notes").join(file).exists(), "{file}");
        }
        // Deleting a vault's only note, and nothing more of it, is an ordinary edit.
        assert_eq!(home.store("notes/plain/one.md").exists(), !has_folder);
    }
}

#[test]
fn a_held_file_that_is_put_right_by_hand_is_held_no_more() {
    let home = Home::new();
    let identity = home.read("Ada.md");
    home.save_by_hand("Ada.md", "---\nload: [oops\n---\n");
    assert!(home.run(&["card"]).ok().contains("held: soul://ada/Ada.md."));
    home.save_by_hand("Ada.md", &(identity + "More.\n"));
    home.assert_sound(&home.files());
}

#[test]
fn accept_keeps_the_rules_of_a_write() {
    let home = Home::new();
    home.save_by_hand("upper.MD", "x");
    home.run(&["held", "accept", &id("upper.MD")]).fails("invalid_note_id");
    home.save_by_hand("Ada.md", "---\nload: [oops\n---\n");
    home.run(&["held", "accept", &id("Ada.md")]).fails("invalid_identity");
    fs::remove_file(home.file("Ada.md")).unwrap();
    home.run(&["held", "accept", &id("Ada.md")]).fails("identity_protected");
}

/// Puts the last `count` closed changes back on the list, as an accept that was killed after its commit leaves them.
fn reopen(home: &Home, count: usize) {
    let mut cards = files_below(&home.store("held/closed/ada"));
    cards.sort();
    for card in cards.iter().rev().take(count) {
        fs::rename(card, home.store("held/open/ada").join(card.file_name().unwrap())).unwrap();
    }
}

#[test]
fn an_accept_that_died_after_its_commit_is_finished_by_a_retry_or_by_another_and_merges_once() {
    for (still_open, request) in [(1, "first"), (2, "first"), (1, "another"), (2, "another")] {
        let home = diverged(&format!("{BASE}person\n"), &format!("{BASE}agent\n"));
        home.save_by_hand("n.md", &format!("{BASE}agent\nagain\n"));
        home.run(&["held", "accept", "--all", "--request-id", "first"]).ok();
        let (notes, requests) = (home.notes(), home.requests());
        assert_eq!(notes["n.md"].lines().count(), 8);
        reopen(&home, still_open);
        home.run(&["held", "accept", "--all", "--request-id", request]).ok();
        home.assert_sound(&notes);
        assert_eq!(home.requests(), requests);
    }
}

#[test]
fn a_retried_accept_leaves_what_was_held_since() {
    let home = diverged(&BASE.replace("one", "ONE"), &BASE.replace("five", "FIVE"));
    let accept = || home.run(&["held", "accept", &id("n.md"), "--request-id", "once", "--json"]).json();
    accept();
    reopen(&home, 1);
    let accepted = home.read("n.md");
    home.write("n.md", "rewritten\n");
    home.save_by_hand("n.md", &accepted);
    home.write("n.md", "rewritten again\n");
    assert_eq!(home.held().len(), 2);
    for _ in 0..2 {
        assert_eq!(accept()["replayed"], true);
        assert_eq!(home.held().len(), 1);
        assert!(home.run(&["held", "show", &id("n.md")]).ok().contains("-rewritten"));
    }
}

#[test]
fn an_open_home_follows_a_change_of_outside_edits_both_ways() {
    let home = Home::new();
    let door = home.door();
    let read = || door.vault().read(&id("n.md").parse().unwrap()).unwrap().bytes;
    assert_eq!(read(), b"v1\n");
    home.replace_in_record("= \"adopt\"", "= \"hold\"");
    home.save_by_hand("n.md", "by hand\n");
    assert_eq!(read(), b"v1\n");
    assert_eq!(home.held(), ["modified n.md"]);
    home.replace_in_record("= \"hold\"", "= \"adopt\"");
    assert_eq!(read(), b"by hand\n");
}

#[test]
fn an_answer_that_fails_in_one_vault_says_what_it_did_in_the_others() {
    let home = Home::holding();
    home.save_by_hand("n.md", "by hand\n");
    home.put("home/store/notes/shared/instructions.md", "---\nload: [a\n---\n");
    let error = home.line("held accept --all --json").fails_as_json("invalid_identity");
    assert_eq!(error["accepted"], serde_json::json!([id("n.md")]));
    assert_eq!(home.read("n.md"), "by hand\n");
    assert!(!home.line("held accept --all").fails("invalid_identity").contains("accepted"));

    home.save_by_hand("n.md", "again\n");
    let discard = home.line("held discard soul://ada/n.md soul://shared/none.md");
    assert!(discard.fails("not_found").contains("discarded soul://ada/n.md, but nothing in the vault shared"));
    assert_eq!(text_of(&home.file("n.md")), "by hand\n");
}

#[test]
fn files_that_cannot_be_notes_do_not_keep_the_rest_from_being_accepted() {
    let home = Home::holding();
    for path in ["MEMORY.md", "added.md", "x.MD", "CORE/x.md"] {
        home.save_by_hand(path, "by hand\n");
    }
    fs::rename(home.file("n.md"), home.file("N.md")).unwrap();
    std::os::unix::fs::symlink("added.md", home.file("link.md")).unwrap();
    let held = home.held();
    home.run(&["held", "accept", &id("added.md"), &id("x.MD")]).fails("invalid_note_id");
    assert_eq!(home.held(), held);

    let accepted = home.run(&["held", "accept", "--all"]);
    accepted.ok();
    assert_eq!(["MEMORY.md", "added.md", "N.md"].map(|path| home.read(path)), ["by hand\n", "by hand\n", "v1\n"]);
    assert_eq!(home.held(), ["added CORE/x.md", "added link.md", "added x.MD"]);
    for path in ["CORE/x.md", "link.md", "x.MD"] {
        let tells = |line: &str| line.contains("still held") && line.contains(path) && line.contains("held discard");
        assert!(accepted.stderr.lines().any(tells), "{accepted:?}");
    }
    assert!(home.run(&["held", "accept", "--all"]).fails("invalid_note_id").contains("rename the file"));
    home.put("home/store/notes/shared/later.md", "by hand\n");
    let error = home.line("held accept --all --json").fails_as_json("invalid_note_id");
    assert_eq!(error["accepted"], serde_json::json!(["soul://shared/later.md"]));
}

#[test]
fn a_rebuilt_state_goes_on_holding_unless_batches_were_lost_and_then_names_what_it_commits() {
    let template = Home::holding();
    template.run(&["seal"]).ok();
    template.save_by_hand("MEMORY.md", "by hand\n");
    let repair = |home: &Home| {
        fs::remove_file(home.store("state.db")).unwrap();
        home.run(&["doctor", "--repair"]).ok()
    };
    let home = template.copy();
    repair(&home);
    assert_eq!((home.held(), home.notes()), (vec!["modified MEMORY.md".to_owned()], template.notes()));

    for has_restarted in [false, true] {
        let home = template.copy();
        let mark = fs::read(home.store("locks/vault.ada")).unwrap();
        home.write("n.md", "unsealed\n");
        if has_restarted {
            fs::write(home.store("locks/vault.ada"), mark).unwrap();
            home.reboot();
        }
        let report = repair(&home);
        assert!(report.contains("held hand edit") && report.contains(&id("MEMORY.md")), "{report}");
        assert_eq!(home.read("n.md"), "unsealed\n");
        assert!(home.run(&["diff", &id("MEMORY.md")]).ok().contains("+by hand"));
    }
}
