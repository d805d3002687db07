//! What an agent works in: host folders and vaults as one filesystem, what it has seen of them, and its scripts.
//!
//! This crate is internal to soulfs and may change in any release; embedders use `soulfs-door`.

#![forbid(unsafe_code)]
#![deny(missing_docs)]

mod digests;
mod for_token;
mod mounts;
pub mod patch;
mod receipt;
mod recording;
pub mod scripts;
mod seen;
mod stale;

pub use mounts::{MountSpec, NamespaceOptions, TokenScope, Workspace};
pub use recording::{OwnCall, effect_on};
pub use seen::{CutRead, Seen};
pub use stale::by_identity;
