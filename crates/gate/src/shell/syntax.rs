//! A script, reduced to what decides which commands run and on which paths.

use std::sync::Arc;

pub(super) enum Node {
    Simple {
        assignments: Vec<Assignment>,
        words: Vec<Word>,
    },
    /// With whether that takes its standard output away from the agent.
    Redirected(Box<Node>, Vec<Redirect>, bool),
    Sequence(Vec<Node>),
    /// `a && b || c`. Each link runs if the status so far is the one beside it.
    Chain(Box<Node>, Vec<(bool, Node)>),
    Pipeline(Vec<Node>),
    Not(Box<Node>),
    Subshell(Box<Node>),
    /// A subshell that nothing waits for.
    Background(Box<Node>),
    /// Conditions with their bodies, and what runs if none holds.
    If(Vec<(Node, Node)>, Box<Node>),
    /// Any one of them, or none.
    Choice(Vec<Node>),
    /// Any number of times.
    Loop(Box<Node>),
    For {
        name: String,
        words: Vec<Word>,
        body: Box<Node>,
    },
    Function(String, Arc<Node>),
    /// A test or a sum, which matters only for the substitutions in it.
    Expand(Word),
    /// Why it is not understood, and what could be made of it: bash runs the lines before a mistake.
    Unparsed(String, Box<Node>),
}

pub(super) struct Assignment {
    pub(super) name: String,
    pub(super) value: Assigned,
    /// As with `+=`.
    pub(super) adds: bool,
}

pub(super) enum Assigned {
    Text(Word),
    List(Vec<Word>),
    /// An element.
    Partial(Vec<Word>),
}

pub(super) enum Redirect {
    Read(Word),
    /// It empties the file first.
    Write(Word),
    /// It keeps what the file holds.
    Append(Word),
    /// `>&word`: a file, unless it is a descriptor.
    Duplicate(Word),
    Text(Word),
}

pub(super) type Word = Vec<Part>;

pub(super) enum Part {
    Text {
        text: String,
        quoted: bool,
    },
    /// `@` is the arguments.
    Variable {
        name: String,
        all: bool,
        default: Option<Word>,
        quoted: bool,
    },
    Output {
        script: Node,
        quoted: bool,
    },
    /// `<(script)` or `>(script)`.
    Pipe(Node),
    /// Its value cannot be worked out. The word holds the substitutions in it.
    Unknown(Word),
}
