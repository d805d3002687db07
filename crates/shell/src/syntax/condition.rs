//! What stands between `[[` and `]]`.

use super::cursor::Parser;
use super::words::WordContext;
use super::{Body, Condition, Connector, Word, bare_text};
use crate::stop::Result;

const BINARY: [&str; 13] = ["==", "=", "!=", "=~", "-eq", "-ne", "-lt", "-le", "-gt", "-ge", "-nt", "-ot", "-ef"];
/// The letters of all bash's unary tests, also those that are refused when they run.
const UNARY: &[u8] = b"abcdefghknoprstuvwxzGLNORS";

impl Parser<'_> {
    pub(super) fn condition_command(&mut self) -> Result<Body> {
        self.only_in_bash("`[[`")?;
        let condition = self.joined_by(Connector::Or)?;
        self.expect_keyword("]]")?;
        Ok(Body::Condition(condition))
    }

    /// Tests that are joined by `link`, or by what binds more tightly.
    fn joined_by(&mut self, link: Connector) -> Result<Condition> {
        let (left, sign) = match link {
            Connector::Or => (self.joined_by(Connector::And)?, "||"),
            Connector::And => (self.nested(Self::one_test)?, "&&"),
        };
        self.skip_lines()?;
        if !self.eat(sign) {
            return Ok(left);
        }
        let right = self.nested(|parser| parser.joined_by(link))?;
        Ok(Condition::Joined(Box::new(left), link, Box::new(right)))
    }

    fn one_test(&mut self) -> Result<Condition> {
        self.skip_lines()?;
        if self.eat_keyword("!") {
            return Ok(Condition::Not(Box::new(self.nested(Self::one_test)?)));
        }
        if self.eat("(") {
            let inner = self.joined_by(Connector::Or)?;
            self.expect(")")?;
            return Ok(inner);
        }
        let first = self.test_operand()?;
        if let Some(operator) = bare_text(&first)
            && matches!(operator[..], [b'-', letter] if UNARY.contains(&letter))
        {
            return Ok(Condition::Unary(operator.clone(), self.test_operand()?));
        }
        self.skip_blanks();
        let word = self.next_plain_word();
        let operator = if self.sees("<") || self.sees(">") {
            self.take(1)
        } else if BINARY.iter().any(|operator| operator.as_bytes() == word) {
            self.take(word.len())
        } else {
            return Ok(Condition::Unary("-n".into(), first));
        };
        self.skip_blanks();
        let is_regex = operator == b"=~" && self.next_plain_word() != b"]]";
        let second = if is_regex { self.word(WordContext::Regex)? } else { self.test_operand()? };
        Ok(Condition::Binary(first, operator.into(), second))
    }

    fn test_operand(&mut self) -> Result<Word> {
        self.skip_blanks();
        if self.next_plain_word() == b"]]" { Err(self.unexpected()) } else { self.required_word() }
    }
}
