//! Policy files, the built-in rules and the mode.

use std::fs;

use crate::user::User;

#[test]
fn a_pattern_matches_however_it_is_anchored() {
    own_home!();
    let user = User::new(
        "[read]\ndeny = ['~/a/**', '$HOME/b/*', '<home>/c/**', './d/**', '../e/*.{pem,key}', 'f', 'caf\u{e9}/**']",
    );
    let table = "deny --read ../a/x\ndeny --read ~/b/x\ndeny --read <home>/c\ndeny --read ../app/d/x\ndeny --read ~/e/x.key\n\
                 deny --read f/x\ndeny --read CAFE\u{301}/x\npass --read ~/b/x/y\npass --read src/d/x\npass --read ~/ab";
    user.expect(table);
    user.at("app/src").expect("deny --read ../d/x\npass --read d/x");
}

#[test]
fn a_link_neither_dodges_a_denial_nor_borrows_an_allowance() {
    own_home!();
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
    user.expect(table);
    user.at("alias").expect("allow --read src/a.js\npass --read README.md");
}

#[test]
fn a_rule_can_hold_for_some_tools_and_harnesses() {
    own_home!();
    let user = User::new("[[write.ask]]\nmatch = 'src/**'\ntools = ['Edit', 'mcp__*']\nharnesses = ['claude-code']");
    user.via("Edit", "claude-code").expect("ask --write src/a.js");
    user.via("Write", "claude-code").expect("pass --write src/a.js");
    user.via("Edit", "codex").expect("pass --write src/a.js");
}

#[test]
fn a_broken_policy_is_named_with_its_line() {
    own_home!();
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
            let said = user.refusal();
            assert!(said.contains(&format!("{}, line {line}:", user.path(file))) && said.contains(words), "{said}");
            fs::remove_file(user.path(file)).unwrap();
        }
    }
    user.link(".soulfs/policy.toml", "unplugged/policy.toml");
    user.refusal();
}

#[test]
fn a_policy_as_people_save_it_works() {
    own_home!();
    let text = "# Mine\n[read]\ndeny = [\n  'private/**', # the diary\n]\n";
    let utf16: Vec<u8> = format!("\u{feff}{text}").encode_utf16().flat_map(u16::to_le_bytes).collect();
    let user = User::new("");
    for bytes in [format!("\u{feff}{}", text.replace('\n', "\r\n")).into_bytes(), utf16] {
        user.put(".soulfs/policy.toml", bytes);
        user.expect("deny --read private/diary.md");
    }
}

#[test]
fn agents_cannot_change_what_governs_them() {
    own_home!();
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
    user.expect(table);
}

#[test]
fn a_change_to_unknown_notes_is_judged_by_the_ids_in_its_script() {
    own_home!();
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
    user.as_soul("ada").expect(table);
}

#[test]
fn a_nested_project_has_the_mode_around_it_unless_it_is_given_its_own() {
    own_home!();
    let user = User::new("");
    user.put("app/lib/.git", "");
    user.set_mode("plan");
    user.at("app/lib").set_mode("agent");
    user.at("app/lib").expect("pass --write a.c\ndeny --write ../a.c");
    user.expect("deny --write lib/a.c");
    user.at("app/lib").set_mode("plan");
    user.set_mode("ask");
    user.at("app/lib").expect("ask --write a.c");
}

#[test]
fn a_mode_belongs_to_a_project_and_only_tightens() {
    own_home!();
    let user = User::new("[shell]\nallow = ['cargo *']\n[path]\nallow = ['src/**']\ndeny = ['private/**']");
    ["other/.git/HEAD", "app/vendor/lib/.git"].iter().for_each(|file| user.put(file, ""));
    user.link("app/plan.md", "app/src/a.js");
    user.at("app/src").set_mode("plan");
    let table = "deny --write src/a.js\npass --write notes.md\ndeny --write plan.md\ndeny --write private/diary.md\n\
                 allow --read src/a.js\npass git log -3 | grep -c x >/dev/null\npass git branch\npass find . -name x | xargs wc\n\
                 pass soulfs append soul://ada/a.md\nask cargo build\nask git branch new\nask git stash\nask ./ls\n\
                 ask find . -exec frobnicate {} +\nask awk 'BEGIN { system(\"x\") }'\nask echo x > notes.md\ndeny sed -i d src/a.js";
    user.expect(table);
    user.at("app/vendor/lib").expect("deny --write a.c");
    user.at("other").expect("pass --write a.c\nallow cargo build\ndeny --write ../app/src/a.js");
    user.set_mode("ask");
    user.expect("ask --write src/a.js\nask --write notes.md\nask mkdir x\npass cat README.md\ndeny --write private/a");
    user.set_mode("agent");
    user.expect("allow --write src/a.js\nallow cargo build");

    user.put(".soulfs/gate/projects.json", "{");
    user.refusal();
}
