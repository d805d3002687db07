//! From the parser's words to [`Word`]s.
//!
//! The parser serves a linter, and passes over what it cannot make out inside a substitution. Here that must be an
//! error, so the text of each substitution is parsed again on its own.

use shuck_ast::{self as ast, Command, HeredocBodyPart, LiteralText, Span, Stmt, WordPart};

use super::{Lower, Result, described, escapes, plain, script, tree, tree_as_shown, unsupported, variable};
use crate::shell::Stop;
use crate::shell::expand::active;
use crate::shell::syntax::{Node, Part, Word};

/// Drops each backslash that stands before one of `escapable`.
fn unescape(text: &str, escapable: &str) -> String {
    let (mut plain, mut chars) = (String::with_capacity(text.len()), text.chars().peekable());
    while let Some(c) = chars.next() {
        match chars.next_if(|next| c == '\\' && (*next == '\n' || escapable.contains(*next))) {
            Some('\n') => {}
            escaped => plain.push(escaped.unwrap_or(c)),
        }
    }
    plain
}

fn has_substitution(text: &str) -> bool {
    active(text).any(|(at, c)| c == '`' || text[at..].starts_with("$("))
}

/// The variable that is typed as `text`. The parser drops what it cannot make out between a name and its `}`.
fn named(name: &str, text: &str, quoted: bool) -> Result<Part> {
    match text.strip_prefix("${") {
        Some(rest) if rest.strip_suffix('}') != Some(name) => unsupported("an expansion"),
        _ => Ok(variable(name, quoted)),
    }
}

