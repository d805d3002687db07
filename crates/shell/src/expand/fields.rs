//! Splitting the values of unquoted expansions at the characters of `IFS`.

use bstr::BString;

use super::Piece;
use crate::interpreter::Shell;
use crate::pattern;
use crate::stop::{Result, unsupported};

/// The characters of `IFS`.
pub(crate) struct Separators(BString);

impl Separators {
    pub(crate) fn has(&self, byte: u8) -> bool {
        self.0.contains(&byte)
    }

    /// Whether `byte` is a separator of which any number in a row count as one.
    pub(crate) fn has_as_space(&self, byte: u8) -> bool {
        self.has(byte) && matches!(byte, b' ' | b'\t'..=b'\r')
    }

    /// What `$*` puts between its elements.
    pub(super) fn first(&self) -> BString {
        self.0.get(..1).unwrap_or_default().into()
    }
}

impl Shell {
    pub(crate) fn separators(&self) -> Result<Separators> {
        match self.setting("IFS") {
            Some(text) if text.is_ascii() => Ok(Separators(text.clone())),
            Some(_) => Err(unsupported("an `IFS` that is not ASCII")),
            None => Ok(Separators(" \t\n".into())),
        }
    }
}

/// One field, before globbing.
#[derive(Default)]
pub(super) struct Field {
    pub(super) text: BString,
    /// The same with what was quoted escaped.
    pub(super) pattern: Vec<u8>,
    pub(super) may_be_pattern: bool,
}

impl Field {
    fn push_unquoted(&mut self, bytes: &[u8]) {
        self.text.extend_from_slice(bytes);
        self.pattern.extend_from_slice(bytes);
        self.may_be_pattern |= bytes.iter().any(|byte| b"*?[".contains(byte));
    }
}

pub(super) fn split(pieces: Vec<Piece>, separators: &Separators) -> Vec<Field> {
    let mut fields = Vec::new();
    let mut open: Option<Field> = None;
    // Spaces and one other separator between two fields count as one.
    let mut was_ended_by_space = false;
    for piece in pieces {
        match piece {
            Piece::Quoted(text) => {
                let field = open.get_or_insert_default();
                field.pattern.extend(pattern::escape(&text));
                field.text.extend_from_slice(&text);
            }
            Piece::Bare(text) => open.get_or_insert_default().push_unquoted(&text),
            Piece::Boundary(_) => {
                fields.extend(open.take());
                was_ended_by_space = false;
            }
            Piece::Loose(text) => {
                for &byte in text.iter() {
                    if !separators.has(byte) {
                        open.get_or_insert_default().push_unquoted(&[byte]);
                    } else if let Some(field) = open.take() {
                        fields.push(field);
                        was_ended_by_space = separators.has_as_space(byte);
                    } else if !separators.has_as_space(byte) && !std::mem::take(&mut was_ended_by_space) {
                        fields.push(Field::default());
                    }
                }
            }
        }
    }
    fields.extend(open);
    fields
}
