//! Payloads of events that soulfs does not know, as from a program that has borrowed a harness's hooks. A tool call among
//! them is blocked, never passed.

use crate::payload::PayloadFields;

/// The keys under which some program names a tool or gives its arguments, as [`plain`] spells them.
const CALL_KEYS: [&str; 9] =
    ["tool", "toolname", "toolinput", "toolargs", "toolcall", "toolcalls", "toolinfo", "command", "commandline"];
/// In an event's name, these mean that something is about to be done.
const ACTS: [&str; 6] = ["tool", "shell", "command", "mcp", "read", "write"];
/// These events of our own harnesses come after the hook has judged the call.
const JUDGED_ALREADY: [&str; 5] =
    ["permissionrequest", "permissiondenied", "toolresult", "toolexecutionstart", "toolexecutionend"];

/// In lower case, and with nothing between its words.
fn plain(name: &str) -> String {
    name.chars().filter(char::is_ascii_alphanumeric).collect::<String>().to_ascii_lowercase()
}

/// Whether a payload of an event that we do not know could be about a call that has yet to run.
pub(crate) fn announces_a_call(event: &str, fields: &PayloadFields) -> bool {
    let event = plain(event);
    let is_too_late = event.starts_with("post") || event.contains("after") || JUDGED_ALREADY.contains(&event.as_str());
    let comes_before = event.starts_with("pre") || event.contains("before");
    let names_an_act = comes_before && event != "beforetoolselection" && ACTS.iter().any(|act| event.contains(act));
    let names_a_call = fields.keys().any(|key| CALL_KEYS.contains(&plain(key).as_str()));
    !is_too_late && (names_an_act || names_a_call)
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn a_call_is_known_by_its_event_or_its_keys_unless_it_has_run() {
        for (event, key, announces) in [
            ("preToolUse", "x", true),
            ("pre_run_command", "x", true),
            ("tool.execute.before", "x", true),
            ("beforeTabFileRead", "x", true),
            ("beforeMCPExecution", "x", true),
            ("gate", "toolName", true),
            ("gate", "tool_args", true),
            ("gate", "command", true),
            ("postToolUse", "tool_name", false),
            ("PostToolUseFailure", "tool_name", false),
            ("afterShellExecution", "command", false),
            ("AfterTool", "tool_name", false),
            ("PermissionRequest", "tool_name", false),
            ("tool_result", "toolName", false),
            ("BeforeToolSelection", "llm_request", false),
            ("PreCompact", "trigger", false),
            ("beforeSubmitPrompt", "prompt", false),
            ("sessionStart", "session_id", false),
        ] {
            let fields = PayloadFields::from_iter([(key.to_owned(), json!("x"))]);
            assert_eq!(announces_a_call(event, &fields), announces, "{event} {key}");
        }
    }
}
