//! From the parser's tree to [`Node`]s.

mod deep;
mod escapes;
mod words;
mod zsh;

use std::borrow::Cow;
use std::sync::Arc;
use std::thread;
use std::time::Duration;

use shuck_ast::{
    self as ast, ArrayElem, AssignmentValue, BinaryOp, BuiltinCommand, Command, CompoundCommand, DeclOperand,
    RedirectKind, RedirectTarget, Span, Stmt, StmtSeq, StmtTerminator,
};
use shuck_parser::Error as Mistake;
use shuck_parser::parser::Parser;

use super::syntax::{Assigned, Assignment, Node, Part, Redirect, Word};
use super::{MAX_NESTING, Stop};
use crate::patience::within;

type Result<T> = std::result::Result<T, Stop>;

/// The parser is quick on anything this short. A longer script gets a thread, which can be left behind.
const SURELY_QUICK: usize = 400;
/// The parser has one kind of error, so only its words tell this one. Its version is pinned, and a test nests past its limit.
const TOO_DEEP: &str = "too deep";
const MAX_MENDS: usize = 16;
const PATIENCE: Duration = Duration::from_secs(5);

pub(super) fn parse(source: &str, depth: usize) -> Result<Node> {
    if source.len() <= SURELY_QUICK && source.matches(['(', '{', '`']).count() <= 12 {
        return script(source, depth);
    }
    let source = source.to_owned();
    let parsed = within(PATIENCE, thread::Builder::new().stack_size(64 << 20), move || script(&source, depth));
    parsed.unwrap_or_else(|| Err(Stop::Unparsed("it is too involved".to_owned())))
}

fn script(source: &str, depth: usize) -> Result<Node> {
    let mut parsed = match tree(source, depth) {
        Err(Stop::TooDeep) => match deep::hollowed(source).map(|hollow| tree(&hollow, depth)) {
            Some(Ok(parsed @ (_, None))) => parsed,
            _ => return Err(Stop::TooDeep),
        },
        parsed => parsed?,
    };
    let mut source = Cow::Borrowed(source);
    for _ in 0..MAX_MENDS {
        let Some(at) = parsed.1.as_ref().and_then(|mistake| stray_brace(&source, mistake)) else { break };
        source.to_mut().insert(at, '\\');
        parsed = tree(&source, depth)?;
    }
    let (statements, mistake) = parsed;
    let node = Lower { source: &source, depth }.sequence(&statements)?;
    Ok(match mistake {
        Some(mistake) => Node::Unparsed(described(mistake), Box::new(node)),
        None => node,
    })
}

/// Where the parser has stopped at a `}` that is only part of a word, as in `find -exec rm \{} +`.
fn stray_brace(source: &str, Mistake::Parse { line, column, .. }: &Mistake) -> Option<usize> {
    let start: usize = source.split_inclusive('\n').take(line.checked_sub(1)?).map(str::len).sum();
    let (at, c) = source[start..].char_indices().nth(column.checked_sub(1)?)?;
    let ends_word = |before: char| before.is_whitespace() || ";&)".contains(before);
    (c == '}' && at > 0 && !source[..start + at].ends_with(ends_word)).then_some(start + at)
}

/// As much as can be parsed, and the first mistake.
fn tree(source: &str, depth: usize) -> Result<(StmtSeq, Option<Mistake>)> {
    tree_as_shown(&zsh::as_bash(&escapes::hidden(source, escapes::ANYWHERE)), depth)
}

fn tree_as_shown(source: &str, depth: usize) -> Result<(StmtSeq, Option<Mistake>)> {
    if depth > MAX_NESTING {
        return Err(Stop::TooDeep);
    }
    let parsed = std::panic::catch_unwind(|| Parser::new(source).parse());
    let parsed = parsed.map_err(|_| Stop::Unparsed("the parser has failed on it".to_owned()))?;
    match parsed.is_err().then(|| parsed.strict_error()) {
        Some(Mistake::Parse { message, .. }) if message.contains(TOO_DEEP) => Err(Stop::TooDeep),
        mistake => Ok((parsed.file.body, mistake)),
    }
}

fn described(Mistake::Parse { message, line, column }: Mistake) -> String {
    if line == 0 { message } else { format!("line {line}, column {column}: {message}") }
}

