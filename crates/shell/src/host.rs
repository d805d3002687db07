//! What the shell needs from whoever runs it: files, and somewhere to print.

use std::fmt;
use std::time::SystemTime;

use serde::{Deserialize, Serialize};

use crate::Sources;

/// The result of a file operation.
pub type FileResult<T> = Result<T, FileError>;

/// The files that a script may use. Each path is absolute, and has no `.`, `..` or empty segment.
///
/// The shell checks what the kernel would check before it asks for a change, so a host may be more lenient than the
/// kernel: it may make missing parents, for example.
pub trait Host {
    /// Describes an entry. A link at the end of the path is followed only if `follow`.
    fn stat(&mut self, path: &str, follow: bool) -> FileResult<Stat>;
    /// Lists a folder in any order, describing links and not what they lead to.
    fn list(&mut self, path: &str) -> FileResult<Vec<FolderEntry>>;
    /// Reads a whole file. The reads that succeed are numbered from 0, and [`Sources`] holds those numbers.
    fn read(&mut self, path: &str) -> FileResult<Vec<u8>>;
    /// Gives the text of a link.
    fn read_link(&mut self, path: &str) -> FileResult<String>;
    /// Gives the one path that all spellings of an entry share, with links followed. The entry need not exist.
    fn real_path(&mut self, path: &str) -> FileResult<String>;
    /// Creates or replaces a file.
    fn write(&mut self, path: &str, bytes: &[u8], made_from: &Sources) -> FileResult<()>;
    /// Adds to the end of a file.
    fn append(&mut self, path: &str, bytes: &[u8], made_from: &Sources) -> FileResult<()>;
    /// Makes a folder.
    fn make_folder(&mut self, path: &str) -> FileResult<()>;
    /// Removes a file or an empty folder, or if `recursive` any folder.
    fn remove(&mut self, path: &str, recursive: bool) -> FileResult<()>;
    /// Moves a file or a folder. A file takes the place of a file that is there.
    fn rename(&mut self, from: &str, to: &str) -> FileResult<()>;
    /// Copies a file's bytes. A new file also gets its mode.
    fn copy(&mut self, from: &str, to: &str) -> FileResult<()>;
    /// Sets an entry's permission bits.
    fn set_mode(&mut self, path: &str, mode: u32) -> FileResult<()>;
    /// Sets when an entry was last written.
    fn set_modified(&mut self, path: &str, time: SystemTime) -> FileResult<()>;
    /// Says that the call which was just [refused](FileError::Refused) was on the way to a change, which ends the run.
    fn give_up_change(&mut self);
    /// Whether the script may look at `path` at all. Asking is not on record, as a refused look would be.
    fn is_mounted(&mut self, path: &str) -> bool;
    /// The id of the user with this name. The shell's own process is kept from the list of users.
    fn user_id(&mut self, name: &str) -> Option<u32>;
    /// Takes a part of the script's output.
    fn print(&mut self, channel: Channel, bytes: &[u8]);
}

/// One of the script's two outputs.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Channel {
    /// Standard output.
    Output,
    /// Standard error.
    Errors,
}

/// What kind of entry a path names.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Kind {
    /// A regular file.
    File,
    /// A folder.
    Folder,
    /// A symbolic link.
    Link,
    /// A named pipe, a socket or a device.
    Special,
}

/// What is known of an entry.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Stat {
    /// Its kind.
    pub kind: Kind,
    /// Its length in bytes.
    pub size: u64,
    /// Its permission bits. Where none are kept, those that a new entry would get.
    pub mode: u32,
    /// When it was last written, if that is kept.
    pub modified: Option<SystemTime>,
    /// The name of its owner, if they have one. Where none is kept, that of whoever runs the script.
    pub user_name: Option<String>,
    /// The same for its group.
    pub group_name: Option<String>,
    /// What only a real disk knows. `None` for a note, and for an entry that the run has made or changed.
    pub on_disk: Option<OnDisk>,
}

impl Stat {
    pub(crate) fn is_folder(&self) -> bool {
        self.kind == Kind::Folder
    }
}

/// The facts of an entry that lies on a real disk.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct OnDisk {
    /// Its device and its inode.
    pub id: (u64, u64),
    /// How many names it has.
    pub links: u64,
    /// The id of its owner.
    pub user: u32,
    /// The id of its group.
    pub group: u32,
    /// The room that it takes, in units of 512 bytes.
    pub blocks: u64,
}

/// One entry of a folder.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct FolderEntry {
    /// Its name.
    pub name: String,
    /// What is known of it.
    pub stat: Stat,
}

/// Why a file operation failed. It is shown in the C library's words.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum FileError {
    /// `ENOENT`.
    NotFound,
    /// `ENOTDIR`.
    NotAFolder,
    /// `EISDIR`.
    IsAFolder,
    /// `ENOTEMPTY`.
    NotEmpty,
    /// `EEXIST`.
    Exists,
    /// `EINVAL`.
    Invalid,
    /// `ENAMETOOLONG`.
    NameTooLong,
    /// The place keeps no modes or no times.
    NotKept,
    /// soulfs itself refused, in these words. The refusal is on record, so the run cannot pass it off as success.
    Refused(String),
}

impl fmt::Display for FileError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::NotFound => "No such file or directory",
            Self::NotAFolder => "Not a directory",
            Self::IsAFolder => "Is a directory",
            Self::NotEmpty => "Directory not empty",
            Self::Exists => "File exists",
            Self::Invalid => "Invalid argument",
            Self::NameTooLong => "File name too long",
            Self::NotKept => "Operation not supported",
            Self::Refused(why) => why,
        })
    }
}
