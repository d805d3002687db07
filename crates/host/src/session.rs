//! The backend's operations, each on one name in a folder that was opened without following a link.

use std::collections::HashSet;
use std::fs::File;
use std::io::{Read, Seek, SeekFrom};
use std::path::Path;
use std::sync::Arc;
use std::time::SystemTime;

use cap_std::fs::{Dir, Metadata, MetadataExt};
use soulfs_vfs::backend::{self, Modify, Resolved, Select, Spelling, VfsAccess, if_found};
use soulfs_vfs::{
    ChangeSet, DirEntry, Error, ErrorCode, FileType, Found, GrepQuery, GrepResult, Result, Stat, Update, VfsPath,
    Written, cancel,
};

use crate::folder::{Folder, Named, kind_of, same_file, stat_of, sync_after};
use crate::grep::FileSearch;
use crate::spelling::{Speller, fold};
use crate::write::{self, Locked, check_new_path, check_size};
use crate::{resolve, walk};

/// How often to start over when another program keeps saving the file.
const ATTEMPTS: usize = 100;

/// One caller's session with a mounted folder.
pub(crate) struct HostAccess {
    pub(crate) root: Arc<Dir>,
    pub(crate) path: Arc<Path>,
    pub(crate) speller: Speller,
}

fn split(path: &VfsPath) -> (&str, &str) {
    path.relative().rsplit_once('/').unwrap_or(("", path.relative()))
}

fn read_part(mut file: File, meta: &Metadata, offset: u64, length: u64) -> Result<Vec<u8>> {
    let part = backend::clip(offset, length, meta.len());
    check_size(part.end - part.start)?;
    if offset > 0 {
        file.seek(SeekFrom::Start(offset.min(i64::MAX as u64).min(meta.len()))).named()?;
    }
    let mut bytes = Vec::with_capacity((part.end - part.start) as usize + 1);
    file.take(length.min(write::WHOLE_BYTES + 1)).read_to_end(&mut bytes).named()?;
    check_size(bytes.len() as u64).map(|()| bytes)
}

/// Repeats `attempt` while it gives `None`, as it does when another program has saved the file meanwhile.
fn until_undisturbed(mut attempt: impl FnMut() -> Result<Option<Written>>) -> Result<Written> {
    for _ in 0..ATTEMPTS {
        if let Some(written) = attempt()? {
            return Ok(written);
        }
    }
    Err(Error::new(ErrorCode::Busy, "another program keeps changing it", "try again when that program is done"))
}

