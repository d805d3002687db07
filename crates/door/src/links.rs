//! Links between notes. With a remote store, the server works them out.

use soulfs_home::Opened;
use soulfs_links::{AffectedLinks, Graph, Link, Moved, NoteLinks, moves_body};
use soulfs_search::Index;
use soulfs_stores::RemoteStore;
use soulfs_vault::{Change, NoteId, Request, Vault, VaultName};
use soulfs_vfs::Result;

use crate::Door;

/// The links among the notes of a home.
pub struct Links<'a> {
    door: &'a Door,
    vault: &'a Vault,
}

impl Door {
    /// The links between notes.
    pub fn links(&self) -> Links<'_> {
        self.links_seen_in(self.vault())
    }

    /// [`links`](Self::links), for a caller who has only `vault`'s view of the store.
    #[doc(hidden)]
    pub fn links_seen_in<'a>(&'a self, vault: &'a Vault) -> Links<'a> {
        Links { door: self, vault }
    }
}

impl Links<'_> {
    /// The links out of and into a note.
    pub fn of(&self, id: &NoteId) -> Result<NoteLinks> {
        self.ask(|server| server.links(id), |graph| graph.links(id))
    }

    /// The links that lead to no note, in the notes that `filter` selects as [`Vault::list`] does.
    pub fn broken(&self, vault: &VaultName, filter: &str) -> Result<Vec<Link>> {
        self.ask(|server| server.broken_links(vault, filter), |graph| graph.broken(vault, filter))
    }

    /// Applies `moves`, each a [`Change::rename`], and rewrites the links that they affect, as one batch.
    ///
    /// With `only`, no other notes than those, by their ids after the move, are rewritten.
    pub fn move_notes(&self, request: &Request, moves: &[Change], only: Option<&[NoteId]>) -> Result<Moved> {
        request.validate().and(Change::moves_in(moves))?;
        self.ask(
            |server| server.move_notes(request, moves_body(request, moves, only)),
            |graph| graph.move_notes(request, moves, only),
        )
    }

    /// What [`move_notes`](Self::move_notes) would do to links now. With an empty `only`, what a plain move would.
    pub fn preview_moves(&self, moves: &[Change], only: Option<&[NoteId]>) -> Result<AffectedLinks> {
        Change::moves_in(moves)?;
        self.ask(
            |server| server.preview_moves(&moves_body(&Request::new("preview")?, moves, only)),
            |graph| graph.preview(moves, only),
        )
    }

    /// Asks the store's server if it has one, and otherwise its index.
    fn ask<T>(
        &self,
        remote: impl FnOnce(&RemoteStore) -> Result<T>,
        local: impl FnOnce(Graph<'_, Index>) -> Result<T>,
    ) -> Result<T> {
        let generation = self.door.generation()?;
        match &generation.store {
            Opened::Remote(server) => remote(server),
            _ => {
                let graph = Graph::new(self.vault, generation.search_index(self.door.dir()));
                local(graph.with_attachments_in(generation.record.store.notes_dir(self.door.dir())))
            }
        }
    }
}
