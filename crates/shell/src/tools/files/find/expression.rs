//! What `find` is asked to look for, and to do.

use std::cmp::Ordering;
use std::ops::RangeInclusive;
use std::time::SystemTime;

use bstr::BString;

use crate::pattern::Pattern;
use crate::regex::Regex;
use crate::tools::files::layout::LayoutPiece;

pub(super) enum FindExpression {
    /// True if each is, up to the first that is not.
    All(Vec<FindExpression>),
    /// True at the first that is.
    Any(Vec<FindExpression>),
    Not(Box<FindExpression>),
    Constant(bool),
    Name(Pattern),
    Path(Pattern),
    Regex(Box<Regex>),
    /// The letters of `-type`.
    Type(Vec<u8>),
    Empty,
    /// A test of more than the entry's name and kind.
    Fact(Fact),
    Action(FindAction),
}

pub(super) enum Fact {
    /// The size, rounded up to units of `unit` bytes, compares so with `count`.
    Size {
        ordering: Ordering,
        count: u64,
        unit: u64,
    },
    ModifiedAfter(SystemTime),
    ModifiedBefore(SystemTime),
    ModifiedWithin(RangeInclusive<SystemTime>),
    ModeIs(u32),
    ModeHasAll(u32),
    ModeHasAny(u32),
    /// This process may do what these bits stand for, given as an owner's.
    Allows(u32),
    User(u32),
}

pub(super) enum FindAction {
    /// Prints the path, and this byte after it.
    Print(u8),
    Format(Vec<LayoutPiece>),
    Prune,
    Quit,
    Delete,
    /// `-exec ... ;`, or `-execdir` if `is_in_folder`.
    Run {
        words: Vec<BString>,
        is_in_folder: bool,
    },
    /// `-exec ... +`, by the number of its batch.
    Gather(usize),
}
