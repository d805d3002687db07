//! The rows of batches and changes: reading them, and the one way to add them.

use std::collections::HashSet;

use rusqlite::{Connection, OptionalExtension, Params, Row, params};
use soulfs_vault::storage::{Batch, Origin, Verb, Version, Written, fold};
use soulfs_vault::{BatchId, Revision, VaultName};
use soulfs_vfs::Result;

use super::failure::{Sql, damaged};
use crate::format::{from_millis, signed, to_millis};
use crate::git::{NoteBlob, ObjectId};

pub(super) fn one<T>(
    db: &Connection,
    sql: &str,
    params: impl Params,
    read: impl FnOnce(&Row<'_>) -> rusqlite::Result<T>,
) -> Result<Option<T>> {
    db.prepare_cached(sql).and_then(|mut statement| statement.query_row(params, read).optional()).sql()
}

pub(super) fn all<T>(
    db: &Connection,
    sql: &str,
    params: impl Params,
    read: impl FnMut(&Row<'_>) -> rusqlite::Result<T>,
) -> Result<Vec<T>> {
    db.prepare_cached(sql).and_then(|mut statement| statement.query_map(params, read)?.collect()).sql()
}

/// One number, with 0 for no row or NULL.
pub(super) fn number(db: &Connection, sql: &str, params: impl Params) -> Result<u64> {
    Ok(one(db, sql, params, |row| row.get::<_, Option<u64>>(0))?.flatten().unwrap_or(0))
}

pub(super) fn run(db: &Connection, sql: &str, params: impl Params) -> Result<()> {
    db.prepare_cached(sql).and_then(|mut statement| statement.execute(params)).map(drop).sql()
}

/// Adds the optional indexes that the database lacks.
pub(super) fn add_indexes(db: &Connection) -> Result<()> {
    db.execute_batch(include_str!("indexes.sql")).sql()
}

pub(super) fn revision_at(row: &Row<'_>, column: usize) -> rusqlite::Result<Option<Revision>> {
    Ok(row.get::<_, Option<[u8; 32]>>(column)?.map(Revision::from_digest))
}

fn object_at(row: &Row<'_>, column: usize) -> rusqlite::Result<Option<ObjectId>> {
    Ok(row.get::<_, Option<[u8; 20]>>(column)?.map(ObjectId::from))
}

pub(super) fn vault_named(name: &str) -> Result<VaultName> {
    VaultName::new(name).map_err(|_| damaged("state.db has a row with an impossible vault"))
}

pub(super) fn vaults(db: &Connection) -> Result<Vec<VaultName>> {
    all(db, "SELECT name FROM vaults", [], |row| row.get::<_, String>(0))?.iter().map(|it| vault_named(it)).collect()
}

pub(super) fn last_seq(db: &Connection, vault: &VaultName) -> Result<u64> {
    number(db, "SELECT max(seq) FROM batches WHERE vault = ?", [vault.as_str()])
}

/// The id of the last batch that git has, and its commit.
pub(super) fn sealed(db: &Connection) -> Result<(u64, Option<ObjectId>)> {
    one(db, "SELECT batch, tip FROM sealed", [], |row| Ok((row.get(0)?, object_at(row, 1)?)))?
        .ok_or_else(|| damaged("state.db does not say what is sealed"))
}

pub(super) fn set_sealed(db: &Connection, batch: u64, tip: Option<ObjectId>) -> Result<()> {
    run(db, "UPDATE sealed SET batch = ?, tip = ?", params![batch, tip.as_ref().map(|tip| tip.as_bytes())])
}

/// What git has yet to get.
pub(super) struct Lag {
    pub(super) batches: u64,
    pub(super) bytes: u64,
}

pub(super) fn lag(db: &Connection) -> Result<Lag> {
    let sql = "SELECT count(*), coalesce(sum(bytes), 0) FROM batches WHERE id > (SELECT batch FROM sealed)";
    let lag = one(db, sql, [], |row| Ok(Lag { batches: row.get(0)?, bytes: row.get(1)? }))?;
    Ok(lag.unwrap_or(Lag { batches: 0, bytes: 0 }))
}

const BATCH_COLUMNS: &str = "id, vault, seq, first_change, change_count, batch_id, request_id, request_hash, actor, token, time, message, undoes";

pub(super) struct BatchRow {
    /// Its place among the batches of all vaults, which is its place in git.
    pub(super) id: u64,
    pub(super) vault: VaultName,
    pub(super) seq: u64,
    pub(super) origin: Origin,
    pub(super) first_change: u64,
    change_count: u64,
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
        let vault = VaultName::new(&vault).map_err(|_| rusqlite::Error::InvalidQuery)?;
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

    pub(super) fn into_batch(self, db: &Connection) -> Result<Batch> {
        let changes = self.changes(db)?.into_iter().map(|change| change.written).collect();
        Ok(Batch { seq: Some(self.seq), origin: self.origin, changes })
    }

    /// With its first `limit` changes, and the number of them all.
    pub(super) fn into_outline(self, db: &Connection, limit: usize) -> Result<(Batch, u64)> {
        let total = self.change_count;
        Ok((Self { change_count: total.min(limit as u64), ..self }.into_batch(db)?, total))
    }
}

pub(super) struct ChangeRow {
    pub(super) id: u64,
    pub(super) seq: u64,
    pub(super) written: Written,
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
            Ok(Self { id, seq, written: Written { path, revision, moved_from, verb }, blob: blob.map(ObjectId::from) })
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
        Ok(one(db, "SELECT bytes FROM journal WHERE change = ?", [self.id], |row| row.get(0))?.flatten())
    }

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
        let change = Written {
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
        let Some(blob) = object_at(row, 0).sql()?.filter(|blob| blobs.contains(blob)) else { continue };
        let (vault, path): (String, String) = (row.get(1).sql()?, row.get(2).sql()?);
        places.push(NoteBlob { note: format!("{vault}/{path}"), seq: row.get(3).sql()?, blob });
        missing.remove(&blob);
    }
    places.reverse();
    Ok(places)
}

/// A change to add.
pub(super) struct NewChange<'a> {
    pub(super) written: Written,
    pub(super) blob: Option<ObjectId>,
    pub(super) size: usize,
    /// For the journal; `None` for a deletion, and for a batch that git already has.
    pub(super) bytes: Option<&'a [u8]>,
}

