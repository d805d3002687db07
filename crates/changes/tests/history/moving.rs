//! Undoing moves, also from and to where no walk reaches.

use soulfs_gate::Action;
use soulfs_vfs::ErrorCode;

use crate::desk::{A, Desk, by, shell, step};

const PROJECT: &str = "printf '*.local\ndata/\n' > .gitignore; mkdir data src src/deep; seq 101 120 > src/f; : > .gitkeep
    echo c > c.local; echo x > data/x; echo k > src/k.local; echo d > src/deep/d.local; echo away > ../away; sleep 0.05";

/// Runs `script` as a program that the gate cannot see into.
fn runs_unseen(desk: &Desk, script: &str) {
    desk.calls(A, shell("make"), script);
}

#[test]
fn the_only_copy_of_what_came_from_an_unwatched_place_is_not_removed() {
    for (scripts, named) in [
        (&["mv c.local c.toml"][..], "c.toml"),
        (&["mv data sets"], "sets/x"),
        (&["mv data/x x"], "x"),
        (&["mv ../away here"], "here"),
        (&["mv ../away src/f"], "src/f"),
        (&["cp c.local c.toml; rm c.local"], "c.toml"),
        (&["mv c.local c.toml", "sed -i s/c/C/ c.toml", "mv c.toml d.toml"], "d.toml"),
    ] {
        let desk = Desk::new(PROJECT);
        scripts.iter().for_each(|script| runs_unseen(&desk, script));
        let before = desk.tree();
        let error = desk.undo(&by(A)).err().unwrap_or_else(|| panic!("{scripts:?}"));
        assert!(error.code() == ErrorCode::MergeConflict && error.message().starts_with(named), "{scripts:?}: {error}");
        assert_eq!(desk.tree(), before, "{scripts:?}");
    }
}

#[test]
fn a_folder_that_was_too_large_to_save_is_not_removed_under_its_new_name() {
    for (script, named) in [("mv data sets", "sets/x: "), ("mv src lib", "lib/data: ")] {
        let desk = Desk::new(&format!("{PROJECT}; mkdir src/data; truncate -s 12M {{.,src}}/data/{{1,2,3}}"));
        desk.runs(A, script);
        let error = desk.undo(&by(A)).err().unwrap();
        assert!(error.code() == ErrorCode::MergeConflict && error.message().contains(named), "{script}: {error}");
    }
}

#[test]
fn what_was_saved_or_copied_or_made_by_the_agent_is_no_only_copy() {
    for scripts in [
        &["mv c.local c.toml"][..],
        &["mv c.local c.toml; echo more >> c.toml"],
        &["cp -p ../away here"],
        &["ln ../away here"],
        &["mv src/f g; echo anew > g"],
        &["echo made > ../made; sleep 0.05", "mv ../made here"],
    ] {
        let desk = Desk::new(PROJECT);
        let before = desk.tree();
        scripts.iter().for_each(|script| desk.runs(A, script));
        desk.undo(&by(A)).unwrap_or_else(|error| panic!("{scripts:?}: {error}"));
        assert_eq!(desk.tree(), before, "{scripts:?}");
    }
}

#[test]
fn ignored_files_go_back_with_their_folder() {
    for is_seen_by_gate in [true, false] {
        for later in ["true", "mv lib pkg", "echo more >> lib/k.local", "rm lib/k.local"] {
            let desk = Desk::new(PROJECT);
            let before = desk.tree();
            desk.calls(A, shell(if is_seen_by_gate { "mv src lib" } else { "make" }), "mv src lib");
            desk.runs(A, later);
            let after = desk.tree();
            let undone = desk.undo(&by(A)).unwrap_or_else(|error| panic!("{later}: {error}"));
            assert_eq!(desk.tree(), before, "{later}");
            desk.undo(&step(undone.step.unwrap())).unwrap();
            assert_eq!(desk.tree(), after, "{later}");
        }
    }
    let desk = Desk::new(PROJECT);
    desk.runs(A, "mv src lib");
    desk.person("echo mine >> lib/k.local");
    desk.undo(&by(A)).unwrap();
    assert_eq!(desk.person("echo *; cat src/k.local"), "c.local data src\nk\nmine\n");
}