impl HostAccess {
    fn parent(&self, path: &VfsPath, create: bool) -> Result<Folder<'_>> {
        Folder::open(&self.root, split(path).0, create)
    }

    /// Adds look-alike names to a `not_found`.
    fn explain(&self, path: &VfsPath, error: Error) -> Error {
        if error.code() != ErrorCode::NotFound {
            return error;
        }
        let Some((folder, missing)) = self.nearest_folder(path) else { return error };
        let names = folder.names().into_iter().flatten();
        match &resolve::look_alikes(missing.name(), names)[..] {
            [] => error,
            names => Error::new(error.code(), error.message(), format!("did you mean \"{}\"?", names.join("\" or \""))),
        }
    }

    /// What is at `path` now, if anything. A link is described, not followed.
    fn metadata(&self, path: &VfsPath) -> Result<Option<Metadata>> {
        Ok(if_found(self.parent(path, false).and_then(|folder| folder.metadata(path.name())))?.flatten())
    }

    /// The innermost folder above `path` that can be opened, and the part of `path` that names an entry of it.
    fn nearest_folder(&self, path: &VfsPath) -> Option<(Folder<'_>, VfsPath)> {
        std::iter::successors(Some(path.clone()), VfsPath::parent)
            .find_map(|it| Some((self.parent(&it, false).ok()?, it)))
    }

    fn check_writable(&self, path: &VfsPath) -> Result<()> {
        let folder = self.parent(path, false)?;
        let old = folder.metadata(path.name())?.ok_or_else(backend::changed_meanwhile)?;
        write::check_writable(&folder, path.name(), &old)
    }

    /// Refuses an entry of another user's, whose mode and time only they can set.
    fn check_owned(&self, path: &VfsPath) -> Result<()> {
        let user = rustix::process::geteuid();
        if self.metadata(path)?.is_some_and(|meta| meta.uid() != user.as_raw()) && !user.is_root() {
            let message = "it belongs to another user, so its mode and its time cannot be set";
            return Err(Error::new(ErrorCode::Denied, message, "leave them as they are, or ask its owner"));
        }
        Ok(())
    }

    /// Refuses a new name with a character that a Mac's volume does not know, so that a commit does not fail halfway.
    ///
    /// Only making a file shows that. `taken` has the characters that have been tried.
    fn check_characters(&mut self, path: &VfsPath, taken: &mut HashSet<char>) -> Result<()> {
        let untried: String = path.name().chars().filter(|c| !c.is_ascii() && !taken.contains(c)).collect();
        if untried.is_empty() || !self.speller.ignores_form(&self.path, path.relative()) {
            return Ok(());
        }
        let Some((folder, _)) = self.nearest_folder(path) else { return Ok(()) };
        taken.extend(untried.chars());
        write::try_characters(&folder, &untried)
    }

    fn update_as(&self, path: &VfsPath, mode: Option<u32>, modify: Modify<'_>) -> Result<Written> {
        check_new_path(path)?;
        until_undisturbed(|| self.try_update(path, mode, modify)).map_err(|error| self.explain(path, error))
    }

    fn try_update(&self, path: &VfsPath, mode: Option<u32>, modify: Modify<'_>) -> Result<Option<Written>> {
        let folder = match self.parent(path, false) {
            // Folders are made only once it is certain that something will be put in them.
            Err(error) if error.code() == ErrorCode::NotFound => match modify(None)? {
                Update::Write(bytes) => check_size(bytes.len() as u64).and_then(|()| self.parent(path, true))?,
                _ => return Ok(Some(Written::default())),
            },
            opened => opened?,
        };
        let locked = Locked::new(folder)?;
        let name = path.name();
        let (bytes, meta) = match if_found(locked.folder.open_file(name))? {
            Some((file, meta)) => (Some(read_part(file, &meta, 0, u64::MAX)?), Some(meta)),
            None => (None, None),
        };
        match modify(bytes.as_deref())? {
            Update::Write(new) => locked.replace(name, meta.as_ref(), &new, mode),
            Update::Remove if !locked.still_holds(name, meta.as_ref())? => Ok(None),
            Update::Remove if meta.is_some() => {
                locked.folder.dir().remove_file(name).named()?;
                locked.sync_after("removed").map(|()| Some(Written::default()))
            }
            _ => Ok(Some(Written::default())),
        }
    }
}

impl VfsAccess for HostAccess {
    fn read(&mut self, path: &VfsPath) -> Result<Vec<u8>> {
        self.read_range(path, 0, u64::MAX)
    }

    fn read_range(&mut self, path: &VfsPath, offset: u64, length: u64) -> Result<Vec<u8>> {
        let opened = self.parent(path, false).and_then(|folder| folder.open_file(path.name()));
        let (file, meta) = opened.map_err(|error| self.explain(path, error))?;
        read_part(file, &meta, offset, length)
    }

    fn write(&mut self, path: &VfsPath, bytes: &[u8]) -> Result<Written> {
        check_new_path(path)?;
        check_size(bytes.len() as u64)?;
        let locked = Locked::new(self.parent(path, true)?)?;
        until_undisturbed(|| locked.replace(path.name(), locked.folder.metadata(path.name())?.as_ref(), bytes, None))
    }

    /// Appends by replacing the file: appending in place could be cut short by a kill or a full disk.
    fn append(&mut self, path: &VfsPath, bytes: &[u8]) -> Result<Written> {
        self.update(path, &mut |old| Ok(Update::Write([old.unwrap_or_default(), bytes].concat())))
    }

    fn update(&mut self, path: &VfsPath, modify: Modify<'_>) -> Result<Written> {
        self.update_as(path, None, modify)
    }

    fn update_with_mode(&mut self, path: &VfsPath, mode: u32, modify: Modify<'_>) -> Result<Written> {
        self.update_as(path, Some(mode), modify)
    }

