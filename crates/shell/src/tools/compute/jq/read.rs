//! Reading JSON. A library was turned down, since none says how a number was written unless all its users pay for it.

use std::rc::Rc;

use super::interrupt::{Interrupt, JqResult, refuse};
use super::number::Number;
use super::value::{ObjectFields, Value, check_depth};

const SPACE: [char; 4] = [' ', '\t', '\r', '\n'];

/// Reads the values in a text, one after another.
pub(super) struct Reader<'a> {
    pub(super) rest: &'a str,
}

/// jq would replace what is not UTF-8, and so lose it.
pub(super) fn utf8(bytes: &[u8]) -> JqResult<&str> {
    str::from_utf8(bytes).map_err(|_| refuse("text that is not UTF-8"))
}

pub(super) fn without_byte_order_mark(text: &str) -> &str {
    text.strip_prefix('\u{feff}').unwrap_or(text)
}

pub(super) fn all_values(text: &str) -> JqResult<Vec<Value>> {
    let mut reader = Reader { rest: without_byte_order_mark(text) };
    std::iter::from_fn(|| reader.next_value().transpose()).collect()
}

pub(super) fn only_value(text: &str) -> JqResult<Value> {
    let values = <[Value; 1]>::try_from(all_values(text)?);
    values.map(|[value]| value).map_err(|_| Interrupt::Failure("expected exactly one JSON value".to_owned()))
}

/// Takes what follows a backslash in a string.
pub(super) fn take_escape(rest: &mut &str) -> JqResult<char> {
    let mut characters = rest.chars();
    let letter = characters.next();
    *rest = characters.as_str();
    Ok(match letter {
        Some(same @ ('"' | '\\' | '/')) => same,
        Some('b') => '\x08',
        Some('f') => '\x0c',
        Some('n') => '\n',
        Some('r') => '\r',
        Some('t') => '\t',
        Some('u') => {
            let mut units = vec![take_code_unit(rest)?];
            let starts_pair = (0xd800..0xdc00).contains(&units[0]);
            if starts_pair && let Some(after) = rest.strip_prefix("\\u") {
                *rest = after;
                units.push(take_code_unit(rest)?);
            }
            let character = char::decode_utf16(units).next().and_then(Result::ok);
            character.ok_or_else(|| refuse("half of a surrogate pair"))?
        }
        _ => return Err(Interrupt::Failure("invalid escape in a string".to_owned())),
    })
}

fn take_code_unit(rest: &mut &str) -> JqResult<u16> {
    let digits = rest.get(..4).filter(|digits| !digits.starts_with('+'));
    let unit = digits
        .and_then(|digits| u16::from_str_radix(digits, 16).ok())
        .ok_or_else(|| Interrupt::Failure("invalid \\uXXXX escape in a string".to_owned()))?;
    *rest = &rest[4..];
    Ok(unit)
}

impl Reader<'_> {
    pub(super) fn next_value(&mut self) -> JqResult<Option<Value>> {
        self.rest = self.rest.trim_start_matches(SPACE);
        if self.rest.is_empty() {
            return Ok(None);
        }
        let is_word = !self.rest.starts_with(['"', '[', '{']);
        let value = self.value(0)?;
        // jq sees where a word ends only with the next character, and drops the word if that is a mistake.
        if is_word && self.rest.starts_with([',', ':', ']', '}']) {
            return Err(self.expected("a value"));
        }
        if is_word && self.rest.starts_with(['"', '[', '{']) {
            return Err(refuse("two values with no space between them"));
        }
        Ok(Some(value))
    }

    fn expected(&self, what: &str) -> Interrupt {
        let found = self.rest.lines().next().map_or("the end".to_owned(), |line| format!("`{line:.30}`"));
        Interrupt::Failure(format!("expected {what} at {found}"))
    }

    fn eat(&mut self, mark: char) -> bool {
        self.rest = self.rest.trim_start_matches(SPACE);
        let Some(after) = self.rest.strip_prefix(mark) else { return false };
        self.rest = after;
        true
    }

    fn expect(&mut self, mark: char) -> JqResult {
        if self.eat(mark) { Ok(()) } else { Err(self.expected(&format!("`{mark}`"))) }
    }

    fn value(&mut self, depth: usize) -> JqResult<Value> {
        check_depth(depth)?;
        if self.eat('"') {
            Ok(self.string()?.into())
        } else if self.eat('[') {
            self.array(depth)
        } else if self.eat('{') {
            // jq counts an object and its key as a level each.
            self.object(depth + 1)
        } else {
            self.word()
        }
    }

    fn array(&mut self, depth: usize) -> JqResult<Value> {
        let mut elements = Vec::new();
        while !self.eat(']') {
            if !elements.is_empty() {
                self.expect(',')?;
            }
            elements.push(self.value(depth + 1)?);
        }
        Ok(elements.into())
    }

    fn object(&mut self, depth: usize) -> JqResult<Value> {
        let mut fields = ObjectFields::default();
        while !self.eat('}') {
            if !fields.is_empty() {
                self.expect(',')?;
            }
            self.expect('"')?;
            let key = self.string()?;
            self.expect(':')?;
            fields.insert(key.into(), self.value(depth + 1)?);
        }
        Ok(Value::Object(Rc::new(fields)))
    }

    fn string(&mut self) -> JqResult<String> {
        let mut text = String::new();
        loop {
            let end = self.rest.find(['"', '\\']).ok_or_else(|| self.expected("a whole string"))?;
            let (plain, after) = self.rest.split_at(end);
            if plain.contains(['\0', '\x1f']) {
                return Err(refuse("a control character in a string"));
            } else if plain.bytes().any(|byte| byte < b' ') {
                return Err(self.expected("control characters to be escaped"));
            }
            text.push_str(plain);
            self.rest = &after[1..];
            if after.starts_with('"') {
                return Ok(text);
            }
            text.push(take_escape(&mut self.rest)?);
        }
    }

    fn word(&mut self) -> JqResult<Value> {
        let end = self.rest.find(|it| SPACE.contains(&it) || "[]{},:\"".contains(it)).unwrap_or(self.rest.len());
        let (word, after) = self.rest.split_at(end);
        let is_taken_by_some_jq = word.parse::<f64>().is_ok() || word.contains(char::is_control);
        let value = match (word, Number::parse(word)) {
            ("null", _) => Value::Null,
            ("true", _) => Value::Bool(true),
            ("false", _) => Value::Bool(false),
            (_, Some(number)) => Value::Number(number),
            _ if is_taken_by_some_jq => return Err(refuse(format!("{word:.30?} as JSON"))),
            _ => return Err(self.expected("a value")),
        };
        self.rest = after;
        Ok(value)
    }
}
