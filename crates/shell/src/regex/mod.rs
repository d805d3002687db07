//! Regular expressions that match as POSIX's do in GNU's tools, and as Perl's do in `grep -P`.
//!
//! A pattern is parsed (`posix`, `perl`) to a `tree`, and compiled to a `program`. An `automaton` finds where the
//! longest of the leftmost matches lies, in time linear in the text. `backtrack` then finds the groups, and settles
//! what an automaton cannot: back-references and most of what Perl adds.
//!
//! A regex library was turned down. Those prefer the first alternative to the longest, have other classes and word
//! boundaries than the C library, and take longer to compile `\w` than most scripts take to run.

mod automaton;
mod backtrack;
mod brackets;
mod characters;
mod dialect;
mod perl;
mod posix;
mod program;
mod tree;

use std::cell::{OnceCell, RefCell};
use std::ops::Range;

use bstr::{ByteSlice, Finder};

use self::automaton::Automaton;
use self::backtrack::{Backtracker, Goal};
use self::characters::{Assertion, Unit};
pub(crate) use self::characters::{to_lower, to_upper};
pub(crate) use self::dialect::{Captures, Dialect, Flags, MatchExtent};
use self::program::{Program, Purpose};
use self::tree::Node;
use crate::stop::{Result, Stop, unsupported};

/// A compiled regular expression.
pub(crate) struct Regex {
    /// The start of the pattern, for messages.
    shown: String,
    tree: Node,
    groups: usize,
    is_perl: bool,
    /// Whether the automaton alone can tell if there is a match. Otherwise it can only rule one out.
    is_regular: bool,
    has_certain_groups: bool,
    /// Bytes that every match holds.
    required: Finder<'static>,
    /// Whether those bytes are all that there is to a match.
    is_plain: bool,
    forward: RefCell<Automaton>,
    backward: OnceCell<RefCell<Automaton>>,
    backtracker: OnceCell<RefCell<Backtracker>>,
}

impl Regex {
    pub(crate) fn new(pattern: &[u8], dialect: Dialect) -> Result<Self> {
        Self::any_of(&[pattern], dialect, Flags::default())
    }

    pub(crate) fn new_ignoring_case(pattern: &[u8], dialect: Dialect) -> Result<Self> {
        Self::any_of(&[pattern], dialect, Flags { ignores_case: true, ..Flags::default() })
    }

    /// Compiles a regex that matches where one of `patterns` does.
    pub(crate) fn any_of(patterns: &[&[u8]], dialect: Dialect, flags: Flags) -> Result<Self> {
        let is_perl = dialect == Dialect::Perl;
        let mut trees = Vec::new();
        let mut groups = 0;
        for pattern in patterns {
            let parsed = if is_perl { perl::parse(pattern, flags) } else { posix::parse(pattern, dialect, flags) };
            let (tree, count) = parsed.map_err(|why| refuse(&show(pattern), why))?;
            groups = groups.max(count);
            trees.push(tree);
        }
        let tree = Node::any_of(trees);
        let tree = match flags.extent {
            MatchExtent::Any => tree,
            MatchExtent::Words if is_perl => tree.between(Assertion::NotAfterAsciiWord, Assertion::NotBeforeAsciiWord),
            MatchExtent::Words => tree.between(Assertion::NotAfterWord, Assertion::NotBeforeWord),
            MatchExtent::Whole => tree.between(Assertion::Start, Assertion::End),
        };
        let shown = show(patterns.first().copied().unwrap_or_default());
        if tree.size() > program::MAX_SIZE {
            return Err(refuse(&shown, "too many parts"));
        }
        let hazards = tree.hazards(is_perl, flags.is_multiline);
        let required = tree.required_bytes();
        Ok(Self {
            shown,
            groups,
            is_perl,
            is_regular: tree.is_regular(),
            has_certain_groups: is_perl || tree.has_certain_groups(),
            is_plain: hazards.is_empty() && tree.is_plain_text(),
            required: Finder::new(&required).into_owned(),
            forward: RefCell::new(Automaton::new(Program::new(&tree, Purpose::Forward), hazards)),
            backward: OnceCell::new(),
            backtracker: OnceCell::new(),
            tree,
        })
    }

    /// How many groups it has.
    pub(crate) fn groups(&self) -> usize {
        self.groups
    }

