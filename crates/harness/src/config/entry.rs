//! Where a harness's files are, and [`ConfigEntry`]: one thing that soulfs keeps in one of them.

use std::path::{Path, PathBuf};

use soulfs_vfs::{Error, ErrorCode, Result};

use super::connection::Connection;
use crate::confining::SandboxProfile;

/// A harness's files for one user. One file may serve several purposes.
pub(crate) struct UserFiles {
    pub(crate) hooks: PathBuf,
    pub(crate) servers: PathBuf,
    /// Where hooks can be switched off.
    pub(crate) settings: PathBuf,
}

impl UserFiles {
    pub(crate) fn in_folder(folder: &Path, hooks: &str, servers: &str, settings: &str) -> Self {
        Self { hooks: folder.join(hooks), servers: folder.join(servers), settings: folder.join(settings) }
    }
}

/// Files, each with what goes into it. The hooks come before the server.
pub(crate) type ConfigLayout = Vec<(PathBuf, &'static [&'static dyn ConfigEntry])>;

/// One thing that soulfs keeps in a file. `original` is that file before soulfs first changed it.
pub(crate) trait ConfigEntry {
    /// What the entry connects to, if it is there.
    fn find(&self, text: &str) -> Result<Option<Connection>>;

    /// Whether it is there. One that connects to nothing says so itself.
    fn is_there(&self, text: &str) -> Result<bool> {
        Ok(self.find(text)?.is_some())
    }

    /// Gives the harness's own sandbox this profile, if this is the entry for that.
    fn set_profile(&self, _: &SandboxProfile, _: &mut String) -> Result<()> {
        Ok(())
    }

    /// Adds the entry or brings it up to date. What the user has added to it stays.
    fn install(&self, to: &Connection, text: &mut String, original: &str) -> Result<()>;

    /// Takes the entry out, if it is there.
    fn remove(&self, text: &mut String, original: &str) -> Result<()>;
}

/// The refusal to replace something that soulfs did not write.
pub(crate) fn in_the_way(why: &str) -> Error {
    Error::new(ErrorCode::AlreadyExists, why, "rename or remove that, and connect again; nothing was changed")
}

/// The path in a variable by which people move a harness's files. An empty variable counts as unset.
pub(crate) fn moved_by(variable: &str) -> Option<PathBuf> {
    std::env::var_os(variable).filter(|value| !value.is_empty()).map(PathBuf::from)
}
