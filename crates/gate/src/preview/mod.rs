//! What a call would do, as the person who is asked about it sees it.

mod patch;
mod staged;

use std::path::Path;

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};
use soulfs_vault::diff::unified_or_named;
use soulfs_vfs::decode_text;

pub use self::staged::Staged;
use crate::call::absolute;
use crate::config::read_if_present;
use crate::{Action, Call, Proposal};

/// A script, a tool's arguments, and all of a call's diffs together are each shown up to this size.
pub(crate) const SHOWN_BYTES: usize = 128 << 10;
/// A larger file gets no diff.
const FILE_BYTES: u64 = 16 << 20;
const MAX_CHANGES: usize = 200;

/// What a call would do.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Preview {
    /// The tool's arguments, one to a line, unless its script or its changes say it all.
    pub arguments: Option<String>,
    /// The files that would change.
    pub changes: Vec<Change>,
}

/// What would become of one file or folder.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Change {
    /// Its path, or its id.
    pub path: String,
    /// `write`, `move` or `remove`.
    pub kind: ChangeKind,
    /// Where it would move to.
    pub to: Option<String>,
    /// How its text would change, as a unified diff.
    pub diff: String,
    /// Whether more would change than is shown.
    pub cut: bool,
}

/// How a file would change.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum ChangeKind {
    /// It is made, or gets other text.
    Write,
    /// It gets another name.
    Move,
    /// It is removed.
    Remove,
}

impl Change {
    /// From the bytes `before` to those `after`. `None` is a file that is not there.
    pub fn of_text(path: &str, before: Option<&[u8]>, after: Option<&[u8]>) -> Self {
        let kind = if after.is_some() { ChangeKind::Write } else { ChangeKind::Remove };
        // A line break in the name would pass for a line of the diff.
        let diff = unified_or_named(&path.replace(['\n', '\r'], " "), before, after);
        Self { path: path.to_owned(), kind, to: None, diff, cut: false }
    }

    /// A move that leaves the text as it is.
    pub fn of_move(path: &str, to: &str) -> Self {
        Self::of_text(path, None, None).moving_to(to)
    }

    fn moving_to(self, to: &str) -> Self {
        Self { kind: ChangeKind::Move, to: Some(to.to_owned()), ..self }
    }
}

/// `text`, or its start and a line that says so.
pub(crate) fn cut(text: &str, bytes: usize) -> String {
    if text.len() <= bytes {
        return text.to_owned();
    }
    format!("{}\n[cut; it is {} bytes]", &text[..text.floor_char_boundary(bytes)], text.len())
}

/// The outer `None` is a file that cannot be shown.
fn bytes_at(path: &str) -> Option<Option<Vec<u8>>> {
    read_if_present(Path::new(path), FILE_BYTES).ok()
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
fn changes_of(call: &Call, cwd: &str) -> Option<Vec<Change>> {
    if let Some(Action::Patch(text)) = call.actions.first() {
        return patch::changes(text, cwd);
    }
    let proposal = call.proposal.as_ref()?;
    let change = |path: String| {
        let before = bytes_at(&path)?;
        let after = proposal.applied_to(before.as_deref())?;
        // A diff with a file that is not text would not show the new text either.
        decode_text(before.as_deref().unwrap_or_default()).ok()?;
        Some(Change::of_text(&path, before.as_deref(), Some(&after)))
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
    pub fn of_changes(mut changes: Vec<Change>) -> Self {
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
        for Change { path, kind, to, diff, cut } in &self.changes {
            lines.push(match (kind, to) {
                (_, Some(to)) => format!("move {path} to {to}"),
                (ChangeKind::Remove, None) => format!("remove {path}"),
                (_, None) => format!("write {path}"),
            });
            let header_lines = if diff.starts_with("--- ") { 2 } else { 0 };
            lines.extend(diff.split_terminator('\n').skip(header_lines).map(str::to_owned));
            if *cut {
                lines.push("[cut; more would change than is shown]".to_owned());
            }
        }
        lines
    }
}
