//! Who is calling, and in which protocol.

use rmcp::RoleServer;
use rmcp::model::ProtocolVersion;
use rmcp::service::RequestContext;

pub(crate) fn plain(text: &str) -> String {
    text.chars().filter(|c| !c.is_control()).take(40).collect::<String>().replace(' ', "-")
}

pub(crate) fn harness_of(client: &str) -> String {
    plain(client.strip_suffix("-mcp-client").unwrap_or(client))
}

/// In the newest protocol a server sends no requests: it answers a call with what it needs, and is called again.
pub(crate) fn is_stateless(context: &RequestContext<RoleServer>) -> bool {
    context.protocol_version().is_some_and(|it| it.as_str() >= ProtocolVersion::V_2026_07_28.as_str())
}
