//! What soulfs keeps in a harness's files: finding it, adding it and taking it out.

use std::path::{Path, PathBuf};

use serde_json::{Value, json};
use soulfs_door::{Error, ErrorCode, Result};

use super::{Connection, SERVER, extension, json, toml};
use crate::Harness;

const READABLE_FOLDERS: &str = "/context/includeDirectories";

/// One thing that soulfs keeps in a file.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Entry {
    Hooks,
    Extension,
    Server,
    /// Gemini CLI's tools refuse a path outside its workspace, so the soul's bundles are made part of that.
    BundleFolder,
}

/// One of our hooks in a file.
pub(super) struct Handler<'a> {
    pub(super) group: &'a Value,
    pub(super) fields: &'a Value,
    /// The group's place in its event, and the handler's in its group.
    pub(super) place: (usize, usize),
    pub(super) connection: Connection,
}

/// The harness's files, each with what goes into it.
pub(super) fn layout(harness: Harness, user_home: &Path) -> Vec<(PathBuf, &'static [Entry])> {
    let files = harness.user_files(user_home);
    match harness {
        Harness::ClaudeCode | Harness::Codex => vec![(files.hooks, &[Entry::Hooks]), (files.servers, &[Entry::Server])],
        Harness::GeminiCli => vec![(files.settings, &[Entry::BundleFolder, Entry::Hooks, Entry::Server])],
        Harness::Pi => vec![(files.hooks, &[Entry::Extension]), (files.servers, &[Entry::Server])],
    }
}

/// The server that has our name, whoever put it there.
pub(crate) fn named_server(harness: Harness, text: &str) -> Result<Option<Value>> {
    let (mut root, key) = if harness == Harness::Codex {
        (toml::value(text)?, "mcp_servers")
    } else {
        (json::value(text)?, "mcpServers")
    };
    Ok(root.get_mut(key).and_then(|servers| servers.get_mut(SERVER)).map(Value::take))
}

pub(super) fn handlers<'a>(harness: Harness, root: &'a Value, event: &str) -> Vec<Handler<'a>> {
    let items = |list: &'a Value| list.as_array().into_iter().flatten().enumerate();
    let in_group = |(at, group): (usize, &'a Value)| {
        items(&group["hooks"]).filter_map(move |(within, fields)| {
            Some(Handler { group, fields, place: (at, within), connection: Connection::of_handler(harness, fields)? })
        })
    };
    items(&root["hooks"][event]).flat_map(in_group).collect()
}

impl Entry {
    /// What the entry connects to, if it is there.
    pub(super) fn find(self, harness: Harness, text: &str) -> Result<Option<Connection>> {
        Ok(match self {
            Self::Hooks => {
                let root = json::value(text)?;
                // Those of a start come last, and know the preset.
                harness.events().iter().flat_map(|event| handlers(harness, &root, event)).last().map(|it| it.connection)
            }
            Self::Extension => extension::connection(text),
            Self::Server => named_server(harness, text)?.and_then(|entry| Connection::of_server(harness, &entry)),
            Self::BundleFolder => None,
        })
    }

    /// Adds the entry or brings it up to date. What the user has added to it stays.
    pub(super) fn install(self, harness: Harness, to: &Connection, text: &mut String, original: &str) -> Result<()> {
        match self {
            Self::Hooks => {
                harness.events().iter().try_for_each(|event| install_hook(harness, event, to, text, original))
            }
            Self::Extension if text.is_empty() || extension::connection(text).is_some() => {
                *text = extension::render(to);
                Ok(())
            }
            Self::Extension => Err(in_the_way("it is not the extension that soulfs writes")),
            Self::Server => install_server(harness, to, text),
            Self::BundleFolder => {
                if pinned_bundles(text)?.is_some_and(|old| old != bundles(to)) {
                    self.remove(harness, text, original)?;
                }
                match place_of(&bundles(to), text)? {
                    Some(_) => Ok(()),
                    None => json::set(text, &format!("{READABLE_FOLDERS}/-"), &bundles(to)),
                }
            }
        }
    }

