//! Making the schema `soulfs`, and bringing it to the format that this code knows.

use soulfs_vfs::{Error, ErrorCode, Result};

use super::connection::PgConnection;
use super::failure::damaged;
use super::rows::number;
use crate::format::newer_format;

const FORMAT: u64 = 2;

/// Makes the schema, unless it is there.
pub(super) fn create(connection: &PgConnection) -> Result<()> {
    connection.script("BEGIN; SELECT pg_advisory_xact_lock(1936684396, 0)")?;
    if !has_schema(connection)? {
        if connection.query("SELECT WHERE current_setting('server_encoding') = 'UTF8'", &[])?.is_empty() {
            let hint = "use one made with `CREATE DATABASE NAME ENCODING 'UTF8' TEMPLATE template0`";
            return Err(Error::new(ErrorCode::InvalidConfig, "the database's encoding is not UTF8", hint));
        }
        connection.script(include_str!("schema.sql"))?;
    }
    connection.script("COMMIT")?;
    check_format(connection)
}

fn has_schema(connection: &PgConnection) -> Result<bool> {
    let sql = "SELECT FROM pg_tables WHERE schemaname = 'soulfs' AND tablename = 'format'";
    Ok(!connection.query(sql, &[])?.is_empty())
}

/// Refuses a schema that is newer than this code, and upgrades one that is older.
pub(super) fn check_format(connection: &PgConnection) -> Result<()> {
    let rows = match connection.query("SELECT version FROM soulfs.format", &[]) {
        Err(_) if has_schema(connection).is_ok_and(|is_there| !is_there) => {
            let hint = "restore it from a backup, or run `soulfs store connect URL` to start an empty one";
            return Err(Error::new(ErrorCode::BackendUnavailable, "the database holds no soulfs store", hint));
        }
        rows => rows?,
    };
    match rows.first().map(|row| number(row, "version")).transpose()? {
        Some(FORMAT) => Ok(()),
        Some(1) => connection
            .query_slowly(include_str!("format-2.sql"), &[])
            .map(drop)
            .map_err(|error| error.about("upgrading the database from format 1")),
        Some(format) if format > FORMAT => Err(newer_format("schema", format)),
        _ => Err(damaged("it does not say which format it has")),
    }
}
