//! Ranked search. With a remote store, the server searches.

use soulfs_operations::{Caller, Search};
use soulfs_search::{SearchHit, SearchQuery};
use soulfs_vault::VaultName;
use soulfs_vfs::{Access, Error, ErrorCode, Result};

use crate::door::Door;
use crate::namespace::Namespace;

impl Door {
    /// The notes that best answer a question, best first. It sees every finished write, and every hand edit.
    pub fn search(&self, query: &SearchQuery) -> Result<Vec<SearchHit>> {
        Ok(self.open_for(Caller::Owner).run(Search::from(query.clone()))?.hits)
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
        Ok(door.open_for(Caller::Tool { access, policy: self.policy() }).run(Search::from(query))?.hits)
    }
}
