//! Making the schema `soulfs`, and bringing it to the format that this code knows.
//!
//! | Table in the schema `soulfs` | Holds |
//! |---|---|
//! | `format` | When a text was last erased, and the schema's version. An older one is upgraded; a newer one is refused and left untouched |
//! | `vaults`, `notes` | The vaults, and each live note's revision |
//! | `batches`, `changes` | Each batch with its request id, and each revision, whole or as a patch |
//! | `labels`, `tokens` | Labels, and tokens' hashes and rights |

use soulfs_vfs::{Error, ErrorCode, Result};

use super::connection::PgConnection;
use super::failure::damaged;
use super::rows::{first_number, number};
use crate::format::newer_format;

const FORMAT: u64 = 2;
/// The format, and the time of the last erasure. Format 1 has no column for that.
pub(super) const FORMAT_ROW: &str =
    "SELECT version, coalesce((to_jsonb(format) ->> 'erased')::bigint, 0) AS erased FROM soulfs.format";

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
    check_format(connection).map(drop)
}

fn has_schema(connection: &PgConnection) -> Result<bool> {
    let sql = "SELECT FROM pg_tables WHERE schemaname = 'soulfs' AND tablename = 'format'";
    Ok(!connection.query(sql, &[])?.is_empty())
}

/// Refuses a schema that is newer than this code, and upgrades one that is older if the connection may.
///
/// Gives the time of the last erasure.
pub(super) fn check_format(connection: &PgConnection) -> Result<u64> {
    let rows = match connection.query(FORMAT_ROW, &[]) {
        Err(_) if has_schema(connection).is_ok_and(|is_there| !is_there) => {
            let hint = "restore it from a backup, or run `soulfs store connect URL` to start an empty one";
            return Err(Error::new(ErrorCode::BackendUnavailable, "the database holds no soulfs store", hint));
        }
        rows => rows?,
    };
    match rows.first().map(|row| number(row, "version")).transpose()? {
        Some(FORMAT) => first_number(&rows, "erased"),
        Some(1) => upgrade(connection).map(|()| 0),
        Some(format) if format > FORMAT => Err(newer_format("schema", format)),
        _ => Err(damaged("it does not say which format it has")),
    }
}

fn upgrade(connection: &PgConnection) -> Result<()> {
    let Err(error) = connection.query_slowly(include_str!("format-2.sql"), &[]) else { return Ok(()) };
    let error = error.about("upgrading the database from format 1");
    if error.code() != ErrorCode::ReadOnly {
        return Err(error);
    }
    connection.refused_upgrade.set(error)
}

/// Rewrites a statement so that the tables of format 1 look as they would after the upgrade.
///
/// The statement may only read `batches` and `changes`, and may give them no other names.
pub(super) fn for_format_1(sql: &str) -> String {
    let batches = "(SELECT *, NULL::bytea AS batch_id FROM soulfs.batches) batches";
    let changes = "(SELECT *, bytes AS content, NULL::bigint AS base, NULL::bigint AS step, NULL::text AS verb
                    FROM soulfs.changes) changes";
    sql.replace("soulfs.batches", batches).replace("soulfs.changes", changes)
}
