//! Policy files, trust, the built-in rules and the mode.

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
fn a_pattern_matches_however_it_is_anchored() {
    let user = User::new(
        "[read]\ndeny = ['~/a/**', '$HOME/b/*', '<home>/c/**', './d/**', '../e/*.{pem,key}', 'f', 'caf\u{e9}/**']",
    );
    let table = "deny --read ../a/x\ndeny --read ~/b/x\ndeny --read <home>/c\ndeny --read ../app/d/x\ndeny --read ~/e/x.key\n\
                 deny --read f/x\ndeny --read CAFE\u{301}/x\npass --read ~/b/x/y\npass --read src/d/x\npass --read ~/ab";
    user.expect(&[], table);
    user.expect(&["--cwd", "src"], "deny --read ../d/x\npass --read d/x");
}

#[test]
fn a_link_neither_dodges_a_denial_nor_borrows_an_allowance() {
    let user = User::new(
        "[read]\nallow = ['docs/**', 'src/**', '~/shortcut/**']\n\
         deny = [{ match = '**/.env*', except = ['**/.env.example'] }, '~/hidden/**']\n\
         [outside]\nask = [{ match = '**', except = ['~/shortcut/**'] }]",
    );
    ["other/a", "real/a", "secret/a", "app/.env"].iter().for_each(|file| user.put(file, "x"));
    user.link("app/docs", "other");
    user.link("app/src/up", "app/README.md");
    user.link("app/.env.example", "app/.env");
    user.link("shortcut", "real");
    user.link("hidden", "secret");
    user.link("alias", "app");
    let table = "allow --read src/a.js\npass --read src/up\nask --read docs/a\ndeny --read .env.example\n\
                 allow --read ~/shortcut/a\nallow --read ~/real/a\ndeny --read ~/secret/a\nask --write ~/other/new\n\
                 pass --write ~/alias/new\npass --write /dev/null\npass --write soul://ada/a.md";
    user.expect(&[], table);
    user.expect(&["--cwd", &user.path("alias")], "allow --read src/a.js\npass --read README.md");
}

#[test]
fn a_rule_can_hold_for_some_tools_and_harnesses() {
    let user = User::new("[[write.ask]]\nmatch = 'src/**'\ntools = ['Edit', 'mcp__*']\nharnesses = ['claude-code']");
    user.expect(&["--via", "Edit", "--harness", "claude-code"], "ask --write src/a.js");
    user.expect(&["--via", "Write", "--harness", "claude-code"], "pass --write src/a.js");
    user.expect(&["--via", "Edit", "--harness", "codex"], "pass --write src/a.js");
}

#[test]
fn a_broken_policy_is_named_with_its_line() {
    let user = User::new("");
    for (policy, line, words) in [
        ("[shell]\nallow = ['cat *']\n[read]\ndeny = ['private/**',\n '[unclosed']", 5, "[unclosed"),
        ("[read]\ndeny = [\"a]", 2, "TOML"),
        ("[reed]\ndeny = []", 1, "did you mean `read`?"),
        ("[read]\ndeney = []", 2, "did you mean `deny`?"),
        ("[read]\ndeny = 'a'", 2, "a list"),
        ("[read]\n\ndeny = [{ macth = 'a' }]", 3, "did you mean `match`?"),
        ("[read]\ndeny = [{ match = 'a', harnesses = ['claude'] }]", 2, "claude-code"),
        ("[read]\ndeny = ['~ann/a']", 2, "only `~/`"),
        ("[read]\ndeny = ['']", 2, "empty"),
        ("[read]\ndefault = 'ask'", 2, "above the first table"),
        ("default = 'block'", 1, "\"deny\""),
        ("format = 2\nnew = 1", 1, "upgrade"),
    ] {
        for file in [".soulfs/policy.toml", "app/.soulfs.toml"] {
            user.put(file, policy);
            let ran = user.run(&["check", "--shell", "cat private/diary.md"]);
            let said = ran.fails("invalid_config");
            assert!(said.contains(&format!("{}, line {line}:", user.path(file))) && said.contains(words), "{said}");
            fs::remove_file(user.path(file)).unwrap();
        }
    }
    user.link(".soulfs/policy.toml", "unplugged/policy.toml");
    user.run(&["check", "--tool", "Read"]).fails("invalid_config");
}

