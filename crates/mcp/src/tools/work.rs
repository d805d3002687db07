//! What every tool works with.

use soulfs_door::changes::Author;
use soulfs_door::gate::Staged;
use soulfs_door::vfs::{Access, cancel};
use soulfs_door::{Detail, Error, ErrorCode, Namespace, Result, Seen};

use crate::args::Args;
use crate::reply::{Budget, Failure};

/// A tool's text, or why it failed.
pub(super) type Answer = Result<String, Failure>;

/// What one tool works with.
pub(super) struct Work<'a> {
    pub(super) access: Access,
    pub(super) author: &'a Author,
    pub(super) args: Args<'a>,
    pub(super) budget: Budget,
    pub(super) namespace: &'a Namespace,
    pub(super) staged: &'a Staged,
    pub(super) seen: &'a mut Seen,
    /// What the reply will show the client.
    pub(super) sightings: Vec<Sighting>,
}

/// Notes in [`Seen`] something that a reply shows.
pub(super) type Sighting = Box<dyn FnOnce(&mut Seen)>;

/// A path that a call names.
pub(super) struct NamedPath {
    /// As the client typed it, which is how a success names it.
    pub(super) typed: String,
    pub(super) absolute: String,
}

/// Gives a missing note the same code as on the command line.
pub(super) fn for_notes(error: Error) -> Error {
    match (error.code(), error.detail("path")) {
        (ErrorCode::NotFound, Some(Detail::Text(path))) if is_note(path) && path.ends_with(".md") => {
            Error::new(ErrorCode::NoteNotFound, error.message(), error.hint())
        }
        _ => error,
    }
}

pub(super) fn is_note(resolved: &str) -> bool {
    resolved.starts_with("soul://")
}

impl Work<'_> {
    /// Whether the client is a server's, of which nothing is known but its token and this one call.
    pub(super) fn is_over_http(&self) -> bool {
        self.namespace.token_scope().is_some()
    }

    /// The path in the argument of this name.
    pub(super) fn place(&mut self, argument: &'static str) -> Result<NamedPath, Failure> {
        let typed: String = self.args.required(argument)?;
        Ok(NamedPath { absolute: self.namespace.absolute(&typed)?, typed })
    }

    /// Puts off a change to what the client has seen until the call is sure of its reply. A cancelled one gets none.
    pub(super) fn once_shown(&mut self, sighting: impl FnOnce(&mut Seen) + 'static) {
        self.sightings.push(Box::new(sighting));
    }

    /// Records what the reply shows, unless the call has been cancelled.
    pub(super) fn record_sightings(&mut self) -> Result<()> {
        if !self.sightings.is_empty() {
            cancel::commit()?;
        }
        for sighting in self.sightings.drain(..) {
            sighting(self.seen);
        }
        Ok(())
    }

    /// The one name under which a file is remembered, however it was spelled.
    pub(super) fn key(&self, place: &NamedPath) -> Result<String> {
        self.access.identity(&place.absolute)
    }

    /// Where a path really leads, as replies show it.
    pub(super) fn resolve(&self, place: &NamedPath) -> Result<String> {
        self.access.resolve(&place.absolute)
    }
}
