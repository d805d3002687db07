//! A rejection stands for its conversation.

use serde_json::json;
use soulfs_gate::{Project, Scope, Settings};
use soulfs_vfs::Mode;

use crate::{CONVERSATION, Desk, in_conversation, patterns, shell, tool, write};

const POLICY: &str = "[shell]\nask = ['git push *', 'npm *']\n[path]\nask = ['src/**']\n[tool]\nask = ['mcp__db__*']";

#[test]
fn it_holds_in_either_order_on_every_retry_and_in_every_spelling() {
    for rejects_first in [false, true] {
        let desk = Desk::new(POLICY);
        let plain = (desk.ask(&shell("git push origin topic")), Some(patterns(&["shell:git push *", "shell:*"])));
        let mut answers = [plain, (desk.ask(&shell("git push --force origin main")), None)];
        answers.rotate_left(usize::from(rejects_first));
        for (question, scope) in answers {
            desk.approvals().answer(&question.id, scope.as_ref(), "owner").unwrap();
        }
        for _ in 0..3 {
            desk.expect(
                "denied git push --force origin main
                 denied git push origin main --force
                 denied git push -f origin main
                 denied git push -qf origin main
                 denied git push origin +main
                 denied git  push '--force' \"origin\" ma\\in
                 denied /usr/bin/git -C . push --force origin main
                 denied env A=1 timeout 9 git push --force origin main
                 denied sh -c 'git push --force origin main'
                 denied b=main; git push --force origin $b
                 denied git push origin topic && git push --force origin main
                 denied true || (echo $(git push --force origin main))
                 asks git push --force-with-lease origin main
                 asks git push --force origin HEAD:main
                 asks git push origin main
                 runs git push origin topic
                 runs git push origin other",
            );
        }
        assert_eq!(desk.outcome(&in_conversation("two", shell("git push --force origin main"))), "asks");
    }
}

#[test]
fn a_pattern_that_takes_in_a_rejected_command_goes_out_of_force() {
    let desk = Desk::new(POLICY);
    let rejected = desk.reject("git push -v origin main");
    desk.grant("git push origin topic");
    desk.expect(
        "denied git push origin main
         asks git push origin HEAD
         asks git push
         runs git push origin topic
         runs ls && git push origin topic",
    );
    assert_eq!(desk.approvals().standing().unwrap()[1].overruled, ["shell:git push *"]);
    desk.approvals().revoke(&rejected.id, "owner").unwrap();
    desk.expect("runs git push origin main");
}

#[test]
fn it_outlasts_the_rule_or_the_mode_that_asked() {
    let desk = Desk::new(POLICY);
    let project = Project::of(&desk.project);
    Settings::set_mode(&desk.home, &project, Mode::Ask).unwrap();
    desk.reject("make deploy");
    desk.reject("npm publish");
    desk.answer(&write("notes.txt", "x"), None);
    Settings::set_mode(&desk.home, &project, Mode::Agent).unwrap();
    desk.set_policy("[shell]\nallow = ['npm *']");
    desk.expect("denied make deploy\ndenied ls; make deploy\ndenied npm publish\nruns make test\nruns npm test");
    assert_eq!([desk.outcome(&write("./notes.txt", "x")), desk.outcome(&write("notes.txt", "y"))], ["denied", "runs"]);
}

#[test]
fn a_part_of_a_rejected_script_is_asked_about_again() {
    let desk = Desk::new(POLICY);
    let rejected = desk.reject("npm test && git push origin main");
    desk.grant("git push origin topic");
    desk.expect("denied git push origin main; npm test\nasks git push origin main\nasks npm test");
    assert_eq!(desk.ask(&shell("npm test")).rejected_before, [rejected.id]);
}

#[test]
fn a_rejected_text_is_denied_and_any_other_for_that_file_is_asked_about() {
    let desk = Desk::new(POLICY);
    std::os::unix::fs::symlink(desk.path("src/a.js"), desk.path("link.js")).unwrap();
    desk.answer(&write("src/a.js", "bad"), None);
    desk.reject("echo bad > src/new.js");
    desk.answer(&write("src/b.js", "x"), Some(&CONVERSATION));
    for path in ["src/a.js", "./src/../src/a.js", "link.js", "src/A.js"] {
        assert_eq!(
            [desk.outcome(&write(path, "bad")), desk.outcome(&write(path, "worse"))],
            ["denied", "asks"],
            "{path}"
        );
    }
    desk.expect("asks echo bad > src/a.js\ndenied ls && echo bad > src/new.js\nasks printf bad > src/new.js\nruns touch src/d.js");
    desk.answer(&write("src/a.js", "good"), Some(&Scope::Once));
    assert_eq!(desk.outcome(&write("src/a.js", "good")), "runs");
}

#[test]
fn a_rejected_read_or_removal_is_denied_to_every_command() {
    let desk = Desk::new(POLICY);
    desk.reject("cat src/a.js");
    desk.reject("rm src/b.js");
    desk.answer(&shell("cat src/lib/c.js"), Some(&patterns(&["read:/**"])));
    desk.answer(&shell("rm src/lib/c.js"), Some(&patterns(&["remove:/**"])));
    desk.expect(
        "denied head -1 ./src/a.js
         denied cat src/*.js
         asks grep -r one src
         runs grep -r one src/lib
         denied unlink src/b.js
         asks rm -r src
         runs rm -r src/lib",
    );
}

#[test]
fn a_rejected_tool_call_is_denied_however_its_arguments_are_ordered() {
    let desk = Desk::new(POLICY);
    let query = |arguments| tool("mcp__db__query", arguments);
    desk.answer(&query(json!({ "sql": "drop table t", "db": "app" })), None);
    desk.answer(&query(json!({ "sql": "select 1" })), Some(&patterns(&["tool:mcp__db__*"])));
    assert_eq!(desk.outcome(&query(json!({ "db": "app", "sql": "drop table t" }))), "denied");
    assert_eq!(desk.outcome(&query(json!({ "db": "app", "sql": "DROP TABLE t" }))), "asks");
    assert_eq!(desk.outcome(&query(json!({ "sql": "select 1" }))), "runs");
}

#[test]
fn no_later_answer_overturns_it() {
    let desk = Desk::new(POLICY);
    let twin = desk.ask(&shell("git push origin main -f"));
    let rejected = desk.reject("git push --force origin main");
    let refusal = desk.approvals().answer(&rejected.id, Some(&Scope::Once), "owner").unwrap_err();
    assert!(refusal.message().contains("rejected already"), "{refusal}");
    desk.approvals().answer(&twin.id, Some(&CONVERSATION), "owner").unwrap();
    assert!(twin.denial(desk.gate_in(&desk.project)).unwrap().contains(&rejected.id));
    desk.expect("denied git push origin main -f");
}

#[test]
fn it_is_not_got_round_by_another_option_or_another_spelling_of_a_path() {
    let desk = Desk::new("[shell]\nask = ['rm -rf *']");
    desk.reject("rm -rf src");
    desk.expect(&format!(
        "denied rm -rf ./src/
         asks rm -r src
         asks rm -r {}
         runs rm -r private",
        desk.path("src")
    ));
    desk.answer(&shell("rm -r src"), Some(&Scope::Once));
    desk.expect("runs rm -r src\nasks rm -r src");
}
