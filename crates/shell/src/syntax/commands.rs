//! Lists, pipelines, simple commands and assignments.

use std::rc::Rc;

use bstr::ByteSlice;

use super::cursor::{Parser, ends_word, name_length};
use super::redirects::errors_to_output;
use super::words::WordContext;
use super::{Argument, Assigned, Assignment, Body, Chain, Connector, List, Pipeline, Statement, Word, bare_text};
use crate::stop::{Result, unsupported};

/// The keywords that end a list.
const CLOSING: [&str; 8] = ["then", "elif", "else", "fi", "do", "done", "esac", "}"];
/// The commands whose arguments may be assignments.
const DECLARING: [&str; 5] = ["declare", "typeset", "local", "export", "readonly"];

impl Parser<'_> {
    /// Commands up to whatever closes them, which is left for the caller.
    pub(super) fn list(&mut self) -> Result<List> {
        self.nested(|parser| {
            let mut list = List::new();
            loop {
                parser.skip_lines()?;
                if parser.is_at_end_of_list() {
                    return Ok(list);
                }
                let mut chain = parser.chain()?;
                chain.is_background = parser.eat("&");
                let is_separated = chain.is_background || parser.sees("\n") || parser.eat_semicolon();
                list.push(chain);
                if !is_separated {
                    return Ok(list);
                }
            }
        })
    }

    pub(super) fn list_of_one_or_more(&mut self) -> Result<List> {
        let list = self.list()?;
        if list.is_empty() { Err(self.unexpected()) } else { Ok(list) }
    }

    pub(super) fn eat_semicolon(&mut self) -> bool {
        !self.sees(";;") && !self.sees(";&") && self.eat(";")
    }

    fn is_at_end_of_list(&self) -> bool {
        let word = self.next_plain_word();
        let is_at_keyword = CLOSING.iter().any(|keyword| keyword.as_bytes() == word);
        self.peek().is_none() || self.sees(")") || self.sees(";;") || self.sees(";&") || is_at_keyword
    }

    fn chain(&mut self) -> Result<Chain> {
        let first = self.pipeline()?;
        let mut rest = Vec::new();
        while let Some(link) = self.link()? {
            rest.push((link, self.pipeline()?));
        }
        Ok(Chain { first, rest, is_background: false })
    }

    /// Takes `&&` or `||`, and the ends of lines after it.
    pub(super) fn link(&mut self) -> Result<Option<Connector>> {
        self.skip_blanks();
        let link = if self.eat("&&") {
            Connector::And
        } else if self.eat("||") {
            Connector::Or
        } else {
            return Ok(None);
        };
        self.skip_lines()?;
        Ok(Some(link))
    }

    fn pipeline(&mut self) -> Result<Pipeline> {
        let is_negated = self.eat_keyword("!");
        let mut stages = Vec::new();
        loop {
            let mut stage = self.statement()?;
            self.skip_blanks();
            let goes_on = !self.sees("||") && self.eat("|");
            if goes_on && self.eat("&") {
                self.only_in_bash("`|&`")?;
                stage.redirects.push(errors_to_output());
            }
            stages.push(stage);
            if !goes_on {
                return Ok(Pipeline { is_negated, stages });
            }
            self.skip_lines()?;
        }
    }

    fn statement(&mut self) -> Result<Statement> {
        self.skip_blanks();
        let line = self.line();
        if self.is_at_end_of_list() {
            return Err(self.unexpected());
        }
        if self.eat_keyword("function") {
            self.only_in_bash("`function`")?;
            self.skip_blanks();
            let name = self.word(WordContext::Command)?;
            return self.function(&name, line);
        }
        match self.compound_statement()? {
            Some(statement) => Ok(statement),
            None => self.simple_command(line),
        }
    }

    fn compound_statement(&mut self) -> Result<Option<Statement>> {
        let line = self.line();
        let Some(body) = self.compound()? else { return Ok(None) };
        let mut redirects = Vec::new();
        self.skip_blanks();
        while self.redirect(&mut redirects)? {
            self.skip_blanks();
        }
        Ok(Some(Statement { body, redirects, line }))
    }

    /// What follows a function's name.
    fn function(&mut self, name: &Word, line: usize) -> Result<Statement> {
        let name = bare_text(name).ok_or_else(|| self.mistake("a function needs a plain name"))?.clone();
        self.skip_blanks();
        if self.eat("(") {
            self.skip_blanks();
            self.expect(")")?;
        }
        self.skip_lines()?;
        let body = self.compound_statement()?.ok_or_else(|| self.missing("{"))?;
        Ok(Statement { body: Body::Function { name, body: Rc::new(body) }, redirects: Vec::new(), line })
    }

    fn simple_command(&mut self, line: usize) -> Result<Statement> {
        let mut assignments = Vec::new();
        let mut arguments = Vec::new();
        let mut redirects = Vec::new();
        let mut is_declaration = false;
        loop {
            self.skip_blanks();
            if self.redirect(&mut redirects)? {
                continue;
            }
            if !self.is_at_word() {
                break;
            }
            if (arguments.is_empty() || is_declaration)
                && let Some(assignment) = self.assignment()?
            {
                if is_declaration {
                    arguments.push(Argument::Assignment(assignment));
                } else {
                    assignments.push(assignment);
                }
                continue;
            }
            let word = self.word(WordContext::Command)?;
            if arguments.is_empty() {
                self.skip_blanks();
                if self.sees("(") && assignments.is_empty() && redirects.is_empty() {
                    return self.function(&word, line);
                }
                is_declaration = bare_text(&word).is_some_and(|name| DECLARING.iter().any(|it| name == it));
            }
            arguments.push(Argument::Word(word));
        }
        if assignments.is_empty() && arguments.is_empty() && redirects.is_empty() {
            return Err(self.unexpected());
        }
        Ok(Statement { body: Body::Simple { assignments, arguments }, redirects, line })
    }

    pub(super) fn is_at_word(&self) -> bool {
        self.peek().is_some_and(|byte| !ends_word(byte)) || self.sees("<(") || self.sees(">(")
    }

    /// Takes `name=value` or one of its forms, if that comes next.
    fn assignment(&mut self) -> Result<Option<Assignment>> {
        let start = self.at;
        let name = self.take(name_length(self.rest())).to_str_lossy().into_owned();
        let subscript = if name.is_empty() { None } else { self.assigned_subscript()? };
        let is_append = self.eat("+");
        if name.is_empty() || !self.eat("=") {
            self.at = start;
            return Ok(None);
        }
        if is_append || subscript.is_some() || self.sees("(") {
            self.only_in_bash("arrays and `+=`")?;
        }
        let value = if subscript.is_none() && self.eat("(") {
            Assigned::Elements(self.elements()?)
        } else {
            Assigned::Word(self.word(WordContext::Assigned)?)
        };
        Ok(Some(Assignment { name, subscript, is_append, value }))
    }

    /// Takes `[subscript]` if it comes next and is followed by `=` or `+=`.
    fn assigned_subscript(&mut self) -> Result<Option<Word>> {
        let start = self.at;
        let line = self.rest().lines().next().unwrap_or_default();
        let may_assign = line.contains_str("]=") || line.contains_str("]+=");
        if self.sees("[") && may_assign {
            let subscript = self.subscript()?;
            if self.sees("=") || self.sees("+=") {
                return Ok(Some(subscript));
            }
        }
        self.at = start;
        Ok(None)
    }

    /// What stands between the parentheses of `name=(...)`.
    fn elements(&mut self) -> Result<Vec<(Option<Word>, Word)>> {
        let mut elements = Vec::new();
        self.skip_lines()?;
        while self.is_at_word() {
            let subscript = self.assigned_subscript()?;
            if subscript.is_some() && !self.eat("=") {
                return Err(unsupported("`+=` on an element between parentheses"));
            }
            let context = if subscript.is_some() { WordContext::Assigned } else { WordContext::Command };
            elements.push((subscript, self.word(context)?));
            self.skip_lines()?;
        }
        self.expect(")")?;
        if self.is_at_word() { Err(self.unexpected()) } else { Ok(elements) }
    }
}
