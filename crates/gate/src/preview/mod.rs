//! What a call would do, as the person who is asked about it sees it.

mod change;
mod patch;
mod staged;

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};
use soulfs_vfs::decode_text;

use self::change::bytes_at;
pub use self::change::{ChangeKind, ShownChange};
pub use self::staged::Staged;
use crate::call::absolute;
use crate::{Action, Call, Proposal};

/// A script, a tool's arguments, and all of a call's diffs together are each shown up to this size.
pub(crate) const SHOWN_BYTES: usize = 128 << 10;
const MAX_CHANGES: usize = 200;

/// What a call would do.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Preview {
    /// The tool's arguments, one to a line, unless its script or its changes say it all.
    pub arguments: Option<String>,
    /// The files that would change.
    pub changes: Vec<ShownChange>,
}

/// `text`, or its start and a line that says so.
pub(crate) fn cut(text: &str, bytes: usize) -> String {
    if text.len() <= bytes {
        return text.to_owned();
    }
    format!("{}\n[cut; it is {} bytes]", &text[..text.floor_char_boundary(bytes)], text.len())
}

/// The paths that a harness's tool writes or edits.
fn written_paths(call: &Call, cwd: &str) -> impl Iterator<Item = String> {
    call.actions.iter().filter_map(move |action| match action {
        Action::Write(path) | Action::Edit(path) => Some(absolute(cwd, path)),
        _ => None,
    })
}

/// What the files hold that `call` would replace whole.
pub(crate) fn overwritten(call: &Call, cwd: &str) -> Vec<Vec<u8>> {
    let paths = match (&call.proposal, call.actions.first()) {
        (Some(Proposal::Text(_)), _) => written_paths(call, cwd).collect(),
        (_, Some(Action::Patch(text))) => patch::replaced_whole(text, cwd),
        _ => Vec::new(),
    };
    paths.iter().map(|path| bytes_at(path).flatten().unwrap_or_default()).collect()
}

/// `None` unless all that a harness's tool would change can be worked out.
fn changes_of(call: &Call, cwd: &str) -> Option<Vec<ShownChange>> {
    if let Some(Action::Patch(text)) = call.actions.first() {
        return patch::changes(text, cwd);
    }
    let proposal = call.proposal.as_ref()?;
    let change = |path: String| {
        let before = bytes_at(&path)?;
        let after = proposal.applied_to(before.as_deref())?;
        // A diff with a file that is not text would not show the new text either.
        decode_text(before.as_deref().unwrap_or_default()).ok()?;
        Some(ShownChange::of_text(&path, before.as_deref(), Some(&after)))
    };
    written_paths(call, cwd).map(change).collect()
}

/// Text of several lines goes below its name, as it is, since JSON's escapes are hard to read.
fn arguments_of(call: &Call) -> Option<String> {
    let arguments: Map<String, Value> = serde_json::from_str(&call.input).ok()?;
    let mut lines = Vec::new();
    for (name, value) in &arguments {
        let name = name.escape_debug();
        match value.as_str() {
            Some(text) if Some(text) == call.script.as_deref() => {}
            Some(text) if text.contains('\n') => {
                lines.push(format!("{name}:"));
                lines.extend(text.split('\n').map(|line| format!("    {line}")));
            }
            _ => lines.push(format!("{name}: {value}")),
        }
    }
    (!lines.is_empty()).then(|| cut(&lines.join("\n"), SHOWN_BYTES))
}

impl Preview {
    pub(crate) fn of(call: &Call, cwd: &str) -> Self {
        match changes_of(call, cwd).filter(|changes| !changes.is_empty()) {
            Some(changes) => Self::of_changes(changes),
            None => Self { arguments: arguments_of(call), ..Self::of_changes(call.staged.changes()) },
        }
    }

    /// For a call that does nothing but these changes. What is too much to show is marked as cut.
    pub fn of_changes(mut changes: Vec<ShownChange>) -> Self {
        if changes.len() > MAX_CHANGES {
            let more = changes.len() - MAX_CHANGES;
            changes.truncate(MAX_CHANGES);
            let last = &mut changes[MAX_CHANGES - 1];
            last.diff = format!("This file and {more} more are not shown.\n");
            last.cut = true;
        }
        let mut room = SHOWN_BYTES;
        for change in changes.iter_mut().filter(|change| !change.cut) {
            change.cut = change.diff.len() > room;
            change.diff.truncate(change.diff.floor_char_boundary(room));
            room -= change.diff.len();
        }
        Self { arguments: None, changes }
    }

    pub(crate) fn lines(&self) -> Vec<String> {
        let mut lines: Vec<_> = self.arguments.iter().flat_map(|it| it.split('\n')).map(str::to_owned).collect();
        for ShownChange { path, kind, to, diff, cut } in &self.changes {
            lines.push(match (kind, to) {
                (_, Some(to)) => format!("move {path} to {to}"),
                (ChangeKind::Remove, None) => format!("remove {path}"),
                (_, None) => format!("write {path}"),
            });
            let header_lines = if diff.starts_with("--- ") { 2 } else { 0 };
            // A diff keeps each line's own ending, and starts a new line after any of them.
            let diff_lines = diff.split(['\n', '\r']).filter(|line| !line.is_empty());
            lines.extend(diff_lines.skip(header_lines).map(str::to_owned));
            if *cut {
                lines.push("[cut; more would change than is shown]".to_owned());
            }
        }
        lines
    }
}
