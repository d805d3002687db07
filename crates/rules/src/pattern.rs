//! A pattern that is ready to match, and the text that it is matched against.

use alloc::borrow::Cow;
use alloc::string::String;
use alloc::vec::Vec;
use core::cell::OnceCell;

use unicode_normalization::UnicodeNormalization;

use crate::glob::{self, GlobSegment, GlobToken};

/// Whether case and Unicode form matter.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Case {
    /// They do.
    Exact,
    /// They do not.
    Folded,
}

/// A string in both of the forms that patterns compare.
pub struct Text<'a> {
    exact: &'a str,
    folded: OnceCell<Cow<'a, str>>,
}

impl<'a> Text<'a> {
    /// Wraps `text`, which is folded when a pattern first needs that.
    pub fn new(text: &'a str) -> Self {
        Self { exact: text, folded: OnceCell::new() }
    }

    fn form(&self, case: Case) -> &str {
        if case == Case::Exact { self.exact } else { self.folded.get_or_init(|| fold(self.exact)) }
    }

    /// What it has, unfolded, after as many segments as `fixed` has.
    fn after(&self, fixed: &str) -> &str {
        let segments = fixed.matches('/').count();
        self.exact.splitn(segments + 1, '/').nth(segments).unwrap_or_default()
    }

    /// Whether it parts from `fixed` while both are still ASCII. That spares a search folding each name that it meets.
    fn surely_differs(&self, fixed: &str) -> bool {
        let pairs = self.exact.bytes().zip(fixed.bytes());
        pairs.take_while(|(a, b)| (a | b).is_ascii()).any(|(a, b)| !a.eq_ignore_ascii_case(&b))
    }
}

fn fold(text: &str) -> Cow<'_, str> {
    if !text.is_ascii() {
        Cow::Owned(caseless::Caseless::default_case_fold(text.nfd()).nfc().collect())
    } else if text.bytes().any(|byte| byte.is_ascii_uppercase()) {
        Cow::Owned(text.to_ascii_lowercase())
    } else {
        Cow::Borrowed(text)
    }
}

/// A glob over names between slashes, or a wildcard over a whole string.
#[derive(Clone, Debug)]
pub struct Pattern(PatternKind);

#[derive(Clone, Debug)]
enum PatternKind {
    /// `fixed` is empty, or ends in a slash.
    Glob {
        fixed: String,
        /// The two parts that it was made from.
        written: (String, String),
        rest: Vec<GlobSegment>,
        /// `rest` before it was folded, where that can match more: `?` takes `ß`, but not the `ss` that it folds to.
        unfolded: Option<Vec<GlobSegment>>,
        case: Case,
    },
    Wildcard {
        written: String,
        tokens: Vec<GlobToken>,
    },
}

/// Folding can change what a wildcard takes of a name that is not ASCII. But it leaves an ASCII character at the name's end
/// as it is but for case, and most names are told apart by that.
fn may_end_in(wanted: char, name: &str) -> bool {
    let differs = |last: char| last.is_ascii() && wanted.is_ascii() && !wanted.eq_ignore_ascii_case(&last);
    !name.ends_with(differs)
}

/// The character in which each name that `segment` takes must end, if there is one.
fn last_character(segment: &GlobSegment) -> Option<char> {
    match segment {
        GlobSegment::Name(tokens) if let Some(GlobToken::Char(last)) = tokens.last() => Some(*last),
        _ => None,
    }
}

