//! One attempt at a tool's call under the policy, whichever transport has brought it.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::Path;

use serde_json::{Map, Value};
use soulfs_door::gate::{self, Approvals, Question, Staged, Standing};
use soulfs_door::{Error, ErrorCode};

use crate::asking::preview;
use crate::reply::{Failure, Reply};
use crate::tools::{ToolCall, Tools};

/// The call as the gate is told of it. The `arguments` are sorted, so that a repeated call is known as the same.
pub(crate) fn gate_call(
    tool: String,
    arguments: &mut Map<String, Value>,
    client: String,
    conversation: String,
) -> gate::Call {
    arguments.sort_keys();
    gate::Call {
        proposal: preview::proposal(&tool, arguments),
        tool,
        harness: Some(client),
        conversation: Some(conversation),
        script: arguments.get("script").or(arguments.get("command")).and_then(Value::as_str).map(str::to_owned),
        input: serde_json::to_string(arguments).unwrap_or_default(),
        ..gate::Call::default()
    }
}

/// Runs a tool under the policy. One that needs approval has changed nothing, and gives the question.
pub(crate) fn attempt(
    tools: &mut Tools,
    call: &ToolCall,
    asked: &gate::Call,
    arguments: Map<String, Value>,
    approved: Option<&Question>,
) -> Result<Result<Reply, Failure>, Box<Question>> {
    let policy = tools.namespace.policy().clone();
    let full_name = (!call.is_hooked).then(|| format!("mcp__soulfs__{}", asked.tool));
    // An unanswered call would hold up every later one.
    let work = || match catch_unwind(AssertUnwindSafe(|| tools.call(call, &asked.tool, arguments))) {
        Ok(Err(Failure::Named(error))) => Err(error),
        Ok(other) => Ok(other),
        Err(_) => {
            Err(Error::new(ErrorCode::OutcomeUnknown, "soulfs has a bug here", "check the file, and report this"))
        }
    };
    let outcome = policy.call(asked, full_name.as_deref(), approved, work);
    outcome.unwrap_or_else(|error| Ok(Err(error.into()))).map_err(|mut question| {
        let (preview, discarded) = preview::of(&tools.namespace, asked);
        if let Some(preview) = preview {
            question.preview = preview;
        }
        if preview::may_discard(&asked.tool) {
            question.rest_on(&discarded);
        }
        question
    })
}

/// What an approval of this call must rest on. It takes a look at the files, so only if there may be an approval.
pub(crate) fn basis(home: &Path, tools: &Tools, asked: &gate::Call, is_just_approved: bool) -> Option<Staged> {
    let is_approval = |standing: &Standing| standing.scope.is_some() && standing.question.tool == asked.tool;
    let has_approval = || Approvals::of(home).standing().is_ok_and(|all| all.iter().any(is_approval));
    let is_needed = preview::may_discard(&asked.tool) && (is_just_approved || has_approval());
    is_needed.then(|| preview::of(&tools.namespace, asked).1)
}
