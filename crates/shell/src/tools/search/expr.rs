//! `expr`.

use std::cmp::Ordering;

use bstr::{BString, ByteSlice};

use crate::command::Command;
use crate::interpreter::Shell;
use crate::options::{Args, Syntax};
use crate::regex::{Dialect, Regex};
use crate::stop::{Result, Stop, failed, unsupported};

pub(super) static COMMANDS: &[Command] = &[Command { name: "expr", syntax: Syntax::Own, options: "", run: expr }];

/// The operators between two values, from those that bind most loosely to those that bind most tightly.
const LEVELS: [&[&str]; 6] =
    [&["|"], &["&"], &["<", "<=", "=", "==", "!=", ">=", ">"], &["+", "-"], &["*", "/", "%"], &[":"]];
const MAX_DEPTH: usize = 100;
const INVALID: u8 = 2;

fn expr(shell: &mut Shell, args: &Args) -> Result<u8> {
    let words = match &args.operands[..] {
        [only] if only.starts_with(b"--") && only.len() > 2 => return Err(args.refuse(only)),
        [first, rest @ ..] if first == "--" => rest,
        all => all,
    };
    if words.is_empty() {
        return Err(failed(INVALID, "missing operand\nTry 'expr --help' for more information."));
    }
    let mut parser = ExprParser { words, next: 0, depth: 0 };
    let value = parser.operation(0, true)?;
    if let Some(extra) = words.get(parser.next) {
        return Err(syntax_error(format!("unexpected argument ‘{extra}’")));
    }
    shell.print_line(&value);
    Ok(u8::from(is_null(&value)))
}

/// Evaluates as it parses. Where `counts` is false the value is not needed, and working it out cannot fail.
struct ExprParser<'a> {
    words: &'a [BString],
    next: usize,
    depth: usize,
}

impl ExprParser<'_> {
    fn operation(&mut self, level: usize, counts: bool) -> Result<BString> {
        let Some(operators) = LEVELS.get(level) else { return self.operand(counts) };
        let mut left = self.operation(level + 1, counts)?;
        while let Some(&operator) =
            operators.iter().find(|it| self.words.get(self.next).is_some_and(|word| word == *it))
        {
            self.next += 1;
            let is_settled = (operator == "|" && !is_null(&left)) || (operator == "&" && is_null(&left));
            let right = self.operation(level + 1, counts && !is_settled)?;
            if counts {
                left = apply(left, operator, right)?;
            }
        }
        Ok(left)
    }

    fn take(&mut self) -> Result<BString> {
        let missing = || syntax_error(format!("missing argument after ‘{}’", self.words[self.next - 1]));
        let word = self.words.get(self.next).ok_or_else(missing)?.clone();
        self.next += 1;
        Ok(word)
    }

    fn operand(&mut self, counts: bool) -> Result<BString> {
        self.depth += 1;
        if self.depth > MAX_DEPTH {
            return Err(unsupported("`expr` nested so deeply"));
        }
        let word = self.take()?;
        let value = match word.as_bytes() {
            b"+" => self.take()?,
            b"(" => self.bracketed(counts)?,
            b")" => return Err(syntax_error("unexpected ')'".to_owned())),
            b"length" => text(characters(&self.operand(counts)?)?.len()),
            b"match" => match (self.operand(counts)?, self.operand(counts)?) {
                (subject, pattern) if counts => matched(&subject, &pattern)?,
                (subject, _) => subject,
            },
            b"index" => {
                let (subject, wanted) = (characters(&self.operand(counts)?)?, characters(&self.operand(counts)?)?);
                text(subject.iter().position(|it| wanted.contains(it)).map_or(0, |index| index + 1))
            }
            b"substr" => substring(&self.operand(counts)?, &self.operand(counts)?, &self.operand(counts)?)?,
            _ => word,
        };
        self.depth -= 1;
        Ok(value)
    }

    fn bracketed(&mut self, counts: bool) -> Result<BString> {
        let value = self.operation(0, counts)?;
        match self.words.get(self.next) {
            Some(word) if word == ")" => self.next += 1,
            Some(word) => return Err(syntax_error(format!("expecting ')' instead of ‘{word}’"))),
            None => return Err(syntax_error(format!("expecting ')' after ‘{}’", self.words[self.next - 1]))),
        }
        Ok(value)
    }
}

