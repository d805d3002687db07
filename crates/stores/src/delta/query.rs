//! Running one statement on `state.db`. Each is prepared once for its connection.

use rusqlite::types::FromSql;
use rusqlite::{Connection, OptionalExtension, Params, Row};
use soulfs_vfs::Result;

use super::failure::Sql;

/// What `read` makes of the first row, if there is one.
pub(super) fn one<T>(
    db: &Connection,
    sql: &str,
    params: impl Params,
    read: impl FnOnce(&Row<'_>) -> rusqlite::Result<T>,
) -> Result<Option<T>> {
    db.prepare_cached(sql).and_then(|mut statement| statement.query_row(params, read).optional()).sql()
}

/// What `read` makes of each row.
pub(super) fn all<T>(
    db: &Connection,
    sql: &str,
    params: impl Params,
    read: impl FnMut(&Row<'_>) -> rusqlite::Result<T>,
) -> Result<Vec<T>> {
    db.prepare_cached(sql).and_then(|mut statement| statement.query_map(params, read)?.collect()).sql()
}

/// Reads a row that has only one column.
pub(super) fn only<T: FromSql>(row: &Row<'_>) -> rusqlite::Result<T> {
    row.try_into().map(|(value,)| value)
}

/// One number, with 0 for no row or NULL.
pub(super) fn number(db: &Connection, sql: &str, params: impl Params) -> Result<u64> {
    Ok(one(db, sql, params, only::<Option<u64>>)?.flatten().unwrap_or(0))
}

/// Runs a statement that gives no rows.
pub(super) fn run(db: &Connection, sql: &str, params: impl Params) -> Result<()> {
    db.prepare_cached(sql).and_then(|mut statement| statement.execute(params)).map(drop).sql()
}
