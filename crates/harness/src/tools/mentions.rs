//! The arguments of an unknown tool that could be paths.

use std::collections::BTreeSet;

use serde_json::Value;

use super::spellings::without_file_scheme;

/// Longer than any system's paths.
const PATH_BYTES: usize = 4096;
const STARTS: [&str; 6] = ["/", "~", "./", "../", "file://", "soul://"];
const KEY_PARTS: [&str; 3] = ["path", "file", "folder"];
const KEY_ENDS: [&str; 10] =
    ["dir", "dirs", "directory", "directories", "cwd", "root", "source", "src", "destination", "dest"];

/// Those anywhere in `value`. `has_path_key` says whether it stands under a key such as `path`.
pub(super) fn paths_in(value: &Value, has_path_key: bool) -> BTreeSet<String> {
    match value {
        Value::Object(fields) => fields.iter().flat_map(|(key, value)| paths_in(value, is_path_key(key))).collect(),
        Value::Array(items) => items.iter().flat_map(|item| paths_in(item, has_path_key)).collect(),
        Value::String(text) if could_be_path(text, has_path_key) => [without_file_scheme(text)].into(),
        _ => BTreeSet::new(),
    }
}

fn could_be_path(text: &str, has_path_key: bool) -> bool {
    let is_one_line = (1..=PATH_BYTES).contains(&text.len()) && !text.contains(['\n', '\0']);
    is_one_line && (STARTS.iter().any(|start| text.starts_with(start)) || has_path_key && !text.contains("://"))
}

fn is_path_key(key: &str) -> bool {
    let key = key.to_ascii_lowercase().replace("profile", "");
    KEY_PARTS.iter().any(|part| key.contains(part)) || KEY_ENDS.iter().any(|end| key.ends_with(end))
}
