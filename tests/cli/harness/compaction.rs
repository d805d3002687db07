//! The identity after a compaction, in the harnesses that drop it then and do not start again.

use serde_json::json;

use super::dialects::Event;
use super::user::User;

#[test]
fn the_next_result_brings_it_whole_or_as_a_card_and_a_subagents_does_not() {
    for harness in ["copilot", "cursor"] {
        let user = User::new();
        let send = |event, fields| user.hook(harness, &user.payload(harness, event, fields));
        let after_tool = user.after(harness, &user.shell_call(harness, "ls"));
        let mut of_subagent = after_tool.clone();
        of_subagent["agent_id"] = json!("sub");
        send(Event::Start, json!({})).ok();
        for form in ["bundle", "card"] {
            assert_eq!(send(Event::Compacting, json!({})).ok(), "");
            assert_eq!(user.hook(harness, &of_subagent).ok(), "");
            let expected = user.soulfs(&format!("{form} --harness {harness} --project .")).ok();
            assert_eq!(user.hook(harness, &after_tool).context(), expected);
            assert_eq!(user.hook(harness, &after_tool).ok(), "");
            user.remember(&"- One more thing.\n".repeat(600));
        }
    }
}
