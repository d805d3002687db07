//! Questions that wait for the owner, and the log.

use std::fs;
use std::os::unix::fs::PermissionsExt;

use serde_json::{Value, json};

use super::User;
use crate::fixtures::column;
use crate::support::Ran;

const POLICY: &str =
    "[shell]\nask = ['git push *', 'npm publish *']\ndeny = ['git push -f *']\n[write]\nask = ['src/**']";

impl User {
    /// Why Codex's hook refuses a call, if it does.
    fn refusal(&self, session: &str, call: &str, tool: &str, command: &str) -> Option<String> {
        let payload = json!({
            "hook_event_name": "PreToolUse", "session_id": session, "cwd": self.path("app"), "tool_use_id": call,
            "tool_name": tool, "tool_input": { "command": command },
        });
        let reply = Ran::of(self.command(&["hook", "codex"]), payload.to_string().as_bytes()).ok();
        let reply: Value = serde_json::from_str(&reply).ok()?;
        Some(reply["hookSpecificOutput"]["permissionDecisionReason"].as_str()?.to_owned())
    }

    fn lets_run(&self, session: &str, command: &str) -> bool {
        self.refusal(session, "call", "Bash", command).is_none()
    }

    /// The id of the question that `command` leaves.
    #[track_caller]
    fn question(&self, session: &str, command: &str) -> String {
        let reason = self.refusal(session, "call", "Bash", command).unwrap();
        assert!(reason.contains("approval_needed"), "{reason}");
        reason.split_once("soulfs approve ").unwrap().1[..8].to_owned()
    }
}

#[test]
fn an_approval_covers_that_call_once() {
    let user = User::new(POLICY);
    let id = user.question("one", "git push origin");
    assert_eq!(user.question("one", "git push origin"), id);
    let waiting = &user.json(&["approvals"])["approvals"];
    assert_eq!([column(waiting, "id"), column(waiting, "command")], [[id.as_str()], ["git push origin"]]);
    user.run(&["approve", &id]).ok();
    user.run(&["approve", &id]).fails("not_found");
    user.expect(&[], "ask git push origin");
    assert!(!user.lets_run("one", "git push origin main") && !user.lets_run("two", "git push origin"));
    let passed = std::thread::scope(|scope| {
        let racers: Vec<_> = (0..6).map(|_| scope.spawn(|| user.lets_run("one", "git push origin"))).collect();
        racers.into_iter().map(|racer| usize::from(racer.join().unwrap())).sum::<usize>()
    });
    assert_eq!(passed, 1);
}

#[test]
fn an_approval_for_a_conversation_covers_a_pattern_and_lifts_no_denial() {
    let user = User::new(POLICY);
    user.run(&["approve", &user.question("one", "git -C src push origin"), "--conversation"]).ok();
    assert!(user.lets_run("one", "git push other") && user.lets_run("one", "git push"));
    assert!(!user.lets_run("two", "git push") && !user.lets_run("one", "git push; npm publish"));
    assert!(user.refusal("one", "call", "Bash", "git push -f").unwrap().contains("is denied"));

    let id = user.question("one", "touch src/new.js");
    user.run(&["approve", &id, "--pattern", "src/**"]).fails("invalid_pattern");
    user.run(&["approve", &id, "--pattern", "write:/**"]).ok();
    assert!(user.lets_run("one", "touch src/deep/er.js"));
    assert!(!user.lets_run("one", "touch ~/.codex/hooks.json") && !user.lets_run("one", "touch .soulfs.toml"));

    user.run(&["approve", &user.question("one", "npm publish")]).ok();
    user.put(".soulfs/policy.toml", "[shell]\ndeny = ['npm publish *']");
    assert!(!user.lets_run("one", "npm publish"));
}

