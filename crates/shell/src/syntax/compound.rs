//! The commands that hold others: groups, `if`, loops and `case`.

use bstr::ByteSlice;

use super::cursor::{Parser, is_name};
use super::words::WordContext;
use super::{Arm, Body, List, Word};
use crate::stop::{Result, unsupported};

impl Parser<'_> {
    /// Takes a compound command, if one comes next.
    pub(super) fn compound(&mut self) -> Result<Option<Body>> {
        if let Some(expression) = self.double_parentheses()? {
            self.only_in_bash("`((`")?;
            return Ok(Some(Body::Arithmetic(expression)));
        }
        if self.eat("(") {
            let list = self.list_of_one_or_more()?;
            self.expect(")")?;
            return Ok(Some(Body::Subshell(list)));
        }
        let keyword = self.next_plain_word();
        let parse: fn(&mut Self) -> Result<Body> = match keyword {
            b"{" => |parser| parser.list_until("}").map(Body::Group),
            b"if" => Self::if_command,
            b"while" => |parser| parser.while_loop(false),
            b"until" => |parser| parser.while_loop(true),
            b"for" => Self::for_loop,
            b"case" => Self::case_command,
            b"[[" => Self::condition_command,
            b"select" | b"coproc" | b"time" | b"!" => return Err(unsupported(format!("`{}` here", keyword.as_bstr()))),
            _ => return Ok(None),
        };
        self.take(keyword.len());
        parse(self).map(Some)
    }

    fn list_until(&mut self, keyword: &str) -> Result<List> {
        let list = self.list_of_one_or_more()?;
        self.expect_keyword(keyword)?;
        Ok(list)
    }

    fn if_command(&mut self) -> Result<Body> {
        let mut branches = Vec::new();
        while branches.is_empty() || self.eat_keyword("elif") {
            let condition = self.list_until("then")?;
            branches.push((condition, self.list_of_one_or_more()?));
        }
        let otherwise = if self.eat_keyword("else") { self.list_of_one_or_more()? } else { List::new() };
        self.expect_keyword("fi")?;
        Ok(Body::If { branches, otherwise })
    }

    fn while_loop(&mut self, is_until: bool) -> Result<Body> {
        Ok(Body::While { is_until, condition: self.list_until("do")?, body: self.list_until("done")? })
    }

    fn for_loop(&mut self) -> Result<Body> {
        self.skip_blanks();
        if self.eat("((") {
            self.only_in_bash("`for ((`")?;
            let start = self.arithmetic_until(";")?;
            let condition = self.arithmetic_until(";")?;
            let step = self.arithmetic_until("))")?;
            return Ok(Body::Count { start, condition, step, body: self.loop_body()? });
        }
        let name = self.next_plain_word();
        if !is_name(name) {
            return Err(self.unexpected());
        }
        let name = self.take(name.len()).to_str_lossy().into_owned();
        self.skip_lines()?;
        let words = if self.eat_keyword("in") { Some(self.words()?) } else { None };
        Ok(Body::For { name, words, body: self.loop_body()? })
    }

    fn arithmetic_until(&mut self, end: &str) -> Result<Word> {
        let expression = self.word(WordContext::Arithmetic)?;
        self.expect(end)?;
        Ok(expression)
    }

    fn words(&mut self) -> Result<Vec<Word>> {
        let mut words = Vec::new();
        self.skip_blanks();
        while self.is_at_word() {
            words.push(self.word(WordContext::Command)?);
            self.skip_blanks();
        }
        Ok(words)
    }

    fn loop_body(&mut self) -> Result<List> {
        self.skip_blanks();
        self.eat_semicolon();
        self.skip_lines()?;
        self.expect_keyword("do")?;
        self.list_until("done")
    }

    /// The next word, which must be there.
    pub(super) fn required_word(&mut self) -> Result<Word> {
        self.skip_blanks();
        if self.is_at_word() { self.word(WordContext::Command) } else { Err(self.unexpected()) }
    }

    fn case_command(&mut self) -> Result<Body> {
        let subject = self.required_word()?;
        self.skip_lines()?;
        self.expect_keyword("in")?;
        let mut arms = Vec::new();
        loop {
            self.skip_lines()?;
            if self.eat_keyword("esac") {
                return Ok(Body::Case { subject, arms });
            }
            arms.push(self.arm()?);
            if self.sees(";&") || self.sees(";;&") {
                return Err(unsupported("`;&` and `;;&` in `case`"));
            }
            if !self.eat(";;") {
                self.expect_keyword("esac")?;
                return Ok(Body::Case { subject, arms });
            }
        }
    }

    fn arm(&mut self) -> Result<Arm> {
        self.eat("(");
        let mut patterns = Vec::new();
        while patterns.is_empty() || self.eat("|") {
            patterns.push(self.required_word()?);
            self.skip_blanks();
        }
        self.expect(")")?;
        Ok(Arm { patterns, body: self.list()? })
    }
}
