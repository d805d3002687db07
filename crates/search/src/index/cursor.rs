//! How far an index has followed a vault's batches.

use std::collections::BTreeSet;

use soulfs_vault::storage::{Origin, Snapshot};
use soulfs_vault::{Revision, VaultName};
use soulfs_vfs::Result;

/// Past this many batches, comparing every revision is the quicker way to catch up.
const MAX_REPLAYED: u64 = 500;

/// A batch's number alone would not do: a store that was restored, repaired or replaced gives it to another batch.
#[derive(Clone, PartialEq)]
pub(super) struct Cursor {
    pub(super) seq: u64,
    /// A path that the batch changed, by which it is found again without reading all its changes.
    pub(super) witness: String,
    /// Of the batch's request, time and place in the vault's history.
    pub(super) fingerprint: String,
}

fn fingerprint(first: u64, seq: u64, origin: &Origin) -> String {
    let Origin { request_id, request_hash, time, .. } = origin;
    let millis = time.duration_since(std::time::UNIX_EPOCH).unwrap_or_default().as_millis();
    Revision::of(&[format!("{first} {seq} {millis} {request_id}").as_bytes(), request_hash].concat()).to_string()
}

impl Cursor {
    /// At the vault's newest batch, if it has one.
    pub(super) fn newest(snapshot: &dyn Snapshot, vault: &VaultName) -> Result<Option<Self>> {
        let cursors = snapshot.cursors(vault)?;
        Ok(snapshot.batch_outline(vault, cursors.last, 1)?.map(|(batch, _)| Self {
            seq: cursors.last,
            fingerprint: fingerprint(cursors.first, cursors.last, &batch.origin),
            witness: batch.changes.into_iter().next().map(|change| change.path).unwrap_or_default(),
        }))
    }

    /// The number of batches since, and the paths that they changed. `None` if only a full comparison can tell,
    /// or if there are over `most` paths.
    pub(super) fn changes(
        &self,
        snapshot: &dyn Snapshot,
        vault: &VaultName,
        most: usize,
    ) -> Result<Option<(u64, BTreeSet<String>)>> {
        let cursors = snapshot.cursors(vault)?;
        let Some(behind) = cursors.last.checked_sub(self.seq).filter(|behind| *behind <= MAX_REPLAYED) else {
            return Ok(None);
        };
        let then = match self.witness.as_str() {
            "" => snapshot.batch(vault, self.seq)?.map(|batch| (self.seq, batch.origin)),
            path => snapshot.versions(vault, path, self.seq + 1, 1)?.pop().map(|it| (it.seq, it.origin)),
        };
        if then.is_none_or(|(seq, origin)| fingerprint(cursors.first, seq, &origin) != self.fingerprint) {
            return Ok(None);
        }
        let mut paths = BTreeSet::new();
        for seq in self.seq + 1..=cursors.last {
            let Some((batch, count)) = snapshot.batch_outline(vault, seq, most)? else { return Ok(None) };
            paths.extend(
                batch.changes.into_iter().flat_map(|change| change.moved_from.into_iter().chain([change.path])),
            );
            if paths.len().max(count as usize) > most {
                return Ok(None);
            }
        }
        Ok(Some((behind, paths)))
    }
}
