//! The changes that a writer sends, and the receipt that it gets back.

use std::collections::HashSet;
use std::str::FromStr;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};
use soulfs_vfs::{Error, Result};

use crate::json::invalid;
use crate::parts::{KeyValue, PartEdit};
use crate::storage::RequestHash;
use crate::{BatchId, NoteId, Revision, RevisionPrefix, VaultName, limits};

/// What must be stored for a change to go ahead.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Expect {
    /// Anything.
    Any,
    /// No note.
    Absent,
    /// The note, at this revision.
    Revision(RevisionPrefix),
}

impl Expect {
    pub(crate) fn spelled(&self) -> String {
        match self {
            Self::Any => "any".to_owned(),
            Self::Absent => "absent".to_owned(),
            Self::Revision(digits) => digits.to_string(),
        }
    }
}

impl From<Revision> for Expect {
    fn from(revision: Revision) -> Self {
        Self::Revision(revision.into())
    }
}

/// Parses `any`, `absent` or a revision.
impl FromStr for Expect {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        match text {
            "any" => Ok(Self::Any),
            "absent" => Ok(Self::Absent),
            _ => text.parse().map(Self::Revision).map_err(|error| {
                invalid(error.message(), "expect `absent`, `any`, or 12 to 64 hex digits of a revision")
            }),
        }
    }
}

/// One change to one note.
#[derive(Clone, Debug)]
pub struct Change {
    pub(crate) id: NoteId,
    pub(crate) expect: Expect,
    pub(crate) op: ChangeOp,
}

#[derive(Clone, Debug)]
pub(crate) enum ChangeOp {
    Put(Vec<u8>),
    Append(Vec<u8>),
    AppendOnNewLine(Vec<u8>),
    Edit { old: String, new: String },
    EditPart(PartEdit),
    Delete,
    Move { to: NoteId },
}

impl Change {
    /// Stores `bytes` exactly. Only creates, unless given another [`expecting`](Self::expecting).
    pub fn put(id: NoteId, bytes: impl Into<Vec<u8>>) -> Self {
        Self { id, expect: Expect::Absent, op: ChangeOp::Put(bytes.into()) }
    }

    /// Adds `bytes` at the end, starting on a new line, as [`soulfs_vfs::append_on_new_line`] does. This is how to save
    /// a memory. It creates the note if need be.
    pub fn append_on_new_line(id: NoteId, bytes: impl Into<Vec<u8>>) -> Self {
        Self { id, expect: Expect::Any, op: ChangeOp::AppendOnNewLine(bytes.into()) }
    }

    /// Adds `bytes` and nothing else at the end, in the note's own encoding, creating the note if need be.
    pub fn append(id: NoteId, bytes: impl Into<Vec<u8>>) -> Self {
        Self { id, expect: Expect::Any, op: ChangeOp::Append(bytes.into()) }
    }

    /// Replaces the one occurrence of `old`, as [`soulfs_vfs::replace_anchor`] does.
    pub fn edit(id: NoteId, old: impl Into<String>, new: impl Into<String>) -> Self {
        Self { id, expect: Expect::Any, op: ChangeOp::Edit { old: old.into(), new: new.into() } }
    }

    /// Puts `text` in place of all that is below a heading, subsections included.
    ///
    /// `section` is a heading's title, such as `June`, or a path to it, such as `Plans > June`.
    pub fn replace_section(id: NoteId, section: impl Into<String>, text: impl Into<String>) -> Self {
        Self::edit_part(id, PartEdit::ReplaceSection { section: section.into(), text: text.into() })
    }

    /// Adds `text` after a section's own last line. A text that starts with a heading goes after the subsections.
    pub fn append_section(id: NoteId, section: impl Into<String>, text: impl Into<String>) -> Self {
        Self::edit_part(id, PartEdit::AppendSection { section: section.into(), text: text.into() })
    }

