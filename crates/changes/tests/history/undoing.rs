//! Undo and restore.

use soulfs_changes::{History, StepFilter, UndoChoice, UndoOptions, Viewer};
use soulfs_gate::Action;
use soulfs_vfs::ErrorCode;

use crate::desk::{A, B, Desk, agent, by, step};

const PROJECT: &str = r#"
    mkdir -p src/deep empty logs closed; printf 'one\r\ntwo' > src/a.txt; seq 9 > src/deep/b.txt; : > src/none
    printf '\0\1\377' > src/blob; echo run > run.sh; chmod 751 run.sh; chmod 700 src/deep; ln -s src/a.txt link
    ln -s nowhere dangling; echo x > 'a b "c" $d'; echo é > "$(printf 'cafe\314\201')"; echo in > closed/f; chmod 750 closed
    printf '.env\nlogs/\n*.tmp\n' > .gitignore; echo KEY=1 > .env; chmod 600 .env; echo log > logs/1; echo t > src/x.tmp
"#;
const LINES: &str = "seq 20 > f";

#[test]
fn each_kind_of_change_is_undone_to_the_byte_and_the_mode_and_so_is_the_undo() {
    for script in [
        "sed -i s/one/1/ src/a.txt",
        "rm -rf src",
        "rm -rf ./* .env .gitignore",
        "rm .env",
        "echo KEY=2 > .env",
        "echo more >> .env",
        "mv .env .env.tmp",
        "rm -r logs",
        "find . -name '*.tmp' -delete",
        "chmod -x run.sh; chmod 777 src",
        "rm link dangling; ln -s run.sh link",
        "echo through > link",
        "rm link; mkdir link; echo x > link/a.txt",
        "rm -r src; ln -s closed src",
        "rm -r empty; echo file > empty",
        "mv src/deep lib",
        "perl -e 'rename q(run.sh), q(between); rename q(between), q(RUN.sh)'",
        "perl -e 'rename q(src), q(lib)'",
        "mv run.sh between; mv between RUN.sh",
        "mv src between; mv between SRC",
        "mkdir -p new/er; echo x > new/er/f; chmod 500 new/er",
        "cp run.sh src/a.txt",
        "rm a\\ b* caf*",
        "eval \"$(echo 'rm -r closed; : > src/blob')\"",
    ] {
        let desk = Desk::new(PROJECT);
        let before = desk.tree();
        desk.runs(A, script);
        let after = desk.tree();
        assert_ne!(before, after, "{script}");
        let undone = desk.undo(&by("codex")).unwrap_or_else(|error| panic!("{script}: {error}"));
        assert_eq!(desk.tree(), before, "{script}");
        assert!(desk.undo(&by("codex")).unwrap().step.is_none(), "{script}: {:?}", desk.told());
        desk.undo(&step(undone.step.unwrap())).unwrap_or_else(|error| panic!("{script}: {error}"));
        assert_eq!(desk.tree(), after, "{script}");
        desk.undo(&by(A)).unwrap();
        assert_eq!(desk.tree(), before, "{script}");
        assert!(desk.steps().iter().all(|step| step.actor != "outside" && step.doubt.is_none()), "{:?}", desk.told());
    }
}

#[test]
fn an_edit_tool_is_recorded_with_the_folders_that_it_makes_even_with_no_first_look() {
    let desk = Desk::unstarted(PROJECT);
    let before = desk.tree();
    desk.calls(A, Action::Write("new/er/f".into()), "mkdir -p new/er; echo x > new/er/f");
    desk.calls(A, Action::Edit("src/a.txt".into()), "echo 3 >> src/a.txt");
    desk.calls(A, Action::Edit(".env".into()), "echo B=2 >> .env");
    assert_eq!(desk.told(), ["codex:a: new new/er new/er/f", "codex:a: src/a.txt", "codex:a: .env"]);
    desk.undo(&by(A)).unwrap();
    assert_eq!(desk.tree(), before);
}

#[test]
fn later_lines_of_another_agent_and_of_a_person_stay() {
    let desk = Desk::new(LINES);
    desk.runs(A, "sed -i 's/^3$/three/' f; echo by a >> f");
    desk.runs(B, "sed -i 's/^4$/four/' f; echo by b >> f");
    desk.person("sed -i 1d f; chmod 600 f");
    desk.runs(A, "sed -i '/^15$/d' f");
    desk.undo(&by(A)).unwrap();
    assert_eq!(desk.read("f"), desk.person("seq 2 20 | sed 's/^4$/four/'; echo by b"));
    assert_eq!(desk.person("ls -l f | cut -c1-10"), "-rw-------\n");
}

