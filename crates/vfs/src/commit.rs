//! A set of changes that is applied only if the files are still as they were seen.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use crate::backend::{VfsAccess, changed_meanwhile, expect_directory, if_found};
use crate::{ErrorCode, FileType, Result, Update, VfsPath};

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
    /// The id under which a backend that keeps history records them.
    pub request_id: Option<String>,
    /// Why they were made, likewise.
    pub message: Option<String>,
}

impl ChangeSet {
    /// Every path that changes.
    pub(crate) fn paths(&self) -> impl Iterator<Item = &VfsPath> {
        self.files.iter().map(|file| &file.path).chain(&self.new_folders).chain(&self.removed_folders)
    }

    /// Fails with `stale_write` unless every file is as it was seen, and nothing new is in the way of a change.
    pub fn check_unchanged<A: VfsAccess + ?Sized>(&self, access: &mut A) -> Result<()> {
        let removed = self.removed();
        let changed = self.files.iter().map(|file| (&file.path, &file.before, file.after.is_some()));
        for (path, seen, is_written) in changed.chain(self.read.iter().map(|(path, seen)| (path, seen, false))) {
            // Reading a missing file costs more, since a backend then searches for look-alikes.
            if seen.is_none() && access.exists(path).is_ok_and(|exists| !exists) {
                continue;
            }
            let is_same = match if_found(access.read(path)) {
                Err(error) if error.code() == ErrorCode::IsADirectory => {
                    Ok(seen.is_none() && (!is_written || removed.contains(path)))
                }
                read => read.map(|now| now.as_deref() == seen.as_deref()),
            };
            stale_unless(is_same, path)?;
        }
        for folder in &self.removed_folders {
            let is_removed = |name: &str| folder.join(name).is_ok_and(|path| removed.contains(&path));
            let entries = if_found(access.list(folder));
            stale_unless(entries.map(|entries| entries.iter().flatten().all(|it| is_removed(&it.name))), folder)?;
        }
        for folder in self.new_folders.iter().filter(|folder| !removed.contains(folder)) {
            let there = if_found(access.stat(folder));
            stale_unless(there.map(|there| there.is_none_or(|it| it.kind == FileType::Directory)), folder)?;
        }
        Ok(())
    }

    /// The files and folders that go.
    fn removed(&self) -> HashSet<&VfsPath> {
        let files = self.files.iter().filter(|file| file.after.is_none());
        files.map(|file| &file.path).chain(&self.removed_folders).collect()
    }
}

fn stale_unless(is_same: Result<bool>, path: &VfsPath) -> Result<()> {
    let error = match is_same {
        Ok(true) => return Ok(()),
        Ok(false) => changed_meanwhile(),
        Err(error) => error,
    };
    Err(error.with("path", path.as_str()))
}

/// Adds before it removes, so that a failure cannot lose what was being moved. Only what takes the name of something
/// removed has to wait.
pub(crate) fn apply_in_turn<A: VfsAccess + ?Sized>(access: &mut A, changes: &ChangeSet) -> Result<()> {
    let removed = changes.removed();
    let must_wait =
        |path: &VfsPath| std::iter::successors(Some(path.clone()), VfsPath::parent).any(|it| removed.contains(&it));
    let (mut written, gone): (Vec<_>, Vec<_>) = changes.files.iter().partition(|file| file.after.is_some());
    written.sort_by_key(|file| file.before.is_some());
    let mut sources: HashMap<&VfsPath, &FileChange> = gone.iter().map(|file| (&file.path, *file)).collect();
    let mut turn = Turn { access, applied: Vec::new() };

    for folder in changes.new_folders.iter().filter(|folder| !must_wait(folder)) {
        turn.make_folder(folder)?;
    }
    for file in written.iter().filter(|file| !must_wait(&file.path)) {
        match file.moved_from.as_ref().and_then(|from| sources.get(from).copied()) {
            Some(source) if turn.rename(&source.path, &file.path)? => {
                sources.remove(&source.path);
                if source.before != file.after {
                    turn.swap(file, source.before.as_deref())?;
                }
            }
            _ => turn.swap(file, file.before.as_deref())?,
        }
    }
    for file in gone.iter().filter(|file| sources.contains_key(&file.path)) {
        turn.swap(file, file.before.as_deref())?;
    }
    for folder in &changes.removed_folders {
        let done = if_found(turn.access.remove(folder, false));
        turn.record(folder, done)?;
    }
    for folder in changes.new_folders.iter().filter(|folder| must_wait(folder)) {
        turn.make_folder(folder)?;
    }
    written.iter().filter(|file| must_wait(&file.path)).try_for_each(|file| turn.swap(file, None))
}

/// A commit under way.
struct Turn<'a, A: ?Sized> {
    access: &'a mut A,
    applied: Vec<String>,
}

impl<A: VfsAccess + ?Sized> Turn<'_, A> {
    fn record<T>(&mut self, path: &VfsPath, done: Result<T>) -> Result<()> {
        done.map_err(|error| error.with("path", path.as_str()).with("applied", self.applied.clone()))?;
        // A file that is moved and then changed is named once.
        if self.applied.last().is_none_or(|last| last != path.as_str()) {
            self.applied.push(path.to_string());
        }
        Ok(())
    }

    fn make_folder(&mut self, folder: &VfsPath) -> Result<()> {
        let done = match self.access.mkdir(folder, true) {
            Err(error) if error.code() == ErrorCode::AlreadyExists => {
                self.access.stat(folder).and_then(|stat| expect_directory(stat.kind))
            }
            made => made,
        };
        self.record(folder, done)
    }

    /// A real move keeps the file's mode. `false` if the backend cannot make it.
    fn rename(&mut self, from: &VfsPath, to: &VfsPath) -> Result<bool> {
        match self.access.rename(from, to, false) {
            Err(error) if error.code() == ErrorCode::Unsupported => Ok(false),
            done => {
                self.record(from, done)?;
                self.applied.push(to.to_string());
                Ok(true)
            }
        }
    }

    fn swap(&mut self, file: &FileChange, expected: Option<&[u8]>) -> Result<()> {
        let done = self.access.update(&file.path, &mut |now| match &file.after {
            _ if now != expected => Err(changed_meanwhile()),
            Some(bytes) => Ok(Update::Write(bytes.to_vec())),
            None => Ok(Update::Remove),
        });
        self.record(&file.path, done)
    }
}
