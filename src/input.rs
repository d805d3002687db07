//! Standard input, refused past its limit before it is held in memory.

use std::fs::File;
use std::io::{self, IsTerminal, Read, Seek};
use std::os::fd::AsFd;

use soulfs_door::{Error, Result};

use crate::output;

pub(crate) fn read_stdin(limit: usize, too_large: impl Fn() -> Error) -> Result<Vec<u8>> {
    let failed = |cause| Error::io("read standard input", &cause);
    let mut stdin = File::from(io::stdin().as_fd().try_clone_to_owned().map_err(failed)?);
    if stdin.is_terminal() {
        output::tell("Reading from the terminal; end with Ctrl-D.");
    }
    let length = stdin.metadata().ok().filter(|meta| meta.is_file()).map(|meta| meta.len());
    if length.zip(stdin.stream_position().ok()).is_some_and(|(length, at)| length.saturating_sub(at) > limit as u64) {
        return Err(too_large());
    }
    let mut bytes = Vec::new();
    // Grown by hand, since doubling would ask for twice the limit just to find that the input is past it.
    loop {
        let room = bytes.len().clamp(1 << 16, 16 << 20).min(limit + 1 - bytes.len());
        bytes.reserve_exact(room + 32);
        match (&stdin).take(room as u64).read_to_end(&mut bytes).map_err(failed)? {
            _ if bytes.len() > limit => return Err(too_large()),
            read if read < room => return Ok(bytes),
            _ => {}
        }
    }
}
