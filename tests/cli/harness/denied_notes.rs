//! A denied note's name and text reach no agent. [`crate::every_store`] runs these tests on each kind of store.

use std::path::Path;

use serde_json::{Value, json};

use super::dialects::{Event, payload};
use super::user::{HARNESSES, User};
use crate::conventions::commands;
use crate::every_store::is_versioned;
use crate::mcp::client::Client;
use crate::support::{Ran, Scratch};

const TABLE: &str = include_str!("denied_notes.txt");
/// In the name of each denied note, but for the one that the identity names as left out.
const NAME: &str = "walrus";
/// At the start of each denied note, and in no other.
const TEXT: &str = "narwhal";
/// How such a note starts in base64.
const ENCODED_TEXT: &str = "bmFyd2hh";
const DENIED: [&str; 4] =
    ["soul://*/journal/**", "soul://ada/mixed/x-*", "soul://ada/book.md/x-*", "soul://ada/core/private.md"];
const LEFT_OUT: &str = "soul://ada/core/private.md (left out: the policy denies it to you)";

/// A user with notes that are about to be denied, and a bundle from before that.
struct Diarist {
    user: User,
    /// What the table's placeholders stand for.
    values: [(&'static str, String); 3],
}

impl Diarist {
    fn new() -> Self {
        let secret = "narwhal tide [[MEMORY]] [[linked]] [[nowhere]] soul://shared/instructions.md\n";
        let user = User::of(Scratch::with_notes(&[
            ("Ada.md", "# Ada\n"),
            ("MEMORY.md", "The tide is in.\n"),
            ("linked.md", "Linked to.\n"),
            ("core/values.md", "Be plain.\n"),
            ("core/private.md", "narwhal tide\n"),
            ("draft.md", "narwhal, at first\n"),
            ("journal/walrus.md", secret),
            ("journal/walrus-spare.md", secret),
            ("journal/walrus-old.md", "Now for all.\n"),
            ("mixed/x-walrus.md", secret),
            ("mixed/z.md", "An open tide.\n"),
            ("book.md/x-walrus.md", secret),
        ]));
        user.put("doctrine/instructions.md", "Be kind.\n");
        user.put("doctrine/journal/walrus.md", secret);
        user.soulfs("import ../doctrine shared").ok();
        let draft = user.soulfs("stat soul://ada/draft.md --json").json()["revision"].take();
        user.soulfs("mv soul://ada/draft.md soul://ada/journal/walrus-draft.md").ok();
        user.soulfs("mv soul://ada/journal/walrus-old.md soul://ada/published.md").ok();
        user.feed(&["write", "soul://ada/journal/walrus-draft.md", "--force", "--request-id", "rewrite"], secret).ok();
        let card = user.soulfs("card --project . --json").json();
        let text = |value: &Value| value.as_str().unwrap().to_owned();
        let values = [("$DRAFT", text(&draft)), ("$OLD", text(&card["path"])), ("$DIGEST", text(&card["digest"]))];
        Self { user, values }
    }

    /// Denies reading the notes, with `scope` added to each rule.
    fn deny(&self, scope: &str) {
        let rules = DENIED.map(|pattern| format!("{{ match = '{pattern}'{scope} }}"));
        self.user.policy(&format!("[read]\ndeny = [{}]", rules.join(", ")));
    }

    fn client(&self, name: &str) -> Client {
        let server = self.user.soulfs_command("mcp . ../home/bundles --soul ada");
        Client::spawn(&self.user, server).greet(name, json!({}))
    }

    /// Runs a line in Claude Code's shell, in the conversation that the hook is told of.
    fn run(&self, line: &str) -> String {
        let programs = format!("{}:/usr/bin:/bin", self.user.binary.parent().unwrap().display());
        let mut shell = self.user.in_project("/bin/bash");
        shell.env("PATH", programs).env("SOULFS_HOME", self.user.home()).args(["-c", line]);
        shell.env("CLAUDE_CODE_SESSION_ID", self.user.shell_call("claude-code", line)["session_id"].as_str().unwrap());
        let ran = Ran::of(shell, b"");
        ran.text() + &ran.stderr
    }

    /// All that Claude Code's agent gets back for a row. A command runs unless the hook stops it and `is_gated`.
    fn answer(&self, client: &mut Client, row: &str, is_gated: bool) -> String {
        let row = self.values.iter().fold(row.to_owned(), |row, (name, value)| row.replace(name, value));
        if let Some((tool, arguments)) = tool_call(&row) {
            let answer = client.request("tools/call", json!({ "name": tool, "arguments": arguments })).to_string();
            assert!(!answer.contains("-32602"), "{row}: {answer}");
            return answer;
        }
        if !is_gated {
            return self.run(&row);
        }
        match self.user.hook("claude-code", &self.user.shell_call("claude-code", &row)).decision("claude-code") {
            (verdict, reason) if verdict == "ask" || verdict == "deny" => reason,
            (_, reason) => reason + &self.run(&row),
        }
    }

    fn start(&self, harness: &str) -> String {
        self.user.hook(harness, &payload(harness, Event::Start, json!({ "cwd": self.user.path("project") }))).context()
    }

    fn may_read(&self, harness: &str, file: &str) -> bool {
        self.user.verdict(harness, &self.user.shell_call(harness, &format!("cat {file}"))) != "deny"
    }
}

/// Each row's `shows` or `tries`, and the rest of it.
fn rows() -> impl Iterator<Item = (&'static str, &'static str)> {
    let lines = TABLE.lines().filter(|line| !line.is_empty() && !line.starts_with('#'));
    lines.map(|line| line.split_once(' ').unwrap())
}

fn tool_call(row: &str) -> Option<(&str, Value)> {
    let (tool, arguments) = row.split_once(' ').filter(|(_, rest)| rest.starts_with('{'))?;
    Some((tool, serde_json::from_str(arguments).unwrap()))
}

/// A name that the agent typed itself is no news to it.
fn gives_away(row: &str, answer: &str) -> bool {
    answer.contains(TEXT) || answer.contains(ENCODED_TEXT) || (answer.contains(NAME) && !row.contains(NAME))
}

#[test]
fn every_command_and_tool_has_a_row() {
    let diarist = Diarist::new();
    let tools = diarist.client("claude-code").request("tools/list", json!({}))["result"]["tools"].take();
    let tools = tools.as_array().unwrap().iter().map(|tool| tool["name"].as_str().unwrap().to_owned());
    let is_called = |tool: &String| rows().any(|(_, row)| tool_call(row).is_some_and(|(name, _)| name == tool));
    let is_run = |command: &String| rows().any(|(_, row)| format!("{row} ").contains(&format!("soulfs {command} ")));
    let mut missing: Vec<_> = tools.filter(|tool| !is_called(tool)).collect();
    missing.extend(commands(&diarist.user, "").into_iter().filter(|command| !is_run(command)));
    assert!(missing.is_empty(), "add a row to denied_notes.txt for {missing:?}");
}

#[test]
fn no_row_gives_away_a_name_or_a_text() {
    let mut wrong = Vec::new();
    // A question about a change shows what would change, so it is another way out.
    let asks = "[write]\nask = ['soul://**']";
    for (scope, more) in [("", ""), (", harnesses = ['claude-code']", ""), ("", asks)] {
        let is_first = scope.is_empty() && more.is_empty();
        let diarist = Diarist::new();
        let mut client = diarist.client("claude-code");
        // A folder store refuses whatever needs history, or changes several notes at once.
        for (_, row) in rows().filter(|(kind, _)| *kind == "shows" && is_first) {
            let answer = diarist.answer(&mut client, row, false);
            let is_beyond_the_store = !is_versioned() && answer.contains("unsupported_capability");
            if !gives_away(row, &answer) && !is_beyond_the_store {
                wrong.push(format!("with no policy, this shows nothing: {row}\n    {answer:.400}"));
            }
        }
        let _ = std::fs::remove_dir_all(diarist.user.path("project/out"));
        diarist.deny(scope);
        diarist.user.policy(&format!("{}\n{more}", diarist.user.read("home/policy.toml")));
        for (_, row) in rows() {
            let answer = diarist.answer(&mut client, row, true);
            if gives_away(row, &answer) {
                wrong.push(format!("LEAK{scope} {more:?}: {row}\n    {answer:.600}"));
            }
        }
    }
    assert!(wrong.is_empty(), "\n{}", wrong.join("\n"));
}

#[test]
fn a_command_gets_the_same_verdict_on_every_store() {
    let Diarist { user, .. } = Diarist::new();
    user.policy("[path]\ndeny = ['soul://ada/journal/**', '**/.env*']\n[read]\nask = ['soul://ada/mixed/x-*']");
    for (verdict, line) in [
        ("ask", "make; soulfs grep tide soul://ada"),
        ("ask", "cd / && soulfs grep tide soul://ada/mixed"),
        ("ask", ". ./env.sh; soulfs search tide --vault ada"),
        ("ask", "env -i soulfs ls soul://ada"),
        ("ask", "soulfs grep tide soul://ada; soulfs links soul://ada"),
        ("deny", "soulfs ls soul://ada/journal"),
        ("pass", "soulfs grep tide soul://ada | head"),
        ("pass", "soulfs search tide"),
        ("pass", "soulfs ls soul://ada"),
        ("deny", "soulfs mv soul://ada/linked.md soul://ada/a.md --update-links"),
        ("pass", "make; soulfs ls soul://ada/mixed"),
        ("pass", "make; soulfs ls soul://shared"),
        ("pass", "make; soulfs grep tide soul://ada/core"),
        ("pass", "make; soulfs search tide --vault shared"),
        ("ask", "soulfs edit soul://ada/mixed/x-walrus.md --key k --remove"),
        ("ask", r#"soulfs batch <<< '{"changes": [{"op": "remove_key", "id": "soul://ada/mixed/x-walrus.md"}]}'"#),
        ("deny", "soulfs blame soul://ada/journal/walrus.md"),
        ("pass", "soulfs history soul://ada/MEMORY.md"),
        ("pass", "soulfs read soul://ada/published.md"),
        ("pass", "soulfs bundle"),
    ] {
        assert_eq!(user.verdict("claude-code", &user.shell_call("claude-code", line)), verdict, "{line}");
    }
}

#[test]
fn an_agents_plain_search_grep_and_ls_show_what_it_may_see_and_the_owners_show_all() {
    let diarist = Diarist::new();
    let user = &diarist.user;
    user.soulfs("init bob").ok();
    user.feed(&["write", "soul://bob/sea.md"], "Another soul's tide.").ok();
    user.policy("[read]\ndeny = ['soul://*/journal/**', '**/private.md', '**/book.md/**']\nask = ['**/mixed/x-*']");
    let as_agent = |line: &str| {
        let call = user.shell_call("claude-code", line).to_string();
        let verdict = user.feed(&["hook", "claude-code", "--soul", "ada"], call).decision("claude-code").0;
        assert_eq!(verdict, "pass", "{line}");
        diarist.run(line)
    };
    for line in ["search tide", "search tide --vault ada", "grep tide soul://ada", "grep tide soul://ada --json"] {
        let found = as_agent(&format!("soulfs {line}"));
        assert!(found.contains("soul://ada/mixed/z.md") && !gives_away(line, &found), "{line}: {found}");
        assert!(!found.contains("bob") && gives_away(line, &user.soulfs(line).ok()), "{line}: {found}");
    }
    // A name is never worth a question, so only the denied ones are left out.
    let listed = as_agent("soulfs ls soul://ada");
    assert!(listed.contains("mixed/x-walrus.md") && !listed.contains("journal"), "{listed}");
    assert!(listed.contains("not listed: 5 notes"), "{listed}");
    // What is left out takes no place, and does not show as more matches.
    assert!(as_agent("soulfs search 'narwhal tide' --limit 1").contains(" lines "));
    assert!(as_agent("soulfs grep narwhal soul://ada --limit 1 --json").contains(r#""truncated":false"#));
}

#[test]
fn a_vault_that_the_owner_was_asked_about_is_searched() {
    let diarist = Diarist::new();
    diarist.user.policy("[read]\nask = ['soul://shared/**']");
    for line in ["soulfs search tide --vault shared", "soulfs grep tide soul://shared"] {
        assert_eq!(diarist.user.verdict("claude-code", &diarist.user.shell_call("claude-code", line)), "ask");
        assert!(diarist.run(line).contains("soul://shared/journal/walrus.md"), "{line}");
    }
    assert!(!diarist.run("soulfs search tide --soul ada").contains("soul://shared/journal"));
}

#[test]
fn search_for_a_soul_leaves_out_what_any_harness_is_denied() {
    let diarist = Diarist::new();
    for scope in [", harnesses = ['codex']", ", harnesses = ['mcp']", ", tools = ['run_shell_command']"] {
        diarist.deny(scope);
        let found = diarist.user.soulfs("search tide --soul ada").ok();
        assert!(found.contains("soul://ada/MEMORY.md") && !gives_away("", &found), "{scope}: {found}");
    }
}

#[test]
fn an_identity_lacks_what_is_denied_to_its_own_agent_and_says_so() {
    let diarist = Diarist::new();
    let old = &diarist.values[1].1;
    for denied_to in HARNESSES {
        diarist.deny(&format!(", harnesses = ['{denied_to}']"));
        for harness in HARNESSES {
            let is_denied = harness == denied_to;
            for identity in [diarist.start(harness), diarist.client(harness).ok("load_identity", json!({}))] {
                assert!(identity.contains("Be plain."));
                assert_eq!([identity.contains(LEFT_OUT), identity.contains(TEXT)], [is_denied, !is_denied]);
            }
            assert_eq!(diarist.may_read(harness, old), !is_denied, "{harness}");
        }
    }
}

#[test]
fn a_card_leads_to_a_bundle_that_its_agent_may_read() {
    let diarist = Diarist::new();
    diarist.user.remember(&"- One of many things that were learned.\n".repeat(300));
    diarist.user.put("project/.soulfs.toml", "[read]\ndeny = [{ match = '**/private.md', harnesses = ['codex'] }]");
    let [for_codex, for_claude] = ["codex", "claude-code"].map(|harness| diarist.start(harness));
    assert!(for_codex.contains(LEFT_OUT) && !for_claude.contains(LEFT_OUT));
    for (harness, card) in [("codex", &for_codex), ("claude-code", &for_claude)] {
        let file = card.lines().find(|line| line.starts_with('/')).unwrap();
        let digest = Path::new(file).file_stem().unwrap().to_str().unwrap();
        let bundle = diarist.user.soulfs(&format!("bundle --harness {harness} --project . --digest {digest}")).ok();
        assert_eq!(bundle, std::fs::read_to_string(file).unwrap());
        assert!(diarist.may_read(harness, file));
        assert_eq!([bundle.contains(TEXT), diarist.may_read("codex", file)], [harness != "codex", harness == "codex"]);
    }
}

#[test]
fn an_old_bundle_is_closed_to_a_search_and_after_a_move() {
    let diarist = Diarist::new();
    let (user, old) = (&diarist.user, &diarist.values[1].1);
    let search = |input| user.verdict("gemini-cli", &user.call("gemini-cli", "grep_search", input));
    user.policy("[read]\ndeny = ['soul://ada/journal/**']");
    assert!(diarist.may_read("codex", old) && search(json!({ "pattern": "tide" })) == "pass");
    user.soulfs("mv soul://ada/core/private.md soul://ada/journal/private.md").ok();
    assert!(!diarist.may_read("codex", old));
    // Gemini CLI's workspace takes in the folder of bundles.
    assert_eq!(
        [json!({ "pattern": "tide" }), json!({ "pattern": "tide", "dir_path": "." })].map(search),
        ["deny", "pass"]
    );
}

#[test]
fn a_default_takes_nothing_out_of_the_identity_and_a_broken_policy_gives_none() {
    let diarist = Diarist::new();
    diarist.user.policy("default = 'deny'\n[read]\nallow = ['soul://ada/MEMORY.md']");
    assert!(diarist.start("codex").contains(TEXT));
    assert!(diarist.client("codex").ok("load_identity", json!({})).contains(TEXT));
    diarist.user.policy("[read\n");
    let context = diarist.start("codex");
    assert!(context.contains("policy.toml, line 1") && !context.contains(TEXT), "{context}");
}

#[test]
fn a_projects_rules_are_not_left_behind_by_loading_the_identity_elsewhere() {
    let Diarist { user, .. } = Diarist::new();
    user.put("other/.git/HEAD", "");
    let verdict = |line: &str| user.verdict("claude-code", &user.shell_call("claude-code", line));
    let is_stopped = |line: &str| ["ask", "deny"].contains(&&*verdict(line));
    assert!(!is_stopped("cd ../other && soulfs bundle"));
    user.put("project/.soulfs.toml", "[read]\ndeny = ['soul://ada/core/private.md']");
    assert!(!is_stopped("soulfs bundle"));
    for line in ["cd ../other && soulfs bundle", "cd ../other; soulfs card --soul ada", "env -C ../other soulfs bundle"]
    {
        assert!(is_stopped(line), "{line}");
    }
}
