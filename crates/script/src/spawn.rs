//! Starting a worker's process, with a socket as its standard input.

use std::io;
use std::os::fd::OwnedFd;
use std::os::unix::net::UnixStream;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Child, Stdio};
use std::sync::Mutex;

use soulfs_vfs::locked;

/// The one argument that makes the [`Job::worker`](crate::Job::worker) program call [`work`](crate::work).
pub const WORKER_COMMAND: &str = "script-worker";

/// A worker that is started ahead of its run, and so loads while the caller opens its namespace.
pub struct Standby(Mutex<Option<(Process, UnixStream)>>);

impl Standby {
    /// Starts this program as one. If that fails, the run tries again and says why.
    pub fn start() -> Self {
        Self(Mutex::new(spawn(None).ok()))
    }

    /// Gives up its worker, unless an earlier run has taken it.
    pub(crate) fn take(&self) -> Option<(Process, UnixStream)> {
        locked(&self.0).take()
    }
}

/// A worker's process, which is killed when this is dropped.
pub(crate) struct Process(pub(crate) Child);

impl Drop for Process {
    fn drop(&mut self) {
        let _ = self.0.kill();
        let _ = self.0.wait();
    }
}

/// The path of this program. On Linux it holds even if an upgrade has replaced its file under a running server.
fn own_program() -> io::Result<PathBuf> {
    let running = Path::new("/proc/self/exe");
    if running.exists() { Ok(running.into()) } else { std::env::current_exe() }
}

/// Starts `program`, or else this one, as a worker. Gives the host's end of its socket.
pub(crate) fn spawn(program: Option<PathBuf>) -> io::Result<(Process, UnixStream)> {
    let (socket, theirs) = UnixStream::pair()?;
    let mut command = soulfs_confine::worker_command(&program.map_or_else(own_program, Ok)?);
    command.arg0("soulfs").arg(WORKER_COMMAND).env_clear();
    let child = command.stdin(OwnedFd::from(theirs)).stdout(Stdio::null()).stderr(Stdio::piped()).spawn()?;
    Ok((Process(child), socket))
}
