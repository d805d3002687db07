//! What a descriptor can be open on.
//!
//! The stages of a pipeline run one after another, so a pipe is a buffer that one stage fills and the next one reads.

use std::cell::RefCell;
use std::rc::Rc;

use crate::{Channel, Kind, Sources, Stat};

/// An open stream. As in the kernel, its copies share one position.
pub(crate) type Descriptor = Rc<RefCell<Stream>>;

pub(crate) enum Stream {
    Null,
    Terminal(Channel),
    Reader(StreamReader),
    Pipe(Pipe),
    Writer(FileWriter),
}

/// The end of a pipe that is being filled.
#[derive(Default)]
pub(crate) struct Pipe {
    pub(crate) bytes: Vec<u8>,
    pub(crate) sources: Sources,
    /// What follows `bytes` again and again, as from `yes`.
    pub(crate) endless: Option<Vec<u8>>,
}

/// A file that is open for reading, the far end of a pipe, or a here-document.
pub(crate) struct StreamReader {
    pub(super) content: Pipe,
    pub(super) position: usize,
    /// A command can give back what it has read too much, but not to a pipe.
    pub(super) is_file: bool,
    /// The file's real path, for as long as that path names this file.
    pub(super) real_path: Option<String>,
}

/// A file that is open for writing.
pub(crate) struct FileWriter {
    /// As it was opened, which is how the policy must see it.
    pub(super) path: String,
    /// The file's real path, for as long as that path names this file.
    pub(super) real_path: Option<String>,
    pub(super) appends: bool,
    /// Something else has changed the file, so that this descriptor's position is no longer its end.
    pub(super) is_displaced: bool,
}

impl StreamReader {
    pub(crate) fn of(content: Pipe) -> Self {
        Self { content, position: 0, is_file: false, real_path: None }
    }

    /// How many bytes have not been read.
    pub(crate) fn unread(&self) -> usize {
        if self.content.endless.is_some() { usize::MAX } else { self.content.bytes.len().saturating_sub(self.position) }
    }
}

impl Stream {
    pub(crate) fn into_descriptor(self) -> Descriptor {
        Rc::new(RefCell::new(self))
    }

    pub(super) fn stat(&self) -> Stat {
        let (kind, size) = match self {
            Self::Reader(reader) if reader.is_file => (Kind::File, reader.content.bytes.len() as u64),
            _ => (Kind::Special, 0),
        };
        Stat { kind, size, mode: 0o666, modified: None, user_name: None, group_name: None, on_disk: None }
    }

    pub(super) fn real_path(&mut self) -> Option<&mut Option<String>> {
        match self {
            Self::Reader(StreamReader { real_path, .. }) | Self::Writer(FileWriter { real_path, .. }) => {
                Some(real_path)
            }
            _ => None,
        }
    }
}
