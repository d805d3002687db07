//! Telling a call to the server that `connect` registered from one to any other server of that name.

use std::path::Path;

use serde_json::Value;
use soulfs_harness::{Action, Harness, Payload};

/// These change nothing but notes, and show nothing else but the agent's own steps.
const NOTE_TOOLS: [&str; 7] = ["remember", "forget", "write_notes", "note_history", "load_identity", "search_notes", "list_changes"];
/// These can reach any path, whatever their arguments are called.
const SCRIPT_TOOLS: [&str; 2] = ["bash", "run_lua"];
const PATH_KEYS: [&str; 4] = ["path", "paths", "source", "destination"];

/// The call's one action, if it goes to a server that obeys the same policy as this hook.
pub(crate) fn action(harness: &Harness, payload: &Payload, home: &Path, cwd: &Path) -> Option<Action> {
    let (tool, server) =
        (harness.dialect.own_server)(payload, cwd).filter(|(_, server)| server.is_this_process(home))?;
    Some(Action::OwnServer { only_notes: touches_only_notes(tool, &payload.input, server.files) })
}

fn touches_only_notes(tool: &str, input: &Value, has_files: bool) -> bool {
    let values = PATH_KEYS.iter().filter_map(|key| input.get(key));
    let mut paths = values.flat_map(|it| it.as_array().map_or(std::slice::from_ref(it), Vec::as_slice)).peekable();
    // With no path, `grep` searches all that is mounted.
    let is_bounded = paths.peek().is_some() || (!has_files && ["grep", "list_allowed_directories"].contains(&tool));
    let is_note = |path: &Value| {
        path.as_str().is_some_and(|it| it.starts_with("soul://") && !it.split(['/', '\\']).any(|it| it == ".."))
    };
    NOTE_TOOLS.contains(&tool) || (!SCRIPT_TOOLS.contains(&tool) && is_bounded && paths.all(is_note))
}
