//! What is at one path: a file, a link or a folder, with its mode.

use std::fs::{self, File, Metadata};
use std::hash::{DefaultHasher, Hash, Hasher};
use std::io::{self, Read};
use std::os::unix::ffi::OsStringExt;
use std::os::unix::fs::MetadataExt;
use std::path::Path;

use rusqlite::types::{Assign, FromSql, FromSqlError, FromSqlResult, ToSql, ValueRef};
use rustix::fs::{FileType, Stat};
use rustix::fs::{Mode, OFlags};
use soulfs_vault::Revision;
use soulfs_vault::limits::NOTE_BYTES;

use crate::clock::{self, Nanos, SECOND};

/// A larger file is not saved. Patches go no further, and memory stays small.
pub(crate) const FILE_BYTES: u64 = NOTE_BYTES as u64;
const KIND_BITS: u32 = 0o170_000;
const FILE: u32 = 0o100_000;
const FOLDER: u32 = 0o040_000;
/// A link's own mode means nothing, and differs between systems.
const LINK: u32 = 0o120_777;

/// One version of what is at a path.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Entry {
    /// As `stat` gives it, with the kind.
    mode: u32,
    pub(crate) content: Content,
}

/// The kinds of entry that a history holds.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum EntryKind {
    /// A regular file.
    File,
    /// A symbolic link.
    Link,
    /// A folder.
    Folder,
}

/// A file's bytes, or where a link leads.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Content {
    /// A folder has none.
    None,
    Saved(Revision),
    /// It was too large or could not be read. The number tells its versions apart.
    Unsaved(i64),
}

impl Entry {
    pub(crate) fn new(meta: &Metadata, content: Content) -> Self {
        Self { mode: if meta.is_symlink() { LINK } else { meta.mode() }, content }
    }

    pub(crate) fn unsaved(meta: &Metadata) -> Self {
        Self::new(meta, Content::Unsaved(hash_of((meta.size(), meta.mtime(), meta.mtime_nsec(), meta.ino()))))
    }

    /// Whether it is a file, a link or a folder.
    pub fn kind(&self) -> EntryKind {
        match self.mode & KIND_BITS {
            FILE => EntryKind::File,
            FOLDER => EntryKind::Folder,
            _ => EntryKind::Link,
        }
    }

    /// Its permissions, such as `0o644`.
    pub fn permissions(&self) -> u32 {
        self.mode & !KIND_BITS
    }

    /// The hash of its bytes, if they are saved.
    pub fn revision(&self) -> Option<Revision> {
        match self.content {
            Content::Saved(revision) => Some(revision),
            Content::None | Content::Unsaved(_) => None,
        }
    }

    /// The same, unless it has none. One empty file says nothing about another.
    pub(crate) fn telling_revision(&self) -> Option<Revision> {
        self.revision().filter(|revision| *revision != Revision::of(b""))
    }

    /// Whether it has bytes that the history does not.
    pub fn is_unsaved(&self) -> bool {
        matches!(self.content, Content::Unsaved(_))
    }

    pub(crate) fn is_folder(&self) -> bool {
        self.kind() == EntryKind::Folder
    }

    /// A folder as `mkdir` usually makes it.
    pub(crate) const NEW_FOLDER: Self = Self { mode: FOLDER | 0o755, content: Content::None };

    /// The mode in four bytes, and then the hash, the number of an unsaved version, or nothing.
    pub(crate) fn to_bytes(self) -> Vec<u8> {
        let mut bytes = self.mode.to_be_bytes().to_vec();
        match self.content {
            Content::None => {}
            Content::Saved(revision) => bytes.extend(revision.digest()),
            Content::Unsaved(number) => bytes.extend(number.to_be_bytes()),
        }
        bytes
    }

    pub(crate) fn with_content(self, content: Content) -> Self {
        Self { content, ..self }
    }
}

impl ToSql for Entry {
    fn to_sql(&self, place: Assign) -> rusqlite::Result<()> {
        self.to_bytes().to_sql(place)
    }
}

impl FromSql for Entry {
    fn column_result(value: ValueRef<'_>) -> FromSqlResult<Self> {
        let (mode, rest) = value.as_blob()?.split_first_chunk().ok_or(FromSqlError::InvalidType)?;
        let content = match (rest.try_into(), rest.try_into()) {
            (Ok(digest), _) => Content::Saved(Revision::from_digest(digest)),
            (_, Ok(number)) => Content::Unsaved(i64::from_be_bytes(number)),
            _ => Content::None,
        };
        Ok(Self { mode: u32::from_be_bytes(*mode), content })
    }
}

/// If another release hashes differently, each file is only read once more.
pub(crate) fn hash_of(value: impl Hash) -> i64 {
    let mut hasher = DefaultHasher::new();
    value.hash(&mut hasher);
    hasher.finish().cast_signed()
}

