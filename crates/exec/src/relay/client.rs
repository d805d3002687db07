//! Handing a command to a relay.

use std::fs::File;
use std::io::{self, Read};
use std::sync::mpsc;
use std::thread;
use std::time::Duration;

use soulfs_vfs::{Error, ErrorCode, Result};

use super::place::Relay;
use super::wire::{Reply, Request};

/// How long a relay may take to open its pipes.
const PATIENCE: Duration = Duration::from_secs(20);

/// Has `relay` run a command.
pub fn send(relay: Relay, request: &Request) -> Result<Reply> {
    let unreachable = |why: String| {
        let message = format!("the notes are hidden from this command, and the process that reaches them {why}");
        Error::new(ErrorCode::IoError, message, "nothing was changed; run it as a new command, or use the MCP tools")
    };
    if !relay.is_alive() {
        return Err(unreachable("is not running".to_owned()));
    }
    // Opening a pipe has no time limit of its own.
    let (sender, receiver) = mpsc::channel();
    thread::spawn(move || sender.send(take_pipes(&relay)));
    let pipes = receiver.recv_timeout(PATIENCE).unwrap_or_else(|_| Err(io::ErrorKind::TimedOut.into()));
    let (to_relay, from_relay) = pipes.map_err(|cause| unreachable(format!("does not answer: {cause}")))?;
    request.write_to(to_relay).map_err(|cause| unreachable(format!("took no command: {cause}")))?;
    Reply::read_from(from_relay).map_err(|cause| {
        let message = format!("the process that reaches the notes has stopped: {cause}");
        Error::new(ErrorCode::IoError, message, "the command may or may not have been done; look before you repeat it")
    })
}

/// The relay sends one byte once it has put new pipes in place of these, and so they are this client's alone.
fn take_pipes(relay: &Relay) -> io::Result<(File, File)> {
    let turn = File::open(relay.file("turn"))?;
    turn.lock()?;
    let to_relay = File::options().write(true).open(relay.file("in"))?;
    let mut from_relay = File::open(relay.file("out"))?;
    from_relay.read_exact(&mut [0])?;
    Ok((to_relay, from_relay))
}
