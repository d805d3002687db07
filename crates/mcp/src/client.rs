//! Who is calling, and in which protocol.
//!
//! The bound on a reply, in bytes, is 48,000 for Claude Code, 38,000 for Codex and 10,000 for Copilot CLI, all counted
//! as JSON. It is 39,000 for Gemini CLI, 50,000 for OpenCode, 19,000 for pi and 40,000 for any other.
//!
//! The server speaks the protocols that begin with `initialize`, and 2026-07-28 with `server/discover`.

use std::path::Path;

use rmcp::RoleServer;
use rmcp::model::{Implementation, ProtocolVersion};
use rmcp::service::RequestContext;
use soulfs_harness::{Agent, Harness, actor_name};

/// The client behind one call.
pub(crate) struct Client {
    pub(crate) harness: Option<&'static Harness>,
    /// Our name for its harness, or else what it calls itself.
    pub(crate) name: String,
    /// The id that its hooks see, if that can be told. `undo --by` and approvals go by it.
    pub(crate) conversation: Option<String>,
}

impl Client {
    /// A client of which only what it calls itself is known.
    pub(crate) fn named(info: Option<Implementation>) -> Self {
        let given = info.map(|client| client.name).filter(|name| !name.trim().is_empty());
        let harness = given.as_deref().and_then(Harness::of_client);
        let name = harness.map_or_else(|| actor_name(given.as_deref().unwrap_or("mcp"), None), Harness::to_string);
        Self { harness, name, conversation: None }
    }

    /// A client on this machine.
    pub(crate) fn of(context: &RequestContext<RoleServer>, home: &Path) -> Self {
        let Self { harness, name, .. } = Self::named(context.client_info());
        // A subagent has a thread of its own, within the session.
        let sent = ["sessionId", "threadId"].iter().find_map(|key| context.meta.0.0.get(*key)?.as_str());
        let sent = sent.map(|id| actor_name(id, None)).filter(|id| id.is_ascii() && !id.is_empty());
        Self { harness, name, conversation: sent.or_else(|| Agent::conversation_served(home, harness?)) }
    }
}

/// In the newest protocol a server sends no requests: it answers a call with what it needs, and is called again.
pub(crate) fn is_stateless(context: &RequestContext<RoleServer>) -> bool {
    context.protocol_version().is_some_and(|it| it.as_str() >= ProtocolVersion::V_2026_07_28.as_str())
}
