//! One behaviour suite that runs unchanged on every store.
//!
//! A store implements [`Fixture`] and calls [`storage_suite!`]. Cases use only the public operations of a `Vault`, so
//! they hold wherever the bytes are. Where a store lacks a capability, a case asserts the refusal instead.
//!
//! [`backends`] is the same for the backends of the virtual filesystem.

#![forbid(unsafe_code)]

pub mod backends;
mod cases;
mod cluster;
mod model;
mod store;
mod suite;
mod volume;

pub use cluster::Cluster;
pub use store::Fixture;
#[doc(hidden)]
pub use suite::run_case;
pub use volume::Volume;
