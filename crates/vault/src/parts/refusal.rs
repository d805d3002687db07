//! How an edit of a section or a key is refused.

use soulfs_vfs::{Error, ErrorCode};

/// How many headings or keys a refusal lists.
const CHOICES_LISTED: usize = 40;

/// The refusal of an edit that cannot be made right.
pub(super) fn invalid_edit(message: impl Into<String>, hint: &str) -> Error {
    Error::new(ErrorCode::InvalidEdit, message, hint)
}

/// A refusal that lists what could have been meant. Each choice is the index of its line, and its name.
pub(super) fn with_choices(
    code: ErrorCode,
    mut message: String,
    hint: &str,
    choices: impl ExactSizeIterator<Item = (usize, String)>,
) -> Error {
    let unlisted = choices.len().saturating_sub(CHOICES_LISTED);
    let mut numbers = Vec::new();
    for (index, name) in choices.take(CHOICES_LISTED) {
        message.push_str(&format!("\n{}| {name:.300}", index + 1));
        numbers.push(index + 1);
    }
    if unlisted > 0 {
        message.push_str(&format!("\nand {unlisted} more"));
    }
    Error::new(code, message, hint).with("lines", numbers)
}