#[test]
fn a_patch_that_codex_reports_twice_is_approved_once() {
    let user = User::new(POLICY);
    let patch = "*** Begin Patch\n*** Add File: src/b.js\n+one\n*** End Patch\n";
    let command = format!("apply_patch <<'EOF'\n{patch}EOF");
    user.run(&["approve", &user.question("one", &command)]).ok();
    assert_eq!(user.refusal("one", "call-2", "Bash", &command), None);
    assert_eq!(user.refusal("one", "call-2", "apply_patch", patch), None);
    assert!(user.refusal("one", "call-3", "apply_patch", patch).is_some());
}

#[test]
fn the_log_has_each_refusal_and_answer_and_no_contents() {
    let user = User::new(POLICY);
    let write = "cat > src/b.js <<EOF\nconfidential\nEOF";
    user.run(&["reject", &user.question("one", write), "--actor", "kim"]).ok();
    assert!(user.refusal("one", "call", "Bash", write).unwrap().contains("rejected"));
    user.run(&["approve", &user.question("one", "git push \u{1b}[2J")]).ok();
    assert!(user.lets_run("one", "ls"));
    let entries = &user.json(&["log"])["entries"];
    assert_eq!(column(entries, "verdict"), ["ask", "rejected", "deny", "ask", "approved"]);
    assert_eq!([&entries[0]["rule"], &entries[1]["by"]], ["policy.toml:5: [write] ask \"src/**\"", "kim"]);
    assert!(!user.text(".soulfs/gate/decisions.jsonl").contains("confidential"));
    assert!(!user.run(&["log"]).ok().contains('\u{1b}'));
    for file in ["decisions.jsonl", "approvals.json"] {
        assert_eq!(
            fs::metadata(user.path(&format!(".soulfs/gate/{file}"))).unwrap().permissions().mode() & 0o777,
            0o600
        );
    }

    let log = user.text(".soulfs/gate/decisions.jsonl");
    user.put(".soulfs/gate/decisions.jsonl", format!("{log}{{\"cut sh"));
    assert!(!user.lets_run("one", "git push -f"));
    let ran = user.run(&["log"]);
    assert!(ran.ok().lines().count() == 6 && ran.stderr.contains("1 line"));
    for _ in 0..2 {
        user.put(".soulfs/gate/decisions.jsonl", log.repeat((1 << 20) / log.len() + 1));
        assert!(!user.lets_run("one", "git push -f"));
    }
    assert_eq!(user.text(".soulfs/gate/decisions.jsonl").lines().count(), 1);
    assert_eq!(fs::read_dir(user.path(".soulfs/gate")).unwrap().count(), 3);
}

#[test]
fn a_log_of_a_newer_format_is_refused_and_left_as_it_is() {
    let user = User::new(POLICY);
    let [older, newer] = [".soulfs/gate/decisions.1.jsonl", ".soulfs/gate/decisions.jsonl"];
    let (future, full) = ("{\"format\":2,\"time\":7}\n", "{\"format\":1}\n".repeat(90_000));
    for (in_older, in_newer) in [("", future), ("", &future.repeat(60_000)), (future, &full)] {
        user.put(older, in_older);
        user.put(newer, in_newer);
        assert!(user.refusal("one", "call", "Bash", "git push -f").unwrap().contains("is denied"));
        assert!(user.text(older) == in_older && user.text(newer) == in_newer);
        assert!(user.run(&["log"]).fails("invalid_config").contains("format 2 is newer"));
    }
}

