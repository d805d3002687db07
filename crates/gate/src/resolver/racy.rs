//! Spares git reading a tracked file that is about to be hidden.
//!
//! git compares times in whole seconds. So it reads each file that is from the same second as its index, as after a clone,
//! and stops if it cannot. Where the nanoseconds show that no change would be missed, the index can be given the next
//! second. git itself cannot be run for this: it would run the programs that the repository names, unconfined.

use std::fs::File;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};
use std::{io, thread};

use super::tracked::{self, GitIndex, TrackedFile, git_folder};

/// How far a file system's clock may be behind the system's.
const CLOCK_TICK: Duration = Duration::from_millis(20);

/// Moves the time of the index of the work tree at `root` past that of the `hidden` files, if that is needed and safe. It
/// waits until that second is over.
pub fn settle_index(root: &Path, hidden: &[PathBuf]) -> io::Result<()> {
    let index = File::open(git_folder(root).ok_or(io::ErrorKind::NotFound)?.join("index"))?;
    let written = index.metadata()?;
    let is_of_that_second = |file: &PathBuf| file.metadata().is_ok_and(|meta| meta.mtime() == written.mtime());
    if !hidden.iter().any(is_of_that_second) {
        return Ok(());
    }
    // The index keeps the low 32 bits.
    let written = (written.mtime() as u32, written.mtime_nsec() as u32);
    let next_second = SystemTime::UNIX_EPOCH + Duration::from_secs(u64::from(written.0) + 1);
    let wait = (next_second + CLOCK_TICK).duration_since(SystemTime::now()).unwrap_or_default();
    let is_from_the_future = wait > Duration::from_secs(2);
    if is_from_the_future {
        return Ok(());
    }
    thread::sleep(wait);
    match tracked::read(root) {
        GitIndex::Files(files) if !files.iter().any(|file| must_be_read(file, written)) => {
            index.set_modified(next_second)
        }
        _ => Ok(()),
    }
}

/// Whether `file` may have changed in the second in which the index was `written`, in a way that only its content shows.
fn must_be_read(file: &TrackedFile, written: (u32, u32)) -> bool {
    let [seconds, nanoseconds, size] = file.staged_stat();
    if seconds != written.0 {
        return false;
    }
    let Ok(meta) = file.path.symlink_metadata() else { return false };
    let looks_the_same = seconds == meta.mtime() as u32 && size == meta.size() as u32;
    let is_surely_the_same = nanoseconds == meta.mtime_nsec() as u32 && nanoseconds < written.1;
    looks_the_same && !is_surely_the_same
}
