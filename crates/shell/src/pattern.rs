//! Shell patterns: `*`, `?` and `[...]`, as in globs, `case`, `${name#...}`, `find -name` and `grep --include`.

use bstr::ByteSlice;

use crate::stop::{Result, unsupported};

/// A compiled pattern. `*` and `?` match `/` and a leading `.` too; a caller that differs checks for those itself.
pub(crate) struct Pattern {
    tokens: Vec<PatternToken>,
    ignores_case: bool,
}

/// One character, or one byte that is not UTF-8.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Unit {
    Character(char),
    Byte(u8),
}

enum PatternToken {
    Exactly(Unit),
    AnyOne,
    AnyRun,
    Set { is_negated: bool, members: Vec<Member> },
}

enum Member {
    Range(Unit, Unit),
    Class(fn(char) -> bool),
}

/// The units of `text`, each with its length in bytes.
fn units(text: &[u8]) -> impl DoubleEndedIterator<Item = (Unit, usize)> {
    text.char_indices().map(|(start, end, character)| {
        let is_valid = character != char::REPLACEMENT_CHARACTER || &text[start..end] == "\u{fffd}".as_bytes();
        (if is_valid { Unit::Character(character) } else { Unit::Byte(text[start]) }, end - start)
    })
}

/// `text` as a pattern that matches only itself.
pub(crate) fn escape(text: &[u8]) -> Vec<u8> {
    let mut escaped = Vec::with_capacity(text.len());
    for &byte in text {
        if b"\\*?[]!^-(".contains(&byte) {
            escaped.push(b'\\');
        }
        escaped.push(byte);
    }
    escaped
}

impl Pattern {
    /// Compiles `text`, in which a backslash makes the next character plain.
    pub(crate) fn new(text: &[u8]) -> Result<Self> {
        let all: Vec<Unit> = units(text).map(|(unit, _)| unit).collect();
        let mut rest = &all[..];
        let mut tokens = Vec::new();
        while let Some((&unit, after)) = rest.split_first() {
            rest = after;
            tokens.push(match unit {
                Unit::Character('*') => PatternToken::AnyRun,
                Unit::Character('?') => PatternToken::AnyOne,
                Unit::Character('[') => parse_set(&mut rest)?.unwrap_or(PatternToken::Exactly(unit)),
                Unit::Character('\\') => PatternToken::Exactly(*rest.split_off_first().unwrap_or(&unit)),
                _ => PatternToken::Exactly(unit),
            });
        }
        Ok(Self { tokens, ignores_case: false })
    }

    pub(crate) fn ignoring_case(self) -> Self {
        Self { ignores_case: true, ..self }
    }

    /// Whether it has no wildcard, and so matches one text at most.
    pub(crate) fn is_plain(&self) -> bool {
        self.tokens.iter().all(|token| matches!(token, PatternToken::Exactly(_)))
    }

    pub(crate) fn starts_with_dot(&self) -> bool {
        matches!(self.tokens.first(), Some(PatternToken::Exactly(Unit::Character('.'))))
    }

    /// Whether it matches the whole of `text`.
    pub(crate) fn matches(&self, text: &[u8]) -> bool {
        self.prefixes(text).last() == Some(&text.len())
    }

    /// The length of each start of `text` that it matches, shortest first.
    pub(crate) fn prefixes(&self, text: &[u8]) -> Vec<usize> {
        self.lengths(|index| &self.tokens[index], units(text))
    }

    /// The length of each end of `text` that it matches, shortest first.
    pub(crate) fn suffixes(&self, text: &[u8]) -> Vec<usize> {
        self.lengths(|index| &self.tokens[self.tokens.len() - 1 - index], units(text).rev())
    }

