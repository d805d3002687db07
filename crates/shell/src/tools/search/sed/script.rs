//! A parsed script.

use std::rc::Rc;

use bstr::BString;

use super::substitute::Substitution;
use crate::regex::Regex;

/// One command of a script, with the lines that it applies to.
pub(super) struct Instruction {
    pub(super) condition: SedCondition,
    pub(super) action: SedAction,
}

/// A regex, or `None` for `//`, which stands for the one that was last used.
pub(super) type RegexOrLast = Option<Rc<Regex>>;

pub(super) enum SedAction {
    /// `{`, with the index of what follows its `}`.
    Block(usize),
    /// `b`, `t` or `T`, with the index to go on at, and whether a substitution must have been made, if that matters.
    Jump(usize, Option<bool>),
    Append(Vec<u8>),
    Insert(Vec<u8>),
    Change(Vec<u8>),
    /// `r`.
    AppendFile(BString),
    /// `R`.
    AppendLineOf(BString),
    /// `w`, with the index of its file.
    Write(usize),
    /// `W`.
    WriteFirstLine(usize),
    Substitute(Substitution),
    /// `y`, with each character and what it becomes.
    Translate(Vec<(char, char)>),
    /// `l`, with its width.
    List(Option<usize>),
    /// `q` or `Q`.
    Quit {
        status: u8,
        prints: bool,
    },
    /// A command that is only a letter, such as `d` or `=`.
    Plain(u8),
}

pub(super) struct SedScript {
    pub(super) instructions: Vec<Instruction>,
    /// The files of `w`.
    pub(super) written_files: Vec<BString>,
    /// Whether it starts with the line `#n`, which stands for `-n`.
    pub(super) is_quiet: bool,
}

pub(super) enum Address {
    Line(usize),
    /// `first~step`.
    Every {
        first: usize,
        step: usize,
    },
    Last,
    Matching(RegexOrLast),
}

/// Where a range ends.
pub(super) enum RangeEnd {
    At(Address),
    /// `+count`.
    After(usize),
    /// `~step`.
    AtMultipleOf(usize),
}

pub(super) struct SedCondition {
    pub(super) start: Option<Address>,
    pub(super) end: Option<RangeEnd>,
    pub(super) is_negated: bool,
}
