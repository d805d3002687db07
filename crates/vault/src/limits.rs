//! The sizes past which a vault refuses its input.

use soulfs_vfs::{Error, ErrorCode};

/// Bytes in a note.
pub const NOTE_BYTES: usize = 16 << 20;
/// Bytes in a note's path.
pub const PATH_BYTES: usize = 1024;
/// Bytes in one segment of a path, and in a vault's name.
pub const SEGMENT_BYTES: usize = 255;
/// Changes in a batch.
pub const BATCH_CHANGES: usize = 10_000;
/// Bytes in a batch.
pub const BATCH_BYTES: usize = 256 << 20;
pub(crate) const FRONT_MATTER_BYTES: usize = 64 << 10;
pub(crate) const FRONT_MATTER_DEPTH: usize = 32;
pub(crate) const LABEL_BYTES: usize = 256;
pub(crate) const MESSAGE_BYTES: usize = 64 << 10;

/// The error for a note past [`NOTE_BYTES`].
pub fn note_too_large(note: impl std::fmt::Display) -> Error {
    let message = format!("{note} is larger than 16 MiB, the limit for a note");
    Error::new(ErrorCode::TooLarge, message, "split it into smaller notes, or keep it outside the vault")
        .with("limit", NOTE_BYTES)
}

/// The error for a batch past [`BATCH_BYTES`].
pub fn batch_too_large() -> Error {
    Error::new(ErrorCode::TooLarge, "the batch is larger than 256 MiB", "split it into several batches")
        .with("limit", BATCH_BYTES)
}

/// The error for a batch past [`BATCH_CHANGES`].
pub fn too_many_changes() -> Error {
    Error::new(ErrorCode::LimitExceeded, "the batch has more than 10,000 changes", "split it into several batches")
        .with("limit", BATCH_CHANGES)
}
