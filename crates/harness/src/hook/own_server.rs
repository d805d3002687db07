//! Telling a call to the server that `connect` registered from one to any other server of that name.

use std::path::Path;

use serde_json::Value;
use soulfs_door::gate::Action;

use super::payload::Payload;
use crate::Harness;
use crate::config::{Connection, SERVER, file, named_server, user_home};

const NOTE_TOOLS: [&str; 4] = ["write_notes", "note_history", "load_identity", "search_notes"];
/// These can reach any path, whatever their arguments are called.
const SCRIPT_TOOLS: [&str; 2] = ["bash", "run_lua"];
const PATH_KEYS: [&str; 4] = ["path", "paths", "source", "destination"];

pub(super) fn action(harness: Harness, payload: &Payload, home: &Path, cwd: &Path) -> Option<Action> {
    let (tool, server) = match harness {
        Harness::GeminiCli => (payload.mcp_context["tool_name"].as_str()?, payload.mcp_context.clone()),
        _ => {
            // Another server's name may begin with ours.
            let tool = payload
                .tool()
                .ok()?
                .strip_prefix("mcp__soulfs__")
                .filter(|it| !it.starts_with('_') && !it.contains("__"))?;
            is_the_users(harness, payload, cwd).then_some(())?;
            (tool, server_in(harness, &harness.user_files(&user_home().ok()?).servers)?)
        }
    };
    let server = Connection::of_server(harness, &server).filter(|server| server.is_this_process(home))?;
    Some(Action::OwnServer { only_notes: touches_only_notes(tool, &payload.input, server.files) })
}

/// Whether no project has put a server of its own in the place of the user's.
fn is_the_users(harness: Harness, payload: &Payload, cwd: &Path) -> bool {
    if harness == Harness::ClaudeCode {
        return payload.mcp_server["name"] == SERVER && payload.mcp_server["source"] == "user";
    }
    let name = if harness == Harness::Codex { ".codex/config.toml" } else { ".pi/mcp.json" };
    let users = user_home().ok().and_then(|home| harness.user_files(&home).servers.canonicalize().ok());
    let mut files = cwd.ancestors().filter_map(|folder| folder.join(name).canonicalize().ok());
    files.all(|file| Some(&file) == users.as_ref() || server_in(harness, &file).is_none())
}

fn server_in(harness: Harness, config: &Path) -> Option<Value> {
    named_server(harness, &file::read(config).ok()??).ok()?
}

fn touches_only_notes(tool: &str, input: &Value, has_files: bool) -> bool {
    let values = PATH_KEYS.iter().filter_map(|key| input.get(key));
    let mut paths = values.flat_map(|it| it.as_array().map_or(std::slice::from_ref(it), Vec::as_slice)).peekable();
    // With no path, `grep` searches all that is mounted.
    let is_bounded = paths.peek().is_some() || !has_files && ["grep", "list_allowed_directories"].contains(&tool);
    let is_note = |path: &Value| {
        path.as_str().is_some_and(|it| it.starts_with("soul://") && !it.split(['/', '\\']).any(|it| it == ".."))
    };
    NOTE_TOOLS.contains(&tool) || !SCRIPT_TOOLS.contains(&tool) && is_bounded && paths.all(is_note)
}
