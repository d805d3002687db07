//! Answers as 0.1.0 stored them, and how long answers last.

use jiff::{SignedDuration, Timestamp};
use serde_json::{Value, json};

use crate::{Desk, tool};

const POLICY: &str = "[shell]\nask = ['git push *']\n[read]\ndeny = ['**/.env']\n[tool]\nask = ['mcp__*']";
const PUSH_RULE: &str = "policy.toml:2: [shell] ask \"git push *\"";

impl Desk {
    /// An entry with the fields of `tests/homes/0.1.0`.
    fn old_entry(&self, state: &str, days_old: i64, rule: &str, pattern: &str, exactly: &str) -> Value {
        let time = Timestamp::now() - SignedDuration::from_hours(24 * days_old);
        json!({
            "state": state, "id": format!("{state}{days_old}"), "time": time.to_string(), "harness": "codex",
            "conversation": "one", "project": self.project, "tool": "Bash", "command": null, "reason": "",
            "patterns": [pattern], "rules": [rule], "fingerprint": "0", "call_id": null, "exactly": [exactly],
        })
    }

    fn store(&self, entries: &[Value]) {
        self.put("../home/gate/approvals.json", json!({ "questions": entries, "format": 1 }).to_string());
    }
}

#[test]
fn a_broad_grant_of_the_last_release_reopens_nothing() {
    let desk = Desk::new(POLICY);
    let folder = format!("read:{}", desk.project.display());
    desk.store(&[
        desk.old_entry("conversation", 0, PUSH_RULE, "shell:git push *", "shell:git push origin topic"),
        desk.old_entry("rejected", 0, PUSH_RULE, "shell:git push *", "shell:git push --force origin main"),
        desk.old_entry("conversation", 1, "policy.toml:4: [read] deny \"**/.env\"", &folder, &folder),
        desk.old_entry("conversation", 2, "policy.toml:6: [tool] ask \"mcp__*\"", "tool:mcp__db", "tool:mcp__db"),
    ]);
    desk.expect(
        "runs git push origin other
         asks git push --mirror
         denied git push --force origin main
         denied git push --force origin main
         asks grep -rn API_KEY .",
    );
    assert_eq!(desk.outcome(&tool("mcp__db", json!({ "sql": "drop table t" }))), "asks");
    assert_eq!(desk.approvals().standing().unwrap().len(), 4);
}

#[test]
fn a_rejection_lasts_a_month_and_as_long_as_any_grant_beside_it() {
    let desk = Desk::new(POLICY);
    let entry = |state, days_old, exactly| desk.old_entry(state, days_old, PUSH_RULE, "shell:git push *", exactly);
    let rejection = |days_old| entry("rejected", days_old, "shell:git push origin main");
    let grant = |days_old| entry("conversation", days_old, "shell:git push origin topic");
    for (entries, outcome) in [
        (vec![rejection(29)], "denied"),
        (vec![rejection(31), grant(6)], "denied"),
        (vec![rejection(31), grant(8)], "asks"),
    ] {
        desk.store(&entries);
        desk.expect(&format!("{outcome} git push origin main"));
    }
}
