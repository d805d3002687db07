//! What of soulfs's own every confined command is kept from, whatever the policy says.

use std::fs::{self, DirBuilder};
use std::os::unix::fs::DirBuilderExt;
use std::path::{Path, PathBuf};

use soulfs_gate::{Gate, PRIVATE_FOLDERS, PathDenial};
use soulfs_harness::Harness;
use soulfs_home::{GateOptions, surroundings};
use soulfs_vfs::Result;

/// Where in the home the identities are saved.
pub(crate) const BUNDLES: &str = "bundles";

/// Makes those of the home's private folders that are missing. Only what is there can be hidden, and one that a hook makes
/// later would be in sight of a command that runs on.
pub fn make_private_folders(home: &Path) {
    PRIVATE_FOLDERS.iter().for_each(|name| _ = DirBuilder::new().mode(0o700).create(home.join(name)));
}

/// The stores, the home's private folders, and the identities of all souls but `soul`.
pub(crate) fn hidden(home: &Path, soul: Option<&str>) -> Result<Vec<PathBuf>> {
    let mut options = GateOptions::default();
    options.soul = soul.map(str::parse).transpose()?;
    let around = surroundings(home, &options)?;
    let mut paths = around.stores;
    paths.extend(PRIVATE_FOLDERS.map(|name| home.join(name)));
    if let Some(own) = around.soul.map(|soul| home.join(BUNDLES).join(soul)) {
        // A guest's folder lies one level further down.
        for folder in own.ancestors().skip(1).take_while(|folder| *folder != home) {
            let others = fs::read_dir(folder).into_iter().flatten().flatten().map(|entry| entry.path());
            paths.extend(others.filter(|other| !own.starts_with(other)));
        }
    }
    Ok(paths)
}

/// The saved bundles of `soul` that hold a note which `gate` keeps from `harness`.
pub(crate) fn denied_bundles(home: &Path, soul: &str, gate: &Gate, harness: &Harness) -> Vec<PathBuf> {
    if !gate.path_denials(Some(harness)).iter().any(PathDenial::may_hide_note) {
        return Vec::new();
    }
    let saved = fs::read_dir(home.join(BUNDLES).join(soul)).into_iter().flatten().flatten();
    saved.map(|entry| entry.path()).filter(|file| !gate.lets_read(file, harness.name)).collect()
}
