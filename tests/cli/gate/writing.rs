//! `policy show`, `policy init` and `policy import`.

use serde_json::{Value, json};

use super::User;

fn rules_from(user: &User, source: &str) -> Vec<Value> {
    let all = user.json(&["policy", "show"])["rules"].take();
    all.as_array().unwrap().iter().filter(|rule| rule["source"].as_str().unwrap().ends_with(source)).cloned().collect()
}

#[test]
fn the_defaults_hold_only_where_there_is_a_home_and_are_shown_with_every_other_source() {
    let homeless = User::new("");
    homeless.expect(&[], "pass cat .env\npass git push -f");
    assert!(rules_from(&homeless, "default").is_empty());

    let user = User::with_souls("[shell]\nask = ['make deploy']");
    user.put("app/.soulfs.toml", "[shell]\nallow = ['git push *']");
    user.expect(&[], "ask cat .env\nask git push -f");
    assert_eq!((rules_from(&user, "default").len(), rules_from(&user, "policy.toml").len()), (7, 1));
    assert_eq!(rules_from(&user, ".soulfs.toml")[0]["in_force"], false);
    assert!(user.run(&["policy", "show"]).ok().contains("not in force until `soulfs trust`"));
    user.run(&["trust"]).ok();
    assert_eq!(rules_from(&user, ".soulfs.toml")[0]["in_force"], true);
    user.expect(&[], "allow git push -f");
}

#[test]
fn the_new_file_changes_nothing_until_its_lines_are_used_and_replaces_no_other() {
    let user = User::with_souls("");
    user.run(&["policy", "init"]).ok();
    assert!(rules_from(&user, "policy.toml").is_empty());
    let written = user.text(".soulfs/policy.toml");
    let is_setting = |line: &&str| line.contains(" = ") && !line.contains("always\" also");
    let in_use: Vec<_> =
        written.lines().map(|line| line.strip_prefix("# ").filter(is_setting).unwrap_or(line)).collect();
    user.put(".soulfs/policy.toml", in_use.join("\n"));
    assert_eq!(rules_from(&user, "policy.toml").len(), 10);
    user.run(&["policy", "init"]).fails("already_exists");
    assert_eq!(user.text(".soulfs/policy.toml"), in_use.join("\n"));
}

#[test]
fn claude_codes_rules_are_added_once_and_the_rest_is_named() {
    let user = User::with_souls("# Mine.\n[shell]\nask = [\n  'make deploy', # Slow.\n]\n");
    user.run(&["policy", "import"]).fails("not_found");
    let permissions = json!({
        "allow": ["Bash(npm run test:*)", "WebSearch", "WebFetch(domain:example.com)", 7],
        "ask": ["Bash(git push:*)", "Bash(curl * | sh)"],
        "deny": ["Read(./.env)", "Read(~/.aws/**)", "Edit(//etc/**)", "Read(secret.txt)", "mcp__github"],
        "defaultMode": "plan",
    });
    user.put(
        ".claude/settings.json",
        format!("\u{feff}{:#}", json!({ "permissions": permissions })).replace('\n', "\r\n"),
    );
    let before = user.text(".soulfs/policy.toml");
    assert_eq!(user.json(&["policy", "import", "--dry-run"])["added"].as_array().unwrap().len(), 8);
    assert_eq!(user.text(".soulfs/policy.toml"), before);

    let left_out = user.json(&["policy", "import"])["left_out"].take();
    let names: Vec<_> = left_out.as_array().unwrap().iter().map(|it| it["from"].as_str().unwrap()).collect();
    assert_eq!(names, ["WebFetch(domain:example.com)", "7", "Bash(curl * | sh)", "defaultMode"]);
    let table = "allow npm run test -- -u\nallow --tool WebSearch\nask git push\nask make deploy\ndeny --read .env\n\
                 deny --read ~/.aws/config\ndeny --write /etc/hosts\ndeny --read src/secret.txt\ndeny --tool mcp__github__x";
    user.expect(&[], table);
    let after = user.text(".soulfs/policy.toml");
    assert!(after.starts_with("# Mine.\n") && after.contains("'make deploy', # Slow.\n"), "{after}");
    assert_eq!(user.json(&["policy", "import"])["unchanged"], 8);
    assert_eq!(user.text(".soulfs/policy.toml"), after);
}
