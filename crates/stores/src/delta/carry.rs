//! What a migration between delta stores carries besides the batches themselves.

use rusqlite::{Row, params};
use soulfs_vault::VaultName;
use soulfs_vault::storage::{AsideState, Snapshot};
use soulfs_vfs::Result;

use super::DeltaStore;
use super::query;
use super::rows::{self, BatchRow};

impl DeltaStore {
    /// The batches of `old` that this store lacks, in git's order. Replayed so, they make the very same commits.
    ///
    /// `None` if this store's batches are not the first of `old`, as when a repair has since replaced some there.
    pub fn batches_to_copy(&self, old: &Self) -> Result<Option<Vec<(VaultName, u64)>>> {
        let (own, db) = (self.0.db.read()?, old.0.db.read()?);
        let last = BatchRow::find(&own, "id = (SELECT max(id) FROM batches)", [])?;
        if let Some(last) = &last {
            let twin = BatchRow::numbered(&db, &last.vault, last.seq)?;
            if twin.is_none_or(|twin| (twin.id, &twin.origin) != (last.id, &last.origin)) {
                return Ok(None);
            }
        }
        let sql = "SELECT vault, seq FROM batches WHERE id > ? ORDER BY id";
        let read = |row: &Row<'_>| Ok((rows::vault_named(row.get("vault")?)?, row.get("seq")?));
        query::all(&db, sql, [last.map_or(0, |last| last.id)], read).map(Some)
    }

    /// Copies the outside changes that were accepted or discarded in `old`, so that their bytes stay recoverable.
    pub fn copy_past_held(&self, old: &Self, vault: &VaultName) -> Result<()> {
        let (from, to) = (old.0.shelf(), self.0.shelf());
        for aside in from.list(vault, AsideState::Closed)? {
            if to.get(vault, AsideState::Closed, &aside.key)?.as_ref() != Some(&aside) {
                let bytes = aside.revision.map(|revision| from.bytes(&revision)).transpose()?;
                to.keep(vault, AsideState::Closed, &aside, &bytes.unwrap_or_default())?;
            }
        }
        Ok(())
    }

    /// Goes on refusing the event cursors that a repair of the old store made invalid.
    pub fn set_first_cursor(&self, vault: &VaultName, first: u64) -> Result<()> {
        if first == self.0.view()?.cursors(vault)?.first {
            return Ok(());
        }
        self.0.db.change(|db| {
            query::run(db, "UPDATE vaults SET first_cursor = ? WHERE name = ?", params![first, vault.as_str()])
        })
    }

    /// The names of the git tags.
    pub fn labels(&self) -> Result<Vec<String>> {
        Ok(self.0.repo().tags()?.into_iter().map(|(label, _)| label).collect())
    }

    /// Copies the labels of `old`, once its batches are here. Gives the tags that name none of its commits.
    pub fn copy_labels(&self, old: &Self) -> Result<Vec<String>> {
        let (tags, mut left) = (old.0.repo().tags()?, Vec::new());
        if !tags.is_empty() {
            self.0.seal_now(None)?;
        }
        let repo = self.0.repo();
        for (label, commit) in tags {
            if repo.contains(&commit)? {
                repo.tag(&label, &commit)?;
            } else {
                left.push(label);
            }
        }
        Ok(left)
    }
}
