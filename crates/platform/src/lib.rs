//! All that differs between Linux and macOS, but for how the kernel hides a path.
//!
//! `linux` and `macos` have the same items, and one of them is exported. What a Mac does with programs that Linux has too
//! is in `portable`, which the tests run on both.
//!
//! This crate is internal to soulfs and may change in any release.

#![deny(missing_docs)]

#[cfg(target_os = "linux")]
mod linux;
#[cfg(target_os = "macos")]
mod macos;
#[cfg(any(target_os = "macos", test))]
mod portable;
#[cfg(test)]
mod tests;

use std::thread::{self, Scope, ScopedJoinHandle};

#[cfg(target_os = "linux")]
pub use linux::*;
#[cfg(target_os = "macos")]
pub use macos::*;

/// Whether this is a Mac, for a fact about one that needs no code of its own.
pub const IS_MACOS: bool = cfg!(target_os = "macos");

/// A running process.
pub struct Process {
    /// Its parent's number.
    pub parent: u32,
    /// Stands for when it started, so that a later process with its number can be told from it.
    pub start: String,
    /// Its program's name, perhaps with the folder.
    pub name: String,
}

/// Starts a thread that shares this one's work, on another core. `None` if no thread can be had.
pub fn spawn_helper<'scope, T: Send + 'scope>(
    scope: &'scope Scope<'scope, '_>,
    work: impl FnOnce() -> T + Send + 'scope,
) -> Option<ScopedJoinHandle<'scope, T>> {
    let leave_core = core_leaver();
    let work_elsewhere = move || {
        leave_core();
        work()
    };
    thread::Builder::new().spawn_scoped(scope, work_elsewhere).ok()
}
