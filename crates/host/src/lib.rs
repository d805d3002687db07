//! Host folders as a backend, with a parallel walk and regex grep.
//!
//! Links are resolved first, by name, which only says where to go. Every operation then opens its path one segment
//! at a time from the root's descriptor and follows no link at all. So a link swapped in during a call makes it fail,
//! and what the policy judged is what is opened. Letting the open follow links within the root was turned down,
//! because a store's footprint may lie inside a mounted folder.
//!
//! This crate is internal to soulfs and may change in any release; `soulfs-door` re-exports what embedders need.
//!
//! # What a caller can rely on
//!
//! - Links that stay within the mounted folders work, absolute ones too. Removing a link never removes its target.
//! - A write, and an append too, replaces the file atomically and durably. It keeps the mode, the access list (ACL) and
//!   the links to the file, and where it may the owner and the extended attributes. It refuses a read-only file, and
//!   one whose access list cannot be kept. It parts the file from its other hard links, and says so.
//! - A change is synced as thoroughly as its volume can: with `fsync` where a Mac's `F_FULLFSYNC` is refused, as on
//!   SMB, and not at all on a volume that has neither. If the sync fails once the change is made, the answer is
//!   `outcome_unknown`.
//! - A change holds a `flock` on the file's folder, which other soulfs processes respect. Other programs do not, so the
//!   file is looked at once more just before it is replaced, and the change starts over if it has moved on. A save by
//!   such a program in the instant after that look is lost.
//! - A killed write can leave `.soulfs-tmp` in the folder, which the next write there removes, whoever made it.
//! - Pipes and devices are listed, and never opened.
//! - A missing name resolves to the one entry that differs from it only in Unicode normalisation. Otherwise the error
//!   suggests look-alikes.
//! - A name that has a backslash, or is not UTF-8, is listed and searched but cannot be named.

#![forbid(unsafe_code)]
#![deny(missing_docs)]

mod folder;
mod grep;
mod locate;
mod replacement;
mod resolve;
mod session;
mod spelling;
mod walk;
mod write;

use std::os::unix::fs::MetadataExt;
use std::path::Path;
use std::sync::{Arc, Mutex};
use std::{fs, io};

use cap_std::fs::Dir;
pub use grep::regex_engine;
pub use locate::{path_below, stored_path};
pub use replacement::{Privacy, Replacement, sync};
use soulfs_vfs::backend::{Vfs, VfsAccess};
use soulfs_vfs::{Caller, Error, ErrorCode, Result, locked};
pub use write::copy_attributes;

use crate::spelling::{Folders, Speller};

/// A folder of the host, as a backend.
pub struct Host {
    path: Arc<Path>,
    /// The open folder, with its device and inode.
    root: Mutex<(Arc<Dir>, (u64, u64))>,
    folders: Arc<Folders>,
}

impl Host {
    /// Confines every operation to `dir`.
    pub fn rooted(dir: impl AsRef<Path>) -> Result<Self> {
        let failed = |cause| Error::io(format!("open the folder {}", dir.as_ref().display()), &cause);
        let path = stored_path(&fs::canonicalize(&dir).map_err(failed)?);
        let root = Mutex::new(open_root(&path).map_err(failed)?);
        Ok(Self { root, path: path.into(), folders: Arc::default() })
    }

    /// Exposes host paths as they are, when mounted at `/`.
    pub fn identity() -> Result<Self> {
        Self::rooted("/")
    }
}

fn open_root(path: &Path) -> io::Result<(Arc<Dir>, (u64, u64))> {
    let dir = Dir::open_ambient_dir(path, cap_std::ambient_authority())?.into_std_file();
    let meta = dir.metadata()?;
    Ok((Arc::new(Dir::from_std_file(dir)), (meta.dev(), meta.ino())))
}

impl Vfs for Host {
    fn acquire(&self, _: &Caller) -> Result<Box<dyn VfsAccess>> {
        let mut root = locked(&self.root);
        let is_at_path = |id| fs::symlink_metadata(&self.path).is_ok_and(|meta| (meta.dev(), meta.ino()) == id);
        // The folder may have been replaced, as by a fresh clone. Writing on into the old one would be lost work.
        if !is_at_path(root.1) {
            let is_real = || fs::canonicalize(&self.path).is_ok_and(|real| *real == *self.path);
            *root = open_root(&self.path).ok().filter(|(_, id)| is_real() && is_at_path(*id)).ok_or_else(|| {
                let message = "the mounted folder is gone, or has become a link";
                Error::new(ErrorCode::BackendUnavailable, message, "restore the folder, or start again with another")
            })?;
        }
        let speller = Speller::new(Arc::clone(&self.folders));
        Ok(Box::new(session::HostAccess { root: Arc::clone(&root.0), path: Arc::clone(&self.path), speller }))
    }

    fn host_root(&self) -> Option<&Path> {
        Some(&self.path)
    }

    fn locate(&self, path: &Path, follow_last: bool) -> Option<String> {
        path_below(&self.path, path, follow_last)
    }
}
