//! Looking at one file that may be a note, without following a link or blocking on a pipe.

use std::fs::{self, File, Metadata};
use std::io::{self, Read};
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime, UNIX_EPOCH};

use rustix::fs::{Mode, OFlags};
use rustix::io::Errno;
use soulfs_vault::Revision;
use soulfs_vault::limits::NOTE_BYTES;
use soulfs_vault::storage::{Content, FileState, Obstacle};

use super::if_present;

/// How a file that may be a note is opened.
pub(super) const FLAGS: OFlags =
    OFlags::RDONLY.union(OFlags::NOFOLLOW).union(OFlags::NONBLOCK).union(OFlags::NOCTTY).union(OFlags::CLOEXEC);

/// What one look at a path saw.
pub(crate) struct SeenFile {
    pub(crate) found: FileState,
    pub(crate) file: PathBuf,
    pub(crate) meta: Option<Metadata>,
    bytes: Vec<u8>,
}

impl SeenFile {
    pub(crate) fn missing(file: PathBuf) -> Self {
        Self { found: FileState::Missing, file, meta: None, bytes: Vec::new() }
    }

    pub(crate) fn bytes(&self) -> &[u8] {
        &self.bytes
    }

    pub(crate) fn is_empty_file(&self) -> bool {
        self.found.revision().is_some() && self.bytes.is_empty()
    }

    /// Whether it is empty or all zeros, as a file whose bytes never reached the disk is.
    pub(crate) fn is_blank_file(&self) -> bool {
        self.found.revision().is_some() && self.bytes.iter().all(|&byte| byte == 0)
    }

    pub(crate) fn into_content(self) -> Option<Content<'static>> {
        self.found.revision().map(|revision| Content { bytes: self.bytes.into(), revision })
    }

    /// Whether the file, or the folder that it is missing from, changed within `span`.
    pub(crate) fn changed_within(&self, span: Duration) -> bool {
        let folder = || self.file.ancestors().skip(1).find_map(|dir| fs::metadata(dir).ok());
        let changed = self.meta.clone().or_else(folder).as_ref().and_then(changed_at);
        changed.and_then(|time| time.elapsed().ok()).is_some_and(|age| age < span)
    }
}

/// Reads and hashes `file`. A folder counts as missing: it is no note, though it may hold some.
pub(crate) fn look_at(file: &Path) -> io::Result<SeenFile> {
    let unusable = |why| Ok(SeenFile { found: FileState::Unusable(why), ..SeenFile::missing(file.to_owned()) });
    let opened = match rustix::fs::open(file, FLAGS, Mode::empty()) {
        Err(Errno::LOOP | Errno::NXIO | Errno::OPNOTSUPP) => return unusable(Obstacle::NotAFile),
        Err(Errno::ACCESS) => return unusable(Obstacle::Unreadable),
        other => if_present(other.map(File::from).map_err(io::Error::from))?,
    };
    let Some(opened) = opened else { return Ok(SeenFile::missing(file.to_owned())) };
    let meta = opened.metadata()?;
    if meta.is_dir() {
        return Ok(SeenFile { meta: Some(meta), ..SeenFile::missing(file.to_owned()) });
    } else if !meta.is_file() {
        return unusable(Obstacle::NotAFile);
    } else if meta.len() > NOTE_BYTES as u64 {
        return unusable(Obstacle::TooLarge);
    }
    // With room for a byte more, a read that gives just the file's length has reached its end.
    let mut bytes = vec![0; meta.len() as usize + 1];
    let length = (&opened).read(&mut bytes)?;
    bytes.truncate(length);
    if length as u64 != meta.len() {
        opened.take(NOTE_BYTES as u64 + 1).read_to_end(&mut bytes)?;
    }
    if bytes.len() > NOTE_BYTES {
        return unusable(Obstacle::TooLarge);
    }
    Ok(SeenFile { found: FileState::File(Revision::of(&bytes)), file: file.to_owned(), meta: Some(meta), bytes })
}

/// The revision and size of a file that is too large to hold.
pub fn hash_in_parts(file: &Path) -> io::Result<(Revision, u64)> {
    const PART: usize = 1 << 20;
    let (file, mut size) = (File::from(rustix::fs::open(file, FLAGS, Mode::empty())?), 0);
    let parts = std::iter::from_fn(|| {
        let mut part = Vec::with_capacity(PART);
        let read = (&file).take(PART as u64).read_to_end(&mut part);
        size += part.len() as u64;
        read.map(|length| (length > 0).then_some(part)).transpose()
    });
    Revision::of_parts(parts).map(|revision| (revision, size))
}

/// A file's inode, size and times. While these stay the same, so do its bytes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct FileStamp(pub(crate) [u8; 32]);

impl FileStamp {
    pub(crate) fn of(meta: &Metadata) -> Self {
        Self::new(meta.ino(), meta.len(), [(meta.mtime(), meta.mtime_nsec()), (meta.ctime(), meta.ctime_nsec())])
    }

    /// The types of these fields differ from system to system.
    pub(crate) fn of_stat(stat: &rustix::fs::Stat) -> Self {
        let times = [(stat.st_mtime as _, stat.st_mtime_nsec as _), (stat.st_ctime as _, stat.st_ctime_nsec as _)];
        Self::new(stat.st_ino as _, stat.st_size as _, times)
    }

    fn new(inode: u64, length: u64, times: [(i64, i64); 2]) -> Self {
        let times = times.map(|(seconds, nanos)| seconds.wrapping_mul(1_000_000_000).wrapping_add(nanos) as u64);
        let mut stamp = [0; 32];
        for (slot, field) in stamp.chunks_exact_mut(8).zip([inode, length, times[0], times[1]]) {
            slot.copy_from_slice(&field.to_le_bytes());
        }
        Self(stamp)
    }

    /// The stamp of a file that was read after `started`, unless another edit could fall in the same clock tick.
    pub(crate) fn if_settled(meta: &Metadata, started: SystemTime) -> Option<Self> {
        let tick = if meta.ctime_nsec() == 0 { Duration::from_secs(3) } else { Duration::from_millis(50) };
        (changed_at(meta)? + tick < started).then(|| Self::of(meta))
    }
}

/// When a file's bytes or metadata last changed.
fn changed_at(meta: &Metadata) -> Option<SystemTime> {
    UNIX_EPOCH.checked_add(Duration::new(meta.ctime().try_into().ok()?, meta.ctime_nsec().try_into().ok()?))
}
