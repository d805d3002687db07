//! Freeing a replaced file off the writer's thread.
//!
//! On ext4, the rename that drops a file's last name also frees its blocks, which can take as long as a sync. A
//! descriptor puts that off until it is closed.

use std::os::fd::OwnedFd;
use std::sync::LazyLock;
use std::sync::mpsc::{SyncSender, sync_channel};

/// With this many waiting, a writer frees its own.
const BACKLOG: usize = 4;

pub(super) fn release(file: OwnedFd) {
    static CLOSER: LazyLock<SyncSender<OwnedFd>> = LazyLock::new(|| {
        let (sender, files) = sync_channel(BACKLOG);
        let _ = std::thread::Builder::new().spawn(move || files.into_iter().for_each(drop));
        sender
    });
    let _ = CLOSER.try_send(file);
}