    fn remove(&mut self, path: &VfsPath, recursive: bool) -> Result<()> {
        self.speller.forget_listings();
        let kind = self.stat(path)?.kind;
        let locked = Locked::new(self.parent(path, false)?)?;
        let removed = match kind {
            FileType::Directory if recursive => locked.folder.dir().remove_dir_all(path.name()),
            FileType::Directory => locked.folder.dir().remove_dir(path.name()),
            _ => locked.folder.dir().remove_file(path.name()),
        };
        removed.named().and_then(|()| locked.sync_after("removed"))
    }

    fn exists(&mut self, path: &VfsPath) -> Result<bool> {
        Ok(self.metadata(path)?.is_some())
    }

    fn glob(&mut self, root: &VfsPath, select: Select<'_>) -> Result<Found> {
        let folder = Folder::open(&self.root, root.relative(), false).map_err(|error| self.explain(root, error))?;
        walk::find(folder.reopen()?, select)
    }

    fn grep(&mut self, root: &VfsPath, query: &GrepQuery, select: Select<'_>) -> Result<GrepResult> {
        let search = FileSearch::new(query)?;
        if self.stat(root)?.kind != FileType::Directory {
            let mut result = GrepResult::default();
            let (file, _) = self.parent(root, false)?.open_file(root.name())?;
            return search.file(file, "", &mut Vec::new(), &mut result).named().map(|()| result);
        }
        let ignores = query.skip_ignored.then(|| walk::Ignores::above(&self.root, root.relative())).transpose()?;
        walk::grep(Folder::open(&self.root, root.relative(), false)?.reopen()?, select, &search, ignores)
    }

    fn list(&mut self, path: &VfsPath) -> Result<Vec<DirEntry>> {
        let folder = Folder::open(&self.root, path.relative(), false).map_err(|error| self.explain(path, error))?;
        let mut entries = Vec::new();
        for entry in folder.dir().entries().named()? {
            let entry = entry.named()?;
            let name = entry.file_name().to_string_lossy().into_owned();
            entries.extend(if_found(entry.metadata().named())?.map(|meta| DirEntry::new(name, stat_of(&meta))));
        }
        Ok(entries)
    }

    fn stat(&mut self, path: &VfsPath) -> Result<Stat> {
        let meta =
            self.parent(path, false).and_then(|folder| folder.metadata(path.name())?.ok_or_else(backend::not_found));
        meta.map(|meta| stat_of(&meta)).map_err(|error| self.explain(path, error))
    }

    fn mkdir(&mut self, path: &VfsPath, recursive: bool) -> Result<()> {
        if path.is_root() {
            return Err(backend::already_exists());
        }
        check_new_path(path)?;
        let folder = self.parent(path, recursive)?;
        cancel::commit()?;
        let to_sync = folder.reopen()?;
        folder.dir().create_dir(path.name()).named().and_then(|()| sync_after("made", &to_sync))
    }

    fn rename(&mut self, from: &VfsPath, to: &VfsPath, replace: bool) -> Result<()> {
        self.speller.forget_listings();
        check_new_path(to)?;
        self.stat(from)?;
        let (source, target) = (self.parent(from, false)?, self.parent(to, true)?);
        // Both folders, in the order of their inodes, so that two opposite moves cannot wait for each other.
        let id = |folder: &Folder<'_>| folder.dir().dir_metadata().named().map(|meta| (meta.dev(), meta.ino()));
        let folders = std::collections::BTreeMap::from([(id(&source)?, &source), (id(&target)?, &target)]);
        let locks = folders.values().map(|folder| folder.lock()).collect::<Result<Vec<_>>>()?;
        let moving = source.metadata(from.name())?.ok_or_else(backend::not_found)?;
        let there = target.metadata(to.name())?;
        let is_itself = there.as_ref().is_some_and(|there| same_file(there, &moving));
        // On a volume that ignores case or form, a file is in its own way.
        let is_respelling =
            there.is_some() && folders.len() == 1 && are_one_name(&target, from.name(), to.name(), is_itself)?;
        if !is_respelling {
            backend::expect_free(kind_of(&moving), there.as_ref().map(kind_of), replace)?;
        }
        if is_respelling {
            write::respell(&target, from.name(), to.name())?;
        } else if is_itself {
            // Renaming one hard link over another would do nothing.
            source.dir().remove_file(from.name()).named()?;
        } else {
            write::rename(&source, from.name(), &target, to.name(), there.is_some())?;
        }
        locks.iter().try_for_each(|lock| sync_after("moved", lock.file()))
    }

