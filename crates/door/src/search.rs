//! Ranked search. With a remote store, the server searches.

use soulfs_home::Opened;
use soulfs_search::{Look, SearchHit, SearchQuery};
use soulfs_stores::RemoteStore;
use soulfs_vault::{NoteId, Vault, VaultName};
use soulfs_vfs::{Access, Error, ErrorCode, Operation, Result};

use crate::{Door, Namespace};

type MayRead<'a> = &'a dyn Fn(&NoteId) -> bool;

impl Door {
    /// The notes that best answer a question, best first. It sees every finished write, and every hand edit.
    pub fn search(&self, query: &SearchQuery) -> Result<Vec<SearchHit>> {
        self.search_seen_in(self.vault(), query)
    }

    /// [`search`](Self::search), for a caller who has only `vault`'s view of the store.
    #[doc(hidden)]
    pub fn search_seen_in(&self, vault: &Vault, query: &SearchQuery) -> Result<Vec<SearchHit>> {
        self.search_where(vault, query.clone(), Look::Always, &|_| true)
    }

    /// [`search`](Self::search), among the notes that the caller `may_read`.
    #[doc(hidden)]
    pub fn search_among(&self, query: &SearchQuery, may_read: &dyn Fn(&NoteId) -> bool) -> Result<Vec<SearchHit>> {
        self.search_where(self.vault(), query.clone(), Look::Always, may_read)
    }

    fn search_where(
        &self,
        vault: &Vault,
        mut query: SearchQuery,
        look: Look,
        may_read: MayRead<'_>,
    ) -> Result<Vec<SearchHit>> {
        query.vaults.sort();
        query.vaults.dedup();
        // No tag has a comma, so one can stand between tags.
        let tags = query.tags.iter().flat_map(|tags| tags.split(',')).map(str::trim).filter(|tag| !tag.is_empty());
        query.tags = tags.map(str::to_owned).collect();
        let generation = self.generation()?;
        if let Opened::Remote(server) = &generation.store {
            return on_the_server(server, &query, may_read);
        }
        if query.vaults.is_empty() {
            query.vaults = vault.vaults()?;
        }
        generation.search_index(self.dir()).search(vault, &query, look, may_read)
    }
}

/// The server does not know this machine's policy, so it is asked for more until enough are left.
fn on_the_server(server: &RemoteStore, query: &SearchQuery, may_read: MayRead<'_>) -> Result<Vec<SearchHit>> {
    let vaults = query.vaults.iter().map(VaultName::as_str).collect::<Vec<_>>().join(",");
    let (tags, mut limit) = (query.tags.join(","), query.limit);
    loop {
        let mut hits: Vec<SearchHit> = server.search(&[
            ("query", Some(query.words())),
            ("vaults", Some(&*vaults).filter(|vaults| !vaults.is_empty())),
            ("folder", query.folder.as_deref()),
            ("tags", Some(&*tags).filter(|tags| !tags.is_empty())),
            ("limit", Some(&limit.to_string())),
        ])?;
        let is_all = hits.len() < limit;
        hits.retain(|hit| may_read(&hit.id));
        if is_all || hits.len() >= query.limit {
            hits.truncate(query.limit);
            return Ok(hits);
        }
        limit = limit.saturating_mul(4);
    }
}

impl Namespace {
    /// Searches the mounted vaults, or those of them that `query` names, for notes that `access` may read.
    ///
    /// It sees every finished write. In a vault of over 1,000 notes, a hand edit to a note that is not among the hits
    /// may take 5 seconds for each 10,000 notes to show, unless nothing else is found.
    pub fn search_notes(&self, access: &Access, query: &SearchQuery) -> Result<Vec<SearchHit>> {
        let (mut query, mounted) = (query.clone(), Vec::from_iter(self.vaults().iter().map(|it| it.what.clone())));
        let Some(door) = self.door().filter(|_| query.vaults.iter().all(|vault| mounted.contains(vault))) else {
            let names: Vec<_> = mounted.iter().map(VaultName::as_str).collect();
            let hint = format!("leave the vault out, or name one of: {}", names.join(", "));
            return Err(Error::new(ErrorCode::VaultNotFound, "no such vault is mounted", hint));
        };
        if query.vaults.is_empty() {
            query.vaults = mounted;
        }
        let may_read = |id: &NoteId| access.authorize(&id.to_string(), Operation::Read).is_ok();
        door.search_where(door.vault(), query, Look::Sparingly, &may_read)
    }
}
