//! What can go wrong inside the history, before it is named for a user.

use std::io;
use std::path::Path;

use soulfs_vfs::{Error, ErrorCode};

pub(crate) type Fallible<T> = Result<T, Fault>;

pub(crate) enum Fault {
    Database(rusqlite::Error),
    Disk(io::Error),
    Named(Error),
}

impl From<rusqlite::Error> for Fault {
    fn from(cause: rusqlite::Error) -> Self {
        Self::Database(cause)
    }
}

impl From<io::Error> for Fault {
    fn from(cause: io::Error) -> Self {
        Self::Disk(cause)
    }
}

impl From<serde_json::Error> for Fault {
    fn from(cause: serde_json::Error) -> Self {
        Self::Disk(cause.into())
    }
}

impl From<Error> for Fault {
    fn from(error: Error) -> Self {
        Self::Named(error)
    }
}

impl Fault {
    /// Whether the database is of no more use.
    pub(crate) fn is_damage(&self) -> bool {
        use rusqlite::ErrorCode::{DatabaseCorrupt, NotADatabase};
        matches!(self, Self::Database(cause) if matches!(cause.sqlite_error_code(), Some(DatabaseCorrupt | NotADatabase)))
    }

    /// As an error about the history of the project at `root`.
    pub(crate) fn named(self, root: &Path) -> Error {
        let action = format!("keep the history of {}", root.display());
        let is_damage = self.is_damage();
        match self {
            Self::Named(error) => error,
            Self::Disk(cause) => Error::io(action, &cause),
            Self::Database(cause) => match cause.sqlite_error_code() {
                Some(rusqlite::ErrorCode::DiskFull) => Error::io(action, &io::ErrorKind::StorageFull.into()),
                Some(rusqlite::ErrorCode::ReadOnly) => Error::io(action, &io::ErrorKind::ReadOnlyFilesystem.into()),
                _ => {
                    let hint = if is_damage { "a new history starts with the next call" } else { "check the disk" };
                    Error::new(ErrorCode::IoError, format!("cannot {action}: {cause}"), hint)
                }
            },
        }
    }
}
