//! POSIX's bracket expressions, such as `[^a-z[:space:]]`.

use bstr::ByteSlice;

use super::characters::{CaseFolding, Member, Set, Unit};
use super::dialect::{Dialect, Flags, Parsed};
use crate::bytes::eat;
use crate::pattern::class;

const UNCLOSED: &str = "a `[` without its `]`";

/// Takes what follows a `[` from `rest`.
pub(super) fn parse(rest: &mut &[u8], dialect: Dialect, flags: Flags) -> Parsed<Set> {
    let is_negated = eat(rest, "^");
    let mut set = Set { is_negated, members: Vec::new(), case: flags.case(CaseFolding::ByCapital) };
    let whole = *rest;
    while set.members.is_empty() || !eat(rest, "]") {
        let member = if eat(rest, "[:") { take_class(rest, flags)? } else { take_range(rest, dialect, flags)? };
        if !matches!(member, Member::One(_)) && starts_range(rest) {
            return Err("a range that starts with a class or with another range");
        }
        set.members.push(member);
    }
    let inside = &whole[..whole.len() - rest.len() - 1];
    if inside.len() > 2 && inside.starts_with(b":") && inside.ends_with(b":") {
        return Err("a class that is not inside a second pair of brackets");
    }
    if is_negated && flags.is_multiline {
        set.members.push(Member::One('\n'));
    }
    Ok(set)
}

pub(super) fn take_unit(rest: &mut &[u8]) -> Option<Unit> {
    let (unit, width) = Unit::first(rest)?;
    *rest = &rest[width..];
    Some(unit)
}

/// Whether `rest` goes on with a `-` that is not the last of its brackets.
pub(super) fn starts_range(rest: &[u8]) -> bool {
    rest.starts_with(b"-") && !rest.starts_with(b"-]")
}

fn take_class(rest: &mut &[u8], flags: Flags) -> Parsed<Member> {
    let (name, after) = rest.split_once_str(":]").ok_or(UNCLOSED)?;
    *rest = after;
    let name = if flags.ignores_case && matches!(name, b"upper" | b"lower") { b"alpha" } else { name };
    class(&name.to_str_lossy()).map(Member::Class).ok_or("an unknown class")
}

fn take_range(rest: &mut &[u8], dialect: Dialect, flags: Flags) -> Parsed<Member> {
    let low = take_character(rest, dialect)?;
    if !starts_range(rest) {
        return Ok(Member::One(low));
    }
    *rest = &rest[1..];
    let high = take_character(rest, dialect)?;
    if low > high {
        return Err("a range that runs backwards");
    }
    if !high.is_ascii() && dialect != Dialect::Awk {
        return Err("a range beyond ASCII");
    }
    // The C library puts both ends into capitals, and `grep` does not.
    let has_one_case = low.is_ascii_lowercase() == high.is_ascii_lowercase();
    let has_only_small_letters = low > 'Z' && low < 'a' && high > 'z';
    if flags.ignores_case && (!has_one_case || has_only_small_letters) {
        return Err("a range over a part of the letters, while case is ignored");
    }
    Ok(Member::Range(low, high))
}

fn take_character(rest: &mut &[u8], dialect: Dialect) -> Parsed<char> {
    match **rest {
        [b'[', b'.', plain, b'.', b']', ..] if plain.is_ascii() => {
            *rest = &rest[5..];
            return Ok(char::from(plain));
        }
        [b'[', b'.' | b'=' | b':', ..] => return Err("`[.` or `[=` in brackets"),
        [b'\\', ..] if dialect == Dialect::Awk => *rest = &rest[1..],
        _ => {}
    }
    match take_unit(rest).ok_or(UNCLOSED)? {
        Unit::Character(character) => Ok(character),
        Unit::Byte(_) => Err("a byte that is not UTF-8 in brackets"),
    }
}
