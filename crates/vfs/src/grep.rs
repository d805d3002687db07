//! Searching text by line. This crate matches only literals; a regex engine is plugged in from outside.

use std::fmt;
use std::ops::Range;
use std::sync::Arc;

use crate::{Encoding, Error, ErrorCode, Result, decode_text};

/// A longer line is shown as a window of this many bytes around its match.
const WINDOW_BYTES: usize = 400;

/// A compiled pattern.
pub trait Matcher: Send + Sync {
    /// The first match in `text`, which is whole lines. A match never spans a line's end.
    fn find(&self, text: &[u8]) -> Option<Range<usize>>;
}

/// Compiles a query, for the backends that have no engine of their own.
pub type RegexEngine = fn(&GrepQuery) -> Result<Arc<dyn Matcher>>;

/// What to search for.
#[derive(Clone)]
#[non_exhaustive]
pub struct GrepQuery {
    /// The text, or the regular expression.
    pub pattern: String,
    /// Whether `pattern` is a regular expression.
    pub regex: bool,
    /// Whether case is ignored.
    pub ignore_case: bool,
    /// Whether to pass over `.git` and what `.gitignore` files name, on backends that have them.
    pub skip_ignored: bool,
    /// The most matches to give. They are the first by path and line.
    pub max_matches: usize,
    pub(crate) engine: Option<RegexEngine>,
}

impl GrepQuery {
    /// Every line that holds exactly `text`.
    pub fn literal(text: impl Into<String>) -> Self {
        Self {
            pattern: text.into(),
            regex: false,
            ignore_case: false,
            skip_ignored: false,
            max_matches: usize::MAX,
            engine: None,
        }
    }

    /// Every line that matches `pattern`.
    pub fn regex(pattern: impl Into<String>) -> Self {
        Self { regex: true, ..Self::literal(pattern) }
    }

    /// Compiles the query, with the namespace's engine if it has one.
    pub fn matcher(&self) -> Result<Arc<dyn Matcher>> {
        match self.engine {
            Some(engine) => engine(self),
            None if self.regex => {
                Err(Error::new(ErrorCode::Unsupported, "this mount has no regular expressions", "search for a literal"))
            }
            None => Ok(Arc::new(Literal(self.clone()))),
        }
    }
}

impl fmt::Debug for GrepQuery {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("GrepQuery").field("pattern", &self.pattern).field("regex", &self.regex).finish_non_exhaustive()
    }
}

struct Literal(GrepQuery);

impl Matcher for Literal {
    fn find(&self, text: &[u8]) -> Option<Range<usize>> {
        let mut start = 0;
        text.split_inclusive(|&byte| byte == b'\n').find_map(|line| {
            let found = self.find_in_line(&String::from_utf8_lossy(line)).map(|it| start + it.start..start + it.end);
            start += line.len();
            found
        })
    }
}

impl Literal {
    fn find_in_line(&self, text: &str) -> Option<Range<usize>> {
        let pattern = &self.0.pattern;
        if !self.0.ignore_case {
            return text.find(pattern).map(|start| start..start + pattern.len());
        }
        text.char_indices().find_map(|(start, _)| {
            let mut rest = text[start..].chars();
            let same = |wanted: char| rest.next().is_some_and(|c| c.to_lowercase().eq(wanted.to_lowercase()));
            pattern.chars().all(same).then(|| start..text.len() - rest.as_str().len())
        })
    }
}

/// One line that matches.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct GrepMatch {
    /// The file.
    pub path: String,
    /// The line's number, from 1.
    pub line: u64,
    /// The line without its ending, or a window of it with `[...]` where it was cut.
    pub text: String,
}

/// What a search found, and what it did not look at.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct GrepResult {
    /// The matches, by path and line.
    pub matches: Vec<GrepMatch>,
    /// Whether there were more than the query's most.
    pub truncated: bool,
    /// How many files and folders the policy left out.
    pub denied: usize,
    /// How many files and folders were passed over as ignored.
    pub ignored: usize,
    /// How many files were passed over as not text, although they may hold a match.
    pub not_text: usize,
    /// How many files and folders could not be read.
    pub unreadable: usize,
}

impl GrepResult {
    /// Adds the matches in one whole file.
    pub fn search(&mut self, path: &str, bytes: &[u8], matcher: &dyn Matcher, query: &GrepQuery) {
        // Most files have no match, and then need not be checked for being text.
        if Encoding::of(bytes) == Encoding::Utf8 && matcher.find(bytes).is_none() {
            return;
        }
        let Ok(text) = decode_text(bytes) else {
            self.not_text += 1;
            return;
        };
        let (mut start, mut number, mut count) = (0, 1, 0);
        while let Some(found) =
            text.as_bytes().get(start..).filter(|rest| !rest.is_empty()).and_then(|rest| matcher.find(rest))
        {
            let (before, at) = (&text.as_bytes()[start..start + found.start], start + found.start);
            let line_start =
                before.iter().rposition(|&byte| byte == b'\n').map_or(start, |newline| start + newline + 1);
            if line_start == text.len() || count > query.max_matches {
                break;
            }
            let line = text[line_start..].split('\n').next().unwrap_or_default();
            number += before.iter().filter(|&&byte| byte == b'\n').count() as u64;
            self.add(path, number, line, at - line_start);
            (start, number, count) = (line_start + line.len() + 1, number + 1, count + 1);
        }
        self.bound(query);
    }

    /// Adds a `line` whose match starts at the byte `at`.
    pub fn add(&mut self, path: &str, number: u64, line: &str, at: usize) {
        let line = line.trim_end_matches(['\r', '\n']);
        let start =
            if line.len() <= WINDOW_BYTES { 0 } else { line.floor_char_boundary(at.saturating_sub(WINDOW_BYTES / 4)) };
        let end = line.floor_char_boundary(start + WINDOW_BYTES);
        let mark = |cut: bool| if cut { "[...]" } else { "" };
        let text = [mark(start > 0), &line[start..end], mark(end < line.len())].concat();
        self.matches.push(GrepMatch { path: path.to_owned(), line: number, text });
    }

    /// Keeps memory in proportion to the query's most. Call it between files.
    pub fn bound(&mut self, query: &GrepQuery) {
        if self.matches.len() > query.max_matches.saturating_mul(2).max(1024) {
            self.finish(query);
        }
    }

    /// Takes in what another part of the same search found.
    pub fn absorb(&mut self, other: Self) {
        self.matches.extend(other.matches);
        self.truncated |= other.truncated;
        self.denied += other.denied;
        self.ignored += other.ignored;
        self.not_text += other.not_text;
        self.unreadable += other.unreadable;
    }

    pub(crate) fn finish(&mut self, query: &GrepQuery) {
        self.matches.sort_by(|a, b| crate::path::tree_order(&a.path, &b.path).then(a.line.cmp(&b.line)));
        self.truncated |= self.matches.len() > query.max_matches;
        self.matches.truncate(query.max_matches);
    }
}
