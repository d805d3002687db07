//! What an agent works in: host folders and vaults as one filesystem, and the scripts that run over it.
//!
//! This crate is internal to soulfs and may change in any release; embedders use `soulfs-door`.

#![forbid(unsafe_code)]
#![deny(missing_docs)]

mod mounts;
mod receipt;
pub mod scripts;

pub use mounts::{MountSpec, NamespaceOptions, Workspace};
