//! The parser's place in the text: blanks, operators, keywords, lines and errors.

use bstr::ByteSlice;

use super::List;
use super::redirects::AwaitedDocument;
use crate::stop::{Refusal, Result, Stop, past_limit, unsupported};

/// How deep commands and expansions may nest.
const MAX_DEPTH: usize = 100;

/// Which shell the text was written for.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Grammar {
    Bash,
    /// `sh` is bash on some systems and dash on others, so only what the two agree on is run.
    Sh,
}

pub(super) struct Parser<'a> {
    text: &'a [u8],
    pub(super) at: usize,
    pub(super) grammar: Grammar,
    depth: usize,
    /// The here-documents whose text starts after the next newline.
    pub(super) awaited: Vec<AwaitedDocument>,
    /// A place whose line is known, and that line.
    counted: (usize, usize),
}

/// Parses a whole script. Bash would run the lines before a syntax error, which is half a script.
pub(crate) fn parse(text: &[u8], grammar: Grammar) -> Result<List> {
    if text.contains(&0) {
        return Err(unsupported("a script that holds a NUL byte"));
    }
    Parser { text, at: 0, grammar, depth: 0, awaited: Vec::new(), counted: (0, 1) }.whole()
}

/// Whether `text` can name a variable.
pub(crate) fn is_name(text: &[u8]) -> bool {
    !text.is_empty() && name_length(text) == text.len()
}

/// The length of the variable's name that `text` starts with.
pub(super) fn name_length(text: &[u8]) -> usize {
    if text.first().is_some_and(u8::is_ascii_digit) {
        return 0;
    }
    text.iter().take_while(|byte| byte.is_ascii_alphanumeric() || **byte == b'_').count()
}

/// Whether `byte` ends an unquoted word.
pub(super) fn ends_word(byte: u8) -> bool {
    b" \t\n;&|()<>".contains(&byte)
}

impl<'a> Parser<'a> {
    /// A parser for text that was taken out of this one's, such as that between backquotes.
    pub(super) fn within<'b>(&mut self, text: &'b [u8]) -> Parser<'b> {
        let counted = (0, self.line());
        Parser { text, at: 0, grammar: self.grammar, depth: self.depth, awaited: Vec::new(), counted }
    }

    pub(super) fn whole(mut self) -> Result<List> {
        let list = self.list()?;
        if self.peek().is_some() {
            return Err(self.unexpected());
        }
        self.read_documents()?;
        Ok(list)
    }

    pub(super) fn rest(&self) -> &'a [u8] {
        &self.text[self.at..]
    }

    pub(super) fn peek(&self) -> Option<u8> {
        self.rest().first().copied()
    }

    pub(super) fn sees(&self, text: &str) -> bool {
        self.rest().starts_with(text.as_bytes())
    }

    /// Steps over `text` if it comes next.
    pub(super) fn eat(&mut self, text: &str) -> bool {
        let is_next = self.sees(text);
        if is_next {
            self.at += text.len();
        }
        is_next
    }

    /// Takes the next `length` bytes.
    pub(super) fn take(&mut self, length: usize) -> &'a [u8] {
        let taken = &self.rest()[..length];
        self.at += length;
        taken
    }

    pub(super) fn expect(&mut self, text: &str) -> Result<()> {
        if self.eat(text) { Ok(()) } else { Err(self.missing(text)) }
    }

    /// The next word as it is written, if it may be a keyword.
    pub(super) fn next_plain_word(&self) -> &'a [u8] {
        let rest = self.rest();
        &rest[..rest.iter().take_while(|byte| !ends_word(**byte)).count()]
    }

    pub(super) fn eat_keyword(&mut self, keyword: &str) -> bool {
        self.skip_blanks();
        self.next_plain_word() == keyword.as_bytes() && self.eat(keyword)
    }

    pub(super) fn expect_keyword(&mut self, keyword: &str) -> Result<()> {
        if self.eat_keyword(keyword) { Ok(()) } else { Err(self.missing(keyword)) }
    }

    /// Steps over blanks, joined lines and a comment, but not over the end of the line.
    pub(super) fn skip_blanks(&mut self) {
        while self.eat(" ") || self.eat("\t") || self.eat("\\\n") {}
        if self.sees("#") {
            self.at += self.rest().find_byte(b'\n').unwrap_or(self.rest().len());
        }
    }

    /// Steps over blanks and ends of lines, and reads the here-documents that follow them.
    pub(super) fn skip_lines(&mut self) -> Result<()> {
        self.skip_blanks();
        while self.eat("\n") {
            self.read_documents()?;
            self.skip_blanks();
        }
        Ok(())
    }

    pub(super) fn nested<T>(&mut self, parse: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        if self.depth == MAX_DEPTH {
            return Err(past_limit(format!("the script nests more than {MAX_DEPTH} deep")));
        }
        self.depth += 1;
        let parsed = parse(self);
        self.depth -= 1;
        parsed
    }

    /// Refuses a form that only bash has, in a script for `sh`.
    pub(super) fn only_in_bash(&self, form: &str) -> Result<()> {
        self.grammar.only_in_bash(form)
    }

    pub(super) fn line(&mut self) -> usize {
        let (place, line) = self.counted;
        let newlines = |part: &[u8]| part.iter().filter(|byte| **byte == b'\n').count();
        let line = if place <= self.at {
            line + newlines(&self.text[place..self.at])
        } else {
            line - newlines(&self.text[self.at..place])
        };
        self.counted = (self.at, line);
        line
    }

    pub(super) fn mistake(&mut self, words: &str) -> Stop {
        Refusal::Mistake(format!("line {}: syntax error: {words}", self.line())).into()
    }

    pub(super) fn unexpected(&mut self) -> Stop {
        let found = self.describe_next();
        self.mistake(&format!("did not expect {found}"))
    }

    pub(super) fn missing(&mut self, wanted: &str) -> Stop {
        let found = self.describe_next();
        self.mistake(&format!("expected `{wanted}`, and found {found}"))
    }

    fn describe_next(&self) -> String {
        match (self.peek(), self.next_plain_word()) {
            (None, _) => "the end of the script".to_owned(),
            (Some(b'\n'), _) => "the end of the line".to_owned(),
            (Some(operator), []) => format!("`{}`", char::from(operator)),
            (_, word) => format!("`{:.40}`", word.to_str_lossy()),
        }
    }
}

impl Grammar {
    /// Refuses a form on which bash and dash disagree, in a script for `sh`.
    pub(crate) fn only_in_bash(self, form: &str) -> Result<()> {
        match self {
            Self::Bash => Ok(()),
            Self::Sh => Err(unsupported(format!("{form} under `sh`, where systems differ (start `bash` instead)"))),
        }
    }
}
