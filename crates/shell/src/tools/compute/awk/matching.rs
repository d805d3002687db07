//! Regular expressions, and the functions that use them.

use std::ops::Range;
use std::rc::Rc;

use super::array::Key;
use super::errors::refuse;
use super::evaluate::ResolvedPlace;
use super::machine::Machine;
use super::separator::Separator;
use super::tree::{Expression, FS, RLENGTH, RSTART, SUBSEP};
use super::value::{AwkText, AwkValue, characters};
use crate::regex::{Dialect, Regex};
use crate::stop::Result;

/// How many regular expressions that were made of strings are kept.
const KEPT_REGEXES: usize = 1000;

/// Up to `most` matches, one after another. An empty match right after another does not count.
fn matches(regex: &Regex, text: &[u8], most: usize) -> Result<Vec<Range<usize>>> {
    let mut all: Vec<Range<usize>> = Vec::new();
    let mut start = 0;
    while all.len() < most
        && start <= text.len()
        && let Some(found) = regex.find_at(text, start)?
    {
        if found.is_empty() && text.get(found.end).is_some_and(|byte| !byte.is_ascii()) && most > 1 {
            return Err(refuse("replacing an empty match before a character that is not ASCII"));
        }
        start = found.end + usize::from(found.is_empty());
        if all.last().is_none_or(|last| last.end != found.end) {
            all.push(found);
        }
    }
    Ok(all)
}

/// `text`, with what `replace` adds in the place of each of `matches`.
fn replaced(
    text: &[u8],
    matches: &[Range<usize>],
    mut replace: impl FnMut(&Range<usize>, &mut Vec<u8>) -> Result<()>,
) -> Result<AwkValue> {
    let mut output = Vec::new();
    let mut position = 0;
    for found in matches {
        output.extend_from_slice(&text[position..found.start]);
        replace(found, &mut output)?;
        position = found.end;
    }
    output.extend_from_slice(&text[position..]);
    Ok(AwkValue::text(output))
}

/// Adds the replacement of `sub` or `gsub` for the text `matched`.
fn expand(mut replacement: &[u8], matched: &[u8], output: &mut Vec<u8>) {
    while !replacement.is_empty() {
        let (length, text): (usize, &[u8]) = match replacement {
            [b'\\', b'\\', b'\\', b'&' | b'\\', ..] => (4, &replacement[2..4]),
            [b'\\', b'\\', b'&', ..] => (2, b"\\"),
            [b'\\', b'&', ..] => (2, b"&"),
            [b'&', ..] => (1, matched),
            _ => (1, &replacement[..1]),
        };
        output.extend_from_slice(text);
        replacement = &replacement[length..];
    }
}

