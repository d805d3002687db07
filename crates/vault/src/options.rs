//! The settings of a [`Vault`](crate::Vault).

use crate::{VaultName, Warnings};

/// What to do with files that were edited, added or deleted by hand.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum OutsideEdits {
    /// Commit each as a batch by the actor `outside`, unless it looks like damage.
    #[default]
    Adopt,
    /// Hold each until the owner accepts or discards it.
    Hold,
}

/// The settings of a [`Vault`](crate::Vault).
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct VaultOptions {
    /// The vault that every soul inherits; `shared` by default.
    pub doctrine: VaultName,
    /// What to do with outside changes.
    pub outside_edits: OutsideEdits,
    /// Where warnings go.
    pub warnings: Warnings,
}

impl Default for VaultOptions {
    fn default() -> Self {
        Self {
            doctrine: VaultName::new("shared").expect("`shared` is a valid vault name"),
            outside_edits: OutsideEdits::default(),
            warnings: Warnings::default(),
        }
    }
}
