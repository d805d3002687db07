//! A Mac's way.

use std::ffi::OsString;
use std::fs::{File, Permissions};
use std::io;
use std::os::fd::{BorrowedFd, OwnedFd};
use std::os::unix::ffi::OsStringExt;
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use exacl::{AclOption, Perm};
use rustix::io::Errno;
use rustix::time::{ClockId, clock_gettime};
use sysctl::Sysctl;

pub use crate::portable::*;

/// The time since the machine started, sleep included.
pub fn uptime() -> Duration {
    clock_gettime(ClockId::Monotonic).try_into().unwrap_or_default()
}

/// What stands for this boot, unless a sandbox hides it.
pub fn boot_id() -> Option<String> {
    sysctl::Ctl::new("kern.bootsessionuuid").and_then(|control| control.value_string()).ok()
}

/// No file that is changed from now on gets an earlier time.
pub fn earliest_file_time() -> SystemTime {
    SystemTime::now()
}

/// The standard library tells all that a Mac knows of it.
pub fn birth_time(_path: &Path) -> Option<SystemTime> {
    None
}

/// A Mac has no call that waits for one volume.
pub fn sync_volume(_path: &Path) -> io::Result<bool> {
    Ok(false)
}

/// A Mac cannot tell.
pub fn has_writer(_file: &Path) -> Option<bool> {
    None
}

/// A Mac cannot hold an entry without reading it.
pub fn set_mode_of_unreadable(_folder: BorrowedFd<'_>, _name: &str, _permissions: Permissions) -> io::Result<bool> {
    Err(Errno::ACCESS.into())
}

/// No volume of a Mac's is known to be slow at that.
pub fn hold_if_slow_to_free(_folder: BorrowedFd<'_>, _name: &str) -> Option<OwnedFd> {
    None
}

/// Makes the access list of `new` that of `old`. It is in no extended attribute.
pub fn copy_access_list(old: &File, new: &File) -> io::Result<()> {
    let path_of =
        |file: &File| rustix::fs::getpath(file).map(|path| PathBuf::from(OsString::from_vec(path.into_bytes())));
    let without_lists = [io::Error::from(Errno::NOTSUP).kind(), io::ErrorKind::Unsupported];
    let read = |file: &File| match exacl::getfacl(path_of(file)?, AclOption::SYMLINK_ACL) {
        Err(cause) if without_lists.contains(&cause.kind()) => Ok(Vec::new()),
        list => list,
    };
    let list = read(old)?;
    if list == read(new)? {
        return Ok(());
    }
    // The new file could then be neither put in place nor removed.
    if list.iter().any(|entry| !entry.allow && entry.perms.contains(Perm::DELETE)) {
        return Err(io::Error::other("it forbids replacing the file"));
    }
    exacl::setfacl(&[path_of(new)?], &list, AclOption::SYMLINK_ACL)
}

/// A Mac does not tell.
pub fn files_written_by(_pid: u32) -> Vec<PathBuf> {
    Vec::new()
}

/// A Mac lets no thread choose its core.
pub(crate) fn core_leaver() -> impl FnOnce() + Send {
    || ()
}
