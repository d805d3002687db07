//! A script as a tree, and the parser that makes it.
//!
//! The gate's parser reads all of bash and may be generous, since it only has to find the commands. This one has to be
//! exact, so it reads only the forms that the interpreter runs, and refuses the others by name.

mod commands;
mod compound;
mod condition;
mod cursor;
mod parameter;
mod redirects;
mod words;

use std::cell::OnceCell;
use std::rc::Rc;

use bstr::BString;

pub(crate) use self::cursor::{Grammar, is_name, parse};

/// Commands that run one after another.
pub(crate) type List = Vec<Chain>;

/// Pipelines that are joined by `&&` and `||`.
pub(crate) struct Chain {
    pub(crate) first: Pipeline,
    pub(crate) rest: Vec<(Connector, Pipeline)>,
    pub(crate) is_background: bool,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Connector {
    And,
    Or,
}

pub(crate) struct Pipeline {
    pub(crate) is_negated: bool,
    pub(crate) stages: Vec<Statement>,
}

/// A simple or a compound command, with its redirections.
pub(crate) struct Statement {
    pub(crate) body: Body,
    pub(crate) redirects: Vec<Redirect>,
    pub(crate) line: usize,
}

pub(crate) enum Body {
    Simple {
        assignments: Vec<Assignment>,
        arguments: Vec<Argument>,
    },
    Group(List),
    Subshell(List),
    /// Each branch is a condition and what it guards.
    If {
        branches: Vec<(List, List)>,
        otherwise: List,
    },
    While {
        is_until: bool,
        condition: List,
        body: List,
    },
    /// Without words, it goes through the positional parameters.
    For {
        name: String,
        words: Option<Vec<Word>>,
        body: List,
    },
    Count {
        start: Word,
        condition: Word,
        step: Word,
        body: List,
    },
    Case {
        subject: Word,
        arms: Vec<Arm>,
    },
    Arithmetic(Word),
    Condition(Condition),
    Function {
        name: BString,
        body: Rc<Statement>,
    },
}

/// One arm of a `case`.
pub(crate) struct Arm {
    pub(crate) patterns: Vec<Word>,
    pub(crate) body: List,
}

pub(crate) enum Argument {
    Word(Word),
    /// Only after `declare` and its like, which take assignments without splitting them.
    Assignment(Assignment),
}

pub(crate) struct Assignment {
    pub(crate) name: String,
    pub(crate) subscript: Option<Word>,
    pub(crate) is_append: bool,
    pub(crate) value: Assigned,
}

pub(crate) enum Assigned {
    Word(Word),
    /// Each element with its `[subscript]=`, if it has one.
    Elements(Vec<(Option<Word>, Word)>),
}

pub(crate) struct Redirect {
    pub(crate) descriptor: u32,
    pub(crate) target: RedirectTarget,
}

pub(crate) enum RedirectTarget {
    Read(Word),
    Write(Word, Opening),
    /// Another descriptor's number, or `-` to close this one.
    Duplicate(Word),
    /// A here-document. Its text is parsed only after the rest of its line.
    Document(Rc<OnceCell<Word>>),
    /// `<<<`.
    Line(Word),
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Opening {
    /// `>`, which `noclobber` can forbid.
    Truncate,
    /// `>|`.
    Clobber,
    Append,
}

/// What stands between `[[` and `]]`.
pub(crate) enum Condition {
    Not(Box<Condition>),
    Joined(Box<Condition>, Connector, Box<Condition>),
    Unary(BString, Word),
    Binary(Word, BString, Word),
}

pub(crate) type Word = Vec<Part>;

#[derive(Clone)]
pub(crate) struct Part {
    pub(crate) content: PartContent,
    pub(crate) is_quoted: bool,
}

#[derive(Clone)]
pub(crate) enum PartContent {
    Text(BString),
    /// `~`.
    Home,
    Parameter(Rc<Parameter>),
    /// `$(...)` and backquotes.
    Output(Rc<List>),
    /// `$((...))`.
    Arithmetic(Rc<Word>),
    /// `<(...)`.
    Process(Rc<List>),
}

/// `$name` or `${...}`.
pub(crate) struct Parameter {
    /// A variable's name, a number, or a sign such as `?` or `@`.
    pub(crate) name: String,
    pub(crate) subscript: Option<Subscript>,
    pub(crate) operator: Operator,
    pub(crate) has_braces: bool,
    /// `${!name}`: the variable holds the name of the one that is meant.
    pub(crate) is_indirect: bool,
}

pub(crate) enum Subscript {
    /// `[@]`, or `[*]` if `is_joined`.
    All {
        is_joined: bool,
    },
    One(Word),
}

pub(crate) enum Operator {
    Value,
    Length,
    /// `${!name[@]}`.
    Keys,
    /// `-`, `=`, `?` or `+`. With a colon, an empty value counts as unset.
    IfUnset {
        sign: u8,
        has_colon: bool,
        word: Word,
    },
    Trim {
        end: End,
        is_longest: bool,
        pattern: Word,
    },
    Replace {
        place: MatchPlace,
        pattern: Word,
        replacement: Word,
    },
    Slice {
        offset: Word,
        length: Option<Word>,
    },
    ChangeCase {
        to_upper: bool,
        is_all: bool,
    },
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum End {
    Front,
    Back,
}

/// Which matches `${name/pattern/text}` replaces.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum MatchPlace {
    First,
    Every,
    At(End),
}

/// The word's text, if it is all unquoted text.
pub(crate) fn bare_text(word: &Word) -> Option<&BString> {
    match &word[..] {
        [Part { content: PartContent::Text(text), is_quoted: false }] => Some(text),
        _ => None,
    }
}

/// Adds text to a word, joining it to the last part if that is text with the same quoting.
pub(crate) fn push_text(word: &mut Word, bytes: &[u8], is_quoted: bool) {
    match word.last_mut() {
        Some(Part { content: PartContent::Text(text), is_quoted: was_quoted }) if *was_quoted == is_quoted => {
            text.extend_from_slice(bytes);
        }
        _ => word.push(Part { content: PartContent::Text(bytes.into()), is_quoted }),
    }
}