/// Whether a history can hold it. A socket, a pipe or a device has no bytes to save.
pub(crate) fn is_ordinary(meta: &Metadata) -> bool {
    meta.is_file() || meta.is_dir() || meta.is_symlink()
}

/// When it was last changed in any way. Unlike the time of modification, no program can set this.
pub(crate) fn changed_at(meta: &Metadata) -> Nanos {
    clock::of_parts(meta.ctime(), meta.ctime_nsec())
}

/// When the entry at `path` was made, if its volume tells.
pub(crate) fn born_at(path: &Path, meta: &Metadata) -> Option<Nanos> {
    meta.created().ok().or_else(|| soulfs_platform::birth_time(path)).map(clock::of)
}

/// What stays the same when an entry is renamed.
#[derive(Clone, Copy)]
pub(crate) struct Identity {
    /// No other entry has it. An inode's number alone would not do, since the next new file may get that.
    pub(crate) number: i64,
    /// It was there by this time, under some name.
    pub(crate) born: Nanos,
}

impl Identity {
    pub(crate) fn of(path: &Path, meta: &Metadata) -> Self {
        let born = born_at(path, meta).unwrap_or_else(|| clock::of_parts(meta.mtime(), meta.mtime_nsec()));
        Self { number: hash_of((meta.ino(), born)), born }
    }
}

/// A number that changes whenever the entry does. What a folder holds is no part of that.
pub(crate) fn stamp(meta: &Metadata) -> i64 {
    let contents = [changed_at(meta), meta.mtime(), meta.mtime_nsec(), meta.size().cast_signed()];
    stamp_of_fields(meta.mode(), meta.ino(), (!meta.is_dir()).then_some(contents))
}

/// The same [`stamp`], from the system's own record.
#[allow(clippy::unnecessary_cast, reason = "the fields' types differ between systems")]
pub(crate) fn stamp_of_stat(stat: &Stat) -> i64 {
    let changed_at = clock::of_parts(stat.st_ctime as i64, stat.st_ctime_nsec as i64);
    let contents = [changed_at, stat.st_mtime as i64, stat.st_mtime_nsec as i64, stat.st_size as i64];
    let is_folder = FileType::from_raw_mode(stat.st_mode) == FileType::Directory;
    stamp_of_fields(stat.st_mode as u32, stat.st_ino as u64, (!is_folder).then_some(contents))
}

fn stamp_of_fields(mode: u32, inode: u64, contents: Option<[i64; 4]>) -> i64 {
    let [changed_at, seconds, nanoseconds, size] = contents.unwrap_or_default();
    hash_of([mode.into(), inode.cast_signed(), changed_at, seconds, nanoseconds, size])
}

/// Its [`stamp`], unless another change could still leave it the same. `looked_at` is from before `meta` was read.
pub(crate) fn settled_stamp(meta: &Metadata, looked_at: Nanos) -> Option<i64> {
    // A volume that keeps no fractions may count in steps of two seconds.
    let tick = if meta.ctime_nsec() == 0 { 2 * SECOND } else { clock::TICK };
    (meta.is_dir() || changed_at(meta).saturating_add(tick) < looked_at).then(|| stamp(meta))
}

/// What is at `path`, if anything, without following a link there.
pub(crate) fn metadata(path: &Path) -> io::Result<Option<Metadata>> {
    match fs::symlink_metadata(path) {
        Err(cause) if is_absence(&cause) => Ok(None),
        meta => meta.map(Some),
    }
}

pub(crate) fn is_absence(cause: &io::Error) -> bool {
    matches!(cause.kind(), io::ErrorKind::NotFound | io::ErrorKind::NotADirectory | io::ErrorKind::InvalidFilename)
}

/// The bytes of the file or the link at `path`. `None` if they are too many, or cannot be read.
pub(crate) fn read_bytes(path: &Path, meta: &Metadata) -> Option<Vec<u8>> {
    if meta.is_symlink() {
        return Some(fs::read_link(path).ok()?.into_os_string().into_vec());
    }
    if meta.size() > FILE_BYTES {
        return None;
    }
    // It may have become a pipe or a link meanwhile.
    let flags = OFlags::RDONLY | OFlags::NOFOLLOW | OFlags::NONBLOCK | OFlags::CLOEXEC;
    let file = File::from(rustix::fs::open(path, flags, Mode::empty()).ok()?);
    let mut bytes = Vec::with_capacity(meta.size() as usize + 1);
    file.take(FILE_BYTES + 1).read_to_end(&mut bytes).ok()?;
    (bytes.len() as u64 <= FILE_BYTES).then_some(bytes)
}
