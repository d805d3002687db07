//! What a backend implements. It moves bytes; paths, policy and claims are dealt with before it is called.
//!
//! A backend sees paths with its mount point removed and its links already [resolved](VfsAccess::resolve). Its errors
//! need not name the path, since the caller's spelling of it is put in front.
//!
//! # Writing a backend
//!
//! ```
//! use soulfs_vfs::backend::{self, Select, Vfs, VfsAccess};
//! use soulfs_vfs::{Caller, DirEntry, FileType, Found, Result, Stat, VfsPath, VfsRef, Written};
//!
//! /// One read-only file, `/name`, that tells each caller who it is.
//! struct Mirror;
//! struct MirrorAccess(String);
//!
//! impl Vfs for Mirror {
//!     fn acquire(&self, caller: &Caller) -> Result<Box<dyn VfsAccess>> {
//!         Ok(Box::new(MirrorAccess(caller.name().to_owned())))
//!     }
//! }
//!
//! impl VfsAccess for MirrorAccess {
//!     fn stat(&mut self, path: &VfsPath) -> Result<Stat> {
//!         match path.as_str() {
//!             "/" => Ok(Stat::new(FileType::Directory, 0)),
//!             "/name" => Ok(Stat::new(FileType::File, self.0.len() as u64)),
//!             _ => Err(backend::not_found()),
//!         }
//!     }
//!     fn read(&mut self, path: &VfsPath) -> Result<Vec<u8>> {
//!         backend::expect_file(self.stat(path)?.kind).map(|()| self.0.clone().into_bytes())
//!     }
//!     fn list(&mut self, path: &VfsPath) -> Result<Vec<DirEntry>> {
//!         backend::expect_directory(self.stat(path)?.kind)?;
//!         Ok(vec![DirEntry::new("name", self.stat(&path.join("name")?)?)])
//!     }
//!     fn exists(&mut self, path: &VfsPath) -> Result<bool> {
//!         backend::if_found(self.stat(path)).map(|stat| stat.is_some())
//!     }
//!     fn glob(&mut self, root: &VfsPath, select: Select<'_>) -> Result<Found> {
//!         backend::walk(self, root, select)
//!     }
//!     fn write(&mut self, _: &VfsPath, _: &[u8]) -> Result<Written> { Err(backend::unsupported("changes")) }
//!     fn append(&mut self, _: &VfsPath, _: &[u8]) -> Result<Written> { Err(backend::unsupported("changes")) }
//!     fn remove(&mut self, _: &VfsPath, _: bool) -> Result<()> { Err(backend::unsupported("changes")) }
//!     fn mkdir(&mut self, _: &VfsPath, _: bool) -> Result<()> { Err(backend::unsupported("changes")) }
//!     fn rename(&mut self, _: &VfsPath, _: &VfsPath, _: bool) -> Result<()> { Err(backend::unsupported("changes")) }
//!     fn copy(&mut self, _: &VfsPath, _: &VfsPath) -> Result<Written> { Err(backend::unsupported("changes")) }
//! }
//!
//! let vfs = VfsRef::builder().mount_read_only("/me", Mirror).build()?;
//! assert_eq!(vfs.acquire("ada").read("/me/name")?, b"ada");
//! assert_eq!(vfs.acquire("kit").glob("/**")?.entries.len(), 2);
//! # Ok::<(), soulfs_vfs::Error>(())
//! ```

use std::ops::Range;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

pub use crate::grep::{Matcher, RegexEngine};
use crate::{
    Amendment, Caller, ChangeSet, DirEntry, Error, ErrorCode, ExecId, FileType, Found, GrepQuery, GrepResult, Result,
    Stat, Step, Update, VfsPath, Written, commit, path, replace_anchor,
};

/// The pattern and the policy of a search in one: the step for each entry, by its path below the search's root.
pub type Select<'a> = &'a (dyn Fn(&str, FileType) -> Step + Sync);

/// A read-modify-write: from a file's bytes, or `None` if it is missing, to what becomes of it. It may be called again
/// if the file changes meanwhile.
pub type Modify<'a> = &'a mut dyn FnMut(Option<&[u8]>) -> Result<Update>;

/// Something that can be mounted.
pub trait Vfs: Send + Sync {
    /// Opens a session for one caller, at its first use of this mount.
    fn acquire(&self, caller: &Caller) -> Result<Box<dyn VfsAccess>>;

