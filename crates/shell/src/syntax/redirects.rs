//! Redirections and here-documents.

use std::cell::OnceCell;
use std::rc::Rc;

use bstr::ByteSlice;

use super::cursor::{Parser, is_name};
use super::words::WordContext;
use super::{Opening, Part, PartContent, Redirect, RedirectTarget, Word, push_text};
use crate::bytes::push_terminated;
use crate::stop::{Result, unsupported};

/// A here-document whose operator has been read, and whose text has not.
pub(super) struct AwaitedDocument {
    delimiter: Vec<u8>,
    /// A quoted delimiter keeps the text from being expanded.
    is_quoted: bool,
    strips_tabs: bool,
    text: Rc<OnceCell<Word>>,
}

/// `2>&1`.
pub(super) fn errors_to_output() -> Redirect {
    let mut word = Word::new();
    push_text(&mut word, b"1", false);
    Redirect { descriptor: 2, target: RedirectTarget::Duplicate(word) }
}

impl Parser<'_> {
    /// Takes a redirection if one comes next, and says whether one did.
    pub(super) fn redirect(&mut self, redirects: &mut Vec<Redirect>) -> Result<bool> {
        if self.eat("&>") {
            self.only_in_bash("`&>`")?;
            let opening = if self.eat(">") { Opening::Append } else { Opening::Truncate };
            redirects.push(Redirect { descriptor: 1, target: RedirectTarget::Write(self.required_word()?, opening) });
            redirects.push(errors_to_output());
            return Ok(true);
        }
        let prefix = self.next_plain_word();
        let after = &self.rest()[prefix.len()..];
        let is_operator = matches!(after, [b'<' | b'>', rest @ ..] if !rest.starts_with(b"("));
        if !is_operator {
            return Ok(false);
        }
        if matches!(prefix, [b'{', name @ .., b'}'] if is_name(name)) {
            return Err(unsupported("a descriptor in a variable, as in `{fd}>`"));
        }
        if !prefix.iter().all(u8::is_ascii_digit) {
            return Ok(false);
        }
        let descriptor = match self.take(prefix.len()) {
            [] => u32::from(self.sees(">")),
            [digit] => u32::from(digit - b'0'),
            number => return Err(unsupported(format!("the descriptor {:.20}, which is above 9", number.as_bstr()))),
        };
        redirects.push(Redirect { descriptor, target: self.target()? });
        Ok(true)
    }

    fn target(&mut self) -> Result<RedirectTarget> {
        if self.eat("<<<") {
            self.only_in_bash("`<<<`")?;
            Ok(RedirectTarget::Line(self.required_word()?))
        } else if self.eat("<<") {
            self.await_document()
        } else if self.sees("<>") {
            Err(unsupported("`<>`"))
        } else if self.eat("<&") || self.eat(">&") {
            Ok(RedirectTarget::Duplicate(self.required_word()?))
        } else if self.eat("<") {
            Ok(RedirectTarget::Read(self.required_word()?))
        } else if self.eat(">>") {
            Ok(RedirectTarget::Write(self.required_word()?, Opening::Append))
        } else if self.eat(">|") {
            Ok(RedirectTarget::Write(self.required_word()?, Opening::Clobber))
        } else {
            self.expect(">")?;
            Ok(RedirectTarget::Write(self.required_word()?, Opening::Truncate))
        }
    }

    fn await_document(&mut self) -> Result<RedirectTarget> {
        let strips_tabs = self.eat("-");
        let mut delimiter = Vec::new();
        let mut is_quoted = false;
        for part in self.required_word()? {
            let PartContent::Text(text) = part.content else {
                return Err(unsupported("an expansion in the delimiter of a here-document"));
            };
            delimiter.extend_from_slice(&text);
            is_quoted |= part.is_quoted;
        }
        let text = Rc::new(OnceCell::new());
        self.awaited.push(AwaitedDocument { delimiter, is_quoted, strips_tabs, text: Rc::clone(&text) });
        Ok(RedirectTarget::Document(text))
    }

    /// Reads the text of each awaited here-document, which starts here.
    pub(super) fn read_documents(&mut self) -> Result<()> {
        for document in std::mem::take(&mut self.awaited) {
            let text = self.document_text(&document)?;
            let word = if document.is_quoted {
                vec![Part { content: PartContent::Text(text.into()), is_quoted: true }]
            } else {
                self.within(&text).word(WordContext::Document)?
            };
            document.text.get_or_init(|| word);
        }
        Ok(())
    }

    fn document_text(&mut self, document: &AwaitedDocument) -> Result<Vec<u8>> {
        let mut text = Vec::new();
        // Bash would only warn, and take the rest of the script for text.
        while self.peek().is_some() {
            let mut line = self.document_line().to_vec();
            let backslashes = |line: &[u8]| line.iter().rev().take_while(|byte| **byte == b'\\').count();
            while !document.is_quoted && backslashes(&line) % 2 == 1 && self.peek().is_some() {
                line.pop();
                line.extend_from_slice(self.document_line());
            }
            let tabs = if document.strips_tabs { line.iter().take_while(|byte| **byte == b'\t').count() } else { 0 };
            if line[tabs..] == document.delimiter {
                return Ok(text);
            }
            push_terminated(&mut text, &line[tabs..], b'\n');
        }
        Err(self.mistake(&format!("no line `{:.40}` ends the here-document", document.delimiter.as_bstr())))
    }

    /// Takes a line, and gives it without its newline.
    fn document_line(&mut self) -> &[u8] {
        let line = self.take(self.rest().find_byte(b'\n').unwrap_or(self.rest().len()));
        self.eat("\n");
        line
    }
}
