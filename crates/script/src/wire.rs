//! What the host and its worker say to each other, each message after its length.

use std::io::{self, Read, Write};
use std::time::SystemTime;

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_bytes::ByteBuf;
use soulfs_shell::Sources;

use crate::Language;

/// The worker's exit status when it has grown past its limit.
pub(crate) const OUT_OF_MEMORY: i32 = 3;

/// The host's first message. Each later one answers a [`WorkerReport::Calls`] or a [`WorkerReport::Shell`].
#[derive(Serialize, Deserialize)]
pub(crate) struct StartMessage {
    pub(crate) language: Language,
    pub(crate) source: String,
    pub(crate) name: String,
    pub(crate) args: Vec<(String, String)>,
    pub(crate) input: ByteBuf,
    pub(crate) directory: String,
    pub(crate) scheme: Option<(String, String)>,
    /// The host's `TZ`, since the worker has no environment.
    pub(crate) time_zone: Option<String>,
    pub(crate) memory: usize,
}

#[derive(Serialize, Deserialize)]
pub(crate) enum WorkerReport {
    Stdout(ByteBuf),
    Stderr(ByteBuf),
    /// Lua's calls: at most one for each arm. The script itself is arm 0.
    Calls(Vec<(usize, LuaCall)>),
    /// One of the shell's calls, on this path.
    Shell(String, ShellCall),
    /// The read that the shell was just refused was on the way to a change.
    GaveUpChange,
    Ended(Result<u8, ScriptFailure>),
}

#[derive(Serialize, Deserialize)]
pub(crate) enum ScriptFailure {
    Script(String),
    Limit(String),
    /// Names what the shell does not have.
    Unsupported(String),
    /// A file error that the script did not catch.
    File(Fault),
}

/// What one arm of a Lua script asks of the host.
#[derive(Serialize, Deserialize)]
pub(crate) enum LuaCall {
    /// Answered with the number of the first new arm.
    Fork(usize),
    Join,
    Fs(String, FileAction),
    Store(String, StoreAction),
}

/// The first line and the last, as the script gave them.
pub(crate) type LineSpan = (Option<usize>, Option<usize>);

#[derive(Serialize, Deserialize)]
pub(crate) enum FileAction {
    Read(LineSpan),
    ReadNumbered(LineSpan),
    Write(ByteBuf),
    Append(ByteBuf),
    /// In the file's own encoding.
    AppendText(String),
    Replace {
        old: String,
        new: String,
    },
    Remove {
        recursive: bool,
    },
    Exists,
    Stat,
    List,
    Glob,
    Grep {
        pattern: String,
        literal: bool,
        ignore_case: bool,
    },
    Mkdir,
    Move {
        to: String,
        replace: bool,
    },
    Copy {
        to: String,
    },
}

#[derive(Serialize, Deserialize)]
pub(crate) enum StoreAction {
    Read(LineSpan),
    ReadNumbered(LineSpan),
    Write(ByteBuf),
    Append(ByteBuf),
    Replace { old: String, new: String },
    Delete,
    Glob,
    Exists,
}

pub(crate) type HostReply = Result<HostAnswer, Fault>;

#[derive(Serialize, Deserialize)]
pub(crate) enum HostAnswer {
    Done,
    Arm(usize),
    Truth(bool),
    Bytes(ByteBuf),
    Paths(Vec<String>),
    Entry(LuaEntry),
    Entries(Vec<LuaEntry>),
    /// Each with its path, its line's number and its text.
    Matches(Vec<(String, u64, String)>),
}

/// A file or a folder, as `fs.stat` and `fs.list` show it.
#[derive(Serialize, Deserialize)]
pub(crate) struct LuaEntry {
    pub(crate) name: String,
    pub(crate) kind: EntryKind,
    pub(crate) size: u64,
    /// Never before 1970, which cannot be sent.
    pub(crate) modified: Option<SystemTime>,
}

#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
pub(crate) enum EntryKind {
    File,
    Directory,
    Link,
    Special,
}

/// An error that a script may catch.
#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct Fault {
    pub(crate) code: String,
    pub(crate) message: String,
    pub(crate) hint: String,
    pub(crate) texts: Vec<(String, String)>,
    pub(crate) numbers: Vec<(String, u64)>,
}

/// A method of the shell's `Host`.
#[derive(Serialize, Deserialize)]
pub(crate) enum ShellCall {
    /// `umask` gives the mode of an entry that has none of its own yet.
    Stat {
        follow: bool,
        umask: u32,
    },
    List {
        umask: u32,
    },
    Read,
    ReadLink,
    RealPath,
    IsMounted,
    /// Its path is the user's name.
    UserId,
    Write(ByteBuf, Sources),
    Append(ByteBuf, Sources),
    MakeFolder,
    Remove {
        recursive: bool,
    },
    Rename {
        to: String,
    },
    Copy {
        to: String,
    },
    SetMode(u32),
    SetModified(SystemTime),
}

impl ShellCall {
    pub(crate) fn is_change(&self) -> bool {
        use ShellCall::{IsMounted, List, Read, ReadLink, RealPath, Stat, UserId};
        !matches!(self, Stat { .. } | List { .. } | Read | ReadLink | RealPath | IsMounted | UserId)
    }
}

#[derive(Serialize, Deserialize)]
pub(crate) enum ShellAnswer {
    Done,
    UserId(Option<u32>),
    Text(String),
    Bytes(ByteBuf),
    Stat(soulfs_shell::Stat),
    Entries(Vec<soulfs_shell::FolderEntry>),
}

pub(crate) fn send(mut to: impl Write, message: &impl Serialize) -> io::Result<()> {
    let mut frame = postcard::to_extend(message, vec![0; 8]).map_err(io::Error::other)?;
    let length = frame.len() as u64 - 8;
    frame[..8].copy_from_slice(&length.to_le_bytes());
    to.write_all(&frame)
}

pub(crate) fn receive<T: DeserializeOwned>(mut from: impl Read) -> io::Result<T> {
    let (mut length, mut frame) = ([0; 8], Vec::new());
    from.read_exact(&mut length)?;
    let length = u64::from_le_bytes(length);
    frame.try_reserve_exact(length as usize).map_err(io::Error::other)?;
    if from.take(length).read_to_end(&mut frame)? as u64 != length {
        return Err(io::ErrorKind::UnexpectedEof.into());
    }
    postcard::from_bytes(&frame).map_err(io::Error::other)
}
