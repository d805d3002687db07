//! Edits of one part of a note: a section named by its heading, or a key of the front matter.
//!
//! Each replaces one range of the text and leaves every other byte. It then reads the result again, and is refused
//! if the rest of the note would mean something else.

mod headings;
mod key;
mod lines;
mod refusal;
mod section;
#[cfg(test)]
mod tests;
mod value;
mod yaml;

use soulfs_vfs::{Encoding, Result, decode_text};

pub(crate) use self::value::KeyValue;

/// One edit of a section or a key.
#[derive(Clone, Debug)]
pub(crate) enum PartEdit {
    ReplaceSection { section: String, text: String },
    AppendSection { section: String, text: String },
    RemoveSection { section: String },
    SetKey { key: String, value: KeyValue },
    RemoveKey { key: String },
}

impl PartEdit {
    /// Its `op` in JSON, and its two arguments as sent.
    pub(crate) fn content(&self) -> (&'static str, [&str; 2]) {
        match self {
            Self::ReplaceSection { section, text } => ("replace_section", [section, text]),
            Self::AppendSection { section, text } => ("append_section", [section, text]),
            Self::RemoveSection { section } => ("remove_section", [section, ""]),
            Self::SetKey { key, value } => ("set_key", [key, value.as_sent()]),
            Self::RemoveKey { key } => ("remove_key", [key, ""]),
        }
    }

    /// The bytes of `note` after this edit, in the note's own encoding.
    pub(crate) fn apply(&self, note: &[u8]) -> Result<Vec<u8>> {
        let before = decode_text(note)?;
        let after = match self {
            Self::ReplaceSection { section, text } => section::replace(&before, section, text),
            Self::AppendSection { section, text } => section::append(&before, section, text),
            Self::RemoveSection { section } => section::remove(&before, section),
            Self::SetKey { key, value } => key::set(&before, key, value),
            Self::RemoveKey { key } => key::remove(&before, key),
        }?;
        Ok(Encoding::of(note).encode(&after))
    }
}
