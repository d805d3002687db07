//! Parsing expressions, from the operator that binds least to the one that binds most.

use super::builtin::Builtin;
use super::errors::refuse;
use super::lexer::AwkToken;
use super::parser::AwkParser;
use super::tree::{Expression, GetlineSource, Operator, Place};
use super::value::AwkValue;
use crate::stop::Result;

fn operator(mark: &str) -> Option<Operator> {
    Some(match mark {
        "+" => Operator::Add,
        "-" => Operator::Subtract,
        "*" => Operator::Multiply,
        "/" => Operator::Divide,
        "%" => Operator::Remainder,
        "^" | "**" => Operator::Power,
        _ => return None,
    })
}

impl AwkParser<'_> {
    /// Takes one or more expressions with commas between them.
    pub(super) fn list(&mut self) -> Result<Vec<Expression>> {
        let mut list = vec![self.expression()?];
        while self.eat(",") {
            list.push(self.expression()?);
        }
        Ok(list)
    }

    /// Takes a list, and the bracket that closes it.
    pub(super) fn list_until(&mut self, closer: &str) -> Result<Vec<Expression>> {
        let was_printing = std::mem::take(&mut self.is_printing);
        let list = self.list()?;
        self.is_printing = was_printing;
        self.expect(closer)?;
        Ok(list)
    }

    pub(super) fn expression(&mut self) -> Result<Expression> {
        let mut left = self.conjunction()?;
        while self.eat("||") {
            left = Expression::Or(Box::new([left, self.conjunction()?]));
        }
        if !self.eat("?") {
            return Ok(left);
        }
        let then = self.expression()?;
        self.expect(":")?;
        Ok(Expression::Choice(Box::new([left, then, self.expression()?])))
    }

    fn conjunction(&mut self) -> Result<Expression> {
        let mut left = self.membership()?;
        while self.eat("&&") {
            left = Expression::And(Box::new([left, self.membership()?]));
        }
        Ok(left)
    }

    fn membership(&mut self) -> Result<Expression> {
        let mut left = self.matching()?;
        while self.eat("in") {
            left = Expression::In(vec![left], self.variable()?);
        }
        Ok(left)
    }

    fn matching(&mut self) -> Result<Expression> {
        let left = self.comparison()?;
        let mark @ ("~" | "!~") = self.mark() else { return Ok(left) };
        if matches!(left, Expression::Regex(_)) {
            return Err(self.unexpected());
        }
        self.advance();
        let matches = Expression::Matches(Box::new([left, self.comparison()?]));
        Ok(if mark == "~" { matches } else { Expression::Not(Box::new(matches)) })
    }

    fn comparison(&mut self) -> Result<Expression> {
        let left = self.assignment()?;
        let holds = match self.mark() {
            "<" => [true, false, false],
            "<=" => [true, true, false],
            "==" => [false, true, false],
            "!=" => [true, false, true],
            ">=" => [false, true, true],
            ">" if !self.is_printing => [false, false, true],
            _ => return Ok(left),
        };
        self.advance();
        let right = self.assignment()?;
        if matches!(right, Expression::Regex(_)) {
            return Err(refuse("comparing with a regular expression"));
        }
        Ok(Expression::Compare(holds, Box::new([left, right])))
    }

    /// An assignment may stand wherever an operand of a comparison may, and takes in all that follows it.
    fn assignment(&mut self) -> Result<Expression> {
        let left = self.concatenation()?;
        if !self.is_printing && self.eat("|") {
            self.expect("getline")?;
            return Ok(Expression::Getline(GetlineSource::Command(Box::new(left)), self.optional_place()?));
        }
        let operator = self.mark().strip_suffix('=').and_then(operator);
        match left {
            Expression::Place(place) if operator.is_some() || self.mark() == "=" => {
                self.advance();
                Ok(Expression::Assign(place, operator, Box::new(self.expression()?)))
            }
            left => Ok(left),
        }
    }

    pub(super) fn concatenation(&mut self) -> Result<Expression> {
        let mut parts = vec![self.sum()?];
        while !self.rest.is_empty() && matches!(self.mark(), "" | "$" | "(" | "!" | "++" | "--") {
            parts.push(self.sum()?);
        }
        Ok(if parts.len() == 1 { parts.remove(0) } else { Expression::Concatenate(parts) })
    }

    fn sum(&mut self) -> Result<Expression> {
        let mut left = self.product()?;
        while let Some(operator @ (Operator::Add | Operator::Subtract)) = operator(self.mark()) {
            self.advance();
            left = Expression::Arithmetic(operator, Box::new([left, self.product()?]));
        }
        Ok(left)
    }

    fn product(&mut self) -> Result<Expression> {
        let mut left = self.unary()?;
        while let Some(operator @ (Operator::Multiply | Operator::Divide | Operator::Remainder)) = operator(self.mark())
        {
            self.advance();
            let mut right = self.unary()?;
            while let Expression::Group(inner) = right {
                right = *inner;
            }
            // gawk may reject this before it runs anything.
            let is_zero = matches!(right, Expression::Constant(AwkValue::Number(0.0)));
            if operator != Operator::Multiply && is_zero {
                return Err(refuse("dividing by a constant zero"));
            }
            left = Expression::Arithmetic(operator, Box::new([left, right]));
        }
        Ok(left)
    }

    fn unary(&mut self) -> Result<Expression> {
        self.stack.check()?;
        if self.eat("!") {
            return Ok(Expression::Not(Box::new(self.unary()?)));
        } else if let sign @ ("-" | "+") = self.mark() {
            self.advance();
            let factor = Expression::number(if sign == "-" { -1.0 } else { 1.0 });
            return Ok(Expression::Arithmetic(Operator::Multiply, Box::new([factor, self.unary()?])));
        }
        let base = match (self.primary()?, self.mark()) {
            (Expression::Place(place), mark @ ("++" | "--")) => {
                self.advance();
                Expression::Increment { place, by: if mark == "++" { 1.0 } else { -1.0 }, gives_old: true }
            }
            (primary, _) => primary,
        };
        if self.eat("^") || self.eat("**") {
            return Ok(Expression::Arithmetic(Operator::Power, Box::new([base, self.unary()?])));
        }
        Ok(base)
    }

    fn primary(&mut self) -> Result<Expression> {
        self.stack.check()?;
        if let Some(place) = self.optional_place()? {
            return Ok(Expression::Place(place));
        }
        let start = self.rest;
        Ok(match self.rest.split_off_first() {
            Some(AwkToken::Number(number)) => Expression::number(*number),
            Some(AwkToken::Text(text)) => Expression::Constant(AwkValue::Text(text.clone())),
            Some(AwkToken::Regex(text)) => {
                self.program.regexes.push(text.clone());
                Expression::Regex(self.program.regexes.len() - 1)
            }
            Some(AwkToken::Name(name) | AwkToken::Call(name)) => self.call(name)?,
            Some(AwkToken::Mark(mark @ ("++" | "--"))) => {
                let place = self.optional_place()?.ok_or_else(|| self.unexpected())?;
                Expression::Increment { place, by: if *mark == "++" { 1.0 } else { -1.0 }, gives_old: false }
            }
            Some(AwkToken::Mark("(")) => {
                let mut list = self.list_until(")")?;
                if list.len() == 1 {
                    return Ok(Expression::Group(Box::new(list.remove(0))));
                }
                self.expect("in")?;
                Expression::In(list, self.variable()?)
            }
            Some(AwkToken::Mark("getline")) => {
                let place = self.optional_place()?;
                Expression::Getline(
                    if self.eat("<") { GetlineSource::File(Box::new(self.sum()?)) } else { GetlineSource::Main },
                    place,
                )
            }
            _ => {
                self.rest = start;
                return Err(self.unexpected());
            }
        })
    }

    fn optional_place(&mut self) -> Result<Option<Place>> {
        if self.eat("$") {
            let number = if matches!(self.mark(), "-" | "+" | "!") { self.unary()? } else { self.primary()? };
            return Ok(Some(Place::Field(Box::new(number))));
        } else if !matches!(self.rest.first(), Some(AwkToken::Name(name)) if Builtin::named(name).is_none()) {
            return Ok(None);
        }
        let variable = self.variable()?;
        Ok(Some(if self.eat("[") {
            Place::Element(variable, self.list_until("]")?)
        } else {
            Place::Variable(variable)
        }))
    }

    /// Takes the arguments of a call of the function `name`.
    fn call(&mut self, name: &str) -> Result<Expression> {
        if name == "length" && self.mark() != "(" {
            return Ok(Expression::Builtin(Builtin::Length, Vec::new()));
        }
        self.expect("(")?;
        let arguments = if self.eat(")") { Vec::new() } else { self.list_until(")")? };
        let Some((builtin, counts)) = Builtin::named(name) else {
            if arguments.iter().any(|argument| matches!(argument, Expression::Regex(_))) {
                return Err(refuse(format!("a regular expression as an argument of `{name}`")));
            }
            self.calls.push((name.to_owned(), arguments.len()));
            return Ok(Expression::Call(name.to_owned(), arguments));
        };
        if !counts.contains(&arguments.len()) {
            return Err(refuse(format!("`{name}` with {} arguments", arguments.len())));
        }
        Ok(Expression::Builtin(builtin, arguments))
    }
}