    /// Called once that caller's session has been dropped.
    fn release(&self, _id: ExecId) {}

    /// The folder on the host, with its links resolved, that this backend shows. Links from other mounts can lead here.
    fn host_root(&self) -> Option<&Path> {
        None
    }

    /// Where `path`, which is any way of getting there on the host, lies below [`host_root`](Self::host_root).
    ///
    /// Links to folders are followed, at the end of `path` only if `follow_last`.
    #[doc(hidden)]
    fn locate(&self, _path: &Path, _follow_last: bool) -> Option<String> {
        None
    }
}

/// What a backend that takes several spellings for one name knows of a path. Both texts have as many segments as the
/// path, and no leading `/`.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[doc(hidden)]
pub struct Spelling {
    /// The path with each name that exists as a listing shows it.
    pub stored: String,
    /// The same for every spelling of the path, whether or not it exists.
    pub identity: String,
    /// How many of its first names exist.
    pub found: usize,
}

/// Where a path really leads.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Resolved {
    /// To itself.
    Same,
    /// To this path in the same backend, without its leading `/`.
    Inside(String),
    /// To this path on the host, which only another mount can serve.
    Host(PathBuf),
}

/// One caller's operations on a backend. None of them follows a link.
pub trait VfsAccess: Send {
    /// A whole file.
    fn read(&mut self, path: &VfsPath) -> Result<Vec<u8>>;

    /// Creates or replaces a file, and creates its missing parents.
    fn write(&mut self, path: &VfsPath, bytes: &[u8]) -> Result<Written>;

    /// Adds to a file's end, creating it and its parents if need be.
    fn append(&mut self, path: &VfsPath, bytes: &[u8]) -> Result<Written>;

    /// Removes an entry other than the root. A folder that holds anything needs `recursive`.
    fn remove(&mut self, path: &VfsPath, recursive: bool) -> Result<()>;

    /// `false` only when the entry is certainly absent.
    fn exists(&mut self, path: &VfsPath) -> Result<bool>;

