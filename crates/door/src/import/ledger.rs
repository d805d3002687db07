//! What earlier imports brought into a vault, so that a repeat can tell a changed source from a changed note.
//!
//! Losing the ledger is safe: a note that differs is then left as it is, and one that was deleted comes back.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};
use soulfs_stores::disk;
use soulfs_vault::{Revision, VaultName};
use soulfs_vfs::{Error, ErrorCode, Result};

const FORMAT: u64 = 1;

#[derive(Default, Serialize, Deserialize)]
struct Stored {
    format: u64,
    /// For each source folder, the revision that each note had there.
    #[serde(default)]
    sources: BTreeMap<String, BTreeMap<String, String>>,
}

pub(super) struct Ledger {
    file: PathBuf,
    source: String,
    stored: Stored,
    changed: bool,
}

impl Ledger {
    pub(super) fn read(home: &Path, vault: &VaultName, source: &Path) -> Result<Self> {
        let file = home.join("imports").join(format!("{}.json", disk::vault_key(vault)));
        let invalid = |why: &str, hint| Error::new(ErrorCode::InvalidConfig, why, hint).about(file.display());
        let stored =
            match disk::if_present(fs::read(&file)).map_err(|cause| super::source::unreadable(&file, &cause))? {
                None => Stored { format: FORMAT, ..Stored::default() },
                Some(bytes) => serde_json::from_slice(&bytes).map_err(|cause| {
                    invalid(
                        &cause.to_string(),
                        "remove it; the next import will then leave every note that differs as it is",
                    )
                })?,
            };
        if stored.format != FORMAT {
            return Err(invalid(
                &format!("format {} is not one that this soulfs knows", stored.format),
                "upgrade soulfs",
            ));
        }
        Ok(Self { file, source: source.to_string_lossy().into_owned(), stored, changed: false })
    }

    pub(super) fn knows(&self, path: &str) -> bool {
        self.stored.sources.values().any(|notes| notes.contains_key(path))
    }

    /// Whether the last import from this very folder brought `revision`.
    pub(super) fn brought_from_here(&self, path: &str, revision: &Revision) -> bool {
        self.stored.sources.get(&self.source).and_then(|notes| notes.get(path)) == Some(&revision.to_string())
    }

    pub(super) fn record(&mut self, path: &str, revision: &Revision) {
        if !self.brought_from_here(path, revision) {
            self.stored.sources.entry(self.source.clone()).or_default().insert(path.to_owned(), revision.to_string());
            self.changed = true;
        }
    }

    pub(super) fn save(&self) -> Result<()> {
        if !self.changed {
            return Ok(());
        }
        let saved =
            serde_json::to_vec(&self.stored).map_err(Into::into).and_then(|it| disk::replace_durably(&self.file, &it));
        saved.map_err(|cause| Error::io(format!("write {}", self.file.display()), &cause))
    }
}
