//! A change given as named text fields, which is how the command line's JSON and the MCP tool both spell one.

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use soulfs_vfs::{Error, ErrorCode, Result};

use crate::{Change, Expect};

const KEYS: [&str; 9] = ["op", "id", "expect", "text", "base64", "old", "new", "to", "raw"];
const SHAPE: &str = r#"a change looks like {"op": "put", "id": "soul://ada/a.md", "text": "..."}"#;

/// A change's fields. Nothing in them is ignored: a key that the operation does not use is an error.
#[derive(Default)]
pub struct ChangeFields(Vec<(String, Option<String>)>);

impl ChangeFields {
    /// Refuses an unknown or repeated key.
    pub fn check_key(&self, key: &str) -> Result<()> {
        Self::check_among(key, &KEYS, self.0.iter().any(|(earlier, _)| earlier == key))
    }

    /// Refuses a key that is not `known`, or is `repeated`.
    pub fn check_among(key: &str, known: &[&str], repeated: bool) -> Result<()> {
        match known.contains(&key) {
            false => Err(unknown("key", key, known)),
            true if repeated => Err(invalid(format!("the key `{key}` is given twice"), "give it once")),
            true => Ok(()),
        }
    }

    /// Adds a field whose key has been [checked](Self::check_key). `None` counts as left out.
    pub fn push(&mut self, key: String, value: Option<String>) {
        self.0.push((key, value));
    }

    /// Adds the one field that is true or false, `raw`. False counts as left out.
    pub fn push_flag(&mut self, key: String, is_set: bool) {
        self.push(key, is_set.then(String::new));
    }

    /// Whether the field `key` is true or false, and not a text.
    pub fn is_flag(key: &str) -> bool {
        key == "raw"
    }

    /// The change that the fields describe.
    pub fn into_change(mut self) -> Result<Change> {
        let (op, id) = (self.required("op")?, self.required("id")?.parse()?);
        let change = match op.as_str() {
            "put" => Change::put(id, self.bytes()?),
            "append" if self.optional("raw").is_some() => Change::append(id, self.bytes()?),
            "append" => Change::append_on_new_line(id, self.bytes()?),
            "edit" => Change::edit(id, self.required("old")?, self.required("new")?),
            "delete" => Change::delete(id),
            "move" => Change::rename(id, self.required("to")?.parse()?),
            _ => return Err(unknown("op", &op, &["put", "append", "edit", "delete", "move"])),
        };
        let expect = self.optional("expect").map(|expect| expect.parse::<Expect>()).transpose()?;
        match self.0.iter().find(|(_, value)| value.is_some()) {
            Some((key, _)) => Err(invalid(format!("`{op}` takes no `{key}`"), "remove it, or use another op")),
            None => Ok(expect.into_iter().fold(change, Change::expecting)),
        }
    }

    fn optional(&mut self, key: &str) -> Option<String> {
        self.0.iter_mut().find(|(name, _)| name == key)?.1.take()
    }

    fn required(&mut self, key: &str) -> Result<String> {
        self.optional(key).ok_or_else(|| invalid(format!("the change has no `{key}`"), SHAPE))
    }

    fn bytes(&mut self) -> Result<Vec<u8>> {
        match (self.optional("text"), self.optional("base64")) {
            (Some(text), None) => Ok(text.into_bytes()),
            (None, Some(encoded)) => STANDARD.decode(encoded.replace(['\r', '\n'], "")).map_err(|cause| {
                invalid(format!("`base64` cannot be decoded: {cause}"), "use the standard alphabet, with padding")
            }),
            _ => Err(invalid("the change needs exactly one of `text` and `base64`".to_owned(), SHAPE)),
        }
    }
}

fn unknown(what: &str, given: &str, known: &[&str]) -> Error {
    let given = &given[..given.floor_char_boundary(80)];
    let nearest = known.iter().min_by_key(|known| strsim::osa_distance(&given.to_lowercase(), known)).unwrap_or(&"");
    invalid(
        format!("unknown {what} `{given}`"),
        &format!("did you mean `{nearest}`? The choices: {}", known.join(", ")),
    )
}

fn invalid(message: String, hint: &str) -> Error {
    Error::new(ErrorCode::InvalidBatch, message, hint)
}