fn apply(left: BString, operator: &str, right: BString) -> Result<BString> {
    let holds: fn(Ordering) -> bool = match operator {
        "|" => return Ok([left, right].into_iter().find(|value| !is_null(value)).unwrap_or_else(|| text(0))),
        "&" => return Ok(if is_null(&left) || is_null(&right) { text(0) } else { left }),
        ":" => return matched(&left, &right),
        "<" => Ordering::is_lt,
        "<=" => Ordering::is_le,
        "=" | "==" => Ordering::is_eq,
        "!=" => Ordering::is_ne,
        ">=" => Ordering::is_ge,
        ">" => Ordering::is_gt,
        _ => return calculate(&left, operator, &right),
    };
    let order = match (integer(&left)?, integer(&right)?) {
        (Some(left), Some(right)) => left.cmp(&right),
        _ => left.cmp(&right),
    };
    Ok(text(u8::from(holds(order))))
}

fn calculate(left: &[u8], operator: &str, right: &[u8]) -> Result<BString> {
    let (Some(left), Some(right)) = (integer(left)?, integer(right)?) else {
        return Err(failed(INVALID, "non-integer argument"));
    };
    let result = match operator {
        "+" => left.checked_add(right),
        "-" => left.checked_sub(right),
        "*" => left.checked_mul(right),
        _ if right == 0 => return Err(failed(INVALID, "division by zero")),
        "/" => left.checked_div(right),
        _ => left.checked_rem(right),
    };
    result.map(text).ok_or_else(too_large)
}

/// What the first group of `pattern` matches at the start of `subject`, or without a group how many characters do.
fn matched(subject: &[u8], pattern: &[u8]) -> Result<BString> {
    let regex = Regex::new(pattern, Dialect::Basic)?;
    let captures = regex.captures_at(subject, 0)?.filter(|all| all[0].as_ref().is_some_and(|whole| whole.start == 0));
    let wanted = captures.and_then(|mut all| all.swap_remove(regex.groups().min(1)));
    let part = &subject[wanted.unwrap_or_default()];
    Ok(if regex.groups() > 0 { part.into() } else { text(characters(part)?.len()) })
}

fn substring(subject: &[u8], position: &[u8], length: &[u8]) -> Result<BString> {
    let size = |number: i128| usize::try_from(number.max(0)).unwrap_or(usize::MAX);
    let (Some(position @ 1..), Some(length)) = (integer(position)?, integer(length)?) else { return Ok("".into()) };
    Ok(characters(subject)?.into_iter().skip(size(position - 1)).take(size(length)).collect::<String>().into())
}

fn characters(value: &[u8]) -> Result<Vec<char>> {
    Ok(value.to_str().map_err(|_| unsupported("`expr` on text that is not UTF-8"))?.chars().collect())
}

fn integer(value: &[u8]) -> Result<Option<i128>> {
    let digits = value.strip_prefix(b"-").unwrap_or(value);
    if digits.is_empty() || !digits.iter().all(u8::is_ascii_digit) {
        return Ok(None);
    }
    value.to_str_lossy().parse().map(Some).map_err(|_| too_large())
}

/// Whether it is empty or zero.
fn is_null(value: &[u8]) -> bool {
    value.is_empty() || matches!(integer(value), Ok(Some(0)))
}

fn text(number: impl ToString) -> BString {
    number.to_string().into()
}

fn too_large() -> Stop {
    unsupported("`expr` on a number of more than 38 digits")
}

fn syntax_error(what: String) -> Stop {
    failed(INVALID, format!("syntax error: {what}"))
}
