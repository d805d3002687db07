//! A run's limits, and the errors that name them.

use std::time::{Duration, Instant};

use soulfs_vfs::cancel::Cancellation;
use soulfs_vfs::{Error, ErrorCode, Result};

use crate::Limits;

#[derive(Clone)]
pub(super) struct RunBudget {
    pub(super) limits: Limits,
    started: Instant,
    cancellation: Cancellation,
}

impl RunBudget {
    pub(super) fn start(limits: Limits) -> Self {
        Self { limits, started: Instant::now(), cancellation: Cancellation::current() }
    }

    /// How long the run may go on, which is never zero. Fails once its time is up or it has been cancelled.
    pub(super) fn time_left(&self) -> Result<Duration> {
        self.cancellation.check()?;
        let left = self.limits.time.saturating_sub(self.started.elapsed());
        if left.is_zero() {
            return Err(raisable(format!("the script ran for more than {:?}", self.limits.time), "timeout"));
        }
        Ok(left)
    }
}

fn raisable(message: String, option: &str) -> Error {
    let hint = format!("nothing was changed; do less in one run, or on the command line raise --{option}");
    Error::new(ErrorCode::LimitExceeded, message, hint)
}

fn mebibytes(bytes: usize) -> String {
    format!("{} MiB", bytes.div_ceil(1 << 20))
}

pub(super) fn too_much_memory(limits: Limits) -> Error {
    raisable(format!("the script took more than {} of memory", mebibytes(limits.memory)), "max-memory")
}

pub(super) fn too_much_memory_or_stack(limits: Limits) -> Error {
    let message = format!("the script took more than {} of memory, or recursed too deeply", mebibytes(limits.memory));
    raisable(message, "max-memory")
}

pub(super) fn too_many_files(limits: Limits) -> Error {
    raisable(
        format!("the files that the script read and wrote take more than {}", mebibytes(limits.memory)),
        "max-memory",
    )
}

pub(super) fn too_much_output(limits: Limits) -> Error {
    raisable(format!("the output was cut, since it is longer than {}", mebibytes(limits.output)), "max-output")
}

pub(super) fn too_many_arms(limits: Limits) -> Error {
    raisable(format!("the script has more than {} arms at once", limits.arms), "max-arms")
}

/// A limit that no option raises.
pub(super) fn fixed(message: impl Into<String>) -> Error {
    Error::new(
        ErrorCode::LimitExceeded,
        message,
        "nothing was changed; do less at once, or look for a loop or a recursion without end",
    )
}
