//! The tools that a token has, and how they differ from those on standard input.

use serde_json::{Value, json};
use soulfs_door::Namespace;

use crate::catalog;

/// Those that work on notes alone. Scripts would run on the server, and a project's steps are the server's own.
const OFFERED: [&str; 17] = [
    "read_text_file",
    "read_multiple_files",
    "list_directory",
    "search_files",
    "grep",
    "list_allowed_directories",
    "write_file",
    "edit_file",
    "append_file",
    "move_file",
    "delete_file",
    "remember",
    "forget",
    "write_notes",
    "search_notes",
    "note_history",
    "load_identity",
];

/// The field of a structured reply that has the revisions of what was read.
pub(super) const REVISIONS: &str = "revisions";

pub(super) fn is_offered(tool: &str) -> bool {
    OFFERED.contains(&tool)
}

/// Whether the tool's reply gives the revision of each note that it shows.
pub(super) fn gives_revisions(tool: &str) -> bool {
    matches!(tool, "read_text_file" | "read_multiple_files")
}

pub(super) fn tools() -> Vec<Value> {
    let mut tools = catalog::tools(true);
    tools.retain(|tool| tool["name"].as_str().is_some_and(is_offered));
    tools.iter_mut().for_each(add_revisions);
    tools
}

fn add_revisions(tool: &mut Value) {
    let expect = json!({ "type": "string", "description": "The revision that your read of the note gave" });
    match tool["name"].as_str().unwrap_or_default() {
        "write_file" => {
            tool["description"] =
                "Create a note, or replace it whole. To replace it, read it and give `expect`.".into();
            tool["inputSchema"]["properties"]["expect"] = expect;
        }
        "delete_file" => {
            tool["description"] = "Delete one note that you have read.".into();
            tool["inputSchema"]["properties"]["expect"] = expect;
            tool["inputSchema"]["required"] = json!(["path", "expect"]);
            if let Some(properties) = tool["inputSchema"]["properties"].as_object_mut() {
                properties.shift_remove("recursive");
            }
        }
        name if gives_revisions(name) => tool["outputSchema"]["properties"][REVISIONS] = json!({ "type": "string" }),
        _ => {}
    }
}

/// No hook starts such a client's conversation, so it is told to load its identity itself.
pub(super) fn instructions(namespace: &Namespace) -> Option<String> {
    let notes = catalog::instructions(namespace)?;
    let has_soul = namespace.token_scope().is_some_and(|scope| scope.soul.is_some());
    let start = if has_soul { "Call load_identity at the start of a conversation. " } else { "" };
    Some(format!(
        "{start}{notes} To replace or remove a note or a section, give the revision that you read as `expect`."
    ))
}
