//! The glob grammar: `*`, `**`, `?`, `[a-z]`, `{a,b}`, and `\` before a character that means itself.
//!
//! A library would compile each glob to a regular expression, which costs a hook more than all its other work.

use alloc::string::String;
use alloc::vec::Vec;
use alloc::{format, vec};

const MAX_ALTERNATIVES: usize = 1024;

#[derive(Clone, Debug)]
pub(crate) enum GlobToken {
    Char(char),
    One,
    Star,
    Class { negated: bool, ranges: Vec<(char, char)> },
}

#[derive(Clone, Debug)]
pub(crate) enum GlobSegment {
    Name(Vec<GlobToken>),
    AnyDepth,
}

/// The globs that `glob` stands for once its braces are multiplied out.
pub fn alternatives(glob: &str) -> Result<Vec<String>, &'static str> {
    let (mut pending, mut done) = (vec![String::from(glob)], Vec::new());
    while let Some(glob) = pending.pop() {
        match innermost_braces(&glob)?.as_deref() {
            Some(cuts @ [open, .., close]) => pending.extend(
                cuts.windows(2)
                    .map(|cut| format!("{}{}{}", &glob[..*open], &glob[cut[0] + 1..cut[1]], &glob[close + 1..])),
            ),
            _ => done.push(glob),
        }
        if pending.len() + done.len() > MAX_ALTERNATIVES {
            return Err("its braces stand for too many patterns");
        }
    }
    Ok(done)
}

/// Where the first pair of braces to close opens, has its commas, and closes.
fn innermost_braces(glob: &str) -> Result<Option<Vec<usize>>, &'static str> {
    let (mut cuts, mut in_class, mut chars) = (Vec::new(), false, glob.char_indices());
    while let Some((at, c)) = chars.next() {
        match c {
            '\\' => drop(chars.next()),
            '[' | ']' => in_class = c == '[',
            _ if in_class => {}
            '{' => cuts = vec![at],
            ',' if !cuts.is_empty() => cuts.push(at),
            '}' if cuts.is_empty() => return Err("it has a `}` that nothing opens"),
            '}' => return Ok(Some([cuts, vec![at]].concat())),
            _ => {}
        }
    }
    if cuts.is_empty() { Ok(None) } else { Err("it has a `{` that is never closed") }
}

/// Splits a glob without braces into its leading segments that are plain text, and the rest.
pub fn split_fixed(glob: &str) -> (String, &str) {
    let (mut fixed, mut last_slash, mut chars) = (String::new(), (0, 0), glob.char_indices());
    while let Some((at, c)) = chars.next() {
        match c {
            '*' | '?' | '[' => return (String::from(&fixed[..last_slash.0]), &glob[last_slash.1..]),
            '\\' => fixed.push(chars.next().map_or(c, |(_, escaped)| escaped)),
            _ => fixed.push(c),
        }
        if c == '/' {
            last_slash = (fixed.len(), at + 1);
        }
    }
    (fixed, "")
}

/// The glob that matches just this text.
pub fn escape_glob(text: &str) -> String {
    text.chars().flat_map(|c| "\\*?[]{}".contains(c).then_some('\\').into_iter().chain([c])).collect()
}

pub(crate) fn parse(glob: &str) -> Result<Vec<GlobSegment>, &'static str> {
    let segment = |text| if text == "**" { Ok(GlobSegment::AnyDepth) } else { parse_name(text).map(GlobSegment::Name) };
    glob.split('/').filter(|text| !text.is_empty()).map(segment).collect()
}

fn parse_name(name: &str) -> Result<Vec<GlobToken>, &'static str> {
    let (mut tokens, mut chars) = (Vec::with_capacity(name.len()), name.chars());
    while let Some(c) = chars.next() {
        tokens.push(match c {
            '*' => GlobToken::Star,
            '?' => GlobToken::One,
            '\\' => GlobToken::Char(chars.next().unwrap_or(c)),
            '[' => {
                let (class, rest) = parse_class(chars.as_str())?;
                chars = rest.chars();
                class
            }
            _ => GlobToken::Char(c),
        });
    }
    Ok(tokens)
}

/// Parses the class that `text` has after a `[`. Also gives what follows it.
fn parse_class(text: &str) -> Result<(GlobToken, &str), &'static str> {
    let (negated, text) = text.strip_prefix(['!', '^']).map_or((false, text), |rest| (true, rest));
    // A `]` that comes first is a member.
    let end = text.char_indices().skip(1).find(|(_, c)| *c == ']').ok_or("it has a `[` that is never closed")?.0;
    let (members, mut ranges) = (text[..end].chars().collect::<Vec<_>>(), Vec::new());
    let mut members = &members[..];
    while let [low, rest @ ..] = members {
        let (high, rest) = match rest {
            ['-', high, rest @ ..] => (high, rest),
            _ => (low, rest),
        };
        ranges.push((*low, *high));
        members = rest;
    }
    if ranges.iter().any(|(low, high)| low > high) {
        return Err("it has a range that runs backwards");
    }
    Ok((GlobToken::Class { negated, ranges }, &text[end + 1..]))
}

pub(crate) fn name_matches(tokens: &[GlobToken], name: &str) -> bool {
    let takes = |token: &GlobToken, c: &char| match token {
        GlobToken::Char(wanted) => wanted == c,
        GlobToken::Class { negated, ranges } => ranges.iter().any(|(low, high)| (low..=high).contains(&c)) != *negated,
        GlobToken::One | GlobToken::Star => true,
    };
    sequence_matches(tokens, name.chars(), |token| matches!(token, GlobToken::Star), takes)
}

pub(crate) fn matches(segments: &[GlobSegment], text: &str) -> bool {
    let is_any_depth = |segment: &GlobSegment| matches!(segment, GlobSegment::AnyDepth);
    sequence_matches(segments, text.split_terminator('/'), is_any_depth, |segment, name| segment.takes(name))
}

pub(crate) fn may_match_below(segments: &[GlobSegment], text: &str) -> bool {
    let mut names = text.split_terminator('/');
    for segment in segments {
        match (segment, names.next()) {
            (GlobSegment::AnyDepth, _) | (_, None) => return true,
            (_, Some(name)) if !segment.takes(name) => return false,
            _ => {}
        }
    }
    false
}

impl GlobSegment {
    pub(crate) fn takes(&self, name: &str) -> bool {
        matches!(self, Self::Name(tokens) if name_matches(tokens, name))
    }
}

/// Whether `pattern` matches all of `items`.
///
/// Only the latest star is ever widened, so this costs at most the product of the two lengths.
fn sequence_matches<P, I: Iterator + Clone>(
    mut pattern: &[P],
    mut items: I,
    is_star: impl Fn(&P) -> bool,
    takes: impl Fn(&P, &I::Item) -> bool,
) -> bool {
    let mut after_star = None;
    loop {
        match pattern {
            [star] if is_star(star) => return true,
            [star, rest @ ..] if is_star(star) => (pattern, after_star) = (rest, Some((rest, items.clone()))),
            _ => match (pattern, items.next(), &mut after_star) {
                ([], None, _) => return true,
                ([first, rest @ ..], Some(item), _) if takes(first, &item) => pattern = rest,
                (_, Some(_), Some((rest, resume))) => {
                    resume.next();
                    (pattern, items) = (*rest, resume.clone());
                }
                _ => return false,
            },
        }
    }
}