    /// Skips through `text` quickly. No match ends before the position given, and there is none at all if `None`.
    pub(crate) fn first_candidate(&self, text: &[u8]) -> Option<usize> {
        self.required.find(text)
    }

    pub(crate) fn is_match(&self, text: &[u8]) -> Result<bool> {
        if self.is_plain || !self.is_regular {
            return Ok(self.find_at(text, 0)?.is_some());
        }
        Ok(self.first_candidate(text).is_some() && self.match_end(text, 0, true)?.is_some())
    }

    /// The longest of the leftmost matches at or after `start`.
    pub(crate) fn find_at(&self, text: &[u8], start: usize) -> Result<Option<Range<usize>>> {
        if self.is_perl || !self.is_regular {
            return Ok(self.search_by_trial(text, start)?.and_then(|mut captures| captures.swap_remove(0)));
        }
        let Some(offset) = text.get(start..).and_then(|rest| self.first_candidate(rest)) else { return Ok(None) };
        if self.is_plain {
            return Ok(Some(start + offset..start + offset + self.required.needle().len()));
        }
        let Some(end) = self.match_end(text, start, false)? else { return Ok(None) };
        let backward = || RefCell::new(Automaton::new(Program::new(&self.tree, Purpose::Backward), Vec::new()));
        let found = self.backward.get_or_init(backward).borrow_mut().match_start(text, start..end);
        Ok(found.map_err(|why| refuse(&self.shown, why))?.map(|start| start..end))
    }

    /// The same match, and then each of its groups.
    pub(crate) fn captures_at(&self, text: &[u8], start: usize) -> Result<Option<Captures>> {
        if self.is_perl || !self.is_regular {
            return self.search_by_trial(text, start);
        }
        let Some(found) = self.find_at(text, start)? else { return Ok(None) };
        if self.groups == 0 {
            return Ok(Some(vec![Some(found)]));
        }
        if !self.has_certain_groups {
            return Err(refuse(&self.shown, "a repeated group that may be empty or has an anchor"));
        }
        // Of the ways to make this match, the C library prefers those that do not end with an anchor.
        if !self.tree.ends_with_look() {
            let plainly = self.try_at(text, found.start, Goal::EndingAt { end: found.end, allows_last_look: false })?;
            if plainly.is_some() {
                return Ok(plainly);
            }
        }
        self.try_at(text, found.start, Goal::EndingAt { end: found.end, allows_last_look: true })
    }

    fn match_end(&self, text: &[u8], start: usize, takes_any: bool) -> Result<Option<usize>> {
        self.forward.borrow_mut().match_end(text, start, takes_any).map_err(|why| refuse(&self.shown, why))
    }

    /// Tries each position in turn, unless the automaton rules a match out.
    fn search_by_trial(&self, text: &[u8], mut start: usize) -> Result<Option<Captures>> {
        let has_candidate = text.get(start..).is_some_and(|rest| self.first_candidate(rest).is_some());
        if !has_candidate || self.match_end(text, start, true)?.is_none() {
            return Ok(None);
        }
        if !self.has_certain_groups {
            return Err(refuse(&self.shown, "a back-reference and a repeated group"));
        }
        self.backtracker().borrow_mut().begin_search();
        loop {
            if let Some(captures) = self.try_at(text, start, if self.is_perl { Goal::First } else { Goal::Longest })? {
                return Ok(Some(captures));
            }
            let Some((_, width)) = Unit::first(&text[start..]) else { return Ok(None) };
            start += width;
        }
    }

    fn try_at(&self, text: &[u8], start: usize, goal: Goal) -> Result<Option<Captures>> {
        self.backtracker().borrow_mut().run(text, start, goal).map_err(|why| refuse(&self.shown, why))
    }

    fn backtracker(&self) -> &RefCell<Backtracker> {
        let purpose = if self.is_perl { Purpose::PerlGroups } else { Purpose::PosixGroups };
        self.backtracker.get_or_init(|| {
            RefCell::new(Backtracker::new(Program::new(&self.tree, purpose), self.groups, self.is_regular))
        })
    }
}

fn show(pattern: &[u8]) -> String {
    format!("{:.80}", pattern.to_str_lossy())
}

fn refuse(shown: &str, why: &str) -> Stop {
    unsupported(format!("the regular expression `{shown}`, which has {why}"))
}
