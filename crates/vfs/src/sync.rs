//! Getting a file or a folder onto the disk, on volumes that lack some kinds of sync.

use std::fs::File;
use std::io::{self, ErrorKind};

/// `ENOTTY`, which a volume gives for a request that it does not know. It has no `ErrorKind`.
const UNKNOWN_REQUEST: i32 = 25;
/// `ENOTSUP` on macOS, where it is not `EOPNOTSUPP` and so has no `ErrorKind` either. No sync on Linux gives this number.
const NOT_SUPPORTED_ON_MACOS: i32 = 45;

/// Syncs `file` as thoroughly as its volume can. `fsync` is the system call of that name, which `std` hides on macOS.
///
/// `std` asks a Mac for `F_FULLFSYNC`, which an SMB share refuses; then the plain call is made. A volume that has
/// neither, as some have for folders, offers nothing to wait for. Every other failure is one.
pub fn sync<'a, E: Into<io::Error>>(file: &'a File, fsync: impl FnOnce(&'a File) -> Result<(), E>) -> io::Result<()> {
    match file.sync_all() {
        Err(cause) if volume_lacks_it(&cause) => {}
        synced => return synced,
    }
    match fsync(file).map_err(Into::into) {
        Err(cause) if volume_lacks_it(&cause) => Ok(()),
        synced => synced,
    }
}

fn volume_lacks_it(cause: &io::Error) -> bool {
    matches!(cause.kind(), ErrorKind::Unsupported | ErrorKind::InvalidInput)
        || cause.raw_os_error() == Some(UNKNOWN_REQUEST)
        || cause.raw_os_error() == Some(NOT_SUPPORTED_ON_MACOS)
}

#[cfg(all(test, target_os = "linux"))]
mod tests {
    use super::*;

    #[test]
    fn a_refused_sync_falls_back_to_the_plain_one_whose_failure_counts() {
        let cannot_be_synced = File::open("/dev/null").unwrap();
        let failed = sync(&cannot_be_synced, |_| Err(ErrorKind::StorageFull));
        assert_eq!(failed.unwrap_err().kind(), ErrorKind::StorageFull);
        sync(&cannot_be_synced, |_| Err(ErrorKind::Unsupported)).unwrap();
    }
}
