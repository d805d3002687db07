//! A set of changes that is applied only if the files are still as they were seen.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;
use std::time::SystemTime;

use crate::backend::{VfsAccess, changed_meanwhile, expect_directory, if_found};
use crate::{ErrorCode, FileType, Result, Update, VfsPath};

/// The permission bit that lets an entry's owner write it.
pub(crate) const OWNER_MAY_WRITE: u32 = 0o200;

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
    /// For a move or a copy, the permission bits that it is to have.
    pub mode: Option<u32>,
}

/// A new mode or time for a file or a folder.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct AttributeChange {
    /// The entry.
    pub path: VfsPath,
    /// Its permission bits, if they change.
    pub mode: Option<u32>,
    /// When it is to count as last written, if that is not left to its backend.
    pub modified: Option<SystemTime>,
    /// Whether the same set of changes also writes or makes the entry.
    pub is_of_new_entry: bool,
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
    /// The permission bits for the folders that are moves or copies, parents first.
    pub folder_modes: Vec<(VfsPath, u32)>,
    /// The modes and times to set once all else is done, parents last.
    pub attributes: Vec<AttributeChange>,
    /// The entries whose path gets another spelling, each with its old and its new one, parents first. The rest of
    /// the set names them by the new.
    pub(crate) respelled: Vec<(VfsPath, VfsPath)>,
    /// The id under which a backend that keeps history records them.
    pub request_id: Option<String>,
    /// Why they were made, likewise.
    pub message: Option<String>,
}

impl ChangeSet {
    /// Every path that changes.
    pub(crate) fn paths(&self) -> impl Iterator<Item = &VfsPath> {
        let files = self.files.iter().map(|file| &file.path);
        let respelled = self.respelled.iter().map(|(_, new)| new);
        files.chain(&self.new_folders).chain(&self.removed_folders).chain(respelled)
    }

    pub(crate) fn is_empty(&self) -> bool {
        self.paths().next().is_none() && self.folder_modes.is_empty() && self.attributes.is_empty()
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
        for change in self.attributes.iter().filter(|change| !change.is_of_new_entry) {
            stale_unless(access.exists(&change.path), &change.path)?;
        }
        Ok(())
    }

    /// The entries whose new mode lets their owner write them. They are opened before anything else changes.
    #[doc(hidden)]
    pub fn made_writable(&self) -> impl Iterator<Item = &VfsPath> {
        let is_writable = |change: &&AttributeChange| change.mode.is_some_and(|mode| mode & OWNER_MAY_WRITE != 0);
        self.attributes.iter().filter(is_writable).map(|change| &change.path)
    }

    /// The files and folders that go.
    fn removed(&self) -> HashSet<&VfsPath> {
        let files = self.files.iter().filter(|file| file.after.is_none());
        files.map(|file| &file.path).chain(&self.removed_folders).collect()
    }

    /// The files that `phase` changes, in order. The source of a move goes along with its destination.
    pub(crate) fn files_in(&self, phase: Phase) -> Vec<&FileChange> {
        let removed = self.removed();
        let added = self.files.iter().filter(|file| file.moved_from.is_some() && !must_wait(&file.path, &removed));
        let sources: HashSet<_> = added.filter_map(|file| file.moved_from.as_ref()).collect();
        let phase_of = |file: &FileChange| match (&file.before, &file.after) {
            (_, None) => (!sources.contains(&file.path)).then_some(Phase::Remove),
            _ if must_wait(&file.path, &removed) => Some(Phase::Refill),
            (None, _) => Some(Phase::Add),
            _ => Some(Phase::Replace),
        };
        self.files.iter().filter(|file| phase_of(file) == Some(phase)).collect()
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

/// One step of a commit. It adds before it removes, so that a failure cannot lose what was being moved.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Phase {
    Add,
    Replace,
    Remove,
    /// Adds what takes the name of something removed.
    Refill,
}

impl Phase {
    pub(crate) const ALL: [Self; 4] = [Self::Add, Self::Replace, Self::Remove, Self::Refill];
}

/// Whether `path`, or a folder above it, takes the name of something that is removed.
fn must_wait(path: &VfsPath, removed: &HashSet<&VfsPath>) -> bool {
    !removed.is_empty() && std::iter::successors(Some(path.clone()), VfsPath::parent).any(|it| removed.contains(&it))
}

/// Applies `changes` phase by phase, and file by file.
pub(crate) fn apply_in_turn<A: VfsAccess + ?Sized>(access: &mut A, changes: &ChangeSet) -> Result<()> {
    Phase::ALL.into_iter().try_fold(Vec::new(), |applied, phase| apply_phase(access, changes, phase, applied)).map(drop)
}

/// Applies one phase of `changes`. Gives `applied` with the paths that it has changed.
pub(crate) fn apply_phase<A: VfsAccess + ?Sized>(
    access: &mut A,
    changes: &ChangeSet,
    phase: Phase,
    applied: Vec<String>,
) -> Result<Vec<String>> {
    let mut committing = Committing { access, applied };
    if phase == Phase::Add {
        for path in changes.made_writable() {
            committing.open_to_owner(path)?;
        }
        for (old, new) in &changes.respelled {
            committing.respell(old.name(), new)?;
        }
    }
    let removed = changes.removed();
    let is_due = |folder: &VfsPath| phase == if must_wait(folder, &removed) { Phase::Refill } else { Phase::Add };
    for folder in changes.new_folders.iter().filter(|folder| is_due(folder)) {
        committing.make_folder(folder)?;
    }
    // A folder is closed to others before it is filled, and opened, or closed to its owner, only at the end.
    for (folder, mode) in changes.folder_modes.iter().filter(|(folder, _)| is_due(folder)) {
        committing.set_mode(folder, |now| now & (mode | !0o077))?;
    }
    let gone = changes.files.iter().filter(|file| phase == Phase::Add && file.after.is_none());
    let sources: HashMap<_, _> = gone.map(|file| (&file.path, file)).collect();
    for file in changes.files_in(phase) {
        match file.moved_from.as_ref().and_then(|from| sources.get(from)) {
            Some(source) => committing.move_file(source, file)?,
            None => committing.swap(file, file.before.as_deref(), file.mode)?,
        }
    }
    if phase == Phase::Remove {
        for folder in &changes.removed_folders {
            let done = if_found(committing.access.remove(folder, false));
            committing.record(folder, done)?;
        }
    }
    if phase == Phase::Refill {
        for change in &changes.attributes {
            let done = set_attributes(committing.access, change);
            if done.is_err() || !change.is_of_new_entry {
                committing.record(&change.path, done)?;
            }
        }
        for (folder, mode) in changes.folder_modes.iter().rev() {
            committing.set_mode(folder, |_| *mode)?;
        }
    }
    Ok(committing.applied)
}

/// Changes an entry's mode, if its backend has modes. A volume may refuse, as long as nobody can then read more.
pub(crate) fn set_mode<A: VfsAccess + ?Sized>(
    access: &mut A,
    path: &VfsPath,
    change: impl Fn(u32) -> u32,
) -> Result<()> {
    let Some(now) = access.stat(path)?.mode.filter(|now| change(*now) != *now) else { return Ok(()) };
    match access.chmod(path, change(now)) {
        Err(error) if error.code() == ErrorCode::Unsupported || now & !change(now) & 0o044 == 0 => Ok(()),
        changed => changed,
    }
}

/// Sets whichever of the two an entry's backend keeps. One that keeps neither can only have been moved to.
fn set_attributes<A: VfsAccess + ?Sized>(access: &mut A, change: &AttributeChange) -> Result<()> {
    let now = access.stat(&change.path)?;
    if let (Some(new), Some(old)) = (change.modified, now.modified)
        && new != old
    {
        access.set_modified(&change.path, new)?;
    }
    if let (Some(new), Some(old)) = (change.mode, now.mode)
        && new != old
    {
        access.chmod(&change.path, new)?;
    }
    Ok(())
}

/// A commit under way.
struct Committing<'a, A: ?Sized> {
    access: &'a mut A,
    applied: Vec<String>,
}

