//! Integer arithmetic, as in `$((...))`. An expression is worked out while it is read.

use bstr::{BString, ByteSlice};

use super::{Key, Shell};
use crate::bytes::{eat, take_while};
use crate::stop::{Result, Stop, past_limit, unsupported};
use crate::syntax::Word;

/// How deep parentheses, and variables that hold expressions, may nest.
const MAX_DEPTH: usize = 100;
/// The binary operators, each longer one before those that it starts with, and how tightly each binds.
const BINARY: [(&str, u8); 19] = [
    ("||", 1),
    ("&&", 2),
    ("|", 3),
    ("^", 4),
    ("&", 5),
    ("==", 6),
    ("!=", 6),
    ("<<", 8),
    (">>", 8),
    ("<=", 7),
    (">=", 7),
    ("<", 7),
    (">", 7),
    ("+", 9),
    ("-", 9),
    ("**", 11),
    ("*", 10),
    ("/", 10),
    ("%", 10),
];
const ASSIGNING: [&str; 11] = ["=", "+=", "-=", "*=", "/=", "%=", "<<=", ">>=", "&=", "^=", "|="];

impl Shell {
    pub(crate) fn evaluate_word(&mut self, word: &Word) -> Result<i64> {
        let text = self.expand_text(word)?;
        self.evaluate(&text)
    }

    /// Works out an expression whose `$` forms have been expanded. An empty one is 0.
    pub(crate) fn evaluate(&mut self, text: &[u8]) -> Result<i64> {
        Evaluator { shell: self, text, rest: text, depth: 0, is_skipping: false }.whole()
    }
}

struct Evaluator<'a> {
    shell: &'a mut Shell,
    text: &'a [u8],
    rest: &'a [u8],
    depth: usize,
    /// Whether this is the side of `&&`, `||` or `?:` that is only read, and has no effect.
    is_skipping: bool,
}

/// A variable, or one of its elements.
struct NamedVariable<'a> {
    name: String,
    subscript: Option<&'a [u8]>,
}

impl<'a> Evaluator<'a> {
    fn whole(mut self) -> Result<i64> {
        if self.rest.trim_ascii().is_empty() {
            return Ok(0);
        }
        let value = self.sequence()?;
        if self.rest.trim_ascii().is_empty() { Ok(value) } else { Err(self.mistake("syntax error in expression")) }
    }

    fn mistake(&self, what: &str) -> Stop {
        self.shell.mistake(format!("{:.80}: {what}", self.text.trim_ascii().to_str_lossy()))
    }

    fn sees(&mut self, sign: &str) -> bool {
        self.rest = self.rest.trim_ascii_start();
        self.rest.starts_with(sign.as_bytes())
    }

    fn eat(&mut self, sign: &str) -> bool {
        self.sees(sign) && eat(&mut self.rest, sign)
    }

    fn nested(&mut self, skips: bool, read: impl FnOnce(&mut Self) -> Result<i64>) -> Result<i64> {
        if self.depth == MAX_DEPTH {
            return Err(past_limit(format!("an arithmetic expression nests more than {MAX_DEPTH} deep")));
        }
        let was_skipping = self.is_skipping;
        self.is_skipping |= skips;
        self.depth += 1;
        let value = read(self);
        self.depth -= 1;
        self.is_skipping = was_skipping;
        value
    }

    fn sequence(&mut self) -> Result<i64> {
        let mut value = self.assignment()?;
        while self.eat(",") {
            value = self.assignment()?;
        }
        Ok(value)
    }

    fn assignment(&mut self) -> Result<i64> {
        let start = self.rest;
        if let Some(place) = self.place()?
            && !self.sees("==")
            && let Some(sign) = ASSIGNING.into_iter().find(|sign| self.eat(sign))
        {
            let operator = &sign[..sign.len() - 1];
            let key = self.key(&place)?;
            let old = if operator.is_empty() { 0 } else { self.load(&place, key.as_ref())? };
            let right = self.nested(false, Self::assignment)?;
            let value = if operator.is_empty() { right } else { self.apply(old, operator, right)? };
            return self.store(&place, key, value);
        }
        self.rest = start;
        let condition = self.binary(1)?;
        if !self.eat("?") {
            return Ok(condition);
        }
        let if_true = self.nested(condition == 0, Self::sequence)?;
        if !self.eat(":") {
            return Err(self.mistake("`:' expected for conditional expression"));
        }
        let if_false = self.nested(condition != 0, Self::assignment)?;
        Ok(if condition != 0 { if_true } else { if_false })
    }

    /// Operands that are joined by operators which bind at least as tightly as `weakest`.
    fn binary(&mut self, weakest: u8) -> Result<i64> {
        let mut left = self.unary()?;
        while let Some((operator, strength)) = BINARY.into_iter().find(|(operator, _)| self.sees(operator)) {
            if strength < weakest {
                break;
            }
            self.eat(operator);
            let is_decided = (operator == "&&" && left == 0) || (operator == "||" && left != 0);
            let right_weakest = if operator == "**" { strength } else { strength + 1 };
            let right = self.nested(is_decided, |it| it.binary(right_weakest))?;
            left = self.apply(left, operator, right)?;
        }
        Ok(left)
    }

