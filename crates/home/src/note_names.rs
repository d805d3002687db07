//! Telling the gate which notes there are. The store is opened only once the gate asks.

use std::fmt;
use std::path::{Path, PathBuf};
use std::sync::OnceLock;

use soulfs_gate::NoteNames;
use soulfs_operations::{or_none, trail_of};
use soulfs_vault::{NoteId, Vault, VaultName};
use soulfs_vfs::Result;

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
