//! `backup.json`: each file of a backup with its SHA-256. A folder without it is no finished backup.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};
use soulfs_home::files::{self, JSON_FORMAT, listing, unusable};
use soulfs_stores::disk;
use soulfs_vault::Revision;
use soulfs_vfs::{Error, ErrorCode, Result};
use unicode_normalization::UnicodeNormalization;

const FILE: &str = "backup.json";

#[derive(Serialize, Deserialize)]
pub(super) struct Manifest {
    format: u64,
    /// By path from the home.
    files: BTreeMap<String, (Revision, u64)>,
}

impl Manifest {
    /// That of the copy of a home. Its files reach the disk first, so that a manifest never outlives one of them.
    pub(super) fn of(home: &Path) -> Result<Self> {
        let failed = |cause| Error::io(format!("check {}", home.display()), &cause);
        let (mut files, mut all_paths, mut waiting) = (BTreeMap::new(), Vec::new(), vec![home.to_owned()]);
        while let Some(folder) = waiting.pop() {
            for entry in fs::read_dir(&folder).map_err(failed)? {
                let entry = entry.map_err(failed)?;
                let (path, kind) = (entry.path(), entry.file_type().map_err(failed)?);
                if kind.is_dir() {
                    waiting.push(path);
                } else if kind.is_file() {
                    // A volume may give a name back in another Unicode form.
                    let name = path.strip_prefix(home).unwrap_or(&path).to_string_lossy().nfc().collect();
                    files.insert(name, disk::hash_in_parts(&path).map_err(failed)?);
                    all_paths.push(path);
                }
            }
            all_paths.push(folder);
        }
        disk::sync_many(home, all_paths.len(), || Ok::<Vec<PathBuf>, _>(all_paths)).map_err(failed)?;
        Ok(Self { format: JSON_FORMAT, files })
    }

    pub(super) fn read(backup: &Path) -> Result<Self> {
        let file = backup.join(FILE);
        let missing = || {
            unusable(backup, "is no backup, or one that was not finished", "give a folder that `soulfs backup` made")
        };
        files::parse_json(&file, &files::read(&file)?.ok_or_else(missing)?, "upgrade soulfs, or restore another backup")
    }

    pub(super) fn save(&self, backup: &Path) -> Result<()> {
        files::write(&backup.join(FILE), format!("{}\n", serde_json::json!(self)))
    }

    /// Fails unless `found` has each of its files. One that has come since, as `.DS_Store` does, is no harm.
    pub(super) fn check(&self, found: &Self) -> Result<()> {
        let differs = |(path, file): &(&String, &(Revision, u64))| found.files.get(*path) != Some(file);
        let damaged: Vec<String> = self.files.iter().filter(differs).map(|(path, _)| path.clone()).collect();
        if damaged.is_empty() {
            return Ok(());
        }
        let message = format!(
            "nothing was restored, since these files of the backup are missing or changed:{}",
            listing(&damaged)
        );
        let hint = "restore another backup, or copy this one's `home` folder by hand and run `soulfs doctor --repair`";
        Err(Error::new(ErrorCode::BackendUnavailable, message, hint))
    }

    pub(super) fn count(&self) -> usize {
        self.files.len()
    }

    pub(super) fn bytes(&self) -> u64 {
        self.files.values().map(|(_, size)| size).sum()
    }
}
