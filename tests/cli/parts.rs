//! Edits by section and by key, `blame`, `history --limit` and an empty `write`, from the command line.

use serde_json::json;

use crate::every_store::is_versioned;
use crate::fixtures::column;
use crate::support::Scratch;

const PLAN: &str = "soul://ada/plan.md";

#[test]
fn sections_and_keys_are_edited_by_options_and_in_batches() {
    let scratch = Scratch::with_notes(&[("plan.md", "\u{feff}# May\r\n## Todo\r\n- a\r\n# June\r\n## Todo\r\n- b")]);
    let edit = |options: &[&str]| scratch.run(&[&["edit", PLAN], options].concat());
    assert!(edit(&["--section", "Todo", "--remove"]).fails("anchor_ambiguous").contains("5| # June > ## Todo"));
    edit(&["--section", "June > Todo", "--append", "- c"]).ok();
    edit(&["--section", "May", "--new", "Rest."]).ok();
    edit(&["--key", "title", "--new", "Plan: two"]).ok();
    edit(&["--key", "tags", "--json-value", r#"["a", 1]"#]).ok();
    edit(&["--key", "tags", "--json-value", "a, b"]).fails("invalid_edit");
    let front_matter = "\u{feff}---\r\ntitle: \"Plan: two\"\r\ntags: [a, 1]\r\n---\r\n";
    let body = "# May\r\nRest.\r\n# June\r\n## Todo\r\n- b\r\n- c";
    assert_eq!(scratch.run(&["read", PLAN]).ok(), format!("{front_matter}{body}"));

    edit(&["--key", "title", "--remove"]).ok();
    edit(&["--section", "June", "--remove"]).ok();
    scratch.send_batch([json!({ "op": "set_key", "id": PLAN, "key": "tags", "value": "true" })]).ok();
    assert_eq!(scratch.run(&["read", PLAN]).ok(), "\u{feff}---\r\ntags: \"true\"\r\n---\r\n# May\r\nRest.\r\n");
    for wrong in [
        json!({ "op": "set_key", "id": PLAN, "key": "k" }),
        json!({ "op": "set_key", "id": PLAN, "key": "k", "value": { "a": 1 } }),
        json!({ "op": "append", "id": PLAN, "section": "May", "text": "x" }),
    ] {
        scratch.send_batch([wrong]).fails_as_json("invalid_batch");
    }
    for wrong in ["--section May", "--old a --remove", "--key k --append a", "--key k --section May --remove"] {
        assert_eq!(scratch.line(&format!("edit {PLAN} {wrong}")).status, Some(2), "{wrong}");
    }
}

#[test]
fn blame_and_a_limited_history_follow_a_move() {
    let scratch = Scratch::with_notes(&[]);
    scratch.feed(&["write", "soul://ada/draft.md", "--actor", "ann"], "one\ntwo\n").ok();
    scratch.feed(&["append", "soul://ada/draft.md", "--actor", "bob"], "three\n").ok();
    if !is_versioned() {
        scratch.line("blame soul://ada/draft.md").fails("unsupported_capability");
        return;
    }
    scratch.line(&format!("mv soul://ada/draft.md {PLAN} --actor cy")).ok();
    scratch.line(&format!("edit {PLAN} --old two --new 2 --actor dee")).ok();
    let lines = scratch.run(&["blame", PLAN, "--json"]).json()["lines"].take();
    assert_eq!([column(&lines, "actor"), column(&lines, "text")], [["ann", "dee", "bob"], ["one", "2", "three"]]);
    let shown = scratch.run(&["blame", PLAN]).ok();
    assert!(
        shown.starts_with(&column(&lines, "revision")[0][..12])
            && shown.contains("  bob ")
            && shown.ends_with("  3| three\n"),
        "{shown}"
    );

    let entries = scratch.run(&["history", PLAN, "--limit", "3", "--json"]).json()["entries"].take();
    assert_eq!(column(&entries, "actor"), ["dee", "cy", "bob"]);
    assert_eq!(scratch.run(&["history", PLAN, "--limit", "0"]).status, Some(2));
}

#[test]
fn a_write_from_an_empty_input_says_so() {
    let scratch = Scratch::with_notes(&[]);
    for (input, is_told) in [("", true), ("\n", false)] {
        let ran = scratch.feed(&["write", PLAN, "--force"], input);
        ran.ok();
        assert_eq!(ran.stderr.contains("the input was empty"), is_told, "{}", ran.stderr);
    }
}
