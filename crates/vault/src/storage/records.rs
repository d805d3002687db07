//! Notes and batches as a store takes and gives them.

use std::borrow::Cow;
use std::time::SystemTime;

use crate::Revision;

/// A digest of a request's content, to tell a retry from a reused id.
pub type RequestHash = [u8; 32];

/// A live note.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Entry {
    /// Its path in the vault.
    pub path: String,
    /// Its revision.
    pub revision: Revision,
    /// Its length in bytes.
    pub size: u64,
}

/// Bytes with their revision.
#[derive(Clone, Debug)]
pub struct Content<'a> {
    /// The bytes.
    pub bytes: Cow<'a, [u8]>,
    /// Their SHA-256.
    pub revision: Revision,
}

impl<'a> Content<'a> {
    /// Hashes `bytes`.
    pub fn new(bytes: impl Into<Cow<'a, [u8]>>) -> Self {
        let bytes = bytes.into();
        Self { revision: Revision::of(&bytes), bytes }
    }
}

/// Who made a batch, when and why.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Origin {
    /// The request id.
    pub request_id: String,
    /// The digest of the request's content.
    pub request_hash: RequestHash,
    /// The writer.
    pub actor: String,
    /// The name of the token with which the batch reached a server.
    pub token: Option<String>,
    /// The time. Stores keep milliseconds.
    pub time: SystemTime,
    /// The reason; never blank.
    pub message: String,
    /// The numbers of the batches that this one reverses, if it is an undo.
    pub undoes: Vec<u64>,
}

impl Origin {
    /// For a batch that soulfs makes by itself, now, and that nobody will retry.
    pub fn internal(request_id: String, actor: &str, message: &str) -> Self {
        let (actor, message) = (actor.to_owned(), message.to_owned());
        Self {
            request_id,
            request_hash: [0; 32],
            actor,
            token: None,
            time: SystemTime::now(),
            message,
            undoes: Vec::new(),
        }
    }
}

/// What one path is to hold after a batch.
#[derive(Clone, Debug)]
pub struct Write<'a> {
    /// The path.
    pub path: String,
    /// What is committed there now.
    pub previous: Option<Revision>,
    /// What is to be there; `None` deletes.
    pub content: Option<Content<'a>>,
    /// The path that the note had, if this is the second half of a move.
    pub moved_from: Option<String>,
    /// Whether this records an outside change, so that the file must be left alone.
    pub on_disk: bool,
}

impl Write<'_> {
    /// The revision that the path is to have.
    pub fn revision(&self) -> Option<Revision> {
        self.content.as_ref().map(|content| content.revision)
    }

    /// This write as history keeps it.
    pub fn written(&self) -> Written {
        Written { path: self.path.clone(), revision: self.revision(), moved_from: self.moved_from.clone() }
    }
}

/// What a finished batch did to one path.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Written {
    /// The path.
    pub path: String,
    /// The revision that it left; `None` for a deletion.
    pub revision: Option<Revision>,
    /// The path that the note had, if it was moved here.
    pub moved_from: Option<String>,
}

/// A finished batch.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Batch {
    /// Its number, where the store has `replayable_events`.
    pub seq: Option<u64>,
    /// Who made it.
    pub origin: Origin,
    /// What it did, in no particular order.
    pub changes: Vec<Written>,
}

/// One step in a path's history.
#[derive(Clone, Debug)]
pub struct Version {
    /// The batch's number.
    pub seq: u64,
    /// Who made the batch.
    pub origin: Origin,
    /// What it did to the path.
    pub change: Written,
}

/// The batch numbers from which events can be resumed.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Cursors {
    /// A lower cursor, other than 0, dates from before a repair.
    pub first: u64,
    /// The newest batch, or 0.
    pub last: u64,
}