impl Pattern {
    /// The plain text `fixed`, followed by whole segments that match `rest`, a glob without braces.
    pub fn glob(fixed: &str, rest: &str, case: Case) -> Result<Self, &'static str> {
        let form = |text| if case == Case::Folded { fold(text) } else { Cow::Borrowed(text) };
        let written = (String::from(fixed), String::from(rest));
        let mut fixed = form(fixed).into_owned();
        if !fixed.is_empty() && !fixed.ends_with('/') {
            fixed.push('/');
        }
        let is_wild = |name: &str| name != "**" && name.contains(['*', '?', '[']);
        let unfolded = (case == Case::Folded && rest.split('/').any(is_wild)).then(|| glob::parse(rest).ok()).flatten();
        Ok(Self(PatternKind::Glob { fixed, written, rest: glob::parse(&form(rest))?, unfolded, case }))
    }

    /// `*` matches anything, a final ` *` also matches nothing, and `\*` is a star.
    pub fn wildcard(text: &str) -> Self {
        let (mut tokens, mut chars) = (Vec::with_capacity(text.len()), text.chars().peekable());
        while let Some(c) = chars.next() {
            tokens.push(match c {
                '*' => GlobToken::Star,
                '\\' => GlobToken::Char(chars.next_if_eq(&'*').unwrap_or(c)),
                _ => GlobToken::Char(c),
            });
        }
        Self(PatternKind::Wildcard { written: String::from(text), tokens })
    }

    /// The text that a [`wildcard`](Self::wildcard) was made from. A glob has none.
    pub fn as_wildcard(&self) -> Option<&str> {
        match &self.0 {
            PatternKind::Wildcard { written, .. } => Some(written),
            PatternKind::Glob { .. } => None,
        }
    }

    /// The fixed start and the rest that a [`glob`](Self::glob) was made from. A wildcard has none.
    pub fn as_glob(&self) -> Option<(&str, &str)> {
        match &self.0 {
            PatternKind::Glob { written: (fixed, rest), .. } => Some((fixed, rest)),
            PatternKind::Wildcard { .. } => None,
        }
    }

    /// Whether it could match a path that ends in `name`, without matching that path's folder too.
    pub fn may_match_name(&self, name: &str) -> bool {
        let PatternKind::Glob { fixed, rest, case, .. } = &self.0 else { return false };
        let last_name = rest.iter().rfind(|segment| matches!(segment, GlobSegment::Name(_)));
        if !name.is_ascii() {
            let wanted = last_name.map_or_else(|| fixed.trim_end_matches('/').chars().next_back(), last_character);
            return wanted.is_none_or(|wanted| may_end_in(wanted, name));
        }
        let text = Text::new(name);
        match last_name {
            Some(last) => last.takes(text.form(*case)),
            None => fixed.trim_end_matches('/').ends_with(text.form(*case)) || fixed.is_empty(),
        }
    }

    /// Whether it matches all of `text`.
    pub fn matches(&self, text: &Text<'_>) -> bool {
        match &self.0 {
            PatternKind::Glob { fixed, .. } if text.surely_differs(fixed) => false,
            PatternKind::Glob { fixed, rest, unfolded, case, .. } => {
                below(fixed, text.form(*case)).is_some_and(|tail| {
                    glob::matches(rest, tail)
                        || unfolded.as_ref().is_some_and(|it| glob::matches(it, text.after(fixed)))
                })
            }
            PatternKind::Wildcard { tokens, .. } => match &tokens[..] {
                _ if glob::name_matches(tokens, text.exact) => true,
                [bare @ .., GlobToken::Char(' '), GlobToken::Star] => glob::name_matches(bare, text.exact),
                _ => false,
            },
        }
    }

    /// Whether it could match `text` with more segments added.
    pub fn may_match_below(&self, text: &Text<'_>) -> bool {
        let PatternKind::Glob { fixed, rest, unfolded, case, .. } = &self.0 else { return false };
        let form = text.form(*case);
        match below(fixed, form) {
            Some(tail) => {
                glob::may_match_below(rest, tail)
                    || unfolded.as_ref().is_some_and(|it| glob::may_match_below(it, text.after(fixed)))
            }
            None => fixed.strip_prefix(form).is_some_and(|more| more.starts_with('/') || form.ends_with('/')),
        }
    }
}

