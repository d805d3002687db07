//! The process that interprets one script. All that it knows of files comes from its host, over standard input.

mod link;
mod lua;
mod shell;

use std::os::unix::process::parent_id;
use std::time::Duration;
use std::{process, thread};

use rustix::process::{Resource, Rlimit, setrlimit};
use soulfs_vfs::{Error, ErrorCode, Result};

use self::link::HostLink;
use crate::Language;
use crate::wire::{OUT_OF_MEMORY, WorkerReport};

/// Room for the worker's own code and stack.
const OWN_BYTES: usize = 32 << 20;
const WATCH_EVERY: Duration = Duration::from_millis(10);

/// Interprets the script that [`run`](crate::run) sends, and ends the process.
///
/// It returns only if no run started this process.
pub fn work() -> Result<()> {
    let host = parent_id();
    let (link, start) = HostLink::open().map_err(|_| {
        Error::new(ErrorCode::Unsupported, "only soulfs itself starts a worker", "use `soulfs run` or `soulfs sh`")
    })?;
    // The watch is the limit, and works everywhere. Where the system can, it also stops what outruns the watch. That
    // counts address space, of which a growing buffer has more than it uses.
    let most = start.memory.saturating_add(OWN_BYTES);
    for (resource, most) in [(Resource::Data, most.saturating_mul(3) as u64), (Resource::Core, 0)] {
        let _ = setrlimit(resource, Rlimit { current: Some(most), maximum: Some(most) });
    }
    // Before any other thread is started, which would not be confined.
    soulfs_confine::confine_worker().map_err(|cause| Error::io("confine the script", &cause))?;
    thread::Builder::new().spawn(move || watch(host, most)).map_err(|cause| Error::io("watch the script", &cause))?;
    let ended = match start.language {
        Language::Lua => lua::run(&link, &start),
        Language::Shell => shell::run(&link, start),
    };
    link.report(&WorkerReport::Ended(ended));
    process::exit(0)
}

/// Ends the process once it holds more than `most` bytes, or has lost its host, which then cannot end it.
fn watch(host: u32, most: usize) {
    while parent_id() == host {
        thread::sleep(WATCH_EVERY);
        if memory_stats::memory_stats().is_some_and(|memory| memory.physical_mem > most) {
            process::exit(OUT_OF_MEMORY);
        }
    }
    process::exit(1)
}
