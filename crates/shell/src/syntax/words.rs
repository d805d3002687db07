//! Words: text, quotes and the expansions in them.

use std::rc::Rc;

use bstr::ByteSlice;

use super::cursor::{Parser, ends_word};
use super::{List, Part, PartContent, Word, push_text};
use crate::escapes::{Dialect, unescape};
use crate::stop::{Result, unsupported};

/// Where a word stands, which decides what ends it and what quotes mean in it.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum WordContext {
    Command,
    /// After `name=`.
    Assigned,
    /// After `=~`, where `|` and parentheses belong to the word.
    Regex,
    /// Between `[` and `]`.
    Subscript,
    /// In `${...}`, up to `}` or to the byte `end`.
    Operand {
        end: u8,
    },
    /// The word of `${name:-word}` and its like, within double quotes.
    QuotedOperand,
    DoubleQuotes,
    Document,
    /// Up to a `;` or a `)` that closes nothing.
    Arithmetic,
}

impl WordContext {
    /// Whether all text here counts as quoted.
    fn is_quoted(self) -> bool {
        matches!(self, Self::QuotedOperand | Self::DoubleQuotes | Self::Document | Self::Arithmetic)
    }

    /// Whether `byte` ends the word, when this many brackets are open in it.
    fn is_ended_by(self, byte: u8, open: usize) -> bool {
        match self {
            Self::Command | Self::Assigned => ends_word(byte),
            Self::Regex => open == 0 && ends_word(byte) && !b"(|".contains(&byte),
            Self::Subscript => open == 0 && byte == b']',
            Self::Operand { end } => byte == b'}' || byte == end,
            Self::QuotedOperand => byte == b'}',
            Self::DoubleQuotes => byte == b'"',
            Self::Document => false,
            Self::Arithmetic => open == 0 && b";)".contains(&byte),
        }
    }

    /// Whether a backslash before `byte` is removed.
    fn escapes(self, byte: u8) -> bool {
        match self {
            Self::Document => b"$`\\".contains(&byte),
            Self::DoubleQuotes | Self::Arithmetic => b"$`\\\"".contains(&byte),
            Self::QuotedOperand => b"$`\\\"}".contains(&byte),
            _ => true,
        }
    }
}

