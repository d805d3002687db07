//! What would become of one file.

use std::path::Path;

use serde::{Deserialize, Serialize};
use soulfs_vault::diff::unified_or_named;

use crate::config::read_if_present;

/// A larger file gets no diff.
const FILE_BYTES: u64 = 16 << 20;

/// What would become of one file or folder.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct ShownChange {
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

impl ShownChange {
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

    pub(super) fn moving_to(self, to: &str) -> Self {
        Self { kind: ChangeKind::Move, to: Some(to.to_owned()), ..self }
    }
}

/// What the file holds, or `Some(None)` if it is not there. `None` is a file that cannot be shown.
pub(super) fn bytes_at(path: &str) -> Option<Option<Vec<u8>>> {
    read_if_present(Path::new(path), FILE_BYTES).ok()
}
