//! What the operating system's failures are called in a store. No name says where the store is.

use std::io::{self, ErrorKind};

use rustix::io::Errno;
use soulfs_vfs::{Error, ErrorCode, Result};

/// Gives an operating system's failure its soulfs name.
pub(crate) trait NameFailure<T> {
    /// For a step that changes the store, where a lack of permission is `read_only`. `action` completes "cannot ...".
    fn doing(self, action: &str) -> Result<T>;

    /// For a step that only looks. `what` completes "cannot read ...".
    fn reading(self, what: &str) -> Result<T>;
}

impl<T> NameFailure<T> for io::Result<T> {
    fn doing(self, action: &str) -> Result<T> {
        self.map_err(|cause| match cause.kind() {
            ErrorKind::PermissionDenied | ErrorKind::ReadOnlyFilesystem => {
                read_only(&format!("cannot {action}: {cause}"))
            }
            _ => failure(action, &cause),
        })
    }

    fn reading(self, what: &str) -> Result<T> {
        self.map_err(|cause| failure(&format!("read {what}"), &cause))
    }
}

fn failure(action: &str, cause: &io::Error) -> Error {
    if is_refused_name(cause) {
        return refused_name(cause);
    }
    // Only its words: a file of the store that is not found is no note that is not found.
    let named = Error::io(action, cause);
    Error::new(ErrorCode::IoError, named.message(), named.hint())
}

/// The refusal of a write by a process that cannot write to the store.
pub(crate) fn read_only(why: &str) -> Error {
    let hint = "write from outside the sandbox, or check the permissions of the folder that `soulfs store show` names";
    Error::new(ErrorCode::ReadOnly, format!("the store is read-only for this process: {why}"), hint)
}

/// Whether a failure says that the volume does not take a name.
pub(crate) fn is_refused_name(cause: &io::Error) -> bool {
    matches!(Errno::from_io_error(cause), Some(Errno::ILSEQ | Errno::NAMETOOLONG))
}

/// The error for a note whose name the volume has refused with `cause`.
pub(crate) fn refused_name(cause: &io::Error) -> Error {
    let message = format!("the store's disk does not take this name: {cause}");
    Error::new(ErrorCode::InvalidNoteId, message, "choose a shorter name, with more common characters")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_lack_of_permission_is_named_by_the_kind_of_step_and_not_by_its_words() {
        let denied = || io::Result::<()>::Err(ErrorKind::PermissionDenied.into());
        assert_eq!(denied().doing("ready the folder").unwrap_err().code(), ErrorCode::ReadOnly);
        assert_eq!(denied().reading("the folder").unwrap_err().code(), ErrorCode::IoError);
    }
}
