//! Hides escapes from the parser, which loses its place after one in double quotes: it then drops text, misplaces
//! expansions, or cuts a character in two. In a word that starts with a brace, it takes `\;` for the end of the command.
//!
//! Each escape becomes plain text of the same length, so the tree's spans fit the real source, where all text is read.

use std::borrow::Cow;

/// What the parser sees in place of an escape.
pub(super) const FILLER: &str = "%%";

/// These can be hidden wherever they stand: where a backslash escapes nothing, they are plain text too.
pub(super) const ANYWHERE: &str = "\"$`\\ \t;&|<>()";
pub(super) const IN_DOUBLE_QUOTES: &str = "\"$`\\\n";

/// `source` without each backslash that stands before one of `escaped`, and without that character.
pub(super) fn hidden<'a>(source: &'a str, escaped: &str) -> Cow<'a, str> {
    let (mut shown, mut chars) = (Cow::Borrowed(source), source.char_indices());
    while let Some((at, _)) = chars.find(|(_, c)| *c == '\\') {
        if chars.next().is_some_and(|(_, next)| escaped.contains(next)) {
            shown.to_mut().replace_range(at..at + FILLER.len(), FILLER);
        }
    }
    shown
}
