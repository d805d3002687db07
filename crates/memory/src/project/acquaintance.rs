//! The name by which a home has last known a folder.
//!
//! A path does not say whether a folder is the one that was there before, or on another machine. Its inode and its time
//! of birth do, and they go with it when it is moved.

use std::fs;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};
use soulfs_gate::KNOWN_FOLDERS;
use soulfs_home::files;
use soulfs_vault::{ProjectName, Revision};
use soulfs_vfs::Result;

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Acquaintance {
    pub(crate) name: ProjectName,
    /// Whether that name was made from the folder's own path.
    pub(crate) was_named_by_root: bool,
}

/// Where the volume keeps no time of birth, the path stands in for it.
fn file_for(home: &Path, root: &Path) -> Option<PathBuf> {
    let meta = root.metadata().ok()?;
    let birth = meta.created().ok().and_then(|time| time.duration_since(std::time::UNIX_EPOCH).ok());
    let birth = birth.map_or_else(|| root.display().to_string(), |birth| birth.as_nanos().to_string());
    let key = Revision::of(format!("{} {birth}", meta.ino()).as_bytes());
    Some(home.join(KNOWN_FOLDERS).join(format!("{}.json", key.short())))
}

impl Acquaintance {
    pub(crate) fn with(home: &Path, root: &Path) -> Option<Self> {
        serde_json::from_slice(&fs::read(file_for(home, root)?).ok()?).ok()
    }

    pub(crate) fn keep(&self, home: &Path, root: &Path) -> Result<()> {
        let Some(file) = file_for(home, root).filter(|_| Self::with(home, root).as_ref() != Some(self)) else {
            return Ok(());
        };
        files::create_private_dir(&home.join(KNOWN_FOLDERS))?;
        files::write(&file, serde_json::json!(self).to_string())
    }
}
