//! The names of members: how they are shown, made safe and matched.

use std::collections::HashSet;

use bstr::{BString, ByteSlice};

use crate::bytes::c_escape;
use crate::interpreter::Shell;
use crate::pattern::Pattern;
use crate::tools::files::names::without_end_slashes;
use crate::tools::filters::characters::is_printable;
use crate::tools::filters::output::parents;

/// A name as `tar` prints it, with escapes for what does not print.
pub(super) fn escaped(name: &[u8]) -> BString {
    let mut text = Vec::new();
    for (start, end, character) in name.char_indices() {
        let bytes = &name[start..end];
        if character == '\\' {
            text.extend(b"\\\\");
        } else if bytes.is_utf8() && is_printable(character) {
            text.extend_from_slice(bytes);
        } else {
            text.extend(bytes.iter().map(c_escape).flat_map(String::into_bytes));
        }
    }
    text.into()
}

pub(super) fn has_dot_dot(name: &[u8]) -> bool {
    name.split_str("/").any(|part| part == b"..")
}

/// Takes from names what would lead out of the folder, and says so once for each such start.
pub(super) struct Trimmer {
    /// What the names are called in the message.
    subject: &'static str,
    reported: HashSet<Vec<u8>>,
}

impl Trimmer {
    pub(super) fn of(subject: &'static str) -> Self {
        Self { subject, reported: HashSet::new() }
    }

    /// `name` without all up to its last `..`, and without leading slashes.
    pub(super) fn trim<'a>(&mut self, shell: &mut Shell, name: &'a [u8]) -> &'a [u8] {
        let mut length = 0;
        let mut position = 0;
        for part in name.split_str("/") {
            position += part.len() + 1;
            if part == b".." || (part.is_empty() && position == length + 1) {
                length = position;
            }
        }
        let (start, rest) = name.split_at(length.min(name.len()));
        if !start.is_empty() && self.reported.insert(start.to_vec()) {
            shell.complain(format!("Removing leading `{}' from {}", start.as_bstr(), self.subject));
        }
        if rest.is_empty() { b"." } else { rest }
    }
}

/// Whether `pattern` matches `name` or a folder that holds it.
pub(super) fn matches_start(pattern: &Pattern, name: &[u8]) -> bool {
    pattern.matches(without_end_slashes(name)) || parents(name).any(|folder| pattern.matches(folder))
}

/// Whether a pattern of `--exclude` matches any run of the parts of `name`.
pub(super) fn is_excluded(patterns: &[Pattern], name: &[u8]) -> bool {
    let name = without_end_slashes(name);
    let mut ends = std::iter::once(name).chain(name.find_iter("/").map(|index| &name[index + 1..]));
    ends.any(|end| patterns.iter().any(|pattern| matches_start(pattern, end)))
}