#[test]
fn a_policy_as_people_save_it_works() {
    let text = "# Mine\n[read]\ndeny = [\n  'private/**', # the diary\n]\n";
    let utf16: Vec<u8> = format!("\u{feff}{text}").encode_utf16().flat_map(u16::to_le_bytes).collect();
    let user = User::new("");
    for bytes in [format!("\u{feff}{}", text.replace('\n', "\r\n")).into_bytes(), utf16] {
        user.put(".soulfs/policy.toml", bytes);
        user.expect(&[], "deny --read private/diary.md");
    }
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
fn agents_cannot_change_what_governs_them() {
    let user = User::with_souls("default = 'allow'\n[path]\nallow = ['**']\n[shell]\nallow = ['*']");
    user.put(".claude/settings.json", "{}");
    let table = "
        deny --write ~/.soulfs/policy.toml
        deny --write ~/.soulfs/record.toml
        deny --write ~/.soulfs/gate/projects.json
        deny --read ~/.soulfs/gate/approvals.json
        deny --write .soulfs.toml
        deny --write src/deep/.SOULFS.toml
        deny cp src/policy.toml ~/.soulfs/
        deny sed -i d ~/.soulfs/policy.toml
        deny frobnicate ~/.soulfs/policy.toml
        deny tar xf a.tar -C ~/.soulfs
        allow cat ~/.soulfs/policy.toml
        ask --write ~/.claude/settings.json
        ask --write ~/.codex/hooks.json
        ask --write .claude/settings.local.json
        ask rm -rf ~/.claude
        allow --read ~/.claude/settings.json
        allow --write ~/.claude/CLAUDE.md
        ask soulfs approve 1234
        ask soulfs --json --home ~/.soulfs mode agent
        ask /opt/bin/soulfs trust
        ask sh -c 'soulfs disconnect codex'
        ask soulfs export ada /tmp/out
        ask soulfs undo ada --by --help
        ask soulfs $SOMETHING";
    user.expect(&[], table);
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
fn a_change_to_unknown_notes_is_judged_by_the_ids_in_its_script() {
    let user = User::with_souls("[write]\ndeny = ['soul://ada/core/**']");
    user.put("app/old.json", r#"{"changes": [{"op": "delete", "id": "soul://ada/a.md"}]}"#);
    let table = r#"
        ask jq -n '{changes: [{op: "put", id: "soul://shared/a.md", text: ""}]}' | soulfs batch
        ask v=bob; jq -n --arg id "soul://$v/a.md" '{changes: [{op: "delete", id: $id}]}' | soulfs batch
        ask python3 - <<'EOF' | soulfs batch
        | print(json.dumps({"changes": [{"op": "delete", "id": f"soul://ada/core/{name}.md"}]}))
        | EOF
        ask echo '{"changes": [{"op": "delete", "id": "soul://bob/a.md"}]}' > new.json; soulfs batch < new.json
        ask echo '{"changes": [{"op": "delete", "id": "soul://bob/a.md"}]}' > old.json; soulfs batch < old.json
        ask soulfs ls soul://shared | xargs -n1 soulfs rm
        pass jq -n '{changes: [{op: "put", id: "soul://ada/a.md", text: ""}]}' | soulfs batch
        pass soulfs read soul://shared/instructions.md; soulfs batch < old.json
        pass soulfs batch <<< '{"changes": [{"op": "put", "id": "soul://ada/a.md", "text": "soul://shared/a.md"}]}'
        pass ./make-batch | soulfs batch"#;
    user.expect(&["--soul", "ada"], table);
}

#[test]
fn a_nested_project_has_the_mode_around_it_unless_it_is_given_its_own() {
    let user = User::new("");
    user.put("app/lib/.git", "");
    user.run(&["mode", "plan"]).ok();
    user.run(&["mode", "agent", "--cwd", "lib"]).ok();
    user.expect(&["--cwd", "lib"], "pass --write a.c\ndeny --write ../a.c");
    user.expect(&[], "deny --write lib/a.c");
    user.run(&["mode", "plan", "--cwd", "lib"]).ok();
    user.run(&["mode", "ask"]).ok();
    user.expect(&["--cwd", "lib"], "ask --write a.c");
}

#[test]
fn a_mode_belongs_to_a_project_and_only_tightens() {
    let user = User::new("[shell]\nallow = ['cargo *']\n[path]\nallow = ['src/**']\ndeny = ['private/**']");
    ["other/.git/HEAD", "app/vendor/lib/.git"].iter().for_each(|file| user.put(file, ""));
    user.link("app/plan.md", "app/src/a.js");
    assert_eq!(user.run(&["mode"]).ok(), "agent\n");
    user.run(&["mode", "plan", "--cwd", "src"]).ok();
    let table = "deny --write src/a.js\npass --write notes.md\ndeny --write plan.md\ndeny --write private/diary.md\n\
                 allow --read src/a.js\npass git log -3 | grep -c x >/dev/null\npass git branch\npass find . -name x | xargs wc\n\
                 pass soulfs append soul://ada/a.md\nask cargo build\nask git branch new\nask git stash\nask ./ls\n\
                 ask find . -exec frobnicate {} +\nask awk 'BEGIN { system(\"x\") }'\nask echo x > notes.md\ndeny sed -i d src/a.js";
    user.expect(&[], table);
    user.expect(&["--cwd", "vendor/lib"], "deny --write a.c");
    user.expect(&["--cwd", "../other"], "pass --write a.c\nallow cargo build\ndeny --write ../app/src/a.js");
    user.run(&["mode", "ask"]).ok();
    user.expect(
        &[],
        "ask --write src/a.js\nask --write notes.md\nask mkdir x\npass cat README.md\ndeny --write private/a",
    );
    user.run(&["mode", "agent"]).ok();
    user.expect(&[], "allow --write src/a.js\nallow cargo build");

    user.put(".soulfs/gate/projects.json", "{");
    user.run(&["check", "--write", "a"]).fails("invalid_config");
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
fn the_starter_policy_does_what_it_says() {
    let user = User::new(include_str!("../../../examples/policy.toml"));
    let table = "deny cat ~/.ssh/id_ed25519\ndeny --read .env.local\npass --read .env.example\nask git push\n\
                 ask --write soul://ada/core/values.md\nask --write ~/.bashrc\npass --write src/a.js\npass cargo test\n\
                 allow git status --short\npass --read /usr/include/stdio.h";
    user.expect(&[], table);
}
