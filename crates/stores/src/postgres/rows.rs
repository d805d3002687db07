//! Reading the values in a row, by the names of their columns.

use soulfs_vault::storage::{Batch, Entry, Origin, StoredChange, Verb, Version};
use soulfs_vault::{BatchId, Revision};
use soulfs_vfs::Result;
use tokio_postgres::Row;
use tokio_postgres::types::FromSql;

use super::failure::damaged;
use crate::format::from_millis;

pub(super) fn get<'a, T: FromSql<'a>>(row: &'a Row, column: &str) -> Result<T> {
    row.try_get(column).map_err(|_| damaged("a row has an impossible value"))
}

pub(super) fn number(row: &Row, column: &str) -> Result<u64> {
    u64::try_from(get::<i64>(row, column)?).map_err(|_| damaged("a row has a negative number"))
}

/// The number in the first of `rows`, or 0 if there are none.
pub(super) fn first_number(rows: &[Row], column: &str) -> Result<u64> {
    rows.first().map_or(Ok(0), |row| number(row, column))
}

pub(super) fn numbers(rows: &[Row], column: &str) -> Result<Vec<u64>> {
    rows.iter().map(|row| number(row, column)).collect()
}

pub(super) fn texts(rows: &[Row], column: &str) -> Result<Vec<String>> {
    rows.iter().map(|row| get(row, column)).collect()
}

/// The first of `rows` that has the text `value` in `column`.
pub(super) fn find<'a>(rows: &'a [Row], column: &str, value: &str) -> Option<&'a Row> {
    rows.iter().find(|row| get::<&str>(row, column).is_ok_and(|text| text == value))
}

fn digest<const BYTES: usize>(row: &Row, column: &str) -> Result<Option<[u8; BYTES]>> {
    let bytes: Option<&[u8]> = get(row, column)?;
    bytes.map(|bytes| bytes.try_into().map_err(|_| damaged("a row has an impossible hash"))).transpose()
}

pub(super) fn revision(row: &Row) -> Result<Option<Revision>> {
    Ok(digest(row, "revision")?.map(Revision::from_digest))
}

/// Reads a row of `notes`.
pub(super) fn entry(row: &Row) -> Result<Entry> {
    let revision = revision(row)?.ok_or_else(|| damaged("a note has no revision"))?;
    Ok(Entry { path: get(row, "path")?, revision, size: number(row, "size")? })
}

/// Reads a row of `batches` joined with one of `changes`.
pub(super) fn version(row: &Row) -> Result<Version> {
    Ok(Version { seq: number(row, "seq")?, origin: origin(row)?, change: written(row)? })
}

/// The batch that has such rows. One that a repair left empty has a single row, with no path.
pub(super) fn batch(rows: &[Row]) -> Result<Option<Batch>> {
    let Some(first) = rows.first() else { return Ok(None) };
    let is_empty = get::<Option<&str>>(first, "path")?.is_none();
    let changes = if is_empty { Vec::new() } else { rows.iter().map(written).collect::<Result<_>>()? };
    Ok(Some(Batch { seq: Some(number(first, "seq")?), origin: origin(first)?, changes }))
}

fn origin(row: &Row) -> Result<Origin> {
    let (request_id, request_hash): (String, _) =
        (get(row, "request_id")?, digest(row, "request_hash")?.unwrap_or_default());
    let time = from_millis(number(row, "millis")?);
    Ok(Origin {
        batch_id: match digest(row, "batch_id")? {
            Some(stored) => BatchId::from_bytes(stored),
            None => BatchId::derive(&get::<&str>(row, "vault")?.parse()?, &request_id, &request_hash, time),
        },
        request_id,
        request_hash,
        actor: get(row, "actor")?,
        token: get(row, "token")?,
        time,
        message: get(row, "message")?,
        undoes: get::<Vec<i64>>(row, "undoes")?.into_iter().map(i64::unsigned_abs).collect(),
    })
}

fn written(row: &Row) -> Result<StoredChange> {
    Ok(StoredChange {
        path: get(row, "path")?,
        revision: revision(row)?,
        moved_from: get(row, "moved_from")?,
        verb: get::<Option<&str>>(row, "verb")?.and_then(Verb::named),
    })
}
