//! Following a note through its moves, so that history is judged under every id that the note has had.

use std::collections::BTreeSet;

use soulfs_vault::{NoteId, Vault};
use soulfs_vfs::{ErrorCode, Result};

/// Every id that the notes in the history of `id` have had, before it and since.
pub fn trail_of(store: &Vault, id: NoteId) -> Result<Vec<String>> {
    let (mut trail, mut followed) = (BTreeSet::new(), BTreeSet::from([id.clone()]));
    let mut pending = vec![id];
    while let Some(id) = pending.pop() {
        for entry in or_none(store.history(&id))? {
            trail.insert(entry.id.to_string());
            if entry.revision.is_none()
                && let Some(later) = moved_to(store, &entry.id, entry.seq)?
                && followed.insert(later.clone())
            {
                pending.push(later);
            }
        }
    }
    Ok(trail.into_iter().collect())
}

/// Where batch `seq` moved the note `id`, if it did.
fn moved_to(store: &Vault, id: &NoteId, seq: u64) -> Result<Option<NoteId>> {
    let batch = store.events(id.vault(), seq.saturating_sub(1))?.next().transpose()?;
    let mut changes = batch.into_iter().flat_map(|batch| batch.changes);
    Ok(changes.find(|change| change.moved_from.as_ref() == Some(id)).map(|change| change.id))
}

/// What was `found`, or nothing if its vault, note or history is not there.
pub fn or_none<T>(found: Result<Vec<T>>) -> Result<Vec<T>> {
    use ErrorCode::{NoteNotFound, UnsupportedCapability, VaultNotFound};
    match found {
        Err(error) if matches!(error.code(), VaultNotFound | NoteNotFound | UnsupportedCapability) => Ok(Vec::new()),
        found => found,
    }
}