impl<A: VfsAccess + ?Sized> Committing<'_, A> {
    fn record<T>(&mut self, path: &VfsPath, done: Result<T>) -> Result<()> {
        done.map_err(|error| error.with("path", path.as_str()).with("applied", self.applied.clone()))?;
        // A file that is moved and then changed is named once.
        if self.applied.last().is_none_or(|last| last != path.as_str()) {
            self.applied.push(path.to_string());
        }
        Ok(())
    }

    /// Renames the entry `old_name` in the folder of `new`, unless only the folders above it are spelled anew.
    fn respell(&mut self, old_name: &str, new: &VfsPath) -> Result<()> {
        match new.parent() {
            Some(folder) if old_name != new.name() => {
                let done = self.access.rename(&folder.join(old_name)?, new, false);
                self.record(new, done)
            }
            _ => Ok(()),
        }
    }

    /// Lets its owner write the entry at `path`, if there is one yet.
    fn open_to_owner(&mut self, path: &VfsPath) -> Result<()> {
        let opened = if_found(set_mode(self.access, path, |now| now | OWNER_MAY_WRITE));
        if opened.is_err() { self.record(path, opened) } else { Ok(()) }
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

    fn set_mode(&mut self, path: &VfsPath, change: impl Fn(u32) -> u32) -> Result<()> {
        set_mode(self.access, path, change).or_else(|error| self.record(path, Err::<(), _>(error)))
    }

    /// Makes `source` into `file`, by a real move if it can, since that keeps the owner, the times and the links.
    fn move_file(&mut self, source: &FileChange, file: &FileChange) -> Result<()> {
        match self.access.rename(&source.path, &file.path, false) {
            Err(error) if error.code() == ErrorCode::Unsupported => {
                return self
                    .swap(file, None, file.mode)
                    .and_then(|()| self.swap(source, source.before.as_deref(), None));
            }
            done => self.record(&source.path, done)?,
        }
        self.applied.push(file.path.to_string());
        self.set_mode(&file.path, |now| file.mode.filter(|mode| *mode != now & 0o777).unwrap_or(now))?;
        if source.before == file.after { Ok(()) } else { self.swap(file, source.before.as_deref(), None) }
    }

    /// Gives `file` its new bytes, or removes it, if it still holds what is `expected`.
    fn swap(&mut self, file: &FileChange, expected: Option<&[u8]>, mode: Option<u32>) -> Result<()> {
        let mut modify = |now: Option<&[u8]>| match &file.after {
            _ if now != expected => Err(changed_meanwhile()),
            Some(bytes) => Ok(Update::Write(bytes.to_vec())),
            None => Ok(Update::Remove),
        };
        let done = match mode {
            Some(mode) => self.access.update_with_mode(&file.path, mode, &mut modify),
            None => self.access.update(&file.path, &mut modify),
        };
        self.record(&file.path, done)
    }
}
