//! Files as a command sees them: operands, system calls, and open descriptors.
//!
//! A command passes each operand as the script gave it. `operand` alone turns one into a path, so the rules for an
//! empty operand, a trailing slash, `.` and `..` exist once. `calls` then fails wherever the kernel would.

mod calls;
mod changes;
mod descriptors;
mod opening;
mod operand;
mod streams;

use std::cell::RefCell;
use std::collections::HashMap;
use std::rc::Weak;

pub(crate) use self::descriptors::{Descriptor, Pipe, Stream, StreamReader};
use crate::stop::{Refusal, Result};
use crate::{Channel, FileError, FileResult, Host, Sources};

/// Output waits here until there is this much of it, or its command ends.
const BUFFER_BYTES: usize = 64 << 10;

/// All that the shell and its subshells share: the host, and what is on its way there.
pub(crate) struct Disk {
    host: Box<dyn Host>,
    /// Bytes for the end of one file. They go to the host before any other call, so that no call can miss them.
    unwritten: Option<Unwritten>,
    unprinted: Option<(Channel, Vec<u8>)>,
    /// The streams that are open on files.
    open: Vec<Weak<RefCell<Stream>>>,
    real_paths: HashMap<String, String>,
    /// Whether anything has been removed or moved away, so that a new file may take an earlier one's name.
    has_removed: bool,
    reads: u32,
    /// The reads that the running command has taken data from, through its arguments or its input.
    pub(crate) flow: Sources,
    pub(crate) reading: ReadMode,
    /// Kept here, so that it also ends the run when a command ignores the error that came with it.
    refusal: Option<Refusal>,
}

struct Unwritten {
    path: String,
    bytes: Vec<u8>,
    made_from: Sources,
}

/// How the running command treats what it reads.
#[derive(Clone, Copy, Default)]
pub(crate) struct ReadMode {
    /// Its output only describes its input, as a count or a checksum does.
    pub(crate) only_describes: bool,
    /// It would read bytes as characters under `LC_ALL=C`, which is the same as UTF-8 only for ASCII.
    pub(crate) needs_ascii: bool,
}

impl Disk {
    pub(crate) fn new(host: Box<dyn Host>) -> Self {
        Self {
            host,
            unwritten: None,
            unprinted: None,
            open: Vec::new(),
            real_paths: HashMap::new(),
            has_removed: false,
            reads: 0,
            flow: Sources::default(),
            reading: ReadMode::default(),
            refusal: None,
        }
    }

    /// The host, once it has all that was written and printed so far.
    fn host(&mut self) -> &mut dyn Host {
        self.flush();
        &mut *self.host
    }

    pub(crate) fn flush(&mut self) {
        self.flush_output();
        if let Some(Unwritten { path, bytes, made_from }) = self.unwritten.take()
            && let Err(error) = self.host.append(&path, &bytes, &made_from)
        {
            self.refuse(format!("writing to {path} after it was opened: {error}"));
        }
    }

    pub(crate) fn flush_output(&mut self) {
        if let Some((channel, bytes)) = self.unprinted.take() {
            self.host.print(channel, &bytes);
        }
    }

    fn print(&mut self, channel: Channel, bytes: &[u8]) {
        if self.unprinted.as_ref().is_some_and(|(last, kept)| *last != channel || kept.len() >= BUFFER_BYTES) {
            self.flush_output();
        }
        self.unprinted.get_or_insert((channel, Vec::new())).1.extend_from_slice(bytes);
    }

    fn append_later(&mut self, path: &str, bytes: &[u8]) {
        if self.unwritten.as_ref().is_some_and(|unwritten| unwritten.path != path) {
            self.flush();
        }
        let empty = || Unwritten { path: path.to_owned(), bytes: Vec::new(), made_from: Sources::default() };
        let unwritten = self.unwritten.get_or_insert_with(empty);
        unwritten.bytes.extend_from_slice(bytes);
        unwritten.made_from.add(&self.flow);
    }

    /// Reads a file, and gives its bytes with the number of this read.
    fn read(&mut self, path: &str) -> FileResult<(Vec<u8>, Sources)> {
        let bytes = self.host().read(path)?;
        self.reads += 1;
        Ok((bytes, Sources::of(self.reads - 1..self.reads)))
    }

    /// Notes that the running command has taken in `bytes`, which were made from `sources`.
    fn take_in(&mut self, bytes: &[u8], sources: &Sources) {
        self.check_characters(bytes);
        if !self.reading.only_describes && !bytes.is_empty() {
            self.flow.add(sources);
        }
    }

    pub(crate) fn check_characters(&mut self, bytes: &[u8]) {
        if self.reading.needs_ascii && !bytes.is_ascii() {
            self.refuse("text that is not ASCII for this command in the locale `C`".to_owned());
        }
    }

    fn real_path(&mut self, path: &str) -> FileResult<String> {
        if let Some(real) = self.real_paths.get(path) {
            return Ok(real.clone());
        }
        let real = self.host().real_path(path)?;
        self.real_paths.insert(path.to_owned(), real.clone());
        Ok(real)
    }

    /// Marks the run as unsupported, and gives an error for the call that found it so.
    fn refuse(&mut self, what: String) -> FileError {
        self.refusal.get_or_insert(Refusal::Unsupported(what));
        FileError::Refused("not supported".to_owned())
    }

    /// Fails if a file operation has met something that ends the run.
    pub(crate) fn check(&self) -> Result<()> {
        self.refusal.clone().map_or(Ok(()), |refusal| Err(refusal.into()))
    }
}
