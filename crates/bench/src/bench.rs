//! What every group of rows works with: the binary, the sizes and scratch space.

use std::fs::{self, Permissions};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use tempfile::TempDir;

use crate::corpus;

pub(crate) struct Sizes {
    pub(crate) small: usize,
    pub(crate) usual: usize,
    pub(crate) large: usize,
    pub(crate) edits: usize,
    /// Samples of work that takes milliseconds.
    pub(crate) many_samples: usize,
    /// Samples of work that takes seconds.
    pub(crate) few_samples: usize,
}

impl Sizes {
    pub(crate) const FULL: Self =
        Self { small: 1_000, usual: 10_000, large: 100_000, edits: 10_000, many_samples: 201, few_samples: 3 };
    pub(crate) const QUICK: Self =
        Self { small: 10, usual: 100, large: 1_000, edits: 100, many_samples: 5, few_samples: 1 };
}

pub(crate) struct Bench {
    pub(crate) binary: PathBuf,
    pub(crate) sizes: Sizes,
    root: TempDir,
}

impl Bench {
    pub(crate) fn new(dir: &Path, binary: &Path, sizes: Sizes) -> Result<Self> {
        // Servers answer with real paths, which are compared with those asked for.
        let root = open_temp_dir(&dir.canonicalize()?)?;
        // Another user can run the copy, and no build replaces it midway.
        let copy = root.path().join("soulfs");
        fs::copy(binary, &copy).with_context(|| format!("cannot copy {}", binary.display()))?;
        fs::set_permissions(&copy, Permissions::from_mode(0o755))?;
        Ok(Self { binary: copy, sizes, root })
    }

    /// An empty folder, removed when dropped.
    pub(crate) fn scratch(&self) -> Result<TempDir> {
        open_temp_dir(self.root.path())
    }

    /// A folder of this many notes. Groups share it, so it must not be changed.
    pub(crate) fn corpus(&self, notes: usize) -> Result<PathBuf> {
        let dir = self.root.path().join(format!("corpus-{notes}"));
        if !dir.exists() {
            corpus::write_notes(&dir, notes)?;
        }
        Ok(dir)
    }

    /// A folder of this many notes that may be changed, removed when dropped.
    pub(crate) fn own_corpus(&self, notes: usize) -> Result<TempDir> {
        let dir = self.scratch()?;
        corpus::write_notes(dir.path(), notes).map(|()| dir)
    }
}

/// Other users may enter it, whatever the umask.
fn open_temp_dir(parent: &Path) -> Result<TempDir> {
    let dir = TempDir::with_prefix_in("soulfs-bench-", parent)?;
    fs::set_permissions(dir.path(), Permissions::from_mode(0o755))?;
    Ok(dir)
}
