//! A harness's config files, and the kinds of entry that soulfs keeps in them.

pub(crate) mod connection;
pub(crate) mod entry;
pub(crate) mod file;
pub(crate) mod flat_hooks;
pub(crate) mod hooks;
pub(crate) mod json;
pub(crate) mod permissions;
pub(crate) mod plugin;
pub(crate) mod portable;
pub(crate) mod server;
pub(crate) mod stand_ins;
pub(crate) mod survey;
pub(crate) mod switch;
pub(crate) mod toml;
pub(crate) mod wrapper;

/// The name of our MCP server in every harness.
pub(crate) const SERVER: &str = "soulfs";
