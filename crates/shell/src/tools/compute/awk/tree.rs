//! A parsed program.

use std::collections::HashMap;

use super::builtin::Builtin;
use super::value::{AwkText, AwkValue};

/// The variables that awk itself reads or sets. They are the first globals, in this order.
pub(super) const SPECIAL_NAMES: &str =
    "NF NR FNR FS OFS ORS RS RT SUBSEP CONVFMT OFMT RSTART RLENGTH FILENAME IGNORECASE ARGC ARGV ENVIRON PROCINFO";
pub(super) const NF: usize = 0;
pub(super) const NR: usize = 1;
pub(super) const FNR: usize = 2;
pub(super) const FS: usize = 3;
pub(super) const OFS: usize = 4;
pub(super) const ORS: usize = 5;
pub(super) const RS: usize = 6;
pub(super) const RT: usize = 7;
pub(super) const SUBSEP: usize = 8;
pub(super) const CONVFMT: usize = 9;
pub(super) const OFMT: usize = 10;
pub(super) const RSTART: usize = 11;
pub(super) const RLENGTH: usize = 12;
pub(super) const FILENAME: usize = 13;
pub(super) const IGNORECASE: usize = 14;
pub(super) const ARGC: usize = 15;
pub(super) const ARGV: usize = 16;
pub(super) const ENVIRON: usize = 17;
pub(super) const PROCINFO: usize = 18;

/// The one element of `PROCINFO` that there is.
pub(super) const SORTED_IN: &[u8] = b"sorted_in";

#[derive(Default)]
pub(super) struct Program {
    pub(super) begin: Vec<Statement>,
    pub(super) rules: Vec<AwkRule>,
    pub(super) end: Vec<Statement>,
    pub(super) functions: HashMap<String, Function>,
    /// The names of the global variables, by slot.
    pub(super) globals: Vec<String>,
    /// The text of each `/.../`, by its number.
    pub(super) regexes: Vec<AwkText>,
    pub(super) uses_environment: bool,
}

pub(super) struct AwkRule {
    pub(super) pattern: Option<Expression>,
    /// The pattern that ends a range.
    pub(super) until: Option<Expression>,
    pub(super) action: Statement,
}

pub(super) struct Function {
    pub(super) parameters: Vec<String>,
    pub(super) body: Statement,
}

pub(super) enum Statement {
    Expression(Expression),
    Print {
        is_formatted: bool,
        arguments: Vec<Expression>,
        target: Option<(Redirection, Expression)>,
    },
    Block(Vec<Statement>),
    If {
        condition: Expression,
        then: Box<Statement>,
        otherwise: Option<Box<Statement>>,
    },
    Loop(Box<Loop>),
    ForIn {
        key: Variable,
        array: Variable,
        body: Box<Statement>,
    },
    /// Deletes one element or, without subscripts, all.
    Delete(Variable, Vec<Expression>),
    Break,
    Continue,
    Next,
    NextFile,
    Exit(Option<Expression>),
    Return(Option<Expression>),
}

/// A `while`, a `do` or a `for`.
pub(super) struct Loop {
    pub(super) start: Option<Expression>,
    pub(super) condition: Option<Expression>,
    pub(super) step: Option<Expression>,
    pub(super) body: Statement,
    pub(super) runs_before_testing: bool,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Redirection {
    File,
    Append,
    Pipe,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Variable {
    Global(usize),
    Local(usize),
}

/// What can be assigned to.
pub(super) enum Place {
    Variable(Variable),
    Field(Box<Expression>),
    Element(Variable, Vec<Expression>),
}

pub(super) enum Expression {
    Constant(AwkValue),
    Regex(usize),
    Place(Place),
    /// In parentheses, and so not a place.
    Group(Box<Expression>),
    Assign(Place, Option<Operator>, Box<Expression>),
    Increment {
        place: Place,
        by: f64,
        gives_old: bool,
    },
    Choice(Box<[Expression; 3]>),
    Or(Box<[Expression; 2]>),
    And(Box<[Expression; 2]>),
    Not(Box<Expression>),
    In(Vec<Expression>, Variable),
    Matches(Box<[Expression; 2]>),
    /// Holds if the first is less than, equal to or greater than the second, as each of the three flags allows.
    Compare([bool; 3], Box<[Expression; 2]>),
    Concatenate(Vec<Expression>),
    Arithmetic(Operator, Box<[Expression; 2]>),
    Call(String, Vec<Expression>),
    Builtin(Builtin, Vec<Expression>),
    Getline(GetlineSource, Option<Place>),
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Operator {
    Add,
    Subtract,
    Multiply,
    Divide,
    Remainder,
    Power,
}

/// Where `getline` reads.
pub(super) enum GetlineSource {
    Main,
    File(Box<Expression>),
    Command(Box<Expression>),
}

impl Expression {
    pub(super) fn number(value: f64) -> Self {
        Self::Constant(AwkValue::Number(value))
    }

    /// `$0`.
    pub(super) fn record() -> Self {
        Self::Place(Place::Field(Box::new(Self::number(0.0))))
    }
}
