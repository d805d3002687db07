//! Reading the rows of vaults, batches and changes, and how far git has got with them.

use std::collections::HashSet;

use rusqlite::{Connection, Params, Row, params};
use soulfs_vault::storage::{Batch, Origin, StoredChange, Verb, Version};
use soulfs_vault::{BatchId, Revision, VaultName};
use soulfs_vfs::Result;

use super::failure::{Sql, damaged};
use super::query::{all, number, one, only, run};
use crate::format::{from_millis, signed};
use crate::git::{NoteBlob, ObjectId};

/// A vault's name as a column has it.
pub(super) fn vault_named(name: String) -> rusqlite::Result<VaultName> {
    VaultName::new(&name).map_err(|_| rusqlite::Error::InvalidQuery)
}

/// The vaults that have a batch.
pub(super) fn vaults(db: &Connection) -> Result<Vec<VaultName>> {
    all(db, "SELECT name FROM vaults", [], |row| vault_named(only(row)?))
}

/// The number of a vault's newest batch, or 0.
pub(super) fn last_seq(db: &Connection, vault: &VaultName) -> Result<u64> {
    number(db, "SELECT max(seq) FROM batches WHERE vault = ?", [vault.as_str()])
}

/// The id of the last batch that git has, and its commit.
pub(super) fn sealed(db: &Connection) -> Result<(u64, Option<ObjectId>)> {
    let row: Option<(_, Option<[u8; 20]>)> = one(db, "SELECT batch, tip FROM sealed", [], |row| row.try_into())?;
    row.map(|(batch, tip)| (batch, tip.map(ObjectId::from)))
        .ok_or_else(|| damaged("state.db does not say what is sealed"))
}

pub(super) fn set_sealed(db: &Connection, batch: u64, tip: Option<ObjectId>) -> Result<()> {
    run(db, "UPDATE sealed SET batch = ?, tip = ?", params![batch, tip.as_ref().map(|tip| tip.as_bytes())])
}

/// What git has yet to get.
pub(super) struct GitLag {
    pub(super) batches: u64,
    pub(super) bytes: u64,
}

pub(super) fn lag(db: &Connection) -> Result<GitLag> {
    let sql = "SELECT count(*), coalesce(sum(bytes), 0) FROM batches WHERE id > (SELECT batch FROM sealed)";
    let (batches, bytes) = one(db, sql, [], |row| row.try_into())?.unwrap_or_default();
    Ok(GitLag { batches, bytes })
}

const BATCH_COLUMNS: &str = "id, vault, seq, first_change, change_count, batch_id, request_id, request_hash, actor, token, time, message, undoes";

/// A row of `batches`.
pub(super) struct BatchRow {
    /// Its place among the batches of all vaults, which is its place in git.
    pub(super) id: u64,
    pub(super) vault: VaultName,
    pub(super) seq: u64,
    pub(super) origin: Origin,
    pub(super) first_change: u64,
    pub(super) change_count: u64,
}

impl BatchRow {
    /// The first batch for which the SQL `condition` holds.
    pub(super) fn find(db: &Connection, condition: &str, params: impl Params) -> Result<Option<Self>> {
        one(db, &format!("SELECT {BATCH_COLUMNS} FROM batches WHERE {condition}"), params, Self::read)
    }

    /// Reads the [`BATCH_COLUMNS`].
    fn read(row: &Row<'_>) -> rusqlite::Result<Self> {
        let (
            id,
            vault,
            seq,
            first_change,
            change_count,
            batch_id,
            request_id,
            request_hash,
            actor,
            token,
            millis,
            message,
            undoes,
        ) = <(_, String, _, _, _, Option<_>, String, _, _, _, _, _, String)>::try_from(row)?;
        let vault = vault_named(vault)?;
        let undoes = serde_json::from_str(&undoes).map_err(|_| rusqlite::Error::InvalidQuery)?;
        let time = from_millis(millis);
        let batch_id =
            batch_id.map_or_else(|| BatchId::derive(&vault, &request_id, &request_hash, time), BatchId::from_bytes);
        let origin = Origin { batch_id, request_id, request_hash, actor, token, time, message, undoes };
        Ok(Self { id, vault, seq, origin, first_change, change_count })
    }

    pub(super) fn numbered(db: &Connection, vault: &VaultName, seq: u64) -> Result<Option<Self>> {
        Self::find(db, "vault = ? AND seq = ?", params![vault.as_str(), signed(seq)])
    }

    /// The batch that follows the one with this `id`, in any vault.
    pub(super) fn after(db: &Connection, id: u64) -> Result<Option<Self>> {
        Self::find(db, "id > ? ORDER BY id", [id])
    }

    pub(super) fn changes(&self, db: &Connection) -> Result<Vec<ChangeRow>> {
        let changes = ChangeRow::find(db, "id >= ?1 AND id < ?1 + ?2", [self.first_change, self.change_count])?;
        if changes.len() as u64 != self.change_count {
            return Err(damaged(format!("batch {} of {} has lost some of its changes", self.seq, self.vault)));
        }
        Ok(changes)
    }

