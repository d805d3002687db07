//! Characters, sets of them, and what a pattern can ask of the two around a position.

use crate::pattern::class;

/// One character, or one byte that is not UTF-8.
#[derive(Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub(super) enum Unit {
    Character(char),
    Byte(u8),
}

impl Unit {
    /// The first unit of `text`, with its length in bytes.
    pub(super) fn first(text: &[u8]) -> Option<(Self, usize)> {
        Some(Self::decoded(*text.first()?, bstr::decode_utf8(text)))
    }

    /// The last unit of `text`, with its length in bytes.
    pub(super) fn last(text: &[u8]) -> Option<(Self, usize)> {
        Some(Self::decoded(*text.last()?, bstr::decode_last_utf8(text)))
    }

    fn decoded(byte: u8, (character, width): (Option<char>, usize)) -> (Self, usize) {
        character.map_or((Self::Byte(byte), 1), |character| (Self::Character(character), width))
    }

    pub(super) fn push_to(self, bytes: &mut Vec<u8>) {
        match self {
            Self::Character(character) => bytes.extend(character.encode_utf8(&mut [0; 4]).bytes()),
            Self::Byte(byte) => bytes.push(byte),
        }
    }
}

/// `towupper(3)`, which leaves alone a letter such as `ß` that has no single capital.
pub(crate) fn to_upper(character: char) -> char {
    let mut upper = character.to_uppercase();
    if upper.len() == 1 { upper.next().unwrap_or(character) } else { character }
}

/// `towlower(3)`.
pub(crate) fn to_lower(character: char) -> char {
    character.to_lowercase().next().unwrap_or(character)
}

/// Whether it is a letter, a digit or `_`.
pub(super) fn is_word_character(character: char) -> bool {
    character == '_' || class("alnum").is_some_and(|holds| holds(character))
}

pub(super) fn is_ascii_word_character(character: char) -> bool {
    character == '_' || character.is_ascii_alphanumeric()
}

/// Which letters count as one.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum CaseFolding {
    Exact,
    /// Those that have one capital, as in the C library.
    ByCapital,
    /// Those that Unicode folds to one, as in Perl.
    Folded,
}

impl CaseFolding {
    /// The one character that stands for all that count as `character`.
    pub(super) fn fold(self, character: char) -> char {
        match self {
            Self::Exact => character,
            Self::ByCapital => to_upper(character),
            // Turkish's two letters fold to no other.
            Self::Folded if matches!(character, 'ı' | 'İ') => character,
            Self::Folded => to_lower(to_upper(character)),
        }
    }

    pub(super) fn equates(self, one: Unit, other: Unit) -> bool {
        match (one, other) {
            (Unit::Character(one), Unit::Character(other)) => one == other || self.fold(one) == self.fold(other),
            _ => one == other,
        }
    }
}

/// A set of characters. It never holds a byte that is not UTF-8.
#[derive(Clone)]
pub(super) struct Set {
    pub(super) is_negated: bool,
    pub(super) members: Vec<Member>,
    pub(super) case: CaseFolding,
}

#[derive(Clone, Copy)]
pub(super) enum Member {
    One(char),
    Range(char, char),
    Class(fn(char) -> bool),
    Outside(fn(char) -> bool),
}

impl Set {
    pub(super) fn of(member: Member) -> Self {
        Self { is_negated: false, members: vec![member], case: CaseFolding::Exact }
    }

    /// What `.` matches.
    pub(super) fn any(with_newline: bool) -> Self {
        Self::of(Member::Class(if with_newline { |_| true } else { |it| it != '\n' }))
    }

    pub(super) fn holds(&self, unit: Unit) -> bool {
        let Unit::Character(character) = unit else { return false };
        let is_member = |member: &Member| match *member {
            Member::One(one) => self.case.equates(Unit::Character(one), unit),
            Member::Range(low, high) if self.case == CaseFolding::Exact => (low..=high).contains(&character),
            Member::Range(low, high) => {
                let folded = self.case.fold(character);
                let is_in_range = |it: char| (low..=high).contains(&it) && self.case.fold(it) == folded;
                [character, to_upper(folded), to_lower(folded)].into_iter().any(is_in_range)
            }
            Member::Class(holds) => holds(character),
            Member::Outside(holds) => !holds(character),
        };
        self.members.iter().any(is_member) != self.is_negated
    }
}

