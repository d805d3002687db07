//! Each harness's hook dialect and config files (internal).

#![forbid(unsafe_code)]

mod config;
mod harness;
pub mod hook;

pub use config::{Connection, FileChange, Plan, check_connections, check_policy};
pub use harness::{Harness, config_files};
