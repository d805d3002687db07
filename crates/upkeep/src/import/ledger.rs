//! What earlier imports brought into a vault, so that a repeat can tell a changed source from a changed note.
//!
//! Losing the ledger is safe: a note that differs is then left as it is, and one that was deleted comes back.

use std::collections::BTreeMap;
use std::fs::{self, File};
use std::io::ErrorKind;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};
use soulfs_stores::disk::{self, Lock};
use soulfs_vault::storage::Wait;
use soulfs_vault::{Revision, VaultName};
use soulfs_vfs::{Error, ErrorCode, Result};

const FORMAT: u64 = 1;

#[derive(Deserialize)]
struct Version {
    format: u64,
}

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
    /// Imports into one vault take turns, so that each plans from what the last one left.
    _lock: Lock,
}

impl Ledger {
    pub(super) fn lock_and_read(home: &Path, vault: &VaultName, source: &Path) -> Result<Self> {
        let file = home.join("imports").join(format!("{}.json", disk::vault_key(vault)));
        let lock_file = file.with_extension("lock");
        let opened = disk::create_dir_durably(&home.join("imports")).and_then(|()| File::create(&lock_file));
        let opened = opened.map_err(|cause| match Error::io(format!("write {}", lock_file.display()), &cause) {
            error if cause.kind() == ErrorKind::PermissionDenied => {
                Error::new(ErrorCode::ReadOnly, error.message(), error.hint())
            }
            error => error,
        })?;
        let _lock = Lock::exclusive(opened, Wait::Fully, &format!("imports into {vault}"))?;
        let invalid = |why: &str, hint| Error::new(ErrorCode::InvalidConfig, why, hint).about(file.display());
        let damaged = |cause: serde_json::Error| {
            invalid(&cause.to_string(), "remove it; the next import will then leave every note that differs as it is")
        };
        let bytes = disk::if_present(fs::read(&file)).map_err(|cause| super::source::unreadable(&file, &cause))?;
        let mut stored = Stored { format: FORMAT, ..Stored::default() };
        if let Some(bytes) = bytes {
            // First, since a newer format may have a shape that this one would call damage.
            let Version { format } = serde_json::from_slice(&bytes).map_err(damaged)?;
            if format != FORMAT {
                return Err(invalid(&format!("format {format} is not one that this soulfs knows"), "upgrade soulfs"));
            }
            stored = serde_json::from_slice(&bytes).map_err(damaged)?;
        }
        Ok(Self { file, source: source.to_string_lossy().into_owned(), stored, changed: false, _lock })
    }

    pub(super) fn knows(&self, path: &str) -> bool {
        self.stored.sources.values().any(|notes| notes.contains_key(path))
    }

    pub(super) fn came_from_here(&self, path: &str) -> bool {
        self.stored.sources.get(&self.source).is_some_and(|notes| notes.contains_key(path))
    }

    pub(super) fn clear(&mut self) {
        self.changed |= !std::mem::take(&mut self.stored.sources).is_empty();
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
