//! The protocol's side of one HTTP request: from a call to its tool, under the policy of the server's home.

use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};

use rmcp::model::{
    CallToolRequestParams, CallToolResponse, CallToolResult, ContentBlock, ListToolsResult, PaginatedRequestParams,
    ServerConfig,
};
use rmcp::service::RequestContext;
use rmcp::{ErrorData, RoleServer, ServerHandler};
use serde_json::{Map, Value};
use soulfs_door::changes::Author;
use soulfs_door::vfs::locked;
use soulfs_door::{Namespace, Token};
use soulfs_harness::actor_name;

use super::catalog::{self, REVISIONS};
use crate::attempt::{attempt, basis, gate_call};
use crate::catalog::{server_info, tool_list};
use crate::client::Client;
use crate::reply::{self, Budget, Failure};
use crate::tools::{ToolCall, Tools};

/// What a line about a note's revision takes besides the note's path.
const REVISION_LINE_BYTES: usize = 100;

/// Serves one request of one token.
#[derive(Clone)]
pub(super) struct TokenHandler {
    tools: Arc<Mutex<Tools>>,
    /// It stands for the conversation, since a client could claim any.
    token_name: String,
    home: PathBuf,
}

impl TokenHandler {
    pub(super) fn new(namespace: Namespace, token: &Token, home: &Path) -> Self {
        Self { tools: Arc::new(Mutex::new(Tools::new(namespace))), token_name: token.name.clone(), home: home.into() }
    }

    fn call(&self, client: Client, tool: String, mut arguments: Map<String, Value>) -> CallToolResult {
        let whole_budget = Budget::new(client.harness, None);
        if !catalog::is_offered(&tool) {
            return reply::result(Err(Failure::no_such_tool(&tool)), whole_budget);
        }
        let tools = &mut *locked(&self.tools);
        let author = Author::agent(actor_name(&client.name, Some(&self.token_name)));
        let budget = whole_budget.less(room_for_revisions(&arguments).min(whole_budget.bytes() / 2));
        let mut asked = gate_call(tool, &mut arguments, client.name, self.token_name.clone());
        asked.staged = basis(&self.home, tools, &asked, false).unwrap_or_default();
        let call = ToolCall { author, budget, staged: asked.staged.clone(), is_hooked: false };
        // A question is the owner's to answer, and the person at the client may be someone else.
        let outcome = attempt(tools, &call, &asked, arguments, None)
            .unwrap_or_else(|question| Err(tools.namespace.policy().queue(&asked, *question).into()));
        let mut result = reply::result(outcome, budget);
        if catalog::gives_revisions(&asked.tool) {
            add_revisions(&mut result, tools);
        }
        result
    }
}

fn room_for_revisions(arguments: &Map<String, Value>) -> usize {
    let several = arguments.get("paths").and_then(Value::as_array).into_iter().flatten();
    let paths = several.chain(arguments.get("path")).filter_map(Value::as_str);
    paths.map(|path| path.len() + REVISION_LINE_BYTES).sum()
}

/// They stand beside the text, which stays exactly the note's.
fn add_revisions(result: &mut CallToolResult, tools: &Tools) {
    let line = |(id, revision): (&str, soulfs_door::Revision)| format!("[{id} is at revision {}]", revision.short());
    let lines: Vec<_> = tools.seen().revisions().map(line).collect();
    let Some(structured) = result.structured_content.as_mut().filter(|_| !lines.is_empty()) else { return };
    let text = lines.join("\n");
    structured[REVISIONS] = text.as_str().into();
    result.content.push(ContentBlock::text(text));
}

impl ServerHandler for TokenHandler {
    fn get_info(&self) -> ServerConfig {
        server_info(catalog::instructions(&locked(&self.tools).namespace), false)
    }

    async fn list_tools(
        &self,
        _: Option<PaginatedRequestParams>,
        _: RequestContext<RoleServer>,
    ) -> Result<ListToolsResult, ErrorData> {
        tool_list(catalog::tools())
    }

    async fn call_tool(
        &self,
        request: CallToolRequestParams,
        context: RequestContext<RoleServer>,
    ) -> Result<CallToolResponse, ErrorData> {
        // Without a session, only the newest protocol still says who calls.
        let client = Client::named(context.meta.client_info());
        let result = self.call(client, request.name.into_owned(), request.arguments.unwrap_or_default());
        Ok(CallToolResponse::Complete(result))
    }
}
