//! Work that may take too long for a hook.

use std::sync::mpsc;
use std::thread::Builder;
use std::time::Duration;

/// What `work` gives on a new `thread`. `None` if it takes longer than `patience`, and is then left behind.
pub(crate) fn within<T: Send + 'static>(
    patience: Duration,
    thread: Builder,
    work: impl FnOnce() -> T + Send + 'static,
) -> Option<T> {
    let (sender, receiver) = mpsc::channel();
    thread.spawn(move || sender.send(work())).ok()?;
    receiver.recv_timeout(patience).ok()
}
