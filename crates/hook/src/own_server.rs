//! Telling a call to the server that `connect` registered from one to any other server of that name.

use std::path::Path;

use serde_json::Value;
use soulfs_harness::{Action, Harness, Payload};

/// These can reach files that their arguments do not name as paths. Any other tool that names no path is about notes.
const REACHING_ANY_FILE: [&str; 3] = ["bash", "run_lua", "undo_changes"];
/// With no path, these look at all that is mounted.
const LOOKING_AT_MOUNTS: [&str; 2] = ["grep", "list_allowed_directories"];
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
    let looks_at_files = has_files && paths.peek().is_none() && LOOKING_AT_MOUNTS.contains(&tool);
    let is_note = |path: &Value| {
        path.as_str().is_some_and(|it| it.starts_with("soul://") && !it.split(['/', '\\']).any(|it| it == ".."))
    };
    !REACHING_ANY_FILE.contains(&tool) && !looks_at_files && paths.all(is_note)
}
