//! Parsing basic and extended regular expressions with GNU's additions.
//!
//! A mistake is refused like a form that is missing, since each tool has its own words and status for it.

use bstr::ByteSlice;

use super::brackets::{self, take_unit};
use super::characters::{Assertion, CaseFolding, Member, Set, Unit, is_word_character};
use super::dialect::{Dialect, Flags, Parsed};
use super::tree::{MAX_DEPTH, Node};
use crate::bytes::eat;
use crate::escapes;
use crate::pattern::class;

const MAX_COUNT: usize = 32767;

/// The least and the most times that something is repeated.
pub(super) type Count = (usize, Option<usize>);

/// Gives the pattern's tree, and how many groups it has.
pub(super) fn parse(pattern: &[u8], dialect: Dialect, flags: Flags) -> Parsed<(Node, usize)> {
    let unescaped = if dialect == Dialect::Awk { &without_awk_escapes(pattern)? } else { pattern };
    let mut parser = PosixParser { rest: unescaped, dialect, flags, groups: 0, closed: Vec::new(), depth: 0 };
    let tree = if dialect == Dialect::Fixed { parser.plain_text() } else { parser.choice()? };
    Ok((tree, parser.groups))
}

/// Replaces escapes such as `\n` and `\101` with their bytes, which then mean what they would if typed.
fn without_awk_escapes(mut pattern: &[u8]) -> Parsed<Vec<u8>> {
    let mut bytes = Vec::new();
    while let Some(&byte) = pattern.split_off_first() {
        match (byte, pattern) {
            (b'\\', [b'a' | b'b' | b'f' | b'n' | b'r' | b't' | b'v' | b'0'..=b'7', ..])
            | (b'\\', [b'x', b'0'..=b'9' | b'a'..=b'f' | b'A'..=b'F', ..]) => {
                pattern = &pattern[escapes::unescape_one(pattern, escapes::Dialect::Format, &mut bytes)..];
            }
            (b'\\', [known, after @ ..]) if b"<>`'yBwWsS{}[]()|*+?.^$\\/-".contains(known) => {
                bytes.extend([byte, if *known == b'y' { b'b' } else { *known }]);
                pattern = after;
            }
            (b'\\', _) => return Err("an escape that awk warns of"),
            _ => bytes.push(byte),
        }
    }
    Ok(bytes)
}

struct PosixParser<'a> {
    rest: &'a [u8],
    dialect: Dialect,
    flags: Flags,
    groups: usize,
    /// The groups that a back-reference may name here.
    closed: Vec<usize>,
    depth: usize,
}