#[test]
fn a_conflict_changes_nothing_and_names_the_file_and_the_rest_can_be_done() {
    let desk = Desk::new("seq 5 > f; seq 5 > g");
    desk.runs(A, "sed -i s/3/three/ f g");
    desk.person("sed -i s/three/THREE/ f");
    let before = desk.tree();
    let error = desk.undo(&by(A)).err().unwrap();
    assert!(error.code() == ErrorCode::MergeConflict && error.message().starts_with("f: "), "{error}");
    assert_eq!(desk.tree(), before);
    let undone =
        desk.history("").undo(&by(A), &UndoOptions { skips_conflicts: true, ..UndoOptions::default() }).unwrap();
    assert_eq!([desk.read("f"), desk.read("g")], ["1\n2\nTHREE\n4\n5\n", "1\n2\n3\n4\n5\n"]);
    assert_eq!(undone.clashes.len(), 1);
    // What collided has been taken back.
    desk.person("sed -i s/THREE/three/ f");
    desk.undo(&by(A)).unwrap();
    assert_eq!(desk.read("f"), desk.read("g"));
}

#[test]
fn a_change_is_followed_through_moves_and_through_a_time_away() {
    for (own, others, expected) in [
        ("sed -i s/^3$/x/ f", &["mv f g", "echo z >> g"][..], "seq 20 > g; echo z >> g"),
        ("mv f g", &["echo z >> g"], "seq 20 > f; echo z >> f"),
        ("sed -i s/^3$/x/ f", &["mv f ../away", "mv ../away f"], "seq 20 > f"),
        ("sed -i s/^3$/x/ f", &["cp f ../kept; seq 20 > f", "cp ../kept f"], "seq 20 > f"),
        ("seq 3 > new", &["echo z >> new"], "seq 20 > f; echo z > new"),
        ("mkdir d; echo a > d/a", &["echo b > d/b"], "seq 20 > f; mkdir d; echo b > d/b"),
    ] {
        let desk = Desk::new(LINES);
        desk.runs(A, own);
        for script in others {
            desk.person(script);
            desk.steps();
        }
        desk.undo(&by(A)).unwrap_or_else(|error| panic!("{own} {others:?}: {error}"));
        assert_eq!(desk.tree(), Desk::unstarted(expected).tree(), "{own} {others:?}");
    }
}

#[test]
fn what_cannot_be_told_or_done_is_a_conflict() {
    for (own, others) in [
        ("rm f", &["echo new > f"][..]),
        ("mv f g", &["mv g h"]),
        ("mv f g", &["echo new > f"]),
        ("rm d/a", &["rm -r d; ln -s .. d"]),
        ("rm f", &["mkdir f; echo x > f/x"]),
        ("rm f", &["mkfifo f"]),
        ("printf '\\0a' > f", &["printf '\\0b' > f"]),
        ("sed -i s/^3$/x/ f", &["seq 20 > f", "echo z >> f", "sed -i s/^3$/x/ f"]),
    ] {
        let desk = Desk::new("seq 20 > f; mkdir d; echo a > d/a");
        desk.runs(A, own);
        for script in others {
            desk.person(script);
            desk.steps();
        }
        let before = desk.tree();
        assert_eq!(
            desk.undo(&by(A)).err().map(|error| error.code()),
            Some(ErrorCode::MergeConflict),
            "{own} {others:?}"
        );
        desk.history("").undo(&by(A), &UndoOptions { skips_conflicts: true, ..UndoOptions::default() }).unwrap();
        assert_eq!(desk.tree(), before, "{own} {others:?}");
    }
}

#[test]
fn a_file_that_has_been_removed_since_is_named() {
    let desk = Desk::new(LINES);
    desk.runs(A, "echo a >> f");
    desk.person("rm f");
    let undone = desk.undo(&by(A)).unwrap();
    assert!(undone.step.is_none() && undone.warnings[0].ends_with("removed since: f"), "{:?}", undone.warnings);
}

#[test]
fn what_comes_into_view_or_leaves_it_is_no_change() {
    let desk = Desk::new(PROJECT);
    let before = desk.tree();
    desk.runs(A, ": > .gitignore");
    desk.runs(A, "echo src > .gitignore");
    assert_eq!(desk.told(), ["codex:a: .gitignore", "codex:a: .gitignore"]);
    desk.undo(&by(A)).unwrap();
    assert_eq!(desk.tree(), before);
}

#[test]
fn the_last_turn_is_that_of_the_newest_agent() {
    let desk = Desk::new(LINES);
    desk.runs(B, "echo b1 > b1");
    desk.end_turn(B);
    desk.runs(B, "echo b2 > b2");
    desk.runs(A, "echo a > a");
    desk.runs(B, "echo b3 > b3");
    desk.end_turn(B);
    desk.person("echo p > p");
    for _ in 0..2 {
        desk.undo(&UndoChoice { is_last_turn: true, ..UndoChoice::default() }).unwrap();
        assert_eq!(desk.person("echo *"), "a b1 f p\n");
    }
    let since = StepFilter { since: Some(std::time::UNIX_EPOCH), ..StepFilter::default() };
    desk.undo(&UndoChoice { filter: since, ..UndoChoice::default() }).unwrap();
    assert_eq!(desk.person("echo *"), "f p\n");
    assert_eq!(desk.undo(&by("codx")).err().unwrap().code(), ErrorCode::NotFound);
}

