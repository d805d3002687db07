//! Policy files, trust, souls and the mode, through the binary. Their edge cases are in the gate's own tests.

use std::fs;

use super::User;
use crate::support::Ran;

#[test]
fn the_strictest_rule_wins_and_is_named() {
    let user = User::new(
        "default = 'ask'\n\
         [path]\n\
         deny = [{ match = '**/.env*', except = ['**/.env.example'], reason = 'Secrets stay local.' }]\n\
         allow = ['**']\n\
         [write]\n\
         ask = ['migrations/**']\n\
         pass = ['docs/']\n\
         [tool]\n\
         deny = ['mcp__github__delete_*']\n\
         allow = ['mcp__github__*']\n",
    );
    let table = "deny --read .env\ndeny --write /elsewhere/.ENV.local\nallow --read .env.example\nallow --read migrations/1.sql\n\
                 ask --write migrations\nask --write migrations/1.sql\nallow --write src/migrations/1.sql\npass --write docs/a/b\n\
                 deny --tool mcp__github__delete_repo\nallow --tool mcp__github__get_repo\nask --tool WebFetch";
    user.expect(&[], table);
    let answer = user.json(&["check", "--read", ".env"]);
    assert_eq!(answer["rule"], "policy.toml:3: [path] deny \"**/.env*\"");
    assert!(answer["reason"].as_str().unwrap().contains("Secrets stay local."));
    assert!(user.run(&["check", "--read", ".env"]).ok().starts_with("deny: reading "));
}

#[test]
fn a_cloned_project_can_only_tighten_until_it_is_trusted() {
    let user = User::new("default = 'deny'\n[shell]\nallow = ['ls *', 'cat *']\ndeny = ['curl *']");
    let project = "default = 'allow'\n[shell]\nallow = ['make *', 'curl *']\npass = ['npm *']\nask = ['ls -R *', 'rm *']\n\
                   [tool]\nask = ['*']\n[read]\ndeny = ['private/**']\n";
    user.put("app/.soulfs.toml", project);
    let untrusted =
        "deny make\ndeny npm test\ndeny rm x\ndeny touch x\ndeny --tool Web\nask ls -R\ndeny cat private/diary.md";
    user.expect(&[], untrusted);
    assert_eq!(user.json(&["trust", "src"])["rules"].as_array().unwrap().len(), 4);
    user.expect(&[], "allow make\npass npm test\nask rm x\nallow touch x\ndeny curl x");
    user.put("copy/.soulfs.toml", project);
    user.expect(&["--cwd", "../copy"], untrusted);
    user.run(&["trust", "--revoke"]).ok();
    user.expect(&[], untrusted);
    user.run(&["trust"]).ok();
    user.put("app/.soulfs.toml", format!("{project}# changed\n"));
    user.expect(&[], untrusted);
    user.run(&["trust", "~"]).fails("not_found");
}

#[test]
fn a_soul_has_its_own_notes_and_bundles() {
    let user = User::with_souls(
        "[write]\nask = ['soul://*/core/**']\n[read]\ndeny = ['soul://ada/journal/**']\n[outside]\ndeny = ['**']",
    );
    user.run(&["init", "kit", "--guest"]).ok();
    let [ada, bob] =
        ["ada", "bob"].map(|soul| user.json(&["card", "--soul", soul])["path"].as_str().unwrap().to_owned());
    let table = format!(
        r#"
        allow --read {ada}
        pass sed -n 1,50p {ada}
        deny --write {ada}
        deny --read {bob}
        deny grep -r x ~/.soulfs/bundles
        pass soulfs read soul://shared/instructions.md
        deny soulfs append soul://shared/instructions.md
        deny soulfs read soul://bob/Bob.md
        deny soulfs ls soul://guest-souls/kit
        deny soulfs bundle --soul bob
        deny SOULFS_SOUL=bob soulfs card
        deny soulfs read soul://ada/journal/2026-03-10.md
        ask soulfs grep x soul://ada
        pass soulfs grep x soul://ada/core
        ask soulfs search x --vault ada
        pass soulfs search x --vault shared
        deny soulfs search x --vault shared --vault bob
        deny SOULFS_SOUL=bob soulfs search x
        deny soulfs search x
        ask soulfs write soul://ada/core/values.md --force
        ask soulfs mv soul://ada/MEMORY.md soul://ada/core/a.md
        pass soulfs mv soul://ada/MEMORY.md soul://ada/a.md
        ask soulfs mv soul://ada/MEMORY.md soul://ada/a.md --update-links
        ask soulfs links soul://ada/MEMORY.md
        pass soulfs links soul://shared/instructions.md
        ask echo '{{"changes": [{{"op": "delete", "id": "soul://ada/core/values.md"}}]}}' | soulfs batch
        deny soulfs batch <<< '{{"changes": [{{"op": "delete", "id": "soul://bob/MEMORY.md"}}]}}'"#
    );
    user.expect(&["--soul", "ada"], &table);
    user.expect(
        &["--soul", "kit"],
        "ask --write soul://guest-souls/kit/core/a.md\npass --write soul://guest-souls/kit/a.md\n\
         pass soulfs links soul://guest-souls/kit/a.md\n\
         pass soulfs mv --update-links soul://guest-souls/kit/a.md soul://guest-souls/kit/b.md",
    );
    user.expect(&[], &format!("allow --read {bob}\ndeny --write {bob}\npass --read soul://bob/Bob.md"));
}

#[test]
fn a_batch_answers_each_line_in_its_place_and_leaves_no_home() {
    let user = User::new("");
    let input = "\u{feff}{\"shell\": \"ls\"}\r\n\r\n{\"reed\": \"a\"}\n{\"read\": \"a\", \"write\": \"a\"}\n{\"write\": \".soulfs.toml\"}";
    let answers = Ran::of(user.command(&["check", "--batch"]), input.as_bytes()).ok();
    let starts: Vec<_> = answers.lines().map(|line| &line[..11]).collect();
    assert_eq!(starts, ["pass: runni", "deny: error", "deny: error", "deny: chang"]);
    assert!(!fs::exists(user.path(".soulfs")).unwrap());
}

#[test]
fn a_rule_that_cannot_match_blocks_with_its_line_and_its_right_spelling() {
    let user = User::new("[path]\ndeny = ['Read(./.env)']");
    let ran = user.run(&["check", "--shell", "cat .env"]);
    let said = ran.fails("invalid_config");
    assert!(said.contains("policy.toml, line 2:") && said.contains("write \".env\" in [read]"), "{said}");
}

#[test]
fn a_mode_is_set_and_shown_for_its_project() {
    let user = User::new("");
    assert_eq!(user.run(&["mode"]).ok(), "agent\n");
    user.run(&["mode", "plan", "--cwd", "src"]).ok();
    assert_eq!(user.run(&["mode"]).ok(), "plan\n");
    user.expect(&["--via", "Write", "--harness", "claude-code"], "deny --write src/a.js\npass --write notes.md");
    user.run(&["mode", "agent"]).ok();
    user.expect(&[], "pass --write src/a.js");
}
