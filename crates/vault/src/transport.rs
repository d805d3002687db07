//! The seam to a vault that lives behind another [`Vault`](crate::Vault), which makes every decision.

use soulfs_vfs::{Error, ErrorCode, Result};

use crate::{
    Change, Confirmation, Event, Held, HistoryEntry, Identity, IdentityRequest, Note, NoteId, Outline, Receipt,
    Request, Reversal, RevisionPrefix, Sides, UndoTarget, VaultName,
};

/// Forwards calls as they were sent.
pub trait Transport: Send + Sync {
    /// As [`Vault::write_batch`](crate::Vault::write_batch).
    fn write_batch(&self, request: &Request, changes: &[Change]) -> Result<Receipt>;

    /// As [`Vault::rehearse_batch`](crate::Vault::rehearse_batch).
    fn rehearse_batch(&self, request: &Request, changes: &[Change]) -> Result<()>;

    /// As [`Vault::restore_as_shown`](crate::Vault::restore_as_shown).
    fn restore(
        &self,
        request: &Request,
        id: &NoteId,
        revision: &RevisionPrefix,
        shown: Option<Confirmation>,
    ) -> Result<Receipt>;

    /// As [`Vault::preview_restore`](crate::Vault::preview_restore).
    fn preview_restore(&self, id: &NoteId, revision: &RevisionPrefix) -> Result<Vec<Reversal>>;

    /// As [`Vault::undo_as_shown`](crate::Vault::undo_as_shown).
    fn undo(
        &self,
        request: &Request,
        vault: &VaultName,
        target: &UndoTarget,
        shown: Option<Confirmation>,
    ) -> Result<Receipt>;

    /// As [`Vault::preview_undo`](crate::Vault::preview_undo).
    fn preview_undo(&self, vault: &VaultName, target: &UndoTarget) -> Result<Vec<Reversal>>;

    /// As [`Vault::load_identity`](crate::Vault::load_identity).
    fn load_identity(&self, request: &IdentityRequest) -> Result<Identity>;

    /// As [`Vault::history`](crate::Vault::history).
    fn history(&self, id: &NoteId) -> Result<Vec<HistoryEntry>>;

    /// As [`Vault::read_revision`](crate::Vault::read_revision).
    fn read_revision(&self, id: &NoteId, revision: &RevisionPrefix) -> Result<Note>;

    /// As [`Vault::held`](crate::Vault::held).
    fn held(&self, vault: &VaultName) -> Result<Vec<Held>>;

    /// The next few batches after number `since`; none if there are no more yet.
    fn events(&self, vault: &VaultName, since: u64) -> Result<Vec<Event>>;

    /// As [`Vault::timeline`](crate::Vault::timeline).
    fn timeline(&self, vault: &VaultName, before: u64, limit: usize) -> Result<Vec<Outline>>;

    /// As [`Vault::sides`](crate::Vault::sides).
    fn sides(&self, id: &NoteId, seq: u64) -> Result<Sides>;
}

/// The refusal of what only the serving side can do.
pub fn only_on_the_server() -> Error {
    let message = "the store is another machine's, and this can be done only there";
    Error::new(ErrorCode::Unsupported, message, "run the command on the machine that runs `soulfs serve`")
}
