//! All that soulfs knows about harnesses: their tools, their hooks' dialects, their config files, and how to tell that
//! one of them runs a command.
//!
//! Each is one file in `harnesses/`, which fills in a [`Harness`]. No other file names one. This crate lies below the gate,
//! so that the gate, the MCP server and the console can all read the same descriptions.
//!
//! This crate is internal to soulfs and may change in any release.

#![forbid(unsafe_code)]
#![deny(missing_docs)]

mod action;
mod agent;
mod config;
mod confining;
mod description;
mod explaining;
mod foreign;
mod harnesses;
mod own_context;
mod payload;
mod plan;
mod process;
mod reading;
mod sought;
mod tools;
mod user_files;
mod wrapper;

pub use action::{Action, Proposal};
pub use agent::{ACTOR_VARIABLE, AGENTS_FOLDER, Agent, Channel, actor_name, says_who_runs};
pub use config::connection::Connection;
pub use config::file::ConfigChange;
pub use config::portable::expanded;
pub use config::server::SERVER_FOLDER_VARIABLE;
pub use config::survey::Obstacles;
pub use confining::{Glob, SandboxProfile, SandboxWriting, WRAPPERS_FOLDER, Wrapped};
pub use description::{Harness, Ruling};
pub use explaining::explains;
pub use harnesses::{HARNESSES, config_files, name_in_rules, permission_rules};
pub use own_context::{MemoryFolder, MemoryOwner, OwnFile};
pub use payload::{HookEvent, Payload};
pub use plan::ConfigPlan;
pub use reading::Received;
pub use sought::Sought;
pub use tools::ToolCall;
pub use user_files::HarnessFiles;
