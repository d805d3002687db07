//! The shelf: outside changes that were moved out of a write's way or discarded.
//!
//! It is plain files beside the database, so that it outlives a rebuilt one, and only a rewrite removes anything from it.

use std::collections::HashSet;
use std::fs;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};
use soulfs_vault::storage::{Aside, AsideState};
use soulfs_vault::{Revision, VaultName};
use soulfs_vfs::{Error, ErrorCode, Result};

use crate::disk::{self, NameFailure};
use crate::format::newer_format;

const FORMAT: u64 = 1;
const KEEP: &str = "keep an outside change";

/// What a `.json` file says of one change. Its name is the change's key.
#[derive(Serialize, Deserialize)]
struct AsideFile {
    format: u64,
    path: String,
    base: Option<String>,
    revision: Option<String>,
}

/// The shelf in this folder.
pub(super) struct AsideShelf(pub(super) PathBuf);

impl AsideShelf {
    fn dir(&self, vault: &VaultName, state: AsideState) -> PathBuf {
        self.0.join(if state == AsideState::Held { "open" } else { "closed" }).join(disk::vault_key(vault))
    }

    /// Where the changes of `vault` are: the held ones, and the closed ones.
    pub(super) fn folders_of(&self, vault: &VaultName) -> [PathBuf; 2] {
        [AsideState::Held, AsideState::Closed].map(|state| self.dir(vault, state))
    }

    /// Removes the bytes that no change names.
    pub(super) fn drop_unused_bytes(&self) -> Result<()> {
        let files_in = |folder: PathBuf| disk::entries(&folder).reading("the held changes");
        let mut used = HashSet::new();
        for vault in [files_in(self.0.join("open"))?, files_in(self.0.join("closed"))?].iter().flatten() {
            for card in files_in(vault.path())?.iter().filter(|file| file.path().extension() == Some("json".as_ref())) {
                used.extend(read_card(&card.path())?.and_then(|aside| aside.revision).map(|it| self.bytes_file(&it)));
            }
        }
        let mut unused = files_in(self.0.join("bytes"))?.into_iter().filter(|file| !used.contains(&file.path()));
        unused.try_for_each(|file| fs::remove_file(file.path())).doing("remove a held change's bytes")
    }

    fn card(&self, vault: &VaultName, state: AsideState, key: &str) -> PathBuf {
        self.dir(vault, state).join(format!("{key}.json"))
    }

    fn bytes_file(&self, revision: &Revision) -> PathBuf {
        self.0.join("bytes").join(revision.to_string())
    }

    /// Keeps an outside change durably, replacing an earlier one under the same key.
    pub(super) fn keep(&self, vault: &VaultName, state: AsideState, aside: &Aside, bytes: &[u8]) -> Result<()> {
        if let Some(revision) = &aside.revision {
            disk::replace_durably(&self.bytes_file(revision), bytes).doing(KEEP)?;
        }
        let [base, revision] = [aside.base, aside.revision].map(|it| it.map(|it| it.to_string()));
        let card = serde_json::json!(AsideFile { format: FORMAT, path: aside.path.clone(), base, revision });
        disk::replace_durably(&self.card(vault, state, &aside.key), format!("{card}\n").as_bytes()).doing(KEEP)
    }

    pub(super) fn get(&self, vault: &VaultName, state: AsideState, key: &str) -> Result<Option<Aside>> {
        read_card(&self.card(vault, state, key))
    }

    pub(super) fn list(&self, vault: &VaultName, state: AsideState) -> Result<Vec<Aside>> {
        let mut found = Vec::new();
        for entry in disk::entries(&self.dir(vault, state)).reading("the held changes")? {
            if entry.path().extension().is_some_and(|extension| extension == "json") {
                found.extend(read_card(&entry.path())?);
            }
        }
        // Keys start with the time.
        found.sort_by(|a, b| a.key.cmp(&b.key));
        Ok(found)
    }

    pub(super) fn bytes(&self, revision: &Revision) -> Result<Vec<u8>> {
        let bytes = disk::if_present(fs::read(self.bytes_file(revision))).reading("a held change")?;
        bytes.filter(|bytes| Revision::of(bytes) == *revision).ok_or_else(|| unreadable(&format!("bytes/{revision}")))
    }

    /// Moves a change from the held ones to the closed ones, durably.
    pub(super) fn close(&self, vault: &VaultName, key: &str) -> Result<()> {
        let closed = self.dir(vault, AsideState::Closed);
        disk::create_dir_durably(&closed)
            .and_then(|()| {
                fs::rename(self.card(vault, AsideState::Held, key), self.card(vault, AsideState::Closed, key))
            })
            .and_then(|()| disk::sync_dir(&closed))
            .doing("close a held change")
    }

    /// Takes back a change that was kept for a write that then did not happen. Its file is still in place.
    pub(super) fn withdraw(&self, vault: &VaultName, key: &str) {
        let _ = fs::remove_file(self.card(vault, AsideState::Held, key));
    }
}

fn read_card(file: &Path) -> Result<Option<Aside>> {
    let Some(bytes) = disk::if_present(fs::read(file)).reading("a held change")? else { return Ok(None) };
    let key = file.file_stem().unwrap_or_default().to_string_lossy().into_owned();
    let broken = || unreadable(&format!("{key}.json"));
    let value: serde_json::Value = serde_json::from_slice(&bytes).map_err(|_| broken())?;
    if let Some(format) = value["format"].as_u64().filter(|&format| format > FORMAT) {
        return Err(newer_format("held change", format));
    }
    let card = AsideFile::deserialize(value).map_err(|_| broken())?;
    let revision = |digits: String| Some(Revision::from_digest(hex::decode(digits).ok()?.try_into().ok()?));
    let [base, revision] =
        [card.base, card.revision].map(|it| it.map(|it| revision(it).ok_or_else(broken)).transpose());
    Ok(Some(Aside { path: card.path, base: base?, revision: revision?, key }))
}

fn unreadable(name: &str) -> Error {
    let hint = "restore that file from a backup, or move the change's .json file out of the store's held/open folder";
    Error::new(ErrorCode::BackendUnavailable, format!("the held change's file {name} is missing or damaged"), hint)
}
