//! The plain values that operations take and give.

use std::fmt;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::SystemTime;

/// One identity among concurrent callers, unique in the process.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct ExecId(pub(crate) u64);

/// Who an [`Access`](crate::Access) acts for.
#[derive(Clone, Debug)]
pub struct Caller {
    id: ExecId,
    name: Arc<str>,
    /// Its position in each fork above it, from 1.
    arm: Arc<[usize]>,
    pub(crate) message: Option<Arc<str>>,
}

impl Caller {
    pub(crate) fn new(name: Arc<str>, arm: Arc<[usize]>) -> Self {
        static NEXT: AtomicU64 = AtomicU64::new(1);
        Self { id: ExecId(NEXT.fetch_add(1, Ordering::Relaxed)), name, arm, message: None }
    }

    pub(crate) fn child(&self, position: usize) -> Self {
        Self::new(Arc::clone(&self.name), self.arm.iter().copied().chain([position]).collect())
    }

    pub(crate) fn arm(&self) -> &[usize] {
        &self.arm
    }

    /// Its identity. Each forked child has its own.
    pub fn id(&self) -> ExecId {
        self.id
    }

    /// The name that the access was acquired under, which forked children share.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// Why it makes its changes, if it has [said](crate::Access::explain).
    #[doc(hidden)]
    pub fn message(&self) -> Option<&str> {
        self.message.as_deref()
    }
}

/// The name, and for a forked child its place, which is the same on every run.
impl fmt::Display for Caller {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let arm = self.arm.iter().map(usize::to_string).collect::<Vec<_>>().join(".");
        if arm.is_empty() { f.write_str(&self.name) } else { write!(f, "{} (arm {arm})", self.name) }
    }
}

/// The seven kinds of file that POSIX knows.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum FileType {
    /// A regular file.
    File,
    /// A folder.
    Directory,
    /// A symbolic link.
    Symlink,
    /// A named pipe.
    Fifo,
    /// A socket.
    Socket,
    /// A block device.
    BlockDevice,
    /// A character device.
    CharDevice,
}

/// What is known of an entry. Whatever its backend does not track is `None`.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Stat {
    /// Its kind.
    pub kind: FileType,
    /// Its length in bytes.
    pub size: u64,
    /// Its permission bits.
    pub mode: Option<u32>,
    /// When it was last written.
    pub modified: Option<SystemTime>,
    /// When it was made.
    pub created: Option<SystemTime>,
    /// When it was last read.
    pub accessed: Option<SystemTime>,
    /// What only a real disk knows of it.
    #[doc(hidden)]
    pub on_disk: Option<OnDisk>,
    /// When a staged view wrote it. It has no `modified` time then, since its backend will give it another.
    #[doc(hidden)]
    pub staged_at: Option<SystemTime>,
}

/// The facts of an entry that lies on a real disk, which `ls -l`, `du` and `tar` show.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct OnDisk {
    /// The volume that it lies on.
    pub device: u64,
    /// Its number on that volume.
    pub inode: u64,
    /// How many names it has.
    pub links: u64,
    /// The id of its owner.
    pub user: u32,
    /// The id of its group.
    pub group: u32,
    /// The room that it takes, in units of 512 bytes.
    pub blocks: u64,
}

impl Stat {
    /// With no mode and no times.
    pub fn new(kind: FileType, size: u64) -> Self {
        Self { kind, size, mode: None, modified: None, created: None, accessed: None, on_disk: None, staged_at: None }
    }
}

/// One entry of a folder. A link is described, not followed.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct DirEntry {
    /// Its name.
    pub name: String,
    /// What is known of it.
    pub stat: Stat,
}

impl DirEntry {
    /// An entry of this name.
    pub fn new(name: impl Into<String>, stat: Stat) -> Self {
        Self { name: name.into(), stat }
    }
}

/// A folder's entries, sorted bytewise by name.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Listing {
    /// The entries.
    pub entries: Vec<DirEntry>,
    /// How many the policy left out.
    pub denied: usize,
}

/// What a glob or a search found.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Found {
    /// Each path with its kind. A folder comes just before what it holds.
    pub entries: Vec<(String, FileType)>,
    /// How many files and folders the policy left out.
    pub denied: usize,
    /// How many folders could not be read.
    pub unreadable: usize,
}

/// What a search does with an entry that it meets.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Step {
    /// Leaves it out, with all that it holds.
    Skip,
    /// Leaves it out, but looks inside it.
    Enter,
    /// Includes it, and looks inside it.
    Take,
    /// Includes it, without looking inside it.
    TakeOnly,
}

impl Step {
    /// The step that includes the entry if `takes`, and looks inside it if `enters`.
    pub fn new(takes: bool, enters: bool) -> Self {
        [[Self::Skip, Self::Enter], [Self::TakeOnly, Self::Take]][usize::from(takes)][usize::from(enters)]
    }

    /// Whether the entry is included.
    pub fn takes(self) -> bool {
        matches!(self, Self::Take | Self::TakeOnly)
    }

    /// Whether a folder is looked inside.
    pub fn enters(self) -> bool {
        matches!(self, Self::Take | Self::Enter)
    }
}

/// What a read-modify-write makes of a file.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Update {
    /// Leaves it as it is.
    Keep,
    /// Makes it hold these bytes.
    Write(Vec<u8>),
    /// Removes it, if it exists.
    Remove,
}

/// What a read-modify-write does to a file, for a backend that keeps a history.
#[derive(Clone, Copy, Debug)]
#[doc(hidden)]
pub enum Amendment<'a> {
    /// It adds these bytes, as [`append_text`](crate::append_text) does.
    Append(&'a [u8]),
    /// It adds these bytes, as [`append_on_new_line`](crate::append_on_new_line) does.
    AppendOnNewLine(&'a [u8]),
    /// It replaces parts of the text.
    Edit,
}

/// What a write could not keep of the file that it replaced.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Written {
    /// The file had other hard links, which keep the old bytes.
    pub parted_links: bool,
    /// The file now belongs to this process's user, who may not give it away.
    pub owner_changed: bool,
}