impl Machine<'_> {
    pub(super) fn compile_literals(&mut self) -> Result<()> {
        for pattern in &self.program.regexes {
            let regex = self.compile(pattern, false)?;
            self.literals.push(regex);
        }
        Ok(())
    }

    fn compile(&mut self, mut pattern: &[u8], ignores_case: bool) -> Result<Rc<Regex>> {
        let mut plain = Vec::new();
        while !pattern.is_empty() {
            let length = match pattern {
                [b'\\', needless, ..] if b"\"#&:=,;@%!~_ ".contains(needless) => {
                    let needless = char::from(*needless);
                    self.warn_once(format!("regexp escape sequence `\\{needless}' is not a known regexp operator"));
                    pattern = &pattern[1..];
                    1
                }
                [b'\\', _, ..] => 2,
                _ => 1,
            };
            plain.extend_from_slice(&pattern[..length]);
            pattern = &pattern[length..];
        }
        let compile = if ignores_case { Regex::new_ignoring_case } else { Regex::new };
        compile(&plain, Dialect::Awk).map(Rc::new)
    }

    pub(super) fn regex_of(&mut self, pattern: AwkText) -> Result<Rc<Regex>> {
        let key = (pattern, self.ignores_case);
        if let Some(regex) = self.regexes.get(&key) {
            return Ok(regex.clone());
        } else if self.regexes.len() == KEPT_REGEXES {
            self.regexes.clear();
        }
        let regex = self.compile(&key.0, key.1)?;
        self.regexes.insert(key, regex.clone());
        Ok(regex)
    }

    /// What an expression means where a regular expression is expected.
    pub(super) fn regex(&mut self, expression: &Expression) -> Result<Rc<Regex>> {
        let pattern = match expression {
            Expression::Regex(number) if !self.ignores_case => return Ok(self.literals[*number].clone()),
            Expression::Regex(number) => self.program.regexes[*number].clone(),
            Expression::Group(inner) if matches!(**inner, Expression::Regex(_)) => {
                return Err(refuse("a regular expression in parentheses"));
            }
            _ => self.evaluate_text(expression)?,
        };
        self.regex_of(pattern)
    }

    /// Does `sub` or `gsub`, on at most `most` matches.
    pub(super) fn substitute(&mut self, arguments: &[Expression], most: usize) -> Result<AwkValue> {
        let regex = self.regex(&arguments[0])?;
        let replacement = self.evaluate_text(&arguments[1])?;
        let target = match arguments.get(2) {
            Some(Expression::Place(place)) => self.locate(place)?,
            Some(_) => return Err(refuse("`sub` or `gsub` on what cannot be assigned to")),
            None => ResolvedPlace::Field(0),
        };
        if let ResolvedPlace::Field(number @ 1..) = target {
            self.extend_fields(number)?;
        }
        let value = self.load(&target)?;
        let text = self.text(&value)?;
        let matches = matches(&regex, &text, most)?;
        if !matches.is_empty() {
            let value = replaced(&text, &matches, |found, output| {
                expand(&replacement, &text[found.clone()], output);
                Ok(())
            })?;
            self.store(target, value)?;
        }
        Ok(AwkValue::count(matches.len()))
    }

    pub(super) fn gensub(&mut self, arguments: &[Expression]) -> Result<AwkValue> {
        let regex = self.regex(&arguments[0])?;
        let replacement = self.evaluate_text(&arguments[1])?;
        let which = self.evaluate(&arguments[2])?;
        let text = self.evaluate_text(arguments.get(3).unwrap_or(&Expression::record()))?;
        let is_global = matches!(self.text(&which)?.first(), Some(b'g' | b'G'));
        let number = which.number() as usize;
        let mut matches = matches(&regex, &text, if is_global { usize::MAX } else { number })?;
        if !is_global {
            if number == 0
                || (number > 1 && regex.is_match(b"")?)
                || (number > 1 && matches.iter().any(Range::is_empty))
            {
                return Err(refuse("this third argument of `gensub`"));
            }
            matches.drain(..matches.len().min(number - 1));
        }
        replaced(&text, &matches, |found, output| {
            let mut rest = &*replacement;
            while let Some(&byte) = rest.split_off_first() {
                let escaped = if byte == b'\\' { rest.split_off_first() } else { None };
                match (byte, escaped) {
                    (b'&', _) | (_, Some(b'0')) => output.extend_from_slice(&text[found.clone()]),
                    (_, Some(digit @ b'1'..=b'9')) => {
                        let groups = regex.captures_at(&text, found.start)?.unwrap_or_default();
                        let group = groups.get(usize::from(digit - b'0')).cloned().flatten();
                        output.extend_from_slice(&text[group.unwrap_or_default()]);
                    }
                    (_, Some(plain)) => output.push(*plain),
                    (b'\\', None) => return Err(refuse("a backslash at the end of a replacement of `gensub`")),
                    _ => output.push(byte),
                }
            }
            Ok(())
        })
    }

    /// Does `match`.
    pub(super) fn find_match(&mut self, arguments: &[Expression]) -> Result<AwkValue> {
        let text = self.evaluate_text(&arguments[0])?;
        let regex = self.regex(&arguments[1])?;
        let start_and_length = |found: Range<usize>| -> Result<[AwkValue; 2]> {
            let start = characters(&text[..found.start])?.chars().count() + 1;
            characters(&text[found.end..])?;
            Ok([start, characters(&text[found])?.chars().count()].map(AwkValue::count))
        };
        if let Some(array) = arguments.get(2) {
            let array = self.array_argument(array)?;
            let mut array = array.borrow_mut();
            array.fill([]);
            let separator = self.special_text(SUBSEP)?;
            for (number, group) in (0..).zip(regex.captures_at(&text, 0)?.unwrap_or_default()) {
                let Some(group) = group else { continue };
                *array.element(Key::Integer(number)) = AwkValue::input(&text[group.clone()]);
                for (name, value) in ["start", "length"].into_iter().zip(start_and_length(group)?) {
                    let key = bstr::join(&separator, [number.to_string().as_str(), name]);
                    *array.element(Key::of(key.into())) = value;
                }
            }
        }
        let [start, length] = match regex.find_at(&text, 0)? {
            Some(found) => start_and_length(found)?,
            None => [0.0, -1.0].map(AwkValue::Number),
        };
        self.set_special(RSTART, start.clone());
        self.set_special(RLENGTH, length);
        Ok(start)
    }

    pub(super) fn split(&mut self, arguments: &[Expression]) -> Result<AwkValue> {
        let text = self.evaluate_text(&arguments[0])?;
        let array = self.array_argument(&arguments[1])?;
        let separator = match arguments.get(2) {
            None => self.separator(self.special_text(FS)?)?,
            Some(Expression::Regex(number)) if self.program.regexes[*number].is_empty() => Separator::Nothing,
            Some(regex @ Expression::Regex(_)) => Separator::Regex(self.regex(regex)?),
            Some(separator) => {
                let separator = self.evaluate_text(separator)?;
                self.separator(separator)?
            }
        };
        array.borrow_mut().fill(separator.split(&text)?);
        Ok(AwkValue::count(array.borrow().len()))
    }
}
