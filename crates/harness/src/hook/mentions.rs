//! The arguments of an unknown tool that could be paths.

use percent_encoding::percent_decode_str;
use serde_json::Value;

/// Longer than any system's paths.
const PATH_BYTES: usize = 4096;
const STARTS: [&str; 6] = ["/", "~", "./", "../", "file://", "soul://"];
const KEY_PARTS: [&str; 3] = ["path", "file", "folder"];
const KEY_ENDS: [&str; 10] =
    ["dir", "dirs", "directory", "directories", "cwd", "root", "source", "src", "destination", "dest"];

pub(super) fn paths_in(input: &Value) -> Vec<String> {
    let mut found = Vec::new();
    collect(input, false, &mut found);
    found.sort();
    found.dedup();
    found
}

fn collect(value: &Value, has_path_key: bool, found: &mut Vec<String>) {
    match value {
        Value::Object(fields) => fields.iter().for_each(|(key, value)| collect(value, is_path_key(key), found)),
        Value::Array(items) => items.iter().for_each(|item| collect(item, has_path_key, found)),
        Value::String(text) if could_be_path(text, has_path_key) => found.push(without_file_scheme(text)),
        _ => {}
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

pub(super) fn without_file_scheme(text: &str) -> String {
    let Some(url) = text.strip_prefix("file://") else { return text.to_owned() };
    let path = url.strip_prefix("localhost").unwrap_or(url).split(['?', '#']).next().unwrap_or_default();
    percent_decode_str(path).decode_utf8_lossy().into_owned()
}
