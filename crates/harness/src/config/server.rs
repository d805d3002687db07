//! Our MCP server among a harness's, as an entry with a `command` and `args`.

use std::path::Path;

use serde_json::Value;
use soulfs_vfs::Result;

use super::connection::Connection;
use super::entry::{ConfigEntry, in_the_way};
use super::{SERVER, file, json, toml};

/// Names the folder that the server is to work in, for a harness that starts it elsewhere.
pub const SERVER_FOLDER_VARIABLE: &str = "SOULFS_MCP_FOLDER";

/// How a harness registers our server.
pub(crate) struct ServerEntry {
    pub(crate) format: ServerTable,
    /// Whether the harness's hook can ask about the server's tools, so that the server need not.
    pub(crate) is_hooked: bool,
    /// The field without which a headless agent is refused the tools, or they do not work.
    pub(crate) enabling_setting: fn() -> (&'static str, Value),
}

/// Where in its file the entry is.
pub(crate) enum ServerTable {
    /// In the JSON object `mcpServers`.
    Json,
    /// In the TOML table `mcp_servers`.
    Toml,
}

impl ServerEntry {
    /// What the server in the file `servers` runs, if `connect` wrote it.
    pub(crate) fn registered_in(&self, servers: &Path) -> Option<Connection> {
        self.find(&file::read(servers).ok()??).ok()?
    }

    /// The same, unless the file `of_project`, in `cwd` or above it, puts a server of its own in that one's place.
    pub(crate) fn in_force(&self, servers: &Path, of_project: &str, cwd: &Path) -> Option<Connection> {
        let users = servers.canonicalize().ok()?;
        let files = cwd.ancestors().filter_map(|folder| folder.join(of_project).canonicalize().ok());
        let mut texts = files.filter(|file| *file != users).filter_map(|file| file::read(&file).ok()?);
        let is_replaced = texts.any(|text| matches!(self.namesake(&text), Ok(Some(_))));
        if is_replaced { None } else { self.registered_in(servers) }
    }

    /// The server that has our name, whoever put it there.
    fn namesake(&self, text: &str) -> Result<Option<Value>> {
        let (mut root, key) = match self.format {
            ServerTable::Json => (json::value(text)?, "mcpServers"),
            ServerTable::Toml => (toml::value(text)?, toml::SERVERS),
        };
        Ok(root.get_mut(key).and_then(|servers| servers.get_mut(SERVER)).map(Value::take))
    }
}

impl ConfigEntry for ServerEntry {
    fn find(&self, text: &str) -> Result<Option<Connection>> {
        Ok(self.namesake(text)?.and_then(|entry| Connection::of_server(&entry, self.is_hooked)))
    }

    fn install(&self, to: &Connection, text: &mut String, _: &str) -> Result<()> {
        let is_new = self.namesake(text)?.is_none();
        if !is_new && self.find(text)?.is_none() {
            let why = format!("it has an MCP server named {SERVER} that `soulfs connect` did not write");
            return Err(in_the_way(&why));
        }
        let mut entry = to.server_entry(self.is_hooked);
        let (key, value) = (self.enabling_setting)();
        entry[key] = value;
        match self.format {
            ServerTable::Toml => toml::set_server(text, &entry),
            ServerTable::Json if is_new => json::set(text, &format!("/mcpServers/{SERVER}"), &entry),
            ServerTable::Json => ["command", "args"]
                .iter()
                .try_for_each(|key| json::set(text, &format!("/mcpServers/{SERVER}/{key}"), &entry[key])),
        }
    }

    fn remove(&self, text: &mut String, original: &str) -> Result<()> {
        match self.format {
            _ if self.find(text)?.is_none() => Ok(()),
            ServerTable::Json => json::remove(text, &format!("/mcpServers/{SERVER}"), original),
            ServerTable::Toml => toml::remove_our_table(text, toml::SERVERS),
        }
    }
}
