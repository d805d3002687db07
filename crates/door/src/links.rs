//! Links between notes. With a remote store, the server works them out.

use std::sync::Arc;

use soulfs_search::links::{AffectedLinks, Graph, Link, Lookup, Moved, NoteLinks, moves_body};
use soulfs_stores::RemoteStore;
use soulfs_vault::{Change, NoteId, Request, Vault, VaultName};
use soulfs_vfs::Result;

use crate::Door;
use crate::store::Opened;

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
        self.server()?.map_or_else(|| self.graph().links(id), |server| server.links(id))
    }

    /// The links that lead to no note, in the notes that `filter` selects as [`Vault::list`] does.
    pub fn broken(&self, vault: &VaultName, filter: &str) -> Result<Vec<Link>> {
        self.server()?.map_or_else(|| self.graph().broken(vault, filter), |server| server.broken_links(vault, filter))
    }

    /// Applies `moves`, each a [`Change::rename`], and rewrites the links that they affect, as one batch.
    ///
    /// With `only`, no other notes than those, by their ids after the move, are rewritten.
    pub fn move_notes(&self, request: &Request, moves: &[Change], only: Option<&[NoteId]>) -> Result<Moved> {
        request.validate().and(Change::moves_in(moves))?;
        match self.server()? {
            Some(server) => server.move_notes(request, moves_body(request, moves, only)),
            None => self.graph().move_notes(request, moves, only),
        }
    }

    /// What [`move_notes`](Self::move_notes) would do to links now. With an empty `only`, what a plain move would.
    pub fn preview_moves(&self, moves: &[Change], only: Option<&[NoteId]>) -> Result<AffectedLinks> {
        Change::moves_in(moves)?;
        match self.server()? {
            Some(server) => server.preview_moves(&moves_body(&Request::new("preview")?, moves, only)),
            None => self.graph().preview(moves, only),
        }
    }

    fn server(&self) -> Result<Option<Arc<RemoteStore>>> {
        let generation = self.door.current.generation()?;
        Ok(if let Opened::Remote(server) = &generation.store { Some(Arc::clone(server)) } else { None })
    }

    fn graph(&self) -> Graph<'_> {
        Graph::new(self.vault, self)
    }

    fn scan(&self, vault: &VaultName, wanted: &[String], keys: fn(&str, &str) -> Vec<String>) -> Result<Vec<String>> {
        let mut paths = Vec::new();
        self.vault.for_each_note(vault, |note| {
            let keys = keys(note.id.path(), &note.text().unwrap_or_default());
            paths.extend(keys.iter().any(|key| wanted.contains(key)).then(|| note.id.path().to_owned()));
            Ok(())
        })?;
        Ok(paths)
    }
}

impl Lookup for Links<'_> {
    fn linking(&self, vault: &VaultName, keys: &[String]) -> Result<Vec<String>> {
        self.scan(vault, keys, soulfs_search::links::keys)
    }

    fn named(&self, vault: &VaultName, names: &[String]) -> Result<Vec<String>> {
        self.scan(vault, names, soulfs_search::links::names)
    }
}