    /// Takes the entry out. `original` is the file before soulfs first changed it.
    pub(super) fn remove(self, harness: Harness, text: &mut String, original: &str) -> Result<()> {
        match self {
            Self::Hooks => harness.events().iter().try_for_each(|event| remove_hooks(harness, event, text, original)),
            Self::BundleFolder => {
                let ours = pinned_bundles(text)?.filter(|it| !matches!(place_of(it, original), Ok(Some(_))));
                let at = ours.map(|folder| place_of(&folder, text)).transpose()?.flatten();
                at.map_or(Ok(()), |at| json::remove(text, &format!("{READABLE_FOLDERS}/{at}"), original))
            }
            _ if self.find(harness, text)?.is_none() => Ok(()),
            Self::Extension => {
                text.clear();
                Ok(())
            }
            Self::Server if harness == Harness::Codex => toml::remove_server(text),
            Self::Server => json::remove(text, &format!("/mcpServers/{SERVER}"), original),
        }
    }
}

fn install_hook(harness: Harness, event: &str, to: &Connection, text: &mut String, original: &str) -> Result<()> {
    let is_start = event != harness.events()[0];
    let mut needed = vec![("type", json!("command")), ("command", json!(to.hook_command(harness, is_start)))];
    let is_gemini = harness == Harness::GeminiCli;
    needed.extend((!is_start && !is_gemini).then(|| ("onFailure", json!("block"))));

    // A matcher would let some calls past the gate, and nobody waits for an `async` hook.
    let sees_all = |it: &Handler| {
        it.fields["async"] != true && it.group["matcher"].as_str().is_none_or(|only| ["", "*", ".*"].contains(&only))
    };
    if let [only] = &handlers(harness, &json::value(text)?, event)[..]
        && (is_start || sees_all(only))
    {
        let pointer = format!("/hooks/{event}/{}/hooks/{}", only.place.0, only.place.1);
        return needed.iter().try_for_each(|(key, value)| json::set(text, &format!("{pointer}/{key}"), value));
    }
    remove_hooks(harness, event, text, original)?;
    needed.push(if is_gemini { ("name", json!(SERVER)) } else { ("timeout", json!(60)) });
    json::set(text, &format!("/hooks/{event}/-"), &json!({ "hooks": [Value::from_iter(needed)] }))
}

fn remove_hooks(harness: Harness, event: &str, text: &mut String, original: &str) -> Result<()> {
    for _ in 0..handlers(harness, &json::value(text)?, event).len() {
        let root = json::value(text)?;
        let Some(Handler { group, place: (at, within), .. }) = handlers(harness, &root, event).pop() else { break };
        let handler = if group["hooks"].get(1).is_some() { format!("/hooks/{within}") } else { String::new() };
        json::remove(text, &format!("/hooks/{event}/{at}{handler}"), original)?;
    }
    Ok(())
}

fn install_server(harness: Harness, to: &Connection, text: &mut String) -> Result<()> {
    let old = named_server(harness, text)?;
    if old.as_ref().is_some_and(|old| Connection::of_server(harness, old).is_none()) {
        return Err(in_the_way(&format!("it has an MCP server named {SERVER} that `soulfs connect` did not write")));
    }
    let mut entry = to.server_entry(harness);
    // Without these a headless agent is refused the tools, or not shown them.
    match harness {
        Harness::ClaudeCode => entry["type"] = json!("stdio"),
        Harness::Codex => entry["default_tools_approval_mode"] = json!("approve"),
        Harness::GeminiCli => entry["trust"] = json!(true),
        Harness::Pi => entry["exposure"] = json!("direct"),
    }
    let pointer = format!("/mcpServers/{SERVER}");
    match old {
        _ if harness == Harness::Codex => toml::set_server(text, &entry),
        None => json::set(text, &pointer, &entry),
        Some(_) => {
            ["command", "args"].iter().try_for_each(|key| json::set(text, &format!("{pointer}/{key}"), &entry[key]))
        }
    }
}

fn in_the_way(why: &str) -> Error {
    Error::new(ErrorCode::AlreadyExists, why, "rename or remove that, and connect again; nothing was changed")
}

fn bundles(of: &Connection) -> Value {
    json!(Path::new(&of.home).join("bundles").join(&of.soul).to_string_lossy())
}

/// The folder of the soul that the other entries in Gemini CLI's settings name.
fn pinned_bundles(text: &str) -> Result<Option<Value>> {
    let pinned = Entry::Hooks.find(Harness::GeminiCli, text)?.or(Entry::Server.find(Harness::GeminiCli, text)?);
    Ok(pinned.as_ref().map(bundles))
}

fn place_of(folder: &Value, text: &str) -> Result<Option<usize>> {
    let root = json::value(text)?;
    Ok(root.pointer(READABLE_FOLDERS).and_then(|folders| folders.as_array()?.iter().position(|it| it == folder)))
}
