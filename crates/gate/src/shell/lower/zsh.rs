//! zsh's redirections, which a Mac's shell takes and bash's grammar lacks: `>!`, `>>!`, `>>|`, `&>!`, `>&|`, `>>&`.
//!
//! Each writes the file that follows it. As with escapes, the parser is shown a text of the same length.

use std::borrow::Cow;

/// What may follow a `>`, longest first. Bash itself has `>|` and `>&`.
const ENDINGS: [&str; 8] = [">&!", ">&|", ">&", ">!", ">|", "&!", "&|", "!"];

/// `source` with each of them as a plain `>`.
pub(super) fn as_bash(source: &str) -> Cow<'_, str> {
    let (mut shown, mut from) = (Cow::Borrowed(source), 0);
    while let Some(at) = source[from..].find('>').map(|at| from + at) {
        from = at + 1;
        let rest = &source[from..];
        let is_for_both_streams = source[..at].ends_with('&') && rest.starts_with('|');
        let ending = ENDINGS.into_iter().find(|ending| rest.starts_with(ending));
        if let Some(ending) = ending.or(is_for_both_streams.then_some("|")) {
            shown.to_mut().replace_range(from..from + ending.len(), &" ".repeat(ending.len()));
            from += ending.len();
        }
    }
    shown
}
