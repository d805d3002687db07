//! A set of changes that is applied only if the files are still as they were seen.

use std::collections::HashMap;
use std::sync::Arc;

use crate::backend::{VfsAccess, changed_meanwhile, if_found};
use crate::{ErrorCode, Result, Update, VfsPath};

/// What becomes of one file.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct FileChange {
    /// The file.
    pub path: VfsPath,
    /// Its bytes when it was first seen; `None` if it did not exist.
    pub before: Option<Arc<[u8]>>,
    /// Its bytes afterwards; `None` if it is removed.
    pub after: Option<Arc<[u8]>>,
    /// For a new file, the removed one that it is a move of.
    pub moved_from: Option<VfsPath>,
}

/// Changes to one mount, and what they depend on.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct ChangeSet {
    /// The files that change, sorted by path.
    pub files: Vec<FileChange>,
    /// The files that were only read, with their bytes then.
    pub read: Vec<(VfsPath, Option<Arc<[u8]>>)>,
    /// The folders to make, parents first.
    pub new_folders: Vec<VfsPath>,
    /// The folders to remove once they are empty, parents last.
    pub removed_folders: Vec<VfsPath>,
}

impl ChangeSet {
    /// Every path that changes.
    pub(crate) fn paths(&self) -> impl Iterator<Item = &VfsPath> {
        self.files.iter().map(|file| &file.path).chain(&self.new_folders).chain(&self.removed_folders)
    }

    /// Fails with `stale_write` unless every file is as it was seen.
    pub fn check_unchanged<A: VfsAccess + ?Sized>(&self, access: &mut A) -> Result<()> {
        let changed = self.files.iter().map(|file| (&file.path, &file.before));
        for (path, seen) in changed.chain(self.read.iter().map(|(path, bytes)| (path, bytes))) {
            let now = match if_found(access.read(path)) {
                Err(error) if error.code() == ErrorCode::IsADirectory => None,
                read => read.map_err(|error| error.with("path", path.as_str()))?,
            };
            if now.as_deref() != seen.as_deref() {
                return Err(changed_meanwhile().with("path", path.as_str()));
            }
        }
        Ok(())
    }
}

pub(crate) fn apply_in_turn<A: VfsAccess + ?Sized>(access: &mut A, changes: &ChangeSet) -> Result<()> {
    let mut applied: Vec<String> = Vec::new();
    let mut step = |paths: &[&VfsPath], work: &mut dyn FnMut(&mut A) -> Result<()>| match work(access) {
        Ok(()) => Ok(applied.extend(paths.iter().map(|path| path.to_string()))),
        Err(error) => Err(error.with("path", paths[0].as_str()).with("applied", applied.clone())),
    };
    // A real move keeps the file's mode. One that turns a file into a folder, or back, is a removal and a write.
    let mut moved: HashMap<&VfsPath, Option<&[u8]>> = HashMap::new();
    let removed: HashMap<_, _> =
        changes.files.iter().filter(|it| it.after.is_none()).map(|it| (&it.path, it)).collect();
    for file in &changes.files {
        let is_clear = std::iter::successors(file.path.parent(), VfsPath::parent).all(|it| !removed.contains_key(&it));
        if let Some(source) = file.moved_from.as_ref().and_then(|from| removed.get(from))
            && is_clear
            && !changes.removed_folders.contains(&file.path)
        {
            step(&[&source.path, &file.path], &mut |access| access.rename(&source.path, &file.path, false))?;
            moved.extend([(&source.path, None), (&file.path, source.before.as_deref())]);
        }
    }
    let swap = |access: &mut A, file: &FileChange| {
        let expected = moved.get(&file.path).copied().unwrap_or(file.before.as_deref());
        let mut modify = |now: Option<&[u8]>| match &file.after {
            _ if now != expected => Err(changed_meanwhile()),
            after => Ok(after.as_ref().map_or(Update::Remove, |bytes| Update::Write(bytes.to_vec()))),
        };
        access.update(&file.path, &mut modify).map(drop)
    };
    let remaining = || changes.files.iter().filter(|file| moved.get(&file.path) != Some(&file.after.as_deref()));
    for file in remaining().filter(|file| file.after.is_none()) {
        step(&[&file.path], &mut |access| swap(access, file))?;
    }
    for folder in &changes.removed_folders {
        step(&[folder], &mut |access| if_found(access.remove(folder, false)).map(drop))?;
    }
    for folder in &changes.new_folders {
        step(&[folder], &mut |access| match access.mkdir(folder, true) {
            Err(error) if error.code() == ErrorCode::AlreadyExists => {
                crate::backend::expect_directory(access.stat(folder)?.kind)
            }
            made => made,
        })?;
    }
    remaining()
        .filter(|file| file.after.is_some())
        .try_for_each(|file| step(&[&file.path], &mut |access| swap(access, file)))
}