    fn copy(&mut self, from: &VfsPath, to: &VfsPath) -> Result<Written> {
        let bytes = self.read(from)?;
        match self.stat(from)?.mode {
            Some(mode) if !self.exists(to)? => {
                self.update_with_mode(to, mode & 0o777, &mut |_| Ok(Update::Write(bytes.clone())))
            }
            _ => self.write(to, &bytes),
        }
    }

    fn symlink(&mut self, target: &str, link: &VfsPath) -> Result<()> {
        check_new_path(link)?;
        let folder = self.parent(link, false)?;
        cancel::commit()?;
        let to_sync = folder.reopen()?;
        rustix::fs::symlinkat(target, folder.fd(), link.name()).named().and_then(|()| sync_after("made", &to_sync))
    }

    fn read_link(&mut self, path: &VfsPath) -> Result<String> {
        if self.stat(path)?.kind != FileType::Symlink {
            return Err(Error::new(ErrorCode::InvalidPath, "it is not a link", "name a link"));
        }
        let target = rustix::fs::readlinkat(self.parent(path, false)?.fd(), path.name(), Vec::new()).named()?;
        Ok(target.to_string_lossy().into_owned())
    }

    fn chmod(&mut self, path: &VfsPath, mode: u32) -> Result<()> {
        let kind = self.stat(path)?.kind;
        if kind != FileType::Directory {
            backend::expect_file(kind)?;
        }
        self.parent(path, false)?.chmod(if path.is_root() { "." } else { path.name() }, mode & 0o7777)
    }

    fn set_modified(&mut self, path: &VfsPath, time: SystemTime) -> Result<()> {
        self.parent(path, false)?.set_modified(if path.is_root() { "." } else { path.name() }, time)
    }

    fn spell(&mut self, path: &VfsPath) -> Result<Option<Spelling>> {
        Ok(self.speller.spell(&self.path, path.relative()))
    }

    fn check_name(&mut self, path: &VfsPath, _: FileType) -> Result<()> {
        check_new_path(path)
    }

    fn check_commit(&mut self, changes: &ChangeSet) -> Result<()> {
        changes.check_unchanged(self)?;
        let new_files = changes.files.iter().filter(|file| file.before.is_none()).map(|file| &file.path);
        let mut taken = HashSet::new();
        for path in changes.new_folders.iter().chain(new_files) {
            self.check_characters(path, &mut taken).map_err(|error| error.with("path", path.as_str()))?;
        }
        let made_writable: HashSet<_> = changes.made_writable().collect();
        let replaced = changes.files.iter().filter(|file| file.before.is_some() && file.after.is_some());
        for file in replaced.filter(|file| !made_writable.contains(&file.path)) {
            self.check_writable(&file.path).map_err(|error| error.with("path", file.path.as_str()))?;
        }
        for change in &changes.attributes {
            self.check_owned(&change.path).map_err(|error| error.with("path", change.path.as_str()))?;
        }
        Ok(())
    }

    fn commits_in_phases(&self) -> bool {
        true
    }

    fn resolve(&mut self, path: &VfsPath, follow_last: bool) -> Result<Resolved> {
        resolve::resolve(&self.path, path.relative(), follow_last)
    }
}

/// Whether `a` and `b`, which both lead to something in `folder`, are two spellings of its one entry of that name.
///
/// One inode does not settle that: hard links share one, and some volumes give each spelling its own.
fn are_one_name(folder: &Folder<'_>, a: &str, b: &str, have_one_inode: bool) -> Result<bool> {
    let folded = [fold(a), fold(b)];
    if folded[0] != folded[1] && !have_one_inode {
        return Ok(false);
    }
    Ok(folder.names()?.filter(|name| folded.contains(&fold(name))).count() == 1)
}
