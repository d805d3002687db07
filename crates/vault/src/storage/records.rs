//! Notes and batches as a store takes and gives them.

use std::borrow::Cow;
use std::time::SystemTime;

use crate::{BatchId, Erasure, Revision, VaultName};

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
    /// The batch's id. A store keeps it as given, also where it is not the [derived](BatchId::derive) one.
    pub batch_id: BatchId,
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
    /// The origin of a batch that `actor` makes in `vault` now, through no token and undoing nothing.
    pub fn now(vault: &VaultName, request_id: String, request_hash: RequestHash, actor: &str, message: &str) -> Self {
        let time = SystemTime::now();
        Self {
            batch_id: BatchId::derive(vault, &request_id, &request_hash, time),
            request_id,
            request_hash,
            actor: actor.to_owned(),
            token: None,
            time,
            message: message.to_owned(),
            undoes: Vec::new(),
        }
    }

    /// This origin after `erasure`, if that changes it.
    pub fn erased(&self, erasure: &Erasure) -> Option<Self> {
        let erased = |text: &String| erasure.in_record(text).into_owned();
        let origin = Self {
            request_id: erased(&self.request_id),
            actor: erased(&self.actor),
            token: self.token.as_ref().map(erased),
            message: erased(&self.message),
            ..self.clone()
        };
        (origin != *self).then_some(origin)
    }

    /// The same for a batch that soulfs makes by itself, and that nobody will retry.
    pub fn internal(vault: &VaultName, request_id: String, actor: &str, message: &str) -> Self {
        Self::now(vault, request_id, [0; 32], actor, message)
    }
}

/// How a writer came by a note's new bytes. History keeps it, since the bytes alone cannot tell.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Verb {
    /// By adding to the note's end.
    Append,
    /// By replacing a part of the note.
    Edit,
}

impl Verb {
    /// The word that stores keep.
    pub fn as_str(self) -> &'static str {
        match self {
            Self::Append => "append",
            Self::Edit => "edit",
        }
    }

    /// The verb that is stored as this word.
    pub fn named(word: &str) -> Option<Self> {
        [Self::Append, Self::Edit].into_iter().find(|verb| verb.as_str() == word)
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
    /// `None` unless this is an append or an edit.
    pub verb: Option<Verb>,
    /// Whether this records an outside change, so that the file must be left alone.
    pub on_disk: bool,
}

impl<'a> Write<'a> {
    /// A write that puts `content` in the place of the revision `previous`, and does nothing else.
    pub fn new(path: String, previous: Option<Revision>, content: Option<Content<'a>>) -> Self {
        Self { path, previous, content, moved_from: None, verb: None, on_disk: false }
    }

    /// The revision that the path is to have.
    pub fn revision(&self) -> Option<Revision> {
        self.content.as_ref().map(|content| content.revision)
    }

    /// This write as history keeps it.
    pub fn written(&self) -> StoredChange {
        StoredChange {
            path: self.path.clone(),
            revision: self.revision(),
            moved_from: self.moved_from.clone(),
            verb: self.verb,
        }
    }
}

/// What a finished batch did to one path.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct StoredChange {
    /// The path.
    pub path: String,
    /// The revision that it left; `None` for a deletion.
    pub revision: Option<Revision>,
    /// The path that the note had, if it was moved here.
    pub moved_from: Option<String>,
    /// `None` unless it was an append or an edit, and in a batch that soulfs 0.1.0 stored.
    pub verb: Option<Verb>,
}

/// A finished batch.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Batch {
    /// Its number, where the store has `replayable_events`.
    pub seq: Option<u64>,
    /// Who made it.
    pub origin: Origin,
    /// What it did, in no particular order.
    pub changes: Vec<StoredChange>,
}

/// One step in a path's history.
#[derive(Clone, Debug)]
pub struct Version {
    /// The batch's number.
    pub seq: u64,
    /// Who made the batch.
    pub origin: Origin,
    /// What it did to the path.
    pub change: StoredChange,
}

/// The batch numbers from which events can be resumed.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Cursors {
    /// A lower cursor, other than 0, dates from before a repair.
    pub first: u64,
    /// The newest batch, or 0.
    pub last: u64,
}
