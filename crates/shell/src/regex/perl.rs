//! Parsing Perl's regular expressions as `grep -P` has them: on UTF-8, with `\w`, `\d`, `\s` and `\b` for ASCII only.

use bstr::ByteSlice;

use super::brackets::{starts_range, take_unit};
use super::characters::{Assertion, CaseFolding, Member, Set, Unit, is_ascii_word_character};
use super::dialect::{Flags, Parsed};
use super::posix::{Count, read_count};
use super::tree::{MAX_DEPTH, Node};
use crate::bytes::eat;

const UNKNOWN_ESCAPE: &str = "an escape that only Perl's own library has";

/// Gives the pattern's tree, and how many groups it has.
pub(super) fn parse(pattern: &[u8], flags: Flags) -> Parsed<(Node, usize)> {
    let mut parser =
        PerlParser { rest: pattern, flags, dot_takes_newline: false, is_quoting: false, groups: 0, open: Vec::new() };
    let tree = parser.choice()?;
    if !parser.rest.is_empty() {
        return Err("a `)` without its `(`");
    }
    let keeps_while_looking = |node: &Node| match node {
        Node::Around { inner, .. } => inner.has(&|part| matches!(part, Node::Keep)),
        _ => false,
    };
    if tree.has(&keeps_while_looking) { Err("`\\K` in a look-around") } else { Ok((tree, parser.groups)) }
}

struct PerlParser<'a> {
    rest: &'a [u8],
    flags: Flags,
    dot_takes_newline: bool,
    /// Between `\Q` and `\E`.
    is_quoting: bool,
    groups: usize,
    /// For each `(` that is open, its group's number, or 0 if it captures nothing.
    open: Vec<usize>,
}

