//! A grant covers only what its owner could read off it.

use serde_json::json;
use soulfs_gate::{Action, Asking, Scope, Verdict};

use crate::{CONVERSATION, Desk, call, in_conversation, patterns, shell, tool, write};

const COMMANDS: &str = "[shell]\nask = ['git push *', 'git clean *', 'npm *', 'psql *']";

#[test]
fn a_star_stands_for_names_and_for_nothing_that_changes_the_command() {
    for scope in [CONVERSATION, patterns(&["shell:git push *"])] {
        let desk = Desk::new(COMMANDS);
        assert_eq!(desk.answer(&shell("git push origin topic"), Some(&scope)).patterns, ["shell:git push *"]);
        desk.expect(
            "runs git push
             runs git push backup feature/x
             runs npx tsc && git push origin topic 2>&1 | tail -1
             asks git push --force origin main
             asks git push origin main -f
             asks git push --mirror
             asks git push --delete origin main
             asks git push origin +main
             asks git push origin :main
             asks git push origin 'refs/heads/*'
             asks git push https://elsewhere.example/x.git
             asks git push origin $(cat flags)
             asks F=--force; git push $F
             asks git push origin topic && git push -f
             asks cat flags | xargs git push
             asks git -c remote.origin.mirror=true push
             asks git -C ../other push
             asks GIT_SSH_COMMAND=x git push
             asks env GIT_SSH_COMMAND=x git push
             asks sudo git push
             asks ./git push",
        );
        assert_eq!(desk.outcome(&in_conversation("two", shell("git push"))), "asks");
        desk.put("../other/.git/HEAD", "");
        let elsewhere = desk.gate_in(&desk.project.join("../other")).unwrap();
        assert_eq!(elsewhere.decide(&shell("git push"), Asking::Prompt).unwrap().verdict, Verdict::Ask);
    }
}

#[test]
fn options_a_subcommand_and_input_are_part_of_what_is_granted() {
    let desk = Desk::new(COMMANDS);
    assert_eq!(desk.grant("git clean -n").patterns, ["shell:git clean -n"]);
    assert_eq!(desk.grant("npm run test").patterns, ["shell:npm run test *"]);
    assert_eq!(desk.grant("psql app <<< 'select 1'").patterns, [""; 0]);
    desk.grant("psql other");
    desk.answer(&shell("git push -u origin a"), Some(&patterns(&["shell:git push -u origin *"])));
    desk.expect(
        "runs git clean -n
         asks git clean
         asks git clean -n -f
         runs npm run test unit
         asks npm run deploy
         runs psql app <<< 'select 1'
         asks psql app <<< 'drop table t'
         asks echo 'drop table t' | psql other
         runs git push -u origin b
         asks git push -u origin b --force",
    );
}

#[test]
fn a_tool_is_granted_with_its_arguments_unless_its_owner_names_it() {
    let desk = Desk::new("[tool]\nask = ['mcp__db__*']");
    let query = |sql: &str| tool("mcp__db__query", json!({ "sql": sql }));
    assert_eq!(desk.answer(&query("select 1"), Some(&CONVERSATION)).coverage(), "only this very call");
    assert_eq!([desk.outcome(&query("select 1")), desk.outcome(&query("drop table t"))], ["runs", "asks"]);
    desk.answer(&query("select 2"), Some(&patterns(&["tool:mcp__db__query"])));
    assert_eq!([desk.outcome(&query("select 3")), desk.outcome(&tool("mcp__db__drop", json!({})))], ["runs", "asks"]);
}

#[test]
fn leave_to_write_in_a_folder_is_no_leave_to_remove_or_to_go_deeper() {
    let desk = Desk::new("[write]\nask = ['src/**']");
    let granted = desk.answer(&write("src/a.js", "x"), Some(&CONVERSATION));
    assert_eq!(granted.patterns, [format!("write:{}", desk.path("src/*"))]);
    assert_eq!(desk.grant("rm src/a.js").patterns, [format!("remove:{}", desk.path("src/a.js"))]);
    desk.expect(
        "runs echo x > src/new.js
         asks echo x > src/lib/c.js
         runs rm ./src/a.js
         asks rm src/b.js
         asks mv src/b.js b.js
         asks rm -r src/lib
         asks chmod -R 777 src/lib",
    );
}