    /// The batch with its first `limit` changes.
    pub(super) fn into_batch(mut self, db: &Connection, limit: usize) -> Result<Batch> {
        self.change_count = self.change_count.min(limit as u64);
        let changes = self.changes(db)?.into_iter().map(|change| change.written).collect();
        Ok(Batch { seq: Some(self.seq), origin: self.origin, changes })
    }
}

/// A row of `changes`.
pub(super) struct ChangeRow {
    pub(super) id: u64,
    pub(super) seq: u64,
    pub(super) written: StoredChange,
    /// `None` for a deletion, and for bytes that a repair found to be lost.
    pub(super) blob: Option<ObjectId>,
}

impl ChangeRow {
    /// The changes for which the SQL `condition` holds.
    pub(super) fn find(db: &Connection, condition: &str, params: impl Params) -> Result<Vec<Self>> {
        let sql = format!("SELECT id, seq, path, revision, moved_from, verb, blob FROM changes WHERE {condition}");
        all(db, &sql, params, |row| {
            let (id, seq, path, revision, moved_from, verb, blob) =
                <(_, _, _, Option<_>, _, Option<String>, Option<[u8; 20]>)>::try_from(row)?;
            let (revision, verb) = (revision.map(Revision::from_digest), verb.as_deref().and_then(Verb::named));
            Ok(Self {
                id,
                seq,
                written: StoredChange { path, revision, moved_from, verb },
                blob: blob.map(ObjectId::from),
            })
        })
    }

    /// The newest change at `path` in a batch numbered `seq` or lower.
    pub(super) fn latest(db: &Connection, vault: &VaultName, path: &str, seq: u64) -> Result<Option<Self>> {
        let condition = "vault = ? AND path = ? AND seq <= ? ORDER BY seq DESC LIMIT 1";
        Ok(Self::find(db, condition, params![vault.as_str(), path, signed(seq)])?.pop())
    }

    /// The vault's changes whose files are not yet known to be on the disk, oldest first.
    pub(super) fn journalled(db: &Connection, vault: &VaultName) -> Result<Vec<Self>> {
        Self::find(db, "id IN (SELECT change FROM journal) AND +vault = ? ORDER BY id", [vault.as_str()])
    }

    pub(super) fn journal_bytes(&self, db: &Connection) -> Result<Option<Vec<u8>>> {
        Ok(one(db, "SELECT bytes FROM journal WHERE change = ?", [self.id], only)?.flatten())
    }

    /// Whether a repair found its bytes to be lost.
    pub(super) fn is_lost(&self) -> bool {
        self.written.revision.is_some() && self.blob.is_none()
    }
}

/// Up to `limit` changes at `path` in batches numbered below `before`, newest first.
pub(super) fn versions(
    db: &Connection,
    vault: &VaultName,
    path: &str,
    before: u64,
    limit: u64,
) -> Result<Vec<Version>> {
    let sql = format!(
        "SELECT batches.{BATCH_COLUMNS}, revision, moved_from, verb FROM changes CROSS JOIN batches USING (vault, seq)
         WHERE vault = ? AND path = ? AND seq < ? ORDER BY seq DESC LIMIT ?"
    );
    all(db, &sql, params![vault.as_str(), path, signed(before), signed(limit)], |row| {
        let BatchRow { seq, origin, .. } = BatchRow::read(row)?;
        let change = StoredChange {
            path: path.to_owned(),
            revision: row.get::<_, Option<_>>("revision")?.map(Revision::from_digest),
            moved_from: row.get("moved_from")?,
            verb: row.get::<_, Option<String>>("verb")?.as_deref().and_then(Verb::named),
        };
        Ok(Version { seq, origin, change })
    })
}

/// The places of `blobs` in the notes' histories, oldest first. The search goes back only until it has met each once.
pub(super) fn find_blobs(db: &Connection, blobs: &HashSet<ObjectId>) -> Result<Vec<NoteBlob>> {
    let sql = "SELECT blob, vault, path, seq FROM changes WHERE blob IS NOT NULL ORDER BY id DESC";
    let mut statement = db.prepare_cached(sql).sql()?;
    let mut changes = statement.query([]).sql()?;
    let (mut places, mut missing) = (Vec::new(), blobs.clone());
    while !missing.is_empty()
        && let Some(row) = changes.next().sql()?
    {
        let (blob, vault, path, seq): ([u8; 20], String, String, _) = row.try_into().sql()?;
        let blob = ObjectId::from(blob);
        if blobs.contains(&blob) {
            places.push(NoteBlob { note: format!("{vault}/{path}"), seq, blob });
            missing.remove(&blob);
        }
    }
    places.reverse();
    Ok(places)
}
