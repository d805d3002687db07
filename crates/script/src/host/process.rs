//! The worker as the host sees it: a process that is never waited for past the deadline, and never outlives the run.

use std::io::{self, BufReader, Read, Write};
use std::os::unix::net::UnixStream;
use std::os::unix::process::ExitStatusExt;
use std::time::Duration;

use rustix::process::Signal;
use serde::Serialize;
use soulfs_vfs::{Error, ErrorCode, Result};

use super::limits::{self, RunBudget};
use crate::Job;
use crate::spawn::{Process, Standby, spawn};
use crate::wire::{self, OUT_OF_MEMORY, WorkerReport};

/// How long one read or write waits before the deadline is looked at again.
const TICK: Duration = Duration::from_millis(50);

pub(super) struct Worker {
    child: Process,
    channel: BufReader<WorkerSocket>,
}

struct WorkerSocket {
    socket: UnixStream,
    budget: RunBudget,
}

impl WorkerSocket {
    fn in_time(&self, mut transfer: impl FnMut(&UnixStream) -> io::Result<usize>) -> io::Result<usize> {
        loop {
            self.budget.time_left().map_err(io::Error::other)?;
            match transfer(&self.socket) {
                Err(cause) if matches!(cause.kind(), io::ErrorKind::WouldBlock | io::ErrorKind::TimedOut) => {}
                done => return done,
            }
        }
    }
}

impl Read for WorkerSocket {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.in_time(|mut socket| socket.read(buffer))
    }
}

impl Write for WorkerSocket {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.in_time(|mut socket| socket.write(bytes))
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

impl Worker {
    pub(super) fn start(job: &Job<'_>, budget: RunBudget) -> Result<Self> {
        let start = || {
            let waiting = job.standby.and_then(Standby::take);
            let (child, socket) = waiting.map_or_else(|| spawn(job.worker.clone()), Ok)?;
            socket.set_read_timeout(Some(TICK))?;
            socket.set_write_timeout(Some(TICK))?;
            Ok(Self { child, channel: BufReader::with_capacity(1 << 16, WorkerSocket { socket, budget }) })
        };
        start().map_err(|cause: io::Error| {
            let message = format!("cannot start the script's process: {cause}");
            Error::new(ErrorCode::IoError, message, "check that soulfs may start a second process of itself")
        })
    }

    pub(super) fn send(&mut self, message: &impl Serialize) -> Result<()> {
        wire::send(self.channel.get_mut(), message).map_err(|cause| self.why_lost(&cause))
    }

    pub(super) fn receive(&mut self) -> Result<WorkerReport> {
        wire::receive(&mut self.channel).map_err(|cause| self.why_lost(&cause))
    }

    /// Why the worker has stopped talking.
    fn why_lost(&mut self, cause: &io::Error) -> Error {
        let budget = &self.channel.get_ref().budget;
        if let Err(error) = budget.time_left() {
            return error;
        }
        let Process(child) = &mut self.child;
        // One that has closed the link is ending already, and keeps its own status.
        let _ = child.kill();
        let mut words = Vec::new();
        if let Some(stderr) = &mut child.stderr {
            let _ = stderr.read_to_end(&mut words);
        }
        let status = child.wait().ok();
        if status.is_some_and(|status| status.code() == Some(OUT_OF_MEMORY)) {
            return limits::too_much_memory(budget.limits);
        }
        // Rust aborts when it runs out of stack, and when an allocation fails.
        if status.is_some_and(|status| status.signal() == Some(Signal::ABORT.as_raw())) {
            return limits::too_much_memory_or_stack(budget.limits);
        }
        let status = status.map_or_else(|| cause.to_string(), |status| status.to_string());
        let message =
            format!("the script's interpreter stopped ({status}) {:.600}", String::from_utf8_lossy(&words).trim());
        Error::new(ErrorCode::ScriptError, message.trim_end(), "nothing was changed; do the work another way")
    }
}