/// Adds a batch and updates the notes. `journal` says whether files and git have yet to follow.
pub(super) fn insert_batch(
    db: &Connection,
    (vault, seq): (&VaultName, u64),
    origin: &Origin,
    changes: &[NewChange<'_>],
    journal: bool,
) -> Result<()> {
    let vault = vault.as_str();
    let first_change = number(db, "SELECT max(id) FROM changes", [])? + 1;
    let bytes: usize = changes.iter().map(|change| change.size).sum();
    let Origin { batch_id, request_id, request_hash, actor, token, time, message, undoes } = origin;
    run(db, "INSERT OR IGNORE INTO vaults VALUES (?, 0)", [vault])?;
    let values = params![
        vault,
        seq,
        first_change,
        changes.len(),
        bytes,
        request_id,
        request_hash,
        actor,
        to_millis(*time),
        message,
        serde_json::json!(undoes).to_string(),
        batch_id.as_bytes(),
        token,
    ];
    run(db, "INSERT INTO batches VALUES (NULL, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)", values)?;
    let any_holds = number(db, "SELECT 1 FROM holds WHERE vault = ?", [vault])? > 0;
    for (NewChange { written: Written { path, revision, moved_from, verb }, blob, size, .. }, id) in
        changes.iter().zip(first_change..)
    {
        let (revision, blob) = (revision.map(|it| it.digest()), blob.as_ref().map(|it| it.as_bytes()));
        let values = params![id, vault, seq, path, revision, blob, moved_from, verb.map(Verb::as_str)];
        run(db, "INSERT INTO changes VALUES (?, ?, ?, ?, ?, ?, ?, ?)", values)?;
        if revision.is_some() {
            let sql = "INSERT INTO notes VALUES (?, ?, ?, ?, ?, ?, NULL) ON CONFLICT DO UPDATE
                       SET revision = excluded.revision, size = excluded.size, change = excluded.change, stamp = NULL";
            run(db, sql, params![vault, path, fold(path), revision, size, id])?;
        } else {
            run(db, "DELETE FROM notes WHERE vault = ? AND path = ?", [vault, path])?;
        }
        if any_holds {
            release_hold(db, vault, path)?;
        }
    }
    // Last, since these spill from the cache. If a spilled page changes again, the commit rewrites the whole WAL.
    for (change, id) in changes.iter().zip(first_change..).filter(|_| journal) {
        run(db, "INSERT INTO journal VALUES (?, ?)", params![id, change.bytes])?;
    }
    Ok(())
}

/// Holds the file at `path` for as long as it stays `found`.
pub(super) fn hold(
    db: &Connection,
    vault: &VaultName,
    path: &str,
    found: Option<Revision>,
    reason: &str,
) -> Result<()> {
    let values = params![vault.as_str(), path, found.map(|it| it.digest()), reason];
    run(db, "INSERT OR REPLACE INTO holds VALUES (?, ?, ?, ?)", values)?;
    run(db, "UPDATE notes SET stamp = NULL WHERE vault = ? AND path = ?", [vault.as_str(), path])
}

pub(super) fn release_hold(db: &Connection, vault: &str, path: &str) -> Result<()> {
    run(db, "DELETE FROM holds WHERE vault = ? AND path = ?", [vault, path])
}

pub(super) fn held_because(
    db: &Connection,
    vault: &VaultName,
    path: &str,
    found: Option<Revision>,
) -> Result<Option<String>> {
    let values = params![vault.as_str(), path, found.map(|it| it.digest())];
    one(db, "SELECT reason FROM holds WHERE vault = ? AND path = ? AND found IS ?", values, |row| row.get(0))
}
