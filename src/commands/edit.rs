//! `soulfs edit`: from its options to a change.

use serde_json::{Value, json};
use soulfs_door::{Change, Error, ErrorCode, NoteId, Result, json};

use crate::args::edit::EditArgs;

/// The grammar lets through exactly one of `old`, `section` and `key`, with one action that fits it.
pub(super) fn change_of(id: NoteId, args: EditArgs) -> Result<Change> {
    let new = args.new.unwrap_or_default();
    if let Some(section) = args.section {
        return Ok(match args.append {
            Some(text) => Change::append_section(id, section, text),
            None if args.remove => Change::remove_section(id, section),
            None => Change::replace_section(id, section, new),
        });
    }
    if let Some(key) = args.key {
        return match args.json_value {
            Some(value) => set_key_to_json(&id, &key, &value),
            None if args.remove => Ok(Change::remove_key(id, key)),
            None => Ok(Change::set_key(id, key, new)),
        };
    }
    Ok(Change::edit(id, args.old.unwrap_or_default(), new))
}

fn set_key_to_json(id: &NoteId, key: &str, value: &str) -> Result<Change> {
    let refusal = |why: &str| {
        let hint = r#"give a text, a number, true, false or a list, such as '["tides", "ops"]'; or use --new"#;
        Error::new(ErrorCode::InvalidEdit, format!("--json-value cannot be used: {why}"), hint)
    };
    match serde_json::from_str(value).map_err(|cause| refusal(&cause.to_string()))? {
        Value::Null | Value::Object(_) => Err(refusal("it is null or an object")),
        value => json::from_value(&json!({ "op": "set_key", "id": id, "key": key, "value": value })),
    }
}
