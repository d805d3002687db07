//! What an operation declares that it reads and writes. Tokens, MCP clients and the gate are all judged by this.

use soulfs_vault::{Change, NoteId, VaultName};

/// A way to read or change notes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Act {
    /// Learns that something exists, and its size.
    Look,
    /// Reads a note as it is now.
    Read,
    /// Reads a note's past, which follows it through moves.
    Recall,
    /// Names the notes below a folder. The answer is filtered.
    List,
    /// Reads the notes below a folder for the lines that match. The answer is filtered.
    Grep,
    /// Reads whole vaults for the notes that rank best. The answer is filtered.
    Search,
    /// Reads the notes that make up an identity. The answer is filtered.
    Load,
    /// Reads a whole vault for its links.
    Survey,
    /// Sees what has happened anywhere in a vault. Nothing can be left out of that.
    Review,
    /// Makes or replaces a note without reading it.
    Write,
    /// Reads a note and changes it.
    Edit,
    /// Deletes a note.
    Remove,
    /// Takes a note away to another id.
    Move,
    /// Reads a note's past and changes the note.
    Restore,
    /// Does to each note what [`Act::of_change`] says.
    Batch,
    /// Reads and changes any note of a vault.
    Rewrite,
    /// Acts on the store as a whole.
    Administer,
}

impl Act {
    /// What a change with this `op` does to its note, and then to the id that it moves the note to.
    pub fn of_change(op: &str) -> &'static [Self] {
        match op {
            "put" | "append" => &[Self::Write],
            "delete" => &[Self::Remove],
            "move" => &[Self::Move, Self::Write],
            _ => &[Self::Edit],
        }
    }

    /// This act, done to `subject`.
    pub fn on<'a>(self, subject: impl Into<ActTarget<'a>>) -> Need<'a> {
        Need { act: self, subject: subject.into() }
    }

    pub(crate) fn is_change(self) -> bool {
        match self {
            Self::Look | Self::Read | Self::Recall | Self::List | Self::Grep | Self::Search => false,
            Self::Load | Self::Survey | Self::Review => false,
            Self::Write | Self::Edit | Self::Remove | Self::Move | Self::Restore | Self::Batch => true,
            Self::Rewrite | Self::Administer => true,
        }
    }

    /// Whether the layer leaves out of the answer every note that the caller may not have.
    pub fn is_filtered(self) -> bool {
        matches!(self, Self::List | Self::Grep | Self::Search | Self::Load)
    }
}

/// What an act is done to.
#[derive(Clone, Copy, Debug)]
pub enum ActTarget<'a> {
    /// One note.
    Note(&'a NoteId),
    /// One vault.
    Vault(&'a VaultName),
    /// A soul's vault. A guest may be named by its bare name.
    Soul(&'a VaultName),
    /// Every vault.
    Store,
}

impl<'a> From<&'a NoteId> for ActTarget<'a> {
    fn from(id: &'a NoteId) -> Self {
        Self::Note(id)
    }
}

impl<'a> From<&'a VaultName> for ActTarget<'a> {
    fn from(vault: &'a VaultName) -> Self {
        Self::Vault(vault)
    }
}

/// One thing that a caller must be allowed.
#[derive(Clone, Copy, Debug)]
pub struct Need<'a> {
    pub(crate) act: Act,
    pub(crate) subject: ActTarget<'a>,
}

impl Need<'_> {
    /// What a batch needs.
    pub(crate) fn of_changes(changes: &[Change]) -> Vec<Need<'_>> {
        let acts_on_ids = changes.iter().flat_map(|change| Act::of_change(change.name()).iter().zip(change.ids()));
        acts_on_ids.map(|(act, id)| act.on(id)).collect()
    }
}
