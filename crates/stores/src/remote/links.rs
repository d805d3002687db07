//! Links, which the server finds and mends. Their types live above this crate, so they pass through by shape.

use serde_json::Value;
use soulfs_vault::wire::Wire;
use soulfs_vault::{NoteId, Request, VaultName};
use soulfs_vfs::Result;

use super::RemoteStore;
use super::http::target;

impl RemoteStore {
    /// The links out of and into a note.
    pub fn links<T: Wire>(&self, id: &NoteId) -> Result<T> {
        self.0.read(&target("links", &[("id", Some(&id.to_string()))]), T::from_wire).map(|(links, _)| links)
    }

    /// The broken links of the notes that `filter` selects.
    pub fn broken_links<T: Wire>(&self, vault: &VaultName, filter: &str) -> Result<T> {
        let target = target("broken-links", &[("vault", Some(vault.as_str())), ("filter", Some(filter))]);
        self.0.read(&target, |answer| T::from_wire(&answer["broken"])).map(|(links, _)| links)
    }

    /// What the moves in `body` would do to links.
    pub fn preview_moves<T: Wire>(&self, body: &Value) -> Result<T> {
        self.0.ask("move-previews", Some(body), T::from_wire).map(|(links, _)| links)
    }

    /// Applies the moves in `body`, and updates links.
    pub fn move_notes<T: Wire>(&self, request: &Request, body: Value) -> Result<T> {
        self.0.write("moves", request, body)
    }
}
