//! Replacing a file whole or not at all: its new bytes are written beside it, and then take its name.

use std::fs::File;
use std::io::{self, Write};
use std::os::fd::BorrowedFd;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicU64, Ordering};

use rustix::fs::{AtFlags, CWD, Mode, OFlags};
use rustix::io::Errno;

/// Gets an open file or folder onto the disk, as thoroughly as its volume can.
pub fn sync(file: &File) -> io::Result<()> {
    soulfs_vfs::sync(file, rustix::fs::fsync)
}

/// Who may use a new file.
#[derive(Clone, Copy, Debug)]
pub enum Privacy {
    /// Only its owner.
    Private,
    /// Whoever the process's umask lets.
    Ordinary,
}

/// A temporary file that is to take the place of another. If it is dropped before that, it is removed.
pub struct Replacement<'a> {
    /// What the two paths start from.
    folder: BorrowedFd<'a>,
    temporary: PathBuf,
    target: PathBuf,
    file: File,
    is_in_place: bool,
}

impl Replacement<'static> {
    /// Starts an empty one for `target`, under a name that no other writer has.
    pub fn of(target: &Path, privacy: Privacy) -> io::Result<Self> {
        static COUNTER: AtomicU64 = AtomicU64::new(0);
        loop {
            // Hidden and ending in `.lock`, so that neither a walk for notes nor git's walk for refs sees a leftover.
            let name = format!(".soulfs-{}-{}.lock", std::process::id(), COUNTER.fetch_add(1, Ordering::Relaxed));
            match Self::create(CWD, target, &name, privacy) {
                // A process in another sandbox can have the same id.
                Err(Errno::EXIST) => {}
                created => return Ok(created?),
            }
        }
    }

    /// [`put_in_place`](Self::put_in_place), so that the target is whole even after a power loss.
    pub fn put_in_place_durably(self) -> io::Result<()> {
        let folder = self.target.with_file_name(".");
        sync(&self.file)?;
        self.put_in_place()?;
        sync(&File::open(folder)?)
    }
}

impl<'a> Replacement<'a> {
    /// Starts an empty one for `target` in `folder`, for a writer whose lock keeps all others from the temporary `name`.
    ///
    /// What a killed writer left under that name is cleared away.
    pub fn under_lock(folder: BorrowedFd<'a>, target: &Path, name: &str, privacy: Privacy) -> io::Result<Self> {
        match Self::create(folder, target, name, privacy) {
            Err(Errno::EXIST) => rustix::fs::unlinkat(folder, target.with_file_name(name), AtFlags::empty())?,
            created => return Ok(created?),
        }
        Ok(Self::create(folder, target, name, privacy)?)
    }

    fn create(folder: BorrowedFd<'a>, target: &Path, name: &str, privacy: Privacy) -> Result<Self, Errno> {
        let temporary = target.with_file_name(name);
        let mode = Mode::from(if matches!(privacy, Privacy::Private) { 0o600 } else { 0o666 });
        let flags = OFlags::WRONLY | OFlags::CREATE | OFlags::EXCL | OFlags::CLOEXEC;
        let file = rustix::fs::openat(folder, &temporary, flags, mode)?.into();
        Ok(Self { folder, temporary, target: target.to_owned(), file, is_in_place: false })
    }

    /// The new file, to fill it or to give it a mode or an owner.
    pub fn file(&self) -> &File {
        &self.file
    }

    /// Writes `bytes` to it.
    pub fn holding(self, bytes: &[u8]) -> io::Result<Self> {
        self.file().write_all(bytes).map(|()| self)
    }

    /// Gives it the target's name. Nothing is synced, so a power loss can leave it empty or torn.
    pub fn put_in_place(self) -> io::Result<()> {
        self.put_in_place_by(|new| Ok(rustix::fs::renameat(new.folder, &new.temporary, new.folder, &new.target)?))
    }

    /// [`put_in_place`](Self::put_in_place), by a `rename` of the caller's, such as one that replaces nothing.
    pub(crate) fn put_in_place_by<E>(mut self, rename: impl FnOnce(&Self) -> Result<(), E>) -> Result<(), E> {
        rename(&self)?;
        self.is_in_place = true;
        Ok(())
    }
}

impl Drop for Replacement<'_> {
    fn drop(&mut self) {
        if !self.is_in_place {
            let _ = rustix::fs::unlinkat(self.folder, &self.temporary, AtFlags::empty());
        }
    }
}

#[cfg(test)]
mod tests {
    use std::fs;
    use std::os::unix::fs::MetadataExt;

    use super::*;

    fn names_in(folder: &Path) -> Vec<String> {
        fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().file_name().into_string().unwrap()).collect()
    }

    #[test]
    fn one_that_is_given_up_or_fails_leaves_nothing_behind() {
        let scratch = tempfile::tempdir().unwrap();
        let target = scratch.path().join("a");
        fs::create_dir_all(target.join("inside")).unwrap();
        drop(Replacement::of(&target, Privacy::Ordinary).unwrap());
        Replacement::of(&target, Privacy::Ordinary).unwrap().put_in_place().unwrap_err();
        assert_eq!(names_in(scratch.path()), ["a"]);
    }

    #[test]
    fn two_writers_never_share_a_temporary_file() {
        let scratch = tempfile::tempdir().unwrap();
        let target = scratch.path().join("a");
        let [first, second] = [b"1", b"2"].map(|it| Replacement::of(&target, Privacy::Private).unwrap().holding(it));
        second.unwrap().put_in_place().unwrap();
        first.unwrap().put_in_place_durably().unwrap();
        assert_eq!(fs::read(&target).unwrap(), b"1");
        assert_eq!(target.metadata().unwrap().mode() & 0o777, 0o600);
    }

    #[test]
    fn a_leftover_is_cleared_and_never_written_through() {
        let scratch = tempfile::tempdir().unwrap();
        let target = scratch.path().join("a");
        std::os::unix::fs::symlink("elsewhere", scratch.path().join("left")).unwrap();
        let new = Replacement::under_lock(CWD, &target, "left", Privacy::Ordinary).unwrap();
        new.holding(b"new").unwrap().put_in_place().unwrap();
        assert_eq!(names_in(scratch.path()), ["a"]);
        assert_eq!(fs::read(&target).unwrap(), b"new");
    }
}
