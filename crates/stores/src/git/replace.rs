//! Putting another history in the place of the one that a repository has, so that each can be read until the other is whole.

use std::fs;
use std::io;
use std::path::Path;

use soulfs_vfs::Result;

use super::{BRANCH, ObjectId, Repo, TAGS};
use crate::disk::{self, NameFailure};

/// The folder in which the new history is made. Inside the repository, it is on the same volume.
const INNER: &str = "rewritten.git";
/// Where git may have noted the old commits, if someone has run it in the repository.
const NAMING_OLD_COMMITS: [&str; 5] = ["packed-refs", "logs", "ORIG_HEAD", "FETCH_HEAD", "info/refs"];
const REPLACE: &str = "replace the git history";

impl Repo {
    /// An empty repository in which to make the new history.
    pub(crate) fn create_inner(&self) -> Result<Self> {
        remove(&self.dir.join(INNER)).doing(REPLACE)?;
        Self::create(&self.dir.join(INNER))
    }

    /// Moves the packs of `other` here, durably, and gives the names of their files.
    pub(crate) fn take_packs_of(&self, other: &Self) -> Result<Vec<String>> {
        let files = disk::entries(&other.pack_dir()).doing(REPLACE)?;
        let mut names: Vec<_> = files.iter().map(|file| file.file_name().to_string_lossy().into_owned()).collect();
        // A pack counts once it has its index.
        names.sort_by_key(|name| name.ends_with(".idx"));
        for name in &names {
            fs::rename(other.pack_dir().join(name), self.pack_dir().join(name)).doing(REPLACE)?;
        }
        disk::sync_dir(&self.pack_dir()).doing(REPLACE).map(|()| names)
    }

    /// Leaves only this branch, these tags and the files `packs`.
    pub(crate) fn keep_only(&self, tip: Option<ObjectId>, tags: &[(String, ObjectId)], packs: &[String]) -> Result<()> {
        let remove_old_refs = || {
            remove_all_but(&self.dir.join("refs"), |name| name == "heads" || name == "tags")?;
            remove_all_but(&self.dir.join(TAGS), |_| false)?;
            remove_all_but(&self.dir.join("refs/heads"), |name| {
                tip.is_some() && BRANCH.rsplit('/').next() == Some(name)
            })
        };
        remove_old_refs().doing(REPLACE)?;
        tip.iter().try_for_each(|tip| self.set_tip(tip))?;
        tags.iter().try_for_each(|(label, commit)| self.set_ref(&format!("{TAGS}{label}"), commit))?;
        let remove_old_objects = || {
            NAMING_OLD_COMMITS.iter().chain(&[INNER]).try_for_each(|name| remove(&self.dir.join(name)))?;
            remove_all_but(&self.dir.join("objects"), |name| name == "pack")?;
            let is_kept = |name: &str| packs.iter().any(|pack| pack == name);
            remove_all_but(&self.pack_dir(), |name| is_kept(name) || !name.ends_with(".idx"))?;
            remove_all_but(&self.pack_dir(), is_kept)?;
            disk::sync_dir(&self.dir)
        };
        remove_old_objects().doing(REPLACE)
    }
}

fn remove_all_but(folder: &Path, is_kept: impl Fn(&str) -> bool) -> io::Result<()> {
    for entry in disk::entries(folder)? {
        if !is_kept(&entry.file_name().to_string_lossy()) {
            remove(&entry.path())?;
        }
    }
    disk::if_present(disk::sync_dir(folder)).map(drop)
}

fn remove(path: &Path) -> io::Result<()> {
    disk::if_present(if path.is_dir() { fs::remove_dir_all(path) } else { fs::remove_file(path) }).map(drop)
}