fn unsupported<T>(what: &str) -> Result<T> {
    Err(Stop::Unparsed(format!("it has {what} that is not bash")))
}

fn plain(text: impl Into<String>) -> Part {
    Part::Text { text: text.into(), quoted: true }
}

fn variable(name: &str, quoted: bool) -> Part {
    let all = matches!(name, "@" | "*");
    Part::Variable { name: if all { "@" } else { name }.to_owned(), all, default: None, quoted }
}

#[derive(Clone, Copy)]
struct Lower<'a> {
    source: &'a str,
    depth: usize,
}

impl Lower<'_> {
    fn text(&self, span: Span) -> &str {
        span.slice(self.source)
    }

    fn inner(self) -> Result<Self> {
        if self.depth < MAX_NESTING { Ok(Self { depth: self.depth + 1, ..self }) } else { Err(Stop::TooDeep) }
    }

    fn sequence(self, statements: &StmtSeq) -> Result<Node> {
        let lower = |statement| match self.statement(statement) {
            Err(Stop::Unparsed(why)) => Ok(Node::Unparsed(why, Box::new(Node::Sequence(Vec::new())))),
            other => other,
        };
        statements.iter().map(lower).collect::<Result<_>>().map(Node::Sequence)
    }

    fn statement(self, statement: &Stmt) -> Result<Node> {
        let mut node = self.command(&statement.command)?;
        if !statement.redirects.is_empty() {
            let redirects = statement.redirects.iter().map(|it| self.redirect(it)).collect::<Result<_>>()?;
            node = Node::Redirected(Box::new(node), redirects, statement.redirects.iter().any(diverts_output));
        }
        if statement.negated {
            node = Node::Not(Box::new(node));
        }
        let is_background = matches!(statement.terminator, Some(StmtTerminator::Background(_)));
        Ok(if is_background { Node::Background(Box::new(node)) } else { node })
    }

    fn command(self, command: &Command) -> Result<Node> {
        let simple = |name: Word, args: &mut dyn Iterator<Item = &ast::Word>, assignments: &[ast::Assignment]| {
            let words = [name].into_iter().chain(self.words(args)?).filter(|word| !word.is_empty()).collect();
            Ok(Node::Simple {
                assignments: assignments.iter().map(|it| self.assignment(it)).collect::<Result<_>>()?,
                words,
            })
        };
        match command {
            Command::Simple(it) => simple(self.word(&it.name)?, &mut it.args.iter(), &it.assignments),
            Command::Builtin(builtin) => {
                let (name, first, rest, assignments) = match builtin {
                    BuiltinCommand::Break(it) => ("break", &it.depth, &it.extra_args, &it.assignments),
                    BuiltinCommand::Continue(it) => ("continue", &it.depth, &it.extra_args, &it.assignments),
                    BuiltinCommand::Return(it) => ("return", &it.code, &it.extra_args, &it.assignments),
                    BuiltinCommand::Exit(it) => ("exit", &it.code, &it.extra_args, &it.assignments),
                };
                simple(vec![plain(name)], &mut first.iter().chain(rest), assignments)
            }
            Command::Decl(it) => {
                let (mut assignments, mut words) = (Vec::new(), vec![vec![plain(it.variant.to_string())]]);
                for operand in &it.operands {
                    match operand {
                        DeclOperand::Flag(word) | DeclOperand::Dynamic(word) => {
                            match quoted_assignment(self.word(word)?) {
                                Ok(assignment) => {
                                    words.push(vec![plain(self.text(word.span))]);
                                    assignments.push(assignment);
                                }
                                Err(word) => words.push(word),
                            }
                        }
                        DeclOperand::Name(name) => words.push(self.heredoc_text(self.text(name.span))?),
                        DeclOperand::Assignment(assignment) => {
                            words.push(vec![plain(self.text(assignment.span))]);
                            assignments.push(self.assignment(assignment)?);
                        }
                    }
                }
                let prefix = it.assignments.iter().map(|it| self.assignment(it)).collect::<Result<_>>()?;
                let set = Node::Simple { assignments, words: Vec::new() };
                Ok(Node::Sequence(vec![set, Node::Simple { assignments: prefix, words }]))
            }
            Command::Binary(it) => Ok(match (self.statement(&it.left)?, it.op, self.statement(&it.right)?) {
                (Node::Pipeline(mut stages), BinaryOp::Pipe | BinaryOp::PipeAll, next) => {
                    stages.push(next);
                    Node::Pipeline(stages)
                }
                (first, BinaryOp::Pipe | BinaryOp::PipeAll, next) => Node::Pipeline(vec![first, next]),
                (Node::Chain(first, mut links), op, next) => {
                    links.push((op == BinaryOp::And, next));
                    Node::Chain(first, links)
                }
                (first, op, next) => Node::Chain(Box::new(first), vec![(op == BinaryOp::And, next)]),
            }),
            Command::Compound(it) => self.inner()?.compound(it),
            Command::Function(it) => {
                let name = it.header.static_names().next().map(ToString::to_string).unwrap_or_default();
                Ok(Node::Function(name, Arc::new(self.statement(&it.body)?)))
            }
            Command::AnonymousFunction(_) => unsupported("a function"),
        }
    }

    fn compound(self, command: &CompoundCommand) -> Result<Node> {
        let boxed = |body| self.sequence(body).map(Box::new);
        let expand = |span| self.unknown(self.text(span)).map(|part| Node::Expand(vec![part]));
        let repeat = |first: Node, body| Ok(Node::Loop(Box::new(Node::Sequence(vec![first, self.sequence(body)?]))));
        let each = |name: String, words: Option<&Vec<ast::Word>>, body| {
            let words = words.map_or_else(|| Ok(vec![vec![variable("@", true)]]), |it| self.words(it.iter()))?;
            Ok(Node::For { name, words, body: boxed(body)? })
        };
        match command {
            CompoundCommand::If(it) => {
                let arms =
                    [(&it.condition, &it.then_branch)].into_iter().chain(it.elif_branches.iter().map(|(a, b)| (a, b)));
                let arms =
                    arms.map(|(test, body)| Ok((self.sequence(test)?, self.sequence(body)?))).collect::<Result<_>>()?;
                Ok(Node::If(
                    arms,
                    it.else_branch.as_ref().map_or_else(|| Ok(Box::new(Node::Sequence(Vec::new()))), boxed)?,
                ))
            }
            CompoundCommand::For(it) => {
                let name = it.targets.first().and_then(|target| target.name.as_ref()).map(ToString::to_string);
                each(name.unwrap_or_default(), it.words.as_ref(), &it.body)
            }
            CompoundCommand::Select(it) => each(it.variable.to_string(), Some(&it.words), &it.body),
            CompoundCommand::ArithmeticFor(it) => {
                repeat(expand(Span::from_positions(it.left_paren_span.start, it.right_paren_span.end))?, &it.body)
            }
            CompoundCommand::While(it) => repeat(self.sequence(&it.condition)?, &it.body),
            CompoundCommand::Until(it) => repeat(self.sequence(&it.condition)?, &it.body),
            CompoundCommand::Case(it) => {
                let patterns = it.cases.iter().flat_map(|case| &case.patterns).map(|pattern| expand(pattern.span));
                let arms =
                    it.cases.iter().map(|case| self.sequence(&case.body)).collect::<Result<_>>().map(Node::Choice);
                [self.word(&it.word).map(Node::Expand)]
                    .into_iter()
                    .chain(patterns)
                    .chain([arms])
                    .collect::<Result<_>>()
                    .map(Node::Sequence)
            }
            CompoundCommand::Subshell(body) => boxed(body).map(Node::Subshell),
            CompoundCommand::BraceGroup(body) => self.sequence(body),
            CompoundCommand::Arithmetic(it) => self.double_parentheses(it.span),
            CompoundCommand::Conditional(it) => expand(it.span),
            CompoundCommand::Time(it) => {
                it.command.as_ref().map_or(Ok(Node::Sequence(Vec::new())), |it| self.statement(it))
            }
            CompoundCommand::Coproc(it) => Ok(Node::Background(Box::new(self.statement(&it.body)?))),
            CompoundCommand::Repeat(_) | CompoundCommand::Foreach(_) | CompoundCommand::Always(_) => {
                unsupported("a block")
            }
        }
    }

    fn double_parentheses(self, span: Span) -> Result<Node> {
        // Where the last two do not close the first two, the parser's span is a byte too long.
        let (start, end) = (span.start.offset(), span.end.offset());
        let mut texts = [end, end.saturating_sub(1)].into_iter().filter_map(|end| self.source.get(start..end));
        match texts.find(|text| text.ends_with("))")) {
            Some(text) if is_two_subshells(text) => script(&text.replacen('(', "( ", 1), self.depth),
            Some(text) => Ok(Node::Expand(vec![self.unknown(text)?])),
            None => unsupported("a sum"),
        }
    }

    fn assignment(self, assignment: &ast::Assignment) -> Result<Assignment> {
        let ast::Assignment { target, value, append, .. } = assignment;
        let (mut words, elements) = match value {
            AssignmentValue::Scalar(word) => (vec![self.word(word)?], &[][..]),
            AssignmentValue::Compound(array) => {
                (self.words(array.elements.iter().map(|it| &it.value().word))?, &array.elements[..])
            }
        };
        let keys = elements.iter().filter_map(|element| match element {
            ArrayElem::Keyed { key, .. } | ArrayElem::KeyedAppend { key, .. } => Some(self.text(key.span())),
            _ => None,
        });
        let keys: Word = keys.map(|key| self.unknown(key)).collect::<Result<_>>()?;
        let value = match value {
            _ if target.subscript.is_some() || !keys.is_empty() => {
                words.extend([keys, vec![self.unknown(self.text(target.span))?]]);
                Assigned::Partial(words)
            }
            AssignmentValue::Scalar(_) => Assigned::Text(words.remove(0)),
            AssignmentValue::Compound(_) => Assigned::List(words),
        };
        Ok(Assignment { name: target.name.to_string(), value, adds: *append })
    }

    fn redirect(self, redirect: &ast::Redirect) -> Result<Redirect> {
        let word = match &redirect.target {
            RedirectTarget::Word(word) => self.word(word)?,
            // With escapes hidden, another line may have been taken for its end.
            RedirectTarget::Heredoc(it) if it.delimiter.cooked.contains(escapes::FILLER) => {
                return unsupported("a here-document");
            }
            // From the source: the parser takes every here-document after the first on a line to be quoted.
            RedirectTarget::Heredoc(it) => {
                let indent = |c| c == '\t' && it.delimiter.strip_tabs;
                let body: String =
                    self.text(it.body.span).split_inclusive('\n').map(|line| line.trim_start_matches(indent)).collect();
                if self.text(it.delimiter.span).contains(['\'', '"', '\\']) {
                    vec![plain(body)]
                } else {
                    self.heredoc_text(&body)?
                }
            }
        };
        Ok(match redirect.kind {
            RedirectKind::Input => Redirect::Read(word),
            RedirectKind::HereDoc | RedirectKind::HereDocStrip | RedirectKind::HereString => Redirect::Text(word),
            RedirectKind::DupInput | RedirectKind::DupOutput => Redirect::Duplicate(word),
            RedirectKind::Append | RedirectKind::ReadWrite => Redirect::Append(word),
            _ => Redirect::Write(word),
        })
    }
}

