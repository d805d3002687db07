//! What a path leads through, besides the folders above the place where it ends.

use std::collections::BTreeSet;
use std::fs;
use std::path::{Component, Path, PathBuf};

/// After this many links, Linux takes a path for a loop.
const MAX_LINKS: usize = 40;
/// The links in here belong to the kernel, and take no mount.
const KERNELS_FOLDER: &str = "/proc";

/// Each path here has no link in the folders above it.
#[derive(Debug, Default)]
pub(crate) struct Way {
    /// The symbolic links that are followed.
    pub(crate) links: BTreeSet<PathBuf>,
    /// The folders that are left again by `..`.
    pub(crate) detours: BTreeSet<PathBuf>,
}

impl Way {
    /// Follows the absolute `path` as the kernel does, for as far as it exists.
    pub(crate) fn add(&mut self, path: &Path) {
        let mut links_left = MAX_LINKS;
        self.follow(PathBuf::new(), path, &mut links_left);
    }

    /// Where `path` leads from the folder `here`.
    fn follow(&mut self, mut here: PathBuf, path: &Path, links_left: &mut usize) -> Option<PathBuf> {
        for component in path.components() {
            if component == Component::ParentDir {
                self.detours.insert(here.clone());
                here.pop();
                continue;
            }
            let next = here.join(component);
            if next.starts_with(KERNELS_FOLDER) {
                return None;
            }
            if !fs::symlink_metadata(&next).ok()?.is_symlink() {
                here = next;
                continue;
            }
            *links_left = links_left.checked_sub(1)?;
            let target = fs::read_link(&next).ok()?;
            self.links.insert(next);
            here = self.follow(here, &target, links_left)?;
        }
        Some(here)
    }
}