#[test]
fn a_new_folder_that_stays_for_its_ignored_files_is_named() {
    let desk = Desk::new(PROJECT);
    runs_unseen(&desk, "cp -r src copy");
    let warnings = desk.undo(&by(A)).unwrap().warnings;
    assert!(warnings.contains(&"copy stays, with what is ignored in it: copy/k.local".to_owned()), "{warnings:?}");
}

#[test]
fn an_empty_file_has_moved_only_if_it_is_the_same_file() {
    for (own, others, expected) in [
        ("touch new", "rm new; touch mine", "touch .gitkeep mine"),
        ("rm .gitkeep; touch notes", "echo mine > notes", "touch .gitkeep; echo mine > notes"),
        ("mv .gitkeep notes", "echo mine > notes", "echo mine > .gitkeep"),
    ] {
        let desk = Desk::new("touch .gitkeep; sleep 0.03");
        desk.runs(A, own);
        desk.person_apart(others);
        desk.undo(&by(A)).unwrap();
        assert_eq!(desk.tree(), Desk::unstarted(expected).tree(), "{own}");
    }
}

#[test]
fn a_file_is_followed_through_a_rename_with_an_edit() {
    for (own, others, expected) in [
        ("mv f g; sed -i s/105/x/ g", "echo z >> g", "seq 101 120 > f; echo z >> f"),
        ("mv f g; echo x >> g", "sed -i 1d g", "seq 102 120 > f"),
        ("sed -i s/105/x/ f", "mv f g; sed -i 1d g", "seq 102 120 > g"),
    ] {
        let desk = Desk::new("seq 101 120 > f");
        desk.runs(A, own);
        desk.person(others);
        desk.undo(&by(A)).unwrap();
        assert_eq!(desk.tree(), Desk::unstarted(expected).tree(), "{own}");
    }
}

#[test]
fn a_later_change_to_what_only_may_be_a_renamed_file_is_a_conflict() {
    let desk = Desk::new("seq 101 120 > f");
    desk.runs(A, "seq 111 130 > g; rm f");
    desk.person("echo z >> g");
    assert!(desk.undo(&by(A)).err().unwrap().message().starts_with("g: it may be f under a new name"));
}

#[test]
fn what_is_changed_and_ignored_in_one_call_is_undone() {
    for script in ["echo todo > .gitignore; echo gone > todo", "echo d > .gitignore; echo gone > d/f; rm d/g"] {
        let desk = Desk::new("mkdir d; echo notes | tee todo d/f d/g; : > .gitignore");
        let before = desk.tree();
        runs_unseen(&desk, script);
        desk.undo(&by(A)).unwrap();
        assert_eq!(desk.tree(), before, "{script}");
    }
}

#[test]
fn unseen_work_goes_where_its_file_goes() {
    for (from, script, to) in [
        ("src/f", "mv src/f g", "g"),
        ("src/f", "mv src/f c.local", "c.local"),
        ("src/f", "mv src lib", "lib/f"),
        ("src/f", "mv src/f g; sed -i s/105/x/ g", "g"),
        ("src/f", "mv src/f g; mv g h", "h"),
        ("c.local", "mv c.local d.local", "d.local"),
    ] {
        let desk = Desk::new(PROJECT);
        desk.calls(A, Action::Read(from.into()), "");
        desk.person_apart(&format!("echo mine >> {from}"));
        desk.runs(A, script);
        let reason = desk.tries(A, Action::Write(to.into())).reason;
        assert!(reason.contains("the user or another program has changed it"), "{script}: {reason}");
        desk.calls(A, Action::Read(to.into()), "");
        desk.calls(A, Action::Write(to.into()), "");
    }
}
