//! Turning words into the text that a command gets: braces, `$` forms, splitting and globs, in that order.

mod braces;
mod fields;
mod glob;
mod operators;
mod parameter;

use bstr::{BString, ByteSlice};

pub(crate) use self::fields::Separators;
use crate::interpreter::Shell;
use crate::pattern::{self, Pattern};
use crate::stop::{Result, past_limit, unsupported};
use crate::syntax::{Body, List, Part, PartContent, Redirect, RedirectTarget, Statement, Word};

/// A stretch of a word whose `$` forms have been expanded.
enum Piece {
    /// Only text.
    Quoted(BString),
    /// Unquoted in the script, so that it can be a pattern.
    Bare(BString),
    /// The value of an unquoted expansion, which can also be split.
    Loose(BString),
    /// Between two elements of `$@` or an array: the end of a field, or this text where there are no fields.
    Boundary(BString),
}

impl Piece {
    fn value(text: BString, is_quoted: bool) -> Self {
        if is_quoted { Self::Quoted(text) } else { Self::Loose(text) }
    }

    fn bytes(&self) -> &[u8] {
        let (Self::Quoted(text) | Self::Bare(text) | Self::Loose(text) | Self::Boundary(text)) = self;
        text
    }
}

impl Shell {
    /// Expands words as a command's arguments, to any number of fields.
    pub(crate) fn expand_words(&mut self, words: &[Word]) -> Result<Vec<BString>> {
        let mut expanded = Vec::new();
        for word in words {
            let alternatives = braces::expand(word)?;
            if alternatives.is_some() {
                self.state.grammar.only_in_bash("braces")?;
            }
            for word in alternatives.as_deref().unwrap_or(std::slice::from_ref(word)) {
                let pieces = self.pieces(word)?;
                for field in fields::split(pieces, &self.separators()?) {
                    expanded.extend(self.glob(field)?);
                }
            }
        }
        Ok(expanded)
    }

    /// Expands a word to one text, as in an assignment.
    pub(crate) fn expand_text(&mut self, word: &Word) -> Result<BString> {
        Ok(self.pieces(word)?.iter().map(Piece::bytes).collect::<Vec<_>>().concat().into())
    }

    /// Expands a word to a pattern, in which what was quoted matches only itself.
    pub(crate) fn expand_pattern(&mut self, word: &Word) -> Result<Pattern> {
        let text = self.expand_escaping(word, pattern::escape)?;
        // Only a variable can have brought this in. In `[[` it would be an extended pattern.
        if text.windows(2).any(|pair| b"?*+@!".contains(&pair[0]) && pair[1] == b'(') {
            return Err(unsupported(format!("the extended pattern `{:.80}`", text.to_str_lossy())));
        }
        Pattern::new(&text)
    }

    /// Expands the right side of `=~` to an extended regular expression.
    pub(crate) fn expand_regex(&mut self, word: &Word) -> Result<Vec<u8>> {
        let mut regex = Vec::new();
        for piece in self.pieces(word)? {
            let is_in_brackets = regex
                .rfind_byte(b'[')
                .is_some_and(|at| !regex[at..].contains(&b']') && regex[..at].last() != Some(&b'\\'));
            for &byte in piece.bytes() {
                if matches!(piece, Piece::Quoted(_)) && b"\\.[()*+?{|^$".contains(&byte) && !is_in_brackets {
                    regex.push(b'\\');
                }
                regex.push(byte);
            }
        }
        Ok(regex)
    }

    fn expand_escaping(&mut self, word: &Word, escape: fn(&[u8]) -> Vec<u8>) -> Result<Vec<u8>> {
        let mut text = Vec::new();
        for piece in self.pieces(word)? {
            match piece {
                Piece::Quoted(quoted) => text.extend(escape(&quoted)),
                other => text.extend_from_slice(other.bytes()),
            }
        }
        Ok(text)
    }

    /// Refuses to count or match the characters of `text` where bash would take each byte for one.
    pub(crate) fn expect_characters(&self, text: &[u8]) -> Result<()> {
        if !text.is_ascii() && self.is_byte_locale(Self::setting) {
            return Err(unsupported("counting or matching text that is not ASCII in the locale `C`"));
        }
        Ok(())
    }

    fn pieces(&mut self, word: &Word) -> Result<Vec<Piece>> {
        let mut pieces = Vec::new();
        for Part { content, is_quoted } in word {
            let text = match content {
                PartContent::Text(text) if !is_quoted => {
                    pieces.push(Piece::Bare(text.clone()));
                    continue;
                }
                PartContent::Parameter(parameter) => {
                    pieces.extend(self.parameter_pieces(parameter, *is_quoted)?);
                    continue;
                }
                PartContent::Text(text) => text.clone(),
                PartContent::Home => self.home()?,
                PartContent::Output(list) => self.output_of(list)?,
                PartContent::Arithmetic(expression) => self.evaluate_word(expression)?.to_string().into(),
                PartContent::Process(list) => {
                    let (_, output) = self.capture(|shell| shell.run_list(list))?;
                    self.open_process_output(output)?
                }
            };
            pieces.push(Piece::value(text, *is_quoted));
        }
        Ok(pieces)
    }

    pub(crate) fn home(&self) -> Result<BString> {
        self.setting("HOME").cloned().ok_or_else(|| unsupported("`~` or `$HOME`, since a script has no home folder"))
    }

    /// The value of `$(list)`.
    fn output_of(&mut self, list: &List) -> Result<BString> {
        let (status, output) = self.capture(|shell| {
            shell.state.settings.errexit &= shell.state.settings.inherit_errexit;
            match only_input(list) {
                Some(name) => shell.print_file(name),
                None => shell.run_list(list),
            }
        })?;
        if output.endless.is_some() {
            return Err(past_limit("a `$(...)` would never end"));
        }
        self.state.status = status;
        self.substitution_status = Some(status);
        self.disk.flow.add(&output.sources);
        let mut text = output.bytes;
        if text.contains(&0) {
            self.complain("warning: command substitution: ignored null byte in input");
            text.retain(|byte| *byte != 0);
        }
        text.truncate(text.iter().rposition(|byte| *byte != b'\n').map_or(0, |last| last + 1));
        Ok(text.into())
    }

    /// Does `$(< name)`.
    fn print_file(&mut self, name: &Word) -> Result<u8> {
        self.state.grammar.only_in_bash("`$(< file)`")?;
        let [name] = &self.expand_words(std::slice::from_ref(name))?[..] else {
            self.complain("ambiguous redirect");
            return Ok(1);
        };
        match self.read(name) {
            Ok(bytes) => self.print(bytes),
            Err(error) => {
                self.complain(format!("{name}: {error}"));
                return Ok(1);
            }
        }
        Ok(0)
    }
}

/// The file's name, if `list` is nothing but `< name`.
fn only_input(list: &List) -> Option<&Word> {
    let [chain] = &list[..] else { return None };
    let [Statement { body: Body::Simple { assignments, arguments }, redirects, .. }] = &chain.first.stages[..] else {
        return None;
    };
    let is_alone = chain.rest.is_empty() && assignments.is_empty() && arguments.is_empty();
    match &redirects[..] {
        [Redirect { descriptor: 0, target: RedirectTarget::Read(name) }] if is_alone => Some(name),
        _ => None,
    }
}