impl PerlParser<'_> {
    fn eat(&mut self, prefix: &str) -> bool {
        eat(&mut self.rest, prefix)
    }

    fn take(&mut self) -> Parsed<char> {
        match take_unit(&mut self.rest).ok_or("an end in the middle of something")? {
            Unit::Character(character) => Ok(character),
            Unit::Byte(_) => Err("a byte that is not UTF-8"),
        }
    }

    fn choice(&mut self) -> Parsed<Node> {
        let mut branches = vec![self.branch()?];
        while self.eat("|") {
            branches.push(self.branch()?);
        }
        Ok(Node::one_or(branches, Node::Choice))
    }

    fn branch(&mut self) -> Parsed<Node> {
        let mut parts = Vec::new();
        while !self.rest.is_empty() && (self.is_quoting || !matches!(self.rest[0], b'|' | b')')) {
            if !self.is_quoting && self.eat("\\Q") {
                self.is_quoting = !self.eat("\\E");
            } else if self.is_quoting || !self.take_settings(b')') {
                let atom = self.atom()?;
                self.is_quoting &= !self.eat("\\E");
                parts.push(if self.is_quoting { atom } else { self.repeat(atom)? });
            }
        }
        Ok(Node::Sequence(parts))
    }

    /// Takes and applies a `(?i`, `(?s-m` or the like, if it is next and `closer` follows it.
    fn take_settings(&mut self, closer: u8) -> bool {
        let Some(after) = self.rest.strip_prefix(b"(?") else { return false };
        let (letters, after) = after.split_at(after.iter().take_while(|byte| b"ism-".contains(byte)).count());
        if after.first() != Some(&closer) || letters.find_byte(b'-') != letters.rfind_byte(b'-') {
            return false;
        }
        let mut turns_on = true;
        for letter in letters {
            match letter {
                b'i' => self.flags.ignores_case = turns_on,
                b's' => self.dot_takes_newline = turns_on,
                b'm' => self.flags.is_multiline = turns_on,
                _ => turns_on = false,
            }
        }
        self.rest = &after[1..];
        true
    }

    fn take_repeat(&mut self) -> Parsed<Option<Count>> {
        let (count, left) = match self.rest {
            [b'*', after @ ..] => ((0, None), after.len()),
            [b'+', after @ ..] => ((1, None), after.len()),
            [b'?', after @ ..] => ((0, Some(1)), after.len()),
            [b'{', b'0'..=b'9', ..] => match read_count(&self.rest[1..], "}")? {
                Some(found) => found,
                None => return Ok(None),
            },
            _ => return Ok(None),
        };
        self.rest = &self.rest[self.rest.len() - left..];
        Ok(Some(count))
    }

    fn repeat(&mut self, atom: Node) -> Parsed<Node> {
        let Some((least, most)) = self.take_repeat()? else { return Ok(atom) };
        if matches!(atom, Node::Look(_) | Node::Keep | Node::Around { .. }) || (most != Some(1) && is_empty_loop(&atom))
        {
            return Err("a repeat of what may be nothing");
        }
        let is_lazy = self.eat("?");
        let repeat = Node::Repeat { inner: Box::new(atom), least, most, is_lazy };
        Ok(if !is_lazy && self.eat("+") { Node::Atomic(Box::new(repeat)) } else { repeat })
    }

    fn literal(&self, character: char) -> Node {
        Node::Literal(Unit::Character(character), self.flags.case(CaseFolding::Folded))
    }

    fn atom(&mut self) -> Parsed<Node> {
        if self.is_quoting {
            return self.take().map(|character| self.literal(character));
        }
        if self.take_repeat()?.is_some() {
            return Err("a repeat of nothing");
        }
        if self.rest.starts_with(b"(") {
            return self.group();
        }
        Ok(match self.take()? {
            '.' => Node::Set(Set::any(self.dot_takes_newline)),
            '[' => Node::Set(self.set()?),
            // No line starts after the last newline.
            '^' if self.flags.is_multiline => {
                let not_at_end =
                    Node::Around { inner: Box::new(Node::Look(Assertion::End)), behind: 0, is_negated: true };
                let after_newline = Node::Sequence(vec![Node::Look(Assertion::LineStart), not_at_end]);
                Node::Choice(vec![Node::Look(Assertion::Start), after_newline])
            }
            '^' => Node::Look(Assertion::Start),
            '$' => Node::Look(if self.flags.is_multiline { Assertion::LineEnd } else { Assertion::End }),
            '\\' => self.escape()?,
            character => self.literal(character),
        })
    }

    fn group(&mut self) -> Parsed<Node> {
        if self.open.len() == MAX_DEPTH {
            return Err("groups nested too deeply");
        }
        let outer = (self.flags, self.dot_takes_newline);
        let opener = if self.take_settings(b':') {
            "(?:"
        } else {
            ["(?=", "(?!", "(?<=", "(?<!", "(?>", "(?", "(*", "("].into_iter().find(|it| self.eat(it)).unwrap_or("(")
        };
        if matches!(opener, "(?" | "(*") {
            return Err("a kind of group that only Perl's own library has");
        }
        self.groups += usize::from(opener == "(");
        let number = if opener == "(" { self.groups } else { 0 };
        self.open.push(number);
        let inner = self.choice()?;
        self.open.pop();
        (self.flags, self.dot_takes_newline) = outer;
        if !self.eat(")") {
            return Err("a `(` without its `)`");
        }
        Ok(match opener {
            "(" => Node::Group(number, Box::new(inner)),
            "(?>" => Node::Atomic(Box::new(inner)),
            "(?=" | "(?!" => Node::Around { inner: Box::new(inner), behind: 0, is_negated: opener == "(?!" },
            "(?<=" | "(?<!" => look_behind(inner, opener == "(?<!")?,
            _ => inner,
        })
    }

    fn escape(&mut self) -> Parsed<Node> {
        let node = match self.rest {
            [b'b', ..] => Node::Look(Assertion::AsciiWordEdge),
            [b'B', ..] => Node::Look(Assertion::NoAsciiWordEdge),
            [b'A', ..] => Node::Look(Assertion::Start),
            [b'z', ..] => Node::Look(Assertion::End),
            [b'K', ..] => Node::Keep,
            [b'N', after @ ..] if !after.starts_with(b"{") => Node::Set(Set::any(false)),
            [digit @ b'1'..=b'9', after @ ..] => {
                let number = usize::from(digit - b'0');
                let is_longer = after.first().is_some_and(u8::is_ascii_digit);
                if is_longer || number > self.groups || self.open.contains(&number) {
                    return Err("a back-reference to no finished group");
                }
                Node::BackReference(number, self.flags.case(CaseFolding::Folded))
            }
            _ => {
                return Ok(match self.escaped_member()? {
                    Member::One(character) => self.literal(character),
                    class => Node::Set(Set::of(class)),
                });
            }
        };
        self.rest = &self.rest[1..];
        Ok(node)
    }

    /// Takes an escape that means the same inside brackets and outside.
    fn escaped_member(&mut self) -> Parsed<Member> {
        let letter = self.take()?;
        let class: fn(char) -> bool = match letter.to_ascii_lowercase() {
            'd' => |it| it.is_ascii_digit(),
            'w' => is_ascii_word_character,
            's' => is_space,
            'h' => is_horizontal_space,
            _ => return self.escaped_character(letter).map(Member::One),
        };
        Ok(if letter.is_ascii_lowercase() { Member::Class(class) } else { Member::Outside(class) })
    }

    fn escaped_character(&mut self, letter: char) -> Parsed<char> {
        Ok(match letter {
            'a' => '\x07',
            'e' => '\x1b',
            'f' => '\x0c',
            'n' => '\n',
            'r' => '\r',
            't' => '\t',
            '0' => self.character_by_number(8, 2)?,
            'x' if self.eat("{") => {
                let has_digits = !self.rest.starts_with(b"}");
                let character = self.character_by_number(16, 6)?;
                if has_digits && self.eat("}") { character } else { return Err(UNKNOWN_ESCAPE) }
            }
            'x' => self.character_by_number(16, 2)?,
            _ if letter.is_ascii_alphanumeric() => return Err(UNKNOWN_ESCAPE),
            _ => letter,
        })
    }

    fn character_by_number(&mut self, radix: u32, most: usize) -> Parsed<char> {
        let (value, digits) = crate::escapes::number(self.rest, radix, most);
        self.rest = &self.rest[digits..];
        char::from_u32(value).ok_or(UNKNOWN_ESCAPE)
    }

    fn set(&mut self) -> Parsed<Set> {
        if matches!(self.rest, [b':' | b'.' | b'=', after @ ..] if after.contains_str([self.rest[0], b']'])) {
            return Err("a class that is not inside a second pair of brackets");
        }
        let mut set =
            Set { is_negated: self.eat("^"), members: Vec::new(), case: self.flags.case(CaseFolding::Folded) };
        while set.members.is_empty() || !self.eat("]") {
            let mut member = self.member()?;
            if starts_range(self.rest) {
                self.eat("-");
                member = match (member, self.member()?) {
                    (Member::One(low), Member::One(high)) if low <= high => Member::Range(low, high),
                    _ => return Err("a malformed range"),
                };
            }
            set.members.push(member);
        }
        Ok(set)
    }

    fn member(&mut self) -> Parsed<Member> {
        if self.eat("[:") {
            let (name, after) = self.rest.split_once_str(":]").ok_or("an unknown class")?;
            self.rest = after;
            let name = if self.flags.ignores_case && matches!(name, b"upper" | b"lower") { b"alpha" } else { name };
            return ascii_class(name).ok_or("an unknown class");
        }
        match self.take()? {
            '\\' => self.escaped_member(),
            '[' if matches!(self.rest.first(), Some(b'.' | b'=')) => Err("`[.` or `[=` in brackets"),
            character => Ok(Member::One(character)),
        }
    }
}

