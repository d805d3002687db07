//! The stores behind a vault: primitives that move bytes and decide nothing.
//!
//! This crate is internal to soulfs and may change in any release; embedders use `soulfs-door`.
//! `docs/storage.md` gives the formats and argues each crash point.

#![deny(missing_docs)]

mod delta;
pub mod disk;
mod folder;
mod git;

pub use delta::{DeltaStore, Repair};
pub use folder::FolderStore;