    /// Removes a section, with its heading and its subsections.
    pub fn remove_section(id: NoteId, section: impl Into<String>) -> Self {
        Self::edit_part(id, PartEdit::RemoveSection { section: section.into() })
    }

    /// Sets a top-level key of the front matter to what a person would type: `true` and `3` are not quoted, and a text
    /// is where it must be. It makes the front matter if need be.
    pub fn set_key(id: NoteId, key: impl Into<String>, text: impl Into<String>) -> Self {
        Self::edit_part(id, PartEdit::SetKey { key: key.into(), value: KeyValue::Typed(text.into()) })
    }

    /// Removes a top-level key of the front matter, with its value.
    pub fn remove_key(id: NoteId, key: impl Into<String>) -> Self {
        Self::edit_part(id, PartEdit::RemoveKey { key: key.into() })
    }

    pub(crate) fn edit_part(id: NoteId, edit: PartEdit) -> Self {
        Self { id, expect: Expect::Any, op: ChangeOp::EditPart(edit) }
    }

    /// What it would make of a note with these bytes, if it edits a section or a key.
    #[doc(hidden)]
    pub fn preview_part(&self, note: &[u8]) -> Option<Result<Vec<u8>>> {
        let ChangeOp::EditPart(edit) = &self.op else { return None };
        Some(edit.apply(note))
    }

    /// Removes the note.
    pub fn delete(id: NoteId) -> Self {
        Self { id, expect: Expect::Any, op: ChangeOp::Delete }
    }

    /// Moves the note to an id that no note has. Its history follows it.
    pub fn rename(id: NoteId, to: NoteId) -> Self {
        Self { id, expect: Expect::Any, op: ChangeOp::Move { to } }
    }

    /// Makes the change depend on what is stored.
    #[must_use]
    pub fn expecting(mut self, expect: impl Into<Expect>) -> Self {
        self.expect = expect.into();
        self
    }

    /// Its `op` in JSON, such as `put`.
    #[doc(hidden)]
    pub fn name(&self) -> &'static str {
        self.content().0
    }

    /// The note that it changes, and then where it moves that note to, if it does.
    #[doc(hidden)]
    pub fn ids(&self) -> impl Iterator<Item = &NoteId> {
        let destination = if let ChangeOp::Move { to } = &self.op { Some(to) } else { None };
        std::iter::once(&self.id).chain(destination)
    }

    /// The operation's name and its two arguments, as sent.
    pub(crate) fn content(&self) -> (&'static str, [&[u8]; 2]) {
        match &self.op {
            ChangeOp::Put(bytes) => ("put", [bytes, b""]),
            ChangeOp::Append(bytes) | ChangeOp::AppendOnNewLine(bytes) => ("append", [bytes, b""]),
            ChangeOp::Edit { old, new } => ("edit", [old.as_bytes(), new.as_bytes()]),
            ChangeOp::EditPart(edit) => {
                let (op, arguments) = edit.content();
                (op, arguments.map(str::as_bytes))
            }
            ChangeOp::Delete => ("delete", [b"", b""]),
            ChangeOp::Move { to } => ("move", [to.path().as_bytes(), b""]),
        }
    }
}

/// What a batch did to one note.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct NoteChange {
    /// The note.
    pub id: NoteId,
    /// Its revision afterwards; `None` if it was deleted or moved away.
    pub revision: Option<Revision>,
    /// Where it was before, if it was moved here.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub moved_from: Option<NoteId>,
}

/// Proof that a batch is durable.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct Receipt {
    /// The id under which the batch is remembered.
    pub request_id: String,
    /// The batch's number in its vault. `None` if the store numbers no batches, or there was nothing to write.
    pub seq: Option<u64>,
    /// The batch's id. `None` whenever `seq` is.
    pub batch_id: Option<BatchId>,
    /// Whether this request had already finished, so that nothing was applied now.
    pub replayed: bool,
    /// The changes, in the order sent. A move is two: the old id, then the new.
    pub changes: Vec<NoteChange>,
}

