//! The stale-write rule for a client that is not remembered from call to call, and so names the revision that it read.

use soulfs_door::{Detail, Error, ErrorCode, Expect, NoteId, Result};

const READ_AGAIN: &str = "nothing was changed; read the note again, redo your change, and give the revision of that read \
                          as `expect`; or use edit_file or append_file";

/// What a change that discards text depends on, if it names no revision: a `put` may only make a new note.
pub(super) fn without_revision(op: &str, id: &NoteId) -> Result<Expect> {
    if op == "put" {
        return Ok(Expect::Absent);
    }
    let message = format!("that would discard text of {id}, and the call has no `expect`");
    Err(Error::new(ErrorCode::StaleWrite, message, READ_AGAIN))
}

/// Words a vault's conflict without the current revision, which a model would take in place of reading.
pub(super) fn as_stale(error: Error) -> Error {
    let (ErrorCode::RevisionConflict, Some(Detail::Text(id))) = (error.code(), error.detail("id")) else {
        return error;
    };
    let message = format!("{id} has changed since you read it, or it exists and the call has no `expect`");
    Error::new(ErrorCode::StaleWrite, message, READ_AGAIN)
}
