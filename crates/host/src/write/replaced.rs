//! Freeing a replaced file off the writer's thread.
//!
//! On ext4, the rename that drops a file's last name also frees its blocks, which can take as long as a sync. A
//! descriptor puts that off until it is closed. Elsewhere none is held: on NFS it would keep a hidden name alive.

use std::os::fd::OwnedFd;
use std::sync::LazyLock;
use std::sync::mpsc::{SyncSender, sync_channel};

use crate::folder::Folder;

/// With this many waiting, a writer frees its own.
const BACKLOG: usize = 4;

/// Keeps the file `name` in being, without opening it for reading or writing.
#[cfg(target_os = "linux")]
pub(super) fn hold(folder: &Folder<'_>, name: &str) -> Option<OwnedFd> {
    use rustix::fs::{Mode, OFlags};
    const EXT4: rustix::fs::FsWord = 0xef53;
    rustix::fs::fstatfs(folder.fd()).ok().filter(|volume| volume.f_type == EXT4)?;
    rustix::fs::openat(folder.fd(), name, OFlags::PATH | OFlags::NOFOLLOW | OFlags::CLOEXEC, Mode::empty()).ok()
}

#[cfg(not(target_os = "linux"))]
pub(super) fn hold(_: &Folder<'_>, _: &str) -> Option<OwnedFd> {
    None
}

pub(super) fn release(file: OwnedFd) {
    static CLOSER: LazyLock<SyncSender<OwnedFd>> = LazyLock::new(|| {
        let (sender, files) = sync_channel(BACKLOG);
        let _ = std::thread::Builder::new().spawn(move || files.into_iter().for_each(drop));
        sender
    });
    let _ = CLOSER.try_send(file);
}
