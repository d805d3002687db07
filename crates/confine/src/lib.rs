//! Has the kernel keep a process, and all that it starts, from some paths. It needs no root and no other program.
//!
//! | Module | Means |
//! |---|---|
//! | `namespaces` | Linux: mounts over the paths, in a mount namespace of its own |
//! | `masks`, `ssh` | What those mounts show: in place of a hidden path, and of root's settings for `ssh` |
//! | `landlock` | Linux, where namespaces are forbidden: allows everything but the paths |
//! | `seatbelt` | macOS: a profile for the system's own `sandbox-exec` |
//!
//! This crate is internal to soulfs and may change in any release.

#![forbid(unsafe_code)]
#![deny(missing_docs)]

mod confinement;
#[cfg(target_os = "linux")]
mod landlock;
#[cfg(target_os = "linux")]
mod linux;
#[cfg(not(target_os = "linux"))]
mod macos;
#[cfg(target_os = "linux")]
mod masks;
#[cfg(target_os = "linux")]
mod mounts;
#[cfg(target_os = "linux")]
mod namespaces;
mod seatbelt;
#[cfg(target_os = "linux")]
mod ssh;
mod way;
#[cfg(all(test, target_os = "linux"))]
mod worker_tests;

pub use confinement::{Confinement, Means, PROBE_COMMAND};
#[cfg(target_os = "linux")]
pub use linux::{available_means, confine_worker, confined, probe, worker_command};
#[cfg(not(target_os = "linux"))]
pub use macos::{available_means, confine_worker, confined, probe, worker_command};
