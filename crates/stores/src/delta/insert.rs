//! The one way to add a batch's rows.

use rusqlite::{Connection, params};
use soulfs_vault::VaultName;
use soulfs_vault::storage::{Origin, StoredChange, Verb, fold};
use soulfs_vfs::Result;

use super::holds;
use super::query::{number, run};
use crate::format::to_millis;
use crate::git::ObjectId;

/// A change to add.
pub(super) struct NewChange<'a> {
    pub(super) written: StoredChange,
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
    for (NewChange { written: StoredChange { path, revision, moved_from, verb }, blob, size, .. }, id) in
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
            holds::release(db, vault, path)?;
        }
    }
    // Last, since these spill from the cache. If a spilled page changes again, the commit rewrites the whole WAL.
    for (change, id) in changes.iter().zip(first_change..).filter(|_| journal) {
        run(db, "INSERT INTO journal VALUES (?, ?)", params![id, change.bytes])?;
    }
    Ok(())
}
