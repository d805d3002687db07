//! What goes into a command and comes out of it, as far as that can be worked out.

use crate::intent::Filter;
use crate::place::UNKNOWN_PART;

/// Stands for text that cannot be worked out. No real argument holds it.
pub(super) const UNKNOWN: char = '\0';

/// One argument, after expansion.
#[derive(Clone)]
pub(super) struct Arg {
    pub(super) text: String,
    /// It stands for the files below it, as `{}` does in `find -exec`.
    pub(super) below: Option<Filter>,
}

impl Arg {
    pub(super) fn new(text: impl Into<String>) -> Self {
        Self { text: text.into(), below: None }
    }
}

/// What a command reads on standard input, or prints.
#[derive(Clone, Default)]
pub(super) enum Stream {
    #[default]
    Unknown,
    /// Unknown, but surely not a terminal.
    Piped,
    Text(String),
    /// The contents of this file.
    File(String),
    /// The names of files.
    Names(Vec<Arg>),
}

/// `text` as a person is shown it.
pub(super) fn shown(text: &str) -> String {
    text.replace(UNKNOWN, UNKNOWN_PART)
}

pub(super) fn is_number(text: &str) -> bool {
    !text.is_empty() && text.bytes().all(|byte| byte.is_ascii_digit())
}