#[test]
fn a_folder_narrows_an_undo_and_a_preview_holds_it_to_what_was_shown() {
    let desk = Desk::new("mkdir d; seq 9 > d/f; seq 9 > g");
    desk.runs(A, "sed -i s/1/one/ d/f g");
    let before = desk.tree();
    let shown = desk.history("d").undo(&by(A), &UndoOptions { dry_run: true, ..UndoOptions::default() }).unwrap();
    assert!(shown.changes.len() == 1 && shown.changes[0].diff.contains("-one\n+1\n") && shown.warnings.len() == 1);
    assert_eq!(desk.tree(), before);
    let confirmed = UndoOptions { confirm: Some(shown.confirm), ..UndoOptions::default() };
    desk.person("echo 10 >> d/f");
    assert_eq!(desk.history("d").undo(&by(A), &confirmed).err().unwrap().code(), ErrorCode::RevisionConflict);
    desk.person("sed -i '$d' d/f");
    desk.history("d").undo(&by(A), &confirmed).unwrap();
    assert_eq!(desk.person("head -qn1 d/f g"), "1\none\n");
}

#[test]
fn a_file_has_versions_diffs_and_a_restore_of_its_own() {
    let desk = Desk::new("echo 1 > f; echo other > g; chmod 700 f");
    desk.runs(A, "echo 2 > f; echo changed > g");
    desk.runs(A, "rm f");
    let versions = desk.history("f").versions().unwrap();
    let revision =
        |path: &str| desk.history(path).versions().unwrap().pop().unwrap().entry.unwrap().revision().unwrap().into();
    assert_eq!(
        versions.iter().map(|it| (it.step.is_some(), it.entry.is_some())).collect::<Vec<_>>(),
        [(true, false), (true, true), (false, true)]
    );
    assert!(desk.history("f").diff(None, None).unwrap().diff.ends_with("-2\n"));
    assert!(desk.history("g").diff(Some(&revision("g")), None).unwrap().diff.ends_with("-other\n+changed\n"));
    let restore = |of: &str| desk.history("f").restore(&revision(of), &UndoOptions::default());
    assert_eq!(restore("g").err().unwrap().code(), ErrorCode::NotFound);
    restore("f").unwrap();
    assert_eq!(desk.person("cat f; ls -l f | cut -c1-10"), "1\n-rwx------\n");
}

#[test]
fn an_agent_has_only_its_own_steps_and_the_files_that_the_policy_gives_it() {
    let desk = Desk::new("echo 1 > f; echo 1 > secret");
    desk.runs(A, "echo a > a");
    desk.runs(B, "echo b > b");
    desk.runs(A, "echo 2 >> secret");
    std::fs::write(desk.home.join("policy.toml"), "[read]\ndeny = ['secret']").unwrap();
    let gate = desk.gate();
    let own = |path: &str| {
        History::of(
            &desk.home,
            &desk.root.join(path),
            Viewer::Agent { author: agent(A), harness: "codex", gate: &gate },
        )
        .unwrap()
    };
    assert_eq!(own("").steps(&StepFilter::default()).unwrap().iter().map(|it| it.id).collect::<Vec<_>>(), [3, 1]);
    let dry_run = UndoOptions { dry_run: true, ..UndoOptions::default() };
    let refusals = [
        own("").undo(&by(B), &dry_run).err(),
        own("").undo(&step(2), &dry_run).err(),
        own("").undo(&step(3), &dry_run).err(),
        own("secret").versions().err(),
        own("secret").diff(None, None).err(),
    ];
    assert_eq!(refusals.map(|error| error.unwrap().code()), [ErrorCode::Denied; 5]);
    own("").undo(&step(1), &UndoOptions::default()).unwrap();
    assert_eq!(desk.person("echo *"), "b f secret\n");
}

#[test]
fn a_long_chain_of_versions_gives_each_back() {
    let desk = Desk::new("seq 300 > f");
    let mut texts = vec![desk.read("f")];
    for number in 1..=70 {
        desk.calls(A, Action::Edit("f".into()), &format!("sed -i 's/^{number}$/line {number}/' f"));
        texts.push(desk.read("f"));
    }
    for (version, text) in desk.history("f").versions().unwrap().iter().zip(texts.iter().rev()) {
        desk.history("f").restore(&version.entry.unwrap().revision().unwrap().into(), &UndoOptions::default()).unwrap();
        assert_eq!(desk.read("f"), *text);
    }
}

#[test]
fn in_a_folder_the_last_turn_is_the_last_that_changed_something_there() {
    let desk = Desk::new("mkdir d; seq 3 | tee d/f g");
    desk.runs(A, "echo 4 >> d/f");
    desk.end_turn(A);
    desk.runs(A, "echo 4 >> g");
    let last_turn = UndoChoice { is_last_turn: true, ..UndoChoice::default() };
    desk.history("d").undo(&last_turn, &UndoOptions::default()).unwrap();
    assert_eq!(desk.person("tail -qn1 d/f g"), "3\n4\n");
}
