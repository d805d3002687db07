//! Hook payloads.

use serde_json::{Value, json};
use soulfs_door::vfs::Encoding;
use soulfs_door::{DoorOptions, ErrorCode, GateOptions, IdentityRequest};
use soulfs_harness::Harness;
use soulfs_hook as hook;

use crate::gate::{SETTING, fenced};
use crate::input::fields;

/// The verdict that the reply gives, if any. An error blocks the call.
fn verdict(harness: &'static Harness, payload: &[u8]) -> Result<Option<String>, ErrorCode> {
    let home = Ok(SETTING.with(|setting| setting.home.clone()));
    let (identity, gate) = (Ok(IdentityRequest::default()), Ok(GateOptions::default()));
    let reply = hook::answer(harness, payload, hook::Setup { home, door: DoorOptions::default(), identity, gate });
    let printed = reply.map_err(|error| error.code())?;
    let Some(last_line) = printed.lines().next_back() else { return Ok(None) };
    let reply: Value = serde_json::from_str(last_line).expect("a reply is JSON");
    let places = [&reply["hookSpecificOutput"]["permissionDecision"], &reply["decision"], &reply["permissionDecision"]];
    // Cursor's `allow` stands for no opinion.
    let word = places.into_iter().find_map(Value::as_str).or(reply["permission"].as_str().filter(|it| *it != "allow"));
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
        Ok(Some("allow")) => assert!(["claude-code", "copilot"].contains(&harness.name), "nothing allows it"),
        Ok(word) => assert!(matches!(word, None | Some("deny"))),
        Err(_) => {}
    }
    assert_eq!(verdict(harness, &Encoding::Utf16Le.encode(&text)), said);

    // Whatever else the payload holds, a write to the store is stopped.
    let Ok(Value::Object(mut payload)) = serde_json::from_str(&text) else { return };
    let (event, tool, key, value) = match harness.name {
        "claude-code" => ("PreToolUse", "Write", "file_path", fenced()),
        "codex" => ("PreToolUse", "Bash", "command", format!("rm {}", fenced())),
        "copilot" => ("preToolUse", "create", "path", fenced()),
        "cursor" => ("preToolUse", "Write", "file_path", fenced()),
        "opencode" => ("tool.execute.before", "write", "filePath", fenced()),
        "gemini-cli" => ("BeforeTool", "write_file", "file_path", fenced()),
        "pi" => ("tool_call", "write", "path", fenced()),
        other => panic!("say here how {other} writes a file"),
    };
    let mut arguments = payload.remove("tool_input").filter(Value::is_object).unwrap_or_default();
    arguments[key] = json!(value);
    // These would stand in for the fields below, or make it the payload of another harness.
    let other_names = ["type", "toolName", "input", "toolArgs", "mcp_server", "mcp_context"];
    let of_cursor = ["cursor_version", "workspace_roots"];
    payload.retain(|key, _| !other_names.contains(&key.as_str()) && !of_cursor.contains(&key.as_str()));
    let fields = [("hook_event_name", json!(event)), ("tool_name", json!(tool)), ("tool_input", arguments)];
    payload.extend(fields.map(|(key, value)| (key.to_owned(), value)));
    let payload = Value::Object(payload).to_string();
    assert!(!verdict(harness, payload.as_bytes()).is_ok_and(|word| word.as_deref() != Some("deny")), "{payload}");
}