/// Whether it sends standard output elsewhere, as `>` does and `2>` does not.
fn diverts_output(redirect: &ast::Redirect) -> bool {
    use RedirectKind::{Append, Clobber, DupOutput, Output, OutputBoth};
    let is_output = matches!(redirect.kind, Output | Clobber | Append | DupOutput | OutputBoth);
    is_output && redirect.fd.is_none_or(|descriptor| descriptor == 1)
}

/// The parser takes `export "NAME=value"` for a plain word. Any other word is given back.
fn quoted_assignment(mut word: Word) -> std::result::Result<Assignment, Word> {
    let is_name = |name: &str| !name.is_empty() && name.bytes().all(|it| it.is_ascii_alphanumeric() || it == b'_');
    let Some(Part::Text { text, .. }) = word.first_mut() else { return Err(word) };
    let Some((name, value)) = text.split_once('=').filter(|(name, _)| is_name(name)) else { return Err(word) };
    let name = name.to_owned();
    *text = value.to_owned();
    Ok(Assignment { name, value: Assigned::Text(word), adds: false })
}

/// `((a); (b))` starts and ends as a sum does, but its second parenthesis closes early.
fn is_two_subshells(text: &str) -> bool {
    let mut depth = 0;
    let inner = text.strip_prefix("((").and_then(|it| it.strip_suffix("))")).unwrap_or_default();
    inner.chars().any(|c| {
        depth += i32::from(c == '(') - i32::from(c == ')');
        depth < 0
    })
}
