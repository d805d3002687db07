//! Each harness's hook dialect and config files (internal).

#![forbid(unsafe_code)]

mod harness;

pub use harness::{Harness, config_files};
