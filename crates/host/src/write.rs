//! Replacing a file atomically and durably, as the same file in all but its bytes.

mod replaced;

use std::fs::{File, Permissions};
use std::io::Write;
use std::os::unix::fs::{MetadataExt as _, PermissionsExt, fchown};
use std::path::Path;

use cap_std::fs::{Metadata, MetadataExt};
use rustix::fs::{Access, AtFlags, Mode, OFlags, RenameFlags, XattrFlags};
use rustix::io::Errno;
use soulfs_vfs::{Error, ErrorCode, FileLock, Result, VfsPath, Written, backend};

use crate::folder::{Folder, Named, READ, kind_of, same_file, sync, sync_after};
use crate::replacement::{Privacy, Replacement};
use crate::spelling::fold;

/// The most that is read or written whole.
pub(crate) const WHOLE_BYTES: u64 = 256 << 20;
/// One name is enough under the folder's lock, and the next write clears what a killed one left.
pub(crate) const TEMPORARY: &str = ".soulfs-tmp";

pub(crate) fn check_size(size: u64) -> Result<()> {
    if size <= WHOLE_BYTES {
        return Ok(());
    }
    let message = "it is larger than 256 MiB, the most that is read, edited or written whole";
    Err(Error::new(ErrorCode::TooLarge, message, "read a range of it, or search it").with("limit", WHOLE_BYTES))
}

/// Refuses the temporary name. The next write in its folder would remove such a file, and a folder would stop all writes.
pub(crate) fn check_new_path(path: &VfsPath) -> Result<()> {
    if path.as_str().split('/').any(|name| fold(name) == TEMPORARY) {
        return Err(Error::new(ErrorCode::InvalidPath, "soulfs uses this name while it writes", "choose another"));
    }
    Ok(())
}

/// Fails if the volume of `folder` refuses `characters` in a name. Any other failure is left for the real write to name.
pub(crate) fn try_characters(folder: &Folder<'_>, characters: &str) -> Result<()> {
    let name = format!(".soulfs-{}", &characters[..characters.floor_char_boundary(200)]);
    let flags = OFlags::WRONLY | OFlags::CREATE | OFlags::EXCL | OFlags::CLOEXEC;
    match rustix::fs::openat(folder.fd(), &name, flags, Mode::empty()) {
        Ok(made) => {
            drop(made);
            folder.dir().remove_file(&name).named()
        }
        Err(Errno::ILSEQ) => Err(Errno::ILSEQ).named(),
        Err(_) => Ok(()),
    }
}

/// Refuses a read-only file, which a rename would replace all the same, and which root could write to.
pub(crate) fn check_writable(folder: &Folder<'_>, name: &str, old: &Metadata) -> Result<()> {
    backend::expect_file(kind_of(old))?;
    let refused = rustix::fs::accessat(folder.fd(), name, Access::WRITE_OK, AtFlags::empty()) == Err(Errno::ACCESS);
    if refused || old.mode() & 0o222 == 0 {
        return Err(Error::new(ErrorCode::ReadOnly, "the file is read-only", "ask the user to make it writable"));
    }
    Ok(())
}

/// A folder whose lock is held.
pub(crate) struct Locked<'r> {
    pub(crate) folder: Folder<'r>,
    lock: FileLock,
}

impl<'r> Locked<'r> {
    pub(crate) fn new(folder: Folder<'r>) -> Result<Self> {
        Ok(Self { lock: folder.lock()?, folder })
    }

    pub(crate) fn sync_after(&self, changed: &str) -> Result<()> {
        sync_after(changed, self.lock.file())
    }

    /// Makes `name` hold `bytes`. `None` if it is no longer the `old` file, as after another program's save.
    ///
    /// Without a `mode` it keeps the old one.
    pub(crate) fn replace(
        &self,
        name: &str,
        old: Option<&Metadata>,
        bytes: &[u8],
        mode: Option<u32>,
    ) -> Result<Option<Written>> {
        check_size(bytes.len() as u64)?;
        if let Some(old) = old {
            check_writable(&self.folder, name, old)?;
        }
        let held = old.and_then(|_| soulfs_platform::hold_if_slow_to_free(self.folder.fd(), name));
        // Private until it has its mode.
        let privacy = if old.is_some() || mode.is_some() { Privacy::Private } else { Privacy::Ordinary };
        let new = Replacement::under_lock(self.folder.fd(), Path::new(name), TEMPORARY, privacy).named()?;
        let written = self.fill(new.file(), name, old, bytes, mode)?;
        if !self.still_holds(name, old)? {
            return Ok(None);
        }
        match new.put_in_place_by(|_| rename(&self.folder, TEMPORARY, &self.folder, name, old.is_some())) {
            Err(error) if error.code() == ErrorCode::AlreadyExists => return Ok(None),
            renamed => renamed?,
        }
        self.sync_after("written")?;
        if let Some(held) = held {
            replaced::release(held);
        }
        Ok(Some(written))
    }

