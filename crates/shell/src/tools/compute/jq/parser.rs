//! Parsing a program's operators and keywords, and finding what each name stands for. `terms` has the rest.

use super::interrupt::{Interrupt, JqResult, refuse};
use super::tree::Calculation::{self, *};
use super::tree::{Destructuring, Filter, Fold, Operator};
use super::value::Value;
use crate::tools::compute::stack::Stack;

/// The functions that are written in jq's own language.
const LIBRARY: &str = include_str!("library.jq");

/// A tree is freed by recursion, and cannot be deeper than its program has tokens.
const MAX_TOKENS: usize = 20_000;

/// How tightly an operator binds.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Level {
    Pipe,
    Comma,
    Alternative,
    Assignment,
    Or,
    And,
    Comparison,
    Sum,
    Product,
}

/// Each comes before those that it starts with.
const OPERATORS: [(&str, Level, Operator); 24] = [
    ("|=", Level::Assignment, Operator::Update),
    ("//=", Level::Assignment, Operator::UpdateBy(Fallback)),
    ("+=", Level::Assignment, Operator::UpdateBy(Add)),
    ("-=", Level::Assignment, Operator::UpdateBy(Subtract)),
    ("*=", Level::Assignment, Operator::UpdateBy(Multiply)),
    ("/=", Level::Assignment, Operator::UpdateBy(Divide)),
    ("%=", Level::Assignment, Operator::UpdateBy(Remainder)),
    ("==", Level::Comparison, Operator::Calculate(Equal)),
    ("!=", Level::Comparison, Operator::Calculate(Unequal)),
    ("<=", Level::Comparison, Operator::Calculate(LessOrEqual)),
    (">=", Level::Comparison, Operator::Calculate(GreaterOrEqual)),
    ("<", Level::Comparison, Operator::Calculate(Less)),
    (">", Level::Comparison, Operator::Calculate(Greater)),
    ("=", Level::Assignment, Operator::Assign),
    ("|", Level::Pipe, Operator::Pipe),
    (",", Level::Comma, Operator::Comma),
    ("//", Level::Alternative, Operator::Alternative),
    ("or", Level::Or, Operator::Or),
    ("and", Level::And, Operator::And),
    ("+", Level::Sum, Operator::Calculate(Add)),
    ("-", Level::Sum, Operator::Calculate(Subtract)),
    ("*", Level::Product, Operator::Calculate(Multiply)),
    ("/", Level::Product, Operator::Calculate(Divide)),
    ("%", Level::Product, Operator::Calculate(Remainder)),
];

const KEYWORDS: &str =
    "and as break catch def elif else end foreach if import include label module or reduce then try __loc__";