    fn apply(&self, left: i64, operator: &str, right: i64) -> Result<i64> {
        Ok(match operator {
            _ if self.is_skipping => 0,
            "/" | "%" if right == 0 => return Err(self.mistake("division by 0")),
            "**" => left.wrapping_pow(u32::try_from(right).map_err(|_| self.mistake("exponent out of range"))?),
            "/" => left.wrapping_div(right),
            "%" => left.wrapping_rem(right),
            "*" => left.wrapping_mul(right),
            "+" => left.wrapping_add(right),
            "-" => left.wrapping_sub(right),
            "<<" => left.wrapping_shl(right as u32),
            ">>" => left.wrapping_shr(right as u32),
            "&" => left & right,
            "^" => left ^ right,
            "|" => left | right,
            "<" => i64::from(left < right),
            ">" => i64::from(left > right),
            "<=" => i64::from(left <= right),
            ">=" => i64::from(left >= right),
            "==" => i64::from(left == right),
            "!=" => i64::from(left != right),
            "&&" => i64::from(left != 0 && right != 0),
            _ => i64::from(left != 0 || right != 0),
        })
    }

    fn unary(&mut self) -> Result<i64> {
        let start = self.rest;
        if let Some(step) = self.step()
            && let Some(place) = self.place()?
        {
            let key = self.key(&place)?;
            let old = self.load(&place, key.as_ref())?;
            return self.store(&place, key, old.wrapping_add(step));
        }
        self.rest = start;
        let Some(sign) = ["-", "+", "!", "~"].into_iter().find(|sign| self.eat(sign)) else { return self.operand() };
        let value = self.nested(false, Self::unary)?;
        Ok(match sign {
            "-" => value.wrapping_neg(),
            "!" => i64::from(value == 0),
            "~" => !value,
            _ => value,
        })
    }

    /// Takes `++` or `--`, and gives what it adds.
    fn step(&mut self) -> Option<i64> {
        [("++", 1), ("--", -1)].into_iter().find(|(sign, _)| self.eat(sign)).map(|(_, step)| step)
    }

    fn operand(&mut self) -> Result<i64> {
        if self.eat("(") {
            let value = self.nested(false, Self::sequence)?;
            return if self.eat(")") { Ok(value) } else { Err(self.mistake("missing `)'")) };
        }
        let Some(place) = self.place()? else { return self.number() };
        let key = self.key(&place)?;
        let value = self.load(&place, key.as_ref())?;
        if let Some(step) = self.step() {
            self.store(&place, key, value.wrapping_add(step))?;
        }
        Ok(value)
    }

    fn number(&mut self) -> Result<i64> {
        let written = take_while(&mut self.rest, |byte| byte.is_ascii_alphanumeric() || b"#_@".contains(&byte));
        let (base, digits) = match written {
            [] => return Err(self.mistake("syntax error: operand expected")),
            [b'0', b'x' | b'X', digits @ ..] => (Some(16), digits),
            [b'0', digits @ ..] if !digits.is_empty() => (Some(8), digits),
            _ => match written.split_once_str("#") {
                Some((base, digits)) => (base.to_str_lossy().parse().ok(), digits),
                None => (Some(10), written),
            },
        };
        let base = base
            .filter(|base| (2..=36).contains(base) && !digits.is_empty())
            .ok_or_else(|| self.mistake("invalid arithmetic base"))?;
        let mut value = 0_i64;
        for digit in digits {
            let digit = char::from(*digit).to_digit(base).ok_or_else(|| self.mistake("value too great for base"))?;
            value = value.wrapping_mul(base.into()).wrapping_add(digit.into());
        }
        Ok(value)
    }

    /// Takes a variable's name and its subscript, if they come next.
    fn place(&mut self) -> Result<Option<NamedVariable<'a>>> {
        self.rest = self.rest.trim_ascii_start();
        if !self.rest.first().is_some_and(|first| first.is_ascii_alphabetic() || *first == b'_') {
            return Ok(None);
        }
        let name =
            take_while(&mut self.rest, |byte| byte.is_ascii_alphanumeric() || byte == b'_').to_str_lossy().into_owned();
        let Some(inside) = self.rest.strip_prefix(b"[") else {
            return Ok(Some(NamedVariable { name, subscript: None }));
        };
        let end = inside.find_byte(b']').ok_or_else(|| self.mistake("bad array subscript"))?;
        let subscript = &inside[..end];
        // Bash would expand such a subscript once more, in ways that differ between its versions.
        if subscript.find_byteset("[$`'\"\\").is_some() {
            return Err(unsupported(format!("the subscript `{:.80}` in arithmetic", subscript.to_str_lossy())));
        }
        self.rest = &inside[end + 1..];
        Ok(Some(NamedVariable { name, subscript: Some(subscript) }))
    }

    fn key(&mut self, place: &NamedVariable<'_>) -> Result<Option<Key>> {
        match place.subscript {
            Some(subscript) if !self.is_skipping => self.shell.key(&place.name, subscript).map(Some),
            _ => Ok(None),
        }
    }

    /// A variable's value, which is an expression itself.
    fn load(&mut self, place: &NamedVariable<'_>, key: Option<&Key>) -> Result<i64> {
        if self.is_skipping {
            return Ok(0);
        }
        let variable = self.shell.variable(&place.name)?;
        let text: Option<BString> = key.map_or(variable.value.text(), |key| variable.value.get(key)).cloned();
        let is_unbound = text.is_none() && (key.is_none() || matches!(variable.value, super::VariableValue::Unset));
        if is_unbound && self.shell.state.settings.nounset {
            return Err(self.shell.fail_expansion(format!("{}: unbound variable", place.name)));
        }
        drop(variable);
        let text = text.unwrap_or_default();
        self.nested(false, |outer| {
            Evaluator { shell: outer.shell, text: &text, rest: &text, depth: outer.depth, is_skipping: false }.whole()
        })
    }

    fn store(&mut self, place: &NamedVariable<'_>, key: Option<Key>, value: i64) -> Result<i64> {
        if !self.is_skipping {
            self.shell.set_element(&place.name, key, false, value.to_string().into())?;
        }
        Ok(value)
    }
}
