//! The processes that a command may have left running. While one lives, that command may still change files.

use std::ops::RangeInclusive;
use std::path::Path;

use soulfs_platform::{PROCESS_TICK, processes_in};

use crate::clock::{self, Nanos};

/// The processes that were started in `period`, other than this one. Where the system tells, only those at work in `root`.
pub(crate) fn started_in(period: RangeInclusive<Nanos>, root: &Path) -> Vec<u32> {
    let margin = 2 * clock::span(PROCESS_TICK);
    let period = period.start() - margin..=period.end() + margin;
    let is_in_period = |start| period.contains(&clock::of(start));
    let started =
        processes_in(root).into_iter().filter(|(pid, start)| is_in_period(*start) && *pid != std::process::id());
    started.map(|(pid, _)| pid).collect()
}
