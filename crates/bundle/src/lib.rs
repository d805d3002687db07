//! Renders an identity as the bundle that an agent reads, and as the card that points to it.
//!
//! This crate is internal to soulfs and may change in any release; embedders use `soulfs-door`.

#![forbid(unsafe_code)]
#![deny(missing_docs)]

mod bundle;
mod card;
mod changes;
mod old_paths;

pub use bundle::{Bundle, Rendered};
pub use card::{Card, CardPlace, shell_word};
pub use changes::changes_between;
pub use old_paths::OldRoots;
