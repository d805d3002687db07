//! What SQLite's failures mean, and their soulfs names.

use rusqlite::{ErrorCode as Sqlite, ffi};
use soulfs_vfs::{Error, ErrorCode, Result};

use crate::disk;

/// Whether another try may succeed, once another process has got further.
pub(super) fn is_transient(cause: &rusqlite::Error) -> bool {
    cause.sqlite_error().is_some_and(|error| {
        matches!(error.code, Sqlite::DatabaseBusy | Sqlite::FileLockingProtocolFailed)
            || matches!(error.extended_code.get(), ffi::SQLITE_READONLY_RECOVERY | ffi::SQLITE_READONLY_CANTINIT)
    })
}

/// Whether a failure may mean that the WAL's side files are missing and cannot be made.
pub(super) fn lacks_side_files(cause: &rusqlite::Error) -> bool {
    cause.sqlite_error().is_some_and(|error| {
        matches!(error.code, Sqlite::CannotOpen | Sqlite::ReadOnly | Sqlite::DiskFull)
            || matches!(
                error.extended_code.get(),
                ffi::SQLITE_IOERR_SHMOPEN | ffi::SQLITE_IOERR_SHMSIZE | ffi::SQLITE_IOERR_SHMMAP
            )
    })
}

/// Whether a failed commit certainly left no commit record in the WAL.
pub(super) fn certainly_not_committed(cause: &rusqlite::Error) -> bool {
    cause.sqlite_error().is_some_and(|error| {
        error.code != Sqlite::SystemIoFailure && error.code != Sqlite::OutOfMemory
            || error.extended_code.get() == ffi::SQLITE_IOERR_WRITE
    })
}

/// Gives a SQLite failure its soulfs name.
pub(super) trait Sql<T> {
    fn sql(self) -> Result<T>;
}

impl<T> Sql<T> for rusqlite::Result<T> {
    fn sql(self) -> Result<T> {
        self.map_err(name_failure)
    }
}

/// Names a failure. It uses only SQLite's fixed words for a code, since its messages can hold the file's path.
pub(super) fn name_failure(cause: rusqlite::Error) -> Error {
    let Some(error) = cause.sqlite_error() else { return damaged("state.db has a row that makes no sense") };
    let message = format!("cannot use the store's state: {}", ffi::code_to_str(error.extended_code.get()));
    match error.code {
        Sqlite::DatabaseCorrupt | Sqlite::NotADatabase | Sqlite::Unknown | Sqlite::ConstraintViolation => {
            damaged("state.db is malformed")
        }
        Sqlite::DatabaseBusy | Sqlite::DatabaseLocked | Sqlite::FileLockingProtocolFailed => {
            Error::new(ErrorCode::Busy, message, "try again; if it lasts, close any program that has state.db open")
        }
        Sqlite::ReadOnly | Sqlite::PermissionDenied => disk::read_only("its state cannot be written"),
        Sqlite::DiskFull => Error::new(ErrorCode::IoError, message, "free some disk space and try again"),
        Sqlite::CannotOpen => Error::new(ErrorCode::BackendUnavailable, message, "check the store's permissions"),
        _ => Error::new(ErrorCode::IoError, message, "check the disk and its free space, and try again"),
    }
}

/// The error for a database that cannot be trusted.
pub(super) fn damaged(why: impl std::fmt::Display) -> Error {
    let hint = "run `soulfs doctor --repair`; it changes no note";
    Error::new(ErrorCode::BackendUnavailable, format!("the store's state is damaged: {why}"), hint)
        .with("damaged", "state")
}
