//! Host paths as the system would take them.

use std::path::{Path, PathBuf};

use soulfs_vfs::{Error, ErrorCode, Result};

/// The path from the root. A leading `~` that no shell expanded is the user's home, never a folder of that name.
pub fn absolute(path: &Path) -> Result<PathBuf> {
    let expanded = path.strip_prefix("~").ok().zip(std::env::home_dir()).map(|(rest, home)| home.join(rest));
    std::path::absolute(expanded.as_deref().unwrap_or(path)).map(|path| path.components().collect()).map_err(|cause| {
        Error::new(ErrorCode::InvalidPath, format!("{path:?} is not a usable path: {cause}"), "give an absolute path")
    })
}

/// Follows links as the system would, dangling ones too, and takes the rest as written.
pub fn resolve(path: &Path) -> Result<PathBuf> {
    Ok(soulfs_gate::follow_links(Path::new("/"), &absolute(path)?))
}
