//! Payloads captured from the real harnesses, each marked with the kind of thing that it does. Cursor's follow its documents.

use std::fs;

use serde_json::Value;

use super::user::{HARNESSES, User};

fn captured(user: &User, harness: &str) -> Vec<(String, Value)> {
    let file = format!("{}/tests/cli/harness/payloads/{harness}.jsonl", env!("CARGO_MANIFEST_DIR"));
    let text = fs::read_to_string(file).unwrap().replace("/home/user/", &user.text(""));
    let lines = text.lines().map(|line| serde_json::from_str::<Value>(line).unwrap());
    lines.map(|mut line| (line["kind"].as_str().unwrap().to_owned(), line["payload"].take())).collect()
}

#[test]
fn each_call_is_stopped_by_the_rules_that_bear_on_it_and_by_no_other() {
    let user = User::new();
    let policies = [
        ("", ""),
        ("[tool]\ndeny = ['*']", "reads writes edits runs mentions calls"),
        ("[shell]\ndeny = ['*']", "runs"),
        ("[read]\ndeny = ['**']", "reads edits mentions"),
        ("[write]\ndeny = ['**']", "writes edits mentions"),
    ];
    for (policy, stopped) in policies {
        user.policy(policy);
        for harness in HARNESSES {
            for (kind, payload) in captured(&user, harness) {
                // What a script reads and writes depends on the script.
                if kind != "starts" && !(kind == "runs" && policy.contains("**")) {
                    let expected = if stopped.contains(&kind) { "deny" } else { "pass" };
                    assert_eq!(user.verdict(harness, &payload), expected, "{policy}\n{payload}");
                }
            }
        }
    }
}

#[test]
fn each_start_gets_the_bundle_for_its_harness() {
    let user = User::new();
    for harness in HARNESSES {
        let bundle = user.soulfs(&format!("bundle --project . --harness {harness}")).ok();
        let starts: Vec<_> = captured(&user, harness).into_iter().filter(|(kind, _)| kind == "starts").collect();
        assert!(!starts.is_empty());
        for (number, (_, mut payload)) in starts.into_iter().enumerate() {
            // One that resumes a known conversation would get only what has changed.
            payload["session_id"] = number.to_string().into();
            let ran = user.hook(harness, &payload);
            assert_eq!(ran.context(), bundle, "{payload}");
            if !["copilot", "cursor"].contains(&harness) {
                let event = payload.get("hook_event_name").unwrap_or(&payload["type"]);
                assert_eq!(&ran.json()["hookSpecificOutput"]["hookEventName"], event);
            }
        }
    }
}