#[test]
fn no_grant_reaches_a_denied_file() {
    let wide = |desk: &Desk| patterns(&["read:/**", &format!("read:{}", desk.project.display()), "shell:grep *"]);
    for scope in [|_: &Desk| Scope::Once, |_: &Desk| CONVERSATION, wide] {
        let desk = Desk::new("[read]\ndeny = ['**/.env']");
        let asked = desk.ask(&shell("grep -rn TODO ."));
        assert!(asked.reason.contains("would reach .env") && asked.patterns.is_empty(), "{asked:?}");
        desk.answer(&shell("grep -rn TODO ."), Some(&scope(&desk)));
        desk.expect(
            "asks grep -rn API_KEY .
             asks grep -rn TODO . ; grep -rn API_KEY .
             asks rg --hidden API_KEY
             asks find . -type f -exec cat {} +
             asks cp -r . ../copy
             asks tar cf ../all.tar .
             denied grep -n API_KEY .env
             runs grep -rn TODO .",
        );
        assert_eq!(
            desk.outcome(&call("Grep", vec![Action::Search { path: ".".into(), only: None, kind: None }], &json!({}))),
            "asks"
        );
    }
}

#[test]
fn no_grant_lets_git_show_a_denied_file() {
    let desk = Desk::new("[read]\ndeny = ['**/.env']");
    std::fs::remove_dir_all(desk.path(".git")).unwrap();
    for line in ["init -q", "add .", "-c user.name=Kim -c user.email=kim@example.com commit -qm first"] {
        let mut git = std::process::Command::new("git");
        git.env("GIT_CONFIG_GLOBAL", "/dev/null").current_dir(&desk.project).args(line.split(' '));
        assert!(git.status().unwrap().success());
    }
    desk.answer(&shell("git log -p -S TODO"), Some(&patterns(&["read:/**", "shell:git *"])));
    desk.expect("runs git log -p -S TODO\nasks git log -p\nasks git show HEAD");
}

#[test]
fn a_question_names_every_rule_that_a_search_would_get_past() {
    let desk = Desk::new("[read]\ndeny = ['**/.env', '**/*.pem']\nask = ['private/**']");
    let asked = desk.grant("grep -r TODO .");
    assert!(asked.reason.contains(".env") && asked.reason.contains("private/diary.md"), "{}", asked.reason);
    desk.expect("runs grep -r TODO .");
    desk.put("key.pem", "");
    assert!(desk.ask(&shell("grep -r TODO .")).reason.contains("key.pem"));
}

#[test]
fn no_grant_reaches_a_denied_note_that_a_script_may_change() {
    let desk = Desk::new("[write]\ndeny = ['soul://ada/core/**']");
    let script = |note: &str| format!("jq -n '\"soul://ada/core/{note}\"' | soulfs batch");
    desk.answer(&shell(&script("a.md")), Some(&patterns(&["write:soul://ada/**"])));
    assert_eq!(desk.outcome(&shell(&script("b.md"))), "asks");
}

#[test]
fn a_grant_is_listed_until_it_is_revoked() {
    let desk = Desk::new(COMMANDS);
    let id = desk.grant("git push origin topic").id;
    let listed = desk.approvals().standing().unwrap();
    assert_eq!(listed.iter().map(|it| (&it.question.id, it.answer())).collect::<Vec<_>>(), [(&id, "conversation")]);
    desk.approvals().revoke(&id, "owner").unwrap();
    assert!(desk.approvals().standing().unwrap().is_empty() && desk.approvals().revoke(&id, "owner").is_err());
    desk.expect("asks git push origin topic\nasks git push");
}

#[test]
fn it_does_not_follow_a_script_into_another_project() {
    let desk = Desk::new("[shell]\nask = ['git push *']");
    desk.put("../other/.git/HEAD", "");
    desk.put("vendor/lib/.git/HEAD", "");
    desk.grant("git push origin topic");
    desk.expect(
        "runs cd src && git push origin main
         asks cd ../other && git push origin main
         asks cd vendor/lib && git push origin main
         asks cd $(mktemp -d) && git push origin main",
    );
}
