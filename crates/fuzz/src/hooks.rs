//! Hook payloads.

use serde_json::{Value, json};
use soulfs_door::vfs::Encoding;
use soulfs_door::{DoorOptions, ErrorCode, GateOptions, IdentityRequest};
use soulfs_harness::Harness;
use soulfs_hook::{self as hook, HookAnswer};

use crate::gate::{SETTING, fenced};
use crate::input::fields;

/// The verdict that the reply gives, if any. An error blocks the call.
fn verdict(harness: &'static Harness, payload: &[u8]) -> Result<Option<String>, ErrorCode> {
    let home = Ok(SETTING.with(|setting| setting.home.clone()));
    let (identity, gate) = (Ok(IdentityRequest::default()), Ok(GateOptions::default()));
    let reply = hook::answer(harness, payload, hook::Setup { home, door: DoorOptions::default(), identity, gate });
    let reply = match reply.map_err(|error| error.code())? {
        HookAnswer::Silence => return Ok(None),
        HookAnswer::Refusal(_) => return Ok(Some("deny".to_owned())),
        HookAnswer::Reply(reply) => reply,
    };
    let word = reply["hookSpecificOutput"]["permissionDecision"].as_str().or(reply["decision"].as_str());
    let blocked = (reply["block"] == true).then_some(if reply["ask"] == true { "ask" } else { "deny" });
    Ok(word.or(blocked).map(str::to_owned))
}

pub(crate) fn hooks(input: &[u8]) {
    let [name, text] = fields(input);
    let Some(harness) = Harness::named(&name) else { return };
    let project = SETTING.with(|setting| setting.project.display().to_string());
    let text = text.trim_start_matches('\u{feff}').replace("<project>", &project);
    let said = verdict(harness, text.as_bytes());
    match said.as_ref().map(Option::as_deref) {
        Ok(Some("ask")) => assert!(harness.dialect.can_ask, "it cannot ask"),
        Ok(Some("allow")) => assert!(harness.name == "claude-code", "nothing allows it"),
        Ok(word) => assert!(matches!(word, None | Some("deny"))),
        Err(_) => {}
    }
    assert_eq!(verdict(harness, &Encoding::Utf16Le.encode(&text)), said);

    // Whatever else the payload holds, a write to the store is stopped.
    let Ok(Value::Object(mut payload)) = serde_json::from_str(&text) else { return };
    let (event, tool, key, value) = match harness.name {
        "claude-code" => ("PreToolUse", "Write", "file_path", fenced()),
        "codex" => ("PreToolUse", "Bash", "command", format!("rm {}", fenced())),
        "gemini-cli" => ("BeforeTool", "write_file", "file_path", fenced()),
        "pi" => ("tool_call", "write", "path", fenced()),
        other => panic!("say here how {other} writes a file"),
    };
    let mut arguments = payload.remove("tool_input").filter(Value::is_object).unwrap_or_default();
    arguments[key] = json!(value);
    payload.retain(|key, _| !["type", "toolName", "input", "mcp_server", "mcp_context"].contains(&key.as_str()));
    let fields = [("hook_event_name", json!(event)), ("tool_name", json!(tool)), ("tool_input", arguments)];
    payload.extend(fields.map(|(key, value)| (key.to_owned(), value)));
    let payload = Value::Object(payload).to_string();
    assert!(!verdict(harness, payload.as_bytes()).is_ok_and(|word| word.as_deref() != Some("deny")), "{payload}");
}
