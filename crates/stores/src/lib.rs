//! The stores behind a vault: primitives that move bytes and decide nothing.
//!
//! This crate is internal to soulfs and may change in any release; embedders use `soulfs-door`.
//! `docs/storage.md` gives the formats and argues each crash point.
//!
//! # Adding a store
//!
//! | Step | If it is forgotten |
//! |---|---|
//! | 1. In a folder of `crates/stores/src`, implement `Storage`, `Snapshot` and `Writer` from `vault::storage`. Declare only the capabilities that it has: the methods for the others refuse by default | The suite of step 4 fails, since it tries each capability or its refusal |
//! | 2. In `home/src/store.rs`, add it to `StoreKind`, `StoreKind::named` and `Opened` | A test asks for its name |
//! | 3. Fill in each `match` that no longer compiles. They say how it is made, opened, fenced, checked by the doctor and verified after a migration | The build fails |
//! | 4. Give it a `Fixture` and a `storage_suite!` in `crates/stores/tests/contract`, and a run in `tests/cli/every_store.rs` | `tests/cli/storage/kinds.rs` fails |
//! | 5. Give it a column in the table of stores in `docs/home.md` | The same test fails |
//!
//! A store keeps all of a batch's `Origin` and `StoredChange`s as they are given. If it has a format of its own, number
//! it, refuse a newer one by name, and keep a store of each release in `tests/homes`.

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
