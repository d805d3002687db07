//! A change of `write_notes`, as a client sends it.

use serde_json::{Map, Value};

use crate::args::is_blank;

pub(crate) type Fields = Map<String, Value>;

pub(crate) fn field<'a>(fields: &'a Fields, name: &str) -> Option<&'a str> {
    fields.get(name)?.as_str()
}

/// Whether the op takes away lines that it does not spell out, and that its sender may therefore not have seen.
pub(crate) fn discards_section(op: &str) -> bool {
    matches!(op, "replace_section" | "remove_section")
}

/// Takes blank fields for left out, but for the text that the change works with, which may well be empty.
pub(crate) fn drop_blanks(fields: &mut Fields) {
    let has = |name: &str| fields.get(name).is_some_and(|value| !is_blank(value));
    let texts: &[&str] = match field(fields, "op") {
        Some("put" | "append") if has("base64") => &[],
        Some("put" | "append") if field(fields, "text").is_some() => &["text"],
        Some("put" | "append") => &["base64"],
        Some("edit") => &["old", "new"],
        Some("replace_section" | "append_section") => &["text"],
        Some("set_key") if has("value") => &[],
        Some("set_key") if field(fields, "text").is_some() => &["text"],
        Some("set_key") => &["value"],
        _ => &[],
    };
    fields.retain(|name, value| texts.contains(&name.as_str()) || !is_blank(value));
}
