//! pi has no command hooks, so it gets an extension that runs ours.

use serde_json::json;

use super::Connection;
use crate::Harness;

const TEMPLATE: &str = include_str!("pi-extension.ts");
const COMMAND: &str = "const HOOK: string[] = ";

pub(super) fn render(to: &Connection) -> String {
    TEMPLATE.replacen(&format!("{COMMAND}[]"), &format!("{COMMAND}{}", json!(to.hook_words(Harness::Pi))), 1)
}

pub(super) fn connection(text: &str) -> Option<Connection> {
    let words = serde_json::Deserializer::from_str(text.split_once(COMMAND)?.1).into_iter::<Vec<String>>().next()?;
    Connection::of_hook_words(Harness::Pi, &words.ok()?)
}
