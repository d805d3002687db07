//! A whole file of TypeScript that runs our hook, for a harness that has no command hooks.

use serde::de::DeserializeOwned;
use serde_json::{Value, json};
use soulfs_vfs::Result;

use super::connection::Connection;
use super::entry::{ConfigEntry, in_the_way};

/// In a template, each of these stands before a blank value, which connecting fills in. Only the first must be there.
const HOOK_IS: &str = "const HOOK: string[] = ";
const SERVER_IS: &str = "const SERVER: string[] = ";
const HOME_IS: &str = "const HOME: string = ";

/// The file, which is all ours.
pub(crate) struct Plugin {
    pub(crate) harness: &'static str,
    pub(crate) template: &'static str,
}

/// The value that follows `declaration`.
fn declared<T: DeserializeOwned>(text: &str, declaration: &str) -> Option<T> {
    let (_, rest) = text.split_once(declaration)?;
    serde_json::Deserializer::from_str(rest).into_iter().next()?.ok()
}

impl Plugin {
    /// What the MCP server that the plugin registers runs.
    pub(crate) fn server_in(text: &str) -> Option<Connection> {
        let words: Vec<String> = declared(text, SERVER_IS)?;
        let (command, args) = words.split_first()?;
        Connection::of_server(&json!({ "command": command, "args": args }), true)
    }
}

impl ConfigEntry for Plugin {
    fn find(&self, text: &str) -> Result<Option<Connection>> {
        let words: Option<Vec<String>> = declared(text, HOOK_IS);
        let hook = words.and_then(|words| Connection::of_hook(self.harness, &words));
        let Connection { files, vaults, .. } = Self::server_in(text).unwrap_or_default();
        Ok(hook.map(|hook| Connection { files, vaults, ..hook }))
    }

    fn install(&self, to: &Connection, text: &mut String, _: &str) -> Result<()> {
        if !text.is_empty() && self.find(text)?.is_none() {
            return Err(in_the_way("it is not the file that soulfs writes"));
        }
        let values = [
            (HOOK_IS, json!(to.hook_words(self.harness))),
            (SERVER_IS, json!(to.server_words(true))),
            (HOME_IS, json!(to.home)),
        ];
        *text = self.template.lines().map(|line| filled_in(line, &values) + "\n").collect();
        Ok(())
    }

    fn remove(&self, text: &mut String, _: &str) -> Result<()> {
        if self.find(text)?.is_some() {
            text.clear();
        }
        Ok(())
    }
}

fn filled_in(line: &str, values: &[(&str, Value)]) -> String {
    match values.iter().find(|(declaration, _)| line.starts_with(declaration)) {
        Some((declaration, value)) => format!("{declaration}{value};"),
        None => line.to_owned(),
    }
}