#[test]
fn a_rejection_stands_beside_a_grant_until_it_is_revoked() {
    let user = User::new("[shell]\nask = ['git push *']");
    let force = "git push --force origin main";
    let [granted, rejected] = ["git push origin topic", force].map(|command| user.question("one", command));
    user.run(&["approve", &granted, "--conversation"]).ok();
    user.run(&["reject", &rejected]).ok();
    assert!(user.run(&["approve", &rejected]).fails("not_found").contains("rejected already"));
    for _ in 0..2 {
        let reason = user.refusal("one", "call", "Bash", force).unwrap();
        assert!(reason.starts_with("soulfs: running `git push --force origin main` is denied"), "{reason}");
    }

    let grants = &user.json(&["grants"])["grants"];
    assert_eq!(
        [column(grants, "id"), column(grants, "answer")],
        [[&*granted, &*rejected], ["conversation", "rejected"]]
    );
    assert!(user.run(&["grants"]).ok().contains("approved for the conversation: shell:git push *"));
    assert_eq!(user.json(&["revoke", &rejected])["revoked"]["answer"], "rejected");
    assert_ne!(user.question("one", force), rejected);
    assert!(user.lets_run("one", "git push origin other"));
    user.run(&["revoke", &granted]).ok();
    user.run(&["revoke", &granted]).fails("not_found");
    assert!(!user.lets_run("one", "git push origin other"));
    assert!(column(&user.json(&["log"])["entries"], "verdict").contains(&"revoked"));
    user.expect(&[], "ask soulfs revoke 3f9a1c27");
}

#[test]
fn the_list_shows_what_each_harness_would_write() {
    let user = User::new(POLICY);
    let patch = "*** Begin Patch\n*** Update File: src/a.js\n@@\n-placeholder\n+\u{1b}[2Jpatched\n*** End Patch";
    for (harness, event, tool, input) in [
        ("codex", "PreToolUse", "apply_patch", json!({ "command": patch })),
        ("gemini-cli", "BeforeTool", "write_file", json!({ "file_path": "src/a.js", "content": "written\n" })),
        (
            "gemini-cli",
            "BeforeTool",
            "replace",
            json!({ "file_path": "src/a.js", "old_string": "place", "new_string": "cup" }),
        ),
        (
            "pi",
            "tool_call",
            "edit",
            json!({ "path": "src/a.js", "edits": [{ "oldText": "holder", "newText": "mat" }] }),
        ),
    ] {
        let payload = json!({
            "hook_event_name": event, "session_id": "one", "cwd": user.path("app"), "tool_name": tool,
            "tool_input": input, "has_ui": false,
        });
        Ran::of(user.command(&["hook", harness]), payload.to_string().as_bytes()).ok();
    }
    let listed = user.run(&["approvals"]).ok();
    for added in [r"\u001b[2Jpatched", "written", "cupholder", "placemat"] {
        assert!(listed.contains(&format!("  | -placeholder\n  | +{added}\n")), "{listed}");
    }
    let waiting = &user.json(&["approvals"])["approvals"];
    assert_eq!(waiting[1]["changes"][0]["path"], user.path("app/src/a.js"));

    user.run(&["mode", "plan"]).ok();
    let said = user.run(&["approve", waiting[1]["id"].as_str().unwrap()]).ok();
    assert!(said.contains("would now be denied") && said.contains("plan mode"), "{said}");
    assert!(!user.text(".soulfs/gate/approvals.json").contains("written"), "an answered question keeps no text");
}

#[test]
fn a_scripts_approval_is_for_the_changes_that_were_shown() {
    let user = User::new(POLICY);
    for script in ["cp draft src/a.js", "cat draft > src/a.js", "cat draft >> src/a.js", "mv draft src/a.js"] {
        let run = || user.run(&["sh", "-c", script, "."]);
        let approve_diff_with = |line: &str| {
            run().fails("approval_needed");
            let question = user.json(&["approvals"])["approvals"][0].take();
            assert!(question["changes"].to_string().contains(line), "{script}: {question}");
            user.run(&["approve", question["id"].as_str().unwrap()]).ok();
        };
        user.put("app/src/a.js", "");
        user.put("app/draft", "shown\n");
        approve_diff_with("+shown");
        user.put("app/draft", "swapped\n");
        approve_diff_with("+swapped");
        run().ok();
        assert_eq!(user.text("app/src/a.js"), "swapped\n");
    }
}
