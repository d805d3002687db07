//! Telling the gate which notes there are. The store is opened only once the gate asks.

use std::collections::BTreeSet;
use std::fmt;
use std::path::{Path, PathBuf};
use std::sync::OnceLock;

use soulfs_gate::NoteNames;
use soulfs_vault::{NoteId, Vault, VaultName};
use soulfs_vfs::{ErrorCode, Result};

use crate::home::{DoorOptions, Home};

/// The names of the notes in a home's current store.
pub(crate) struct StoredNames {
    dir: PathBuf,
    home: OnceLock<Result<Home>>,
}

impl fmt::Debug for StoredNames {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("StoredNames").field(&self.dir).finish()
    }
}

impl StoredNames {
    pub(crate) fn of(dir: &Path) -> Self {
        Self { dir: dir.to_owned(), home: OnceLock::new() }
    }

    fn vault(&self) -> Result<&Vault> {
        let home = self.home.get_or_init(|| Home::open(&self.dir, &DoorOptions::default()));
        home.as_ref().map(Home::vault).map_err(Clone::clone)
    }
}

impl NoteNames for StoredNames {
    fn in_vault_of(&self, url: &str) -> Result<Vec<String>> {
        let store = self.vault()?;
        let vaults = match VaultName::split_url(url) {
            Ok((vault, _)) => vec![vault],
            Err(_) => store.vaults()?,
        };
        let mut ids = Vec::new();
        for vault in &vaults {
            ids.extend(or_none(store.list(vault, ""))?.iter().map(|note| note.id.to_string()));
        }
        Ok(ids)
    }

    fn trail(&self, id: &str) -> Result<Vec<String>> {
        let Ok(id) = id.parse::<NoteId>() else { return Ok(Vec::new()) };
        trail_of(self.vault()?, id)
    }
}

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
fn or_none<T>(found: Result<Vec<T>>) -> Result<Vec<T>> {
    use ErrorCode::{NoteNotFound, UnsupportedCapability, VaultNotFound};
    match found {
        Err(error) if matches!(error.code(), VaultNotFound | NoteNotFound | UnsupportedCapability) => Ok(Vec::new()),
        found => found,
    }
}
