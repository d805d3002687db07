//! Answering a harness's hook: the identity at a start, and the gate's verdict before a tool.

mod failure;
mod foreign;
mod mentions;
mod own_server;
mod payload;
mod proposal;
mod spellings;
mod start;
mod tools;

use std::path::{Path, PathBuf};

pub use failure::{block, block_on_failure, refuse};
use serde_json::{Value, json};
use soulfs_door::gate::{Action, Asking, Call, Decision, Verdict};
use soulfs_door::{DoorOptions, Error, ErrorCode, GateOptions, IdentityRequest, Result, absolute, open_gate};

use crate::Harness;
use payload::{Event, Payload};
use tools::ToolCall;

/// A payload past this is refused unread.
pub const PAYLOAD_BYTES: usize = 64 << 20;

/// What the command line and the environment say. What a failure here leads to depends on the event.
pub struct Setup {
    /// The home.
    pub home: Result<PathBuf>,
    /// How to open it at a start.
    pub door: DoorOptions,
    /// Which identity to load.
    pub identity: Result<IdentityRequest>,
    /// How to open the gate.
    pub gate: Result<GateOptions>,
}

/// The reply to print, if there is anything to say. An error must [`block`], or if it is `denied`, [`refuse`].
pub fn answer(harness: Harness, payload: &[u8], setup: Setup) -> Result<Option<Value>> {
    let payload = Payload::parse(payload)?;
    match payload.event(harness)? {
        Event::Start(event) => Ok(start::reply(harness, event, &payload, setup)),
        // Of the ways to deny a call, only an exit status is known for sure to work in Cursor.
        Event::PreTool if payload.is_cursors => match decide(harness, &payload, setup)? {
            decision if decision.verdict >= Verdict::Ask => {
                Err(Error::new(ErrorCode::Denied, decision.reason, "do the work another way, or ask the user"))
            }
            _ => Ok(None),
        },
        Event::PreTool => Ok(reply(harness, decide(harness, &payload, setup)?)),
        Event::Other => Ok(None),
    }
}

fn decide(harness: Harness, payload: &Payload, setup: Setup) -> Result<Decision> {
    // A user without a home folder has no store to fence, and the project's policy still holds.
    let home = setup.home.unwrap_or_else(|_| "/nonexistent/.soulfs".into());
    let (tool, cwd) = (payload.tool()?, payload.cwd()?);
    let project = project_left(harness, payload, &cwd);
    let gate = setup.gate?;
    let mut actions = match own_server::action(harness, payload, &home, &cwd) {
        Some(action) => vec![action],
        None => ToolCall { harness, tool, input: &payload.input, cwd: &cwd, is_away: project.is_some() }.actions()?,
    };
    if harness == Harness::GeminiCli && tools::searches_the_workspace(tool, &payload.input) {
        // `connect` has made the soul's bundles part of that workspace.
        let bundles = home.join("bundles").join(gate.soul.as_ref().map_or("", |soul| soul.as_str()));
        actions.push(Action::Search {
            path: absolute(&bundles)?.to_string_lossy().into_owned(),
            only: None,
            kind: None,
        });
    }
    let is_shell = matches!(actions[..], [Action::Shell { .. }, ..]);
    let call = Call {
        tool: tool.to_owned(),
        proposal: proposal::of(&actions, &payload.input),
        actions,
        harness: Some(harness.name().to_owned()),
        conversation: payload.session_id.clone(),
        id: payload.call_id.clone(),
        input: if is_shell { String::new() } else { payload.input.to_string() },
        ..Call::default()
    };
    // Cursor runs a call that its hook asks about.
    let can_ask = harness.can_ask() && payload.has_ui != Some(false) && !payload.is_cursors;
    let asking = if can_ask { Asking::Prompt } else { Asking::Queue };
    open_gate(&home, project.as_deref().unwrap_or(&cwd), &gate)?.decide(&call, asking)
}

/// The conversation's project, for a call that starts outside it: its rules and its mode must not be left behind.
fn project_left(harness: Harness, payload: &Payload, cwd: &Path) -> Option<PathBuf> {
    let project = match harness {
        Harness::ClaudeCode => std::env::var_os("CLAUDE_PROJECT_DIR")?.into(),
        // Codex starts its hooks there. Without a transcript this may be a payload replayed from anywhere.
        Harness::Codex if payload.tool().ok()? == "Bash" && payload.transcript_path.as_ref()?.is_file() => {
            std::env::current_dir().ok()?
        }
        _ => return None,
    };
    (project.is_absolute() && !cwd.starts_with(&project)).then_some(project)
}

fn reply(harness: Harness, decision: Decision) -> Option<Value> {
    let verdict = match decision.verdict {
        Verdict::Pass => return None,
        Verdict::Allow if harness == Harness::ClaudeCode => "allow",
        Verdict::Allow if harness == Harness::GeminiCli && !decision.is_built_in => "allow",
        Verdict::Allow => return None,
        Verdict::Ask if harness.can_ask() && decision.approval.is_none() => "ask",
        Verdict::Ask | Verdict::Deny => "deny",
    };
    // Codex ignores a denial that has no reason, or a key that it does not know.
    let reason = if decision.reason.trim().is_empty() { "The soulfs policy decided this." } else { &decision.reason };
    Some(match harness {
        Harness::ClaudeCode | Harness::Codex => json!({ "hookSpecificOutput": {
            "hookEventName": "PreToolUse", "permissionDecision": verdict, "permissionDecisionReason": reason,
        } }),
        Harness::GeminiCli => json!({ "decision": verdict, "reason": reason }),
        Harness::Pi => json!({ "block": true, "ask": verdict == "ask", "reason": reason }),
    })
}
