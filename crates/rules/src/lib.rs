//! Judges strings on a surface against ready-made patterns. It is `no_std`, so that it cannot know a path or a disk.
//!
//! This crate is internal to soulfs and may change in any release.

#![no_std]
#![forbid(unsafe_code, clippy::disallowed_types)]
#![deny(missing_docs)]

extern crate alloc;

mod glob;
mod pattern;
mod rule;

pub use glob::{alternatives, escape_glob, split_fixed};
pub use pattern::{Case, Pattern, Text};
pub use rule::{Rule, Rules, Source, Surface, Verdict};
