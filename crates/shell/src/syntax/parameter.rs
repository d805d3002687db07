//! `$name` and `${...}`.

use bstr::ByteSlice;

use super::cursor::{Parser, name_length};
use super::words::WordContext;
use super::{End, MatchPlace, Operator, Parameter, Subscript, Word};
use crate::stop::{Result, Stop, unsupported};

/// The parameters whose name is a sign.
const SIGNS: &[u8] = b"@*#?$!-";
const TO_THE_BRACE: WordContext = WordContext::Operand { end: b'}' };

impl Parser<'_> {
    /// Takes what follows a `$`. `None` if that `$` is only text.
    pub(super) fn parameter(&mut self, is_quoted: bool) -> Result<Option<Parameter>> {
        if self.eat("{") {
            return self.in_braces(is_quoted).map(Some);
        }
        let is_digit = self.peek().is_some_and(|byte| byte.is_ascii_digit());
        let name = if is_digit { self.take(1).to_str_lossy().into_owned() } else { self.parameter_name() };
        if self.sees("\\\n") && name_length(&self.rest()[2..]) > 0 {
            return Err(unsupported("a variable's name that goes on in the next line"));
        }
        let parameter =
            Parameter { name, subscript: None, operator: Operator::Value, has_braces: false, is_indirect: false };
        Ok(Some(parameter).filter(|parameter| !parameter.name.is_empty()))
    }

    fn parameter_name(&mut self) -> String {
        let length = match self.peek() {
            Some(sign) if SIGNS.contains(&sign) => 1,
            Some(b'0'..=b'9') => self.rest().iter().take_while(|byte| byte.is_ascii_digit()).count(),
            _ => name_length(self.rest()),
        };
        self.take(length).to_str_lossy().into_owned()
    }

    fn in_braces(&mut self, is_quoted: bool) -> Result<Parameter> {
        let written = self.rest();
        let wants_length = !self.sees("#}") && self.eat("#");
        let has_bang = !wants_length && !self.sees("!}") && self.eat("!");
        let name = self.parameter_name();
        let is_variable = name_length(name.as_bytes()) > 0;
        let subscript = if is_variable { self.element_subscript()? } else { None };
        if has_bang || subscript.is_some() {
            self.only_in_bash("arrays and `${!name}`")?;
        }
        let wants_keys = has_bang && matches!(subscript, Some(Subscript::All { .. }));
        let operator = if wants_length {
            Operator::Length
        } else if wants_keys {
            Operator::Keys
        } else {
            self.operator(is_quoted)?
        };
        let is_indirect = has_bang && !wants_keys;
        let is_known = !name.is_empty() && !(is_indirect && (!is_variable || subscript.is_some()));
        if !is_known || !self.eat("}") {
            return Err(self.unknown_expansion(written));
        }
        Ok(Parameter { name, subscript, operator, has_braces: true, is_indirect })
    }

    fn unknown_expansion(&mut self, written: &[u8]) -> Stop {
        match written.find_byte(b'}') {
            Some(end) => unsupported(format!("the expansion `${{{:.60}}}`", written[..end].to_str_lossy())),
            None => self.mistake("a `${` is never closed"),
        }
    }

    fn element_subscript(&mut self) -> Result<Option<Subscript>> {
        if self.eat("[@]") {
            Ok(Some(Subscript::All { is_joined: false }))
        } else if self.eat("[*]") {
            Ok(Some(Subscript::All { is_joined: true }))
        } else if self.sees("[") {
            Ok(Some(Subscript::One(self.subscript()?)))
        } else {
            Ok(None)
        }
    }

    /// Takes the operator and its operands. What it does not know is left, and so is not taken for the closing brace.
    fn operator(&mut self, is_quoted: bool) -> Result<Operator> {
        let has_colon = self.eat(":");
        match self.peek().unwrap_or_default() {
            sign @ (b'-' | b'=' | b'?' | b'+') => {
                self.take(1);
                let word = self.word(if is_quoted { WordContext::QuotedOperand } else { TO_THE_BRACE })?;
                Ok(Operator::IfUnset { sign, has_colon, word })
            }
            _ if has_colon => self.slice(),
            sign @ (b'#' | b'%') => {
                let is_longest = self.take_sign(sign);
                let end = if sign == b'#' { End::Front } else { End::Back };
                Ok(Operator::Trim { end, is_longest, pattern: self.word(TO_THE_BRACE)? })
            }
            b'/' => self.replacement(),
            sign @ (b'^' | b',') => {
                self.only_in_bash("`${name^}` and `${name,}`")?;
                Ok(Operator::ChangeCase { to_upper: sign == b'^', is_all: self.take_sign(sign) })
            }
            _ => Ok(Operator::Value),
        }
    }

    /// Takes `sign`, and says whether it is doubled.
    fn take_sign(&mut self, sign: u8) -> bool {
        let is_doubled = self.rest().starts_with(&[sign, sign]);
        self.take(if is_doubled { 2 } else { 1 });
        is_doubled
    }

    fn slice(&mut self) -> Result<Operator> {
        self.only_in_bash("`${name:offset}`")?;
        if self.sees("}") {
            return Err(self.unexpected());
        }
        let offset = self.word(WordContext::Operand { end: b':' })?;
        let length = if self.eat(":") { Some(self.word(TO_THE_BRACE)?) } else { None };
        Ok(Operator::Slice { offset, length })
    }

    fn replacement(&mut self) -> Result<Operator> {
        self.only_in_bash("`${name/pattern/text}`")?;
        let place = if self.take_sign(b'/') {
            MatchPlace::Every
        } else if self.eat("#") {
            MatchPlace::At(End::Front)
        } else if self.eat("%") {
            MatchPlace::At(End::Back)
        } else {
            MatchPlace::First
        };
        // In `${name////_}` the pattern is a slash, and not empty.
        let mut pattern = Word::new();
        if place == MatchPlace::Every && self.eat("/") {
            super::push_text(&mut pattern, b"/", true);
        }
        pattern.extend(self.word(WordContext::Operand { end: b'/' })?);
        let replacement = if self.eat("/") { self.word(TO_THE_BRACE)? } else { Word::new() };
        Ok(Operator::Replace { place, pattern, replacement })
    }
}
