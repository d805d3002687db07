//! What PostgreSQL's failures are called in soulfs.

use std::error::Error as _;

use soulfs_vfs::{Error, ErrorCode};
use tokio_postgres::error::SqlState;

use crate::errors::busy;
use crate::login::with_causes;
use crate::trust::certificate_advice;

/// For rows that cannot be right.
pub(super) fn damaged(what: impl std::fmt::Display) -> Error {
    Error::new(ErrorCode::BackendUnavailable, format!("the database is damaged: {what}"), "restore it from a backup")
}

/// For a connection that broke earlier.
pub(super) fn lost() -> Error {
    unavailable("it was lost")
}

/// For a database that has not answered in time.
pub(super) fn silent() -> Error {
    unavailable("it does not answer")
}

/// For one that has not answered the first statement of a connection.
pub(super) fn no_session() -> Error {
    let message = "the database let soulfs in but does not answer, as a connection pooler does when it is full";
    Error::new(
        ErrorCode::BackendUnavailable,
        message,
        "use the database's direct URL, or a larger pool in session mode",
    )
}

fn unavailable(why: &str) -> Error {
    let hint = "check that PostgreSQL is running and can be reached; `soulfs store show` names it";
    Error::new(ErrorCode::BackendUnavailable, format!("the database cannot be used: {why}"), hint)
}

/// Gives a failure of the driver or the database its soulfs name.
pub(super) fn name(cause: &tokio_postgres::Error) -> Error {
    if let Some(advice) = cause.source().and_then(|source| certificate_advice(source.downcast_ref()?)) {
        let message = format!("the database's certificate is not accepted: {}", with_causes(cause));
        return Error::new(ErrorCode::BackendUnavailable, message, advice);
    }
    let Some(error) = cause.as_db_error() else { return unavailable(&with_causes(cause)) };
    let refused = |code, hint| Error::new(code, format!("the database refused: {}", error.message()), hint);
    match *error.code() {
        SqlState::LOCK_NOT_AVAILABLE => busy("another process is holding the vault's lock"),
        SqlState::INVALID_PASSWORD | SqlState::INVALID_AUTHORIZATION_SPECIFICATION => {
            refused(ErrorCode::Unauthorized, "run `soulfs store connect` with the right user and password")
        }
        SqlState::READ_ONLY_SQL_TRANSACTION | SqlState::INSUFFICIENT_PRIVILEGE => {
            refused(ErrorCode::ReadOnly, "connect to the primary, as a role that owns the schema `soulfs`")
        }
        _ => unavailable(error.message()),
    }
}
