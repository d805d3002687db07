//! GNU's `bc`, as a calculator: arithmetic, comparisons, `sqrt`, variables and `scale`.
//!
//! An error is refused, since the real one complains, prints nothing, and still ends with the status 0.

mod decimal;

use std::cmp::Ordering;
use std::collections::HashMap;

use bstr::ByteSlice;

use self::decimal::{Decimal, MAX_DIGITS};
use crate::command::Command;
use crate::interpreter::Shell;
use crate::options::{Args, Syntax};
use crate::stop::{Result, Stop, unsupported};
use crate::tools::files::facts::check_unset;

pub(super) static COMMANDS: &[Command] =
    &[Command { name: "bc", syntax: Syntax::Anywhere, options: "-l,--mathlib -q,--quiet", run: bc }];

const SCALE_OF_MATH_LIBRARY: u32 = 20;
/// How much of a long number goes on one line, before a backslash.
const LINE_LENGTH: usize = 68;
const MAX_DEPTH: usize = 200;
const KEYWORDS: &str = "auto break continue define else for halt history ibase if last length limits obase print \
    quit random read return sqrt void warranty while";

type Comparison = fn(Ordering) -> bool;

const COMPARISONS: [(&str, Comparison); 6] = [
    ("==", Ordering::is_eq),
    ("!=", Ordering::is_ne),
    ("<=", Ordering::is_le),
    (">=", Ordering::is_ge),
    ("<", Ordering::is_lt),
    (">", Ordering::is_gt),
];

fn bc(shell: &mut Shell, args: &Args) -> Result<u8> {
    check_unset(shell, &["BC_ENV_ARGS", "BC_LINE_LENGTH"])?;
    if let Some(file) = args.operands.first() {
        return Err(args.refuse(file));
    }
    let input = shell.take_input();
    if !input.is_empty() && !input.ends_with(b"\n") {
        return Err(unsupported("input for `bc` that does not end with a newline"));
    }
    let input = input.to_str_lossy();
    let scale = if args.has("-l") { SCALE_OF_MATH_LIBRARY } else { 0 };
    let mut calculator = Calculator { statement: "", rest: "", scale, variables: HashMap::new(), depth: 0 };
    for statement in input.split([';', '\n']) {
        if let Some(result) = calculator.run(statement)? {
            shell.print_line(bstr::join("\\\n", result.to_string().as_bytes().chunks(LINE_LENGTH)));
        }
    }
    Ok(0)
}

/// Works a statement out while it reads it.
struct Calculator<'a> {
    statement: &'a str,
    rest: &'a str,
    scale: u32,
    variables: HashMap<&'a str, Decimal>,
    depth: usize,
}

impl<'a> Calculator<'a> {
    /// Gives what the statement prints.
    fn run(&mut self, statement: &'a str) -> Result<Option<Decimal>> {
        self.statement = statement;
        self.rest = statement;
        if statement.contains("--") {
            return Err(self.refuse());
        } else if self.is_at_end() {
            return Ok(None);
        }
        let printed = match self.name() {
            Some(name) if !self.sees("==") && self.eat("=") => {
                self.assign(name)?;
                None
            }
            _ => {
                self.rest = statement;
                Some(self.comparison()?)
            }
        };
        if self.is_at_end() { Ok(printed) } else { Err(self.refuse()) }
    }

    fn assign(&mut self, name: &'a str) -> Result<()> {
        let value = self.sum()?;
        if name == "scale" {
            let scale = value.whole().and_then(|scale| u32::try_from(scale).ok());
            self.scale = scale.filter(|scale| *scale <= MAX_DIGITS).ok_or_else(|| self.refuse())?;
        } else {
            self.variables.insert(name, value);
        }
        Ok(())
    }

    fn refuse(&self) -> Stop {
        unsupported(format!("`{:.80}` in `bc`", self.statement.trim()))
    }

    /// Refuses a result that is missing or too large.
    fn checked(&self, result: Option<Decimal>) -> Result<Decimal> {
        result.filter(|number| number.size() <= MAX_DIGITS.into()).ok_or_else(|| self.refuse())
    }

    fn skip_blanks(&mut self) {
        self.rest = self.rest.trim_start_matches([' ', '\t']);
    }

    fn is_at_end(&mut self) -> bool {
        self.skip_blanks();
        self.rest.is_empty()
    }

    fn sees(&mut self, token: &str) -> bool {
        self.skip_blanks();
        self.rest.starts_with(token)
    }

    fn eat(&mut self, token: &str) -> bool {
        let is_next = self.sees(token);
        if is_next {
            self.rest = &self.rest[token.len()..];
        }
        is_next
    }

    /// Takes a variable's name, if one is next.
    fn name(&mut self) -> Option<&'a str> {
        self.skip_blanks();
        let after = self.rest.trim_start_matches(|it| matches!(it, 'a'..='z' | '0'..='9' | '_'));
        let name = &self.rest[..self.rest.len() - after.len()];
        if !name.starts_with(|it: char| it.is_ascii_lowercase()) || KEYWORDS.split(' ').any(|word| word == name) {
            return None;
        }
        self.rest = after;
        Some(name)
    }

    fn comparison(&mut self) -> Result<Decimal> {
        let left = self.sum()?;
        let Some((_, holds)) = COMPARISONS.into_iter().find(|(token, _)| self.eat(token)) else { return Ok(left) };
        Ok(u32::from(holds(left.compare(&self.sum()?))).into())
    }

    fn sum(&mut self) -> Result<Decimal> {
        let mut sum = self.product()?;
        loop {
            if self.eat("+") {
                sum = sum.plus(&self.product()?);
            } else if self.eat("-") {
                sum = sum.plus(&self.product()?.negated());
            } else {
                return Ok(sum);
            }
        }
    }

    fn product(&mut self) -> Result<Decimal> {
        let mut product = self.power()?;
        loop {
            let result = if self.eat("*") {
                Some(product.times(&self.power()?, self.scale))
            } else if self.eat("/") {
                product.over(&self.power()?, self.scale)
            } else if self.eat("%") {
                product.remainder(&self.power()?, self.scale)
            } else {
                return Ok(product);
            };
            product = self.checked(result)?;
        }
    }

    fn power(&mut self) -> Result<Decimal> {
        if self.depth == MAX_DEPTH {
            return Err(self.refuse());
        }
        self.depth += 1;
        let base = if self.eat("-") { self.operand()?.negated() } else { self.operand()? };
        let result = if self.eat("^") { base.power(&self.power()?, self.scale) } else { Some(base) };
        self.depth -= 1;
        self.checked(result)
    }

    fn operand(&mut self) -> Result<Decimal> {
        let is_root = self.eat("sqrt(");
        if is_root || self.eat("(") {
            let inner = self.comparison()?;
            let result = if is_root { inner.square_root(self.scale) } else { Some(inner) };
            let is_closed = self.eat(")");
            return self.checked(if is_closed { result } else { None });
        }
        match self.name() {
            Some("scale") => Ok(self.scale.into()),
            Some(name) => Ok(self.variables.get(name).cloned().unwrap_or_default()),
            None => {
                let after = self.rest.trim_start_matches(|it| matches!(it, '0'..='9' | '.'));
                let number = Decimal::parse(&self.rest[..self.rest.len() - after.len()]);
                self.rest = after;
                self.checked(number)
            }
        }
    }
}
