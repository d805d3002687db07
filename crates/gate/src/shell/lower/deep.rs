//! Substitutions nested within our limit but past the parser's, which runs out of its stack allowance at about 57.
//!
//! The text of each substitution is parsed again on its own, so the script around it can be parsed without that text.

use crate::shell::MAX_NESTING;

/// `source` with the bodies of its outermost `$(...)` blanked, and everything else where it was.
///
/// It stops at the first syntax that could make a `$(` plain text or hide a `)`. A body that is cut in the wrong place
/// all the same, as at a `)` in quotes, is no whole script, and so cannot be parsed.
pub(super) fn hollowed(source: &str) -> Option<String> {
    let has_any = |text: &str, signs: &[&str]| signs.iter().any(|sign| text.contains(sign));
    let (mut hollow, mut rest) = (String::new(), source);
    while let Some((before, inside)) = rest.split_once("$(")
        && !has_any(before, &["'", "`", "\\", "#", "<<", "${", "$[", "((", "[["])
        && !before.ends_with('$')
        && !inside.starts_with('(')
        && let Some(body) = body(inside)
        && !has_any(body, &["#", "<<", "\\)"])
        && !body.ends_with('\\')
    {
        hollow.extend([before, "$(", &":".repeat(body.len())]);
        rest = &inside[body.len()..];
    }
    (!hollow.is_empty()).then(|| hollow + rest)
}

/// What comes before the `)` that closes an open parenthesis, unless it nests past the limit.
fn body(inside: &str) -> Option<&str> {
    let mut open = 1;
    let (end, _) = inside.char_indices().find(|(_, c)| {
        open = open + usize::from(*c == '(') - usize::from(*c == ')');
        open == 0 || open > MAX_NESTING
    })?;
    (open == 0).then(|| &inside[..end])
}
