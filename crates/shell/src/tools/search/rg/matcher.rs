//! The patterns of `rg`, which are in the syntax of the `regex` library as it was at the time of ripgrep 13.

use std::ops::Range;

use bstr::{BString, ByteSlice};
use regex::bytes::RegexBuilder;
use regex_syntax::ast::{self, AssertionKind, Ast, ClassSetItem, Flag, GroupKind, LiteralKind};

use crate::options::Args;
use crate::regex::{Captures, Dialect, Flags, MatchExtent, Regex};
use crate::stop::{Result, unsupported};
use crate::tools::search::lines::LineMatcher;

const MAX_COMPILED_BYTES: usize = 100 << 20;

pub(super) enum Patterns {
    Default {
        regex: regex::bytes::Regex,
        /// Under `-w`, the first group is the match, and what is around it is only looked at.
        is_word: bool,
        /// Whether it has no class that might take a newline, so that many lines can be searched at once.
        stays_in_line: bool,
    },
    /// Under `-P`, classes such as `\w` reach beyond ASCII, which those of `grep -P` do not.
    Perl { regex: Box<Regex>, has_classes: bool },
}

impl Patterns {
    pub(super) fn new(args: &Args, patterns: &[BString]) -> Result<Self> {
        let extent = match args.last_of(&["-w", "-x"]).map(|given| given.name) {
            Some("-w") => MatchExtent::Words,
            Some(_) => MatchExtent::Whole,
            None => MatchExtent::Any,
        };
        let mut alternatives = Vec::new();
        for pattern in patterns {
            let text = pattern.to_str().map_err(|_| args.refuse("with a pattern that is not UTF-8"))?;
            let text = if args.has("-F") { regex::escape(text) } else { text.to_owned() };
            alternatives.push(if extent == MatchExtent::Whole { format!("^(?:{text})$") } else { text });
        }
        if alternatives.is_empty() {
            return Err(args.refuse("without a pattern"));
        }
        let pattern = alternatives.join("|");
        let case = args.last_of(&["-i", "-s", "-S"]).map_or("-s", |given| given.name);
        if args.has("-P") {
            return Self::perl(args, &pattern, case, extent);
        }
        let refuse = |why: &str| unsupported(format!("the `rg` pattern `{pattern:.80}`, which has {why}"));
        let tree = ast::parse::Parser::new()
            .parse(&pattern)
            .map_err(|error| refuse(&format!("a mistake ({})", error.kind())))?;
        let survey = ast::visit(&tree, Survey::default()).map_err(refuse)?;
        let build = |pattern: &str| {
            let mut builder = RegexBuilder::new(pattern);
            builder.case_insensitive(case == "-i" || (case == "-S" && survey.has_literal && !survey.has_capital));
            builder.multi_line(true).size_limit(MAX_COMPILED_BYTES);
            builder.build().map_err(|_| refuse("a mistake, or too many parts"))
        };
        let mut regex = build(&pattern)?;
        if extent == MatchExtent::Words {
            if regex.is_match(b"") {
                return Err(refuse("an empty match under -w"));
            }
            regex = build(&format!(r"(?:^|\W)({pattern})(?:\W|$)"))?;
        }
        Ok(Self::Default { regex, is_word: extent == MatchExtent::Words, stays_in_line: !survey.may_take_newline })
    }

    fn perl(args: &Args, pattern: &str, case: &str, extent: MatchExtent) -> Result<Self> {
        if case == "-S" {
            return Err(args.refuse("-P with -S"));
        }
        let is_class = |pair: &[u8]| matches!(pair, [b'\\', letter] if b"wWdDsSbB".contains(letter)) || pair == b"[:";
        let has_classes = extent == MatchExtent::Words || pattern.as_bytes().windows(2).any(is_class);
        let flags = Flags { ignores_case: case == "-i", extent, is_multiline: false };
        Ok(Self::Perl { regex: Box::new(Regex::any_of(&[pattern.as_bytes()], Dialect::Perl, flags)?), has_classes })
    }

    /// Each match in `line` with its groups. Unless the line `is_terminated`, there is no match at its very end.
    pub(super) fn all_in(&self, line: &[u8], is_terminated: bool) -> Result<Vec<Captures>> {
        let mut all = Vec::new();
        let mut start = 0;
        let mut last_end = None;
        while start <= line.len()
            && let Some(captures) = self.captures_at(line, start)?
        {
            let found = span(&captures);
            if found.is_empty() && !line.is_ascii() {
                return Err(unsupported("`rg` showing or counting empty matches in text that is not ASCII"));
            }
            start = found.end + usize::from(found.is_empty());
            if last_end.replace(found.end) != Some(found.end) && (is_terminated || found.start < line.len()) {
                all.push(captures);
            }
        }
        Ok(all)
    }

    fn captures_at(&self, line: &[u8], start: usize) -> Result<Option<Captures>> {
        match self {
            Self::Default { regex, is_word, .. } => Ok(regex
                .captures_at(line, start)
                .map(|groups| groups.iter().skip(usize::from(*is_word)).map(|group| Some(group?.range())).collect())),
            Self::Perl { regex, .. } => regex.captures_at(line, start),
        }
    }

