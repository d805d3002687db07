//! Having the kernel hold a policy's `deny` rules for every program that an agent starts.
//!
//! | Module | Job |
//! |---|---|
//! | `launch` | Runs a command with the denied paths, the stores and the secrets hidden |
//! | `guarded` | Finds those paths in a project, and keeps git working beside them |
//! | `relay` | Lets `soulfs` commands in there reach the notes, through a process outside |
//! | `holding` | Says which rule the kernel holds in which harness, and why not |
//! | `profile` | Gives the same rules to a harness that has a sandbox of its own |
//! | `named_projects` | Remembers the projects that such a profile must name |
//!
//! This crate is internal to soulfs and may change in any release.

#![forbid(unsafe_code)]
#![deny(missing_docs)]

mod guarded;
mod holding;
mod launch;
pub mod named_projects;
mod own_paths;
mod profile;
pub mod relay;

pub use holding::{Holding, Sandbox, holdings, landlock_notice, tracked_notice};
pub use launch::Launch;
pub use own_paths::make_private_folders;
pub use profile::{is_hindered_by_link, profile_for};
pub use soulfs_confine::{Means, PROBE_COMMAND, available_means, probe};
