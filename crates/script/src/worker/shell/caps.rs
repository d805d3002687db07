//! The caps that Bashkit keeps whatever it is told. It goes on with what fitted, which must not pass for the whole.

use super::braces;

/// Past this, a range is left unexpanded, or a product of ranges cut short, without a word.
pub(super) const BRACE_WORDS: u128 = 10_000;

/// Says which word of `source` expands too far, if one does.
///
/// A range counts even in quotes, since such text can be run where no hook sees it, as by `trap` or a pipe to `sh`.
pub(super) fn too_many_braces(source: &str) -> Option<String> {
    let words = |word: &str| {
        let groups = word.split('{').skip(1).filter_map(|rest| Some(rest.split_once('}')?.0));
        groups.filter_map(range_length).fold(1, u128::saturating_mul)
    };
    let Some(word) = source.split_whitespace().find(|word| words(word) > BRACE_WORDS) else {
        return braces::first_cut(source).map(|word| format!("{word:.80} expands to too many words; use nested loops"));
    };
    Some(format!("{word:.80} expands to more than {BRACE_WORDS} words; count with for ((...)) instead"))
}

pub(super) fn range_length(range: &str) -> Option<u128> {
    let end = |text: &str| match text.as_bytes() {
        [letter] if letter.is_ascii_alphabetic() => Some(i64::from(*letter)),
        _ => text.parse().ok(),
    };
    let mut parts = range.split("..");
    let (first, last, step) = (end(parts.next()?)?, end(parts.next()?)?, parts.next().map_or(Some(1), end)?);
    Some(u128::from(first.abs_diff(last) / step.unsigned_abs().max(1)) + 1)
}

/// The first line of `stderr` in which one of the `builtins` says that it has met a cap.
pub(super) fn first_met(stderr: &str, builtins: impl Fn() -> Vec<String>) -> Option<String> {
    let tells_of_one = |line: &&str| {
        let Some((name, words)) = line.split_once(": ") else { return false };
        words.contains("limit")
            && ["exceed", "truncated", "stopped"].iter().any(|it| words.contains(it))
            && builtins().iter().any(|builtin| builtin == name)
    };
    stderr.lines().find(tells_of_one).map(str::to_owned)
}
