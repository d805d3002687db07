//! What a server needs of the [`Vault`] that it offers.

use std::sync::Arc;

use soulfs_vfs::Result;

use crate::storage::Scope;
use crate::{RemovedVault, Vault, VaultName, Warnings};

#[doc(hidden)]
impl Vault {
    /// This vault for one caller, to whom only the `visible` vaults exist. A soul still inherits the doctrine.
    #[must_use]
    pub fn seen_by(self, visible: impl Fn(&VaultName) -> bool + Send + Sync + 'static) -> Self {
        Self { visible: Some(Arc::new(visible)), ..self }
    }

    /// This vault, where each write is recorded as let in by the token of this name.
    #[must_use]
    pub fn through(self, token: &str) -> Self {
        Self { token: Some(token.to_owned()), ..self }
    }

    /// This vault, with its warnings sent elsewhere.
    #[must_use]
    pub fn warning_to(mut self, warnings: Warnings) -> Self {
        self.options.warnings = warnings;
        self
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
        let is_hidden = !self.sees_removed && RemovedVault::stored_as(vault).is_some();
        !is_hidden && self.visible.as_ref().is_none_or(|visible| visible(vault))
    }
}
