//! How a pattern is to be read, and what comes of reading and matching it.

use std::ops::Range;

use super::characters::CaseFolding;

/// Whose syntax a pattern is in.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Dialect {
    Basic,
    Extended,
    /// gawk's, with its escapes such as `\n` and `\/`.
    Awk,
    /// That of `grep -E`, where a `{` that starts no count and a `)` that ends no group stand for themselves.
    Egrep,
    /// That of `grep -P`. The first way to match wins, not the longest.
    Perl,
    /// Plain text.
    Fixed,
}

/// How much of the text a match must be.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub(crate) enum MatchExtent {
    #[default]
    Any,
    /// With no letter, digit or `_` just before or after it.
    Words,
    Whole,
}

/// What changes the meaning of a pattern.
#[derive(Clone, Copy, Default)]
pub(crate) struct Flags {
    pub(crate) ignores_case: bool,
    /// `^` and `$` also match at a newline, and `.` and `[^x]` do not match one.
    pub(crate) is_multiline: bool,
    pub(crate) extent: MatchExtent,
}

/// Where a match lies, and then each of its groups.
pub(crate) type Captures = Vec<Option<Range<usize>>>;

/// Why a pattern is refused. It completes "the regular expression ..., which has ...".
pub(super) type Parsed<T> = std::result::Result<T, &'static str>;

impl Flags {
    pub(super) fn case(self, when_ignored: CaseFolding) -> CaseFolding {
        if self.ignores_case { when_ignored } else { CaseFolding::Exact }
    }
}