    /// Gives the new `file` its bytes, and all else that the `old` one at `name` had.
    fn fill(
        &self,
        mut file: &File,
        name: &str,
        old: Option<&Metadata>,
        bytes: &[u8],
        mode: Option<u32>,
    ) -> Result<Written> {
        let mut written = Written::default();
        file.write_all(bytes).named()?;
        if let Some(old) = old {
            let own = file.metadata().named()?;
            let has_other_owner = (own.uid(), own.gid()) != (old.uid(), old.gid());
            if has_other_owner && fchown(file, Some(old.uid()), Some(old.gid())).is_err() {
                written.owner_changed = fchown(file, None, Some(old.gid())).is_err() || own.uid() != old.uid();
            }
            self.copy_attributes(name, file)?;
            written.parted_links = old.nlink() > 1;
        }
        let set_mode = |mode: u32| file.set_permissions(Permissions::from_mode(mode & 0o7777)).named();
        match (mode, old) {
            // A volume without modes refuses, which matters only if more people can then read the file.
            (Some(mode), _) => set_mode(mode).or_else(|error| {
                if file.metadata().named()?.mode() & !mode & 0o044 == 0 { Ok(()) } else { Err(error) }
            })?,
            (None, Some(old)) => set_mode(old.mode())?,
            (None, None) => {}
        }
        sync(file).map(|()| written)
    }

    fn copy_attributes(&self, name: &str, new: &File) -> Result<()> {
        let open = |flags| rustix::fs::openat(self.folder.fd(), name, flags, Mode::empty());
        let old = match open(READ) {
            // Another program is saving it, which the look before the rename will show.
            Err(Errno::NOENT) => return Ok(()),
            Err(Errno::ACCESS) => open(READ | OFlags::WRONLY),
            opened => opened,
        };
        copy_attributes(&File::from(old.named()?), new)
    }

    /// Whether `name` is still the `old` file. Other programs do not take the lock, so this is asked as late as can be.
    pub(crate) fn still_holds(&self, name: &str, old: Option<&Metadata>) -> Result<bool> {
        let version = |meta: &Metadata| (meta.len(), meta.ctime(), meta.ctime_nsec());
        Ok(match (self.folder.metadata(name)?, old) {
            (Some(now), Some(old)) => same_file(&now, old) && version(&now) == version(old),
            (now, old) => now.is_none() && old.is_none(),
        })
    }
}

/// Copies the access list and the extended attributes. Some of the latter may not be set by this user, which is no
/// reason to fail.
pub fn copy_attributes(old: &File, new: &File) -> Result<()> {
    let mut names = [0; 4096];
    let length = rustix::fs::flistxattr(old, &mut names[..]).unwrap_or(0);
    for attribute in
        names[..length].split(|&byte| byte == 0).filter(|it| !it.is_empty() && *it != b"security.capability")
    {
        let mut value = vec![0; 1 << 16];
        if let Ok(length) = rustix::fs::fgetxattr(old, attribute, &mut value[..]) {
            let _ = rustix::fs::fsetxattr(new, attribute, &value[..length], XattrFlags::empty());
        }
    }
    // Without its list the file would be open to other people than before. The copy also drops what `new` has inherited.
    soulfs_platform::copy_access_list(old, new).map_err(|cause| {
        let message = format!("its access list (ACL) cannot be kept: {cause}");
        Error::new(ErrorCode::Unsupported, message, "nothing was changed; ask the user to change the file or its list")
    })
}

/// Gives the entry `old` the spelling `new`, which its folder takes for the same name.
pub(crate) fn respell(folder: &Folder<'_>, old: &str, new: &str) -> Result<()> {
    let renamed = rename(folder, old, folder, new, true);
    if renamed.is_ok() && folder.names()?.any(|name| name == new) {
        return Ok(());
    }
    // Linux sees one file on both sides, and does nothing. The name in between is one that no write clears away.
    let between = format!(".soulfs-renamed-{}-{old:.40}", std::process::id());
    rename(folder, old, folder, &between, false)?;
    rename(folder, &between, folder, new, false).map_err(|error| match rename(folder, &between, folder, old, false) {
        Ok(()) => error,
        Err(_) => error.about(format!("it is kept in its folder as {between}")),
    })
}

pub(crate) fn rename(from: &Folder<'_>, old: &str, to: &Folder<'_>, new: &str, replace: bool) -> Result<()> {
    if !replace {
        match rustix::fs::renameat_with(from.fd(), old, to.fd(), new, RenameFlags::NOREPLACE) {
            // The volume cannot refuse by itself; the caller has just looked.
            Err(errno) if [Errno::INVAL, Errno::NOSYS, Errno::NOTSUP].contains(&errno) => {}
            renamed => return renamed.named(),
        }
    }
    rustix::fs::renameat(from.fd(), old, to.fd(), new).named()
}
