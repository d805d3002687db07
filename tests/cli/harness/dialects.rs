//! What each harness sends to its hook, and what it takes back.

use serde_json::{Value, json};

use super::user::User;
use crate::support::Ran;

#[derive(Clone, Copy)]
pub(super) enum Event {
    Start,
    Prompt,
    BeforeTool,
    AfterTool,
    TurnEnd,
    Compacting,
}

/// A payload in the dialect of `harness`, from `fields` under Claude Code's names.
pub(super) fn payload(harness: &str, event: Event, mut fields: Value) -> Value {
    let names = match harness {
        "cursor" => "sessionStart beforeSubmitPrompt preToolUse postToolUse stop preCompact",
        "gemini-cli" => "SessionStart BeforeAgent BeforeTool AfterTool AfterAgent PreCompress",
        "opencode" => "session.start chat.message tool.execute.before tool.execute.after session.idle none",
        "pi" => "session_start before_agent_start tool_call tool_result agent_end none",
        _ => "SessionStart UserPromptSubmit PreToolUse PostToolUse Stop PreCompact",
    };
    let name = names.split(' ').nth(event as usize).unwrap();
    let renamed: &[_] = match harness {
        "copilot" => &[("session_id", "sessionId"), ("tool_name", "toolName"), ("tool_input", "toolArgs")],
        "cursor" => &[("session_id", "conversation_id")],
        "pi" => &[("tool_name", "toolName"), ("tool_input", "input")],
        _ => &[],
    };
    for (usual, own) in renamed {
        if let Some(value) = fields.as_object_mut().unwrap().remove(*usual) {
            fields[own] = value;
        }
    }
    // Copilot's payloads are told apart by their fields.
    match (harness, event) {
        ("copilot", Event::Start) if fields["source"].is_null() => fields["source"] = json!("new"),
        ("copilot", Event::AfterTool) => fields["toolResult"] = json!({ "textResultForLlm": COPILOTS_RESULT }),
        ("copilot", Event::TurnEnd) => fields["stopReason"] = json!("end_turn"),
        ("copilot", Event::Compacting) => fields["trigger"] = json!("auto"),
        ("copilot", _) => {}
        ("pi", _) => fields["type"] = json!(name),
        _ => fields["hook_event_name"] = json!(name),
    }
    if harness == "cursor" && fields["workspace_roots"].is_null() {
        fields["workspace_roots"] = json!([fields["cwd"].take()]);
        fields["cwd"] = json!("");
    }
    fields
}

const COPILOTS_RESULT: &str = "\n<shellId: 0 completed with exit code 0>";

impl User {
    /// A payload of the conversation `s`, in the project.
    pub(super) fn payload(&self, harness: &str, event: Event, mut fields: Value) -> Value {
        (fields["cwd"], fields["session_id"]) = (json!(self.path("project")), json!("s"));
        payload(harness, event, fields)
    }

    /// A pre-tool payload.
    pub(super) fn call(&self, harness: &str, tool: &str, input: Value) -> Value {
        self.payload(harness, Event::BeforeTool, json!({ "tool_name": tool, "tool_input": input }))
    }

    pub(super) fn shell_call(&self, harness: &str, command: &str) -> Value {
        let tool = match harness {
            "claude-code" | "codex" => "Bash",
            "cursor" => "Shell",
            "gemini-cli" => "run_shell_command",
            _ => "bash",
        };
        self.call(harness, tool, json!({ "command": command }))
    }

    /// The payload that follows a call's.
    pub(super) fn after(&self, harness: &str, call: &Value) -> Value {
        payload(harness, Event::AfterTool, call.clone())
    }
}

impl Ran {
    /// The verdict and its reason, from a reply that has exactly the harness's form.
    #[track_caller]
    pub(super) fn decision(&self, harness: &str) -> (String, String) {
        assert_eq!(self.stderr, "");
        let no_opinion = if harness == "cursor" { "{\"permission\":\"allow\"}\n" } else { "" };
        if self.ok() == no_opinion {
            return ("pass".into(), String::new());
        }
        let reply = self.json();
        let specific = &reply["hookSpecificOutput"];
        let (verdict, reason) = match harness {
            "copilot" => (reply["permissionDecision"].clone(), &reply["permissionDecisionReason"]),
            "cursor" => (reply["permission"].clone(), &reply["agent_message"]),
            "gemini-cli" => (reply["decision"].clone(), &reply["reason"]),
            "opencode" | "pi" => (json!(if reply["ask"] == true { "ask" } else { "deny" }), &reply["reason"]),
            _ => (specific["permissionDecision"].clone(), &specific["permissionDecisionReason"]),
        };
        let form = match harness {
            "copilot" => json!({ "permissionDecision": verdict, "permissionDecisionReason": reason }),
            "cursor" => json!({ "permission": verdict, "user_message": reason, "agent_message": reason }),
            "gemini-cli" => json!({ "decision": verdict, "reason": reason }),
            "opencode" => json!({ "block": true, "reason": reason }),
            "pi" => json!({ "block": true, "ask": verdict == "ask", "reason": reason }),
            _ => json!({ "hookSpecificOutput": {
                "hookEventName": "PreToolUse", "permissionDecision": verdict, "permissionDecisionReason": reason,
            } }),
        };
        assert!(reply == form && reason != "", "{reply}");
        (verdict.as_str().unwrap().into(), reason.as_str().unwrap().into())
    }

    /// The text for the model, and the word for the person.
    #[track_caller]
    fn texts(&self) -> (Option<String>, Option<String>) {
        let lines: Vec<Value> = self.ok().lines().map(|line| serde_json::from_str(line).unwrap()).collect();
        let (first, reply) = (&lines[0], &lines[lines.len() - 1]);
        let first_text = |places: &[&Value]| places.iter().find_map(|place| place.as_str()).map(str::to_owned);
        if let Some(both) = reply["additional_context"].as_str() {
            let (context, rest) = both.split_once("soulfs cannot show this to the user.").unwrap_or((both, ""));
            let message = rest.split_once('\n').map(|(_, message)| message.to_owned());
            let context = if message.is_some() { context.strip_suffix('\n') } else { Some(context) };
            return (context.map(str::to_owned), message);
        }
        let context = first_text(&[&reply["hookSpecificOutput"]["additionalContext"], &reply["additionalContext"]]);
        (context, first_text(&[&reply["systemMessage"], &reply["user_message"], &first["message"]]))
    }

    /// What the hook hands to the model.
    #[track_caller]
    pub(super) fn context(&self) -> String {
        self.texts().0.unwrap()
    }

    /// What it has to tell the person.
    #[track_caller]
    pub(super) fn message(&self) -> String {
        self.texts().1.unwrap()
    }

    /// Asserts the refusal that every harness honours, with this in its reason. Some need a denial on stdout to show that.
    #[track_caller]
    pub(super) fn blocks(&self, reason: &str) {
        let printed: Value = serde_json::from_slice(&self.stdout).unwrap_or_default();
        let is_denial = printed["permission"] == "deny" || printed["permissionDecision"] == "deny";
        let has_fitting_output = self.stdout.is_empty() || is_denial;
        assert!(self.status == Some(2) && has_fitting_output && self.stderr.contains(reason), "{self:?}");
    }
}