impl PosixParser<'_> {
    fn is_basic(&self) -> bool {
        self.dialect == Dialect::Basic
    }

    /// Whether a `{` or a `)` that makes no sense stands for itself.
    fn is_lenient(&self) -> bool {
        matches!(self.dialect, Dialect::Awk | Dialect::Egrep)
    }

    /// What follows the operator, if it is next. A basic expression writes it with a backslash.
    fn after_operator(&self, operator: &str) -> Option<&[u8]> {
        let rest = if self.is_basic() { self.rest.strip_prefix(b"\\")? } else { self.rest };
        rest.strip_prefix(operator.as_bytes())
    }

    fn eat_operator(&mut self, operator: &str) -> bool {
        let Some(left) = self.after_operator(operator).map(<[u8]>::len) else { return false };
        self.rest = &self.rest[self.rest.len() - left..];
        true
    }

    fn is_at_branch_end(&self) -> bool {
        let ends_group = self.depth > 0 && self.after_operator(")").is_some();
        self.rest.is_empty() || ends_group || self.after_operator("|").is_some()
    }

    fn plain_text(&mut self) -> Node {
        let case = self.flags.case(CaseFolding::ByCapital);
        Node::Sequence(std::iter::from_fn(|| take_unit(&mut self.rest)).map(|it| Node::Literal(it, case)).collect())
    }

    fn choice(&mut self) -> Parsed<Node> {
        let closed_before = self.closed.len();
        let mut closed_inside = Vec::new();
        let mut branches = Vec::new();
        while branches.is_empty() || self.eat_operator("|") {
            branches.push(self.branch()?);
            closed_inside.extend(self.closed.drain(closed_before..));
        }
        self.closed.extend(closed_inside);
        Ok(Node::one_or(branches, Node::Choice))
    }

    fn branch(&mut self) -> Parsed<Node> {
        let mut parts = Vec::new();
        while !self.is_at_branch_end() {
            let atom = self.atom(&parts)?;
            parts.push(if matches!(atom, Node::Look(_)) { atom } else { self.repeats(atom)? });
        }
        Ok(Node::one_or(parts, Node::Sequence))
    }

    /// Wraps `node` in each `*`, `+`, `?` and count that follows.
    fn repeats(&mut self, mut node: Node) -> Parsed<Node> {
        for round in 0..4 {
            if round > 0 && self.is_basic() && (self.rest.starts_with(b"*") || self.rest.starts_with(b"\\{")) {
                break;
            }
            let Some((least, most)) = self.take_repeat()? else { return Ok(node) };
            // The C library copies what it repeats, and loses the anchors' conditions in the copies.
            let is_copied = least > 1 || most.map_or(least == 1, |most| most > 1);
            if is_copied && node.has(&|part| matches!(part, Node::Look(_))) {
                return Err("an anchor in a group that is repeated with `+` or a count");
            }
            node = Node::Repeat { inner: Box::new(node), least, most, is_lazy: false };
        }
        Err("a repeat of a repeat")
    }

    fn take_repeat(&mut self) -> Parsed<Option<Count>> {
        if eat(&mut self.rest, "*") {
            return Ok(Some((0, None)));
        } else if self.eat_operator("+") {
            return Ok(Some((1, None)));
        } else if self.eat_operator("?") {
            return Ok(Some((0, Some(1))));
        }
        let Some(inside) = self.after_operator("{") else { return Ok(None) };
        match read_count(inside, if self.is_basic() { "\\}" } else { "}" })? {
            Some((count, left)) => {
                self.rest = &self.rest[self.rest.len() - left..];
                Ok(Some(count))
            }
            None if self.is_lenient() => Ok(None),
            None => Err("a `{` that starts no count"),
        }
    }

    /// Parses one thing that may be repeated, which comes after `parts` in its branch.
    fn atom(&mut self, parts: &[Node]) -> Parsed<Node> {
        let follows_nothing = matches!(parts.last(), None | Some(Node::Look(_)));
        if follows_nothing {
            self.check_plain_operator(parts)?;
        }
        if self.eat_operator("(") {
            return self.group();
        }
        if self.after_operator(")").is_some() && !self.is_lenient() {
            return Err("a `)` without its `(`");
        }
        let is_multiline = self.flags.is_multiline;
        Ok(match take_unit(&mut self.rest).ok_or("nothing where something must be")? {
            Unit::Character('.') => Node::Set(Set::any(!is_multiline)),
            Unit::Character('[') => Node::Set(brackets::parse(&mut self.rest, self.dialect, self.flags)?),
            Unit::Character('^') if !self.is_basic() || parts.is_empty() => {
                Node::Look(if is_multiline { Assertion::LineStart } else { Assertion::Start })
            }
            Unit::Character('$') if !self.is_basic() || self.is_at_branch_end() => {
                Node::Look(if is_multiline { Assertion::LineEnd } else { Assertion::End })
            }
            // One of GNU's two matchers takes this for an anchor.
            Unit::Character('$') if matches!(self.rest, [b')' | b'|', _, ..]) => return Err("`$)` or `$|`"),
            Unit::Character('\\') => self.escape()?,
            unit => self.literal(unit),
        })
    }

    /// Checks that a repeat with nothing before it, if one is next, stands for itself.
    fn check_plain_operator(&self, parts: &[Node]) -> Parsed<()> {
        let is_count = match self.after_operator("{") {
            Some(inside) if self.dialect == Dialect::Awk => read_count(inside, "}")?.is_some(),
            inside => inside.is_some(),
        };
        let is_sign = self.rest.starts_with(b"*") || ["+", "?"].iter().any(|it| self.after_operator(it).is_some());
        let is_at_start = matches!(parts, [] | [Node::Look(Assertion::Start | Assertion::LineStart)]);
        let is_plain = is_at_start && matches!(self.dialect, Dialect::Basic | Dialect::Awk);
        if is_count || (is_sign && !is_plain) { Err("a repeat of nothing") } else { Ok(()) }
    }

    fn literal(&self, unit: Unit) -> Node {
        let is_caseless = matches!(unit, Unit::Character(it) if it.is_ascii() && !it.is_ascii_alphabetic());
        Node::Literal(unit, if is_caseless { CaseFolding::Exact } else { self.flags.case(CaseFolding::ByCapital) })
    }

    fn group(&mut self) -> Parsed<Node> {
        self.groups += 1;
        self.depth += 1;
        if self.depth > MAX_DEPTH {
            return Err("groups nested too deeply");
        }
        let number = self.groups;
        let inner = self.choice()?;
        if !self.eat_operator(")") {
            return Err("a `(` without its `)`");
        }
        self.depth -= 1;
        self.closed.push(number);
        Ok(Node::Group(number, Box::new(inner)))
    }

    fn escape(&mut self) -> Parsed<Node> {
        let is_space = class("space").ok_or("an unknown class")?;
        let unit = take_unit(&mut self.rest).ok_or("a backslash at its end")?;
        let Unit::Character(character) = unit else { return Ok(self.literal(unit)) };
        Ok(match character {
            '1'..='9' => {
                let number = character as usize - '0' as usize;
                if !self.closed.contains(&number) {
                    return Err("a back-reference to no group");
                }
                Node::BackReference(number, self.flags.case(CaseFolding::ByCapital))
            }
            'w' => Node::Set(Set::of(Member::Class(is_word_character))),
            'W' => Node::Set(Set::of(Member::Outside(is_word_character))),
            's' => Node::Set(Set::of(Member::Class(is_space))),
            'S' => Node::Set(Set::of(Member::Outside(is_space))),
            'b' => Node::Look(Assertion::WordEdge),
            'B' => Node::Look(Assertion::NoWordEdge),
            '<' => Node::Look(Assertion::WordStart),
            '>' => Node::Look(Assertion::WordEnd),
            '`' => Node::Look(Assertion::Start),
            '\'' => Node::Look(Assertion::End),
            _ if self.flags.ignores_case && character.is_lowercase() => {
                return Err("a backslash before a plain letter, while case is ignored");
            }
            _ => self.literal(unit),
        })
    }
}

/// Reads a count such as `2,5` and then `closer`. Gives it with how much of `text` is left, or `None` if it is none.
pub(super) fn read_count(text: &[u8], closer: &str) -> Parsed<Option<(Count, usize)>> {
    let length = text.iter().take_while(|byte| byte.is_ascii_digit() || **byte == b',').count();
    let (inside, after) = text.split_at(length);
    let has_two_commas = inside.iter().filter(|byte| **byte == b',').count() > 1;
    let Some(after) = after.strip_prefix(closer.as_bytes()) else {
        return if has_two_commas { Err("a malformed count") } else { Ok(None) };
    };
    let number = |digits: &[u8]| {
        let number = digits.to_str_lossy().parse().ok();
        number.filter(|number| *number <= MAX_COUNT).ok_or("a malformed count")
    };
    let (least, most) = inside.split_once_str(",").unwrap_or((inside, inside));
    let least = if inside.starts_with(b",") { 0 } else { number(least)? };
    let most = if most.is_empty() { None } else { Some(number(most)?) };
    if most.is_some_and(|most| most < least) {
        return Err("a count that runs backwards");
    }
    Ok(Some(((least, most), after.len())))
}
