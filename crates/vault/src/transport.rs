//! The seam to a vault that lives behind another [`Vault`], which makes every decision.

use std::sync::Arc;

use soulfs_vfs::{Error, ErrorCode, Result};

use crate::storage::Scope;
use crate::{
    Change, Event, Held, HistoryEntry, Identity, IdentityRequest, Note, NoteId, Outline, Receipt, Request, Reversal,
    RevisionPrefix, Sides, UndoTarget, Vault, VaultName, Warnings,
};

/// Forwards calls as they were sent.
pub trait Transport: Send + Sync {
    /// As [`Vault::write_batch`].
    fn write_batch(&self, request: &Request, changes: &[Change]) -> Result<Receipt>;

    /// As [`Vault::rehearse_batch`].
    fn rehearse_batch(&self, request: &Request, changes: &[Change]) -> Result<()>;

    /// As [`Vault::restore`].
    fn restore(&self, request: &Request, id: &NoteId, revision: &RevisionPrefix) -> Result<Receipt>;

    /// As [`Vault::undo`].
    fn undo(&self, request: &Request, vault: &VaultName, target: &UndoTarget) -> Result<Receipt>;

    /// As [`Vault::preview_undo`].
    fn preview_undo(&self, vault: &VaultName, target: &UndoTarget) -> Result<Vec<Reversal>>;

    /// As [`Vault::load_identity`].
    fn load_identity(&self, request: &IdentityRequest) -> Result<Identity>;

    /// As [`Vault::history`].
    fn history(&self, id: &NoteId) -> Result<Vec<HistoryEntry>>;

    /// As [`Vault::read_revision`].
    fn read_revision(&self, id: &NoteId, revision: &RevisionPrefix) -> Result<Note>;

    /// As [`Vault::held`].
    fn held(&self, vault: &VaultName) -> Result<Vec<Held>>;

    /// The next few batches after number `since`; none if there are no more yet.
    fn events(&self, vault: &VaultName, since: u64) -> Result<Vec<Event>>;

    /// As [`Vault::timeline`].
    fn timeline(&self, vault: &VaultName, before: u64, limit: usize) -> Result<Vec<Outline>>;

    /// As [`Vault::sides`].
    fn sides(&self, id: &NoteId, seq: u64) -> Result<Sides>;
}

/// The refusal of what only the serving side can do.
pub fn only_on_the_server() -> Error {
    let message = "the store is another machine's, and this can be done only there";
    Error::new(ErrorCode::Unsupported, message, "run the command on the machine that runs `soulfs serve`")
}

/// Says which vaults a caller may know of.
pub(crate) type Visible = Arc<dyn Fn(&VaultName) -> bool + Send + Sync>;

/// What the serving side needs.
#[doc(hidden)]
impl Vault {
    /// This vault for one caller, to whom only the `visible` vaults exist. A soul still inherits the doctrine.
    #[must_use]
    pub fn seen_by(&self, visible: impl Fn(&VaultName) -> bool + Send + Sync + 'static, warnings: Warnings) -> Self {
        let mut vault = self.clone();
        (vault.visible, vault.options.warnings) = (Some(Arc::new(visible) as Visible), warnings);
        vault
    }

    /// Fails with `vault_not_found` unless the vault exists.
    pub fn check_vault(&self, vault: &VaultName) -> Result<()> {
        self.snapshot_of(vault).map(drop)
    }

    /// The path of a note that is `name`, or lies below it, in any spelling.
    pub fn stored_spelling(&self, vault: &VaultName, name: &str) -> Result<Option<String>> {
        self.fresh_snapshot(vault, &Scope::default())?.find_folded(vault, name, &|_| false)
    }

    pub(crate) fn is_visible(&self, vault: &VaultName) -> bool {
        self.visible.as_ref().is_none_or(|visible| visible(vault))
    }
}