impl Lower<'_> {
    pub(super) fn words<'w>(self, words: impl Iterator<Item = &'w ast::Word>) -> Result<Vec<Word>> {
        let (mut words, mut lowered) = (words.peekable(), Vec::new());
        while let Some(first) = words.next() {
            // The parser cuts a word that starts with a brace into pieces, and takes its quotes for text.
            let mut span = first.span;
            if !self.text(span).starts_with(['{', '}']) {
                lowered.push(self.word(first)?);
                continue;
            }
            let goes_on = |span: Span, next: &ast::Word| {
                matches!(
                    (self.text(Span::from_positions(span.end, next.span.start)), self.text(span).ends_with('\\')),
                    ("" | "\\\n", _) | ("\n", true)
                )
            };
            while let Some(next) = words.next_if(|next| goes_on(span, next)) {
                span = span.merge(next.span);
            }
            // It has taken a `$(...)` that follows, or the rest of a continued line, for a command of its own.
            let (text, rest) = (self.text(span), self.source.get(span.end.offset()..).unwrap_or_default());
            if rest.starts_with('(') || (rest.starts_with('\n') && escapes::hidden(text, "\\").ends_with('\\')) {
                return unsupported("a word");
            }
            let is_plain = span == first.span && !text.contains(['\'', '"', '$', '`', '\\']);
            lowered.push(if is_plain { self.word(first)? } else { self.word_again(text)? });
        }
        Ok(lowered)
    }

    /// `text` as one word, parsed behind a letter that is then dropped.
    fn word_again(self, text: &str) -> Result<Word> {
        let source = format!(": x{text}");
        let (statements, mistake) = tree(&source, self.depth)?;
        let ([Stmt { command: Command::Simple(command), redirects, .. }], None) = (&statements.stmts[..], mistake)
        else {
            return unsupported("a word");
        };
        let ([word], []) = (&command.args[..], &redirects[..]) else { return unsupported("a word") };
        let mut word = Lower { source: &source, ..self.inner()? }.word(word)?;
        let Some(Part::Text { text, .. }) = word.first_mut() else { return unsupported("a word") };
        *text = text.strip_prefix('x').unwrap_or(text).to_owned();
        Ok(word)
    }

    pub(super) fn word(self, word: &ast::Word) -> Result<Word> {
        // From a leading brace the parser reads on to its partner, even through other commands.
        let text = self.text(word.span);
        if text.starts_with('{') && text.contains([';', '&', '|', '<', '>', '(', ')', '\n']) {
            return if text.starts_with("{(") { unsupported("a block") } else { self.word_again(text) };
        }
        let mut parts = Vec::new();
        self.parts(&word.parts, false, &mut parts).map(|()| parts)
    }

    fn parts(self, nodes: &[ast::WordPartNode], quoted: bool, parts: &mut Word) -> Result<()> {
        for ast::WordPartNode { kind, span } in nodes {
            let text = self.text(*span);
            match kind {
                _ if text.starts_with("${") && !text.ends_with('}') => return unsupported("an expansion"),
                WordPart::Literal(LiteralText::Owned(copy)) if copy.contains(escapes::FILLER) => {
                    return unsupported("a word");
                }
                // Where the parser has lost its place, it takes a substitution for text.
                WordPart::Literal(it) if has_substitution(it.syntax_str(self.source, *span)) => {
                    return unsupported("a word");
                }
                WordPart::Literal(it) if quoted => {
                    parts.push(plain(unescape(it.syntax_str(self.source, *span), "$`\"\\")))
                }
                WordPart::Literal(it) => push_unquoted(it.syntax_str(self.source, *span), parts),
                // The parser works out the escapes of `$'...'`, so here it must see them.
                WordPart::SingleQuoted { .. } if text.starts_with('$') && text.contains('\\') => {
                    parts.extend(self.quotation(text, "")?)
                }
                WordPart::SingleQuoted { value, .. } => parts.push(plain(value.slice(self.source))),
                WordPart::DoubleQuoted { .. } if text.contains("\\\n") => {
                    parts.extend(self.quotation(text, escapes::IN_DOUBLE_QUOTES)?)
                }
                WordPart::DoubleQuoted { parts: inner, .. } if inner.is_empty() => parts.push(plain("")),
                WordPart::DoubleQuoted { parts: inner, .. } => self.parts(inner, true, parts)?,
                WordPart::Variable(name) => parts.push(named(name.as_str(), text, quoted)?),
                WordPart::ProcessSubstitution { .. } => parts.push(Part::Pipe(self.substitution(text, quoted)?)),
                WordPart::CommandSubstitution { .. } => {
                    parts.push(Part::Output { script: self.substitution(text, quoted)?, quoted })
                }
                WordPart::ArithmeticExpansion { expression_ast, .. } => {
                    parts.push(self.sum(text, expression_ast.is_some())?)
                }
                WordPart::Parameter(it) => parts.push(self.parameter(it, quoted)?),
                _ => parts.push(self.unknown(text.strip_prefix('$').unwrap_or(text))?),
            }
        }
        Ok(())
    }

    /// A quotation as a word of its own, with only the escapes of `hidden` kept from the parser.
    fn quotation(self, text: &str, hidden: &str) -> Result<Word> {
        let source = format!(": {text}");
        let (statements, mistake) = tree_as_shown(&escapes::hidden(&source, hidden), self.depth)?;
        let (Some(Command::Simple(command)), None) = (statements.first().map(|it| &it.command), mistake) else {
            return unsupported("a quotation");
        };
        let mut word = Vec::new();
        match &command.args[..] {
            [ast::Word { parts, .. }] => match &parts[..] {
                [ast::WordPartNode { span, .. }] if span.end.offset() != source.len() => unsupported("a quotation"),
                [ast::WordPartNode { kind: WordPart::SingleQuoted { value, .. }, .. }] => {
                    Ok(vec![plain(value.slice(&source))])
                }
                [ast::WordPartNode { kind: WordPart::DoubleQuoted { parts, .. }, .. }] => {
                    Lower { source: &source, ..self }.parts(parts, true, &mut word).map(|()| word)
                }
                _ => unsupported("a quotation"),
            },
            _ => unsupported("a quotation"),
        }
    }

    fn substitution(self, text: &str, quoted: bool) -> Result<Node> {
        let between = |open, close| text.strip_prefix(open)?.strip_suffix(close);
        match (["$(", "<(", ">("].into_iter().find_map(|open| between(open, ")")), between("`", "`")) {
            (Some(body), _) => script(body, self.depth + 1),
            (_, Some(body)) => script(&unescape(body, if quoted { "$`\\\"" } else { "$`\\" }), self.depth + 1),
            _ => unsupported("a substitution"),
        }
    }

    /// `$((a) | (b))` is a command, although it starts as a sum does.
    fn sum(self, text: &str, is_arithmetic: bool) -> Result<Part> {
        match (!is_arithmetic || !text.ends_with("))")).then(|| self.substitution(text, false)) {
            Some(Ok(script @ Node::Sequence(_))) if text.contains(|c: char| c.is_ascii_alphabetic()) => {
                Ok(Part::Output { script, quoted: true })
            }
            _ => self.unknown(text.strip_prefix('$').unwrap_or(text)),
        }
    }

    fn parameter(self, expansion: &ast::ParameterExpansion, quoted: bool) -> Result<Part> {
        let body = expansion.raw_body.slice(self.source);
        let (name, rest) =
            body.split_at(body.find(|c: char| !c.is_ascii_alphanumeric() && c != '_').unwrap_or(body.len()));
        let with = |all, default| Ok(Part::Variable { name: name.to_owned(), all, default, quoted });
        match (name, rest) {
            ("", "@" | "*") => Ok(variable("@", quoted)),
            ("", _) if rest.starts_with(['#', '!', '@', '*', '?', '$', '-']) && !rest.starts_with("$(") => {
                self.unknown(body)
            }
            ("", _) => unsupported("an expansion"),
            (_, "" | "[@]" | "[*]" | ":?" | "?") => with(!rest.is_empty() && rest.starts_with('['), None),
            // Bash refuses it, and the parser may have ended it in the wrong place.
            _ if !rest.starts_with(|c| "[:-=?+#%/^,@~".contains(c)) => unsupported("an expansion"),
            _ => match rest.trim_start_matches(':').strip_prefix(['-', '=']) {
                Some(default)
                    if let Some(inner) = default.strip_prefix('"').and_then(|it| it.strip_suffix('"'))
                        && !inner.contains(['"', '\\']) =>
                {
                    with(false, Some(self.heredoc_text(inner)?))
                }
                Some(default) if !default.contains(['\'', '"', '\\']) => {
                    let mut default = self.heredoc_text(default)?;
                    if let Some(Part::Text { quoted: is_quoted, .. }) = default.first_mut() {
                        *is_quoted = quoted;
                    }
                    with(false, Some(default))
                }
                _ => self.unknown(body),
            },
        }
    }

    pub(super) fn unknown(self, text: &str) -> Result<Part> {
        if text.starts_with("[[") && [" <(", " >("].iter().any(|it| text.contains(it)) {
            return unsupported("a test");
        }
        let has_commands = text.contains("$(") || text.contains('`');
        Ok(Part::Unknown(if has_commands { self.heredoc_text(text)? } else { Vec::new() }))
    }

    /// `text` as the body of a here-document that expands.
    pub(super) fn heredoc_text(self, text: &str) -> Result<Word> {
        if !text.contains(['$', '`']) {
            return Ok(vec![plain(unescape(text, "\\"))]);
        }
        let end = (0..).map(|number| format!("END{number}")).find(|end| !text.contains(end)).unwrap_or_default();
        let source = format!(": <<{end}\n{text}\n{end}\n");
        let (lower, (tree, mistake)) = (Lower { source: &source, depth: self.depth }, tree(&source, self.depth)?);
        if let Some(mistake) = mistake {
            return Err(Stop::Unparsed(described(mistake)));
        }
        let Some(heredoc) = tree.first().and_then(|it| it.redirects.first()?.heredoc()) else {
            return unsupported("a text");
        };
        let part = |ast::HeredocBodyPartNode { kind, span }: &ast::HeredocBodyPartNode| match kind {
            HeredocBodyPart::Literal(it) => Ok(plain(unescape(it.syntax_str(&source, *span), "$`\\"))),
            HeredocBodyPart::Variable(name) => named(name.as_str(), lower.text(*span), true),
            HeredocBodyPart::CommandSubstitution { .. } => {
                Ok(Part::Output { script: lower.substitution(lower.text(*span), false)?, quoted: true })
            }
            HeredocBodyPart::ArithmeticExpansion { expression_ast: it, .. } => {
                lower.inner()?.sum(lower.text(*span), it.is_some())
            }
            HeredocBodyPart::Parameter(it) => lower.inner()?.parameter(it, true),
        };
        let mut word: Word = heredoc.body.parts.iter().map(part).collect::<Result<_>>()?;
        if let Some(Part::Text { text, .. }) = word.last_mut() {
            text.pop();
        }
        Ok(word)
    }
}

/// Inside braces the parser leaves quotes in the text. Backslashes stay, to keep what follows them plain.
fn push_unquoted(text: &str, parts: &mut Word) {
    let text = text.replace("\\\n", "");
    let (mut rest, bare) = (text.as_str(), |text: &str| Part::Text { text: text.to_owned(), quoted: false });
    while let Some((at, quote)) = active(rest).find(|(_, c)| matches!(c, '"' | '\''))
        && let inside = &rest[at + 1..]
        && let Some(end) =
            if quote == '"' { active(inside).find(|it| it.1 == '"').map(|it| it.0) } else { inside.find(quote) }
    {
        let quoted = if quote == '"' { unescape(&inside[..end], "$`\"\\") } else { inside[..end].to_owned() };
        parts.extend([bare(&rest[..at]), plain(quoted)]);
        rest = &inside[end + 1..];
    }
    if !rest.is_empty() {
        parts.push(bare(rest));
    }
}
