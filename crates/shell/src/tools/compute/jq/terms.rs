//! Parsing terms: literals, paths, arrays, objects and calls.

use super::formats::Format;
use super::interrupt::{JqResult, refuse};
use super::number::Number;
use super::parser::{BoundName, JqParser, is_keyword, starts_word};
use super::read::take_escape;
use super::tree::{Filter, Operator, TemplatePiece};
use super::value::Value;
use super::{functions, generators};

impl JqParser<'_> {
    /// Parses a term with the keys and brackets after it.
    pub(super) fn term(&mut self) -> JqResult<Filter> {
        let mut term = self.primary()?;
        loop {
            self.check_size()?;
            term = if self.sees_field() {
                self.expect(".")?;
                term.index(if self.sees("\"") { self.string()? } else { Filter::text(self.word()?) })
            } else if self.eat("[") {
                self.brackets(term)?
            } else {
                return Ok(term);
            };
            if let Filter::Index { is_optional, .. } | Filter::Iterate { is_optional, .. } = &mut term {
                *is_optional = self.eat("?");
            }
        }
    }

    fn sees_field(&mut self) -> bool {
        self.sees(".") && self.rest[1..].starts_with(|next| starts_word(next) || next == '"')
    }

    /// Parses what follows `target[`. A slice is an index whose key is an object, as it is in a path.
    fn brackets(&mut self, target: Filter) -> JqResult<Filter> {
        if self.eat("]") {
            return Ok(Filter::Iterate { target: Box::new(target), is_optional: false });
        }
        let has_start = !self.sees(":");
        let start = if has_start { self.pipeline()? } else { Filter::Literal(Value::Null) };
        let key = if self.eat(":") {
            let end = if has_start && self.sees("]") { Filter::Literal(Value::Null) } else { self.pipeline()? };
            Filter::Object(vec![(Filter::text("start"), start), (Filter::text("end"), end)])
        } else {
            start
        };
        self.expect("]")?;
        Ok(target.index(key))
    }

    fn primary(&mut self) -> JqResult<Filter> {
        self.check_size()?;
        if self.sees_field() {
            Ok(Filter::Identity)
        } else if self.rest.strip_prefix('.').unwrap_or(self.rest).starts_with(|it: char| it.is_ascii_digit()) {
            self.number()
        } else if self.eat("..") {
            self.call("recurse", Vec::new())
        } else if self.eat(".") {
            Ok(Filter::Identity)
        } else if self.sees("\"") || self.sees("@") {
            self.string()
        } else if self.eat("(") {
            self.pipeline_until(")")
        } else if self.eat("[") {
            self.array()
        } else if self.eat("{") {
            self.object()
        } else if self.eat("$") {
            let name = self.name()?;
            self.variable(name)
        } else if self.eat("break") {
            self.expect("$")?;
            let name = self.name()?;
            self.find(BoundName::Label(name))
                .map(Filter::Break)
                .ok_or_else(|| refuse(format!("`break ${name}` outside its label")))
        } else {
            self.named_term()
        }
    }

    fn number(&mut self) -> JqResult<Filter> {
        let is_digit = |it: char| it.is_ascii_digit();
        let mut after = self.rest.trim_start_matches(|it| is_digit(it) || it == '.');
        if let Some(exponent) = after.strip_prefix(['e', 'E']) {
            after = exponent.trim_start_matches(['+', '-']).trim_start_matches(is_digit);
        }
        let number = Number::parse(&self.rest[..self.rest.len() - after.len()]).ok_or_else(|| self.unexpected())?;
        self.rest = after;
        Ok(Filter::Literal(Value::Number(number)))
    }

    fn variable(&self, name: &str) -> JqResult<Filter> {
        match self.find(BoundName::Variable(name)) {
            Some(distance) => Ok(Filter::Variable(distance)),
            None if name == "ENV" => Ok(Filter::Native("env", Vec::new())),
            None => Err(refuse(format!("the undefined variable `${name:.80}`"))),
        }
    }

    fn named_term(&mut self) -> JqResult<Filter> {
        let name = self.word()?;
        if is_keyword(name) {
            return Err(refuse(format!("`{name}` where a term must be (parentheses around it may help)")));
        }
        let mut arguments = Vec::new();
        while self.eat(if arguments.is_empty() { "(" } else { ";" }) {
            arguments.push(self.pipeline()?);
            if self.eat(")") {
                return self.call(name, arguments);
            }
        }
        match name {
            _ if !arguments.is_empty() => Err(self.unexpected()),
            "null" => Ok(Filter::Literal(Value::Null)),
            "true" | "false" => Ok(Filter::Literal(Value::Bool(name == "true"))),
            _ => self.call(name, arguments),
        }
    }

    pub(super) fn call(&self, name: &str, arguments: Vec<Filter>) -> JqResult<Filter> {
        if let Some(distance) = self.find(BoundName::Function(name, arguments.len())) {
            return Ok(Filter::Call(distance, arguments));
        }
        let signature = format!("{name}/{}", arguments.len());
        let mut natives = functions::SIGNATURES.split(' ').chain(generators::SIGNATURES.split(' '));
        let native = natives
            .find(|native| *native == signature)
            .ok_or_else(|| refuse(format!("the function `{signature:.80}`")))?;
        Ok(Filter::Native(&native[..name.len()], arguments))
    }

    fn array(&mut self) -> JqResult<Filter> {
        if self.eat("]") {
            return Ok(Filter::Literal(Vec::new().into()));
        }
        Ok(Filter::Array(Box::new(self.pipeline_until("]")?)))
    }

    fn object(&mut self) -> JqResult<Filter> {
        let mut fields = Vec::new();
        while !self.eat("}") {
            fields.push(self.field()?);
            if !self.sees("}") && !self.eat(",") {
                return Err(refuse(format!("`{:.40}` after a field's value without parentheses", self.rest)));
            }
        }
        Ok(Filter::Object(fields))
    }

    fn field(&mut self) -> JqResult<(Filter, Filter)> {
        if self.eat("$") {
            let name = self.name()?;
            return Ok((Filter::text(name), self.variable(name)?));
        }
        let (key, may_stand_alone) = if self.eat("(") {
            (self.pipeline_until(")")?, false)
        } else if self.sees("\"") {
            (self.string()?, true)
        } else {
            let word = self.word()?;
            (Filter::text(word), !is_keyword(word))
        };
        let value = match &key {
            Filter::Array(_) | Filter::Object(_) => return Err(refuse("a key that is not a string")),
            Filter::Literal(name) if name.kind() != "string" => return Err(refuse("a key that is not a string")),
            Filter::Literal(name) if may_stand_alone && !self.sees(":") => {
                Filter::Identity.index(Filter::Literal(name.clone()))
            }
            _ => {
                self.expect(":")?;
                self.field_value()?
            }
        };
        Ok((key, value))
    }

    /// Without parentheses, a field's value can have only `-` and `|`.
    fn field_value(&mut self) -> JqResult<Filter> {
        let first = if self.eat("-") { Filter::Negate(Box::new(self.term()?)) } else { self.term()? };
        if !self.eat("|") {
            return Ok(first);
        }
        Ok(Filter::Binary(Operator::Pipe, Box::new(first), Box::new(self.field_value()?)))
    }

    /// Parses a string, a format such as `@csv`, or a format and then a string.
    pub(super) fn string(&mut self) -> JqResult<Filter> {
        let format = if self.eat("@") { Format::named(self.word()?)? } else { Format::Text };
        if !self.eat("\"") {
            return Ok(Filter::Format(format));
        }
        let mut pieces = Vec::new();
        let mut text = String::new();
        loop {
            let end = self.rest.find(['"', '\\']).ok_or_else(|| refuse("a string without its end"))?;
            let (plain, after) = self.rest.split_at(end);
            text.push_str(plain);
            self.rest = &after[1..];
            if after.starts_with('"') {
                break;
            } else if after.starts_with("\\(") {
                self.expect("(")?;
                pieces.push(TemplatePiece::Text(std::mem::take(&mut text)));
                pieces.push(TemplatePiece::Filter(self.pipeline_until(")")?));
            } else {
                text.push(take_escape(&mut self.rest)?);
            }
        }
        if pieces.is_empty() {
            return Ok(Filter::text(&text));
        }
        pieces.push(TemplatePiece::Text(text));
        Ok(Filter::Template(pieces, format))
    }
}
