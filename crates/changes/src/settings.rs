//! The owner's choices about the histories.

use std::collections::BTreeSet;
use std::fs;
use std::io::ErrorKind;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};
use soulfs_gate::CHANGES_FOLDER;
use soulfs_host::{Privacy, Replacement};
use soulfs_vfs::{Error, ErrorCode, Result, decode_text};

use crate::project::make_private_folder;

/// Where histories are kept, and within which bounds.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct HistorySettings {
    /// No project has one.
    pub is_off: bool,
    /// The folders in and below which there is none.
    pub off_in: BTreeSet<String>,
    /// How long a step is kept.
    pub keep_days: u32,
    /// The room for all histories together.
    pub keep_mib: u32,
}

impl Default for HistorySettings {
    fn default() -> Self {
        Self { is_off: false, off_in: BTreeSet::new(), keep_days: 14, keep_mib: 2048 }
    }
}

fn file_in(home: &Path) -> PathBuf {
    home.join(CHANGES_FOLDER).join("settings.json")
}

impl HistorySettings {
    /// Those of `home`.
    pub fn read(home: &Path) -> Result<Self> {
        let file = file_in(home);
        let bytes = match fs::read(&file) {
            Err(cause) if cause.kind() == ErrorKind::NotFound => return Ok(Self::default()),
            bytes => bytes.map_err(|cause| Error::io(format!("read {}", file.display()), &cause))?,
        };
        let hint = "remove the file, and set again with `soulfs changes` what it held";
        let text = decode_text(&bytes).map_err(|error| error.about(file.display()))?;
        serde_json::from_str(&text)
            .map_err(|cause| Error::new(ErrorCode::InvalidConfig, cause.to_string(), hint).about(file.display()))
    }

    /// Makes them those of `home`.
    pub(crate) fn write(&self, home: &Path) -> Result<()> {
        let file = file_in(home);
        let replace = || {
            make_private_folder(&home.join(CHANGES_FOLDER))?;
            Replacement::of(&file, Privacy::Private)?.holding(&serde_json::to_vec_pretty(self)?)?.put_in_place_durably()
        };
        replace().map_err(|cause| Error::io(format!("write {}", file.display()), &cause))
    }

    /// Whether the project at `root` has a history.
    pub fn is_on_in(&self, root: &Path) -> bool {
        !self.is_off && !self.off_in.iter().any(|folder| root.starts_with(folder))
    }

    /// Turns the history on or off for the project at `root`.
    pub fn switch(&mut self, root: &Path, is_on: bool) -> Result<()> {
        let name = root.to_string_lossy().into_owned();
        if is_on {
            self.off_in.remove(&name)
        } else {
            self.off_in.insert(name)
        };
        if self.is_on_in(root) == is_on {
            return Ok(());
        }
        let message =
            format!("the history cannot be turned {} for {} alone", if is_on { "on" } else { "off" }, root.display());
        Err(Error::new(
            ErrorCode::InvalidConfig,
            message,
            "add --everywhere, or name the folder that it was turned off for",
        ))
    }

    /// The same for every project.
    pub fn switch_everywhere(&mut self, is_on: bool) {
        self.is_off = !is_on;
        self.off_in.clear();
    }

    pub(crate) fn room(&self) -> u64 {
        u64::from(self.keep_mib) << 20
    }
}
