//! Giving a file's access list to the file that replaces it.
//!
//! Without it the file would be open to other people than before, so a list that cannot be kept refuses the write.

use std::fs::File;
use std::io;

use soulfs_vfs::{Error, ErrorCode, Result};

/// Makes the access list of `new` that of `old`. That also takes away what `new` has inherited from its folder.
pub(super) fn keep(old: &File, new: &File) -> Result<()> {
    let copy = || {
        let list = system::read(old)?;
        if list == system::read(new)? { Ok(()) } else { system::write(new, &list) }
    };
    copy().map_err(|cause: io::Error| {
        let message = format!("its access list (ACL) cannot be kept: {cause}");
        Error::new(ErrorCode::Unsupported, message, "nothing was changed; ask the user to change the file or its list")
    })
}

/// Linux has the list in an extended attribute.
#[cfg(not(target_os = "macos"))]
mod system {
    use rustix::buffer::spare_capacity;
    use rustix::fs::{XattrFlags, fgetxattr, fremovexattr, fsetxattr};
    use rustix::io::Errno;

    use super::{File, io};

    const ATTRIBUTE: &str = "system.posix_acl_access";
    const LONGEST_ATTRIBUTE: usize = 1 << 16;

    pub(super) fn read(file: &File) -> io::Result<Vec<u8>> {
        let mut list = Vec::with_capacity(LONGEST_ATTRIBUTE);
        match fgetxattr(file, ATTRIBUTE, spare_capacity(&mut list)) {
            Ok(_) | Err(Errno::NODATA | Errno::NOTSUP) => Ok(list),
            Err(errno) => Err(errno.into()),
        }
    }

    pub(super) fn write(file: &File, list: &[u8]) -> io::Result<()> {
        if list.is_empty() {
            return Ok(fremovexattr(file, ATTRIBUTE)?);
        }
        Ok(fsetxattr(file, ATTRIBUTE, list, XattrFlags::empty())?)
    }
}

/// A Mac shows the list in no extended attribute.
#[cfg(target_os = "macos")]
mod system {
    use std::os::unix::ffi::OsStringExt;
    use std::path::PathBuf;

    use exacl::{AclEntry, AclOption, Perm};

    use super::{File, io};

    fn path_of(file: &File) -> io::Result<PathBuf> {
        Ok(std::ffi::OsString::from_vec(rustix::fs::getpath(file)?.into_bytes()).into())
    }

    pub(super) fn read(file: &File) -> io::Result<Vec<AclEntry>> {
        let unsupported = io::Error::from(rustix::io::Errno::NOTSUP).kind();
        match exacl::getfacl(path_of(file)?, AclOption::SYMLINK_ACL) {
            // The volume has no lists.
            Err(cause) if [unsupported, io::ErrorKind::Unsupported].contains(&cause.kind()) => Ok(Vec::new()),
            list => list,
        }
    }

    pub(super) fn write(file: &File, list: &[AclEntry]) -> io::Result<()> {
        // The new file could then be neither put in place nor removed.
        if list.iter().any(|entry| !entry.allow && entry.perms.contains(Perm::DELETE)) {
            return Err(io::Error::other("it forbids replacing the file"));
        }
        exacl::setfacl(&[path_of(file)?], list, AclOption::SYMLINK_ACL)
    }
}