/// What `text` has after the whole segments `fixed`.
fn below<'a>(fixed: &str, text: &'a str) -> Option<&'a str> {
    text.strip_prefix(fixed).or_else(|| (fixed.strip_suffix('/') == Some(text)).then_some(""))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{alternatives, escape_glob, split_fixed};

    fn patterns(glob: &str, case: Case) -> Result<Vec<Pattern>, &'static str> {
        alternatives(glob)?
            .iter()
            .map(|it| split_fixed(it))
            .map(|(fixed, rest)| Pattern::glob(&fixed, rest, case))
            .collect()
    }

    fn matches(glob: &str, case: Case, text: &str) -> bool {
        patterns(glob, case).unwrap().iter().any(|pattern| pattern.matches(&Text::new(text)))
    }

    #[test]
    fn globs_match_whole_segments() {
        for (glob, yes, no) in [
            ("/a/**", &["/a", "/a/b", "/a/b/.c"][..], &["/ab", "/", "/b/a"][..]),
            ("/a/*", &["/a/b", "/a/.b"], &["/a", "/a/b/c"]),
            ("/**", &["/", "/a"], &["soul://a/b.md"]),
            ("**/.env*", &["/.env", "/a/b/.env.local", "soul://a/.env.md"], &["/a/x.env", "/a/.env/b"]),
            ("/a/**/b/**/c", &["/a/b/c", "/a/b/b/x/c"], &["/a/c/b", "/a/b/c/d"]),
            ("/?[a-c][!x].{js,t{s,sx}}", &["/éby.js", "/1ac.tsx"], &["/1ax.js", "/1dy.ts", "/1ay.jsx"]),
            ("soul://*/core/**", &["soul://ada/core/a.md"], &["soul://ada/b/core/a.md"]),
        ] {
            yes.iter().for_each(|text| assert!(matches(glob, Case::Exact, text), "{glob} {text}"));
            no.iter().for_each(|text| assert!(!matches(glob, Case::Exact, text), "{glob} {text}"));
        }
        let odd = r"/a [1]/{b,c}*?\";
        assert!(matches(&escape_glob(odd), Case::Exact, odd));
    }

    #[test]
    fn folding_ignores_case_and_form() {
        assert!(matches("/Caf\u{e9}/*.PEM", Case::Folded, "/CAFE\u{301}/key.pem"));
        assert!(!matches("/Caf\u{e9}/*", Case::Exact, "/Cafe\u{301}/key"));
    }

    #[test]
    fn a_malformed_glob_is_refused() {
        for glob in ["[unclosed", "a/{b,c", "a}", "[z-a]", "[]", &"{a,b}".repeat(40)] {
            assert!(patterns(glob, Case::Exact).is_err(), "{glob}");
        }
    }

    #[test]
    fn only_folders_on_the_way_may_hold_a_match() {
        let pattern = Pattern::glob("/a/b", "*/c", Case::Exact).unwrap();
        let may = |text| pattern.may_match_below(&Text::new(text));
        assert_eq!(["/", "/a", "/a/b", "/a/b/x"].map(may), [true; 4]);
        assert_eq!(["/b", "/a/bc", "/a/b/x/c", "/a/b/x/d"].map(may), [false; 4]);
    }

    #[test]
    fn a_name_that_is_not_ascii_is_told_apart_by_its_ending() {
        let names = ["名前.md", "CAFÉ.SSH", "café", "cafe\u{301}"];
        let may_match = |fixed, rest| {
            let pattern = Pattern::glob(fixed, rest, Case::Folded).unwrap();
            names.map(|name| pattern.may_match_name(name))
        };
        assert_eq!(may_match("/u/café.ssh", "**"), [false, true, true, true]);
        assert_eq!(may_match("", "**/*.ssh"), [false, true, true, true]);
        assert_eq!(may_match("/u/café", "**"), [true; 4]);
        assert_eq!(may_match("", "**/c*"), [true; 4]);
    }

    #[test]
    fn a_final_star_also_matches_no_arguments() {
        let matches = |pattern, text| Pattern::wildcard(pattern).matches(&Text::new(text));
        assert!(matches("git push *", "git push") && matches("git push *", "git push a/b\nc"));
        assert!(!matches("git push *", "git pushy") && !matches("git push", "git push -f"));
        assert!(matches(r"rm \*.o", "rm *.o") && !matches(r"rm \*.o", "rm a.o"));
        assert!(!matches(&"*a".repeat(200), &("a".repeat(2000) + "b")));
    }
}