    /// Adds `template` to `output`, with each `$1`, `$name` and `${name}` filled in from a match in `line`.
    pub(super) fn expand(&self, mut template: &[u8], line: &[u8], captures: &Captures, output: &mut Vec<u8>) {
        while let Some((before, after)) = template.split_once_str("$") {
            output.extend_from_slice(before);
            let is_braced = after.starts_with(b"{");
            let inside = &after[usize::from(is_braced)..];
            let length = inside.iter().take_while(|byte| byte.is_ascii_alphanumeric() || **byte == b'_').count();
            let (name, rest) = inside.split_at(length);
            if name.is_empty() || (is_braced && !rest.starts_with(b"}")) {
                output.push(b'$');
                template = after.strip_prefix(b"$").unwrap_or(after);
                continue;
            }
            let group = self.group_number(&name.to_str_lossy()).and_then(|number| captures.get(number)?.clone());
            output.extend_from_slice(&line[group.unwrap_or_default()]);
            template = &rest[usize::from(is_braced)..];
        }
        output.extend_from_slice(template);
    }

    fn group_number(&self, name: &str) -> Option<usize> {
        name.parse().ok().or_else(|| match self {
            Self::Default { regex, is_word, .. } => {
                regex.capture_names().skip(usize::from(*is_word)).position(|it| it == Some(name))
            }
            Self::Perl { .. } => None,
        })
    }
}

/// Where a match lies.
pub(super) fn span(captures: &Captures) -> Range<usize> {
    captures[0].clone().unwrap_or_default()
}

impl LineMatcher for Patterns {
    fn first_candidate(&self, lines: &[u8]) -> Option<usize> {
        match self {
            Self::Default { regex, stays_in_line: true, .. } => regex.find(lines).map(|found| found.start()),
            Self::Default { .. } => Some(0),
            Self::Perl { regex, .. } => regex.first_candidate(lines),
        }
    }

    fn is_match(&self, line: &[u8]) -> Result<bool> {
        match self {
            Self::Default { regex, .. } => Ok(regex.is_match(line)),
            Self::Perl { has_classes, .. } if !line.is_utf8() || (*has_classes && !line.is_ascii()) => {
                Err(unsupported("`rg -P` with this pattern on text that is not ASCII"))
            }
            Self::Perl { regex, .. } => regex.is_match(line),
        }
    }
}

/// Looks at a pattern's letters for `-S`, and fails at what ripgrep 13 would not take or would read otherwise.
#[derive(Default)]
struct Survey {
    has_literal: bool,
    has_capital: bool,
    may_take_newline: bool,
}

const TOO_NEW: &str = "an escape or a form that ripgrep 13 does not know";

impl Survey {
    fn literal(&mut self, literal: &ast::Literal) -> Result<(), &'static str> {
        self.has_literal = true;
        self.has_capital |= literal.c.is_uppercase();
        if literal.kind == LiteralKind::Superfluous { Err(TOO_NEW) } else { Ok(()) }
    }

    fn flags(&mut self, flags: &ast::Flags) -> Result<(), &'static str> {
        self.may_take_newline |= flags.flag_state(Flag::DotMatchesNewLine).is_some();
        let changes_lines = flags.flag_state(Flag::CRLF).is_some() || flags.flag_state(Flag::MultiLine) == Some(false);
        if changes_lines { Err("a flag that changes what a line is") } else { Ok(()) }
    }
}

impl ast::Visitor for Survey {
    type Output = Self;
    type Err = &'static str;

    fn finish(self) -> Result<Self, Self::Err> {
        Ok(self)
    }

    fn visit_pre(&mut self, node: &Ast) -> Result<(), Self::Err> {
        use AssertionKind::{EndLine, StartLine, WordBoundary};
        self.may_take_newline |= matches!(node, Ast::ClassBracketed(_) | Ast::ClassPerl(_) | Ast::ClassUnicode(_));
        match node {
            Ast::Literal(literal) if literal.c == '\n' => Err("a newline"),
            Ast::Literal(literal) => self.literal(literal),
            Ast::Assertion(it) if !matches!(it.kind, StartLine | EndLine | WordBoundary) => {
                Err("an anchor other than `^`, `$` and `\\b`")
            }
            Ast::ClassBracketed(class) => match &class.kind {
                ast::ClassSet::Item(ClassSetItem::Literal(only)) if only.c == '\n' && !class.negated => {
                    Err("a newline")
                }
                _ => Ok(()),
            },
            Ast::Flags(set) => self.flags(&set.flags),
            Ast::Group(group) => match &group.kind {
                GroupKind::CaptureName { starts_with_p: false, .. } => Err(TOO_NEW),
                GroupKind::NonCapturing(flags) => self.flags(flags),
                _ => Ok(()),
            },
            _ => Ok(()),
        }
    }

    fn visit_class_set_item_pre(&mut self, item: &ClassSetItem) -> Result<(), Self::Err> {
        match item {
            ClassSetItem::Literal(literal) => self.literal(literal),
            ClassSetItem::Range(range) => self.literal(&range.start).and(self.literal(&range.end)),
            _ => Ok(()),
        }
    }
}
