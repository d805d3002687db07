//! An open folder, and what can be done to one name in it without following a link.

use std::fs::{File, Permissions};
use std::io;
use std::os::fd::{AsFd, BorrowedFd};
use std::os::unix::fs::PermissionsExt;
use std::time::{Duration, SystemTime};

use cap_fs_ext::DirExt;
use cap_std::fs::{Dir, FileTypeExt, Metadata, MetadataExt};
use rustix::fs::{AtFlags, Mode, OFlags, Timespec, Timestamps, UTIME_OMIT};
use rustix::io::Errno;
use soulfs_vfs::backend::{self, if_found};
use soulfs_vfs::{Error, ErrorCode, FileLock, FileType, OnDisk, Result, Stat, cancel};

const LOCK_PATIENCE: Duration = Duration::from_secs(20);
pub(crate) const READ: OFlags =
    OFlags::RDONLY.union(OFlags::NOFOLLOW).union(OFlags::NONBLOCK).union(OFlags::NOCTTY).union(OFlags::CLOEXEC);

/// Gives an operating system failure its soulfs name.
pub(crate) trait Named<T> {
    fn named(self) -> Result<T>;
}

impl<T, E: Into<io::Error>> Named<T> for Result<T, E> {
    fn named(self) -> Result<T> {
        self.map_err(|cause| {
            let cause = cause.into();
            let new = |code, hint| Error::new(code, cause.to_string(), hint);
            match Errno::from_io_error(&cause) {
                Some(Errno::NOENT) => backend::not_found(),
                Some(Errno::NOTDIR) => backend::not_a_directory(),
                Some(Errno::ISDIR) => backend::is_a_directory(),
                Some(Errno::EXIST) => backend::already_exists(),
                Some(Errno::NOTEMPTY) => backend::directory_not_empty(),
                Some(Errno::LOOP) => backend::became_a_link(),
                Some(Errno::XDEV) => backend::unsupported("move between volumes"),
                Some(Errno::NAMETOOLONG | Errno::ILSEQ) => {
                    new(ErrorCode::InvalidPath, "choose a shorter, plainer name")
                }
                Some(Errno::ACCESS | Errno::PERM) => new(ErrorCode::Denied, "check the owner and the permissions"),
                _ => Error::io("use it", &cause),
            }
        })
    }
}

pub(crate) fn sync(file: &File) -> Result<()> {
    soulfs_vfs::sync(file, rustix::fs::fsync).named()
}

/// Syncs a folder in which an entry has just been `changed`. That has happened, so a failure must not say otherwise.
pub(crate) fn sync_after(changed: &str, folder: &File) -> Result<()> {
    sync(folder).map_err(|error| {
        let message = format!("it was {changed}, but that may not be on the disk yet: {}", error.message());
        Error::new(ErrorCode::OutcomeUnknown, message, "check the disk, and look at it before doing that again")
    })
}

pub(crate) enum Folder<'r> {
    Root(&'r Dir),
    Below(Dir),
}

impl<'r> Folder<'r> {
    /// Opens the folder at `path` below `root`. With `create`, it makes those that are missing, durably.
    pub(crate) fn open(root: &'r Dir, path: &str, create: bool) -> Result<Self> {
        path.split_terminator('/').try_fold(Self::Root(root), |folder, name| {
            let opened = match folder.dir().open_dir_nofollow(name) {
                Err(cause) if create && cause.kind() == io::ErrorKind::NotFound => {
                    cancel::commit()?;
                    match folder.dir().create_dir(name) {
                        Err(raced) if raced.kind() == io::ErrorKind::AlreadyExists => {}
                        made => made.named()?,
                    }
                    sync(&folder.reopen()?)?;
                    folder.dir().open_dir_nofollow(name)
                }
                opened => opened,
            };
            opened.named().map(Self::Below)
        })
    }

    pub(crate) fn dir(&self) -> &Dir {
        match self {
            Self::Root(dir) => dir,
            Self::Below(dir) => dir,
        }
    }

