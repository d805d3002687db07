//! What a harness's file tool would put into its file, so that a question can show the diff.

use serde_json::Value;
use soulfs_door::gate::{Action, Proposal};

/// What an edit calls its two texts: in Claude Code and Gemini CLI, and in pi.
const EDIT_KEYS: [(&str, &str); 2] = [("old_string", "new_string"), ("oldText", "newText")];

/// `None` for any other tool, whose arguments are then shown as they are.
pub(super) fn of(actions: &[Action], input: &Value) -> Option<Proposal> {
    match actions.first()? {
        Action::Write(_) => Some(Proposal::Text(input["content"].as_str()?.to_owned())),
        Action::Edit(_) => {
            let edits = input["edits"].as_array().map_or(std::slice::from_ref(input), Vec::as_slice);
            // A call that has both forms could mean either.
            let is_plain = !input["edits"].is_array() || replacement(input).is_none();
            let replacements = edits.iter().map(replacement).collect::<Option<_>>();
            replacements.filter(|_| is_plain).map(Proposal::Replacements)
        }
        _ => None,
    }
}

fn replacement(edit: &Value) -> Option<(String, String)> {
    let text = |key: &str| edit[key].as_str().map(str::to_owned);
    let mut found = EDIT_KEYS.iter().filter_map(|(old, new)| text(old).zip(text(new)));
    found.next().filter(|_| found.next().is_none())
}
