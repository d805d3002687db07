//! Has the kernel keep a process, and all that it starts, from some paths. It needs no root and no other program.
//!
//! | Module | Means |
//! |---|---|
//! | `linux::namespaces` | Linux: mounts over the paths, in a mount namespace of its own |
//! | `linux::masks`, `ssh` | What those mounts show: in place of a hidden path, and of root's settings for `ssh` |
//! | `linux::landlock` | Linux, where namespaces are forbidden: allows everything but the paths |
//! | `seatbelt` | macOS: a profile for the system's own `sandbox-exec` |
//!
//! This crate is internal to soulfs and may change in any release.

#![forbid(unsafe_code)]
#![deny(missing_docs)]

mod confinement;
#[cfg(target_os = "linux")]
mod linux;
#[cfg(not(target_os = "linux"))]
mod macos;
#[cfg_attr(target_os = "linux", allow(dead_code, reason = "Linux only tests it"))]
mod seatbelt;
mod way;

pub use confinement::{Confinement, Means, PROBE_COMMAND};
#[cfg(target_os = "linux")]
pub use linux::{available_means, confine_worker, confined, probe, worker_command};
#[cfg(not(target_os = "linux"))]
pub use macos::{available_means, confine_worker, confined, probe, worker_command};