impl Parser<'_> {
    pub(super) fn word(&mut self, context: WordContext) -> Result<Word> {
        let mut word = Word::new();
        let (opener, closer) = if context == WordContext::Subscript { (b'[', b']') } else { (b'(', b')') };
        let mut open = 0_usize;
        let mut single_quotes = 0_usize;
        while let Some(byte) = self.peek() {
            if matches!(context, WordContext::Command | WordContext::Assigned) && self.parenthesis_in_word(&mut word)? {
                continue;
            }
            if context.is_ended_by(byte, open) {
                break;
            }
            match byte {
                b'\\' => self.backslash(&mut word, context),
                b'\'' if !context.is_quoted() => self.single_quotes(&mut word)?,
                b'\'' if context == WordContext::QuotedOperand => {
                    single_quotes += 1;
                    push_text(&mut word, self.take(1), true);
                }
                b'"' if context != WordContext::Document => self.double_quotes(&mut word)?,
                b'`' => self.backquotes(&mut word, context)?,
                b'$' => self.nested(|parser| parser.dollar(&mut word, context))?,
                b'~' if !context.is_quoted() => self.tilde(&mut word, context)?,
                _ => {
                    open = (open + usize::from(byte == opener)).saturating_sub(usize::from(byte == closer));
                    push_text(&mut word, self.take(1), context.is_quoted());
                }
            }
        }
        // Bash keeps these quotes as text, and yet looks for the closing brace only after they have been closed.
        if single_quotes % 2 == 1 {
            return Err(unsupported("a single quote that is still open at the `}` of a quoted `${...}`"));
        }
        Ok(word)
    }

    /// Takes `[subscript]`.
    pub(super) fn subscript(&mut self) -> Result<Word> {
        self.expect("[")?;
        let subscript = self.word(WordContext::Subscript)?;
        self.expect("]")?;
        Ok(subscript)
    }

    /// Takes `((expression))` if that comes next. Two parentheses can also open two subshells.
    pub(super) fn double_parentheses(&mut self) -> Result<Option<Word>> {
        let start = self.at;
        if !self.eat("((") {
            return Ok(None);
        }
        let expression = self.word(WordContext::Arithmetic)?;
        if self.eat("))") {
            return Ok(Some(expression));
        }
        self.at = start;
        Ok(None)
    }

    /// Takes `<(...)` if that comes next, and refuses the other forms that put a parenthesis in a word.
    fn parenthesis_in_word(&mut self, word: &mut Word) -> Result<bool> {
        match self.rest() {
            [b'<', b'(', ..] => {
                self.only_in_bash("`<(...)`")?;
                self.take(1);
                word.push(Part { content: PartContent::Process(self.commands_in_parentheses()?), is_quoted: true });
                Ok(true)
            }
            [b'>', b'(', ..] => Err(unsupported("`>(...)`")),
            [sign @ (b'?' | b'*' | b'+' | b'@' | b'!'), b'(', ..] => {
                Err(unsupported(format!("the extended pattern `{}(...)`", char::from(*sign))))
            }
            _ => Ok(false),
        }
    }

    fn commands_in_parentheses(&mut self) -> Result<Rc<List>> {
        self.expect("(")?;
        // A newline in here does not start the here-documents of the line around it.
        let outer = std::mem::take(&mut self.awaited);
        let list = self.list()?;
        if !std::mem::replace(&mut self.awaited, outer).is_empty() {
            return Err(self.mistake("a here-document must end before its `)`"));
        }
        self.expect(")")?;
        Ok(Rc::new(list))
    }

    fn backslash(&mut self, word: &mut Word, context: WordContext) {
        self.take(1);
        match self.peek() {
            Some(b'\n') => drop(self.take(1)),
            Some(byte) if context.escapes(byte) => push_text(word, self.take(1), true),
            _ => push_text(word, b"\\", true),
        }
    }

    fn single_quotes(&mut self, word: &mut Word) -> Result<()> {
        self.take(1);
        let length = self.rest().find_byte(b'\'').ok_or_else(|| self.mistake("a single quote is never closed"))?;
        push_text(word, self.take(length), true);
        self.expect("'")
    }

    fn double_quotes(&mut self, word: &mut Word) -> Result<()> {
        self.take(1);
        let inner = self.word(WordContext::DoubleQuotes)?;
        if !self.eat("\"") {
            return Err(self.mistake("a double quote is never closed"));
        }
        if inner.is_empty() {
            push_text(word, b"", true);
        }
        word.extend(inner);
        Ok(())
    }

    /// Takes the quotes of `$'...'`.
    fn escaped_quotes(&mut self, word: &mut Word) -> Result<()> {
        self.only_in_bash("`$'...'`")?;
        self.take(1);
        let mut length = 0;
        loop {
            match self.rest().get(length..).unwrap_or_default() {
                [] => return Err(self.mistake("a single quote is never closed")),
                [b'\'', ..] => break,
                [b'\\', b'c', ..] => return Err(unsupported(r"`\c` in `$'...'`")),
                [b'\\', ..] => length += 2,
                _ => length += 1,
            }
        }
        let bytes = unescape(self.take(length), Dialect::Format).bytes;
        // As in C, the text ends at a zero byte.
        push_text(word, bytes.split(|byte| *byte == 0).next().unwrap_or_default(), true);
        self.expect("'")
    }

    fn backquotes(&mut self, word: &mut Word, context: WordContext) -> Result<()> {
        self.take(1);
        let mut text = Vec::new();
        while !self.eat("`") {
            match self.rest() {
                [] => return Err(self.mistake("a backquote is never closed")),
                [b'\\', b'$' | b'`' | b'\\', ..] => text.push(self.take(2)[1]),
                [b'\\', b'"', ..] if context == WordContext::DoubleQuotes => text.push(self.take(2)[1]),
                _ => text.push(self.take(1)[0]),
            }
        }
        let list = self.within(&text).whole()?;
        word.push(Part { content: PartContent::Output(Rc::new(list)), is_quoted: context.is_quoted() });
        Ok(())
    }

    fn dollar(&mut self, word: &mut Word, context: WordContext) -> Result<()> {
        let is_quoted = context.is_quoted();
        self.take(1);
        let content = match self.peek() {
            Some(b'\'') if !is_quoted || context == WordContext::QuotedOperand => return self.escaped_quotes(word),
            Some(b'"') if !is_quoted => return Err(unsupported("`$\"...\"`")),
            Some(b'[') => return Err(unsupported("`$[...]`")),
            Some(b'(') => match self.double_parentheses()? {
                Some(expression) => PartContent::Arithmetic(Rc::new(expression)),
                None => PartContent::Output(self.commands_in_parentheses()?),
            },
            _ => match self.parameter(is_quoted)? {
                Some(parameter) => PartContent::Parameter(Rc::new(parameter)),
                None => {
                    push_text(word, b"$", is_quoted);
                    return Ok(());
                }
            },
        };
        word.push(Part { content, is_quoted });
        Ok(())
    }

    fn tilde(&mut self, word: &mut Word, context: WordContext) -> Result<()> {
        let last = match word.last() {
            Some(Part { content: PartContent::Text(text), is_quoted: false }) => text.last().copied(),
            _ => None,
        };
        let starts_a_path = word.is_empty() || (context == WordContext::Assigned && last == Some(b':'));
        self.take(1);
        let is_alone = self.peek().is_none_or(|next| b"/:".contains(&next) || context.is_ended_by(next, 0));
        if starts_a_path && is_alone {
            word.push(Part { content: PartContent::Home, is_quoted: true });
            return Ok(());
        }
        let names_a_folder = self.peek().is_some_and(|next| next.is_ascii_alphanumeric() || b"+-_".contains(&next));
        // Bash also expands these, after a brace or in an argument that looks like an assignment.
        let may_start_a_path = context == WordContext::Command && matches!(last, Some(b'=' | b'{' | b','));
        if (starts_a_path && names_a_folder) || (may_start_a_path && is_alone) {
            return Err(unsupported("this use of `~` (quote it if it is only text)"));
        }
        push_text(word, b"~", false);
        Ok(())
    }
}
