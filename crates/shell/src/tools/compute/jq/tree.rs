//! A parsed program. A variable, a function or a label is named by how many others were bound since it was.

use super::formats::Format;
use super::value::Value;

pub(super) enum Filter {
    Identity,
    Literal(Value),
    /// A string with `\(...)` in it, and the format of what is put there.
    Template(Vec<TemplatePiece>, Format),
    Format(Format),
    Variable(usize),
    /// `target[key]`. With a `?` after it, it is optional.
    Index {
        target: Box<Filter>,
        key: Box<Filter>,
        is_optional: bool,
    },
    /// `target[]`.
    Iterate {
        target: Box<Filter>,
        is_optional: bool,
    },
    Array(Box<Filter>),
    Object(Vec<(Filter, Filter)>),
    Negate(Box<Filter>),
    Binary(Operator, Box<Filter>, Box<Filter>),
    If {
        condition: Box<Filter>,
        then: Box<Filter>,
        otherwise: Box<Filter>,
    },
    Try {
        body: Box<Filter>,
        handler: Option<Box<Filter>>,
    },
    /// `source as pattern | body`.
    Bind {
        source: Box<Filter>,
        pattern: Destructuring,
        body: Box<Filter>,
    },
    Reduce(Box<Fold>),
    /// With the filter that makes its outputs from each state.
    Foreach(Box<Fold>, Box<Filter>),
    /// `def name: body; rest`.
    Define {
        body: Box<Filter>,
        rest: Box<Filter>,
    },
    Call(usize, Vec<Filter>),
    /// A call of a function that is written in Rust.
    Native(&'static str, Vec<Filter>),
    Label(Box<Filter>),
    Break(usize),
}

pub(super) enum TemplatePiece {
    Text(String),
    Filter(Filter),
}

/// What `reduce` and `foreach` have in common.
pub(super) struct Fold {
    pub(super) source: Filter,
    pub(super) pattern: Destructuring,
    pub(super) start: Filter,
    pub(super) update: Filter,
}

/// For each variable that it binds, the keys that lead to its value. `[$a, {b: $c}]` has `0`, and `1` and `"b"`.
pub(super) type Destructuring = Vec<Vec<Value>>;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Operator {
    Pipe,
    Comma,
    /// `//`.
    Alternative,
    Or,
    And,
    Calculate(Calculation),
    /// `=`.
    Assign,
    /// `|=`.
    Update,
    /// Such as `+=`.
    UpdateBy(Calculation),
}

/// An operator that makes one value of two.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Calculation {
    Add,
    Subtract,
    Multiply,
    Divide,
    Remainder,
    Equal,
    Unequal,
    Less,
    LessOrEqual,
    Greater,
    GreaterOrEqual,
    /// That of `//=`.
    Fallback,
}

impl Filter {
    pub(super) fn index(self, key: Self) -> Self {
        Self::Index { target: Box::new(self), key: Box::new(key), is_optional: false }
    }

    pub(super) fn text(text: &str) -> Self {
        Self::Literal(text.into())
    }
}
