//! What earlier imports brought into a vault, so that a repeat can tell a changed source from a changed note.
//!
//! Losing the ledger is safe: a note that differs is then left as it is, and one that was deleted comes back.

use std::collections::BTreeMap;
use std::fs::{self, File};
use std::io::ErrorKind;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};
use soulfs_home::files::{self, JSON_FORMAT};
use soulfs_stores::disk::{self, Lock};
use soulfs_vault::storage::Wait;
use soulfs_vault::{Revision, VaultName};
use soulfs_vfs::{Error, ErrorCode, Result};

/// Between a source and the place in the vault that it went to, unless that is the top. No path holds it.
const PLACE_MARK: &str = "\0";

#[derive(Serialize, Deserialize)]
struct Stored {
    format: u64,
    /// For each source folder, the revision that each note had there.
    #[serde(default)]
    sources: BTreeMap<String, BTreeMap<String, String>>,
}

pub(super) struct ImportLedger {
    file: PathBuf,
    source: String,
    stored: Stored,
    changed: bool,
    /// Imports into one vault take turns, so that each plans from what the last one left.
    _lock: Lock,
}

fn file_of(home: &Path, vault: &VaultName) -> PathBuf {
    home.join("imports").join(format!("{}.json", disk::vault_key(vault)))
}

/// Hands what is known of the imports into `vault` on to `successor`, or with none drops it.
pub(crate) fn forget_imports(home: &Path, vault: &VaultName, successor: Option<&VaultName>) -> Result<()> {
    let file = file_of(home, vault);
    let done = match successor {
        Some(successor) => fs::rename(&file, file_of(home, successor)),
        None => fs::remove_file(&file),
    };
    let done = disk::if_present(done).and_then(|_| disk::if_present(fs::remove_file(file.with_extension("lock"))));
    done.map(drop).map_err(|cause| Error::io(format!("move {}", file.display()), &cause))
}

/// The files from which imports may have brought the note at `path`.
pub(crate) fn sources_of(home: &Path, vault: &VaultName, path: &str) -> Result<Vec<PathBuf>> {
    let stored = files::read(&file_of(home, vault))?.and_then(|bytes| serde_json::from_slice::<Stored>(&bytes).ok());
    let sources = stored.into_iter().flat_map(|stored| stored.sources).filter(|(_, notes)| notes.contains_key(path));
    let file_in = |(source, _): (String, _)| {
        let (origin, place) = source.split_once(PLACE_MARK).unwrap_or((&source, ""));
        let origin = Path::new(origin);
        if origin.is_dir() { origin.join(path.strip_prefix(place).unwrap_or(path)) } else { origin.to_owned() }
    };
    Ok(sources.map(file_in).collect())
}

impl ImportLedger {
    /// `origin` is the folder or the file that is imported, and `place` where in the vault it goes.
    pub(super) fn lock_and_read(home: &Path, vault: &VaultName, origin: &Path, place: &str) -> Result<Self> {
        let file = file_of(home, vault);
        let source = format!("{}{}{place}", origin.display(), if place.is_empty() { "" } else { PLACE_MARK });
        let lock_file = file.with_extension("lock");
        let opened = disk::create_dir_durably(&home.join("imports")).and_then(|()| File::create(&lock_file));
        let opened = opened.map_err(|cause| match Error::io(format!("write {}", lock_file.display()), &cause) {
            error if cause.kind() == ErrorKind::PermissionDenied => {
                Error::new(ErrorCode::ReadOnly, error.message(), error.hint())
            }
            error => error,
        })?;
        let _lock = Lock::exclusive(opened, Wait::Fully, &format!("imports into {vault}"))?;
        let hint =
            "upgrade soulfs, or remove the file; the next import will then leave every note that differs as it is";
        let stored = match files::read(&file)? {
            Some(bytes) => files::parse_json(&file, &bytes, hint)?,
            None => Stored { format: JSON_FORMAT, sources: BTreeMap::new() },
        };
        Ok(Self { file, source, stored, changed: false, _lock })
    }

    /// Whether any import brought a note at `path`.
    pub(super) fn knows(&self, path: &str) -> bool {
        self.stored.sources.values().any(|notes| notes.contains_key(path))
    }

    /// Whether an import from this very folder did.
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
        files::write(&self.file, serde_json::json!(self.stored).to_string())
    }
}