/// Checks the rules that need no store, and gives the one vault that the changes are for.
pub(crate) fn validate(changes: &[Change]) -> Result<&VaultName> {
    let first = changes.first().ok_or_else(|| invalid("the batch has no changes", "send at least one change"))?;
    if changes.len() > limits::BATCH_CHANGES {
        return Err(limits::too_many_changes());
    }
    let vault = first.id.vault();
    let mut seen = HashSet::new();
    for id in changes.iter().flat_map(Change::ids) {
        if id.vault() != vault {
            let message = format!("the batch touches two vaults, {vault} and {}", id.vault());
            return Err(invalid(&message, "send one batch for each vault; `soulfs mv` moves a note between vaults"));
        }
        if !seen.insert(id.path()) {
            return Err(invalid(&format!("the batch names {id} twice"), "make one change to each note in a batch"));
        }
    }
    let mut total = 0;
    for change in changes {
        let sizes = change.content().1.map(<[u8]>::len);
        if sizes.iter().any(|&size| size > limits::NOTE_BYTES) {
            return Err(limits::note_too_large(&change.id));
        }
        total += sizes[0] + sizes[1];
    }
    if total > limits::BATCH_BYTES { Err(limits::batch_too_large()) } else { Ok(vault) }
}

/// The digest by which a retry is told from another use of its id.
///
/// It is stored with each batch, so the fields and their order are part of the format.
pub(crate) fn hash_changes(changes: &[Change]) -> RequestHash {
    hash_with(changes, "append on a new line")
}

/// The hash that version 0.1.0 stored for the same command, in which every append was exact.
pub(crate) fn hash_with_exact_appends(changes: &[Change]) -> RequestHash {
    hash_with(changes, "append")
}

fn hash_with(changes: &[Change], new_line_op: &str) -> RequestHash {
    let mut hasher = Sha256::new();
    for change in changes {
        let (op, [first, second]) = change.content();
        let op = match change.op {
            ChangeOp::AppendOnNewLine(_) => new_line_op,
            ChangeOp::EditPart(PartEdit::SetKey { value: KeyValue::Json(_), .. }) => "set_key to JSON",
            _ => op,
        };
        let expect = change.expect.spelled();
        let fields = [op.as_bytes(), change.id.path().as_bytes(), expect.as_bytes(), first, second];
        hasher = fields.into_iter().fold(hasher, with_field);
    }
    hasher.finalize().into()
}

/// The hash of a request that names its changes indirectly, as `restore` and `undo` do.
pub(crate) fn hash_words<'a>(words: impl IntoIterator<Item = &'a str>) -> RequestHash {
    words.into_iter().map(str::as_bytes).fold(Sha256::new(), with_field).finalize().into()
}

/// Adds a field after its length, so that no two lists of fields give the same bytes.
fn with_field(hasher: Sha256, field: &[u8]) -> Sha256 {
    hasher.chain_update((field.len() as u64).to_be_bytes()).chain_update(field)
}

/// The message of a batch that was given none.
pub(crate) fn summarize(changes: &[Change]) -> String {
    match changes {
        [Change { id, op: ChangeOp::Move { to }, .. }] => format!("move {} to {}", id.path(), to.path()),
        [only] => format!("{} {}", only.content().0, only.id.path()),
        _ => format!("change {} notes", changes.len()),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Stores keep this digest for ever, and a retry is known by it. It is that of five fields, each after its length.
    #[test]
    fn a_request_digest_is_what_every_release_has_stored() {
        let put = Change::put("soul://ada/a.md".parse().unwrap(), "text");
        assert_eq!(
            hex::encode(hash_changes(&[put])),
            "9f45386b61804ba55a0b9e475e2e392f36361f4ec2976af90bd00a7d7e761701"
        );
    }
}
