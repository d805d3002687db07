//! Bashkit's filesystem, as calls to the host.

use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::SystemTime;

use bashkit::{DirEntry, FileSystem, FileSystemExt, FileType, Metadata, Result, async_trait};
use serde_bytes::ByteBuf;

use super::caps;
use super::overhear::Overheard;
use super::trail::Trail;
use crate::wire::{Action, Answer, Call, Entry, Fault, Kind, Report};
use crate::worker::Link;

/// What is known of the command that has just started.
#[derive(Default)]
pub(super) struct Current {
    /// It will run the next file that is read.
    pub(super) reads_script: AtomicBool,
    /// It is `mv -n`, an option that Bashkit takes and ignores.
    pub(super) keeps_existing: AtomicBool,
}

pub(super) struct Files {
    link: Link,
    overheard: Overheard,
    trail: Trail,
    current: Arc<Current>,
    /// Stands in for a time that a backend does not keep. With an old one, `find -mtime +30 -delete` would take all.
    started: SystemTime,
}

fn text(path: &Path) -> io::Result<String> {
    path.to_str().map(str::to_owned).ok_or_else(|| io::Error::new(ErrorKind::InvalidInput, "the name is not UTF-8"))
}

/// In the words that Bashkit's builtins look for, and else in the host's, without the path that they add themselves.
fn as_io(fault: Fault) -> io::Error {
    let path = fault.texts.iter().find(|(name, _)| name == "path").map(|(_, path)| format!("{path}: "));
    let why = path.and_then(|path| fault.message.strip_prefix(&path)).unwrap_or(&fault.message);
    let (kind, words) = match &*fault.code {
        "not_found" => (ErrorKind::NotFound, "not found"),
        "not_a_directory" => (ErrorKind::NotADirectory, "not a directory"),
        "is_a_directory" => (ErrorKind::IsADirectory, "is a directory"),
        "directory_not_empty" => (ErrorKind::DirectoryNotEmpty, "directory not empty"),
        "already_exists" => (ErrorKind::AlreadyExists, "File exists"),
        "denied" | "read_only" => (ErrorKind::PermissionDenied, why),
        "unsupported" => (ErrorKind::Unsupported, why),
        _ => (ErrorKind::Other, why),
    };
    io::Error::new(kind, words)
}

fn unexpected<T>() -> Result<T> {
    Err(io::Error::other("the host gave another kind of answer").into())
}

impl Files {
    pub(super) fn new(link: Link, overheard: Overheard, trail: Trail, current: Arc<Current>) -> Self {
        Self { link, overheard, trail, current, started: SystemTime::now() }
    }

    fn ask(&self, path: &Path, action: Action) -> Result<Answer> {
        if !matches!(action, Action::Stat { .. } | Action::ReadLink) {
            drop(self.trail.take());
        }
        match self.link.exchange(vec![(0, Call::Fs(text(path)?, action))]).pop() {
            Some(reply) => Ok(reply.map_err(as_io)?),
            None => unexpected(),
        }
    }

    fn authorize(&self, spellings: &[PathBuf], writes: bool) -> Result<()> {
        spellings.iter().rev().try_for_each(|path| self.ask(path, Action::Authorize { writes }).map(drop))
    }

    fn change(&self, path: &Path, content: &[u8], action: fn(ByteBuf) -> Action) -> Result<()> {
        if self.overheard.hear(path, content) {
            return Ok(());
        }
        self.authorize(&self.trail.take()(path), true)?;
        self.ask(path, action(content.to_vec().into())).map(drop)
    }

    fn bytes(&self, path: &Path, action: Action) -> Result<Vec<u8>> {
        if let Answer::Bytes(bytes) = self.ask(path, action)? { Ok(bytes.into_vec()) } else { unexpected() }
    }

    fn entry(&self, path: &Path, follow: bool) -> Result<Entry> {
        if let Answer::Entry(entry) = self.ask(path, Action::Stat { follow })? { Ok(entry) } else { unexpected() }
    }

    fn metadata(&self, entry: &Entry) -> Metadata {
        let (file_type, usual_mode) = match entry.kind {
            Kind::File => (FileType::File, 0o644),
            Kind::Directory => (FileType::Directory, 0o755),
            Kind::Link => (FileType::Symlink, 0o777),
            Kind::Special => (FileType::Fifo, 0o644),
        };
        let (mode, modified) = (entry.mode.unwrap_or(usual_mode), entry.modified.unwrap_or(self.started));
        Metadata { file_type, size: entry.size, mode, modified, created: modified }
    }
}