/// What a name is bound as.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum BoundName<'a> {
    Variable(&'a str),
    /// With the number of its parameters.
    Function(&'a str, usize),
    Label(&'a str),
}

pub(super) struct JqParser<'a> {
    pub(super) rest: &'a str,
    /// What is bound, the innermost last. The machine binds the same things in the same order.
    names: Vec<BoundName<'a>>,
    tokens: usize,
    stack: Stack,
}

/// Parses `source`, which may use `variables`.
pub(super) fn parse(source: &str, variables: &[&str], stack: Stack) -> JqResult<Filter> {
    let names = variables.iter().map(|name| BoundName::Variable(name)).collect();
    let mut parser = JqParser { rest: LIBRARY, names, tokens: 0, stack };
    let mut library = Vec::new();
    while parser.eat("def") {
        library.push(parser.definition()?);
    }
    parser.rest = source;
    let mut program = if parser.is_at_end() { Filter::Identity } else { parser.pipeline()? };
    if !parser.is_at_end() {
        return Err(parser.unexpected());
    }
    for body in library.into_iter().rev() {
        program = Filter::Define { body: Box::new(body), rest: Box::new(program) };
    }
    Ok(program)
}

pub(super) fn is_keyword(word: &str) -> bool {
    KEYWORDS.split(' ').any(|keyword| keyword == word)
}

pub(super) fn starts_word(character: char) -> bool {
    character.is_ascii_alphabetic() || character == '_'
}

fn continues_word(character: char) -> bool {
    starts_word(character) || character.is_ascii_digit()
}

/// Whether jq works this out while it parses, where a division by zero is then a mistake that `try` cannot catch.
fn is_constant(filter: &Filter) -> bool {
    let mut parts = vec![filter];
    while let Some(part) = parts.pop() {
        match part {
            Filter::Literal(_) => {}
            Filter::Binary(Operator::Calculate(_), left, right) => parts.extend([&**left, &**right]),
            _ => return false,
        }
    }
    true
}

fn divides_constant_by_zero(calculation: Calculation, left: &Filter, right: &Filter) -> bool {
    let is_zero = matches!(right, Filter::Literal(Value::Number(number)) if number.value == 0.0);
    calculation == Divide && is_zero && is_constant(left)
}

impl<'a> JqParser<'a> {
    fn skip_space(&mut self) {
        loop {
            self.rest = self.rest.trim_start_matches([' ', '\t', '\n']);
            if !self.rest.starts_with('#') {
                return;
            }
            self.rest = self.rest.trim_start_matches(|it| it != '\n' && it != '\r');
        }
    }

    fn is_at_end(&mut self) -> bool {
        self.skip_space();
        self.rest.is_empty()
    }

    pub(super) fn sees(&mut self, token: &str) -> bool {
        self.skip_space();
        let is_word = token.starts_with(starts_word);
        self.rest.strip_prefix(token).is_some_and(|after| !is_word || !after.starts_with(continues_word))
    }

    pub(super) fn eat(&mut self, token: &str) -> bool {
        // `?//` is an operator of its own, which is not here.
        let is_next = self.sees(token) && !self.rest.starts_with("?//");
        if is_next {
            self.rest = &self.rest[token.len()..];
            self.tokens += 1;
        }
        is_next
    }

    pub(super) fn expect(&mut self, token: &str) -> JqResult {
        if self.eat(token) {
            return Ok(());
        }
        Err(refuse(format!("a program without `{token}` before {}", self.place())))
    }

    pub(super) fn unexpected(&self) -> Interrupt {
        refuse(format!("the syntax at {}", self.place()))
    }

    fn place(&self) -> String {
        if self.rest.is_empty() { "the end".to_owned() } else { format!("`{:.40}`", self.rest) }
    }

    pub(super) fn check_size(&self) -> JqResult {
        self.stack.check()?;
        if self.tokens > MAX_TOKENS { Err(refuse("a program this long")) } else { Ok(()) }
    }

    pub(super) fn word(&mut self) -> JqResult<&'a str> {
        self.skip_space();
        let (word, after) = self.rest.split_at(self.rest.find(|it| !continues_word(it)).unwrap_or(self.rest.len()));
        if !word.starts_with(starts_word) || after.starts_with("::") {
            return Err(self.unexpected());
        }
        self.rest = after;
        Ok(word)
    }

    /// Takes a word that is no keyword.
    pub(super) fn name(&mut self) -> JqResult<&'a str> {
        let word = self.word()?;
        if is_keyword(word) { Err(refuse(format!("`{word}` as a name"))) } else { Ok(word) }
    }

    /// How many names were bound since this one.
    pub(super) fn find(&self, name: BoundName) -> Option<usize> {
        self.names.iter().rev().position(|bound| *bound == name)
    }

    /// Parses something whose names are not seen after it.
    fn scoped<T>(&mut self, parse: impl FnOnce(&mut Self) -> JqResult<T>) -> JqResult<T> {
        let outer = self.names.len();
        let parsed = parse(self);
        self.names.truncate(outer);
        parsed
    }

    pub(super) fn pipeline(&mut self) -> JqResult<Filter> {
        self.operation(None)
    }

    /// Parses a pipeline and the token that ends it.
    pub(super) fn pipeline_until(&mut self, closer: &str) -> JqResult<Filter> {
        let filter = self.pipeline()?;
        self.expect(closer)?;
        Ok(filter)
    }

    /// Parses operands with the operators between them that bind more tightly than `outer`.
    fn operation(&mut self, outer: Option<Level>) -> JqResult<Filter> {
        let mut left = self.operand()?;
        let mut previous = None;
        while let Some((token, level, operator)) = OPERATORS.into_iter().find(|(token, ..)| self.sees(token))
            && Some(level) > outer
        {
            if previous == Some(level) && matches!(level, Level::Assignment | Level::Comparison) {
                return Err(self.unexpected());
            }
            previous = Some(level);
            self.expect(token)?;
            // These two group to the right.
            let right = self.operation(match level {
                Level::Pipe => None,
                Level::Alternative => Some(Level::Comma),
                _ => Some(level),
            })?;
            if matches!(operator, Operator::Calculate(it) if divides_constant_by_zero(it, &left, &right)) {
                return Err(refuse("dividing a constant by zero"));
            }
            left = Filter::Binary(operator, Box::new(left), Box::new(right));
        }
        Ok(left)
    }

    fn operand(&mut self) -> JqResult<Filter> {
        let mut filter = self.scoped(Self::construct)?;
        while self.eat("?") {
            self.check_size()?;
            filter = Filter::Try { body: Box::new(filter), handler: None };
        }
        Ok(filter)
    }

    /// Parses what a keyword starts, or else a term.
    fn construct(&mut self) -> JqResult<Filter> {
        self.check_size()?;
        if self.eat("def") {
            Ok(Filter::Define { body: Box::new(self.definition()?), rest: Box::new(self.pipeline()?) })
        } else if self.eat("-") {
            Ok(Filter::Negate(Box::new(self.operation(Some(Level::Sum))?)))
        } else if self.eat("if") {
            self.conditional()
        } else if self.eat("try") {
            let body = Box::new(self.scoped(Self::construct)?);
            let handler = if self.eat("catch") { Some(Box::new(self.construct()?)) } else { None };
            Ok(Filter::Try { body, handler })
        } else if self.eat("reduce") {
            let fold = self.fold()?;
            self.expect(")")?;
            Ok(Filter::Reduce(fold))
        } else if self.eat("foreach") {
            let fold = self.fold()?;
            let extract = if self.eat(";") { self.pipeline()? } else { Filter::Identity };
            self.expect(")")?;
            Ok(Filter::Foreach(fold, Box::new(extract)))
        } else if self.eat("label") {
            self.expect("$")?;
            let name = self.name()?;
            self.names.push(BoundName::Label(name));
            self.expect("|")?;
            Ok(Filter::Label(Box::new(self.pipeline()?)))
        } else {
            self.term_or_binding()
        }
    }

    fn term_or_binding(&mut self) -> JqResult<Filter> {
        let term = self.term()?;
        if !self.eat("as") {
            return Ok(term);
        }
        let (names, pattern) = self.pattern()?;
        self.names.extend(names);
        self.expect("|")?;
        Ok(Filter::Bind { source: Box::new(term), pattern, body: Box::new(self.pipeline()?) })
    }

    fn conditional(&mut self) -> JqResult<Filter> {
        let condition = Box::new(self.pipeline_until("then")?);
        let then = Box::new(self.pipeline()?);
        let otherwise = if self.eat("elif") {
            self.conditional()?
        } else {
            self.expect("else")?;
            self.pipeline_until("end")?
        };
        Ok(Filter::If { condition, then, otherwise: Box::new(otherwise) })
    }

    /// Parses `source as pattern (start; update`, and leaves the pattern's variables bound.
    fn fold(&mut self) -> JqResult<Box<Fold>> {
        let source = self.term()?;
        self.expect("as")?;
        let (names, pattern) = self.pattern()?;
        self.expect("(")?;
        let start = self.pipeline_until(";")?;
        self.names.extend(names);
        Ok(Box::new(Fold { source, pattern, start, update: self.pipeline()? }))
    }

    /// Parses what follows `def`, and leaves the function bound. Gives its body.
    fn definition(&mut self) -> JqResult<Filter> {
        let name = self.name()?;
        let mut parameters = Vec::new();
        while self.eat(if parameters.is_empty() { "(" } else { ";" }) {
            self.check_size()?;
            parameters.push((self.eat("$"), self.name()?));
        }
        if !parameters.is_empty() {
            self.expect(")")?;
        }
        self.expect(":")?;
        self.names.push(BoundName::Function(name, parameters.len()));
        self.scoped(|parser| {
            parser.names.extend(parameters.iter().map(|(_, name)| BoundName::Function(name, 0)));
            // `def f($a): body` is short for `def f(a): a as $a | body`.
            let mut sources = Vec::new();
            for (_, name) in parameters.iter().filter(|(is_variable, _)| *is_variable) {
                sources.push(parser.call(name, Vec::new())?);
                parser.names.push(BoundName::Variable(name));
            }
            let mut body = parser.pipeline_until(";")?;
            for source in sources.into_iter().rev() {
                body = Filter::Bind { source: Box::new(source), pattern: vec![Vec::new()], body: Box::new(body) };
            }
            Ok(body)
        })
    }

    fn pattern(&mut self) -> JqResult<(Vec<BoundName<'a>>, Destructuring)> {
        let mut variables = Vec::new();
        self.pattern_at(Vec::new(), &mut variables)?;
        Ok(variables.into_iter().unzip())
    }

    /// Adds each variable of the part of a pattern that `keys` lead to.
    fn pattern_at(&mut self, keys: Vec<Value>, variables: &mut Vec<(BoundName<'a>, Vec<Value>)>) -> JqResult {
        self.check_size()?;
        super::value::check_depth(keys.len())?;
        let below = |key: Value| [&keys[..], &[key]].concat();
        if self.eat("[") {
            for index in 0_usize.. {
                self.pattern_at(below(index.into()), variables)?;
                if !self.eat(",") {
                    break;
                }
            }
            return self.expect("]");
        }
        if self.eat("{") {
            loop {
                let key = self.pattern_key()?;
                self.pattern_at(below(key), variables)?;
                if !self.eat(",") {
                    return self.expect("}");
                }
            }
        }
        self.expect("$")?;
        let name = BoundName::Variable(self.name()?);
        if variables.iter().any(|(other, _)| *other == name) {
            return Err(refuse("a variable that is twice in one pattern"));
        }
        variables.push((name, keys));
        Ok(())
    }

    /// Takes a key and its `:`. In `{$name}` the variable is its own key, and is left to be taken.
    fn pattern_key(&mut self) -> JqResult<Value> {
        let start = self.rest;
        if self.eat("$") {
            let name = self.name()?;
            self.rest = start;
            return Ok(name.into());
        }
        let key = if self.sees("\"") { self.string()? } else { Filter::text(self.word()?) };
        self.expect(":")?;
        if let Filter::Literal(key) = key { Ok(key) } else { Err(refuse("a computed key in a pattern")) }
    }
}
