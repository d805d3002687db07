//! A rule from another program's settings is understood, or refused with the spelling that works here.

use crate::user::User;

fn policy(table: &str, pattern: &str) -> String {
    format!("[{table}]\ndeny = [{pattern:?}]\n")
}

#[test]
fn a_rule_with_one_meaning_is_understood() {
    own_home!();
    for (table, pattern, rows) in [
        ("shell", "git push:*", "deny git push\ndeny git push origin main\npass git pushy"),
        ("shell", "git push --force:*", "deny git push origin -f\npass git push"),
        ("shell", "npm run test:*", "deny npm run test:unit\ndeny npm run test -- a\npass npm run tests"),
        ("shell", "git push origin :*", "deny git push origin :old\npass git push origin main"),
        ("shell", "rm -rf ~/keep*", "deny rm -rf ~/keep\ndeny rm -fr $HOME/keep/a\npass rm -rf keep"),
        ("shell", "cat \"$HOME/a b\"", "deny cat ~/a\\ b"),
        ("shell", "git commit -m 'wip'", "deny git commit -m \"wip\"\npass git commit -m done"),
        ("shell", "git {push,pull} *", "deny git pull\ndeny git push a\npass git fetch"),
        ("shell", "psql * '* > *'", "deny psql -c 'select 1 > 0'"),
        ("shell", r"find * -exec rm {} \;", r"deny find src -exec rm {} \;"),
        ("shell", "awk *$1*", "deny awk '{ print $1 }'"),
        ("tool", "mcp__github", "deny --tool mcp__github__get\npass --tool mcp__github2__get"),
        ("path", "Photos(2020)", "deny --read Photos(2020)/a"),
        ("path", r"\!a", "deny --read !a"),
    ] {
        User::new(&policy(table, pattern)).expect(rows);
    }
}

#[test]
fn the_spelling_that_a_refusal_gives_works() {
    own_home!();
    for (table, pattern, right_table, right, stopped) in [
        ("shell", "Bash(git push *)", "shell", "git push *", "git push origin"),
        ("tool", "Bash(git push:*)", "shell", "git push *", "git push origin"),
        ("path", "Bash(rm *)", "shell", "rm *", "rm a"),
        ("path", "Read(./.env)", "read", ".env", "cat .env"),
        ("shell", "Read(.env)", "read", "**/.env", "cat src/.env"),
        ("read", "Read(~/.ssh/**)", "read", "~/.ssh/**", "cat ~/.ssh/id"),
        ("read", "Read(//etc/hosts)", "read", "/etc/hosts", "cat /etc/hosts"),
        ("tool", "Edit(/src/**)", "write", "src/**", "--write src/a.js"),
        ("tool", "WebFetch(domain:example.com)", "tool", "WebFetch", "--tool WebFetch"),
        ("tool", "mcp__github__.*", "tool", "mcp__github__*", "--tool mcp__github__get"),
        ("read", "/soul/ada/**", "read", "soul://ada/**", "--read soul://ada/a.md"),
        ("read", "soul:ada/**", "read", "soul://ada/**", "--read soul://ada/a.md"),
        ("read", r"private\diary.md", "read", "private/diary.md", "cat private/diary.md"),
        ("read", " .env", "read", ".env", "cat .env"),
    ] {
        let said = User::new(&policy(table, pattern)).refusal();
        assert!(said.contains("line 2:") && said.contains(&format!("write {right:?}")), "{said}");
        assert!(table == right_table || said.contains(&format!("in [{right_table}]")), "{said}");
        User::new(&policy(right_table, right)).expect(&format!("deny {stopped}"));
    }
}

#[test]
fn a_rule_that_can_never_match_is_refused() {
    own_home!();
    for (policy, words) in [
        (policy("shell", "curl * | sh"), "a rule for each"),
        (policy("shell", "curl *|bash"), "a rule for each"),
        (policy("shell", "cd * && rm *"), "a rule for each"),
        (policy("shell", "make; make install"), "a rule for each"),
        (policy("shell", "* > /etc/*"), "[write]"),
        (policy("shell", "echo $API_KEY"), "only `~` and `$HOME`"),
        (policy("shell", "^git push.*"), "regular expression"),
        (policy("tool", "Edit|Write"), r#"["Edit", "Write"]"#),
        (policy("tool", "git push *"), "[shell]"),
        (policy("path", "!.env.example"), "except"),
        (policy("outside", "soul://ada/**"), "[path]"),
        ("[read]\ndeny = [{ match = 'a', except = ['a'] }]".to_owned(), "narrow the exception"),
        ("[read]\ndeny = [{ match = 'a', except = ['Read(b/c)'] }]".to_owned(), r#"write "b/c""#),
        ("[read]\ndeny = [{ match = 'a', tools = ['Read, Grep'] }]".to_owned(), r#"["Read", "Grep"]"#),
    ] {
        let said = User::new(&policy).refusal();
        assert!(said.contains("line 2:") && said.contains(words), "{said}");
    }
}

#[test]
fn a_tools_name_among_the_commands_is_refused() {
    own_home!();
    for name in ["mcp__github__x", "WebFetch", "Bash"] {
        let refusal = User::new(&format!("[shell]\ndeny = ['{name}']")).refusal();
        assert!(refusal.contains("[tool]"), "{refusal}");
    }
}

#[test]
fn a_tool_of_an_unnamed_server_meets_the_rules_for_every_server() {
    own_home!();
    User::new("[tool]\ndeny = ['mcp__github__delete_*']").expect("deny --tool MCP:delete_repo\npass --tool MCP:list");
    User::new("[tool]\ndeny = ['mcp__github']").expect("ask --tool MCP:list");
}