/// Whether repeating `node` could go round without taking anything. A back-reference alone is known to stop then.
fn is_empty_loop(node: &Node) -> bool {
    node.may_be_empty() && !matches!(node, Node::BackReference(..))
}

/// Each alternative of a look-behind must have one length, but not the same one.
fn look_behind(inner: Node, is_negated: bool) -> Parsed<Node> {
    let branches = if let Node::Choice(branches) = inner { branches } else { vec![inner] };
    let mut looks = Vec::new();
    for branch in branches {
        let behind = branch.fixed_length().ok_or("a look-behind of no fixed length")?;
        looks.push(Node::Around { inner: Box::new(branch), behind, is_negated });
    }
    Ok(Node::one_or(looks, if is_negated { Node::Sequence } else { Node::Choice }))
}

fn is_space(character: char) -> bool {
    matches!(character, ' ' | '\t'..='\r')
}

fn is_horizontal_space(character: char) -> bool {
    let is_vertical = matches!(character, '\n'..='\r' | '\u{85}' | '\u{2028}' | '\u{2029}');
    character == '\u{180e}' || (character.is_whitespace() && !is_vertical)
}

fn ascii_class(name: &[u8]) -> Option<Member> {
    let holds: fn(char) -> bool = match name.strip_prefix(b"^").unwrap_or(name) {
        b"alpha" => |it| it.is_ascii_alphabetic(),
        b"digit" => |it| it.is_ascii_digit(),
        b"alnum" => |it| it.is_ascii_alphanumeric(),
        b"upper" => |it| it.is_ascii_uppercase(),
        b"lower" => |it| it.is_ascii_lowercase(),
        b"punct" => |it| it.is_ascii_punctuation(),
        b"xdigit" => |it| it.is_ascii_hexdigit(),
        b"cntrl" => |it| it.is_ascii_control(),
        b"graph" => |it| it.is_ascii_graphic(),
        b"print" => |it| it.is_ascii_graphic() || it == ' ',
        b"blank" => |it| it == ' ' || it == '\t',
        b"ascii" => |it| it.is_ascii(),
        b"space" => is_space,
        b"word" => is_ascii_word_character,
        _ => return None,
    };
    Some(if name.starts_with(b"^") { Member::Outside(holds) } else { Member::Class(holds) })
}
