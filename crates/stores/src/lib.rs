//! The stores behind a vault: primitives that move bytes and decide nothing.
//!
//! This crate is internal to soulfs and may change in any release; embedders use `soulfs-door`.
//! `docs/storage.md` gives the formats and argues each crash point.

#![deny(missing_docs)]

mod delta;
pub mod disk;
mod errors;
mod folder;
mod format;
mod git;
mod login;
pub mod patch;
mod postgres;
mod trust;

pub use delta::{DeltaStore, Repair};
pub use folder::{AttachedFolder, FolderStore};
pub use git::{path_from_git, path_in_git};
pub use login::{Login, is_loopback};
pub use postgres::{PostgresStore, PostgresUrl, Variables};
pub use trust::{certificate_advice, cryptography};

/// For a write whose connection broke after it may have been sent.
pub fn outcome_unknown(request_id: &str, why: &str) -> soulfs_vfs::Error {
    let message = format!("the batch may or may not be saved: {why}");
    let hint = format!("retry with the request id {request_id}; it will apply once");
    soulfs_vfs::Error::new(soulfs_vfs::ErrorCode::OutcomeUnknown, message, hint).with("request_id", request_id)
}
