//! What a question shows, that a yes covers only that, and how a reason is worded.

use serde_json::json;
use soulfs_gate::{Action, Asking, Call, Project, Proposal, Scope, Settings};
use soulfs_vfs::Mode;

use crate::{Desk, call, shell, tool, write};

const POLICY: &str = "[write]\nask = ['src/**']\n[tool]\nask = ['mcp__*']";

fn edit(old: &str, new: &str) -> Call {
    let call = call("Edit", vec![Action::Edit("src/a.js".into())], &json!({ "old": old, "new": new }));
    Call { proposal: Some(Proposal::Replacements(vec![(old.into(), new.into())])), ..call }
}

fn patch(body: &str) -> Call {
    let text = format!("*** Begin Patch\n{body}\n*** End Patch\n");
    call("apply_patch", vec![Action::Patch(text.clone())], &json!({ "command": text }))
}

impl Desk {
    fn shown(&self, call: &Call) -> String {
        self.ask(call).what_would_happen().join("\n").replace(&self.path(""), "")
    }
}

#[test]
fn a_write_shows_its_diff_however_the_file_was_saved() {
    let desk = Desk::new(POLICY);
    assert_eq!(desk.shown(&write("src/a.js", "one\n2\n")), "write src/a.js\n@@ -1,2 +1,2 @@\n one\n-two\n+2");
    assert_eq!(desk.shown(&write("src/new.js", "x\n")), "write src/new.js\n@@ -0,0 +1 @@\n+x");
    for (number, saved) in ["one\ntwo\n", "\u{feff}one\r\ntwo\r\n", "one\rtwo\r", "one\ntwo"].into_iter().enumerate() {
        desk.put("src/a.js", saved);
        let shown = desk.shown(&edit("one", &number.to_string()));
        assert!(shown.contains(&format!("\n-one\n+{number}\n two")), "{shown}");
    }
}

#[test]
fn a_patch_shows_each_file_and_both_ends_of_a_move() {
    let moved = "*** Update File: src/a.js\n*** Move to: src/z.js\n@@\n one\n-two\n+2";
    let shown = Desk::new(POLICY).shown(&patch(&format!("{moved}\n*** Delete File: src/b.js\n*** Add File: n\n+x")));
    let wanted = "move src/a.js to src/z.js\n@@ -1,2 +1,2 @@\n one\n-two\n+2\n\
                  remove src/b.js\n@@ -1,2 +0,0 @@\n-one\n-two\nwrite n\n@@ -0,0 +1 @@\n+x";
    assert_eq!(shown, wanted);
}

#[test]
fn where_no_diff_is_certain_the_arguments_are_shown() {
    let desk = Desk::new(POLICY);
    assert_eq!(desk.shown(&edit("o", "0")), "old: \"o\"\nnew: \"0\"");
    assert!(desk.shown(&patch("*** Update File: src/a.js\n@@\n-three\n+3")).contains("\n    -three\n    +3\n"));
    desk.put("src/a.js", b"\xff\x00\xfe");
    assert!(desk.shown(&write("src/a.js", "text")).contains("content: \"text\""));
    let query = tool("mcp__db__query", json!({ "sql": "select 1\nfrom t", "limit": 5 }));
    assert_eq!(desk.shown(&query), "sql:\n    select 1\n    from t\nlimit: 5");
}

#[test]
fn what_is_too_long_to_show_is_marked_and_the_queue_stays_small() {
    let desk = Desk::new(POLICY);
    assert!(desk.shown(&write("src/a.js", &"é\n".repeat(100_000))).ends_with("more would change than is shown]"));
    for number in 0..12 {
        let text = format!("{number}\n{}", "\u{1}".repeat(200_000));
        assert!(desk.shown(&tool("mcp__x", json!({ "text": text }))).contains("[cut; it is "));
    }
    assert!(std::fs::metadata(desk.home.join("gate/approvals.json")).unwrap().len() < 9 << 20);
}

#[test]
fn a_yes_is_for_the_text_and_the_files_that_were_shown() {
    let desk = Desk::new(POLICY);
    desk.answer(&write("src/a.js", "shown"), Some(&Scope::Once));
    assert_eq!(desk.outcome(&write("src/a.js", "swapped")), "asks");
    desk.put("src/a.js", "work that the diff did not show\n");
    assert!(desk.shown(&write("src/a.js", "shown")).contains("-work that"));

    desk.answer(&shell("rm src/*.js"), Some(&Scope::Once));
    desk.put("src/later.js", "");
    assert!(desk.ask(&shell("rm src/*.js")).reason.contains("later.js"));
}

#[test]
fn a_yes_that_the_mode_or_the_policy_has_overtaken_says_so() {
    let desk = Desk::new(POLICY);
    let questions =
        [write("src/a.js", "x"), shell("touch src/b.js"), write("src/plan.md", "x")].map(|it| desk.ask(&it));
    let denials = || questions.each_ref().map(|question| question.denial(desk.gate_in(&desk.project)));
    assert_eq!(denials(), [None, None, None]);
    Settings::set_mode(&desk.home, &Project::of(&desk.project), Mode::Plan).unwrap();
    assert_eq!(denials().map(|why| why.is_some_and(|it| it.contains("plan mode"))), [true, true, false]);
    desk.set_policy("[write\n");
    assert!(denials()[2].as_ref().unwrap().contains("line 1"));
}

#[test]
fn a_reason_gives_its_cause_and_its_rule_within_three_lines() {
    let long = "word ".repeat(150);
    let rules = format!(
        "ask = [{{ match = 'git push *', reason = '{long}' }}]\ndeny = [{{ match = 'rm *', reason = '{long}' }}]"
    );
    let desk = Desk::new(&format!("[shell]\n{rules}\n[read]\ndeny = ['**/.env']"));
    let gate = desk.gate_in(&desk.project).unwrap();
    for (script, cause, rule) in [
        (format!("git push {long}"), "running `git push word", "ask \"git push *\""),
        (format!("rm {long}"), "running `rm word", "deny \"rm *\""),
        (format!("cat {}/.env", "deep/".repeat(60)), "deep/.env", "deny \"**/.env\""),
        ("grep -r x .".to_owned(), "would reach .env", "deny \"**/.env\""),
    ] {
        for asking in [Asking::Prompt, Asking::Queue] {
            let reason = gate.decide(&shell(&script), asking).unwrap().reason;
            let start: String = reason.chars().take(3 * 72).collect();
            assert!(start.starts_with("soulfs: ") && start.contains(rule), "{reason}");
            assert!(start.find(cause).is_some_and(|at| Some(at) < start.find(rule)), "{reason}");
        }
    }
    let reason = |script, asking| gate.decide(&shell(script), asking).unwrap().reason;
    let (for_person, for_agent) = (reason("grep -r x .", Asking::Prompt), reason("grep -r x .", Asking::Queue));
    assert!(for_person.ends_with("\"**/.env\")."), "{for_person}");
    assert!(for_agent.contains("approval_needed: Ask the user") && for_agent.contains("leave that out"), "{for_agent}");
    assert!(reason("cat .env", Asking::Prompt).ends_with("do without it, or ask the user."));
}
