//! What a store held when it was retired, so that the doctor can tell of saves that went to it afterwards.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};
use soulfs_home::Location;
use soulfs_home::files::{self, JSON_FORMAT, listing};
use soulfs_stores::FolderStore;
use soulfs_vault::storage::{Entry, Storage, everything};
use soulfs_vault::{NoteStat, Revision, VaultName};
use soulfs_vfs::Result;

const UNKNOWN_FORMAT: &str = "upgrade soulfs, or remove the file";

/// Revisions rather than a time, which copying the home or setting the clock would falsify.
#[derive(Serialize, Deserialize)]
pub(crate) struct Inventory {
    format: u64,
    notes: BTreeMap<String, String>,
}

impl Inventory {
    pub(crate) fn new() -> Self {
        Self { format: JSON_FORMAT, notes: BTreeMap::new() }
    }

    pub(crate) fn add(&mut self, vault: &VaultName, notes: &[Entry]) {
        self.notes.extend(notes.iter().map(|note| (format!("{vault}/{}", note.path), note.revision.to_string())));
    }

    pub(crate) fn count(&self) -> usize {
        self.notes.len()
    }

    fn file(home: &Path, store: &Location) -> PathBuf {
        home.join("retired").join(format!("{}.json", Revision::of(store.dir.as_bytes()).short()))
    }

    pub(crate) fn save(&self, home: &Path, store: &Location) -> Result<()> {
        files::write(&Self::file(home, store), serde_json::json!(self).to_string())
    }

    /// Puts on record that soulfs itself has written `note` in the retired `store`.
    pub(crate) fn renew(home: &Path, store: &Location, note: &NoteStat) -> Result<()> {
        let file = Self::file(home, store);
        let Some(bytes) = files::read(&file)? else { return Ok(()) };
        let mut inventory: Self = files::parse_json(&file, &bytes, UNKNOWN_FORMAT)?;
        inventory.notes.insert(format!("{}/{}", note.id.vault(), note.id.path()), note.revision.to_string());
        inventory.save(home, store)
    }

    /// A warning if the retired `store` has notes that were saved since, and that `current` does not have.
    pub(crate) fn check(home: &Path, store: &Location, current: &dyn Storage) -> Option<String> {
        let (dir, file) = (store.notes_dir(home)?, Self::file(home, store));
        match saved_since(&file, &dir, current) {
            Ok(saved) if saved.is_empty() => None,
            Ok(saved) => Some(format!(
                "notes were saved in {} after that store was retired, and no agent sees them; copy them to the folder \
                 that `soulfs store show` names, or remove {} to hear no more of it:{}",
                dir.display(),
                file.display(),
                listing(&saved)
            )),
            Err(error) => Some(format!("cannot check the retired store in {} for edits: {error}", dir.display())),
        }
    }
}

fn saved_since(file: &Path, dir: &Path, current: &dyn Storage) -> Result<Vec<String>> {
    let Some(bytes) = files::read(file)?.filter(|_| dir.is_dir()) else { return Ok(Vec::new()) };
    let then: Inventory = files::parse_json(file, &bytes, UNKNOWN_FORMAT)?;
    // The notes of either kind of store are laid out as a folder store, which reads them without touching anything.
    let (files, mut saved) = (FolderStore::open(dir).snapshot()?, Vec::new());
    for vault in files.vaults()? {
        for note in files.list(&vault, &everything())? {
            let name = format!("{vault}/{}", note.path);
            if then.notes.get(&name) != Some(&note.revision.to_string())
                && current.snapshot()?.stat(&vault, &note.path)?.as_ref() != Some(&note)
            {
                saved.push(name);
            }
        }
    }
    Ok(saved)
}
