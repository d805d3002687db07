//! What a machine knows of an attached folder. A folder has no history, so this is its line of batches too.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};
use soulfs_stores::disk;
use soulfs_vault::Revision;
use soulfs_vault::replica::BatchLabel;
use soulfs_vfs::{Error, Result};

use crate::peer::{Blob, PeerChange};

const FILE: &str = "folder.json";
/// Holds the bytes that the journal's batches name, since the files may change again.
const BYTES: &str = "bytes";

#[derive(Clone, Default, Serialize, Deserialize)]
pub(super) struct Journal {
    /// Tells this line from one that was begun anew.
    pub(super) line: String,
    /// The folder's device and inode, when it was last seen.
    pub(super) folder: Option<(u64, u64)>,
    /// Each note's file, after the last batch.
    pub(super) files: BTreeMap<String, KnownFile>,
    /// The files that cannot be notes, and why.
    pub(super) refused: BTreeMap<String, String>,
    /// How many batches have been forgotten.
    pub(super) forgotten: usize,
    pub(super) batches: Vec<JournalBatch>,
    /// What this machine has begun to write. A file that is found so is no outside change.
    pub(super) writing: Option<JournalBatch>,
}

#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub(super) struct KnownFile {
    pub(super) revision: Revision,
    /// Its inode, size and times, unless it was changed so recently that another change might leave them as they are.
    pub(super) stamp: Option<[i64; 5]>,
}

#[derive(Clone, Serialize, Deserialize)]
pub(super) struct JournalBatch {
    pub(super) label: BatchLabel,
    pub(super) changes: Vec<PeerChange>,
}

fn failed(cause: std::io::Error) -> Error {
    Error::io("keep what is known of the attached folder", &cause)
}

impl Journal {
    pub(super) fn read(dir: &Path) -> Result<Self> {
        let bytes = disk::if_present(fs::read(dir.join(FILE))).map_err(failed)?;
        Ok(bytes.and_then(|bytes| serde_json::from_slice(&bytes).ok()).unwrap_or_default())
    }

    /// Saves it, after the bytes that have been kept since the last time.
    pub(super) fn write(&self, dir: &Path, kept: &mut Vec<PathBuf>) -> Result<()> {
        let kept = std::mem::take(kept);
        if !kept.is_empty() {
            disk::sync_many(&dir.join(BYTES), kept.len(), || Ok(kept)).map_err(failed)?;
        }
        let text = serde_json::to_vec(self).map_err(|cause| failed(cause.into()))?;
        disk::replace_durably(&dir.join(FILE), &text).map_err(failed)
    }

    pub(super) fn head(&self) -> String {
        format!("{}:{}", self.forgotten + self.batches.len(), self.line)
    }

    /// How many of its batches lie before `cursor`, if it has that point.
    pub(super) fn place_of(&self, cursor: &str) -> Option<usize> {
        let (number, line) = cursor.split_once(':').unwrap_or(("0", &self.line));
        let place = number.parse::<usize>().ok()?.checked_sub(self.forgotten)?;
        (line == self.line && place <= self.batches.len()).then_some(place)
    }

    /// Adds a batch, whose changes the files have.
    pub(super) fn add(&mut self, batch: JournalBatch) {
        for change in &batch.changes {
            match change.blob().and_then(|blob| blob.revision) {
                Some(revision) if self.files.get(&change.path).is_some_and(|file| file.revision == revision) => {}
                Some(revision) => drop(self.files.insert(change.path.clone(), KnownFile { revision, stamp: None })),
                None if change.is_deletion() => drop(self.files.remove(&change.path)),
                None => {}
            }
        }
        self.batches.push(batch);
    }
}

/// Keeps `bytes` in `dir` for a batch, and notes their file in `kept`.
pub(super) fn keep(dir: &Path, bytes: &[u8], kept: &mut Vec<PathBuf>) -> Result<Blob> {
    let revision = Revision::of(bytes);
    let file = dir.join(BYTES).join(revision.to_string());
    if !fs::read(&file).is_ok_and(|there| there == bytes) {
        disk::create_dir_durably(&dir.join(BYTES)).and_then(|()| fs::write(&file, bytes)).map_err(failed)?;
        kept.push(file);
    }
    Ok(Blob { key: revision.to_string(), size: Some(bytes.len() as u64), revision: Some(revision) })
}

pub(super) fn kept_bytes(dir: &Path, blob: &Blob) -> Result<Vec<u8>> {
    fs::read(dir.join(BYTES).join(&blob.key)).map_err(failed)
}

pub(super) fn drop_kept_bytes(dir: &Path) -> Result<()> {
    disk::if_present(fs::remove_dir_all(dir.join(BYTES))).map(drop).map_err(failed)
}