    /// Follows every way of matching at once, so that no pattern takes longer than its length times the text's.
    fn lengths<'a>(
        &self,
        token: impl Fn(usize) -> &'a PatternToken,
        mut text: impl Iterator<Item = (Unit, usize)>,
    ) -> Vec<usize> {
        let count = self.tokens.len();
        // `reached[n]` says that the first `n` tokens can match the text so far.
        let mut reached = vec![false; count + 1];
        reached[0] = true;
        let mut lengths = Vec::new();
        let mut length = 0;

        loop {
            for index in 0..count {
                reached[index + 1] |= reached[index] && matches!(token(index), PatternToken::AnyRun);
            }
            if reached[count] {
                lengths.push(length);
            }
            let Some((unit, width)) = text.next() else { return lengths };
            length += width;
            reached[count] = false;
            for index in (0..count).rev() {
                if reached[index] && !matches!(token(index), PatternToken::AnyRun) {
                    reached[index] = false;
                    reached[index + 1] |= self.accepts(token(index), unit);
                }
            }
            if !reached.contains(&true) {
                return lengths;
            }
        }
    }

    fn accepts(&self, token: &PatternToken, unit: Unit) -> bool {
        let fold = |unit| match unit {
            Unit::Character(it) if self.ignores_case => Unit::Character(it.to_lowercase().next().unwrap_or(it)),
            other => other,
        };
        let is_member = |member: &Member| match member {
            Member::Range(low, high) => (fold(*low)..=fold(*high)).contains(&fold(unit)),
            Member::Class(holds) => matches!(unit, Unit::Character(character) if holds(character)),
        };
        match token {
            PatternToken::Exactly(wanted) => fold(*wanted) == fold(unit),
            PatternToken::AnyOne | PatternToken::AnyRun => true,
            PatternToken::Set { is_negated, members } => members.iter().any(is_member) != *is_negated,
        }
    }
}

/// Takes what follows a `[` from `text`. `None`, with nothing taken, if no `]` closes it.
fn parse_set(text: &mut &[Unit]) -> Result<Option<PatternToken>> {
    use Unit::Character;
    let mut rest = *text;
    let is_negated = matches!(rest.first(), Some(Character('!' | '^')));
    rest = &rest[usize::from(is_negated)..];
    let mut members = Vec::new();
    loop {
        match rest {
            [] => return Ok(None),
            [Character(']'), after @ ..] if !members.is_empty() => {
                *text = after;
                return Ok(Some(PatternToken::Set { is_negated, members }));
            }
            [Character('['), Character(':'), after @ ..] => {
                let end = after
                    .windows(2)
                    .position(|pair| pair == [Character(':'), Character(']')])
                    .ok_or_else(|| unsupported("`[:` without `:]` in a pattern"))?;
                let name: String = after[..end]
                    .iter()
                    .filter_map(|unit| if let Character(it) = unit { Some(*it) } else { None })
                    .collect();
                members
                    .push(Member::Class(class(&name).ok_or_else(|| unsupported(format!("the class `[:{name}:]`")))?));
                rest = &after[end + 2..];
            }
            [Character('['), Character('.' | '='), ..] => return Err(unsupported("`[.` and `[=` in a pattern")),
            _ => {
                let Some(low) = take_member(&mut rest) else { return Ok(None) };
                let mut high = low;
                if matches!(rest, [Character('-'), next, ..] if *next != Character(']')) {
                    rest = &rest[1..];
                    high = take_member(&mut rest).unwrap_or(low);
                }
                members.push(Member::Range(low, high));
            }
        }
    }
}

fn take_member(text: &mut &[Unit]) -> Option<Unit> {
    match *text.split_off_first()? {
        Unit::Character('\\') => text.split_off_first().copied(),
        unit => Some(unit),
    }
}

/// The test for a POSIX class of characters, such as `alpha`, as glibc has it in `C.UTF-8`.
pub(crate) fn class(name: &str) -> Option<fn(char) -> bool> {
    fn is_space(it: char) -> bool {
        // The spaces that do not break a line are left out.
        it.is_whitespace() && !matches!(it, '\u{85}' | '\u{a0}' | '\u{2007}' | '\u{202f}')
    }
    fn is_graph(it: char) -> bool {
        !it.is_control() && !is_space(it)
    }
    Some(match name {
        "alpha" => char::is_alphabetic,
        "digit" => |it| it.is_ascii_digit(),
        "alnum" => |it| it.is_alphabetic() || it.is_ascii_digit(),
        "upper" => char::is_uppercase,
        "lower" => char::is_lowercase,
        "space" => is_space,
        "blank" => |it| it == '\t' || (is_space(it) && !it.is_control() && !matches!(it, '\u{2028}' | '\u{2029}')),
        "punct" => |it| is_graph(it) && !it.is_alphabetic() && !it.is_ascii_digit(),
        "print" => |it| !it.is_control(),
        "graph" => is_graph,
        "cntrl" => char::is_control,
        "xdigit" => |it| it.is_ascii_hexdigit(),
        _ => return None,
    })
}
