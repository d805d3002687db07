//! The worker's end of its socket.

use std::io::{self, BufReader};
use std::os::fd::AsFd;
use std::os::unix::net::UnixStream;
use std::process;
use std::sync::{Arc, Mutex};

use serde::de::DeserializeOwned;
use soulfs_vfs::locked;

use crate::wire::{self, HostReply, LuaCall, StartMessage, WorkerReport};

/// The way to the host. If that is gone there is nothing left to do, so a failure ends the process.
#[derive(Clone)]
pub(super) struct HostLink(Arc<Mutex<BufReader<UnixStream>>>);

impl HostLink {
    pub(super) fn open() -> io::Result<(Self, StartMessage)> {
        let socket = UnixStream::from(io::stdin().as_fd().try_clone_to_owned()?);
        socket.local_addr()?;
        let mut reader = BufReader::new(socket);
        wire::receive(&mut reader).map(|start| (Self(Arc::new(Mutex::new(reader))), start))
    }

    fn with<T>(&self, talk: impl FnOnce(&mut BufReader<UnixStream>) -> io::Result<T>) -> T {
        talk(&mut locked(&self.0)).unwrap_or_else(|cause| {
            eprintln!("{cause}");
            process::exit(1)
        })
    }

    pub(super) fn report(&self, report: &WorkerReport) {
        self.with(|host| wire::send(host.get_ref(), report));
    }

    /// Sends `report`, and waits for its answer.
    pub(super) fn ask<T: DeserializeOwned>(&self, report: &WorkerReport) -> T {
        self.with(|host| wire::send(host.get_ref(), report).and_then(|()| wire::receive(host)))
    }

    /// One reply for each call, in their order.
    pub(super) fn exchange(&self, calls: Vec<(usize, LuaCall)>) -> Vec<HostReply> {
        self.ask(&WorkerReport::Calls(calls))
    }
}
