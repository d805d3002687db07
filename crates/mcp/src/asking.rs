//! Putting a question to the person through the client's own prompt.

use rmcp::model::{ClientResult, ElicitRequest, ElicitRequestParams, ElicitResult, ElicitationAction, ServerRequest};
use rmcp::service::RequestContext;
use rmcp::{Peer, RoleServer};
use serde::Deserialize;
use serde_json::json;
use soulfs_door::gate::{Question, Scope};

const ONCE: &str = "this call";
const CONVERSATION: &str = "the rest of the conversation";

/// What came of a prompt.
pub(crate) enum Answer {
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

pub(crate) fn prompt(question: &Question) -> Option<ElicitRequest> {
    let scope = json!({
        "type": "string", "title": "Approve for", "enum": [ONCE, CONVERSATION], "default": ONCE,
        "description": format!("For the conversation, this covers {}", question.patterns.join(", ")),
    });
    let message = format!("soulfs, {}: {}. Allow it?", question.tool, question.reason);
    let schema = json!({ "type": "object", "properties": { "scope": scope } });
    ElicitRequestParams::deserialize(json!({ "mode": "form", "message": message, "requestedSchema": schema }))
        .ok()
        .map(ElicitRequest::new)
}

pub(crate) async fn ask(client: &Peer<RoleServer>, prompt: ElicitRequest) -> Answer {
    match client.send_request(ServerRequest::ElicitRequest(prompt)).await {
        Ok(ClientResult::ElicitResult(result)) => answer(Some(result)),
        _ => Answer::None,
    }
}

pub(crate) fn answer(result: Option<ElicitResult>) -> Answer {
    match result.map(|result| (result.action, result.content.unwrap_or_default())) {
        Some((ElicitationAction::Accept, form)) if form["scope"] == CONVERSATION => {
            Answer::Yes(Scope::Conversation(Vec::new()))
        }
        Some((ElicitationAction::Accept, _)) => Answer::Yes(Scope::Once),
        Some((ElicitationAction::Decline, _)) => Answer::No,
        _ => Answer::None,
    }
}
