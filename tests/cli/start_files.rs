//! An import loses nothing in silence: start files, what they import, and what is left out.

use std::os::unix::fs::symlink;

use crate::support::Scratch;

#[test]
fn what_a_start_file_imports_loads_once_and_a_missing_import_is_named() {
    let scratch = Scratch::with_notes(&[
        ("CLAUDE.md", "@AGENTS.md\nSee @docs/style.md, @gone.md and @~/mine.md. Not `@docs/code.md`.\n"),
        ("AGENTS.md", "Indent with tabs.\n"),
        ("docs/style.md", "Be terse. @../CLAUDE.md @./deep/git.md"),
        ("docs/deep/git.md", "Never rebase.\n"),
        ("docs/code.md", "Only mentioned.\n"),
    ]);
    let bundle = scratch.line("bundle").ok();
    assert_eq!(
        ["with tabs", "Be terse", "Never rebase", "Only mentioned"].map(|it| bundle.matches(it).count()),
        [1, 1, 1, 0]
    );
    assert!(
        bundle.contains("- soul://ada/gone.md (missing)") && bundle.contains("- @~/mine.md in soul://ada/CLAUDE.md")
    );
}

#[test]
fn a_soul_that_is_named_like_a_start_file_gets_the_others_and_a_linked_one_loads_once() {
    for soul in ["claude", "agents", "soul", "user", "memory", "kit"] {
        let scratch =
            Scratch::with_source(&[("AGENTS.md", "Indent.\n"), ("SOUL.md", "Be brief.\n"), ("USER.md", "Sam.\n")]);
        scratch.put("src/GEMINI.md", "Indent.\n");
        symlink("AGENTS.md", scratch.path("src/CLAUDE.md")).unwrap();
        scratch.run(&["init", soul, "--from", "src"]).ok();
        let bundle = scratch.line("bundle").ok();
        assert_eq!(["Indent.", "Be brief.", "Sam."].map(|text| bundle.matches(text).count()), [1; 3], "{soul}");
        assert!(scratch.line("status").ok().contains("Nothing needs attention"), "{soul}");
    }
}

#[test]
fn a_start_file_that_arrives_later_loads_or_is_named() {
    let scratch = Scratch::with_notes(&[]);
    scratch.put("later/AGENTS.md", "Indent.\n");
    scratch.line("import later ada").ok();
    assert!(scratch.line("bundle").ok().contains("Indent."));
    scratch.put("later/USER.md", "Sam.\n");
    let named = "soul://ada/USER.md does not load";
    assert!(scratch.line("import later ada").stderr.contains(named) && scratch.line("status").ok().contains(named));
}

#[test]
fn hidden_and_ignored_notes_are_skipped_and_counted() {
    let scratch = Scratch::with_notes(&[]);
    for path in ["a.md", "private/b.md", "private/c/d.md", ".trash/e.md", "x/draft.md", "x/keep.draft.md", ".git/f.md"]
    {
        scratch.put(&format!("repo/notes/{path}"), "text\n");
    }
    scratch.put("repo/notes/.gitignore", "\u{feff}private/\r\n*draft.md");
    scratch.put("repo/notes/x/.gitignore", "!keep.draft.md\n");
    let ran = scratch.line("import repo/notes v");
    assert!(ran.ok().contains("4 hidden or ignored notes left out"), "{ran:?}");
    assert!(
        ran.stderr.contains("private: ignored by git, with 2 notes")
            && ran.stderr.contains(".trash: hidden, with 1 note")
    );
    assert_eq!(scratch.line("ls soul://v").ok(), "soul://v/a.md\nsoul://v/x/keep.draft.md\n");
    assert!(scratch.line("import repo/notes v --no-ignore").ok().starts_with("Imported 3 notes"));
}

#[test]
fn a_file_or_a_folder_goes_to_a_place_inside_a_vault() {
    let scratch = Scratch::with_notes(&[]);
    scratch.put("docs/a.md", "A\n");
    for place in ["soul://v/one", "soul://v/two/"] {
        assert_eq!(scratch.run(&["import", "docs", place]).ok(), "Imported 1 note into v.\n");
    }
    for place in ["v", "soul://v/three", "soul://v/four/b.md"] {
        assert_eq!(scratch.run(&["import", "docs/a.md", place]).ok(), "Imported 1 note into v.\n");
    }
    let paths = scratch.line("ls soul://v").ok().replace("soul://v/", "");
    assert_eq!(paths, "a.md\nfour/b.md\none/a.md\nthree/a.md\ntwo/a.md\n");
    scratch.put("docs/a.md", "A, changed\n");
    scratch.line("import docs/a.md soul://v/four/b.md").ok();
    assert_eq!(scratch.line("read soul://v/four/b.md").ok(), "A, changed\n");
    scratch.line("import docs soul://v/a.md").fails("invalid_path");
    scratch.line("import docs soul://v/../x").fails("invalid_note_id");
}