/// What lies on one side of a position.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) enum Neighbour {
    Edge,
    Newline,
    AsciiWord,
    OtherWord,
    /// A byte that is not UTF-8 and is a letter in Latin-1. The C library takes it for that letter at a word's edge.
    ByteLikeLetter,
    Other,
}

impl Neighbour {
    pub(super) const COUNT: usize = Self::Other as usize + 1;

    pub(super) fn of(unit: Unit) -> Self {
        match unit {
            Unit::Character('\n') => Self::Newline,
            Unit::Character(character) if is_ascii_word_character(character) => Self::AsciiWord,
            Unit::Character(character) if !character.is_ascii() && is_word_character(character) => Self::OtherWord,
            Unit::Byte(byte) if char::from(byte).is_alphabetic() => Self::ByteLikeLetter,
            _ => Self::Other,
        }
    }

    pub(super) fn before(text: &[u8], position: usize) -> Self {
        Unit::last(&text[..position]).map_or(Self::Edge, |(unit, _)| Self::of(unit))
    }

    pub(super) fn after(text: &[u8], position: usize) -> Self {
        Unit::first(&text[position..]).map_or(Self::Edge, |(unit, _)| Self::of(unit))
    }
}

/// A condition on a position, such as `^` or `\b`.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Assertion {
    Start,
    End,
    LineStart,
    LineEnd,
    WordStart,
    WordEnd,
    WordEdge,
    NoWordEdge,
    AsciiWordEdge,
    NoAsciiWordEdge,
    NotAfterWord,
    NotBeforeWord,
    NotAfterAsciiWord,
    NotBeforeAsciiWord,
}

impl Assertion {
    pub(super) fn holds(self, before: Neighbour, after: Neighbour) -> bool {
        let is_word = |side| matches!(side, Neighbour::AsciiWord | Neighbour::OtherWord);
        let is_like_word = |side| is_word(side) || side == Neighbour::ByteLikeLetter;
        match self {
            Self::Start => before == Neighbour::Edge,
            Self::End => after == Neighbour::Edge,
            Self::LineStart => matches!(before, Neighbour::Edge | Neighbour::Newline),
            Self::LineEnd => matches!(after, Neighbour::Edge | Neighbour::Newline),
            Self::WordStart => !is_like_word(before) && is_like_word(after),
            Self::WordEnd => is_like_word(before) && !is_like_word(after),
            Self::WordEdge => is_like_word(before) != is_like_word(after),
            Self::NoWordEdge => is_like_word(before) == is_like_word(after),
            Self::AsciiWordEdge => (before == Neighbour::AsciiWord) != (after == Neighbour::AsciiWord),
            Self::NoAsciiWordEdge => (before == Neighbour::AsciiWord) == (after == Neighbour::AsciiWord),
            Self::NotAfterWord => !is_word(before),
            Self::NotBeforeWord => !is_word(after),
            Self::NotAfterAsciiWord => before != Neighbour::AsciiWord,
            Self::NotBeforeAsciiWord => after != Neighbour::AsciiWord,
        }
    }
}

/// Something in a text on which the real tools treat a pattern in a way of their own.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Hazard {
    /// The C library lets an anchor inside a match hold at a newline.
    Newline,
    /// A byte of the pattern that is not UTF-8 may or may not match a part of a character.
    PartOfCharacter(u8),
    /// Perl's matching stops and starts again at each byte that is not UTF-8.
    Byte,
}

impl Hazard {
    /// Why the pattern is refused, if `unit` is this hazard.
    pub(super) fn met_by(self, unit: Unit) -> Option<&'static str> {
        match (self, unit) {
            (Self::Newline, Unit::Character('\n')) => Some("an anchor in its middle, on text of several lines"),
            (Self::PartOfCharacter(byte), Unit::Character(character)) => {
                let is_part = character.encode_utf8(&mut [0; 4]).as_bytes().contains(&byte);
                is_part.then_some("a byte that is only a part of a character of the text")
            }
            (Self::Byte, Unit::Byte(_)) => Some("Perl's syntax, on text that is not UTF-8"),
            _ => None,
        }
    }
}
