//! The limit on open files, which a Mac's shell sets to 256.

use std::fs::File;
use std::io;

use rustix::io::Errno;
use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};

/// Lets this process have `wanted` files open, as far as it may raise its own limit. Gives how many of those it got.
pub fn allow_open_files(wanted: u64) -> u64 {
    let limit = getrlimit(Resource::Nofile);
    let current = limit.current.unwrap_or(u64::MAX);
    // A Mac refuses a limit above one of the system's, even where the hard limit is infinite.
    let mut raised = wanted.min(limit.maximum.unwrap_or(u64::MAX));
    while raised > current {
        if setrlimit(Resource::Nofile, Rlimit { current: Some(raised), ..limit }).is_ok() {
            return raised;
        }
        raised = current.midpoint(raised);
    }
    current.min(wanted)
}

/// The failure that opening a few more files would meet, if this process is at its limit.
pub(crate) fn lack_of_open_files() -> Option<io::Error> {
    let opened: io::Result<Vec<File>> = (0..4).map(|_| File::open("/dev/null")).collect();
    opened.err().filter(|cause| matches!(Errno::from_io_error(cause), Some(Errno::MFILE | Errno::NFILE)))
}
