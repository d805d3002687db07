//! Putting a question to the person through the client's own prompt.
//!
//! The prompt shows up to 8 KiB of the diff or the arguments; dismiss it to leave the question for `soulfs approvals`,
//! which shows more. Declining is a rejection. That, and a yes for the conversation, are kept in the home for
//! `soulfs grants` and `soulfs revoke`; where it cannot be written, an answer holds for one call. Later calls wait
//! while a prompt is open.

pub(crate) mod preview;

use rmcp::model::{ClientResult, ElicitRequest, ElicitRequestParams, ElicitResult, ElicitationAction, ServerRequest};
use rmcp::service::RequestContext;
use rmcp::{Peer, RoleServer};
use serde::Deserialize;
use serde_json::json;
use soulfs_door::gate::{Question, Scope};

const ONCE: &str = "this call";
const CONVERSATION: &str = "the rest of the conversation";
/// How much of what would happen a prompt holds.
const PROMPT_BYTES: usize = 8 << 10;

/// What came of a prompt.
pub(crate) enum PromptAnswer {
    Yes(Scope),
    No,
    /// Nobody chose, so the question is left for the owner.
    None,
}

/// A client that names no kind of elicitation means forms.
pub(crate) fn can_prompt(context: &RequestContext<RoleServer>) -> bool {
    let offered = context.client_capabilities().and_then(|client| client.elicitation);
    offered.is_some_and(|kinds| kinds.form.is_some() || kinds.url.is_none())
}

/// The cause and the rule come first, since a client may show only the first lines.
fn message(question: &Question) -> String {
    let mut lines = vec![format!("soulfs: {}. Allow this call of {}?", question.reason, question.tool)];
    lines.extend(question.reminder());
    lines.push(String::new());
    lines.extend(question.what_would_happen());
    let whole = lines.iter().map(|line| visible(line)).collect::<Vec<_>>().join("\n");
    if whole.len() <= PROMPT_BYTES {
        return whole.trim_end().to_owned();
    }
    let start = &whole[..whole.floor_char_boundary(PROMPT_BYTES)];
    format!("{start}\n[cut; to see more, dismiss this prompt and run `soulfs approvals`]")
}

/// Spells out the characters with which an agent's text could hide or reorder what a prompt says.
fn visible(line: &str) -> String {
    let steers =
        |c: char| (c.is_control() && c != '\t') || matches!(c, '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}');
    line.chars().map(|c| if steers(c) { c.escape_default().to_string() } else { c.to_string() }).collect()
}

pub(crate) fn prompt(question: &Question) -> Option<ElicitRequest> {
    let scope = json!({
        "type": "string", "title": "Approve for", "enum": [ONCE, CONVERSATION], "default": ONCE,
        "description": format!("For the conversation, this covers {}", visible(&question.coverage())),
    });
    let schema = json!({ "type": "object", "properties": { "scope": scope } });
    ElicitRequestParams::deserialize(json!({ "mode": "form", "message": message(question), "requestedSchema": schema }))
        .ok()
        .map(ElicitRequest::new)
}

pub(crate) async fn ask(client: &Peer<RoleServer>, prompt: ElicitRequest) -> PromptAnswer {
    match client.send_request(ServerRequest::ElicitRequest(prompt)).await {
        Ok(ClientResult::ElicitResult(result)) => answer(Some(result)),
        _ => PromptAnswer::None,
    }
}

pub(crate) fn answer(result: Option<ElicitResult>) -> PromptAnswer {
    match result.map(|result| (result.action, result.content.unwrap_or_default())) {
        Some((ElicitationAction::Accept, form)) if form["scope"] == CONVERSATION => {
            PromptAnswer::Yes(Scope::Conversation(Vec::new()))
        }
        Some((ElicitationAction::Accept, _)) => PromptAnswer::Yes(Scope::Once),
        Some((ElicitationAction::Decline, _)) => PromptAnswer::No,
        _ => PromptAnswer::None,
    }
}