impl FileSystemExt for Files {}

#[async_trait]
impl FileSystem for Files {
    async fn read_file(&self, path: &Path) -> Result<Vec<u8>> {
        let bytes = self.bytes(path, Action::Read((None, None)))?;
        if self.current.reads_script.swap(false, Ordering::Relaxed)
            && let Some(why) = caps::too_many_braces(&String::from_utf8_lossy(&bytes))
        {
            self.link.report(&Report::Capped(why));
        }
        Ok(bytes)
    }

    async fn write_file(&self, path: &Path, content: &[u8]) -> Result<()> {
        self.change(path, content, Action::Write)
    }

    async fn append_file(&self, path: &Path, content: &[u8]) -> Result<()> {
        self.change(path, content, Action::Append)
    }

    async fn mkdir(&self, path: &Path, parents: bool) -> Result<()> {
        self.ask(path, Action::Mkdir { parents }).map(drop)
    }

    async fn remove(&self, path: &Path, recursive: bool) -> Result<()> {
        self.ask(path, Action::Remove { recursive }).map(drop)
    }

    /// Bashkit follows a link itself, and wants it described here.
    async fn stat(&self, path: &Path) -> Result<Metadata> {
        // `sed -i` first looks for a free temporary name, and writes in place if it cannot. Staging is atomic already,
        // and neither a vault nor a policy would take that name.
        let name = path.file_name().and_then(|name| name.to_str()).unwrap_or_default();
        if name.starts_with(".bashkit-") && name.ends_with(".tmp") {
            return Err(io::Error::from(ErrorKind::Unsupported).into());
        } else if Overheard::is_ticket(path) {
            return Ok(self.metadata(&Entry {
                name: name.into(),
                kind: Kind::File,
                size: 0,
                mode: None,
                modified: None,
            }));
        }
        self.entry(path, false).map(|entry| self.metadata(&entry))
    }

    async fn read_dir(&self, path: &Path) -> Result<Vec<DirEntry>> {
        let Answer::Entries(entries) = self.ask(path, Action::List)? else { return unexpected() };
        Ok(entries.into_iter().map(|entry| DirEntry { metadata: self.metadata(&entry), name: entry.name }).collect())
    }

    async fn exists(&self, path: &Path) -> Result<bool> {
        if let Answer::Truth(exists) = self.ask(path, Action::Exists)? { Ok(exists) } else { unexpected() }
    }

    async fn rename(&self, from: &Path, to: &Path) -> Result<()> {
        if self.current.keeps_existing.load(Ordering::Relaxed) && self.entry(to, false).is_ok() {
            return self.entry(from, false).map(drop);
        }
        self.ask(from, Action::Move { to: text(to)?, replace: true }).map(drop)
    }

    async fn copy(&self, from: &Path, to: &Path) -> Result<()> {
        let spellings = self.trail.take();
        self.authorize(&spellings(from), false)?;
        self.authorize(&spellings(to), true)?;
        self.ask(from, Action::Copy { to: text(to)? }).map(drop)
    }

    async fn symlink(&self, target: &Path, link: &Path) -> Result<()> {
        self.ask(link, Action::Symlink { target: text(target)? }).map(drop)
    }

    async fn read_link(&self, path: &Path) -> Result<PathBuf> {
        let text = PathBuf::from(String::from_utf8_lossy(&self.bytes(path, Action::ReadLink)?).into_owned());
        self.trail.add(path, &text);
        Ok(text)
    }

    async fn chmod(&self, path: &Path, mode: u32) -> Result<()> {
        if self.stat(path).await?.mode & 0o7777 == mode & 0o7777 {
            return Ok(());
        }
        // `cp` and `install` do not pass this failure on.
        self.ask(path, Action::Chmod(mode)).map(drop).inspect_err(|_| {
            self.link.report(&Report::Warning(format!("{}: a script cannot change its mode", path.display())));
        })
    }

    /// `touch` sets the time even of a file that it has just made, so refusing would make it useless.
    async fn set_modified_time(&self, path: &Path, _: SystemTime) -> Result<()> {
        if self.entry(path, true)?.modified.is_some() {
            self.link.report(&Report::Warning(format!("{}: a script cannot change its time", path.display())));
        }
        Ok(())
    }
}