    pub(crate) fn fd(&self) -> BorrowedFd<'_> {
        self.dir().as_fd()
    }

    /// Opens the folder again, since cap-std's own descriptor can be neither locked, synced nor listed.
    pub(crate) fn reopen(&self) -> Result<File> {
        rustix::fs::openat(self.fd(), ".", READ | OFlags::DIRECTORY, Mode::empty()).named().map(File::from)
    }

    /// The names in the folder, as it has stored them.
    pub(crate) fn names(&self) -> Result<impl Iterator<Item = String> + use<>> {
        Ok(self.dir().entries().named()?.flatten().filter_map(|entry| entry.file_name().into_string().ok()))
    }

    /// Keeps other soulfs processes from changing the folder's files. Locking a file would not do: replacing it
    /// leaves the lock on the old one.
    pub(crate) fn lock(&self) -> Result<FileLock> {
        let lock = FileLock::take(self.reopen()?, true, LOCK_PATIENCE).named()?.ok_or_else(|| {
            Error::new(ErrorCode::Busy, "another process is holding the lock on its folder", "try again")
        })?;
        // The lock is taken only to make a change.
        cancel::commit()?;
        Ok(lock)
    }

    pub(crate) fn metadata(&self, name: &str) -> Result<Option<Metadata>> {
        if_found(self.dir().symlink_metadata(if name.is_empty() { "." } else { name }).named())
    }

    /// Sets the mode of `name` through a descriptor, since changing a mode by name would follow a link.
    pub(crate) fn chmod(&self, name: &str, mode: u32) -> Result<()> {
        cancel::commit()?;
        let permissions = Permissions::from_mode(mode);
        match rustix::fs::openat(self.fd(), name, READ, Mode::empty()) {
            // An owner may change the mode of what it cannot read.
            Err(Errno::ACCESS) => {
                let is_set = soulfs_platform::set_mode_of_unreadable(self.fd(), name, permissions).named()?;
                if is_set { Ok(()) } else { Err(backend::became_a_link()) }
            }
            opened => File::from(opened.named()?).set_permissions(permissions).named(),
        }
    }

    /// Sets when the entry `name` was last written, without following a link.
    pub(crate) fn set_modified(&self, name: &str, time: SystemTime) -> Result<()> {
        let since_1970 = time.duration_since(SystemTime::UNIX_EPOCH).ok().and_then(|span| span.try_into().ok());
        let Some(last_modification) = since_1970 else {
            return Err(Error::new(ErrorCode::Unsupported, "that time cannot be set", "choose one after 1970"));
        };
        cancel::commit()?;
        let times = Timestamps { last_access: Timespec { tv_sec: 0, tv_nsec: UTIME_OMIT }, last_modification };
        rustix::fs::utimensat(self.fd(), name, &times, AtFlags::SYMLINK_NOFOLLOW).named()
    }

    /// Opens a regular file. A pipe or a device is refused unopened, since opening one can block or act.
    pub(crate) fn open_file(&self, name: &str) -> Result<(File, Metadata)> {
        backend::expect_file(kind_of(&self.metadata(name)?.ok_or_else(backend::not_found)?))?;
        let file = File::from(rustix::fs::openat(self.fd(), name, READ, Mode::empty()).named()?);
        let meta = Metadata::from_file(&file).named()?;
        backend::expect_file(kind_of(&meta)).map(|()| (file, meta))
    }
}

pub(crate) fn kind_of(meta: &Metadata) -> FileType {
    match meta.file_type() {
        kind if kind.is_file() => FileType::File,
        kind if kind.is_dir() => FileType::Directory,
        kind if kind.is_symlink() => FileType::Symlink,
        kind if kind.is_fifo() => FileType::Fifo,
        kind if kind.is_block_device() => FileType::BlockDevice,
        kind if kind.is_char_device() => FileType::CharDevice,
        _ => FileType::Socket,
    }
}

pub(crate) fn stat_of(meta: &Metadata) -> Stat {
    let mut stat = Stat::new(kind_of(meta), meta.len());
    stat.mode = Some(meta.mode() & 0o7777);
    [stat.modified, stat.created, stat.accessed] =
        [meta.modified(), meta.created(), meta.accessed()].map(|time| time.ok().map(|time| time.into_std()));
    stat.on_disk = Some(OnDisk {
        device: meta.dev(),
        inode: meta.ino(),
        links: meta.nlink(),
        user: meta.uid(),
        group: meta.gid(),
        blocks: meta.blocks(),
    });
    stat
}

pub(crate) fn same_file(a: &Metadata, b: &Metadata) -> bool {
    (a.dev(), a.ino()) == (b.dev(), b.ino())
}
