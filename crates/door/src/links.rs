//! Links between notes. With a remote store, the server works them out.

use soulfs_links::{AffectedLinks, Link, Moved, NoteLinks};
use soulfs_operations::{Caller, FindBrokenLinks, Layer, MoveNotes, MovesBody, PreviewMoves, ReadLinks, RequestBody};
use soulfs_vault::{Change, NoteId, Request, VaultName};
use soulfs_vfs::Result;

use crate::door::Door;

/// The links among the notes of a home.
pub struct Links<'a>(Layer<'a>);

impl Door {
    /// The links between notes.
    pub fn links(&self) -> Links<'_> {
        Links(self.open_for(Caller::Owner))
    }
}

impl Links<'_> {
    /// The links out of and into a note.
    pub fn of(&self, id: &NoteId) -> Result<NoteLinks> {
        Ok(self.0.run(ReadLinks { id: id.clone() })?.shown.links)
    }

    /// The links that lead to no note, in the notes that `filter` selects as [`Vault::list`](crate::Vault::list) does.
    pub fn broken(&self, vault: &VaultName, filter: &str) -> Result<Vec<Link>> {
        Ok(self.0.run(FindBrokenLinks { vault: vault.clone(), filter: filter.to_owned() })?.broken)
    }

    /// Applies `moves`, each a [`Change::rename`], and rewrites the links that they affect, as one batch.
    ///
    /// With `only`, no other notes than those, by their ids after the move, are rewritten.
    pub fn move_notes(&self, request: &Request, moves: &[Change], only: Option<&[NoteId]>) -> Result<Moved> {
        Ok(self.0.run(MoveNotes { body: MovesBody::new(request, moves, only) })?.shown)
    }

    /// What [`move_notes`](Self::move_notes) would do to links now. With an empty `only`, what a plain move would.
    pub fn preview_moves(&self, moves: &[Change], only: Option<&[NoteId]>) -> Result<AffectedLinks> {
        Ok(self.0.run(PreviewMoves { body: MovesBody::new(RequestBody::default(), moves, only) })?.shown)
    }
}
