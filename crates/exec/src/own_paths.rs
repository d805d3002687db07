//! What of soulfs's own every confined command is kept from, whatever the policy says.

use std::fs;
use std::path::{Path, PathBuf};

use soulfs_gate::PRIVATE_FOLDERS;
use soulfs_home::{GateOptions, surroundings};
use soulfs_vfs::Result;

/// The stores, the home's private folders, and the identities of all souls but `soul`.
pub(crate) fn hidden(home: &Path, soul: Option<&str>) -> Result<Vec<PathBuf>> {
    let mut options = GateOptions::default();
    options.soul = soul.map(str::parse).transpose()?;
    let around = surroundings(home, &options)?;
    let mut paths = around.stores;
    paths.extend(PRIVATE_FOLDERS.map(|name| home.join(name)));
    if let Some(own) = around.soul.map(|soul| home.join("bundles").join(soul)) {
        // A guest's folder lies one level further down.
        for folder in own.ancestors().skip(1).take_while(|folder| *folder != home) {
            let others = fs::read_dir(folder).into_iter().flatten().flatten().map(|entry| entry.path());
            paths.extend(others.filter(|other| !own.starts_with(other)));
        }
    }
    Ok(paths)
}
