//! The fields and types that each command prints with `--json`.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::io::{BufRead, BufReader};
use std::process::{Command, Stdio};

use serde_json::{Value, json};

use super::assert_kept;
use crate::conventions::commands;
use crate::fixtures::put_change;
use crate::remote::served::Served;
use crate::support::{Ran, Scratch};

/// The types seen at each place, which is named as jq would name it.
#[derive(Default)]
struct Shape(BTreeMap<String, BTreeSet<&'static str>>);

impl Shape {
    fn add(&mut self, place: &str, value: &Value) {
        let kind = match value {
            Value::Object(fields) if !fields.is_empty() => {
                return fields.iter().for_each(|(key, field)| self.add(&format!("{place}.{key}"), field));
            }
            Value::Array(items) if !items.is_empty() => {
                return items.iter().for_each(|item| self.add(&format!("{place}[]"), item));
            }
            Value::Object(_) => "{}",
            Value::Array(_) => "[]",
            Value::String(_) => "string",
            Value::Number(_) => "number",
            Value::Bool(_) => "boolean",
            Value::Null => "null",
        };
        self.0.entry(place.to_owned()).or_default().insert(kind);
    }
}

/// Commands that are run one after another, and the shapes of what they have printed.
struct Tour {
    scratch: Scratch,
    shapes: String,
}

impl Tour {
    fn command(&self, line: &str) -> Command {
        let mut command = self.scratch.command(&Vec::from_iter(line.split(' ').chain(["--json"])));
        command.env("HOME", self.scratch.path("user")).current_dir(self.scratch.path("project"));
        command
    }

    fn note(&mut self, line: &str, printed: &str) {
        let mut shape = Shape::default();
        serde_json::Deserializer::from_str(printed).into_iter().for_each(|value| shape.add("", &value.unwrap()));
        assert!(!shape.0.is_empty(), "{line} printed nothing");
        self.shapes += &format!("$ soulfs {line}\n");
        for (place, kinds) in shape.0 {
            self.shapes += &format!("  {place}: {}\n", Vec::from_iter(kinds).join(" or "));
        }
    }

    /// `value` takes the place of the word `VALUE`, which stands for what differs from run to run.
    fn run_with(&mut self, line: &str, value: &str, input: impl AsRef<[u8]>) -> Value {
        let printed = Ran::of(self.command(&line.replace("VALUE", value)), input.as_ref()).ok();
        self.note(line, &printed);
        serde_json::from_str(&printed).unwrap_or_default()
    }

    fn run(&mut self, lines: &[&str]) {
        for line in lines {
            self.run_with(line, "", "");
        }
    }

    fn fail(&mut self, line: &str, code: &str) {
        let ran = Ran::of(self.command(line), b"");
        ran.fails_as_json(code);
        self.note(line, &ran.text());
    }

    /// For a command that does not end.
    fn start(&mut self, line: &str) {
        let mut child = self.command(line).stdout(Stdio::piped()).stderr(Stdio::null()).spawn().unwrap();
        let mut printed = String::new();
        let read = BufReader::new(child.stdout.take().unwrap()).read_line(&mut printed);
        child.kill().and(child.wait()).and(read).unwrap();
        self.note(line, &printed);
    }

    fn notes(&mut self) {
        self.scratch.put("project/ada/Owl.md", "# Owl\nSee [[MEMORY#Birds]] and [[Lark]].\n");
        self.scratch.put("project/ada/cafe\u{301}.md", "See [[Owl]].\n");
        self.scratch.put("project/ada/owl.png", "");
        self.run(&["init ada --from ada", "export ada out", "import ada copy", "vaults"]);
        self.run(&["backup monday", "backup restore monday --home restored"]);
        let first = self.run_with("write soul://ada/a.md", "", "one\n")["changes"][0]["revision"].take();
        self.run_with("append soul://ada/a.md", "", "two\n");
        self.run(&["edit soul://ada/a.md --old two --new 2", "diff soul://ada/a.md"]);
        self.run_with("restore soul://ada/a.md --rev VALUE", first.as_str().unwrap(), "");
        let bytes = json!({ "op": "put", "id": "soul://ada/bytes.md", "base64": "/wA=" });
        self.run_with("batch", "", json!({ "changes": [put_change("b.md", "[[a]]"), bytes] }).to_string());
        self.run(&[
            "ls soul://ada",
            "stat soul://ada/a.md",
            "read soul://ada/a.md",
            "blame soul://ada/a.md",
            "read soul://ada/bytes.md",
            "grep Owl soul://ada",
            "search owl",
            "links soul://ada/Owl.md",
            "links soul://ada",
            "mv soul://ada/Owl.md soul://ada/Heron.md --update-links",
            "mv soul://ada/a.md soul://ada/c.md",
            "rm soul://ada/c.md --request-id gone",
            "history soul://ada/c.md",
            "undo ada --request gone --dry-run",
            "undo ada --request gone",
            "events ada",
            "seal --label first",
            "project",
            "remember Owls-hoot",
            "remember Owls-sleep",
            "forget sleep",
            "tidy --before 2999-01-01",
            "bundle",
            "card",
            "probe",
        ]);
        self.fail("write soul://ada/c.md", "revision_conflict");
        self.fail("read soul://ada/none.md", "note_not_found");
        self.fail("read soul://ada/a.txt", "invalid_note_id");
    }

    fn held_changes(&mut self) {
        self.scratch.replace_in_record("\"adopt\"", "\"hold\"");
        for name in ["b", "c"] {
            self.scratch.put(&format!("home/store/notes/ada/{name}.md"), "By hand.\n");
        }
        self.run(&["held list", "status", "held show soul://ada/b.md", "held accept soul://ada/b.md"]);
        self.run(&["held discard soul://ada/c.md", "held list --past"]);
    }

    fn scripts(&mut self) {
        self.run_with("run - .", "", "fs.write('new/a', 'text')");
        self.run(&["sh -c date>new/b . --dry-run", "changes", "history new/a", "diff new/a"]);
        self.run(&["undo . --request 1 --dry-run", "undo . --request 1", "changes --keep-days 7"]);
    }

    fn gate(&mut self) {
        self.scratch.put("project/.soulfs.toml", "[shell]\nask = ['git push *']\nallow = ['ls *']\n");
        self.run(&["trust", "mode", "check --shell ls"]);
        self.run_with("check --batch", "", "{\"shell\": \"ls\"}\n{\"read\": \"a\"}\n{}\n");
        for remote in ["origin", "backup"] {
            let payload = json!({
                "hook_event_name": "PreToolUse", "session_id": "one", "cwd": self.scratch.path("project"),
                "tool_name": "Bash", "tool_input": { "command": format!("git push {remote}") },
            });
            Ran::of(self.command("hook codex"), payload.to_string().as_bytes()).ok();
        }
        let waiting = self.run_with("approvals", "", "")["approvals"].take();
        for (at, line) in ["approve VALUE", "reject VALUE"].into_iter().enumerate() {
            self.run_with(line, waiting[at]["id"].as_str().unwrap(), "");
        }
        self.run(&["grants"]);
        self.run_with("revoke VALUE", waiting[0]["id"].as_str().unwrap(), "");
        // Without a warning of its own, the shape would depend on whether this binary lies in a cache.
        self.scratch.put("user/.claude/settings.json", r#"{"disableAllHooks": true}"#);
        self.run(&["log", "connect claude-code"]);
        let settings = fs::read_to_string(self.scratch.path("user/.claude/settings.json")).unwrap();
        self.scratch.put("user/.claude/settings.json", settings.replace("true", "false"));
        self.run(&["doctor", "disconnect claude-code", "policy init", "policy show"]);
        self.scratch.put("user/.claude/settings.json", r#"{"permissions": {"ask": ["WebSearch", "Agent(a)"]}}"#);
        self.run(&["policy import"]);
    }

    fn upkeep(&mut self) {
        self.scratch.put("user/.claude/CLAUDE.md", "Answer briefly.\n");
        self.run(&["setup ada --dry-run", "vault rename copy other --yes", "vault remove other --yes"]);
        self.run(&["vault removed", "vault purge other --dry-run", "vault restore other"]);
        self.run_with("redact --yes", "", "Owls-hoot");
    }

    fn stores(&mut self) {
        self.run(&["fence .", "store migrate --to delta --store-dir ../moved", "store show"]);
        let token = self.run_with("token create laptop --read shared --write ada", "", "")["token"].take();
        self.start("serve --listen 127.0.0.1:0");
        self.start("console --port 0 --no-open");
        let (server, second) = (Served::start(&self.scratch), Scratch::new());
        let mut connect = second.command(&["store", "connect", &server.url, "--json"]);
        connect.env("SOULFS_TOKEN", token.as_str().unwrap());
        self.note("store connect VALUE", &Ran::of(connect, b"").ok());
        let third = Scratch::new();
        let mut add = third.command(&["sync", "add", &server.url, "--server", "--manual", "--json"]);
        add.env("SOULFS_TOKEN", token.as_str().unwrap());
        self.note("sync add VALUE --server", &Ran::of(add, b"").ok());
        self.scratch.put("project/linked/n.md", "Text.\n");
        self.run(&["attach linked linked", "sync", "sync status", "sync accept", "sync keep", "sync remove"]);
        self.run(&["conflicts", "conflicts settle --all"]);
        self.run(&["token list", "token revoke laptop", "completions zsh"]);
    }
}

#[test]
fn every_command() {
    let mut tour = Tour { scratch: Scratch::new(), shapes: String::new() };
    tour.scratch.put("project/.git/HEAD", "");
    tour.notes();
    tour.held_changes();
    tour.scripts();
    tour.gate();
    tour.upkeep();
    tour.stores();
    for command in commands(&tour.scratch, "") {
        let is_run = [' ', '\n'].iter().any(|end| tour.shapes.contains(&format!("$ soulfs {command}{end}")));
        // These speak the protocols of others.
        assert!(is_run || ["mcp", "hook", "exec"].contains(&command.as_str()), "run {command} above");
    }
    assert_kept("json.txt", &tour.shapes);
}