    /// The entries below the folder `root` that `select` takes, by their paths below it, in any order.
    ///
    /// [`walk`] does this for any backend.
    fn glob(&mut self, root: &VfsPath, select: Select<'_>) -> Result<Found>;

    /// A folder's entries, in any order.
    fn list(&mut self, path: &VfsPath) -> Result<Vec<DirEntry>>;

    /// What is known of an entry.
    fn stat(&mut self, path: &VfsPath) -> Result<Stat>;

    /// Makes a folder, and if `recursive` its parents. An existing entry is `already_exists` either way.
    fn mkdir(&mut self, path: &VfsPath, recursive: bool) -> Result<()>;

    /// Moves an entry, creating the new parents. Only with `replace` may a file take the place of another.
    ///
    /// Neither path lies below the other. `unsupported` asks for the move to be done by copying.
    fn rename(&mut self, from: &VfsPath, to: &VfsPath, replace: bool) -> Result<()>;

    /// Copies one file, as [`write`](Self::write) would write it.
    fn copy(&mut self, from: &VfsPath, to: &VfsPath) -> Result<Written>;

    /// Up to `length` bytes from `offset`: fewer at the file's end, and none beyond it.
    fn read_range(&mut self, path: &VfsPath, offset: u64, length: u64) -> Result<Vec<u8>> {
        let mut bytes = self.read(path)?;
        let range = clip(offset, length, bytes.len() as u64);
        bytes.truncate(range.end as usize);
        bytes.drain(..range.start as usize);
        Ok(bytes)
    }

    /// A read-modify-write. A backend that others can change without claims must make it atomic.
    fn update(&mut self, path: &VfsPath, modify: Modify<'_>) -> Result<Written> {
        let before = read_for_update(self, path)?;
        match modify(before.as_deref())? {
            Update::Write(bytes) => self.write(path, &bytes),
            Update::Remove if before.is_some() => self.remove(path, false).map(|()| Written::default()),
            _ => Ok(Written::default()),
        }
    }

    /// An [`update`](Self::update) that gives the file `mode`, where the backend has modes.
    #[doc(hidden)]
    fn update_with_mode(&mut self, path: &VfsPath, mode: u32, modify: Modify<'_>) -> Result<Written> {
        let written = self.update(path, modify)?;
        commit::set_mode(self, path, |_| mode).map(|()| written)
    }

    /// An [`update`](Self::update) whose `modify` makes this `amendment`.
    #[doc(hidden)]
    fn amend(&mut self, path: &VfsPath, _amendment: Amendment<'_>, modify: Modify<'_>) -> Result<Written> {
        self.update(path, modify)
    }

    /// An anchor edit, as [`replace_anchor`] makes it.
    fn str_replace(&mut self, path: &VfsPath, old: &str, new: &str) -> Result<Written> {
        self.amend(path, Amendment::Edit, &mut |bytes| {
            replace_anchor(bytes.ok_or_else(not_found)?, old, new).map(Update::Write)
        })
    }

    /// Searches the text of the file `root`, or of the files below it that `select` takes.
    ///
    /// Matches have their paths below `root`. A regex is `unsupported` unless the namespace has a [`RegexEngine`].
    fn grep(&mut self, root: &VfsPath, query: &GrepQuery, select: Select<'_>) -> Result<GrepResult> {
        let (matcher, mut result) = (query.matcher()?, GrepResult::default());
        let files = match self.stat(root)?.kind {
            FileType::Directory => {
                let found = self.glob(root, select)?;
                result.unreadable = found.unreadable;
                found.entries
            }
            kind => expect_file(kind).map(|()| vec![(String::new(), kind)])?,
        };
        for (path, _) in files.iter().filter(|(_, kind)| *kind == FileType::File) {
            match root.join(path).and_then(|file| if_found(self.read(&file))) {
                Ok(bytes) => result.search(path, &bytes.unwrap_or_default(), &*matcher, query),
                Err(error) if !path.is_empty() && error.code() != ErrorCode::LimitExceeded => result.unreadable += 1,
                Err(error) => return Err(error),
            }
        }
        Ok(result)
    }

    /// Makes a link to `target`, which is stored as given.
    fn symlink(&mut self, _target: &str, _link: &VfsPath) -> Result<()> {
        Err(unsupported("links"))
    }

    /// What a link points to.
    fn read_link(&mut self, _path: &VfsPath) -> Result<String> {
        Err(unsupported("links"))
    }

    /// Sets an entry's permission bits.
    fn chmod(&mut self, _path: &VfsPath, _mode: u32) -> Result<()> {
        Err(unsupported("modes"))
    }

    /// Sets when an entry was last written.
    fn set_modified(&mut self, _path: &VfsPath, _time: SystemTime) -> Result<()> {
        Err(unsupported("times"))
    }

    /// Follows the links in a path as far as it exists, and a link at its end only if `follow_last`.
    ///
    /// It is asked again about its answer, so it may stop at the next link, which is then claimed too.
    fn resolve(&mut self, _path: &VfsPath, _follow_last: bool) -> Result<Resolved> {
        Ok(Resolved::Same)
    }

    /// How a path is spelled, as far as its first link. `None` if this is its only spelling.
    #[doc(hidden)]
    fn spell(&mut self, _path: &VfsPath) -> Result<Option<Spelling>> {
        Ok(None)
    }

    /// Refuses a name that this backend could never give to a `kind` of entry, so that a staged view fails at once.
    fn check_name(&mut self, _path: &VfsPath, _kind: FileType) -> Result<()> {
        Ok(())
    }

    /// Fails as [`commit`](Self::commit) would before changing anything: with `stale_write` if a file is not as expected.
    fn check_commit(&mut self, changes: &ChangeSet) -> Result<()> {
        changes.check_unchanged(self)
    }

    /// Applies changes that have just been [checked](Self::check_commit), checking each file again as it is changed.
    ///
    /// By default this is not atomic, and an error's `applied` detail lists what had been changed.
    fn commit(&mut self, changes: &ChangeSet) -> Result<()> {
        commit::apply_in_turn(self, changes)
    }

    /// Whether [`commit`](Self::commit) is the default one, whose steps a view may then interleave with other mounts'.
    #[doc(hidden)]
    fn commits_in_phases(&self) -> bool {
        false
    }
}

/// A [`glob`](VfsAccess::glob) made of listings.
pub fn walk<A: VfsAccess + ?Sized>(access: &mut A, root: &VfsPath, select: Select<'_>) -> Result<Found> {
    let (mut found, mut folders) = (Found::default(), vec![String::new()]);
    while let Some(folder) = folders.pop() {
        let entries = match root.join(&folder).and_then(|folder| access.list(&folder)) {
            Err(error) if folder.is_empty() => return Err(error),
            listed => if_found(listed),
        };
        let Ok(entries) = entries else {
            found.unreadable += 1;
            continue;
        };
        for DirEntry { name, stat } in entries.unwrap_or_default() {
            let path = path::join(&folder, &name);
            let step = select(&path, stat.kind);
            if step.enters() && stat.kind == FileType::Directory {
                folders.push(path.clone());
            }
            if step.takes() {
                found.entries.push((path, stat.kind));
            }
        }
    }
    Ok(found)
}

/// The part of a file of `size` bytes that a ranged read gives.
pub fn clip(offset: u64, length: u64, size: u64) -> Range<u64> {
    offset.min(size)..offset.saturating_add(length).min(size)
}

/// Turns "it is not there", also because a parent is no folder, into `None`.
pub fn if_found<T>(result: Result<T>) -> Result<Option<T>> {
    match result {
        Err(error) if matches!(error.code(), ErrorCode::NotFound | ErrorCode::NotADirectory) => Ok(None),
        other => other.map(Some),
    }
}

/// What an [`update`](VfsAccess::update) starts from: `None` for a missing file, but an error where none could be.
pub fn read_for_update<A: VfsAccess + ?Sized>(access: &mut A, path: &VfsPath) -> Result<Option<Vec<u8>>> {
    match access.read(path) {
        Err(error) if error.code() == ErrorCode::NotFound => Ok(None),
        read => read.map(Some),
    }
}

/// Refuses anything but a regular file.
pub fn expect_file(kind: FileType) -> Result<()> {
    match kind {
        FileType::File => Ok(()),
        FileType::Directory => Err(is_a_directory()),
        FileType::Symlink => Err(became_a_link()),
        _ => {
            let message = "it is a pipe, socket or device, which is never opened";
            Err(Error::new(ErrorCode::Unsupported, message, "name a regular file"))
        }
    }
}

/// Refuses anything but a folder.
pub fn expect_directory(kind: FileType) -> Result<()> {
    if kind == FileType::Directory { Ok(()) } else { Err(not_a_directory()) }
}

/// Refuses a move of a `source` onto what is at its `destination`, unless that is allowed.
pub fn expect_free(source: FileType, destination: Option<FileType>, replace: bool) -> Result<()> {
    match destination {
        Some(kind) if !replace || [source, kind].contains(&FileType::Directory) => Err(already_exists()),
        _ => Ok(()),
    }
}

/// `not_found`, in the words that every backend uses.
pub fn not_found() -> Error {
    Error::new(ErrorCode::NotFound, "no such file or directory", "list its folder to see the exact names")
}

/// `not_a_directory`, in the words that every backend uses.
pub fn not_a_directory() -> Error {
    Error::new(ErrorCode::NotADirectory, "a file is where a folder is needed", "choose another path")
}

/// `is_a_directory`, in the words that every backend uses.
pub fn is_a_directory() -> Error {
    Error::new(ErrorCode::IsADirectory, "it is a folder", "list it, or name a file in it")
}

/// `denied`, for a link where resolving the path had found none.
pub fn became_a_link() -> Error {
    Error::new(ErrorCode::Denied, "part of the path became a link during the call", "try again")
}

/// `already_exists`, in the words that every backend uses.
pub fn already_exists() -> Error {
    Error::new(ErrorCode::AlreadyExists, "the destination already exists", "choose another name, or remove it first")
}

/// `directory_not_empty`, in the words that every backend uses.
pub fn directory_not_empty() -> Error {
    Error::new(ErrorCode::DirectoryNotEmpty, "the folder is not empty", "remove it recursively, with all that it holds")
}

/// `stale_write`, for a file that is not as a [`ChangeSet`] expects.
pub fn changed_meanwhile() -> Error {
    Error::new(
        ErrorCode::StaleWrite,
        "someone else has changed it since it was read",
        "read it again and redo the change",
    )
}

/// `unsupported`, for a backend that has no `feature`.
pub fn unsupported(feature: &str) -> Error {
    Error::new(ErrorCode::Unsupported, format!("this mount has no {feature}"), "do without, or use another mount")
}
