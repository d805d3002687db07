//! Going through all that a vault has ever held.

use soulfs_vfs::{ErrorCode, Result};

use crate::storage::{Origin, Scope, Snapshot, everything};
use crate::{Capability, Vault, VaultName};

/// One thing that a vault's history holds.
pub enum Stored<'a> {
    /// Who made a batch, and why.
    Origin(&'a Origin),
    /// What a path has held.
    Revision {
        /// The path.
        path: &'a str,
        /// The bytes.
        bytes: &'a [u8],
        /// Whether the note has them now.
        is_current: bool,
    },
}

impl Vault {
    /// Shows `visit` each batch and each revision of a vault, oldest first. Without a history, only the notes.
    #[doc(hidden)]
    pub fn for_each_stored(&self, vault: &VaultName, mut visit: impl FnMut(Stored<'_>)) -> Result<()> {
        let snapshot = self.fresh_snapshot(vault, &Scope::all())?;
        if self.capabilities().has(Capability::DurableHistory) {
            return visit_history(&*snapshot, vault, visit);
        }
        for entry in snapshot.list(vault, &everything())? {
            if let Some(content) = snapshot.read(vault, &entry.path)? {
                visit(Stored::Revision { path: &entry.path, bytes: &content.bytes, is_current: true });
            }
        }
        Ok(())
    }
}

fn visit_history(snapshot: &dyn Snapshot, vault: &VaultName, mut visit: impl FnMut(Stored<'_>)) -> Result<()> {
    let current = snapshot.list(vault, &everything())?;
    for seq in 1..=snapshot.cursors(vault)?.last {
        let Some(batch) = snapshot.batch(vault, seq)? else { continue };
        visit(Stored::Origin(&batch.origin));
        for change in &batch.changes {
            let Some(revision) = change.revision else { continue };
            let place = current.binary_search_by(|entry| entry.path.cmp(&change.path));
            let is_current = place.is_ok_and(|place| current[place].revision == revision);
            let bytes = match snapshot.read_version(vault, &change.path, seq) {
                // A repair has found them lost. The path is still on record.
                Err(error) if error.code() == ErrorCode::NotFound => Vec::new(),
                read => read?,
            };
            visit(Stored::Revision { path: &change.path, bytes: &bytes, is_current });
        }
    }
    Ok(())
}
